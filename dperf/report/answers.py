"""Results in plain sentences. None says more than its interval allows."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from dperf.fields import interval_names
from dperf.formatting import counted, exact_percent, percent
from dperf.plotting.headline import USUAL_TARGETS, headline_point
from dperf.plotting.inputs import each_along, over

BREAK = "\N{PARAGRAPH SEPARATOR}"  # between sentences
MAX_POINTS = 4  # of one result, in sentences; the tables have them all
Sentences = Iterator[str]


def with_interval(point: xr.Dataset, name: str) -> str:
    low, high = interval_names(name) or (None, None)
    if low not in point or point[low].isnull():
        return percent(float(point[name]))
    rate, least, most = (percent(float(point[field])) for field in (name, low, high))
    return f"{rate} ({least} to {most})"


def headline_rate(result: xr.Dataset) -> xr.Dataset:
    """The best rank in the largest gallery."""
    rates = over(result, "gallery_size", "max_rank").sortby(["gallery_size", "max_rank"])
    return rates.isel(gallery_size=-1, max_rank=0)


def spoken_points(result: xr.Dataset, dim: str) -> list[xr.Dataset]:
    """Those that the user chose or, of the default targets, one."""
    if dim not in result.coords:
        return []
    if (
        "resolved" in result
        and dim in USUAL_TARGETS
        and tuple(np.ravel(result[dim])) == USUAL_TARGETS[dim][0]
    ):
        headline = headline_point(result, dim)
        return [result.isel({dim: 0}) if headline is None else headline]
    return [point for _, point in each_along(result, dim, "")][:MAX_POINTS]


def found_within(rank: int) -> str:
    return "first" if rank == 1 else f"in the top {rank:,}"


def verification(result: xr.Dataset) -> Sentences:
    facts = result.attrs
    for point in spoken_points(result, "fmr_target"):
        target = exact_percent(point["fmr_target"])
        if point["resolved"]:
            yield (
                f"With the threshold set for a false match rate of {target}, the matcher rejected "
                f"{with_interval(point, 'fnmr')} of genuine comparisons, and accepted "
                f"{with_interval(point, 'fmr')} of impostor comparisons."
            )
        else:
            yield (
                f"This test cannot show a false match rate as low as {target}: it has only "
                f"{counted(facts['impostor_pairs'], 'impostor comparison')}."
            )
    for point in spoken_points(result, "given_threshold"):
        yield (
            f"At the threshold {float(point['given_threshold'])!r}, the matcher rejected "
            f"{with_interval(point, 'given_fnmr')} of genuine comparisons, and accepted "
            f"{with_interval(point, 'given_fmr')} of impostor comparisons."
        )
    people = f" by {counted(facts['people'], 'person', 'people')}" if "people" in facts else ""
    yield (
        f"The equal error rate is {with_interval(result, 'eer')}, from "
        f"{counted(facts['genuine_pairs'], 'genuine comparison')}{people} and "
        f"{counted(facts['impostor_pairs'], 'impostor comparison')}."
    )
    if facts["failed_genuine"] or facts["failed_impostor"]:
        yield (
            "The matcher gave no score for "
            f"{counted(facts['failed_genuine'], 'genuine comparison')} (counted as rejected) and "
            f"{counted(facts['failed_impostor'], 'impostor comparison')} (left out)."
        )
    if "people" not in facts and "confidence" in facts:
        yield (
            "The scores do not say who is who, so these ranges take every comparison to be "
            "independent. If people recur, the true ranges are wider."
        )


def identification(result: xr.Dataset) -> Sentences:
    point, facts = headline_rate(result), result.attrs
    yield (
        f"In a gallery of {int(point['gallery_size']):,} people, the right person came "
        f"{found_within(int(point['max_rank']))} in {with_interval(point, 'rate')} of "
        f"{counted(facts['searches'], 'search', 'searches')}."
    )
    for point in spoken_points(result, "fpir_target"):
        target = exact_percent(point["fpir_target"])
        if point["resolved"]:
            yield (
                f"With a threshold that returned a candidate for {with_interval(point, 'fpir')} of "
                f"searches for someone not enrolled, {with_interval(point, 'fnir')} of searches "
                "for enrolled people missed them."
            )
        else:
            yield f"There are too few searches to show a false positive rate as low as {target}."
    # Where FPIR rests on other searches than the rate does, that is worth saying too.
    source = ("FPIR is from",) if facts["searches_without_mate"] else ()
    for note in facts["notes"]:
        if note.startswith(source) or not note.startswith("FPIR"):
            yield note


def _extremes(rates: xr.Dataset, name: str, what: str) -> Sentences:
    rates = over(rates, "group").sortby(name)
    if rates.sizes["group"] < 2:
        return
    lowest, highest = rates.isel(group=0), rates.isel(group=-1)
    if lowest[name] == highest[name]:
        yield f"By {rates.attrs['by']}, {what} is {percent(float(lowest[name]))} in every group."
        return
    yield (
        f"By {rates.attrs['by']}, {what} runs from {with_interval(lowest, name)} for "
        f"“{lowest['group'].item()}” to {with_interval(highest, name)} for "
        f"“{highest['group'].item()}”."
    )


def verification_by_group(result: xr.Dataset) -> Sentences:
    if "fnmr" in result:
        usual = np.abs(np.log(np.ravel(result["fmr_target"]) / USUAL_TARGETS["fmr_target"][1]))
        point = over(result, "fmr_target").isel(fmr_target=usual.argmin())
        at = f"at the threshold for an overall FMR of {exact_percent(point['fmr_target'])}"
        yield from _extremes(point, "fnmr", f"the share of genuine comparisons rejected {at}")
        yield from _extremes(point, "fmr", "the share of impostor comparisons accepted there")
    elif "eer" in result:
        yield from _extremes(result, "eer", "the equal error rate")


def identification_by_group(result: xr.Dataset) -> Sentences:
    if "rate" in result:
        point = headline_rate(result)
        place = found_within(int(point["max_rank"]))
        yield from _extremes(point, "rate", f"the share of searches with the right person {place}")


def study(result: xr.Dataset) -> Sentences:
    facts, methods = result.attrs, over(result, "predictor")
    methods = methods.isel(predictor=methods["rmse"].notnull().values).sortby("rmse")
    yield (
        f"From {counted(facts['keep'], 'impostor')} a search, each method predicted the "
        f"rank-{facts['max_rank']} rate in a gallery of {facts['gallery_size']:,}, where the true "
        f"rate averaged {percent(float(result['true'].mean()))}."
    )
    count = methods.sizes["predictor"]
    ends = {0: "The closest was ", count - 1: "The furthest was "} if count > 1 else {0: ""}
    if "auto" in (names := methods["predictor"].values.tolist()):
        ends.setdefault(names.index("auto"), "The default method is ")
    for index, lead in ends.items() if count else ():
        one = methods.isel(predictor=index)
        yield (
            f"{lead}{one['predictor'].item()}{', which' * bool(lead)} typically erred by "
            f"{100 * float(one['rmse']):.1f} percentage points (root mean square)."
        )
