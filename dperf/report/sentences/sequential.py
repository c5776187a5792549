"""Sequential tests in plain sentences: a verdict, a simulation and a plan."""

import xarray as xr

from dperf.formatting import counted, exact_percent, percent
from dperf.plotting.slices import slices_along
from dperf.report.sentences.phrases import Sentences
from dperf.results import notes_of
from dperf.sequential import Decision

ERROR_NAMES = {"fnmr": "false non-match rate", "fmr": "false match rate"}


def verdict(decision: Decision) -> Sentences:
    """The verdict with its risk, the rate seen, and what the test assumes."""
    yield _outcome(decision)
    if decision.rate is not None:
        rate = percent(decision.rate)
        if decision.low is not None and decision.high is not None:
            rate += f" ({percent(decision.low)} to {percent(decision.high)})"
        yield f"The rate seen was {rate}, on {decision.tested}."
    if decision.bound is not None and decision.bound < 1:
        level = exact_percent(1 - decision.settings["alpha"])
        yield f"The test's own upper bound, one-sided at {level}, is {percent(decision.bound)}."
    yield _assumption(decision)
    if decision.guarded_share and decision.guarded_share < 1:
        yield (
            f"A group of {percent(decision.guarded_share)} of people or more, who match many "
            "others, would have appeared by then."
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
        return (
            f"The device passed after {people}. By design, a device whose {error} is {limit} or "
            f"worse passes at most {exact_percent(design['alpha'])} of the time."
        )
    if decision.verdict == "fail":
        return (
            f"The device failed after {people}. By design, a device whose {error} is "
            f"{exact_percent(design['acceptable'])} or better fails at most "
            f"{exact_percent(design['beta'])} of the time."
        )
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


def plan(result: xr.Dataset) -> Sentences:
    """For each acceptable rate, the size of a fixed test and the median size of each other."""
    error = ERROR_NAMES[result.attrs["error"]]
    limit = exact_percent(result.attrs["limit"])
    for design in slices_along(result, "acceptable"):
        yield (
            f"To tell a {error} of {exact_percent(design['acceptable'])} from the limit of "
            f"{limit}, a fixed test takes {int(design['fixed_subjects']):,} people."
        )
        for test in slices_along(design, "test"):
            median = test["subjects_50"].where(test["true_rate"] == test["acceptable"]).max()
            if median.notnull():
                yield (
                    f"With an acceptable device, the {test['test'].item()} test ends within "
                    f"{float(median):,.0f} people half the time."
                )
    yield from notes_of(result.attrs)
