"""The size of a plan's test, in plain sentences."""

import xarray as xr

from dperf.certification.sizing import ACCEPTABLE, FLAWLESS, GIVEN, WHOLE_PLAN
from dperf.formatting import counted, percent
from dperf.plotting.slices import slices_along
from dperf.report.sentences.phrases import Sentences
from dperf.results import notes_of

_DEVICES = {FLAWLESS: "a flawless device", ACCEPTABLE: "an acceptable device", GIVEN: "your device"}


def sizes(result: xr.Dataset) -> Sentences:
    """For each number of fingers or eyes, the people for a fixed test and for stopping early."""
    for crew in slices_along(result.sel(requirement=WHOLE_PLAN), "instances"):
        each_gives = counted(int(crew["instances"]), "finger or eye", "fingers or eyes")
        sentences = [f"With {each_gives} a person:"]
        if crew["fixed_subjects"].notnull():
            sentences.append(
                f"a fixed test takes {int(crew['fixed_subjects']):,} people, or "
                f"{int(crew['zero_error_subjects']):,} if it need pass only a flawless device."
            )
        else:
            sentences.append("a fixed test is too large to size.")
        for device in slices_along(crew, "device"):
            name = _DEVICES.get(device["device"].item())
            if name and device["subjects_50"].notnull() and device["pass_rate"].notnull():
                sentences.append(
                    f"Stopping early, {name} passes {percent(float(device['pass_rate']))} of the "
                    f"time, and half its tests end within {int(device['subjects_50']):,} people."
                )
        yield " ".join(sentences)
    yield from (note.for_report for note in notes_of(result.attrs))
