"""Scores by sample id, with a second file, the key, that says which pairs are mated.

- Kaldi's scores are `enrol test score`, and its key lists every trial: `enrol test target`.
  VoxCeleb's lists put the label first: `1 enrol test`. NIST SRE and ASVspoof 5 have headers.
- insightface's IJB scores are bare numbers, in the order of such a key.
- pyeer's scores are `probe reference score`, and its key lists the true pairs: `probe reference`.

The two files are joined by id, in memory, so the order of their lines does not matter. The other
columns of both are kept, as those of a table of pairs are.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import xarray as xr

from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import Message
from dperf.messages import readers as messages
from dperf.messages import tables as table_messages
from dperf.readers import subjects
from dperf.readers.formats import lists, pairs
from dperf.readers.formats.pairs import SIDES, PairColumns, PairShard, Positions
from dperf.readers.request import LoadRequest
from dperf.readers.spool import TextSpool
from dperf.scores.ids import ID_COLUMNS, Coded, as_text, common_codes, relabelled
from dperf.tables.cells import ArrowArray, is_numeric
from dperf.tables.interface import (
    Table,
    column_positions,
    require_filled,
    require_rows,
    sample_column,
    wrong_width_error,
)
from dperf.tables.reading import Reading
from dperf.tables.roles import assign_roles
from dperf.tables.table import open_table
from dperf.tables.vocabulary import ALL_COLUMN_NAMES, find_name
from dperf.tables.where import RowFilter

MAX_ROWS = 100_000_000
_TRIAL_ROLES = (*SIDES, "mated")
# Names that stand for an id only beside a key. Elsewhere they could be either side's.
_KEYED_NAMES = {"probe": ("filename", "utterance", "utt"), "reference": ("spk", "speaker")}
_CHANNEL_NAMES = ("side", "channel")  # the two sides of one telephone call are two probes


class _KeyedRows(NamedTuple):
    """The pairs of the score files, or those of the key."""

    probe: Coded
    reference: Coded
    values: AnyArray  # each pair's score, or whether it is mated; empty for a list of true pairs
    lines: IntArray
    file_ends: list[tuple[Path, int]]  # each file, and the number of rows up to its end
    texts: dict[str, Coded]  # the other columns
    reading: Reading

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
    names = [*ALL_COLUMN_NAMES, *_KEYED_NAMES["probe"], *_KEYED_NAMES["reference"]]
    return require_rows(open_table(request.key, names, ids_only=True))


def lists_true_pairs(key: Table) -> bool:
    """Whether a key is pyeer's: two ids with no label."""
    return key.width == 2


# Kaldi


def read_kaldi(request: LoadRequest) -> xr.Dataset:
    """Read the format "kaldi". The pairs keep the order of the trials."""
    key = open_key(request)
    key_shard = PairShard(key, _trial_positions(key, request))
    if lists.is_bare_list(request.paths[0]):
        return _read_in_order_of_key(request, key_shard)
    scores, trials = _read_scores_and_key(request, key_shard, id_order=("reference", "probe"))
    score_rows = _score_row_of_each_trial(scores, trials, request.paths[0])
    if not request.where.positions_in(key):  # or else the scores of other trials are left over
        is_unused = np.ones(len(scores.values), bool)
        is_unused[score_rows] = False
        scores.refuse(is_unused, messages.SCORE_WITHOUT_TRIAL, key=key.path)
    texts = {
        "probe": trials.probe,
        "reference": trials.reference,
        **{
            name: Coded(codes[score_rows], labels) for name, (codes, labels) in scores.texts.items()
        },
        **trials.texts,
    }
    reading = _joint_reading(scores.reading, trials.reading)
    columns = PairColumns(scores.values[score_rows], trials.values, texts, reading)
    return pairs.to_scores(columns, request)


def _read_in_order_of_key(request: LoadRequest, key: PairShard) -> xr.Dataset:
    """Scores with no ids, one for each line of the key. `load` applies `where` to the result."""
    request.require_numeric_order()
    scores = lists.read_lists(request.paths, request)
    every_row = replace(request, where=RowFilter(None))
    trials = _read_rows([key], {side: TextSpool(None) for side in SIDES}, every_row)
    if len(scores) != len(trials.values):
        raise DperfError(
            messages.SCORES_AND_KEY_DIFFER(
                path=request.paths[0],
                scores=len(scores),
                key=request.key,
                trials=len(trials.values),
            )
        )
    texts = {"probe": trials.probe, "reference": trials.reference, **trials.texts}
    reading = _joint_reading(Reading(roles={"score": "the list"}), trials.reading)
    return pairs.to_scores(PairColumns(scores, trials.values, texts, reading), request)


def _joint_reading(scores: Reading, key: Reading) -> Reading:
    of_key = {role: f"the key's {name}" for role, name in key.roles.items()}
    only_of_key = {role: name for role, name in of_key.items() if role not in scores.roles}
    return Reading(roles={**scores.roles, **only_of_key}, unused=[*scores.unused, *key.unused])


def _trial_positions(key: Table, request: LoadRequest) -> Positions:
    named = _names_by_header(key, _TRIAL_ROLES)
    if named:
        positions = column_positions(key)
        other_names = [name for name in positions if name not in named.values()]
        main_positions = {role: positions[name] for role, name in named.items()}
        subjects = _names_by_header(key, ID_COLUMNS[:2]) or {}
        subject_positions = {role: positions[name] for role, name in subjects.items()}
        other_names = [name for name in other_names if name not in subjects.values()]
        other_positions = pairs.attribute_positions(key, other_names, request)
        return main_positions | subject_positions | other_positions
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
    ids = {"probe": scores.probe, "reference": scores.reference, **scores.texts}
    reading = scores.reading.with_roles({"mated": "the key"})
    if request.subject_pattern is not None:
        return pairs.to_scores(PairColumns(scores.values, is_listed, ids, reading), request)

    same_samples = bool(request.same_samples)
    probe_subjects, reference_subjects = _subjects_of(true_pairs, same_samples=same_samples)
    ids["probe_subject"] = relabelled(scores.probe, probe_subjects)
    ids["reference_subject"] = relabelled(scores.reference, reference_subjects)
    mated = probe_subjects[scores.probe.codes] == reference_subjects[scores.reference.codes]
    if not same_samples:
        scores.refuse(mated & ~is_listed, messages.UNLISTED_TRUE_PAIR, key=key.path)
    return pairs.to_scores(PairColumns(scores.values, mated, ids, reading), request)


def _true_pair_positions(key: Table) -> Positions:
    named = _names_by_header(key, SIDES)
    if named:
        return {role: column_positions(key)[name] for role, name in named.items()}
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


def _names_by_header(table: Table, roles: tuple[str, ...]) -> dict[str, str] | None:
    """The column of each role, if a header names them all."""
    if table.header is None:
        return None
    columns = column_positions(table)
    names = assign_roles(columns, roles, {}, table.path)
    for side in set(roles).intersection(SIDES).difference(names):
        found = [find_name(name, columns) for name in _KEYED_NAMES[side]]
        if any(found):
            names[side] = next(filter(None, found))
    return names if len(names) == len(roles) else None


def _read_scores_and_key(
    request: LoadRequest, key: PairShard, *, id_order: tuple[str, str]
) -> tuple[_KeyedRows, _KeyedRows]:
    """Read both, so that equal ids get equal codes. `id_order` is for scores with no header."""
    first_id, second_id = id_order

    def score_positions(table: Table, request: LoadRequest) -> Positions:
        id_names = _names_by_header(table, SIDES)
        if request.chosen_columns or id_names:
            # The key says which pairs are mated, and the columns that the user chose may be its.
            own = {role: name for role, name in request.columns.items() if not in_key(role, name)}
            of_scores = replace(request, columns=own)
            positions = pairs.named_positions(table, of_scores, known=id_names)
            return {name: position for name, position in positions.items() if name != "mated"}
        if table.width != 3:
            raise wrong_width_error(table, f"{first_id} {second_id} score")
        if is_numeric(sample_column(table, 0)) and not is_numeric(sample_column(table, 2)):
            return {"score": 0, first_id: 1, second_id: 2}
        return {first_id: 0, second_id: 1, "score": 2}

    def in_key(role: str, name: str) -> bool:
        return role not in pairs.ROLES and find_name(name, key.positions) is not None

    shards = list(pairs.open_shards(request, score_positions))
    in_both = [
        name for name in _CHANNEL_NAMES if all(name in each.positions for each in (key, *shards))
    ]
    id_spools = {side: TextSpool(None) for side in SIDES}
    score_rows = _read_rows(shards, id_spools, request, channel_names=in_both)
    key_rows = _read_rows([key], id_spools, request, channel_names=in_both)
    return score_rows, key_rows


def _read_rows(
    shards: list[PairShard],
    id_spools: dict[str, TextSpool],
    request: LoadRequest,
    *,
    channel_names: Sequence[str] = (),
) -> _KeyedRows:
    """The chosen rows of the score files, or of the key. Channels join the probes' ids."""
    value_names = [name for name in shards[0].positions if name in ("score", "mated")]
    other_names = [name for name in shards[0].positions if name not in (*SIDES, *value_names)]
    others = pairs.TextColumns(other_names, request, None)
    values: list[AnyArray] = []
    lines = []
    file_ends = []
    row_count = 0
    for shard in shards:
        pairs.require_same_roles(shards[0], shard, request)
        positions = shard.positions
        table = request.where.of_table(shard.table, all_columns=False)
        kept_names = others.names_among(positions)
        text_names = [*SIDES, *kept_names, *(name for name in value_names if name == "mated")]
        text_positions = [positions[name] for name in text_names]
        number_positions = [positions["score"]] if "score" in positions else []
        for batch in table.batches(text_positions, number_positions):
            row_count += len(batch.lines)
            if row_count > MAX_ROWS:
                raise DperfError(messages.TOO_MANY_KEYED_ROWS(path=table.path, limit=MAX_ROWS))
            columns = dict(zip(text_names, batch.texts, strict=True))
            for side in SIDES:
                require_filled(table, batch, columns[side], f"the {side}")
            for name in channel_names:
                columns["probe"] = _with_channel(columns["probe"], columns[name])
            for side, spool in id_spools.items():
                spool.add(columns[side])
            for name in kept_names:
                others.add(name, columns[name])
            if "mated" in columns:
                values.append(pairs.parse_mated(table, batch, columns["mated"]))
            else:
                values.append(batch.numbers.ravel())
            lines.append(np.asarray(batch.lines))
        file_ends.append((table.path, row_count))
    request.where.finish()
    if not row_count:
        raise DperfError(table_messages.WHERE_NO_ROWS(where=str(request.where)))
    texts = others.finish()
    return _KeyedRows(
        probe=id_spools["probe"].finish(),
        reference=id_spools["reference"].finish(),
        values=np.concatenate(values),
        lines=np.concatenate(lines),
        file_ends=file_ends,
        texts=texts,
        reading=pairs.reading_of(shards[0], texts),
    )


def _with_channel(probes: ArrowArray, channels: ArrowArray) -> ArrowArray:
    """Ids such as "call7:a"."""
    parts = [column.dictionary_decode().cast("string") for column in (probes, channels)]
    return pc.binary_join_element_wise(*parts, ":").dictionary_encode()
