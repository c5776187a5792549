"""What each row of scores means, and which rows count.

Where a table had columns for them, the `pairs` layout holds these besides `score` and `mated`:

    set_aside(pair)     0 for a mated or non-mated pair; otherwise a `SetAside`, and not mated
    failure_kind(pair)  a position in `OUTCOMES`; the score of any failure is NaN
    text columns        probe_instance, reference_instance, attack_species, transaction, attempt,
                        session and time

A matrix may have the coordinates `probe_instance` and `reference_instance`. `pair_roles` makes all
of these from a table's columns. The scans read them through `counted`, and `row_facts` gives them
whole.
"""

from enum import IntEnum
from typing import NamedTuple, get_args

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import roles as messages
from dperf.messages.tables import quoted
from dperf.scores import ids
from dperf.scores.chunks import NumpyOrDask, row_chunks
from dperf.scores.repeats import refuse_repeats
from dperf.tables import telling_words, vocabulary
from dperf.tables.attempts import split_where_numbers_restart
from dperf.tables.roles import columns_named_for

OUTCOMES: tuple[vocabulary.Outcome, ...] = get_args(vocabulary.Outcome)
# A transaction's number need only be unique among the rows that agree in these.
_WITHIN_TRANSACTION = (*ids.ID_COLUMNS[:2], "reference", "probe_instance", "reference_instance")


class SetAside(IntEnum):
    """Why a row is in neither FMR nor FNMR, nor in any search."""

    ATTACK = 1
    OTHER_INSTANCE = 2  # such as one person's thumb against their own index finger
    FAILURE_TO_ENROL = 3
    UNTARGETED_ATTACK = 4  # an attack against another reference than the one that it imitates


class Counted(NamedTuple):
    """The mated and non-mated pairs of some scores."""

    scores: xr.Dataset
    rows: IntArray | None  # their positions along `pair`, unless all count or there is no `pair`


class Attacks(NamedTuple):
    """The attacks that have a score: one for each transaction, if there are transactions."""

    score: FloatArray  # larger is better
    species: IntArray  # a position in `names`
    names: list[str]  # sorted
    person: IntArray | None  # whose reference was attacked


def row_facts(scores: xr.Dataset) -> pd.DataFrame:
    """Everything that is known of each row of scores in the `pairs` layout, in their order.

    Returns:
        A table in memory, whose text columns are categorical. It always has:

        - `score`, in the user's units, and NaN for any failure;
        - `class`: "genuine", "impostor", "attack", or "neither" for a row that is in no rate of
          matching (another instance of the person, an attack on somebody whom it does not imitate,
          or a failure to enrol);
        - `outcome`: "ok", "failed", "fta" or "fte";
        - `species`: that of an attack, and otherwise "".

        Where they are known, it has `probe_subject`, `reference_subject`, `probe`, `reference`,
        `probe_instance`, `reference_instance`, `attempt`, `session`, `time` and each attribute;
        and `transaction`, a whole number that only the attempts of one transaction share.
        Comparisons of a sample with itself are not dropped.

    Raises:
        DperfError: If the table seems to hold several matchers.

    Example:
        >>> import dperf
        >>> table = {"label": ["target", "nontarget", "spoof"], "score": [0.9, 0.1, 0.7]}
        >>> row_facts(dperf.from_pairs(table))["class"].tolist()
        ['genuine', 'impostor', 'attack']
    """
    refuse_repeats(scores)
    facts = {}
    for name in ids.coded_column_names(scores):
        codes, labels = ids.column(scores, name)
        facts[name] = _categories(np.asarray(codes), labels)

    score = scores["score"].values
    set_aside = _per_row(scores, "set_aside")
    row_class = np.select(
        [set_aside == SetAside.ATTACK, set_aside != 0, scores["mated"].values], [2, 3, 0], 1
    )
    outcome = _per_row(scores, "failure_kind")
    outcome[(outcome == 0) & np.isnan(score)] = OUTCOMES.index("failed")
    no_species = _categories(np.zeros(len(score), np.int8), np.array([""]))
    facts["species"] = facts.pop("attack_species", no_species)
    facts["class"] = _categories(row_class, np.array(["genuine", "impostor", "attack", "neither"]))
    facts["outcome"] = _categories(outcome, np.array(OUTCOMES))
    table = pd.DataFrame({**facts, "score": score})
    if ids.has_column(scores, "transaction"):
        table["transaction"] = _transaction_numbers(scores)
    return table


def counted(scores: xr.Dataset, *, by_transaction: bool) -> Counted:
    """Only the mated and the non-mated pairs.

    Args:
        scores: Checked scores of any layout. In a matrix, other instances of a person are masked.
        by_transaction: Whether to keep only the best attempt of each transaction, which then
            succeeds at a threshold if any of its attempts does.
    """
    if scores.attrs["layout"] != "pairs":
        _refuse_roles_of_probes(scores)
        return Counted(_without_other_instances(scores), None)
    refuse_repeats(scores)
    by_transaction = by_transaction and ids.has_column(scores, "transaction")
    if "set_aside" not in scores and not by_transaction:
        return Counted(scores, None)
    rows = np.flatnonzero(_per_row(scores, "set_aside") == 0)
    if not len(rows):
        raise DperfError(messages.NOTHING_COUNTS())
    if by_transaction:
        rows = rows[_best_attempts(scores.isel(pair=rows))]
    return Counted(scores.isel(pair=rows), rows)


def attacks(scores: xr.Dataset) -> Attacks | None:
    """The attacks among checked scores, or None if none has a score."""
    if "set_aside" not in scores:
        return None
    is_attack = _per_row(scores, "set_aside") == SetAside.ATTACK
    if not is_attack.any():
        return None
    table = scores.isel(pair=np.flatnonzero(is_attack))
    if ids.has_column(table, "transaction"):
        table = table.isel(pair=_best_attempts(table))
    score = table["score"].values
    has_score = ~np.isnan(score)
    if not has_score.any():
        return None
    species = ids.column(table, "attack_species")
    person = None
    if ids.has_column(table, "reference_subject"):
        person = np.asarray(ids.column(table, "reference_subject").codes)[has_score]
    codes, names = pd.factorize(species.labels[np.asarray(species.codes)[has_score]], sort=True)
    oriented = -score if scores.attrs["polarity"] == "distance" else score
    return Attacks(oriented[has_score], codes, names.tolist(), person)


def role_counts(scores: xr.Dataset, *, not_compared: int) -> dict[str, int]:
    """How many rows have each special role, by the names that results use. Zeros are left out.

    A scan's count `not_compared` includes the cells that `counted` masked. It is
    given back without them.
    """
    counts = {}
    if scores.attrs["layout"] == "matrix" and _has_instances(scores):
        masked = _masked_other_instances(scores)
        not_compared -= masked
        counts["other_instance_pairs"] = masked // 2 if scores.attrs["same_samples"] else masked
    if "set_aside" in scores:
        set_aside = _per_row(scores, "set_aside")
        is_attack = set_aside == SetAside.ATTACK
        counts["other_instance_pairs"] = _count_rows(scores, set_aside == SetAside.OTHER_INSTANCE)
        counts["attack_pairs"] = int(is_attack.sum())
        counts["failed_attacks"] = int(np.isnan(scores["score"].data[is_attack]).sum())
        counts["untargeted_attacks"] = int((set_aside == SetAside.UNTARGETED_ATTACK).sum())
        counts["failures_to_enrol"] = int((set_aside == SetAside.FAILURE_TO_ENROL).sum())
    if "failure_kind" in scores:
        is_fta = _per_row(scores, "failure_kind") == OUTCOMES.index("fta")
        counts["failures_to_acquire"] = int(is_fta.sum())
    if scores.attrs["layout"] == "pairs" and ids.has_column(scores, "transaction"):
        counts["attempts_in_transactions"] = int((_per_row(scores, "set_aside") == 0).sum())
    return {"not_compared": not_compared} | {name: n for name, n in counts.items() if n}


# Pairs


def _per_row(scores: xr.Dataset, name: str) -> IntArray:
    """A copy of a variable of small numbers, which are all 0 if the scores lack it."""
    if name not in scores:
        return np.zeros(scores.sizes["pair"], np.int8)
    return scores[name].values.astype(np.int8)


def _categories(codes: IntArray, labels: AnyArray) -> "pd.Series[str]":
    return pd.Series(pd.Categorical.from_codes(codes, dtype=pd.CategoricalDtype(labels.tolist())))


def _count_rows(scores: xr.Dataset, is_chosen: BoolArray) -> int:
    """How many pairs are chosen. In one set against itself, both directions are one pair."""
    if not scores.attrs["same_samples"] or not is_chosen.any():
        return int(is_chosen.sum())
    has_reverse = ids.PairIds.of(scores.isel(pair=np.flatnonzero(is_chosen))).has_reverse()
    return len(has_reverse) - int(has_reverse.sum()) // 2


def _transaction_numbers(scores: xr.Dataset) -> IntArray:
    """A number for each row, which only the attempts of one transaction share."""
    names = ("transaction", "session", "attack_species", *_WITHIN_TRANSACTION)
    keys = {
        name: np.asarray(ids.column(scores, name).codes)
        for name in names
        if ids.has_column(scores, name)
    }
    keys["mated"] = scores["mated"].values
    keys["set_aside"] = _per_row(scores, "set_aside")
    # A row that names no transaction is one by itself.
    is_unnamed = (ids.column(scores, "transaction").labels == "")[keys["transaction"]]
    keys["own_row"] = np.where(is_unnamed, np.arange(len(is_unnamed)), -1)
    transaction = ids.group_numbers(keys)
    if not ids.has_column(scores, "attempt"):
        return transaction

    # An attempt's number that recurs shows that the transactions' numbers were used again.
    codes, labels = ids.column(scores, "attempt")
    attempt = pd.to_numeric(labels, errors="coerce")[np.asarray(codes)]
    distinct = ids.group_numbers({"transaction": transaction, "attempt": np.asarray(codes)})
    if distinct.max() + 1 == len(attempt) or np.isnan(attempt).any():
        return transaction
    return split_where_numbers_restart(transaction, attempt)


def _best_attempts(scores: xr.Dataset) -> IntArray:
    """The row of each transaction's best score."""
    transaction = _transaction_numbers(scores)
    values = scores["score"].values
    cost = values if scores.attrs["polarity"] == "distance" else -values
    order = np.lexsort((cost, transaction))  # NaN sorts last
    is_first = np.diff(transaction[order], prepend=-1) != 0
    return np.asarray(order[is_first])


# Matrices


def _has_instances(scores: xr.Dataset) -> bool:
    return "probe_instance" in scores.coords and "reference_instance" in scores.coords


def _other_instance_cells(scores: xr.Dataset) -> tuple[IntArray, IntArray]:
    """The rows and columns at which one person's different instances meet, row by row."""
    probe_person, reference_person, _ = ids.both_sides(scores)
    probe_instance, reference_instance, _ = ids.both_sides(scores, "_instance")
    rows, columns = ids.Gallery.of(reference_person).mates(probe_person)
    differ = probe_instance[rows] != reference_instance[columns]
    return rows[differ], columns[differ]


def _without_other_instances(scores: xr.Dataset) -> xr.Dataset:
    if not _has_instances(scores):
        return scores
    rows, columns = _other_instance_cells(scores)
    if not len(rows):
        return scores
    values = scores["score"].data
    mask: NumpyOrDask
    if isinstance(values, da.Array):
        everything = da.ones(values.shape, dtype=bool, chunks=row_chunks(values.shape))
        mask = everything.map_blocks(_without_cells, rows, columns, meta=np.empty((0, 0), bool))
    else:
        mask = np.ones(values.shape, bool)
        mask[rows, columns] = False
    if "compared" in scores:
        mask = mask & scores["compared"].data
    return scores.assign(compared=(scores["score"].dims, mask))


def _without_cells(
    block: BoolArray, rows: IntArray, columns: IntArray, block_info: AnyArray
) -> BoolArray:
    """A block of whole rows of a mask, with False in those of the cells that lie in it."""
    start, stop = block_info[0]["array-location"][0]
    inside = slice(*np.searchsorted(rows, [start, stop]))
    mask = block.copy()
    mask[rows[inside] - start, columns[inside]] = False
    return mask


def _masked_other_instances(scores: xr.Dataset) -> int:
    """How many cells of a matrix were compared, and are masked by `counted`."""
    rows, columns = _other_instance_cells(scores)
    if "compared" not in scores or not len(rows):
        return len(rows)
    cells = {"probe": xr.Variable("cell", rows), "reference": xr.Variable("cell", columns)}
    return int(scores.variables["compared"].isel(cells).values.sum())


def _refuse_roles_of_probes(scores: xr.Dataset) -> None:
    """Refuse attributes that mark attacks or failures, which would count as ordinary probes."""
    names = [str(name) for name, values in scores.coords.items() if values.dims == ("probe",)]
    for role in ("species", "class", "mated", "bona_fide", "outcome", "fta", "fte", "failed"):
        for name in columns_named_for(role, names):
            for label in ids.as_text(pd.unique(scores[name].values)):
                if _marks_a_special_row(role, name, label):
                    raise DperfError(messages.ROLE_NEEDS_PAIRS(name=name, label=quoted(label)))
    for name in set(names).difference(ids.ID_COLUMNS):
        labels = ids.as_text(pd.unique(scores[name].values)[: telling_words.MAX_LABELS + 1])
        if telling_words.marks_attacks(name, labels):
            attack = next(filter(vocabulary.species_of, labels))
            raise DperfError(messages.ROLE_NEEDS_PAIRS(name=name, label=quoted(attack)))


def _marks_a_special_row(role: str, name: str, label: str) -> bool:
    if role == "species":
        return bool(vocabulary.species_of(label))
    if role in ("class", "mated"):
        return vocabulary.meaning(label, vocabulary.CLASS_WORDS) == "attack"
    if role == "bona_fide":
        return vocabulary.meaning(label, vocabulary.YES_NO_WORDS) is False
    if role != "outcome":
        return bool(vocabulary.meaning(label, vocabulary.YES_NO_WORDS))
    if vocabulary.is_vague(name):
        return vocabulary.meaning(label, vocabulary.OUTCOME_WORDS) not in (None, "ok")
    return vocabulary.outcome_of(label) != "ok"
