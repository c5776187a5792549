"""Embeddings look like a score matrix, and would pass for that of a useless matcher."""

from typing import Any

import numpy as np
import pandas as pd

from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.readers.request import LoadRequest
from dperf.tables.cells import counts_up

MATRICES = ("matrix", "labelled-matrix", "unlabelled-matrix")
FEWEST_MATES = 20  # fewer cannot tell chance from a fair matcher
FIRST_LOOK, MAX_MATES = 64, 2048
PLAINLY_BETTER = 0.25  # seven standard errors of the first look
NEAR_CHANCE = 0.15
STANDARD_ERRORS = 3


def remedy(*, has_subjects: bool) -> str:
    subjects = "" if has_subjects else ", with their subjects in --probe-subjects FILE"
    return f'If the rows are embeddings, pass --metric cosine (metric="cosine"){subjects}.'


def could_be(shape: tuple[int, int], rows: Any, columns: Any, request: LoadRequest) -> bool:
    """Whether the rows have no mates among the columns, as those of embeddings have none."""
    if request.format in MATRICES:
        return False
    if rows is None or columns is None:
        return shape[0] > shape[1] or (rows is not None and shape[0] != shape[1])
    return np.shape(columns) != shape[1:] or set(rows.flat).isdisjoint(columns.flat)


def refuse_chance(values: Any, rows: Any, columns: Any, request: LoadRequest) -> None:
    """Stop if nothing but their place says which scores are mated, and those are like the rest."""
    if request.polarity or request.format in MATRICES:
        return
    mates = _mates_by_place(values.shape, rows, columns)
    probes = np.flatnonzero(mates >= 0)
    for most in (FIRST_LOOK, MAX_MATES):
        shares = _shares_beaten(values, probes[:most], mates[probes[:most]], request.failed_value)
        if len(shares) >= FEWEST_MATES and abs(shares.mean() - 0.5) > PLAINLY_BETTER:
            return
    if len(shares) < FEWEST_MATES:
        return
    noise = STANDARD_ERRORS * shares.std(ddof=1) / np.sqrt(len(shares))
    if abs(shares.mean() - 0.5) < min(noise, NEAR_CHANCE):
        raise DperfError(
            f"Read as a {values.shape[0]:,} x {values.shape[1]:,} score matrix, its mates score no "
            f"differently from the rest: they beat {shares.mean():.0%} of them. "
            f"{remedy(has_subjects=rows is not None)} If it is a score matrix, and its mates "
            'are in the right columns, pass --similarity or --distance (polarity="similarity").'
        )


def _mates_by_place(shape: tuple[int, int], rows: Any, columns: Any) -> IntArray:
    """Each row's mate, or -1, where the columns have no labels or only their numbers."""
    if rows is None and columns is None and shape[0] <= shape[1]:
        return np.arange(shape[0])
    labelled = np.shape(rows) == shape[:1] and np.shape(columns) == shape[1:]
    if labelled and str(columns[0]) in ("0", "1") and counts_up([str(label) for label in columns]):
        return np.asarray(pd.Index(columns).get_indexer(pd.Index(rows)))
    return np.empty(0, int)


def _shares_beaten(
    values: Any, probes: IntArray, mates: IntArray, failed: float | None
) -> FloatArray:
    """For each probe, the share of the others' mates that its own outscores. Ties count half."""
    used, own = np.unique(mates, return_inverse=True)
    if len(used) < 2:
        return np.empty(0)
    part = np.asarray(values[: probes[-1] + 1, : used[-1] + 1][probes][:, used], float)
    if failed is not None:
        part[part == failed] = np.nan
    mated = part[np.arange(len(part)), own][:, None]
    above, below, tied = (each.sum(axis=1) for each in (mated > part, mated < part, mated == part))
    rivals = above + below + tied - 1
    return np.asarray(0.5 + (above - below)[rivals > 0] / (2 * rivals[rivals > 0]))
