"""Keeps of each matcher's scores what all of them compared, in one order. It stays lazy."""

import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import xarray as xr

from dperf.comparison.keys import RowKeys, pair_keys, shared_rows, side_keys
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import comparison as messages
from dperf.scan.verification.decision_log import SORTED_STEPS
from dperf.scores import ids, repeats, roles
from dperf.scores.checks import NotScoresError, checked_scores, require_mates

MAX_MATCHERS = 32
MAX_JOINED_PAIRS = 100_000_000  # of all matchers together; their keys are held in memory

Matchers = Mapping[str, xr.Dataset]


@dataclass
class JoinedScores:
    """Each matcher's scores, and notes on how they were joined and what that left out."""

    by_name: dict[str, xr.Dataset]
    notes: list[Note] = field(default_factory=list)

    @property
    def all_scores(self) -> list[xr.Dataset]:
        return list(self.by_name.values())

    def keep_shared(self, dim: str, keys: RowKeys, *, sample_by_sample: bool) -> None:
        """Keep the rows along `dim` that every matcher has."""
        all_rows, notes = shared_rows(keys, sample_by_sample=sample_by_sample)
        self.notes += notes
        for (name, scores), rows in zip(self.by_name.items(), all_rows, strict=True):
            left_out = scores.sizes[dim] - len(rows)
            if left_out:
                self.notes.append(
                    messages.NOT_SHARED(
                        shared=len(rows), what=keys.what, count=left_out, matcher=name
                    )
                )
            if left_out or (np.diff(rows) < 0).any():  # otherwise a store keeps its quick way
                self.by_name[name] = scores.isel({dim: rows})


@contextmanager
def errors_of(matcher: str) -> Iterator[None]:
    """Put the matcher's name in front of any error."""
    try:
        yield
    except DperfError as error:
        raise DperfError(messages.OF_NAMED_MATCHER(matcher=matcher, problem=error.note)) from error


def checked_matchers(matchers: object) -> dict[str, xr.Dataset]:
    """The scores by name, each ready to use."""
    if not isinstance(matchers, Mapping) or isinstance(matchers, xr.Dataset) or len(matchers) < 2:
        raise NotScoresError(messages.NOT_SEVERAL_MATCHERS())
    if len(matchers) > MAX_MATCHERS:
        raise DperfError(messages.TOO_MANY_MATCHERS(count=len(matchers), limit=MAX_MATCHERS))
    checked = {}
    for name, scores in matchers.items():
        with errors_of(str(name)):
            checked[str(name)] = checked_scores(scores)
            repeats.refuse_repeats(scores)
    return checked


def joined(matchers: Matchers, *, sample_by_sample: bool) -> JoinedScores:
    """The checked scores, cut down to what all matchers compared.

    Candidate lists and trials do not name their rivals, so only their searches are joined.

    Args:
        matchers: From `checked_matchers`.
        sample_by_sample: As in `keys.shared_rows`.
    """
    if len({scores.attrs["same_samples"] for scores in matchers.values()}) > 1:
        raise DperfError(messages.ONE_SET_IN_SOME())
    layouts = {scores.attrs["layout"] for scores in matchers.values()}
    if "pairs" in layouts:
        if not layouts <= {"pairs", "matrix"}:
            raise DperfError(messages.LAYOUTS_DO_NOT_JOIN())
        return _joined_pairs(matchers, sample_by_sample=sample_by_sample)

    join = JoinedScores(dict(matchers))
    are_matrices = layouts == {"matrix"}
    for side in ("probe", "reference") if are_matrices else ("probe",):
        join.keep_shared(side, side_keys(join.all_scores, side), sample_by_sample=sample_by_sample)
    if are_matrices:
        try:
            require_mates(join.all_scores[0])
        except DperfError as error:
            raise DperfError(messages.NO_SHARED_MATES()) from error
        _share_masks(join)
    return join


def _share_masks(join: JoinedScores) -> None:
    if any("compared" in scores for scores in join.all_scores):
        join.notes.append(messages.MASKS_JOINED())
    masked = [roles.counted(scores, by_transaction=False).scores for scores in join.all_scores]
    masks = [scores["compared"].data for scores in masked if "compared" in scores]
    if masks:
        compared = (("probe", "reference"), reduce(operator.and_, masks))
        join.by_name = {name: own.assign(compared=compared) for name, own in join.by_name.items()}


def _joined_pairs(matchers: Matchers, *, sample_by_sample: bool) -> JoinedScores:
    count = sum(scores["score"].size for scores in matchers.values())
    if count > MAX_JOINED_PAIRS:
        raise DperfError(messages.TOO_LARGE_TO_JOIN(count=count, limit=MAX_JOINED_PAIRS))
    join = JoinedScores({name: _as_pairs(scores) for name, scores in matchers.items()})
    keys = pair_keys(join.all_scores)
    if not keys.has_ids and all(map(_is_sorted, join.all_scores)):
        raise DperfError(messages.SORTED_WITHOUT_IDS())
    join.keep_shared("pair", keys, sample_by_sample=sample_by_sample)
    if not join.all_scores[0]["mated"].any():
        raise DperfError(messages.NO_SHARED_MATES())
    return join


def _is_sorted(scores: xr.Dataset) -> bool:
    steps = np.diff(scores["score"].values[scores["mated"].values])
    fewer, more = sorted([np.sum(steps > 0), np.sum(steps < 0)])
    return bool(fewer == 0 and more >= SORTED_STEPS)


def _as_pairs(scores: xr.Dataset) -> xr.Dataset:
    """A matrix as a table of the pairs that it compared."""
    if scores.attrs["layout"] == "pairs":
        return scores
    scores = roles.counted(scores, by_transaction=False).scores
    everything = np.ones(scores["score"].shape, bool)
    rows, columns = np.nonzero(scores["compared"].values if "compared" in scores else everything)
    positions = {"probe": rows, "reference": columns}

    coords: dict[str, object] = {}
    for name, coord in scores.coords.items():
        if coord.dims not in (("probe",), ("reference",)):
            continue
        codes, labels = ids.column(scores, str(name))
        # A position must not be taken for a table's sample id that happens to be the same number.
        is_position = name in positions and labels.dtype.kind in "iu"
        texts = "#" + ids.as_text(labels) if is_position else ids.as_text(labels)
        of_pairs = codes[positions[str(coord.dims[0])]]
        coords |= ids.coded_variables(str(name), ids.Coded(of_pairs, texts))
    probe_person, reference_person, _ = ids.both_sides(scores)
    fields = {
        "score": ("pair", scores["score"].values[rows, columns]),
        "mated": ("pair", probe_person[rows] == reference_person[columns]),
    }
    return xr.Dataset(fields, coords, scores.attrs | {"layout": "pairs"})
