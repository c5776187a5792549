"""Scores by sample id, with a second file, the key, that says which pairs are mated.

- Kaldi's scores are `enrol test score`, and its key lists every trial: `enrol test target`.
  VoxCeleb's lists put the label first: `1 enrol test`.
- pyeer's scores are `probe reference score`, and its key lists the true pairs: `probe reference`.

The two files are joined by id, in memory, so the order of their lines does not matter.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import Message
from dperf.messages import readers as messages
from dperf.readers import subjects
from dperf.readers.formats import pairs
from dperf.readers.formats.pairs import SIDES, PairColumns, PairShard, Positions
from dperf.readers.request import LoadRequest
from dperf.readers.spool import TextSpool
from dperf.scores.ids import Coded, as_text, common_codes, relabelled
from dperf.tables.cells import is_numeric
from dperf.tables.interface import (
    Table,
    column_positions,
    require_filled,
    require_rows,
    sample_column,
    wrong_width_error,
)
from dperf.tables.roles import assign_roles
from dperf.tables.table import open_table
from dperf.tables.vocabulary import ALL_COLUMN_NAMES

MAX_ROWS = 100_000_000
_TRIAL_ROLES = (*SIDES, "mated")


class _KeyedRows(NamedTuple):
    """The pairs of the score files, or those of the key."""

    probe: Coded
    reference: Coded
    values: AnyArray  # each pair's score, or whether it is mated; empty for a list of true pairs
    lines: IntArray
    file_ends: list[tuple[Path, int]]  # each file, and the number of rows up to its end

    def pair_codes(self) -> IntArray:
        """One integer for each row, which is equal where both ids are."""
        return np.asarray(self.probe.codes.astype(np.int64) << 32 | self.reference.codes)

    def refuse(self, is_wrong: BoolArray, message: Message, **fields: Path) -> None:
        """If any row is wrong, raise `message` about the first, and say how many more there are."""
        if not is_wrong.any():
            return
        row = int(is_wrong.argmax())
        other_count = int(is_wrong.sum()) - 1
        note = message(
            path=next(path for path, end in self.file_ends if row < end),
            line=self.lines[row],
            probe=self.probe.labels[self.probe.codes[row]],
            reference=self.reference.labels[self.reference.codes[row]],
            others=[messages.MORE_PAIRS(count=other_count)] if other_count else [],
            **fields,
        )
        raise DperfError(note)


def open_key(request: LoadRequest) -> Table:
    if request.key is None:
        raise DperfError(messages.NO_KEY())
    return require_rows(open_table(request.key, ALL_COLUMN_NAMES, ids_only=True))


def lists_true_pairs(key: Table) -> bool:
    """Whether a key is pyeer's: two ids with no label."""
    return key.width == 2


# Kaldi


def read_kaldi(request: LoadRequest) -> xr.Dataset:
    """Read the format "kaldi". The pairs keep the order of the trials."""
    key = open_key(request)
    key_shard = PairShard(key, _trial_positions(key))
    scores, trials = _read_scores_and_key(request, key_shard, id_order=("reference", "probe"))
    score_rows = _score_row_of_each_trial(scores, trials, request.paths[0])
    is_unused = np.ones(len(scores.values), bool)
    is_unused[score_rows] = False
    scores.refuse(is_unused, messages.SCORE_WITHOUT_TRIAL, key=key.path)
    ids = {"probe": trials.probe, "reference": trials.reference}
    return pairs.to_scores(PairColumns(scores.values[score_rows], trials.values, ids), request)


def _trial_positions(key: Table) -> Positions:
    named = _positions_by_header(key, _TRIAL_ROLES)
    if named:
        return named
    if key.width != 3:
        raise wrong_width_error(key, "enrol test target")
    labels_first = pairs.count_mated_labels(sample_column(key, 0))
    labels_last = pairs.count_mated_labels(sample_column(key, 2))
    if not labels_first and not labels_last:
        raise DperfError(messages.KEY_WITHOUT_LABELS(path=key.path, line=key.sample[0].line))
    if labels_first > labels_last:
        return {"mated": 0, "reference": 1, "probe": 2}
    return {"reference": 0, "probe": 1, "mated": 2}


def _score_row_of_each_trial(scores: _KeyedRows, trials: _KeyedRows, score_path: Path) -> IntArray:
    """Join the two by sorting both. A repeated trial takes its scores in turn, then the last."""
    score_codes = scores.pair_codes()
    score_order = np.argsort(score_codes, kind="stable")
    score_codes = score_codes[score_order]
    trial_codes = trials.pair_codes()
    trial_order = np.argsort(trial_codes, kind="stable")
    trial_codes = trial_codes[trial_order]
    # From here on, arrays follow the sorted trials. Indexing by this restores the file's order.
    file_order = np.empty_like(trial_order)
    file_order[trial_order] = np.arange(len(trial_order))

    scores_start = np.searchsorted(score_codes, trial_codes, "left")
    scores_end = np.searchsorted(score_codes, trial_codes, "right")
    has_no_score = scores_start == scores_end
    trials.refuse(has_no_score[file_order], messages.TRIAL_WITHOUT_SCORE, scores=score_path)

    first_occurrence = np.searchsorted(trial_codes, trial_codes)
    mated = trials.values[trial_order]
    contradicts_first = mated != mated[first_occurrence]
    trials.refuse(contradicts_first[file_order], messages.TRIAL_WITH_TWO_LABELS)

    earlier_occurrences = np.arange(len(trial_codes)) - first_occurrence
    chosen = np.minimum(scores_start + earlier_occurrences, scores_end - 1)
    return np.asarray(score_order[chosen][file_order])


# pyeer


def read_pyeer(request: LoadRequest) -> xr.Dataset:
    """Read the format "pyeer". Unless a pattern finds the subjects, the true pairs give them."""
    key = open_key(request)
    key_shard = PairShard(key, _true_pair_positions(key))
    scores, true_pairs = _read_scores_and_key(request, key_shard, id_order=SIDES)
    has_no_score = ~np.isin(true_pairs.pair_codes(), scores.pair_codes())
    true_pairs.refuse(has_no_score, messages.TRUE_PAIR_WITHOUT_SCORE, scores=request.paths[0])
    is_listed = np.isin(scores.pair_codes(), true_pairs.pair_codes())
    ids = {"probe": scores.probe, "reference": scores.reference}
    if request.subject_pattern is not None:
        return pairs.to_scores(PairColumns(scores.values, is_listed, ids), request)

    same_samples = bool(request.same_samples)
    probe_subjects, reference_subjects = _subjects_of(true_pairs, same_samples=same_samples)
    ids["probe_subject"] = relabelled(scores.probe, probe_subjects)
    ids["reference_subject"] = relabelled(scores.reference, reference_subjects)
    mated = probe_subjects[scores.probe.codes] == reference_subjects[scores.reference.codes]
    if not same_samples:
        scores.refuse(mated & ~is_listed, messages.UNLISTED_TRUE_PAIR, key=key.path)
    return pairs.to_scores(PairColumns(scores.values, mated, ids), request)


def _true_pair_positions(key: Table) -> Positions:
    named = _positions_by_header(key, SIDES)
    if named:
        return named
    if not lists_true_pairs(key):
        raise wrong_width_error(key, "probe reference")
    return {"probe": 0, "reference": 1}


def _subjects_of(true_pairs: _KeyedRows, *, same_samples: bool) -> tuple[AnyArray, AnyArray]:
    """The subject of each probe id and of each reference id, named after their first sample."""
    probes = true_pairs.probe
    references = true_pairs.reference
    if same_samples:
        reference_index, probe_index, sample_names = common_codes(references, probes)
        probe_count = reference_count = len(sample_names)
    else:
        probe_count = len(probes.labels)
        reference_count = len(references.labels)
        probe_index = np.arange(probe_count)
        reference_index = np.arange(reference_count)
        sample_names = np.concatenate([references.labels, "probe " + probes.labels])
    probe_subjects, reference_subjects = subjects.from_mated_pairs(
        probe_index[probes.codes],
        reference_index[references.codes],
        probe_count=probe_count,
        reference_count=reference_count,
        same_samples=same_samples,
    )
    sample_subjects = np.concatenate([reference_subjects, probe_subjects])
    _, first_samples = np.unique(sample_subjects, return_index=True)
    names = as_text(sample_names[first_samples])
    return names[probe_subjects[probe_index]], names[reference_subjects[reference_index]]


# Reading the files of either


def _positions_by_header(table: Table, roles: tuple[str, ...]) -> Positions | None:
    """The column of each role, if a header names them all."""
    if table.header is None:
        return None
    positions = column_positions(table)
    names = assign_roles(positions, roles, {}, table.path)
    if len(names) < len(roles):
        return None
    return {role: positions[names[role]] for role in roles}


def _read_scores_and_key(
    request: LoadRequest, key: PairShard, *, id_order: tuple[str, str]
) -> tuple[_KeyedRows, _KeyedRows]:
    """Read both, so that equal ids get equal codes. `id_order` is for scores with no header."""
    first_id, second_id = id_order

    def score_positions(table: Table, request: LoadRequest) -> Positions:
        if request.chosen_columns or _positions_by_header(table, SIDES):
            return pairs.named_positions(table, request)
        if table.width != 3:
            raise wrong_width_error(table, f"{first_id} {second_id} score")
        if is_numeric(sample_column(table, 0)) and not is_numeric(sample_column(table, 2)):
            return {"score": 0, first_id: 1, second_id: 2}
        return {first_id: 0, second_id: 1, "score": 2}

    id_spools = {side: TextSpool(None) for side in SIDES}
    score_rows = _read_rows(list(pairs.open_shards(request, score_positions)), id_spools)
    key_rows = _read_rows([key], id_spools)
    return score_rows, key_rows


def _read_rows(shards: list[PairShard], id_spools: dict[str, TextSpool]) -> _KeyedRows:
    values: list[AnyArray] = []
    lines = []
    file_ends = []
    row_count = 0
    for table, positions in shards:
        has_scores = "score" in positions
        has_labels = "mated" in positions and not has_scores
        text_roles = _TRIAL_ROLES if has_labels else SIDES
        text_positions = [positions[role] for role in text_roles]
        number_positions = [positions["score"]] if has_scores else []
        for batch in table.batches(text_positions, number_positions):
            row_count += len(batch.lines)
            if row_count > MAX_ROWS:
                raise DperfError(messages.TOO_MANY_KEYED_ROWS(path=table.path, limit=MAX_ROWS))
            columns = dict(zip(text_roles, batch.texts, strict=True))
            for side, spool in id_spools.items():
                require_filled(table, batch, columns[side], f"the {side}")
                spool.add(columns[side])
            if has_labels:
                values.append(pairs.parse_mated(table, batch, columns["mated"]))
            else:
                values.append(batch.numbers.ravel())
            lines.append(np.asarray(batch.lines))
        file_ends.append((table.path, row_count))
    return _KeyedRows(
        probe=id_spools["probe"].finish(),
        reference=id_spools["reference"].finish(),
        values=np.concatenate(values),
        lines=np.concatenate(lines),
        file_ends=file_ends,
    )
