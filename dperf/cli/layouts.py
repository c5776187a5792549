"""The tables that the terminal shows of each kind of result. `--json` has all the other fields."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from dperf.cli.text import TitledTable
from dperf.fields import interval_names
from dperf.formatting import ScoreScale, exact_percent, heading, is_missing

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class TableLayout:
    """One table of a result.

    Attributes:
        title: A template, which is filled from the result's attributes.
        fields: The names of its columns, after those of their dimensions. A rate brings its
            interval. A result without the first field has no such table.
        answers: The flags that ask for this table, and so move it to the top.
        expendable: See `TitledTable`.
        is_detail: Whether it backs up other tables, and so follows all of them.
        headings: For fields that are called otherwise in this table.
        usual: See `TitledTable`.
        needs: A field without which a row is left out, such as FNIR in a smaller gallery.
    """

    title: str
    fields: str
    answers: str = ""
    expendable: str = ""
    is_detail: bool = False
    headings: Mapping[str, str] = field(default_factory=dict)
    usual: Mapping[str, object] = field(default_factory=dict)
    needs: str | None = None


# Under its title, a field needs fewer words than its name has.
_HEADINGS = {
    "gallery_size": "Gallery",
    "rate": "Identified",
    "decided_by_ties": "Lost to ties",
    "eer_threshold": "Threshold",
    "min_dcf_threshold": "Threshold",
    "min_dcf_fmr": "FMR",
    "min_dcf_fnmr": "FNMR",
    "genuine_pairs": "Mated pairs",
    "impostor_pairs": "Non-mated pairs",
    "false_rejection": "Returns nobody",
    "misidentification": "Returns somebody else",
    "given_threshold": "Threshold",
    "given_fmr": "FMR",
    "given_fnmr": "FNMR",
    "given_iapar": "IAPAR",
    "given_fpir": "FPIR",
    "given_fnir": "FNIR",
    "given_false_matches": "False matches",
    "given_false_non_matches": "False non-matches",
    "given_attacks_accepted": "Attacks accepted",
    "given_false_positives": "False positives",
    "given_false_negatives": "False negatives",
    "rank_fnir": "FNIR",
    "group_fnir": "FNIR",
    "group_fpir": "FPIR",
    "group_fnir_ratio": "FNIR ratio",
    "group_fpir_ratio": "FPIR ratio",
    "given_rank_fnir": "FNIR",
    "given_group_fnir": "FNIR",
    "given_group_fpir": "FPIR",
    "given_group_fnir_ratio": "FNIR ratio",
    "given_group_fpir_ratio": "FPIR ratio",
    "min_rate": "Rate to keep",
    "extrapolation": "Times the test",
    "backtest_predicted": "Predicted",
    "backtest_measured": "Measured",
    "backtest_rmse": "RMSE",
    "true": "Measured",
    "pass_rate": "Pass",
    "fail_rate": "Fail",
    "undecided_rate": "No verdict",
    "subjects_50": "50%",
    "subjects_75": "75%",
    "subjects_97_5": "97.5%",
    "stop_50": "50%",
    "stop_75": "75%",
    "stop_97_5": "97.5%",
    "fixed_size": "Pairs of a fixed test",
}
# A column in which every row has this value says nothing.
_USUAL = {
    "resolved": True,
    "usable": True,
    "validated": True,
    "decided_by_ties": 0,
    "undecided_rate": 0,
    "fpir_target": None,
    "is_predicted": False,
    "p_value": None,
}

_VERIFICATION = [
    TableLayout(
        "Verification at the given thresholds",
        "given_fnmr given_fmr",
        answers="threshold",
    ),
    TableLayout(
        "Verification at each FMR target",
        "threshold fnmr fmr resolved",
        answers="fmr by",
        expendable="resolved fmr_low",
    ),
    TableLayout(
        "Attacks at the given thresholds",
        "given_iapar given_attacks_accepted attacks",
        answers="threshold",
    ),
    TableLayout("Attacks at each FMR target", "iapar attacks_accepted attacks", answers="fmr"),
    TableLayout(
        "Least detection cost",
        "min_dcf min_dcf_threshold min_dcf_fnmr min_dcf_fmr",
        answers="prior",
    ),
    TableLayout("Equal error rate", "eer eer_threshold auc d_prime"),
    TableLayout(
        "Errors counted at the given thresholds",
        "given_false_non_matches given_false_matches",
        is_detail=True,
    ),
    TableLayout(
        "Errors counted at each FMR target", "false_non_matches false_matches", is_detail=True
    ),
]
_VERIFICATION_BY_GROUP = [
    TableLayout(
        "Verification by {by}, at the given thresholds",
        "given_fnmr given_fmr",
        answers="by threshold",
        expendable="given_fmr_low",
    ),
    TableLayout(
        "Verification by {by}, at the thresholds that all groups share",
        "fnmr fmr",
        answers="by fmr",
        expendable="fmr_low",
    ),
    TableLayout("Equal error rate by {by}", "eer genuine_pairs impostor_pairs"),
]
_IDENTIFICATION = [
    TableLayout(
        "Identification at the given thresholds", "given_fnir given_fpir", answers="threshold"
    ),
    TableLayout(
        "Identification at each FPIR target",
        "threshold fnir fpir resolved",
        answers="fpir",
        expendable="resolved fpir_low",
    ),
    TableLayout(
        "Identification by rank, with no threshold",
        "rate decided_by_ties",
        answers="rank gallery_size",
    ),
    TableLayout(
        "Errors counted in searches at the given thresholds",
        "given_false_negatives given_false_positives",
        is_detail=True,
    ),
    TableLayout(
        "Errors counted at each FPIR target",
        "false_negatives false_positives total_error",
        is_detail=True,
    ),
]
_IDENTIFICATION_BY_GROUP = [
    TableLayout(
        "Identification by {by}, at the given thresholds",
        "given_fnir given_fpir",
        answers="threshold",
        expendable="given_fpir_low",
    ),
    TableLayout(
        "Identification by {by}, at the thresholds that all groups share",
        "fnir fpir",
        answers="fpir",
        expendable="fpir_low",
    ),
    TableLayout(
        "Identification by {by} and rank, in the whole gallery",
        "rate searches",
        answers="rank gallery_size",
    ),
]


def _log_layouts(of_whom: str) -> list[TableLayout]:
    return [
        TableLayout(
            f"Genuine trials{of_whom}",
            "fnmr false_non_matches genuine_pairs",
            headings={"false_non_matches": "Rejected", "genuine_pairs": "Trials"},
        ),
        TableLayout(
            f"Impostor trials{of_whom}",
            "fmr false_matches impostor_pairs",
            headings={"false_matches": "Accepted", "impostor_pairs": "Trials"},
        ),
        TableLayout(f"Attacks{of_whom}", "iapar attacks_accepted attacks"),
    ]


def _failure_layouts(of_whom: str) -> list[TableLayout]:
    return [
        TableLayout(f"Failures to acquire{of_whom}", "fta failures_to_acquire acquisitions"),
        TableLayout(f"Failures to enrol{of_whom}", "fte failures_to_enrol enrolments"),
    ]


_predicted = partial(TableLayout, usual={"predictor": "auto"})
_PREDICTION = [
    _predicted(
        "Predicted FNIR at each FPIR target",
        "threshold fnir fpir usable",
        answers="fpir by",
        expendable="usable fpir_target fpir_low",  # the predicted FPIR is close to its target
    ),
    _predicted(
        "Predicted errors at the given thresholds",
        "given_fnir given_fpir",
        answers="threshold",
        expendable="given_fpir_low",
    ),
    _predicted("Predicted FNIR within each rank, at each FPIR target", "rank_fnir", answers="rank"),
    _predicted(
        "Predicted FNIR within each rank, at the given thresholds",
        "given_rank_fnir",
        answers="rank",
    ),
    _predicted(
        "Predicted errors by {by}, at the thresholds that all groups share",
        "group_fnir group_fpir",
        answers="by",
        expendable="group_fpir_low",
    ),
    _predicted(
        "Each group's errors, as a multiple of those of {reference_group}",
        "group_fnir_ratio group_fpir_ratio",
        answers="by",
    ),
    _predicted(
        "Predicted errors by {by}, at the given thresholds",
        "given_group_fnir given_group_fpir",
        answers="by",
        expendable="given_group_fpir_low",
    ),
    _predicted(
        "Each group's errors, as a multiple of those of {reference_group}",
        "given_group_fnir_ratio given_group_fpir_ratio",
        answers="by",
    ),
    _predicted(
        "The largest gallery that keeps the FNIR at the FPIR",
        "largest_gallery_at_fnir",
        answers="max_fnir",
    ),
    _predicted(
        "Predicted identification by rank, with no threshold",
        "rate extrapolation validated",
        answers="rank",
        expendable="extrapolation",
    ),
    _predicted(
        "The largest gallery that keeps the identification rate",
        "largest_gallery",
        answers="min_rate",
    ),
    _predicted(
        "Backtest: the tested gallery of {tested_gallery_size:,}, predicted from random galleries "
        "of {backtest_gallery_size:,}",
        "backtest_predicted backtest_measured backtest_rmse",
        is_detail=True,
    ),
]
_DEDUPLICATION = [
    TableLayout(
        "Expected totals, in enrolling {population:,} people",
        "fpir_target false_hits missed_duplicates",
        expendable="fpir_target",
    ),
    TableLayout("Wrong candidates to review", "fpir_target candidates"),
    TableLayout(
        "Error rates once everyone is enrolled", "fpir_target fnir fpir", expendable="fpir_target"
    ),
]
_PILOT = [
    TableLayout(
        "The precision that each pilot would give",
        "role probes enrolled cost fnir_width fpir_factor",
        headings={"probes": "People searching", "enrolled": "People enrolled"},
    )
]
_STUDY = [
    TableLayout(
        "The rank-{max_rank} rate in a gallery of {gallery_size:,}, predicted from {keep:,} "
        "impostors a search",
        "predicted true bias rmse spread",
        expendable="spread predicted",
    )
]
_SIMULATION = [
    TableLayout(
        "Verdicts, and the people by which each share of the tests has stopped",
        "pass_rate fail_rate undecided_rate subjects_50 subjects_75 subjects_97_5",
    ),
    TableLayout(
        "Comparison pairs by which each share of the tests has stopped",
        "stop_50 stop_75 stop_97_5",
    ),
    TableLayout(
        "Against a test of fixed size",
        "fixed_size saving",
        headings={"saving": "Median saving"},
    ),
    TableLayout("The simulated device", "true_rate correlation attempts threshold"),
]


def _difference(title: str, rate: str, *others: str) -> TableLayout:
    first = f"first_{rate}"
    second = f"second_{rate}"
    difference = f"{rate}_difference"
    return TableLayout(
        f"Difference in {title}",
        " ".join([first, second, difference, *others]),
        expendable=f"p_value is_predicted {second} {first}",
        headings={
            "contrast": "First - second",
            first: "First",
            second: "Second",
            difference: "Difference",
        },
        needs=first,
    )


_COMPARISON = [
    _difference("FNMR at each FMR target", "fnmr"),
    _difference("FNIR at each FPIR target", "fnir", "is_predicted"),
    _difference("the identification rate", "rate", "is_predicted", "p_value"),
]
_of_subsets = partial(TableLayout, expendable="is_predicted")
_SUBSETS = [
    _of_subsets("FNMR of each subset, fused", "fnmr", needs="fnmr"),
    _of_subsets("FNIR of each subset, fused", "fnir is_predicted", needs="fnir"),
    _of_subsets("Identification by each subset, fused", "rate is_predicted", needs="rate"),
]

# By the result's `attrs["analysis"]`, in the order in which they are shown.
LAYOUTS: Mapping[str, list[TableLayout]] = {
    "verification": _VERIFICATION,
    "verification_by_group": _VERIFICATION_BY_GROUP,
    "identification": _IDENTIFICATION,
    "identification_by_group": _IDENTIFICATION_BY_GROUP,
    "decisions": _log_layouts(""),
    "decisions_by_group": _log_layouts(" by {by}"),
    "failures": _failure_layouts(""),
    "failures_by_group": _failure_layouts(" by {by}"),
    "predict": _PREDICTION,
    "deduplication": _DEDUPLICATION,
    "pilot": _PILOT,
    "study": _STUDY,
    "compare": _COMPARISON,
    "subsets": _SUBSETS,
    "sequential-simulate": _SIMULATION,
}


def flags_given(**values: object) -> list[str]:
    """The names of those flags that the user gave, for `tables_of`."""
    return [name for name, value in values.items() if value]


def tables_of(results: Iterable["xr.Dataset"], asked: Collection[str] = ()) -> list[TitledTable]:
    """The tables of some results. Those that answer the flags in `asked` come first."""
    from dperf.results import over_iterations, pieces, summary_tables

    answers = []
    of_groups = []  # `by` alone asks for every target, so these follow what was asked by name
    others = []
    details = []
    for result in results:
        if result.attrs["analysis"] not in LAYOUTS:
            scale = ScoreScale.of(result.attrs)
            for rows in (rows for piece in pieces(result) for rows in summary_tables(piece)):
                others.append(TitledTable("", [scale.with_words(row) for row in rows]))
            continue
        summary = over_iterations(result) if "iteration" in result.dims else result
        for layout in LAYOUTS[result.attrs["analysis"]]:
            if layout.fields.split()[0] not in summary:
                continue
            table = _table(summary, layout)
            flags_answered = set(asked).intersection(layout.answers.split())
            if layout.is_detail:
                details.append(table)
            elif flags_answered == {"by"}:
                of_groups.append(table)
            elif flags_answered:
                answers.append(table)
            else:
                others.append(table)
    return [table for table in (*answers, *of_groups, *others, *details) if table.rows]


def _table(result: "xr.Dataset", layout: TableLayout) -> TitledTable:
    from dperf.results import tables

    wanted = (each for name in layout.fields.split() for each in (name, *interval_names(name)))
    names = [name for name in wanted if name in result]
    (rows,) = tables(result[names])
    if layout.needs:
        rows = [row for row in rows if not is_missing(row[layout.needs])]
    scale = ScoreScale.of(result.attrs)

    headings = {**_HEADINGS, **layout.headings}
    if "by" in result.attrs:
        headings["group"] = heading(result.attrs["by"])
    for name in names:
        if any(bound in names for bound in interval_names(name)):
            words = headings.get(name) or heading(name)
            headings[name] = f"{words} ({_level(result.attrs)})"
    return TitledTable(
        layout.title.format_map(result.attrs),
        [scale.with_words(row) for row in rows],
        headings=headings,
        expendable=layout.expendable.split(),
        usual={**_USUAL, **layout.usual},
    )


def _level(attrs: Mapping[Any, Any]) -> str:
    kind = "bounds" if attrs.get("sides") == 1 else "interval"
    return f"{exact_percent(attrs['confidence'])} {kind}"
