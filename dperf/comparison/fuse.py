"""`fuse`: one score for each pair, from the scores of several matchers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Self, TypeAlias
from uuid import uuid4

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf._validation import one_or_many
from dperf.cluster import compute, task
from dperf.comparison.fusion_rule import FOLDS, FusionRule, FusionSample
from dperf.comparison.joining import JoinedScores, Matchers, checked_matchers, joined
from dperf.errors import DperfError
from dperf.messages import comparison as messages
from dperf.results import note_attrs
from dperf.scores import ids
from dperf.scores.checks import is_distance
from dperf.scores.chunks import NumpyOrDask, block_heights
from dperf.scores.vectors import embeddings_of

Weights: TypeAlias = Mapping[str, float] | Iterable[float]

# The sample that the rule is fitted on.
_SAMPLED_PEOPLE = 1000  # of a matrix
_RUNS_OF_PEOPLE = 20  # that are next to each other by id, and so mostly in few chunks
_SAMPLES_A_PERSON = 2  # on each side of a matrix
_SAMPLED_NON_MATED = 50_000
_LEAST_RIVALS_A_PERSON = 10


def fuse(
    matchers: Mapping[str, xr.Dataset],
    *,
    weights: Mapping[str, float] | Iterable[float] | None = None,
) -> xr.Dataset:
    """Fuse several matchers' scores into one similarity for each pair.

    The scores are joined by id, standardised by the mean and spread of non-mated scores, weighted
    and added. Whatever is fitted for a search is fitted on other people than the one who searches.
    A pair that some matcher never compared is left out. A failed comparison counts as a typical
    non-mated score, unless it failed for every matcher.

    A sample of the scores is read now. If any matcher's scores are lazy, so are the fused ones.

    Args:
        matchers: Two or more matchers' scores, by name: matrices, tables of pairs or embeddings.
            They may differ in scale, in polarity and in order.
        weights: The weight of each matcher's standardised score, by name or in order. By default
            they are fitted by logistic regression.

    Returns:
        Scores like any others, in standard deviations of non-mated scores. In their `attrs`,
        `fusion_weights` has each matcher's weight, and `notes` says what was left out. The sum of
        `fusion_offset` and each score times its `fusion_slopes` is the rule for new people.

    Raises:
        DperfError: If the matchers share fewer than 10 people, their samples cannot be joined, or
            one has only candidate lists or trials.

    Example:
        >>> import dperf
        >>> left = dperf.synthetic(200, separation=3, seed=1)
        >>> right = dperf.synthetic(200, separation=3, seed=2)
        >>> both = dperf.fuse({"left": left, "right": right})
        >>> gain = dperf.identification(both).rate - dperf.identification(left).rate
        >>> gain.item() > 0.1
        True
    """
    fusion = Fusion.of(matchers, weights)
    return fusion.scores(list(fusion.join.by_name))


@dataclass(frozen=True)
class Fusion:
    """Joined scores, of which any subset can be fused.

    Attributes:
        join: The matchers' scores.
        weights: Those that were given, by name.
        sample: What rules are fitted on.
        probe_fold: The fold of each row's or pair's probe.
    """

    join: JoinedScores
    weights: dict[str, float] | None
    sample: FusionSample
    probe_fold: IntArray

    @classmethod
    def of(cls, matchers: Matchers, weights: Weights | None) -> Self:
        """Join the scores, and read the sample."""
        checked = checked_matchers(matchers)
        by_name = None if weights is None else checked_weights(weights, list(checked))
        for name, scores in checked.items():
            if scores.attrs["layout"] not in ("matrix", "pairs"):
                raise DperfError(messages.FUSION_NEEDS_ALL_SCORES(matcher=name))
        join = joined(checked, sample_by_sample=True)
        probe, reference = _places_of_people(join.all_scores[0])
        return cls(join, by_name, _sample(join.all_scores, probe, reference), probe % FOLDS)

    def scores(self, names: Sequence[str]) -> xr.Dataset:
        """The fused scores of these matchers. One that has all the weight is left as it is."""
        if self.weights:
            names = [name for name in names if self.weights[name]]
        parts = [self.join.by_name[name] for name in names]
        if len(parts) == 1:
            return parts[0].assign_attrs(note_attrs(self.join.notes))

        rows = [list(self.join.by_name).index(name) for name in names]
        sample = self.sample._replace(scores=self.sample.scores[rows])
        given = np.array([self.weights[name] for name in names]) if self.weights else None
        rule = compute([task(FusionRule.fit, sample=sample, weights=given)], "Fitting weights")[0]
        signs = [-1 if is_distance(part) else 1 for part in parts]
        values = _fused_values(rule, self.probe_fold, parts, signs)

        weights = dict(zip(names, rule.weights.mean(axis=0).tolist(), strict=True))
        listed = ", ".join(f"{name} {weight:.2f}" for name, weight in weights.items())
        how = messages.FUSED_BY_GIVEN_WEIGHTS if self.weights else messages.FUSED_BY_FITTED_WEIGHTS
        slopes = signs * rule.slopes.mean(axis=0)
        offsets = rule.offsets - (rule.slopes * rule.centres).sum(axis=1)
        first = parts[0]
        attrs = {
            "layout": first.attrs["layout"],
            "polarity": "similarity",
            "same_samples": first.attrs["same_samples"],
            "fusion_weights": weights,
            "fusion_slopes": dict(zip(names, slopes.tolist(), strict=True)),
            "fusion_offset": float(offsets.mean()),
            **note_attrs([*self.join.notes, how(weights=listed)]),
        }
        fields = {"score": (first["score"].dims, values), **_roles_of_fused(parts)}
        coords = first.drop_dims("feature", errors="ignore").coords
        return xr.Dataset(fields, coords, attrs)

    def on_shared_rows(self, names: Sequence[str]) -> xr.Dataset:
        """`scores`, in which a pair that only other matchers enrolled counts as a failure."""
        scores = self.scores(names)
        if "set_aside" not in scores:
            return scores
        roles = _roles_of_fused(self.join.all_scores)
        return scores.drop_vars(["set_aside", "failure_kind"], errors="ignore").assign(roles)


def checked_weights(weights: Weights, names: list[str]) -> dict[str, float]:
    """A weight for each name."""
    if isinstance(weights, Mapping):
        by_name = {str(name): weight for name, weight in weights.items()}
        values = [by_name[name] for name in names] if set(by_name) == set(names) else []
    else:
        values = one_or_many(weights)
    if len(values) != len(names):
        raise DperfError(messages.WEIGHTS_DO_NOT_MATCH(names=", ".join(names)))
    are_valid = all(isinstance(each, Real) and 0 <= float(each) < math.inf for each in values)
    if not are_valid or not any(values):
        raise DperfError(messages.BAD_WEIGHTS())
    return dict(zip(names, map(float, values), strict=True))


def _places_of_people(scores: xr.Dataset) -> tuple[IntArray, IntArray]:
    """The people of the probes and of the references, numbered so that order does not matter.

    Those with a mate come first, so that every fold gets its share of them. Where a side has no
    subjects, the probe's sample, or else the row, stands in.
    """
    if ids.has_subject_ids(scores):
        probe, reference, labels = ids.both_sides(scores)
        lacks_mate = ~np.isin(np.arange(len(labels)), np.intersect1d(probe, reference))
        by_id = np.argsort(ids.as_text(labels))
        place = np.argsort(by_id[np.argsort(lacks_mate[by_id], kind="stable")])
        return place[probe], place[reference]
    for name in ("probe_subject", "probe"):
        if ids.has_column(scores, name):
            codes, labels = ids.column(scores, name)
            probe = np.argsort(np.argsort(labels))[np.asarray(codes)]
            return probe, probe
    rows = np.arange(scores.sizes["pair"])
    return rows, rows


def _sample(all_scores: list[xr.Dataset], probe: IntArray, reference: IntArray) -> FusionSample:
    """Mated pairs, and some non-mated pairs of each person."""
    first = all_scores[0]
    if first.attrs["layout"] == "pairs":
        mated = np.any([scores["mated"].values for scores in all_scores], axis=0)
        counts = _least(all_scores, "set_aside") == 0
    else:
        people = _runs_of(np.intersect1d(probe, reference))
        rows = _first_samples(probe, first["probe"].values, people)
        columns = _first_samples(reference, first["reference"].values, people)
        all_scores = [scores.isel(probe=rows, reference=columns) for scores in all_scores]
        first = all_scores[0]
        probe, reference = np.broadcast_arrays(probe[rows, None], reference[columns])
        mated = probe == reference
        counts = first["compared"].values if "compared" in first else np.ones(mated.shape, bool)
        if first.attrs["same_samples"]:
            counts = counts & (first["probe"].values[:, None] != first["reference"].values)
    if first.attrs["same_samples"] and first.attrs["layout"] == "pairs":
        pairs = ids.PairIds.of(first)
        counts &= pairs.probe_sample != pairs.reference_sample

    kept = counts & (mated | _thinned(probe, reference, int(np.sum(counts & ~mated))))
    oriented = [
        scores["score"].values[kept].astype(float) * (-1 if is_distance(scores) else 1)
        for scores in all_scores
    ]
    people_with_mates = len(np.unique(probe[kept & mated]))
    return FusionSample(
        np.array(oriented),
        mated[kept],
        probe[kept] % FOLDS,
        reference[kept] % FOLDS,
        people_with_mates,
    )


def _runs_of(people: IntArray) -> IntArray:
    runs = np.array_split(people, _RUNS_OF_PEOPLE)
    return np.concatenate([run[: _SAMPLED_PEOPLE // _RUNS_OF_PEOPLE] for run in runs])


def _first_samples(person: IntArray, sample_ids: AnyArray, people: IntArray) -> IntArray:
    """The positions of the first few samples, by id, of each of these people."""
    positions = np.flatnonzero(np.isin(person, people))
    table = pd.DataFrame({"person": person[positions], "id": sample_ids[positions]}, positions)
    return np.sort(table.sort_values("id").groupby("person").head(_SAMPLES_A_PERSON).index)


def _thinned(probe: IntArray, reference: IntArray, non_mated: int) -> AnyArray:
    """About `_SAMPLED_NON_MATED` pairs, chosen by a hash of their people and not by position."""
    people = len(np.unique(probe))
    stride = max(1, min(non_mated // _SAMPLED_NON_MATED, people // _LEAST_RIVALS_A_PERSON))
    keys = (probe.astype(np.int64) << 32) | reference
    return np.asarray(pd.util.hash_array(keys.ravel()).reshape(keys.shape) % stride == 0)


def _fused_values(
    rule: FusionRule, probe_fold: IntArray, parts: list[xr.Dataset], signs: list[int]
) -> NumpyOrDask:
    arrays = [_in_whole_rows(part) for part in parts]
    fold = probe_fold[:, None] if arrays[0].ndim == 2 else probe_fold
    lazy = [array for array in arrays if isinstance(array, da.Array)]
    if not lazy:
        return rule.fused(fold, *arrays, signs=signs)

    heights = tuple(block_heights(lazy[0]))

    def in_blocks(array: NumpyOrDask) -> NumpyOrDask:
        chunks = (heights, *array.shape[1:])
        if isinstance(array, da.Array):
            return array.rechunk(chunks)
        return da.from_array(array, chunks, name=False)

    meta: FloatArray = np.empty((0,) * fold.ndim, np.result_type(*(each.dtype for each in arrays)))
    blocks = [in_blocks(array) for array in (fold.astype(np.int8), *arrays)]
    return da.map_blocks(
        partial(rule.fused, signs=signs),
        *blocks,
        chunks=blocks[-1].chunks,
        meta=meta,
        name=f"fuse-{uuid4().hex}",
    )


def _in_whole_rows(scores: xr.Dataset) -> NumpyOrDask:
    embeddings = embeddings_of(scores)
    return embeddings.lazy_scores(whole_rows=True) if embeddings else scores["score"].data


def _roles_of_fused(parts: list[xr.Dataset]) -> dict[str, object]:
    """The variables beside `score`. A pair counts if any matcher enrolled its people."""
    first = parts[0]
    if first.attrs["layout"] == "matrix":
        return {"compared": first["compared"].variable} if "compared" in first else {}
    fields: dict[str, object] = {"mated": ("pair", np.any([own["mated"] for own in parts], axis=0))}
    for name in ("set_aside", "failure_kind"):
        if all(name in part for part in parts):
            fields[name] = ("pair", _least(parts, name))
    return fields


def _least(parts: list[xr.Dataset], name: str) -> IntArray:
    """For each pair, the least value of a variable that is 0 for ordinary pairs, or is missing."""
    if not all(name in part for part in parts):
        return np.zeros(parts[0].sizes["pair"], np.int8)
    return np.asarray(np.min([part[name].values for part in parts], axis=0))
