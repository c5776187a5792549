"""The size of a plan's test."""

import xarray as xr

from dperf.certification.sizing import ACCEPTABLE, FLAWLESS, GIVEN, WHOLE_PLAN
from dperf.formatting import counted, percent
from dperf.plotting.slices import slices_along
from dperf.report.answers.phrases import Sentences
from dperf.report.answers.rows import (
    AnswerRow,
    Rows,
    TableCell,
    TableColumn,
    count_cell,
    rate_cell,
)

_DEVICES = {GIVEN: "your device", ACCEPTABLE: "an acceptable device", FLAWLESS: "a flawless device"}
_FIXED_TEST = TableColumn("Fixed test", "people")


def rows(result: xr.Dataset) -> Rows:
    """For each number of fingers or eyes and each device, the people that the plan needs."""
    for crew in slices_along(result.sel(requirement=WHOLE_PLAN), "instances"):
        for device in _devices(crew):
            name = device["device"].item()
            fixed_size = crew["zero_error_subjects" if name == FLAWLESS else "fixed_subjects"]
            cells = {
                TableColumn("Device"): TableCell(_DEVICES[name].capitalize()),
                TableColumn("Fingers or eyes", "of each person"): count_cell(crew["instances"]),
                _FIXED_TEST: count_cell(fixed_size),
                TableColumn("Stopping early", "median people"): count_cell(device["subjects_50"]),
                TableColumn("Rarely more than", "97.5% of early stops"): count_cell(
                    device["subjects_97_5"]
                ),
                TableColumn("Passes", "stopping early"): rate_cell(device, "pass_rate"),
            }
            yield AnswerRow(cells)


def _devices(crew: xr.Dataset) -> list[xr.Dataset]:
    """Those that the answer speaks of, with the lab's own first."""
    return [crew.sel(device=name) for name in _DEVICES if name in crew["device"].values]


def sentences(result: xr.Dataset) -> Sentences:
    """The people for a fixed test and for stopping early, with the first number of instances."""
    crew = slices_along(result.sel(requirement=WHOLE_PLAN), "instances")[0]
    each_gives = counted(int(crew["instances"]), "finger or eye", "fingers or eyes")
    if crew["fixed_subjects"].notnull():
        yield (
            f"With {each_gives} a person, a fixed test takes {int(crew['fixed_subjects']):,} "
            f"people, or {int(crew['zero_error_subjects']):,} if only a flawless device need pass."
        )
    else:
        yield f"With {each_gives} a person, a fixed test is too large to size."
    for device in _devices(crew)[:1]:
        if device["subjects_50"].notnull() and device["pass_rate"].notnull():
            yield (
                f"Stopping early, {_DEVICES[device['device'].item()]} passes in "
                f"{percent(float(device['pass_rate']))} of simulated tests, and half of them end "
                f"within {int(device['subjects_50']):,} people."
            )
    yield "An acceptable device has the error rates that the plan says should pass."
