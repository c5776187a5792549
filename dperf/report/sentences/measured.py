"""Measured rates in plain sentences: verification, identification and groups."""

import numpy as np
import xarray as xr

from dperf.formatting import counted, exact_percent, percent
from dperf.messages import measure as measure_messages
from dperf.plotting.slices import HEADLINE_TARGETS, headline_point, with_dims
from dperf.report.sentences.phrases import (
    Sentences,
    SummaryCells,
    headline_rate,
    points_to_mention,
    rank_in_words,
    rate_cell,
    rate_in_words,
    threshold_in_words,
)
from dperf.results import notes_of

# Notes that the answer does without. It has its own sentence on an unresolved target, and it says
# where FPIR is from only if those are other searches than the identification rate's.
_ONLY_FOR_THE_AUDITOR = (
    measure_messages.TARGET_UNRESOLVED,
    measure_messages.FPIR_FROM_MATED_SEARCHES,
)


def verification(result: xr.Dataset) -> Sentences:
    """The error rates at the thresholds, the EER, and what they rest on."""
    yield from _at_thresholds(result)

    attrs = result.attrs
    genuine = counted(attrs["genuine_pairs"], "genuine comparison")
    if "people" in attrs:
        genuine += f" by {counted(attrs['people'], 'person', 'people')}"
    impostor = counted(attrs["impostor_pairs"], "impostor comparison")
    yield f"The equal error rate is {rate_in_words(result, 'eer')}, from {genuine} and {impostor}."

    if attrs["failed_genuine"] or attrs["failed_impostor"]:
        yield (
            "The matcher gave no score for "
            f"{counted(attrs['failed_genuine'], 'genuine comparison')} (counted as rejected) and "
            f"{counted(attrs['failed_impostor'], 'impostor comparison')} (left out)."
        )
    if "attempts_in_transactions" in attrs:
        yield "Each comparison here is a transaction, which succeeds if any of its attempts does."
    if "people" not in attrs and "confidence" in attrs:
        yield (
            "The scores do not say who is who, so these ranges take every comparison to be "
            "independent. If people recur, the true ranges are wider."
        )


def _at_thresholds(result: xr.Dataset) -> Sentences:
    for point in points_to_mention(result, "fmr_target"):
        target = exact_percent(point["fmr_target"])
        if point["resolved"]:
            errors = _errors_in_words(point, "fnmr", "fmr")
            yield f"With the threshold set for a false match rate of {target}, {errors}."
            yield from _attacks_in_words(point, "iapar")
        else:
            yield (
                f"This test cannot show a false match rate as low as {target}: it has only "
                f"{counted(result.attrs['impostor_pairs'], 'impostor comparison')}."
            )
    for point in points_to_mention(result, "given_threshold"):
        errors = _errors_in_words(point, "given_fnmr", "given_fmr")
        yield f"At the threshold {float(point['given_threshold'])!r}, {errors}."
        yield from _attacks_in_words(point, "given_iapar")


def _attacks_in_words(point: xr.Dataset, field: str) -> Sentences:
    """IAPAR of the species that got in most often, if there were attacks."""
    if field in point:
        worst = with_dims(point, "species").sortby(field).isel(species=-1)
        yield (
            f"Of the most successful kind of attack, “{worst['species'].item()}”, it accepted "
            f"{rate_in_words(worst, field)}."
        )


def _errors_in_words(point: xr.Dataset, fnmr_field: str, fmr_field: str) -> str:
    return (
        f"the matcher rejected {rate_in_words(point, fnmr_field)} of genuine comparisons, and "
        f"accepted {rate_in_words(point, fmr_field)} of impostor comparisons"
    )


def verification_cells(result: xr.Dataset) -> SummaryCells:
    """The EER, and FNMR at the headline FMR."""
    yield "Equal error rate", rate_in_words(result, "eer")
    point = headline_point(result, "fmr_target")
    if point is not None:
        heading = f"Genuine rejected at an FMR of {exact_percent(point['fmr_target'])}"
        yield heading, rate_in_words(point, "fnmr")


def identification(result: xr.Dataset) -> Sentences:
    """The closed-set rate, the open-set error rates, and the notes that bear on them."""
    headline = headline_rate(result)
    yield (
        f"In a gallery of {int(headline['gallery_size']):,} people, the right person came "
        f"{rank_in_words(headline)} in {rate_in_words(headline, 'rate')} of "
        f"{counted(result.attrs['searches'], 'search', 'searches')}."
    )
    for point in points_to_mention(result, "fpir_target"):
        if point["resolved"]:
            yield (
                f"With a threshold that returned a candidate for {rate_in_words(point, 'fpir')} of "
                f"searches for someone not enrolled, {rate_in_words(point, 'fnir')} of searches "
                "for enrolled people missed them."
            )
        else:
            target = exact_percent(point["fpir_target"])
            yield f"There are too few searches to show a false positive rate as low as {target}."
    for point in points_to_mention(result, "given_threshold"):
        yield (
            f"A match at a score {threshold_in_words(point)} returned a candidate for "
            f"{rate_in_words(point, 'given_fpir')} of searches for someone not enrolled, and "
            f"missed {rate_in_words(point, 'given_fnir')} of those for enrolled people."
        )
    for note in notes_of(result.attrs):
        if not any(message.matches(note) for message in _ONLY_FOR_THE_AUDITOR):
            yield note


def identification_cells(result: xr.Dataset) -> SummaryCells:
    """The rate at the best rank, in the largest gallery."""
    return rate_cell(headline_rate(result))


def verification_by_group(result: xr.Dataset) -> Sentences:
    """The range of the groups' error rates near the headline FMR, or else of their EERs."""
    if "fnmr" in result:
        targets = np.ravel(result["fmr_target"])
        nearest = np.abs(np.log(targets / HEADLINE_TARGETS["fmr_target"])).argmin()
        point = with_dims(result, "fmr_target").isel(fmr_target=nearest)
        where = f"at the threshold for an overall FMR of {exact_percent(point['fmr_target'])}"
        yield from group_range(point, "fnmr", f"the share of genuine comparisons rejected {where}")
        yield from group_range(point, "fmr", "the share of impostor comparisons accepted there")
    elif "eer" in result:
        yield from group_range(result, "eer", "the equal error rate")


def identification_by_group(result: xr.Dataset) -> Sentences:
    """The range of the groups' identification rates."""
    if "rate" in result:
        point = headline_rate(result)
        meaning = f"the share of searches with the right person {rank_in_words(point)}"
        yield from group_range(point, "rate", meaning)


def group_range(point: xr.Dataset, field: str, meaning: str) -> Sentences:
    """The groups with the lowest and the highest value of a field, if there are several."""
    groups = with_dims(point, "group").sortby(field)
    if groups.sizes["group"] < 2:
        return
    lowest = groups.isel(group=0)
    highest = groups.isel(group=-1)
    subject = f"By {groups.attrs['by']}, {meaning}"
    if lowest[field] == highest[field]:
        yield f"{subject} is {percent(float(lowest[field]))} in every group."
    else:
        yield (
            f"{subject} runs from {rate_in_words(lowest, field)} for “{lowest['group'].item()}” "
            f"to {rate_in_words(highest, field)} for “{highest['group'].item()}”."
        )
