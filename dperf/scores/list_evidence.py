"""Refuses pairs, or a matrix with gaps, that may be candidate lists given without their gallery.

This picks some searches from the scores, and `partial_searches` weighs what they show.
"""

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import BoolArray, FloatArray
from dperf.errors import DperfError
from dperf.messages import candidates as messages
from dperf.scores import ids
from dperf.scores.partial_searches import MIN_SEARCHES_TO_EXAMINE, NEARLY_ALL, PartialSearches

UNSETTLED = "may_be_candidate_lists"  # the attribute that marks scores which could be either
SUSPECTED = "has_a_mark_of_lists"  # and those of them that give no FMR either


def checked_for_lists(scores: xr.Dataset) -> xr.Dataset:
    """Refuse pairs, or a matrix with gaps, that hold only the best scores of each search.

    Returns:
        The scores. Pairs that could be lists or a sample have the attribute `UNSETTLED`.
    """
    is_matrix = scores.attrs["layout"] == "matrix"
    if is_matrix and scores.attrs.get("same_samples"):
        return scores
    if ids.has_subject_ids(scores):
        searches = _of_matrix(scores) if is_matrix else _of_pairs(scores)
    else:
        searches = None if is_matrix else _of_pairs_without_subjects(scores)
    if searches is None or not len(searches.search):
        return scores
    evidence = searches.evidence_of_lists()
    if evidence:
        message = messages.MATRIX_OF_LISTS if is_matrix else messages.NEED_THE_GALLERY
        raise DperfError(message(evidence=evidence))
    if is_matrix or searches.is_a_sample():
        return scores
    marks = [UNSETTLED, SUSPECTED] if searches.may_be_lists() else [UNSETTLED]
    return scores.assign_attrs(dict.fromkeys(marks, True))


def refuse_suspected_lists(scores: xr.Dataset) -> None:
    """Refuse to count false matches among pairs that may be each search's best."""
    if scores.attrs.get(SUSPECTED):
        raise DperfError(messages.MAY_BE_LISTS())


def as_a_sample(scores: xr.Dataset) -> xr.Dataset:
    """The scores, of which the user has said that they are no candidate lists."""
    scores = scores.copy()
    scores.attrs.pop(UNSETTLED, None)
    scores.attrs.pop(SUSPECTED, None)
    return scores


def _has_nearly_every_pair(scores: xr.Dataset, searches: int, references: int) -> bool:
    """In one set against itself, each pair need be given only one way round."""
    every_pair = searches * references
    if scores.attrs.get("same_samples"):
        every_pair = (every_pair - searches) // 2
    return bool(scores.sizes["pair"] >= NEARLY_ALL * every_pair)


def _of_pairs_without_subjects(scores: xr.Dataset) -> PartialSearches | None:
    """The first searches, if the samples have ids. Nothing shows that a mate is missing."""
    if not ids.has_sample_ids(scores):
        return None
    probes, references = (len(ids.column(scores, side).labels) for side in ("probe", "reference"))
    if scores.sizes["pair"] >= probes * references:
        return None
    probe = np.asarray(ids.column(scores, "probe").codes)
    rows = PartialSearches.rows_to_examine(probe)
    some = scores.isel(pair=rows)
    reference = ids.column(some, "reference")
    search, _ = pd.factorize(probe[rows])
    mated = some["mated"].values
    score = _larger_is_better(some["score"].values, scores)
    has_mate = np.bincount(search, mated) > 0
    searches = PartialSearches(
        search,
        np.asarray(reference.codes),
        score,
        mated,
        has_mate,
        references,
        knows_people=False,
        has_nearly_every_pair=_has_nearly_every_pair(scores, probes, references),
    )
    return searches.of_rows(~np.isnan(score))


def _of_pairs(scores: xr.Dataset) -> PartialSearches | None:
    """The first searches, or None if the table is seen at once to have every pair."""
    probe_id, reference_id = (
        ids.column(scores, side if ids.has_column(scores, side) else f"{side}_subject")
        for side in ("probe", "reference")
    )
    searches = max(len(probe_id.labels), len(ids.column(scores, "probe_subject").labels))
    references = max(len(reference_id.labels), len(ids.column(scores, "reference_subject").labels))
    if scores.sizes["pair"] >= searches * references:
        return None

    is_by_sample = len(probe_id.labels) == searches
    first_id = probe_id if is_by_sample else ids.column(scores, "probe_subject")
    some = scores.isel(pair=PartialSearches.rows_to_examine(np.asarray(first_id.codes)))
    pairs = ids.PairIds.of(some.assign_attrs(same_samples=False))
    search, _ = pd.factorize(pairs.probe_sample)
    # The people of the references are numbered first.
    expects_mate = np.zeros(search.max() + 1, bool)
    expects_mate[search] = pairs.probe_person < len(ids.column(scores, "reference_subject").labels)
    score = _larger_is_better(some["score"].values, scores)
    mated = pairs.probe_person == pairs.reference_person
    is_new_reference = ~pd.Series(pairs.reference_sample).duplicated().to_numpy()
    references_of = np.bincount(pairs.reference_person[is_new_reference], None, len(pairs.people))
    own_references = np.zeros(len(expects_mate), np.int64)
    own_references[search] = references_of[pairs.probe_person]
    rows = PartialSearches(
        search,
        pairs.reference_sample,
        score,
        mated,
        expects_mate,
        references,
        own_references=own_references,
        has_nearly_every_pair=_has_nearly_every_pair(scores, searches, references),
    )
    return rows.of_rows(~np.isnan(score))


def _of_matrix(scores: xr.Dataset) -> PartialSearches | None:
    """The first rows, or None if they have few gaps, which are not those of lists."""
    references = scores.sizes["reference"]

    def is_present(rows: int) -> BoolArray:
        some = scores.isel(probe=slice(rows))
        has_score = ~np.isnan(some["score"].values)
        return np.asarray(has_score & some["compared"].values if "compared" in some else has_score)

    first_rows = is_present(3)
    lengths = first_rows.sum(axis=1)
    may_be_cut = lengths.min() == lengths.max() and (first_rows != first_rows[0]).any()
    is_nearly_whole = bool(first_rows[0].mean() >= NEARLY_ALL)
    if is_nearly_whole and not may_be_cut:
        return None
    count = max(MIN_SEARCHES_TO_EXAMINE, 2**22 // references)
    row, column = np.nonzero(is_present(count))
    if not len(row):
        return None
    probe_person, reference_person, _ = ids.both_sides(scores)
    score = _larger_is_better(scores["score"][:count].values[row, column], scores)
    mated = probe_person[row] == reference_person[column]
    expects_mate = probe_person[:count] <= reference_person.max()
    references_of = np.bincount(reference_person, minlength=probe_person.max() + 1)
    return PartialSearches(
        row,
        column,
        score,
        mated,
        expects_mate,
        references,
        own_references=references_of[probe_person[:count]],
        has_nearly_every_pair=is_nearly_whole,
    )


def _larger_is_better(values: FloatArray, scores: xr.Dataset) -> FloatArray:
    bounded = values.astype(float).clip(-1e150, 1e150)  # so that no difference overflows
    return -bounded if scores.attrs.get("polarity") == "distance" else bounded
