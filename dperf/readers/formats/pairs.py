"""Tables with a row for each comparison, such as bob's CSV, and the steps that they share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from dperf._typing import BoolArray
from dperf.errors import DperfError
from dperf.readers import metadata as subjects
from dperf.readers import vectors
from dperf.readers.request import LoadRequest
from dperf.readers.spool import Spool, TextSpool
from dperf.scores.ids import Coded, relabelled
from dperf.scores.model import ID_COLUMNS, from_coded_pairs
from dperf.tables.cells import is_fraction, is_numeric, is_word, without_zero_decimals
from dperf.tables.names import KNOWN, assign, attribute_name, listed
from dperf.tables.table import (
    Batch,
    Table,
    cells_at,
    column_names,
    open_table,
    require_filled,
    require_rows,
)
from dperf.tables.text import problem, quoted

ROLES = [*ID_COLUMNS, "mated", "score"]
MAX_GROUPS = 10_000  # a column with more different values is not kept as an attribute
MAX_MATCHERS = 7  # more columns of numbers are likelier to be a vector
MATED_WORDS = "1 +1 true t yes y target tgt genuine gen mated mate match same client"
OTHER_WORDS = "0 -1 false f no n nontarget imp impostor imposter nonmated nonmate nonmatch "
OTHER_WORDS += "different"
MARKS = dict.fromkeys(MATED_WORDS.split(), True) | dict.fromkeys(OTHER_WORDS.split(), False)

Positions = dict[str, int]  # the column of each role and attribute


@dataclass
class PairColumns:
    score: Any = None
    mated: Any = None
    columns: dict[str, Coded] = field(default_factory=dict)


def read(request: LoadRequest) -> xr.Dataset:
    return build(collect(tables(request, _positions), request), request)


def _positions(table: Table, request: LoadRequest) -> Positions:
    if table.header is None and (marked := marked_positions(table)):
        return marked
    if table.header is None and table.width == 3 and request.subject_pattern:
        return {"reference": 0, "probe": 1, "score": 2}  # as in Kaldi
    return named_positions(table, request)


def marked_positions(table: Table) -> Positions | None:
    """The columns of `[enrol test] score target`, as Kaldi's compute-eer reads, if it is that."""
    if table.width not in (2, 4):
        return None
    ids = {"reference": 0, "probe": 1} if table.width == 4 else {}
    for score, label in ((len(ids), len(ids) + 1), (len(ids) + 1, len(ids))):
        words = [cell for cell in cells_at(table, label) if len(cell) > 1 and is_word(cell)]
        if 2 * sum(mark(word) is not None for word in words) > len(table.rows):
            return {**ids, "score": score, "mated": label}
    return None


def tables(
    request: LoadRequest, positions: Callable[[Table, LoadRequest], Positions]
) -> Iterator[tuple[Table, Positions]]:
    names, empty = [*KNOWN, *request.chosen_columns.values()], 0
    for path in request.paths:
        table = open_table(path, names)
        empty += not table.rows
        if table.rows or empty == len(request.paths):  # one shard among others may have no rows
            yield require_rows(table), positions(table, request)


def named_positions(table: Table, request: LoadRequest) -> Positions:
    """The columns by their names in the header."""
    at = {name: position for position, name in column_names(table).items()}
    roles = assign(at, ROLES, request.chosen_columns, table.path)
    people = {"probe_subject", "reference_subject"} <= set(roles)
    if people and "mated" not in request.columns and roles.get("mated", "").lower() != "mated":
        roles.pop("mated", None)  # "label" may mean anything
    if (
        people
        and "reference" not in request.columns
        and roles.get("reference", "").lower() == "model"
    ):
        del roles["reference"]  # it may name matchers, which must not fuse as one person's samples
    others = {name: cells_at(table, at[name]) for name in at if name not in roles.values()}
    if "score" not in roles:
        matchers = [name for name, cells in others.items() if is_numeric(cells)]
        if len(matchers) != 1:
            raise DperfError(
                f"{table.path} has no column named score. Choose one with --score-column "
                f"(score_column in Python): {listed(matchers or at)}."
                + f" {vectors.remedy(has_subjects=True)}"
                * (len(matchers) > MAX_MATCHERS)
            )
        roles["score"] = matchers[0]
        del others[matchers[0]]
    samples = {"probe", "reference"} <= set(roles) and (request.subject_pattern or request.key)
    if not (people or samples or "mated" in roles):
        raise DperfError(
            f"Nothing in {table.path} says which pairs are mated. Its columns are {listed(at)}. "
            "Name the people with --column probe_subject=NAME --column reference_subject=NAME, or "
            "a mark with --column mated=NAME. For sample ids, pass --subject-pattern or --key."
        )
    for own, cells in others.items():
        if (name := attribute_name(own)) and not any(map(is_fraction, cells)):
            roles[name] = own
    return {role: at[name] for role, name in roles.items()}


def collect(shards: Iterable[tuple[Table, Positions]], request: LoadRequest) -> PairColumns:
    """The columns of all shards, end to end."""
    score, mated = Spool(request.scratch), Spool(request.scratch)
    spools: dict[str, TextSpool] = {}
    first: Positions = {}
    for table, positions in shards:
        if not first:
            first = positions
            spools = {n: TextSpool(request.scratch) for n in first if n not in ("score", "mated")}
        if differing := (set(first) ^ set(positions)) & set(ROLES):
            raise DperfError(
                f"Only one of {request.paths[0]} and {table.path} has a column for "
                f"{listed(sorted(differing))}. Shards must have the same columns."
            )
        names = [name for name in positions if name != "score"]
        spools = {name: spool for name, spool in spools.items() if name in names}
        for batch in table.batches([positions[name] for name in names], [positions["score"]]):
            score.add(batch.numbers[:, 0])
            for index, name in enumerate(names):
                if name == "mated":
                    mated.add(marks(table, batch, index))
                elif name in ID_COLUMNS:
                    require_filled(table, batch, index, name)
                if name in spools:
                    spools[name].add(batch.texts[index])
                    if name not in ID_COLUMNS and len(spools[name]) > MAX_GROUPS:
                        del spools[name]
    columns = {name: spool.finish() for name, spool in spools.items()}
    return PairColumns(score.finish(), mated.finish() if "mated" in first else None, columns)


def mark(cell: str) -> bool | None:
    """Whether a label such as "target" or "0" says mated, or None if it is no such label."""
    word = without_zero_decimals(cell.lower())
    return MARKS.get(word[:1] + word[1:].translate(str.maketrans("", "", " -_")))


def marks(table: Table, batch: Batch, index: int) -> BoolArray:
    column = batch.texts[index]
    labels, codes = column.dictionary.to_pylist(), column.indices.to_numpy()
    meanings = [mark(label) for label in labels]
    if None in meanings and (wrong := np.array([m is None for m in meanings])[codes]).any():
        at = int(wrong.argmax())
        raise problem(
            table.path,
            batch.lines[at],
            f"{quoted(labels[codes[at]])} does not say whether the pair is mated. Use target and "
            "nontarget, true and false, or 1 and 0.",
        )
    return np.asarray(np.array(meanings, bool).take(codes))


def build(pairs: PairColumns, request: LoadRequest) -> xr.Dataset:
    columns = dict(pairs.columns)
    if request.subject_pattern is not None:
        sides = [side for side in ("probe", "reference") if f"{side}_subject" not in columns]
        if not sides or not set(sides) <= set(columns):
            raise DperfError("A subject pattern is for files with sample ids and no subject ids.")
        for side in sides:
            people = subjects.by_pattern(columns[side].labels, request.subject_pattern)
            columns[f"{side}_subject"] = relabelled(columns[side], people)
    for side in ("probe", "reference"):
        # One label throughout, such as bob's "x", stands in for ids that were not recorded.
        people_known = columns.get(f"{side}_subject")
        if side in columns and people_known and len(columns[side].labels) == 1:
            del columns[side]
    return from_coded_pairs(pairs.score, columns, mated=pairs.mated, **request.declared)
