"""The table of result fields: each one's dimensions, meaning, interval and way of printing.

`make_result` takes a field's dimensions from here. Tables, plots and the manual look up the rest.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

# How a value is printed: see `formatting.cell`.
Style = Literal["number", "threshold", "target", "ratio", "difference"]


@dataclass(frozen=True)
class Field:
    name: str
    meaning: str
    dims: tuple[str, ...] = ()
    style: Style = "number"
    interval: tuple[str, str] | None = None  # the fields that hold its lower and upper bounds
    at_given_threshold: str | None = None  # the same quantity, at a threshold that the user gave
    # Fields of one topic share a table for people. Those without a topic are left out of them.
    topic: str | None = "main"


def _over(dims: str, *fields: Field, topic: str | None = "main") -> list[Field]:
    """`fields` along the dimensions named, each followed by the bounds of its interval."""
    listed = []
    for field in fields:
        listed.append(field)
        for name, end in zip(field.interval or (), ("lower", "upper"), strict=False):
            listed.append(Field(name, f"The {end} bound of `{field.name}`.", style=field.style))
    return [replace(field, dims=tuple(dims.split()), topic=topic) for field in listed]


def _estimate(name: str, meaning: str, style: Style = "number") -> Field:
    """A field with a confidence interval."""
    return Field(name, meaning, style=style, interval=(f"{name}_low", f"{name}_high"))


def _at_thresholds(dims: str, target: str, *fields: Field, topic: str) -> list[Field]:
    """`fields` at the threshold for each `target`, and again at each threshold that was given."""
    at_targets = _over(f"{dims} {target}", *fields, topic=topic)
    given = {field.name: f"given_{field.name}" for field in at_targets}
    at_given = [
        replace(
            field,
            name=given[field.name],
            meaning=f"`{field.name}` at a threshold that was given.",
            dims=(*dims.split(), "given_threshold"),
            interval=field.interval and (given[field.interval[0]], given[field.interval[1]]),
        )
        for field in at_targets
    ]
    return [replace(field, at_given_threshold=given[field.name]) for field in at_targets] + at_given


def _by_group(fields: Iterable[Field]) -> list[Field]:
    return [replace(field, dims=("group", *field.dims)) for field in fields]


COORDINATES = [
    Field("acceptable", "The error rate of a device that should pass.", style="target"),
    Field("contrast", "Two matchers, such as A - B."),
    Field("counted", "What is counted, such as people or transactions."),
    Field("crew_group", "An attribute of the crew, and one of its values."),
    Field("design", "One size of pilot: its probes and its enrolled people."),
    Field("device", "A device of some quality, for which a plan is sized."),
    Field("fmr_target", "The FMR that the threshold is to keep.", style="target"),
    Field("fpir_target", "The FPIR that the threshold is to keep.", style="target"),
    Field("gallery_size", "The people enrolled, the mate included."),
    Field("given_threshold", "A threshold that was given, in your units.", style="threshold"),
    Field("group", "A value of the attribute that `by` names."),
    Field("instances", "The fingers or eyes that each person gives."),
    Field("iteration", "One random split of a study."),
    Field("max_fnir", "The FNIR that a gallery is to keep.", style="target"),
    Field("max_rank", "A search succeeds if its mate is at this rank or better."),
    Field("min_rate", "The identification rate that a gallery is to keep."),
    Field("predictor", "The label of a prediction method."),
    Field("prior", "The share of comparisons that are mated, for minDCF.", style="target"),
    Field("requirement", "A requirement of a plan, or one of its groups or species."),
    Field("run", "One simulated test."),
    Field("species", "What a presentation attack was made with, such as a print."),
    Field("subset", "Some matchers, fused."),
    Field("test", "The name of a sequential test."),
    Field("threshold", "The score that a match must reach, in your units.", style="threshold"),
    Field("true_rate", "The error rate of the simulated device."),
]

_THRESHOLD = Field(
    "threshold",
    "The most lenient threshold that keeps the target, in your units.",
    style="threshold",
)
_RESOLVED = Field("resolved", "Whether the test was large enough to allow one error at the target.")
_CURVE_THRESHOLD = Field("curve_threshold", "The threshold at each point.", style="threshold")

# Verification

_EER = _estimate("eer", "The equal error rate: the mean of FMR and FNMR where they are closest.")
_VERIFICATION_ERRORS = _at_thresholds(
    "",
    "fmr_target",
    _estimate("fmr", "The false match rate: the share of non-mated pairs that match."),
    _estimate("fnmr", "The false non-match rate: the share of mated pairs that do not match."),
    Field("false_matches", "The non-mated pairs that match."),
    Field("false_non_matches", "The mated pairs that do not match."),
    topic="main",
)
_ATTACK_RATES = _at_thresholds(
    "",
    "fmr_target",
    _estimate("iapar", "The share of the attacks of a species that are accepted."),
    Field("attacks_accepted", "The attacks that are accepted."),
    topic="main",
)
_VERIFICATION = [
    *_over(
        "",
        _EER,
        Field("eer_threshold", "The threshold of the EER.", style="threshold"),
        Field("auc", "The chance that a mated pair scores better than a non-mated one."),
        Field("d_prime", "The gap between the two classes' means, in standard deviations."),
    ),
    *_over("fmr_target", _THRESHOLD, _RESOLVED),
    *_VERIFICATION_ERRORS,
    Field("attacks", "The attacks that have a score.", dims=("species",)),
    *(replace(field, dims=(*field.dims, "species")) for field in _ATTACK_RATES),
    *_over(
        "fmr_target",
        Field("design_effect", "The variance of `false_matches` over that of independent pairs."),
        topic=None,
    ),
    *_over(
        "prior",
        Field("min_dcf", "The least detection cost, over that of accepting or rejecting all."),
        Field("min_dcf_threshold", "The threshold of `min_dcf`.", style="threshold"),
        Field("min_dcf_fmr", "FMR at that threshold."),
        Field("min_dcf_fnmr", "FNMR at that threshold."),
    ),
    *_over(
        "curve_point",
        _CURVE_THRESHOLD,
        Field("curve_fmr", "FMR at each point of the DET curve."),
        Field("curve_fnmr", "FNMR at each point of the DET curve."),
        topic=None,
    ),
]
_VERIFICATION_BY_GROUP = _by_group(
    [
        Field("genuine_pairs", "The mated pairs."),
        Field("impostor_pairs", "The non-mated pairs that have a score."),
        *_over("", _EER),
        *_VERIFICATION_ERRORS,
    ]
)

# Decision logs

_DECISIONS = [
    *_over(
        "",
        _estimate("fnmr", "The share of genuine trials rejected: FRR, if they are transactions."),
        Field("false_non_matches", "The genuine trials that were rejected."),
        Field("genuine_pairs", "The genuine trials: transactions, or else attempts."),
        _estimate("fmr", "The share of impostor trials accepted: FAR, if they are transactions."),
        Field("false_matches", "The impostor trials that were accepted."),
        Field("impostor_pairs", "The impostor trials that have a decision."),
    ),
    *_over(
        "species",
        _estimate("iapar", "The share of the attacks of a species that are accepted."),
        Field("attacks_accepted", "The attacks that are accepted."),
        Field("attacks", "The attacks that have a decision."),
        topic="attacks",
    ),
]
_FAILURES = _over(
    "",
    _estimate("fta", "The failure-to-acquire rate: the share of `acquisitions` with no decision."),
    Field("failures_to_acquire", "The attempts that gave no score or decision."),
    Field("acquisitions", "The genuine attempts or, where there are none, the impostors'."),
    _estimate("fte", "The failure-to-enrol rate: the share of `enrolments` that failed."),
    Field("failures_to_enrol", "The instances that never enrolled."),
    Field("enrolments", "The instances, such as fingers, that people tried to enrol."),
)

# Identification

_RATE = Field(
    "rate", "The share of mated searches with the mate within the rank.", interval=("low", "high")
)
_FPIR = _estimate("fpir", "The share of searches without a mate that return somebody.")
_FNIR = _estimate("fnir", "The share of mated searches that do not return the mate.")
_CLOSED_SET = [
    *_over("gallery_size max_rank", _RATE),
    *_over("max_rank", Field("decided_by_ties", "The searches that lost only to equal scores.")),
]
_OPEN_SET = _at_thresholds(
    "",
    "fpir_target",
    _FPIR,
    _FNIR,
    Field("false_positives", "The searches without a mate that return somebody."),
    Field("false_negatives", "The mated searches that do not return the mate."),
    Field("false_rejection", "The share of mated searches that return nobody."),
    Field("misidentification", "The share of mated searches that return somebody else."),
    Field("total_error", "FNIR and FPIR, weighted by the share of users who are enrolled."),
    topic="main",
)
_IDENTIFICATION = [
    *_CLOSED_SET,
    *_over("fpir_target", _THRESHOLD, _RESOLVED),
    *_OPEN_SET,
    *_over(
        "curve_point",
        _CURVE_THRESHOLD,
        Field("curve_fpir", "FPIR at each point of the open-set curve."),
        Field("curve_fnir", "FNIR at each point of the open-set curve."),
        topic=None,
    ),
]
_IDENTIFICATION_BY_GROUP = _by_group(
    [Field("searches", "The mated searches."), *_CLOSED_SET, *_OPEN_SET]
)

# Prediction

_MAX_GALLERY_SIZE = _over(
    "predictor",
    Field("max_gallery_size", "The largest gallery that the method can reach with these scores."),
    topic=None,  # a note tells of a predictor that falls short of a size
)
_PREDICT = [
    *_over("predictor gallery_size max_rank", _RATE),
    *_over(
        "gallery_size",
        Field("extrapolation", "The gallery size over the tested one.", style="ratio"),
        Field("validated", "Whether predictions that far from such a test were checked."),
    ),
    *_over(
        "predictor min_rate max_rank",
        _estimate("largest_gallery", "The largest gallery that keeps `min_rate`."),
        topic="answers",
    ),
    *_over(
        "predictor gallery_size fpir_target",
        _THRESHOLD,
        Field("usable", "Whether any genuine score that was tested reaches the threshold."),
        topic="answers",
    ),
    *_at_thresholds(
        "predictor gallery_size",
        "fpir_target",
        _FPIR,
        _FNIR,
        _estimate("selectivity", "The people that a search without a mate returns, on average."),
        topic="answers",
    ),
    *_at_thresholds(
        "predictor gallery_size max_rank",
        "fpir_target",
        _estimate("rank_fnir", "The share of mates below the threshold, or outside the rank."),
        topic="ranks",
    ),
    *_at_thresholds(
        "predictor gallery_size group",
        "fpir_target",
        _estimate("group_fpir", "The FPIR of a group's searches, at the shared threshold."),
        _estimate("group_fnir", "Their FNIR at rank 1."),
        _estimate("group_fpir_ratio", "`group_fpir` over that of the reference group.", "ratio"),
        _estimate("group_fnir_ratio", "`group_fnir` over that of the reference group.", "ratio"),
        topic="groups",
    ),
    *_over(
        "predictor max_fnir max_rank fpir_target",
        _estimate("largest_gallery_at_fnir", "The largest gallery that keeps `max_fnir`."),
        topic="capacity",
    ),
    *_over(
        "predictor gallery_size curve_point",
        _CURVE_THRESHOLD,
        Field("curve_fpir", "FPIR at each point of the open-set curve."),
        Field("curve_fnir", "FNIR at each point of the open-set curve."),
        topic=None,
    ),
    *_MAX_GALLERY_SIZE,
    *_over(
        "predictor max_rank",
        Field("backtest_predicted", "The tested gallery's rate, predicted from a tenth of it."),
        Field("backtest_rmse", "The root mean square error of those predictions."),
        topic="backtest",
    ),
    *_over("max_rank", Field("backtest_measured", "The tested gallery's rate."), topic="backtest"),
]
_DEDUPLICATION = _over(
    "threshold",
    Field("fpir_target", "The FPIR that the threshold keeps in the full gallery.", style="target"),
    _estimate("false_hits", "The enrolments of a new person that return somebody."),
    _estimate("candidates", "The wrong people returned, who must be adjudicated."),
    _estimate("missed_duplicates", "The second enrolments that do not return the first."),
    _FPIR,
    _FNIR,
)
_PILOT = _over(
    "design",
    Field("role", '"tested", "cheapest", or "option" for any other design.'),
    Field("probes", "The people who give a probe."),
    Field("enrolled", "The people enrolled, with those who give a probe."),
    Field("cost", "The cost of the design, where one person's probes cost 1."),
    _estimate("fnir_width", "The expected upper bound of the predicted FNIR, less its lower one."),
    Field("fpir_factor", "The expected upper bound of FPIR over its lower one.", style="ratio"),
)
_STUDY = [
    *_over("predictor iteration", Field("predicted", "The rate predicted from one half.")),
    *_over("iteration", Field("true", "The rate measured on the other half.")),
    *_over(
        "predictor",
        Field("bias", "The mean of `predicted` less `true`.", style="difference"),
        Field("rmse", "The root mean square of `predicted` less `true`."),
        Field("spread", "The standard deviation of `predicted`."),
    ),
    *_MAX_GALLERY_SIZE,
]

# Several matchers

_IS_PREDICTED = Field(
    "is_predicted", "Whether the gallery is larger than the one tested.", dims=("gallery_size",)
)


def _of_two_matchers(name: str, rate: str) -> list[Field]:
    return [
        Field(f"first_{name}", f"The first matcher's {rate}, on the people whom all share."),
        Field(f"second_{name}", f"The second matcher's {rate}, on the same people."),
        _estimate(f"{name}_difference", f"The first matcher's {rate} less the second's."),
    ]


def _of_subset(rate: Field) -> list[Field]:
    meaning = f"`{rate.name}` less that of all the matchers together."
    return [rate, _estimate(f"{rate.name}_difference", meaning)]


_COMPARE = [
    _IS_PREDICTED,
    *_over(
        "contrast gallery_size max_rank",
        *_of_two_matchers("rate", "identification rate"),
        Field("p_value", "Of McNemar's exact test, where each person has one measured outcome."),
    ),
    *_over("contrast gallery_size fpir_target", *_of_two_matchers("fnir", "FNIR")),
    *_over("contrast fmr_target", *_of_two_matchers("fnmr", "FNMR")),
]
_SUBSETS = [
    Field("matchers", "How many matchers are fused.", dims=("subset",)),
    _IS_PREDICTED,
    *_over("subset gallery_size max_rank", *_of_subset(_RATE)),
    *_over("subset gallery_size fpir_target", *_of_subset(_FNIR)),
    *_over("subset fmr_target", *_of_subset(_estimate("fnmr", "The false non-match rate."))),
]

# Sequential tests

_PASS_RATE = Field("pass_rate", "The share of simulated tests that pass.")
_FIXED_SIZE = Field("fixed_size", "The comparison pairs that a test of fixed size needs.")
_QUANTILES = {"50": "half", "75": "75%", "97_5": "97.5%"}
_SUBJECT_QUANTILES = [
    Field(f"subjects_{name}", f"The people by which {share} of the tests have stopped.")
    for name, share in _QUANTILES.items()
]
_PAIR_QUANTILES = [
    Field(f"stop_{name}", f"The comparison pairs by which {share} of the tests have stopped.")
    for name, share in _QUANTILES.items()
]
# With one `acceptable` rate, that dimension is dropped.
_SEQUENTIAL_PLAN = [
    *_over(
        "acceptable",
        _FIXED_SIZE,
        Field("fixed_subjects", "The people that a test of fixed size needs."),
        Field("zero_error_size", "The comparison pairs that a test which allows no error needs."),
        Field("zero_error_subjects", "The people that a test which allows no error needs."),
    ),
    *_over("acceptable test true_rate", _PASS_RATE, *_SUBJECT_QUANTILES, *_PAIR_QUANTILES),
]
_SEQUENTIAL_SIMULATE = [
    _PASS_RATE,
    Field("fail_rate", "The share of simulated tests that fail."),
    Field("undecided_rate", "The share of simulated tests that end without a verdict."),
    *_PAIR_QUANTILES,
    *_SUBJECT_QUANTILES,
    _FIXED_SIZE,
    Field("saving", "The share of `fixed_size` that the median test did not need."),
    Field("true_rate", "The error rate of the population."),
    Field("correlation", "The correlation between two attempts of one person or pair."),
    Field("attempts", "The attempts of each person or pair.", style="ratio"),
    Field("threshold", "The threshold that turned scores into decisions.", style="threshold"),
    *_over(
        "run",
        Field("verdict", '"pass", "fail" or "continue".'),
        Field("stop", "The comparison pairs seen when the test stopped."),
        Field("subjects", "The people seen when the test stopped."),
        topic=None,
    ),
]
_SEQUENTIAL_CORRELATIONS = [
    Field("subjects", "The people in the log."),
    Field("comparison_pairs", "The people (FNMR) or ordered pairs of people (FMR) in the log."),
    Field("attempts", "The attempts in the log.", style="ratio"),
    Field("errors", "The errors in the log."),
    Field("rate", "The error rate."),
    Field("rho", "The correlation between two attempts of one person or pair."),
    Field("effective_size", "The number of independent attempts that would be as precise."),
    Field("eta", "The correlation of two decisions on the same ordered pair."),
    Field("omega_1", "The correlation of two decisions with the same probe subject."),
    Field("omega_2", "The correlation of two decisions with the same reference subject."),
    Field("omega_3", "The same, where one's probe subject is the other's reference subject."),
    Field("xi_1", "The correlation between a pair and its reverse, at the same attempt."),
    Field("xi_2", "The correlation between a pair and its reverse, at different attempts."),
]

# Certification

_CERTIFY = [
    *_over(
        "requirement",
        Field("verdict", '"pass", "fail" or "continue".'),
        Field("error", "The rate that is limited: fnmr, fmr, iapar, fta or fte."),
        Field("rate", "`errors` over `attempts`."),
        Field("bound", "The upper bound on the rate, which is held against the limit."),
        Field("limit", "The most that the bound may be."),
        Field("bound_method", "How the bound was worked out."),
        Field("robust_bound", "The bound of the robust method, whichever method decided."),
        Field("confidence", "The level of the bound."),
        Field("sides", "2 if the bound is the top of a two-sided interval, or else 1."),
        Field("people", "The people that the verdict rests on."),
        Field("errors", "Their errors."),
        Field(
            "attempts", "Their attempts, transactions or instances, as `trial` says.", style="ratio"
        ),
        Field("trial", "What `attempts` counts."),
        Field("more_people", "About how many more people an open verdict needs."),
        Field("stopped_at", "The people seen when a test that stops early was settled."),
        Field("later_people", "The people who first came after the stop."),
        Field("later_errors", "The errors after the stop, which the verdict ignores."),
        Field("later_attempts", "The attempts after the stop."),
        Field("part_of", "In the row of a group or a species, the requirement's name."),
        Field("attribute", "What `group` is a value of."),
        Field("group", "The row's group. For a whole requirement, it is the worst."),
        Field("species", "The row's species of attack. For a whole requirement, it is the worst."),
    ),
    *_over(
        "crew_group",
        Field("crew_attribute", "What the group is a value of."),
        Field("crew_people", "The people of the crew in this group."),
        Field("crew_share", "Their share of the crew."),
        Field("quota_least", "The least share that the plan allows."),
        Field("quota_most", "The most share that the plan allows."),
        Field("quota_verdict", '"pass" or "continue", if the group has a quota.'),
    ),
    *_over(
        "counted",
        Field("mated_count", "The count among genuine attempts."),
        Field("non_mated_count", "The count among impostor attempts."),
        Field("attack_count", "The count among attacks."),
    ),
]

_CERTIFICATION_SIZE = [
    *_over("requirement device", Field("true_rate", "The device's error rate.")),
    *_over(
        "instances requirement",
        Field("fixed_subjects", "The people for a fixed test that an acceptable device passes."),
        Field("zero_error_subjects", "The fewest for a fixed test that a flawless device passes."),
    ),
    *_over(
        "instances requirement device",
        _PASS_RATE,
        *_SUBJECT_QUANTILES,
        Field("saving", "The share of `fixed_subjects` that the median early stop did not need."),
        Field("fixed_pass_rate", "The chance of a pass in a fixed test of `fixed_subjects`."),
        Field("zero_error_pass_rate", "The chance of a pass with `zero_error_subjects`."),
    ),
]

# By the result's `attrs["analysis"]`, and then by name.
FIELDS: Mapping[str, Mapping[str, Field]] = {
    analysis: {field.name: field for field in fields}
    for analysis, fields in {
        "certify": _CERTIFY,
        "certification-size": _CERTIFICATION_SIZE,
        "evaluate": [],
        "verification": _VERIFICATION,
        "verification_by_group": _VERIFICATION_BY_GROUP,
        "decisions": _DECISIONS,
        "decisions_by_group": _by_group(_DECISIONS),
        "failures": _FAILURES,
        "failures_by_group": _by_group(_FAILURES),
        "identification": _IDENTIFICATION,
        "identification_by_group": _IDENTIFICATION_BY_GROUP,
        "predict": _PREDICT,
        "deduplication": _DEDUPLICATION,
        "pilot": _PILOT,
        "study": _STUDY,
        "compare": _COMPARE,
        "subsets": _SUBSETS,
        "sequential-plan": _SEQUENTIAL_PLAN,
        "sequential-simulate": _SEQUENTIAL_SIMULATE,
        "sequential-correlations": _SEQUENTIAL_CORRELATIONS,
    }.items()
}

# A name has one style and one interval, in whichever result it stands.
_EVERY_FIELD = [*COORDINATES, *(field for fields in FIELDS.values() for field in fields.values())]
_STYLES: Mapping[str, Style] = {field.name: field.style for field in _EVERY_FIELD}
_INTERVALS = {field.name: field.interval for field in _EVERY_FIELD if field.interval}


def style_of(name: str) -> Style:
    """How to print the values of a field, a coordinate or a setting."""
    return _STYLES.get(name, "number")


def interval_names(name: str) -> tuple[str, ...]:
    """The fields that hold the lower and upper bounds of a field; none if it has no interval."""
    return _INTERVALS.get(name, ())


def with_interval(name: str, value: object, bounds: Iterable[object] | None) -> dict[str, object]:
    """A field's value and, unless `bounds` is None, its lower and upper bounds, by their names."""
    if bounds is None:
        return {name: value}
    return {name: value, **dict(zip(interval_names(name), bounds, strict=True))}
