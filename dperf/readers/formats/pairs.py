"""Tables with a row for each comparison.

- With a header, such as bob's CSV: the columns get their roles by name.
- bob's older files: `claimed_id [model] real_id probe_label score`.
- Scores beside their labels, as Kaldi's compute-eer reads them: `[enrol test] score target`.
  SpeechBrain, WeSpeaker, bob.measure and ASVspoof 2019 write lines of this kind too.
- `enrol test score`, where a pattern finds the subjects in the ids.

Each only says which column has which role. `open_shards`, `_read_columns` and `to_scores` do the
rest, and `dperf.scores.pair_roles` finds the attacks, instances and failures.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow.compute as pc
import xarray as xr

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.messages import readers as messages
from dperf.messages.tables import listed, quoted
from dperf.readers import attack_sheets, subjects
from dperf.readers.embedding_check import with_embeddings_hint
from dperf.readers.request import LoadRequest
from dperf.readers.spool import NumpyOrDask, Spool, TextSpool
from dperf.scores import pair_roles, repeats
from dperf.scores.ids import Coded, relabelled
from dperf.scores.model import ID_COLUMNS, from_coded_pairs
from dperf.tables.cells import ArrowArray, is_fraction, is_mostly_words, is_numeric, is_word
from dperf.tables.interface import (
    SAMPLE_LINES,
    Batch,
    Table,
    column_positions,
    require_filled,
    require_rows,
    sample_column,
    wrong_width_error,
)
from dperf.tables.reading import Reading
from dperf.tables.roles import attribute_name, columns_named_for
from dperf.tables.table import open_table
from dperf.tables.vocabulary import (
    ALL_COLUMN_NAMES,
    CLASS_WORDS,
    find_name,
    is_vague,
    meaning,
    twin_columns,
)

ROLES = list(pair_roles.MAIN_ROLES)
SIDES = ("probe", "reference")
# The roles of bob's columns, by their number.
BOB_COLUMNS = {
    4: ["reference_subject", "probe_subject", "probe", "score"],
    5: ["reference_subject", "reference", "probe_subject", "probe", "score"],
}
MAX_GROUPS = 10_000  # A column with more different values is not kept as an attribute.
_MAX_MATCHERS = 7  # More columns of numbers are likelier to be an embedding.
# Lines of a score and a label, by their width: the roles of the columns before those two.
_BEFORE_SCORE_AND_LABEL = {
    2: [],
    3: ["source"],
    4: ["reference", "probe"],
    8: ["reference", "probe"],  # WeSpeaker's normalised scores, which end in four more numbers
}
# Columns that may say of a row that it needs no ids, as a failure to enrol has no probe.
_ROLES_THAT_EXCUSE_IDS = ("outcome", "fta", "fte", "failed", "species")

Positions: TypeAlias = dict[str, int]  # the column of each role and each attribute


class PairShard(NamedTuple):
    """One file of pairs, and where its columns are."""

    table: Table
    positions: Positions


class PairColumns(NamedTuple):
    """What was read, with an entry for each comparison."""

    score: NumpyOrDask
    mated: NumpyOrDask | None
    texts: dict[str, Coded]  # ids and attributes
    reading: Reading = Reading()
    sheet_species: Coded | None = None  # from the names of a workbook's sheets


def read(request: LoadRequest) -> xr.Dataset:
    """Read the format "pairs"."""
    shards = open_shards(request, _pair_positions)
    return to_scores(_read_columns(shards, request), request)


def read_bob(request: LoadRequest) -> xr.Dataset:
    """Read the format "bob"."""
    shards = open_shards(request, _bob_positions)
    return to_scores(_read_columns(shards, request), request)


# Which column has which role


def _pair_positions(table: Table, request: LoadRequest) -> Positions:
    if table.header is None:
        positions = labelled_score_positions(table) or digit_label_positions(table)
        if not positions and table.width == 3 and request.subject_pattern:
            positions = {"reference": 0, "probe": 1, "score": 2}  # as in Kaldi
        if positions and not request.chosen_columns:
            return positions
    return named_positions(table, request)


def _bob_positions(table: Table, request: LoadRequest) -> Positions:
    if table.header and table.width > max(BOB_COLUMNS):  # bob's CSV
        return named_positions(table, request)
    # Four columns with the score pasted twice would pass for five.
    has_score_twice = (
        table.width == 5
        and len(table.sample) > 2
        and sample_column(table, 3) == sample_column(table, 4)
    )
    if table.width not in BOB_COLUMNS or has_score_twice:
        raise wrong_width_error(table, "claimed_id [model] real_id probe_label score")
    if request.chosen_columns:
        return named_positions(table, request)
    return {role: position for position, role in enumerate(BOB_COLUMNS[table.width])}


def labelled_score_positions(table: Table) -> Positions | None:
    """The columns of `[enrol test] score target`, the last two in either order, if it is that."""
    for positions in _score_and_label_layouts(table):
        # A digit or a single letter could as well be a score or an id.
        cells = sample_column(table, positions["mated"])
        words = [cell for cell in cells if len(cell) > 1 and is_word(cell)]
        has_scores = table.width != 3 or is_numeric(sample_column(table, positions["score"]))
        if has_scores and 2 * count_mated_labels(words) > len(table.sample):
            return positions
    return None


def digit_label_positions(table: Table) -> Positions | None:
    """The same for labels such as 1 and 0, beside scores that are not all such labels."""
    if table.width == 3:
        return None
    for positions in _score_and_label_layouts(table):
        labels = sample_column(table, positions["mated"])
        scores = sample_column(table, positions["score"])
        has_scores = is_numeric(scores) and count_mated_labels(scores) < len(scores)
        if has_scores and count_mated_labels(labels) == len(labels) and is_numeric(labels):
            return positions
    return None


def _score_and_label_layouts(table: Table) -> Iterator[Positions]:
    """The ways in which a table of this width could hold a score and a label."""
    if table.width not in _BEFORE_SCORE_AND_LABEL:
        return
    leading = _BEFORE_SCORE_AND_LABEL[table.width]
    positions = {role: position for position, role in enumerate(leading)}
    yield {**positions, "score": len(leading), "mated": len(leading) + 1}
    yield {**positions, "mated": len(leading), "score": len(leading) + 1}
    if table.width == 4 and is_mostly_words(sample_column(table, 1)):  # VoxCeleb's list, scored
        yield {"mated": 0, "reference": 1, "probe": 2, "score": 3}


def has_labels_where_bob_has_probes(tables: Iterable[Table]) -> bool:
    """Whether lines are `enrol test 1|0 score`, and not bob's `claimed real probe score`.

    The first lines cannot tell, as all may be mated. So this reads on until a line is bob's: one
    whose third cell is no label, or says "not mated" of two equal ids.
    """
    labels_seen = set()
    has_equal_ids = False
    for table in tables:
        for batch in table.batches([0, 1, 2], []):
            first, second, label = batch.texts
            meanings = [meaning(cell, CLASS_WORDS) for cell in label.dictionary.to_pylist()]
            labels_seen.update(meanings)
            is_mated = np.array([each == "genuine" for each in meanings])[label.indices.to_numpy()]
            is_equal = np.asarray(pc.equal(first.dictionary_decode(), second.dictionary_decode()))
            if None in labels_seen or (is_equal & ~is_mated).any():
                return False
            has_equal_ids |= bool(is_equal.any())
    return len(labels_seen) > 1 or not has_equal_ids


def count_mated_labels(cells: list[str]) -> int:
    """How many cells say what class a pair is of, as "target", "0" and "spoof" do."""
    return sum(meaning(cell, CLASS_WORDS) is not None for cell in cells)


def named_positions(
    table: Table, request: LoadRequest, *, known: Mapping[str, str] | None = None
) -> Positions:
    """The columns by their names in the header. Those with no role may be attributes.

    `known` names the columns of roles that the caller has found already.
    """
    positions = column_positions(table)
    chosen = {**(known or {}), **request.chosen_columns}
    roles = pair_roles.main_roles(positions, chosen, table.path)
    other_columns = {
        name: sample_column(table, position)
        for name, position in positions.items()
        if name not in roles.values()
    }
    if "score" not in roles:
        with_roles = role_columns(other_columns, request)
        candidates = {
            name: cells for name, cells in other_columns.items() if name not in with_roles
        }
        roles["score"] = _only_numeric_column(table, candidates)
        del other_columns[roles["score"]]

    has_subjects = "probe_subject" in roles and "reference_subject" in roles
    has_samples = "probe" in roles and "reference" in roles
    samples_give_mates = has_samples and (request.subject_pattern or request.key)
    has_classes = chosen.get("class") or any(
        pair_roles.says_class(other_columns[name])
        for name in columns_named_for("class", other_columns)
    )
    if not (has_subjects or samples_give_mates or has_classes or "mated" in roles):
        raise DperfError(messages.MATES_UNKNOWN(path=table.path, columns=listed(positions)))
    found = {role: positions[name] for role, name in roles.items()}
    return found | attribute_positions(table, other_columns, request)


def attribute_positions(table: Table, names: Collection[str], request: LoadRequest) -> Positions:
    """Those of the named columns that are read: all with a role, and all but measurements."""
    positions = column_positions(table)
    with_roles = role_columns(names, request)
    found = {}
    for name in names:
        attribute = attribute_name(name)
        cells = sample_column(table, positions[name])
        is_measurement = any(map(is_fraction, cells)) and not repeats.may_be_a_setting(cells)
        if attribute and (name in with_roles or not is_measurement):
            found[attribute] = positions[name]
    return found


def role_columns(names: Iterable[str], request: LoadRequest) -> set[str]:
    """The columns that cannot be done without, as their names give them a role beyond the ids."""
    names = list(names)
    # A column called "finger" or "iris" may as well hold that matcher's scores.
    doubtful = ("instance", "source", "session", "time")
    roles = [role for role in pair_roles.OTHER_ROLES if role not in doubtful]
    named = {name for role in roles for name in columns_named_for(role, names)}
    for side in SIDES:  # and so may "finger1" and "finger2"
        named -= set(twin_columns(f"{side}_instance", names))
    chosen = {name for name in names if find_name(name, request.columns.values())}
    return {name for name in named if not is_vague(name)} | chosen


def _only_numeric_column(table: Table, candidates: dict[str, list[str]]) -> str:
    """The column of scores, where none is named as such."""
    numeric = [name for name, cells in candidates.items() if is_numeric(cells)]
    if len(numeric) == 1:
        return numeric[0]
    columns = listed(numeric or column_positions(table))
    error = DperfError(messages.NO_SCORE_COLUMN(path=table.path, columns=columns))
    if len(numeric) > _MAX_MATCHERS:
        raise with_embeddings_hint(error, has_subjects=True)
    raise error


# Reading the columns


def open_shards(
    request: LoadRequest, find_positions: Callable[[Table, LoadRequest], Positions]
) -> Iterator[PairShard]:
    """Open each file in turn. Some shards may have no rows, but not all."""
    names = [*ALL_COLUMN_NAMES, *request.chosen_columns.values()]
    empty_count = 0
    for path in request.paths:
        table = open_table(path, names)
        if not table.sample:
            empty_count += 1
            if empty_count < len(request.paths):
                continue
        yield PairShard(require_rows(table), find_positions(table, request))


class TextColumns:
    """Collects the text columns of all shards. An attribute is kept if every shard has it."""

    def __init__(self, names: Iterable[str], request: LoadRequest, scratch: Path | None) -> None:
        self._spools = {name: TextSpool(scratch) for name in names}
        self._needed = {
            *ID_COLUMNS,
            *role_columns(self._spools, request),
            *columns_named_for("error", self._spools),  # each message may name its own file
        }

    def names_among(self, positions: Positions) -> list[str]:
        """The columns to read from the next shard. Those that it lacks are given up."""
        self._spools = {name: spool for name, spool in self._spools.items() if name in positions}
        return list(self._spools)

    def add(self, name: str, column: ArrowArray) -> None:
        if name in self._spools:
            self._spools[name].add(column)
            if self._spools[name].label_count > MAX_GROUPS and name not in self._needed:
                del self._spools[name]

    def finish(self) -> dict[str, Coded]:
        return {name: spool.finish() for name, spool in self._spools.items()}


def _read_columns(shards: Iterator[PairShard], request: LoadRequest) -> PairColumns:
    """The chosen rows of all shards, end to end."""
    first = next(shards)
    label_names = ["mated"] if "mated" in first.positions else []
    text_names = [name for name in first.positions if name not in ("score", "mated")]
    may_lack_ids = any(columns_named_for(role, text_names) for role in _ROLES_THAT_EXCUSE_IDS)
    scores = Spool(request.scratch)
    mated = Spool(request.scratch)
    texts = TextColumns(text_names, request, request.scratch)
    row_counts: Counter[Path] = Counter()
    for shard in chain([first], shards):
        require_same_roles(first, shard, request)
        table = request.where.of_table(shard.table, all_columns=False)
        names = [*texts.names_among(shard.positions), *label_names]
        text_positions = [shard.positions[name] for name in names]
        for batch in table.batches(text_positions, [shard.positions["score"]]):
            scores.add(batch.numbers[:, 0])
            row_counts[table.path] += len(batch.numbers)
            for name, column in zip(names, batch.texts, strict=True):
                if name == "mated":
                    mated.add(parse_mated(table, batch, column))
                    continue
                if name in ID_COLUMNS and not may_lack_ids:
                    require_filled(table, batch, column, name)
                texts.add(name, column)
    request.where.finish()
    kept = texts.finish()
    return PairColumns(
        texts=kept,
        score=scores.finish(),
        mated=mated.finish() if label_names else None,
        reading=reading_of(first, kept),
        sheet_species=attack_sheets.species_by_sheet(row_counts),
    )


def reading_of(shard: PairShard, kept: Collection[str]) -> Reading:
    """The columns of a shard that have the main roles, and those that are not among the `kept`."""
    table, positions = shard
    if table.header is None:
        names = [f"column {position + 1}" for position in range(table.width)]
    else:
        names = table.header.cells
    roles = {role: names[position] for role, position in positions.items() if role in ROLES}
    used = {position for name, position in positions.items() if name in ROLES or name in kept}
    unused = [name for position, name in enumerate(names) if name and position not in used]
    return Reading(roles=roles, unused=unused)


def require_same_roles(first: PairShard, shard: PairShard, request: LoadRequest) -> None:
    """Refuse a shard that differs from the first in a column that has a role or chooses rows."""
    in_only_one = set(first.positions) ^ set(shard.positions)
    choosing = [set(request.where.positions_in(each.table)) for each in (first, shard)]
    roles = sorted(
        in_only_one.intersection(ROLES)
        | role_columns(in_only_one, request)
        | choosing[0].symmetric_difference(choosing[1])
    )
    if roles:
        raise DperfError(
            messages.PAIR_SHARDS_DIFFER(
                first=request.paths[0], path=shard.table.path, roles=listed(roles)
            )
        )


def parse_mated(table: Table, batch: Batch, column: ArrowArray) -> AnyArray:
    """The class of each pair of a batch, from its column of labels such as "target".

    They are booleans that say whether it is mated, unless the batch has attacks.
    """
    labels = column.dictionary.to_pylist()
    codes = column.indices.to_numpy()
    classes, is_unknown = pair_roles.stated_classes(labels, codes)
    if is_unknown.any():
        row = int(is_unknown.argmax())
        label = quoted(labels[codes[row]])
        raise DperfError(
            messages.UNKNOWN_MATED_LABEL(path=table.path, line=batch.lines[row], label=label)
        )
    return classes


def to_scores(pairs: PairColumns, request: LoadRequest) -> xr.Dataset:
    """Scores from the columns, with the subjects that a pattern finds."""
    texts = dict(pairs.texts)
    if request.subject_pattern is not None:
        sides = [side for side in SIDES if f"{side}_subject" not in texts]
        if not sides or any(side not in texts for side in sides):
            raise DperfError(messages.PATTERN_NOT_NEEDED())
        for side in sides:
            found = subjects.from_pattern(texts[side].labels, request.subject_pattern)
            texts[f"{side}_subject"] = relabelled(texts[side], found)
    for side in SIDES:
        # One id throughout, such as bob's "x", stands in for sample ids that were not recorded.
        is_placeholder = side in texts and len(texts[side].labels) == 1
        if is_placeholder and f"{side}_subject" in texts:
            del texts[side]
    with_roles = {*ID_COLUMNS, *role_columns(texts, request)}
    settings = {
        name: texts.pop(name)
        for name in list(texts)
        if name not in with_roles and any(map(is_fraction, texts[name].labels[:SAMPLE_LINES]))
    }
    chosen = dict(request.columns)
    species = pairs.sheet_species
    if species is not None and not attack_sheets.has_marking_column(texts, pairs.mated, request):
        texts[attack_sheets.COLUMN] = species
        chosen["species"] = attack_sheets.COLUMN
    scores = from_coded_pairs(
        pairs.score,
        texts,
        mated=pairs.mated,
        settings=settings,
        chosen=chosen,
        shards=request.shards,
        **request.declared,
    )
    reading = Reading.of(scores.attrs).with_roles(pairs.reading.roles)
    return replace(reading, unused=[*pairs.reading.unused, *reading.unused]).attach(scores)
