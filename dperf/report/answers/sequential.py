"""Sequential tests: a verdict, a simulation and a plan."""

import xarray as xr

from dperf.formatting import MISSING, counted, exact_percent, percent
from dperf.plotting.sequential import PUBLISHED_TEST
from dperf.plotting.slices import slices_along
from dperf.report.answers.phrases import Sentences
from dperf.report.answers.rows import (
    VERDICT,
    AnswerRow,
    Rows,
    TableCell,
    TableColumn,
    beside_limit,
    count_cell,
    percent_cell,
    rate_cell,
)
from dperf.results import notes_of
from dperf.sequential import Decision

ERROR_NAMES = {"fnmr": "false non-match rate", "fmr": "false match rate"}
_RISKS_NOT_KEPT = (
    f"The {PUBLISHED_TEST} test is the published one. It does not keep its risks: on real data it "
    "can pass a device at the limit more often than it states."
)
_TEST = TableColumn("Test")
_LIMIT = TableColumn("Limit")


def verdict_rows(decision: Decision) -> Rows:
    """The verdict, the limit, and what had been seen by then."""
    design = decision.settings
    seen = TableCell(MISSING)
    if decision.rate is not None and decision.low is not None and decision.high is not None:
        seen = percent_cell(decision.rate, (decision.low, decision.high))
    elif decision.rate is not None:
        seen = percent_cell(decision.rate)
    cells = {
        VERDICT: TableCell(decision.verdict),
        _LIMIT: TableCell(exact_percent(design["limit"]), ERROR_NAMES[design["error"]]),
        TableColumn("Rate seen"): seen,
    }
    if decision.bound is not None and decision.bound < 1:
        level = f"one-sided, {exact_percent(1 - design['alpha'])}"
        cells[TableColumn("Upper bound")] = TableCell(
            beside_limit(decision.bound, design["limit"]), level
        )
    cells[TableColumn("Errors")] = TableCell(f"{decision.errors:,} of {decision.attempts:,}")
    cells[TableColumn("People")] = TableCell(f"{decision.subjects:,}")
    yield AnswerRow(cells)


def verdict(decision: Decision) -> Sentences:
    """The verdict, and the risk that it is wrong."""
    yield _outcome(decision)
    design = decision.settings
    error = ERROR_NAMES[design["error"]]
    if design["test"] == PUBLISHED_TEST:
        yield _RISKS_NOT_KEPT
    elif decision.verdict == "pass":
        yield (
            f"By design, a device whose {error} is {exact_percent(design['limit'])} or worse "
            f"passes at most {exact_percent(design['alpha'])} of the time."
        )
    elif decision.verdict == "fail" and not decision.truncated:
        yield (
            f"By design, a device whose {error} is {exact_percent(design['acceptable'])} or "
            f"better fails at most {exact_percent(design['beta'])} of the time."
        )


def verdict_caveats(decision: Decision) -> Sentences:
    """What the rate is of, and what the test assumes."""
    if decision.rate is not None:
        yield f"The rate is measured on {decision.tested}."
    yield _assumption(decision)
    if decision.guarded_share and decision.guarded_share < 1:
        yield (
            "A group who match many others is unlikely to have been missed, unless it is under "
            f"{percent(decision.guarded_share)} of people."
        )


def _outcome(decision: Decision) -> str:
    design = decision.settings
    error = ERROR_NAMES[design["error"]]
    limit = exact_percent(design["limit"])
    people = counted(decision.subjects, "person", "people")
    if decision.truncated:
        ending = "so the device fails" if decision.verdict == "fail" else "and has no verdict"
        return (
            f"The test reached its largest size at {people} without showing that the {error} is "
            f"below {limit}, {ending}."
        )
    if decision.verdict == "pass":
        return f"The device passed after {people}."
    if decision.verdict == "fail":
        return f"The device failed after {people}."
    wait = "The next look is after" if design["test"] == "lan-demets" else "It may take"
    return (
        f"After {people} there is no verdict yet on whether the {error} is below {limit}. "
        f"{wait} about {decision.more_subjects:,} more."
    )


def _assumption(decision: Decision) -> str:
    name = decision.assumption.fields["name"]
    statement: str = decision.assumption.fields["statement"].for_report
    if name == "none":
        return statement[0].upper() + statement[1:]
    return f"The test's assumption is “{name}”: {statement}"


def simulation_rows(result: xr.Dataset) -> Rows:
    """How often the test passed, and how soon it ended."""
    design = result.attrs
    unit = "people" if design["error"] == "fnmr" else "pairs"
    cells = {
        _TEST: TableCell(design["test"]),
        _LIMIT: TableCell(exact_percent(design["limit"])),
        TableColumn("True rate"): rate_cell(result, "true_rate"),
        TableColumn("Runs that pass"): rate_cell(result, "pass_rate"),
        TableColumn("Half end within"): count_cell(result["stop_50"], unit),
        TableColumn("A fixed test takes"): count_cell(result["fixed_size"], unit),
    }
    yield AnswerRow(cells)


def simulation_caveats(result: xr.Dataset) -> Sentences:
    """The warning on the published test."""
    if result.attrs["test"] == PUBLISHED_TEST:
        yield _RISKS_NOT_KEPT


def simulation(result: xr.Dataset) -> Sentences:
    """How often the test passed, and how soon it ended."""
    design = result.attrs
    yield (
        f"Against a limit of {exact_percent(design['limit'])}, the {design['test']} test passed a "
        f"device with a {ERROR_NAMES[design['error']]} of {percent(float(result['true_rate']))} in "
        f"{percent(float(result['pass_rate']))} of {counted(design['runs'], 'simulated run')}."
    )
    if result["stop_50"].notnull():
        unit = "people" if design["error"] == "fnmr" else "pairs"
        yield (
            f"Half the runs ended within {float(result['stop_50']):,.0f} {unit}, where a fixed "
            f"test takes {int(result['fixed_size']):,}."
        )


def plan_rows(result: xr.Dataset) -> Rows:
    """For each acceptable rate, the people that a fixed test and each sequential one needs."""
    median = TableColumn("People", "for an acceptable device")
    most = TableColumn("Rarely more than", "97.5% of such tests")
    for design in slices_along(result, "acceptable"):
        acceptable = {
            TableColumn("Acceptable rate"): TableCell(exact_percent(design["acceptable"]))
        }
        fixed = count_cell(design["fixed_subjects"])
        yield AnswerRow({_TEST: TableCell("fixed size"), **acceptable, median: fixed, most: fixed})
        for test in slices_along(design, "test"):
            name = test["test"].item()
            is_acceptable = test["true_rate"] == test["acceptable"]
            cells = {
                _TEST: TableCell(name, "does not keep its risks" if name == PUBLISHED_TEST else ""),
                **acceptable,
                median: count_cell(test["subjects_50"].where(is_acceptable).max(), "median"),
                most: count_cell(test["subjects_97_5"].where(is_acceptable).max()),
            }
            yield AnswerRow(cells)


def plan(result: xr.Dataset) -> Sentences:
    """For each acceptable rate, the size of a fixed test."""
    error = ERROR_NAMES[result.attrs["error"]]
    limit = exact_percent(result.attrs["limit"])
    for design in slices_along(result, "acceptable"):
        yield (
            f"To tell a {error} of {exact_percent(design['acceptable'])} from the limit of "
            f"{limit}, a fixed test takes {int(design['fixed_subjects']):,} people."
        )
    yield "A sequential test looks at the errors as they come, and stops once they settle it."


def plan_caveats(result: xr.Dataset) -> Sentences:
    """The warning on the published test, and the plan's notes."""
    if PUBLISHED_TEST in result["test"].values:
        yield _RISKS_NOT_KEPT
    yield from notes_of(result.attrs)
