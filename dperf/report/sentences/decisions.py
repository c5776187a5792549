"""The rates of a decision log, and its failures, in plain sentences."""

import xarray as xr

from dperf.formatting import counted
from dperf.report.sentences.phrases import Sentences, rate_in_words

# For each rate: what its trials are, what happened to those that erred, and the field of trials.
_WORDING = {
    "fnmr": ("genuine {trial}", "were rejected", "genuine_pairs"),
    "fmr": ("impostor {trial}", "were accepted", "impostor_pairs"),
    "fta": ("genuine attempt", "failed to acquire", "acquisitions"),
    "fte": ("enrolment", "failed", "enrolments"),
}


def rates(result: xr.Dataset) -> Sentences:
    """Each rate that the result has, with what it rests on."""
    for field, (trials, outcome, count) in _WORDING.items():
        if field in result:
            tested = counted(int(result[count]), trials.format(trial=_trial(result, field)))
            yield f"Of {tested}, {rate_in_words(result, field)} {outcome}."
    if "iapar" in result:
        worst = result.sortby("iapar").isel(species=-1)
        tested = counted(int(worst["attacks"]), f"attack {_trial(result, 'iapar')}")
        yield (
            f"Of {tested} with {worst['species'].item()}, {rate_in_words(worst, 'iapar')} were "
            "accepted. No species got in more often."
        )
    if "people" in result.attrs:
        yield f"The log has {counted(result.attrs['people'], 'person', 'people')}."


def rates_by_group(result: xr.Dataset) -> Sentences:
    """The best group and the worst, for each rate."""
    for field in (*_WORDING, "iapar"):
        if field not in result:
            continue
        values = result[field].max("species") if field == "iapar" else result[field]
        groups = values.dropna("group").sortby(values.dropna("group"))["group"].values
        if len(groups) < 2:
            continue
        lowest, highest = (_at_worst_species(result.sel(group=groups[end])) for end in (0, -1))
        yield (
            f"By {result.attrs['by']}, {field.upper()} runs from {rate_in_words(lowest, field)} "
            f"for {groups[0]} to {rate_in_words(highest, field)} for {groups[-1]}."
        )


def _at_worst_species(group: xr.Dataset) -> xr.Dataset:
    if "iapar" not in group:
        return group
    return group.isel(species=int(group["iapar"].fillna(-1).values.argmax()))


def _trial(result: xr.Dataset, field: str) -> str:
    return "transaction" if result.attrs.get(f"{field}_of") == "transactions" else "attempt"
