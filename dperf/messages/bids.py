"""The notes and errors of the answers for a bid: FNIR at FPIR, groups, de-duplication, pilots."""

from dperf.messages.message import Message

# FNIR at FPIR

FNIR_NEEDS_FPIR = Message(
    "max-fnir-needs-fpir",
    "`max_fnir` is an FNIR at some FPIR. Give that too, such as `fpir=0.01`.",
)
SELECTIVITY_UNKNOWN = Message(
    "selectivity-unknown",
    "No selectivity is given at a threshold that all the kept candidates of some search reach, as "
    "more may lie below them.",
)
SMALL_GALLERY_UNKNOWN = Message(
    "small-gallery-unknown",
    "No largest gallery is given where it is so far below the tested one that the kept candidates "
    "do not decide it.",
)
NO_PREDICTED_FPIR = Message(
    "no-predicted-fpir", "No prediction has an FPIR. Predict with a target, such as `fpir=0.01`."
)

# Groups

NEEDS_BY = Message(
    "option-needs-by", "`{option}` needs `by`, to say what the groups are.", public=["option"]
)
BAD_GROUP_SHARES = Message(
    "bad-group-shares",
    "`group_shares` gives each group's name a share or a count, of 0 or more and not all 0. "
    "It cannot be {given!r}.",
)
BAD_GROUP_SHARE_FLAG = Message(
    "bad-group-share-flag",
    "Write each of `group_shares` as a name and a number, such as north=0.6, and give each group "
    "once. {given!r} is not that.",
)
NO_SUCH_GROUP = Message(
    "no-such-group-of-searches",
    "No search has {group!r} as its {by}. The groups are: {known}.",
    public=["group", "by", "known"],
)
GROUP_WITHOUT_SHARE = Message(
    "group-without-share",
    "`group_shares` leaves out the group {group!r}. Give its share, which may be 0.",
    public=["group"],
)
SHARE_WITHOUT_SEARCHES = Message(
    "share-without-searches",
    "The group {group!r} has a share of the population, but the test lacks its searches with a "
    "mate, or those without one. Test it, or give it a share of 0.",
    public=["group"],
)
SHARES_NEED_TAIL_MODEL = Message(
    "shares-need-tail-model",
    '{predictor} cannot be reweighted. With `group_shares`, use `predictors="auto"`.',
    public=["predictor"],
)
REWEIGHTED = Message(
    "reweighted",
    "The thresholds and the overall rates are for searches in the given shares by {by}. The "
    "gallery has the mix of people that was tested.",
    public=["by"],
)
GROUP_WITHOUT_RATE = Message(
    "group-without-rate",
    "A group has no FNIR if none of its searches has a mate, and no FPIR if it has none of the "
    "searches that FPIR is from.",
)

# De-duplication and pilots

TARGET_OUT_OF_REACH = Message(
    "target-out-of-reach",
    "No score is good enough for an FPIR of {target:g} in a gallery of {size:,}. Allow a higher "
    "FPIR, or search a smaller gallery.",
    public=["target", "size"],
)
TARGETS_LEFT_OUT = Message(
    "targets-left-out",
    "A target FPIR is left out if no score could reach its threshold, or if that threshold is "
    "listed already.",
)
TOO_MANY_CANDIDATES = Message(
    "too-many-candidates",
    "All the candidates that were kept of some search, at most {kept:,}, reach the most lenient "
    "threshold. So the candidates cannot be counted there. Use a stricter threshold or a lower "
    "FPIR, or give longer candidate lists.",
    public=["kept"],
)
ONE_FPIR = Message("pilot-for-one-fpir", "A pilot is planned for one `fpir`. Give just one.")
NOT_ABOVE = Message(
    "not-above",
    "`{option}` must be a number above {least}, not {value!r}.",
    public=["option", "least"],
)
TOO_MANY_DESIGNS = Message(
    "too-many-designs",
    "Ask for at most {limit:,} pairs of `probes` and `enrolments`.",
    public=["limit"],
)
FEWER_REFERENCES_THAN_PROBES = Message(
    "fewer-references-than-probes",
    "Everyone who gives a probe is enrolled, so `enrolments` must be at least `probes`.",
)
PILOT_TOO_SMALL = Message(
    "pilot-too-small",
    "This pilot is too small to plan from. At least {people} people must search a gallery of at "
    "least {gallery}.",
    public=["people", "gallery"],
)
GALLERY_WAS_TESTED = Message(
    "gallery-was-tested",
    "This pilot has {tested:,} people enrolled already, so nothing is left to extrapolate. Give a "
    "larger `gallery_size`, or measure the rates with `dperf.evaluate`.",
    public=["tested"],
)
WIDTH_OUT_OF_REACH = Message(
    "width-out-of-reach",
    "No pilot of up to {probes:,} people is expected to be so precise. The narrowest has an "
    "`fnir_width` of {fnir_width:.2g} and an `fpir_factor` of {fpir_factor:.3g}. Allow more.",
    public=["probes", "fnir_width", "fpir_factor"],
)
