"""One sample on both sides of a comparison, which is an easy match that no real search has."""

import math

import numpy as np
import xarray as xr

from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import checks as messages
from dperf.scores import ids
from dperf.scores.failure_codes import MAX_CHANCE, log_choose
from dperf.scores.vectors import Embeddings

_TOLERATED_SHARE = 0.01  # Real collections hold a few duplicates.
_PROBES_LOOKED_AT = 1024
_MAX_VECTOR_CELLS = 2**22  # on each side of the mated pairs that are looked at
# Vectors cannot agree by chance if all others differ in this many places, or in most of them.
_MANY_FEATURES = 20
_MOST_FEATURES = 0.75
_MIN_FEATURES = 8
_ROUNDING = 2e-3  # of a feature's interquartile range: a copy may be in float16, or in text


def self_comparisons(scores: xr.Dataset, mated: BoolArray) -> IntArray:
    """The mated pairs of a table that have one sample id on both sides."""
    rows = np.flatnonzero(mated)
    sides = (ids.column(scores, side) for side in ("probe", "reference"))
    probe, reference = (ids.as_text(labels)[np.asarray(codes[rows])] for codes, labels in sides)
    return np.asarray(rows[probe == reference])


def refuse_self_pairs(scores: xr.Dataset, *, distance: bool) -> None:
    """Refuse a table whose pairs with one id on both sides outscore the other mated pairs.

    The ids alone prove nothing, as each side may number its own samples. If they mean nothing, the
    chance that `own` pairs are all among the best `own + ahead` of the mated ones is

        C(own + ahead, own) / C(mated, own)
    """
    mated = np.asarray(scores["mated"].data)
    own_rows = self_comparisons(scores, mated)
    if not len(own_rows):
        return
    mated_rows = np.flatnonzero(mated)
    genuine = np.asarray(scores["score"].data[mated_rows])
    genuine = -genuine if distance else genuine
    is_own = np.isin(mated_rows, own_rows)
    has_score = ~np.isnan(genuine)
    own = genuine[is_own & has_score]
    others = genuine[~is_own & has_score]
    if not len(own):
        return
    ahead = int(np.count_nonzero(others >= own.min()))
    log_chance = log_choose(len(own) + ahead, ahead) - log_choose(len(own) + len(others), len(own))
    if ahead <= _TOLERATED_SHARE * len(others) and log_chance < math.log(MAX_CHANCE):
        probe = ids.column(scores, "probe")
        sample = str(probe.labels[int(probe.codes[own_rows[0]])])
        raise DperfError(messages.SELF_COMPARISONS(count=len(own_rows), sample=sample))


def refuse_identical_vectors(scores: xr.Dataset, embeddings: Embeddings) -> None:
    """Refuse embeddings of which more than a few probes are copies of one of their mates."""
    features = embeddings.probes.shape[1]
    probe_person, reference_person, _ = ids.both_sides(scores)
    probes = np.flatnonzero(probe_person <= reference_person.max())  # the enrolled come first
    most_mates = int(np.bincount(reference_person).max())
    affordable = max(1, min(_PROBES_LOOKED_AT, _MAX_VECTOR_CELLS // (features * most_mates)))
    if features < _MIN_FEATURES or len(probes) < 2:
        return
    if len(probes) > affordable:  # At random, as every nth probe may be a person's first.
        probes = np.sort(np.random.default_rng(0).choice(probes, affordable, replace=False))
    candidates = np.flatnonzero(np.isin(reference_person, probe_person[probes]))
    rows, columns = ids.Gallery.of(reference_person[candidates]).mates(probe_person[probes])
    probe_vectors = np.asarray(embeddings.probes[probes])
    reference_vectors = np.asarray(embeddings.references[candidates])

    mates = (probe_vectors[rows], reference_vectors[columns])
    rounding = _ROUNDING * _quartile_spread(probe_vectors)
    differences = _count_differences(*mates, tolerance=rounding)
    if not differences.any():  # With no mate that is plainly another sample, ask for exact copies.
        differences = _count_differences(*mates)
    is_failed = np.count_nonzero(probe_vectors[rows], axis=1) == 0
    is_copy = (differences == 0) & ~is_failed
    copies = len(np.unique(rows[is_copy]))
    if copies <= max(1, _TOLERATED_SHARE * len(probes)):
        return
    if not differences.any():  # Then different people's vectors show how much vectors vary.
        differences = _count_differences(probe_vectors[1:], probe_vectors[:-1])
    fewest = differences[differences > 0].min(initial=features)
    if fewest >= min(_MANY_FEATURES, _MOST_FEATURES * features):
        first = int(is_copy.argmax())
        raise DperfError(
            messages.IDENTICAL_VECTORS(
                count=copies,
                tried=len(probes),
                probe=probes[rows[first]] + 1,
                reference=candidates[columns[first]] + 1,
            )
        )


def _quartile_spread(vectors: AnyArray) -> AnyArray:
    """Each feature's interquartile range, which no single wild vector can move."""
    finite = np.nan_to_num(vectors.astype(np.float64))
    low, high = np.quantile(finite, [0.25, 0.75], axis=0, method="nearest")
    return np.asarray(high - low)


def _count_differences(
    first: AnyArray, second: AnyArray, tolerance: AnyArray | float = 0.0
) -> IntArray:
    with np.errstate(over="ignore"):
        are_alike = np.isclose(first, second, rtol=0, atol=tolerance)
    return np.asarray(np.count_nonzero(~are_alike, axis=1))
