"""The notes and errors of measurements."""

from dperf.messages import Message

# Targets and thresholds

THRESHOLD_NOT_FINITE = Message(
    "threshold-not-finite", "A threshold must be a finite number, not {threshold!r}."
)
TOO_MANY_THRESHOLDS = Message(
    "too-many-thresholds",
    "Give at most {limit:,} values of `{option}`, or use the curve.",
    public=["limit", "option"],
)
TARGET_UNRESOLVED = Message(
    "measured-target-unresolved",
    "{rate} {target} is unresolved: {trials} cannot show one error in {one_in:,.0f}. The "
    "threshold shown is the most lenient with no such error.",
    public=["rate", "target", "trials", "one_in"],
)

# Intervals

ONE_SIDED_CONFIDENCE_TOO_LOW = Message(
    "one-sided-confidence-too-low",
    "With `sides=1`, `confidence` must be above 0.5, such as 0.8, not {confidence:g}.",
    public=["confidence"],
)
THRESHOLD_UNBOUNDED = Message(
    "measured-threshold-unbounded",
    "{miss_rate}'s upper bound is 1 at {rate} {targets}: in a test of this size, the threshold "
    "that keeps such a target may lie past every impostor score. Test more people, or raise the "
    "target.",
    public=["rate", "miss_rate", "targets"],
)
RARE_GROUP_UNSEEN = Message(
    "measured-rare-group-unseen",
    "FMR's upper bounds allow for a rare group of people who match many others, which a test of "
    "{people:,} can miss. At this confidence it takes {needed:,} people, as probes and as "
    "references, to meet a group of {share:.0%}.",
    public=["people", "needed", "share"],
)

# Verification

COST_NOT_POSITIVE = Message(
    "cost-not-positive",
    "`{option}` must be a finite number above 0, not {value!r}.",
    public=["option"],
)
COST_NEEDS_PRIOR = Message(
    "cost-needs-prior",
    "`{option}` is for minDCF, which needs the share of comparisons that are mated. Give it too, "
    "such as `prior=0.01`.",
    public=["option"],
)
NO_GENUINE_SCORES = Message(
    "no-genuine-scores", "There are no mated pairs, so there is no FNMR. Check the subject ids."
)
NO_IMPOSTOR_SCORES = Message(
    "no-impostor-scores", "There are no scores of non-mated pairs, so there is no FMR."
)
INFINITE_SCORE = Message(
    "measured-score-infinite", "A score is infinite. Use a finite number, or NaN for a failure."
)
INTERVALS_ASSUME_INDEPENDENCE = Message(
    "intervals-assume-independence",
    "Without subject ids the intervals assume that all scores are independent. If people recur, "
    "the true intervals are wider.",
)

# Identification

TOO_MANY_RATES = Message(
    "too-many-measured-rates",
    "Ask for at most {limit:,} pairs of gallery size and rank.",
    public=["limit"],
)
MARGIN_NEEDS_TWO_CANDIDATES = Message(
    "margin-needs-two-candidates",
    "A margin needs two candidates in every search. Decide on the score.",
)
UNEQUAL_SEARCHES = Message(
    "unequal-searches",
    "Searches met from {fewest:,} to {most:,} people, and half met at least {median:,}. The tested "
    "gallery is the {fewest:,} that all reach: leave out the shortest to enlarge it.",
    public=["fewest", "most", "median"],
)
PARTIAL_SEARCHES = Message(
    "partial-searches",
    "A typical search met {median:,} of the {enrolled:,} people enrolled, so the tested "
    "gallery is a sample of them.",
    public=["median", "enrolled"],
)
FPIR_FROM_UNMATED_SEARCHES = Message(
    "measured-fpir-from-unmated-searches",
    "FPIR is from {searches} without a mate, in a gallery of {gallery}.",
    public=["searches", "gallery"],
)
FPIR_FROM_MATED_SEARCHES = Message(
    "measured-fpir-from-mated-searches",
    "FPIR is from {searches} with the mate taken out, in a gallery of {gallery}.",
    public=["searches", "gallery"],
)

# What `evaluate` leaves out

IDENTIFICATION_LEFT_OUT = Message("identification-left-out", "Identification is left out. {reason}")
OPEN_SET_LEFT_OUT = Message(
    "open-set-left-out",
    "FPIR and FNIR are left out, as the searches met different numbers of people. Ask with `fpir` "
    "to have them all the same.",
)
GROUP_VERIFICATION_LEFT_OUT = Message(
    "group-verification-left-out",
    "Verification of {by} {group} is left out. {reason}",
    public=["by", "group"],
)
GROUP_IDENTIFICATION_LEFT_OUT = Message(
    "group-identification-left-out",
    "Identification of {by} {group} is left out: it has no mated search.",
    public=["by", "group"],
)
IDENTIFICATION_BY_GROUP_LEFT_OUT = Message(
    "identification-by-group-left-out",
    "Identification by {by} is left out. {reason}",
    public=["by"],
)
