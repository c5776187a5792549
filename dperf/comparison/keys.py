"""Which rows of several matchers' scores are of the same samples, going by their ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import comparison as messages
from dperf.scores import ids
from dperf.scores.roles import SetAside

Codes = list[IntArray]  # for each matcher, a number for each row, which is equal for equal ids
_TELL_ATTEMPTS_APART = ("attack_species", "session", "transaction", "attempt")


@dataclass(frozen=True)
class RowKeys:
    """What identifies the probes, the references or the pairs of each matcher.

    Attributes:
        what: The rows, in a word for messages.
        codes: They repeat where the ids do not tell a person's rows apart.
        has_ids: False if rows are known only by their positions.
        samples_differ: Whether samples have ids, of which the matchers share none.
    """

    what: str
    codes: Codes
    has_ids: bool = True
    samples_differ: bool = False


def side_keys(all_scores: Sequence[xr.Dataset], side: str) -> RowKeys:
    """The keys of the rows ("probe") or the columns ("reference") of matrices, trials or lists."""
    columns, samples_differ = _side_columns(all_scores, side)
    has_ids = not all(
        np.array_equal(scores[f"{side}_subject"].values, np.arange(scores.sizes[side]))
        for scores in all_scores
    )
    return RowKeys(f"{side}s", _combined(columns), has_ids, samples_differ)


def pair_keys(all_scores: Sequence[xr.Dataset]) -> RowKeys:
    """The keys of the rows of tables of pairs."""
    probe_columns, probes_differ = _side_columns(all_scores, "probe")
    reference_columns, references_differ = _side_columns(all_scores, "reference")
    columns = probe_columns + reference_columns
    has_ids = bool(columns)
    if not has_ids and any(ids.has_column(scores, "probe_subject") for scores in all_scores):
        raise DperfError(messages.ONLY_SOME_HAVE_IDS())
    if not has_ids and (probes_differ or references_differ):
        raise DperfError(messages.NO_SHARED_IDS(what="samples"))

    if not all(map(ids.has_subject_ids, all_scores)):
        columns.append([scores["mated"].values.astype(np.int64) for scores in all_scores])
    if any("set_aside" in scores for scores in all_scores):
        columns.append([_is_attack(scores) for scores in all_scores])
    codes = _combined(columns)
    for name in _TELL_ATTEMPTS_APART:
        if _all_have(all_scores, name) and _any_repeat(codes):
            codes = _combined([codes, _common_codes(all_scores, name)])
    return RowKeys("pairs", codes, has_ids, probes_differ or references_differ)


def shared_rows(keys: RowKeys, *, sample_by_sample: bool) -> tuple[list[IntArray], list[Note]]:
    """Each matcher's rows that all have, in the first one's order, and how they were joined.

    Args:
        keys: What identifies the rows.
        sample_by_sample: Whether each row must meet its very counterpart, as in fusion. A
            comparison needs only that each person has as many rows for every matcher.
    """
    key_count = max(int(codes.max()) for codes in keys.codes) + 1
    counts = np.array([np.bincount(codes, minlength=key_count) for codes in keys.codes])
    is_shared = counts.min(axis=0) > 0
    if not is_shared.any():
        raise DperfError(messages.NO_SHARED_IDS(what=keys.what))
    rows: list[IntArray] = [np.flatnonzero(is_shared[codes]) for codes in keys.codes]
    kept = [codes[own] for codes, own in zip(keys.codes, rows, strict=True)]
    in_one_order = all(np.array_equal(codes, kept[0]) for codes in kept)

    notes = [] if keys.has_ids else [messages.JOINED_BY_POSITION(what=keys.what)]
    if counts[:, is_shared].max() > 1:
        counts_differ = (counts != counts[0])[:, is_shared].any()
        needs_one_order = sample_by_sample or not keys.has_ids
        is_in_doubt = needs_one_order and (keys.samples_differ or not in_one_order)
        if counts_differ or is_in_doubt:
            raise DperfError(messages.AMBIGUOUS_JOIN(what=keys.what))
        if sample_by_sample and keys.has_ids:
            notes.append(messages.JOINED_WITHIN_PEOPLE(what=keys.what))
    if in_one_order:
        return rows, notes

    orders = [np.argsort(codes, kind="stable") for codes in kept]
    place_when_sorted = np.argsort(orders[0])
    return [own[order[place_when_sorted]] for own, order in zip(rows, orders, strict=True)], notes


def _side_columns(all_scores: Sequence[xr.Dataset], side: str) -> tuple[list[Codes], bool]:
    """The ids that identify one side's samples, and whether their own ids are of no use.

    Where everybody has one sample, the person is the key. So a face joins a fingerprint, and a left
    finger a right one, whatever those are called.
    """
    columns = []
    if _all_have(all_scores, f"{side}_subject"):
        columns.append(_common_codes(all_scores, f"{side}_subject"))
    if _all_have(all_scores, f"{side}_instance"):
        instances = _common_codes(all_scores, f"{side}_instance")
        if not _follow_from(columns, instances):
            columns.append(instances)
    if not _all_have(all_scores, side):
        return columns, False

    samples = _common_codes(all_scores, side)
    if _follow_from(columns, samples):
        return columns, False
    if any(side in scores.dims and scores[side].dtype.kind in "iu" for scores in all_scores):
        # These are positions. They serve as ids only if each is the same person's throughout.
        are_ids = _follow_from([[np.concatenate(samples)]], [np.concatenate(columns[0])])
        return ([*columns, samples] if are_ids and _overlap(samples) else columns), False
    if not _overlap(samples):
        return columns, True
    return [*columns, samples], False


def _all_have(all_scores: Sequence[xr.Dataset], name: str) -> bool:
    return all(ids.has_column(scores, name) for scores in all_scores)


def _common_codes(all_scores: Sequence[xr.Dataset], name: str) -> Codes:
    """A column of ids, coded alike for all matchers. 7 and "7" are one id."""
    columns = [ids.column(scores, name) for scores in all_scores]
    labels = [column.labels for column in columns]
    if not all(own.dtype.kind in "iu" for own in labels):
        labels = [ids.as_text(own) for own in labels]
    tables = _split_like(pd.factorize(np.concatenate(labels))[0], labels)
    return [table[np.asarray(column.codes)] for table, column in zip(tables, columns, strict=True)]


def _combined(columns: Sequence[Codes]) -> Codes:
    """Codes that are equal where all the columns are."""
    joint = np.concatenate(columns[0])
    for column in columns[1:]:
        codes = np.concatenate(column)
        joint, _ = pd.factorize(joint * (int(codes.max()) + 1) + codes)
    return _split_like(joint, columns[0])


def _split_like(joint: IntArray, parts: Sequence[IntArray]) -> Codes:
    return np.split(joint, np.cumsum([len(part) for part in parts[:-1]], dtype=int))


def _follow_from(columns: Sequence[Codes], other: Codes) -> bool:
    """Whether, within each matcher, rows that agree in `columns` also agree in `other`."""
    if not columns:
        return False
    for codes, values in zip(_combined(columns), other, strict=True):
        value_of_code = np.empty(codes.max() + 1, values.dtype)
        value_of_code[codes] = values
        if (value_of_code[codes] != values).any():
            return False
    return True


def _overlap(codes: Codes) -> bool:
    return bool(len(reduce(np.intersect1d, map(pd.unique, codes))))


def _any_repeat(codes: Codes) -> bool:
    return any(np.bincount(own).max() > 1 for own in codes)


def _is_attack(scores: xr.Dataset) -> IntArray:
    if "set_aside" not in scores:
        return np.zeros(scores.sizes["pair"], np.int64)
    kinds = [SetAside.ATTACK, SetAside.UNTARGETED_ATTACK]
    return np.isin(scores["set_aside"].values, kinds).astype(np.int64)
