"""Tables with a row for each comparison.

- With a header, such as bob's CSV: the columns get their roles by name.
- bob's older files: `claimed_id [model] real_id probe_label score`.
- Scores beside their labels, as Kaldi's compute-eer reads them: `[enrol test] score target`.
- `enrol test score`, where a pattern finds the subjects in the ids.

Each only says which column has which role. `open_shards`, `_read_columns` and `to_scores` do the
rest.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from dperf._typing import BoolArray
from dperf.errors import DperfError
from dperf.messages import readers as messages
from dperf.messages.tables import listed, quoted
from dperf.readers import subjects
from dperf.readers.embedding_check import with_embeddings_hint
from dperf.readers.request import LoadRequest
from dperf.readers.spool import NumpyOrDask, Spool, TextSpool
from dperf.scores.ids import Coded, relabelled
from dperf.scores.model import ID_COLUMNS, from_coded_pairs
from dperf.tables.cells import ArrowArray, is_fraction, is_numeric, is_word
from dperf.tables.interface import (
    Batch,
    Table,
    column_positions,
    require_filled,
    require_rows,
    sample_column,
    wrong_width_error,
)
from dperf.tables.roles import assign_roles, attribute_name
from dperf.tables.table import open_table
from dperf.tables.vocabulary import ALL_COLUMN_NAMES, MATED_WORDS, meaning

ROLES = [*ID_COLUMNS, "mated", "score"]
SIDES = ("probe", "reference")
# The roles of bob's columns, by their number.
BOB_COLUMNS = {
    4: ["reference_subject", "probe_subject", "probe", "score"],
    5: ["reference_subject", "reference", "probe_subject", "probe", "score"],
}
MAX_GROUPS = 10_000  # A column with more different values is not kept as an attribute.
_MAX_MATCHERS = 7  # More columns of numbers are likelier to be an embedding.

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
        positions = labelled_score_positions(table)
        if positions:
            return positions
        if table.width == 3 and request.subject_pattern:
            return {"reference": 0, "probe": 1, "score": 2}  # as in Kaldi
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
    return {role: position for position, role in enumerate(BOB_COLUMNS[table.width])}


def labelled_score_positions(table: Table) -> Positions | None:
    """The columns of `[enrol test] score target`, the last two in either order, if it is that."""
    if table.width not in (2, 4):
        return None
    ids = {"reference": 0, "probe": 1} if table.width == 4 else {}
    last = table.width - 1
    for score, label in ((last - 1, last), (last, last - 1)):
        # A digit or a single letter could as well be a score or an id.
        words = [cell for cell in sample_column(table, label) if len(cell) > 1 and is_word(cell)]
        if 2 * count_mated_labels(words) > len(table.sample):
            return {**ids, "score": score, "mated": label}
    return None


def count_mated_labels(cells: list[str]) -> int:
    """How many cells say whether a pair is mated, as "target" and "0" do."""
    return sum(meaning(cell, MATED_WORDS) is not None for cell in cells)


def named_positions(table: Table, request: LoadRequest) -> Positions:
    """The columns by their names in the header. Those with no role may be attributes."""
    positions = column_positions(table)
    roles = assign_roles(positions, ROLES, request.chosen_columns, table.path)
    has_subjects = "probe_subject" in roles and "reference_subject" in roles
    if has_subjects:
        roles = _without_vague_roles(roles, request)
    other_columns = {
        name: sample_column(table, position)
        for name, position in positions.items()
        if name not in roles.values()
    }
    if "score" not in roles:
        roles["score"] = _only_numeric_column(table, other_columns)
        del other_columns[roles["score"]]

    has_samples = "probe" in roles and "reference" in roles
    samples_give_mates = has_samples and (request.subject_pattern or request.key)
    if not (has_subjects or samples_give_mates or "mated" in roles):
        raise DperfError(messages.MATES_UNKNOWN(path=table.path, columns=listed(positions)))

    found = {role: positions[name] for role, name in roles.items()}
    for name, cells in other_columns.items():
        attribute = attribute_name(name)
        if attribute and not any(map(is_fraction, cells)):
            found[attribute] = positions[name]
    return found


def _without_vague_roles(roles: dict[str, str], request: LoadRequest) -> dict[str, str]:
    """Where the subjects are known, drop the roles that rest on a name with other meanings."""
    roles = dict(roles)
    # A column such as "label" may mean anything.
    if "mated" not in request.columns and roles.get("mated", "").lower() != "mated":
        roles.pop("mated", None)
    # "model" may name matchers, whose scores must not be fused as one person's references.
    if "reference" not in request.columns and roles.get("reference", "").lower() == "model":
        del roles["reference"]
    return roles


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


def _read_columns(shards: Iterable[PairShard], request: LoadRequest) -> PairColumns:
    """The columns of all shards, end to end. An attribute is kept if every shard has it."""
    scores = Spool(request.scratch)
    mated = Spool(request.scratch)
    texts: dict[str, TextSpool] = {}
    first_positions: Positions = {}
    for table, positions in shards:
        text_names = [name for name in positions if name != "score"]
        if not first_positions:
            first_positions = positions
            texts = {name: TextSpool(request.scratch) for name in text_names if name != "mated"}
        _require_same_roles(first_positions, PairShard(table, positions), request)
        texts = {name: spool for name, spool in texts.items() if name in text_names}
        text_positions = [positions[name] for name in text_names]
        for batch in table.batches(text_positions, [positions["score"]]):
            scores.add(batch.numbers[:, 0])
            for name, column in zip(text_names, batch.texts, strict=True):
                if name == "mated":
                    mated.add(parse_mated(table, batch, column))
                elif name in ID_COLUMNS:
                    require_filled(table, batch, column, name)
                    texts[name].add(column)
                elif name in texts:
                    texts[name].add(column)
                    if texts[name].label_count > MAX_GROUPS:
                        del texts[name]
    return PairColumns(
        texts={name: spool.finish() for name, spool in texts.items()},
        score=scores.finish(),
        mated=mated.finish() if "mated" in first_positions else None,
    )


def _require_same_roles(first_positions: Positions, shard: PairShard, request: LoadRequest) -> None:
    in_only_one = set(first_positions) ^ set(shard.positions)
    roles = sorted(in_only_one.intersection(ROLES))
    if roles:
        raise DperfError(
            messages.PAIR_SHARDS_DIFFER(
                first=request.paths[0], path=shard.table.path, roles=listed(roles)
            )
        )


def parse_mated(table: Table, batch: Batch, column: ArrowArray) -> BoolArray:
    """Whether each pair of a batch is mated, from its column of labels such as "target"."""
    labels = column.dictionary.to_pylist()
    codes = column.indices.to_numpy()
    meanings = [meaning(label, MATED_WORDS) for label in labels]
    if None in meanings:
        is_unknown = np.array([each is None for each in meanings])[codes]
        if is_unknown.any():  # A dictionary may hold labels that no row uses.
            row = int(is_unknown.argmax())
            label = quoted(labels[codes[row]])
            raise DperfError(
                messages.UNKNOWN_MATED_LABEL(path=table.path, line=batch.lines[row], label=label)
            )
    return np.asarray(np.array(meanings, bool).take(codes))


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
    return from_coded_pairs(pairs.score, texts, mated=pairs.mated, **request.declared)
