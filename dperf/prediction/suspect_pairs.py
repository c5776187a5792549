"""`suspect_pairs`: who the suspected twins, duplicates and wrong labels are.

A scan keeps each search's best scores, but not whose they are. So the few suspects' partners are
looked up in the scores afterwards. tail_model/suspects.py says how suspects are found.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import FloatArray, IntArray
from dperf._validation import probability
from dperf.errors import DperfError
from dperf.formatting import counted
from dperf.measure.thresholds import in_own_units
from dperf.messages import Note
from dperf.messages import tail_model as messages
from dperf.prediction.tail_model.censoring import outliers
from dperf.prediction.tail_model.pool import TOP_K
from dperf.prediction.tail_model.suspects import Suspects, find_suspects, without_suspects
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import Searches, searches
from dperf.scan.identification.summary import Trials
from dperf.scores import ids
from dperf.scores.checks import is_distance

_NAMED_IN_NOTE = 10


class SuspectScores(NamedTuple):
    """One entry for each suspect comparison, the highest score first.

    Attributes:
        search: Its search's position in the scan.
        score: As the scan gives it: larger is better.
    """

    search: IntArray
    score: FloatArray

    @classmethod
    def of(cls, trials: Trials, suspects: Suspects) -> "SuspectScores":
        entry, column = np.nonzero(np.arange(TOP_K) < suspects.per_search[:, None])
        search = suspects.rows[entry]
        score = trials.top[search, column]
        order = np.argsort(-score, kind="stable")
        return cls(search[order], score[order])


def suspect_pairs(scores: xr.Dataset) -> pd.DataFrame:
    """List the impostor pairs that score far past all others, as twins and wrong labels do.

    `predict` counts the suspects as a share of people, who have one such rival in a gallery of any
    size. Its options `exclude_suspects` and `twin_share` change that. Any other outlier stays among
    the impostor scores, whatever those options are. The best of each search is listed.

    Args:
        scores: The scores of a test, from `load` or one of the `from_` functions.

    Returns:
        A row for each comparison, the most alike first, with the columns `probe`, `probe_subject`,
        `reference`, `reference_subject`, `score` and `kind`, which is "suspect" or "outlier". An
        id that the scores do not hold is None: trials and candidate lists keep no ids of rivals.

    Raises:
        DperfError: If the scores form no searches.

    Example:
        >>> import dperf
        >>> matrix = dperf.synthetic(200, separation=12).score.values
        >>> matrix[3, 7] = 12
        >>> pairs = dperf.suspect_pairs(dperf.from_matrix(matrix))
        >>> pairs[["probe_subject", "reference_subject"]].values.tolist()
        [[3, 7]]
    """
    plan = searches(scores, or_lists=True)
    trials = scan.all_trials(plan, top_k=TOP_K)
    found = find_suspects(trials)
    suspects = SuspectScores.of(trials, found)
    others = _outlier_scores(without_suspects(trials, found))
    search = np.concatenate([suspects.search, others.search])
    score = np.concatenate([suspects.score, others.score])
    kind = np.repeat(["suspect", "outlier"], [len(suspects.search), len(others.search)])
    order = np.argsort(-score, kind="stable")
    return _named(plan, SuspectScores(search[order], score[order])).assign(kind=kind[order])


def _outlier_scores(ordinary: Trials) -> SuspectScores:
    """The best impostor score of each search that the note on outliers counts."""
    found = outliers(ordinary.top)
    if found is None:
        return SuspectScores(np.zeros(0, np.int64), np.zeros(0, ordinary.top.dtype))
    search = np.flatnonzero(ordinary.top[:, 0] >= found.least)
    return SuspectScores(search, ordinary.top[search, 0])


def checked_twin_share(twin_share: float | None, *, exclude_suspects: bool) -> float | None:
    """The share of people with a twin that the options give, or None to keep the test's own."""
    if twin_share is None:
        return 0.0 if exclude_suspects else None
    if exclude_suspects:
        raise DperfError(messages.TWO_TWIN_OPTIONS())
    return 0.0 if twin_share == 0 else probability(twin_share, "twin_share")


def suspect_notes(plan: Searches, suspects: SuspectScores, twin_share: float | None) -> list[Note]:
    """What was found, and how the prediction treats it. Only the first few pairs are named."""
    if not len(suspects.search):
        return [messages.TWINS_LIKE_MATES(share=twin_share)] if twin_share else []
    if twin_share is None:
        treatment = messages.SUSPECTS_KEPT()
    elif twin_share:
        treatment = messages.SUSPECTS_REPLACED(share=twin_share)
    else:
        treatment = messages.SUSPECTS_EXCLUDED()
    first = SuspectScores(suspects.search[:_NAMED_IN_NOTE], suspects.score[:_NAMED_IN_NOTE])
    pairs = [_in_words(pair) for pair in _named(plan, first).to_dict("records")]
    note = messages.SUSPECT_PAIRS(
        searches=counted(len(np.unique(suspects.search)), "search has an", "searches have an"),
        treatment=treatment,
        pairs="; ".join(pairs),
    )
    return [note]


def _in_words(pair: dict[Hashable, object]) -> str:
    partner = pair["reference_subject"]
    against = "" if partner is None else f" against {partner}"
    return f"subject {pair['probe_subject']}{against}, at {pair['score']:.4g}"


def _named(plan: Searches, suspects: SuspectScores) -> pd.DataFrame:
    scores = plan.scores
    values = in_own_units(suspects.score, negate=is_distance(scores))
    references: IntArray | None
    if scores.attrs["layout"] == "pairs":
        probes = references = _pair_rows(plan, suspects.search, values)
    else:
        probes = plan.member_rows[suspects.search]
        references = _columns(scores, probes, values) if "score" in scores else None

    def labels(name: str, positions: IntArray | None) -> "pd.Series[Any]":
        if positions is None or not ids.has_column(scores, name):
            return pd.Series([None] * len(values), dtype=object)
        column = ids.column(scores, name)
        return pd.Series(column.labels[np.asarray(column.codes[positions])])

    return pd.DataFrame(
        {
            "probe": labels("probe", probes),
            "probe_subject": labels("probe_subject", probes),
            "reference": labels("reference", references),
            "reference_subject": labels("reference_subject", references),
            "score": values,
        }
    )


def _columns(scores: xr.Dataset, probes: IntArray, values: FloatArray) -> IntArray:
    """The rival in each row that has the value. Scores of embeddings may differ by rounding."""
    if not len(probes):
        return probes
    probe_person, reference_person, _ = ids.both_sides(scores)
    rows = scores["score"].isel(probe=probes).data
    is_rival = probe_person[probes, None] != reference_person
    if "compared" in scores:
        is_rival = is_rival & scores["compared"].isel(probe=probes).data
    gap = np.where(is_rival & ~np.isnan(rows), np.abs(rows - values[:, None]), np.inf)
    return np.asarray(gap.argmin(axis=1))


def _pair_rows(plan: Searches, search: IntArray, values: FloatArray) -> IntArray:
    """The non-mated pair of each search that has the value."""
    scores = plan.scores
    in_any = np.isin(plan.member_searches, search)
    rows = plan.member_rows[in_any]
    probe_person, reference_person, _ = ids.both_sides(scores)
    is_rival = np.asarray(probe_person[rows] != reference_person[rows])
    found = np.asarray(scores["score"].data[rows])
    of_search = plan.member_searches[in_any]
    matches = (
        is_rival & (of_search == each) & (found == value)
        for each, value in zip(search, values, strict=True)
    )
    return rows[np.array([match.argmax() for match in matches], np.int64)]
