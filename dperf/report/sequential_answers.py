"""Sequential tests in plain sentences."""

from typing import TYPE_CHECKING

import xarray as xr

from dperf.formatting import counted, exact_percent, percent
from dperf.plotting.inputs import each_along
from dperf.report.answers import Sentences

if TYPE_CHECKING:
    from dperf.sequential import Decision

ERRORS = {"fnmr": "false non-match rate", "fmr": "false match rate"}


def verdict(decision: "Decision") -> Sentences:
    design = decision.settings
    error, people = ERRORS[design["error"]], counted(decision.subjects, "person", "people")
    limit, acceptable, alpha, beta = (
        exact_percent(design[name]) for name in ("limit", "acceptable", "alpha", "beta")
    )
    if decision.truncated:
        ending = "so the device fails" if decision.verdict == "fail" else "and has no verdict"
        yield (
            f"The test reached its largest size at {people} without showing that the {error} is "
            f"below {limit}, {ending}."
        )
    elif decision.verdict == "pass":
        yield (
            f"The device passed after {people}. By design, a device whose {error} is {limit} or "
            f"worse passes at most {alpha} of the time."
        )
    elif decision.verdict == "fail":
        yield (
            f"The device failed after {people}. By design, a device whose {error} is {acceptable} "
            f"or better fails at most {beta} of the time."
        )
    else:
        wait = "The next look is after" if design["test"] == "lan-demets" else "It may take"
        yield (
            f"After {people} there is no verdict yet on whether the {error} is below {limit}. "
            f"{wait} about {decision.more_subjects:,} more."
        )
    if decision.rate is not None:
        rate = percent(decision.rate)
        if decision.low is not None and decision.high is not None:
            rate += f" ({percent(decision.low)} to {percent(decision.high)})"
        yield f"The rate seen was {rate}, on {decision.tested}."
    if decision.verdict == "pass" and (decision.high or 0) > design["limit"]:
        yield "That range is more cautious than the verdict, which rests on a one-sided test."
    name, _, meaning = decision.assumption.partition(": ")
    if name == "none":
        yield meaning[0].upper() + meaning[1:]
    else:
        yield f"The test's assumption is “{name}”: {meaning}"


def simulation(result: xr.Dataset) -> Sentences:
    design = result.attrs
    yield (
        f"Against a limit of {exact_percent(design['limit'])}, the {design['test']} test passed a "
        f"device with a {ERRORS[design['error']]} of {percent(float(result['true_rate']))} in "
        f"{percent(float(result['pass_rate']))} of {counted(design['runs'], 'simulated run')}."
    )
    if result["stop_50"].notnull():
        unit = "people" if design["error"] == "fnmr" else "pairs"
        yield (
            f"Half the runs ended within {float(result['stop_50']):,.0f} {unit}, where a fixed "
            f"test takes {int(result['fixed_size']):,}."
        )


def plan(result: xr.Dataset) -> Sentences:
    error, limit = ERRORS[result.attrs["error"]], exact_percent(result.attrs["limit"])
    for _, choice in each_along(result, "acceptable", ""):
        yield (
            f"To tell a {error} of {exact_percent(choice['acceptable'])} from the limit of "
            f"{limit}, a fixed test takes {int(choice['fixed_subjects']):,} people."
        )
        for _, test in each_along(choice, "test", ""):
            median = test["subjects_50"].where(test["true_rate"] == test["acceptable"]).max()
            if median.notnull():
                yield (
                    f"With an acceptable device, the {test['test'].item()} test ends within "
                    f"{float(median):,.0f} people half the time."
                )
    yield from result.attrs["notes"]
