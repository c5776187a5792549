"""Candidate lists in a table with a row for each candidate, from a file or a DataFrame.

`list_roles` says which column has which role, and `from_list_columns` gathers the rows into
searches.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray, Polarity
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import candidates as messages
from dperf.messages.tables import listed, quoted
from dperf.scores import ids
from dperf.scores.candidates import ListedRows, ListedSearches, from_listed_rows
from dperf.scores.enrolled import NOBODY, Enrolled, EnrolledIds, distinct_keys, id_keys
from dperf.scores.failure_codes import MAX_CHANCE
from dperf.scores.partial_searches import NEARLY_ALL, PartialSearches
from dperf.tables import telling_words, vocabulary
from dperf.tables.reading import Reading
from dperf.tables.repeats import repeats_for_each
from dperf.tables.roles import assign_roles, attribute_name, columns_named_for
from dperf.tables.vocabulary import MATED_WORDS, MISSING_WORDS, find_name, meaning

ROLES = (
    *("probe_subject", "reference_subject", "probe", "reference", "score", "rank", "has_mate"),
    *("mated", "assigned", "outcome", "failed", "fta", "species"),
    *("probe_instance", "reference_instance"),
)
NUMBER_ROLES = ("score", "rank")
# Names that have these roles only in candidate lists, where each side has one meaning.
_NAMES_IN_LISTS = {
    "probe_subject": ("mate", "mate_id", "true_label", "query_label", "subject", "subject_id"),
    "reference_subject": vocabulary.RETURNED_NAMES,
    "probe": ("identifier", "search", "qid", "transaction", "transaction_id"),
    "reference": ("template_id", "template", "neighbor", "neighbour", "neighbor_id", "hit_id"),
}


@dataclass(frozen=True)
class ListColumns:
    """The columns of a table of candidates.

    Attributes:
        score: Each row's score.
        rank: Its rank, if there is such a column.
        person: The key of its candidate's person.
        reference: The key of its candidate's sample, if there is such a column.
        texts: The other roles, and the attributes.
        names: The table's own name for each role.
    """

    score: FloatArray
    rank: FloatArray | None
    person: IntArray
    reference: IntArray | None
    texts: dict[str, ids.Coded]
    names: Mapping[str, str]

    def flags(self, role: str, read: Callable[[str], bool | None]) -> BoolArray | None:
        """What a column says of each row, or None if there is none. Every word must be known."""
        if role not in self.texts:
            return None
        codes, labels = self.texts[role]
        meanings = [read(label) for label in labels]
        if None not in meanings:
            return np.asarray(np.array(meanings, bool)[codes])
        if role == "mated" or vocabulary.is_vague(self.names[role]):
            return None
        raise DperfError(
            messages.UNKNOWN_WORD(role=role, word=quoted(labels[meanings.index(None)]))
        )


def list_roles(names: Iterable[str], chosen: Mapping[str, str], path: Path | str) -> dict[str, str]:
    """The column that has each role. Those that lists cannot do without are required."""
    names = list(names)
    roles = _find_roles(names, chosen, path)
    needed = {"score": "the score", "probe": "the search", "reference": "the candidate"}
    for role, what in needed.items():
        if role not in roles and f"{role}_subject" not in roles:
            raise DperfError(messages.MISSING_COLUMN(what=what, role=role, names=listed(names)))
    return roles


def _find_roles(names: list[str], chosen: Mapping[str, str], path: Path | str) -> dict[str, str]:
    named = {role: name for role, name in chosen.items() if name}
    wanted = [role for role in ROLES if chosen.get(role) != ""]
    roles = assign_roles(names, wanted, named, path)
    if "reference" not in named and roles.get("reference", "").lower() == "model":
        del roles["reference"]  # it names matchers
    for role, other_names in _NAMES_IN_LISTS.items():
        free = [name for name in names if name not in roles.values()]
        spelling = next(filter(None, (find_name(name, free) for name in other_names)), None)
        if spelling and role not in roles and role in wanted:
            roles[role] = spelling
    return roles


def named_as_lists(
    names: Iterable[str], numeric: Iterable[str], chosen: Mapping[str, str]
) -> Note | None:
    """Evidence of candidate lists: a rank, or whom a search returned, beside a score.

    Args:
        names: The table's columns.
        numeric: Those that hold numbers.
        chosen: The user's choice of a column for some roles.
    """
    in_lists = {role: name for role, name in chosen.items() if role in ROLES}
    roles = _find_roles(list(names), in_lists, "The table")
    has_candidates = "reference" in roles or "reference_subject" in roles
    if has_candidates and roles.get("rank") in set(numeric):
        return messages.EVIDENCE_OF_NAME(name=roles["rank"])
    person = roles.get("reference_subject", "")
    if "score" in roles and person and find_name(person, vocabulary.RETURNED_NAMES):
        return messages.EVIDENCE_OF_NAME(name=person)
    return None


def pair_columns(names: Iterable[str], chosen: Mapping[str, str]) -> tuple[str, str] | None:
    """The columns that best tell apart the searches and the candidates, if there are both."""
    in_lists = {role: name for role, name in chosen.items() if role in ROLES}
    roles = _find_roles(list(names), in_lists, "The table")
    probe = roles.get("probe") or roles.get("probe_subject")
    reference = roles.get("reference") or roles.get("reference_subject")
    return (probe, reference) if probe and reference else None


def has_nearly_every_pair(probe: IntArray, reference: IntArray) -> bool:
    """Whether rows with these keys are a whole matrix, whatever their columns are called."""
    pairs = len(distinct_keys(probe)) * len(distinct_keys(reference))
    if len(probe) < NEARLY_ALL * pairs:
        return False
    different_pairs = len(pd.DataFrame({"probe": probe, "reference": reference}).drop_duplicates())
    return different_pairs >= NEARLY_ALL * pairs


def require_consistent(enrolled: object, candidates: bool | None) -> None:
    """Refuse a gallery for rows that are said not to be candidate lists."""
    if enrolled is not None and candidates is False:
        raise DperfError(messages.NOT_LISTS_WITH_GALLERY())


def refuse_frame_of_lists(
    frame: pd.DataFrame, chosen: Mapping[str, str], *, candidates: bool | None
) -> None:
    """Ask for the gallery, if the user or the names of the columns say that these are lists."""
    if candidates:
        raise DperfError(messages.NEED_THE_GALLERY(evidence=[messages.EVIDENCE_OF_OPTION()]))
    numeric = [name for name in frame.columns if frame[name].dtype.kind in "iuf"]
    evidence = named_as_lists(frame.columns, numeric, chosen) if candidates is None else None
    if evidence is None:
        return
    sides = pair_columns(frame.columns, chosen)
    if sides and has_nearly_every_pair(*(id_keys(frame[name].to_numpy()) for name in sides)):
        return
    raise DperfError(messages.NEED_THE_GALLERY(evidence=[evidence]))


def from_list_frame(
    frame: pd.DataFrame, enrolled: EnrolledIds, chosen: Mapping[str, str], **options: Any
) -> xr.Dataset:
    """The layout `candidates` from a DataFrame. The options are those of `from_list_columns`."""
    gallery = Enrolled.of(enrolled)
    roles = list_roles(frame.columns, chosen, "The table")
    numbers = {}
    for role in roles.keys() & NUMBER_ROLES:
        try:
            column = pd.to_numeric(frame[roles[role]])
        except (TypeError, ValueError) as error:
            raise DperfError(messages.UNKNOWN_WORD(role=role, word=str(error))) from error
        dtype = np.float32 if column.dtype == np.float32 else np.float64
        numbers[role] = column.to_numpy(dtype, na_value=np.nan)

    candidate_ids = frame[roles.get("reference_subject") or roles["reference"]].to_numpy()
    read_apart = (*NUMBER_ROLES, "reference", "reference_subject")
    text_names = {role: name for role, name in roles.items() if role not in read_apart}
    for name in frame.columns.difference(list(roles.values()), sort=False):
        attribute = attribute_name(name)
        if attribute and attribute not in ROLES and frame[name].dtype.kind != "f":
            text_names[attribute] = name
    columns = ListColumns(
        score=numbers["score"],
        rank=numbers.get("rank"),
        person=gallery.people_named(candidate_ids),
        reference=id_keys(frame[roles["reference"]].to_numpy()) if "reference" in roles else None,
        texts={
            key: ids.encode(frame[name], key, required=False) for key, name in text_names.items()
        },
        names=roles,
    )
    return with_reading(from_list_columns(columns, gallery, **options), roles, frame.columns)


def with_reading(scores: xr.Dataset, roles: Mapping[str, str], names: Iterable[str]) -> xr.Dataset:
    """The scores, with a record of what became of each column."""
    others = [name for name in names if name not in roles.values()]
    groups = [name for name in others if attribute_name(name) in scores.coords]
    unused = [name for name in others if name not in groups]
    return Reading("candidates", dict(roles), groups, unused).attach(scores)


def from_list_columns(
    columns: ListColumns,
    gallery: Enrolled,
    *,
    polarity: Polarity | None,
    failed_value: float | None,
    same_samples: bool | None,
    insist: bool = False,
    mates: Mapping[str, str] | None = None,
) -> xr.Dataset:
    """The layout `candidates`.

    Args:
        columns: What was read.
        gallery: Who was enrolled.
        polarity: As in `load`.
        failed_value: As in `load`.
        same_samples: As in `load`.
        insist: Whether the rows are lists even if they look like a sample of pairs.
        mates: The subject of each search, by its id. A search that has no row has an empty list.
    """
    _refuse_attacks(columns)
    _refuse_several_matchers(columns)
    is_assigned = columns.flags("assigned", _yes_or_no)
    if is_assigned is not None:
        columns = replace(columns, person=np.where(is_assigned, columns.person, NOBODY))

    search = _search_of_each_row(columns)
    searches = _searches(columns, search)
    if mates is not None:
        searches = _with_mates(searches, mates)
    is_self = None
    if "probe" in columns.texts and columns.reference is not None:
        is_self = id_keys(searches.names)[search] == columns.reference
    rows = ListedRows(
        search, columns.person, columns.score, columns.rank, is_self, _is_other_instance(columns)
    )
    if columns.rank is None:
        _refuse_pooled_searches(searches, rows, columns)
        if not insist and named_as_lists(columns.names.values(), [], columns.names) is None:
            _refuse_a_sample(searches, rows, gallery, distance=polarity == "distance")
    return from_listed_rows(
        searches,
        rows,
        gallery,
        polarity=polarity,
        failed_value=failed_value,
        same_samples=same_samples,
    )


def _refuse_attacks(columns: ListColumns) -> None:
    is_attack = columns.flags("species", lambda cell: bool(vocabulary.species_of(cell)))
    is_marked = any(
        telling_words.marks_attacks(name, column.labels)
        for name, column in columns.texts.items()
        if name == "mated" or name not in ROLES
    )
    if is_marked or (is_attack is not None and is_attack.any()):
        raise DperfError(messages.ATTACKS())


def _refuse_several_matchers(columns: ListColumns) -> None:
    """Refuse searches that were each run once for each value of a column such as `model`."""
    searcher = columns.texts.get("probe") or columns.texts["probe_subject"]
    for name in columns_named_for("matcher", columns.texts):
        codes, labels = columns.texts[name]
        if len(labels) > 1 and repeats_for_each(searcher.codes, codes, names_matchers=True):
            raise DperfError(messages.SEVERAL_MATCHERS(name=name, values=listed(labels)))


def _yes_or_no(cell: str) -> bool | None:
    return False if cell.lower() in MISSING_WORDS else meaning(cell, MATED_WORDS)


def _search_of_each_row(columns: ListColumns) -> IntArray:
    """Numbered from 0. Without ids, a person's next search starts where the ranks start again."""
    named_by = columns.texts.get("probe") or columns.texts["probe_subject"]
    is_unnamed = (named_by.labels == "")[named_by.codes]
    if is_unnamed.any():
        raise DperfError(messages.UNNAMED_SEARCH(row=int(is_unnamed.argmax()) + 1))
    search = named_by.codes.astype(np.int64)
    if "probe" in columns.texts and "probe_subject" in columns.texts:
        # A sample id such as "1" may be unique only within its subject.
        subject = columns.texts["probe_subject"]
        search = search * len(subject.labels) + subject.codes
    elif "probe" not in columns.texts and columns.rank is not None:
        is_first = columns.rank == np.nanmin(columns.rank, initial=np.inf)
        if np.bincount(search[is_first], minlength=1).max() > 1 and not _has_tied_ranks(columns):
            nth_search = pd.Series(is_first).groupby(search).cumsum().to_numpy()
            search = search + len(named_by.labels) * nth_search
    return np.asarray(pd.factorize(search)[0], np.int32)


def _has_tied_ranks(columns: ListColumns) -> bool:
    """Whether each subject's rows of one rank have one score, and so may be of one search."""
    subject = columns.texts["probe_subject"].codes
    by_rank = pd.Series(columns.score).groupby([subject, columns.rank])
    return bool((by_rank.nunique() <= 1).all())


def _searches(columns: ListColumns, search: IntArray) -> ListedSearches:
    count = int(search.max()) + 1
    a_row_of_search = np.empty(count, np.int64)
    a_row_of_search[search] = np.arange(len(search))

    def is_constant(values: AnyArray) -> bool:
        return bool((values[a_row_of_search][search] == values).all())

    labels = {
        name: column.labels[column.codes[a_row_of_search]]
        for name, column in columns.texts.items()
        if (name not in ROLES or name in ("probe", "probe_subject")) and is_constant(column.codes)
    }
    names = labels.pop("probe", None)
    subjects = labels.pop("probe_subject", names)
    assert subjects is not None

    has_mate = columns.flags("has_mate", _yes_or_no)
    if has_mate is not None and not is_constant(has_mate):
        raise DperfError(messages.HAS_MATE_VARIES(name=columns.names["has_mate"]))
    # A column such as `genuine` may describe the search, and not the pair.
    mated = columns.flags("mated", _yes_or_no)
    if has_mate is None and mated is not None and is_constant(mated):
        is_other_person = (id_keys(subjects)[search] != columns.person) & (columns.person != NOBODY)
        has_mate = mated if (mated & is_other_person).any() else None
    return ListedSearches(
        names=subjects if names is None else names,
        subjects=subjects,
        has_mate=None if has_mate is None else has_mate[a_row_of_search],
        failed=np.bincount(search[_has_failed(columns)], minlength=count) > 0,
        attributes=labels,
    )


def _has_failed(columns: ListColumns) -> BoolArray:
    """Whether each row reports that its search failed."""

    def is_failure(cell: str) -> bool | None:
        outcome = vocabulary.outcome_of(cell)
        return None if outcome is None else outcome != "ok"

    failed = np.zeros(len(columns.score), bool)
    by_outcome = columns.flags("outcome", is_failure)
    if by_outcome is not None:
        # A `result` of 1 beside a candidate may as well mean a match.
        has_candidate = (columns.person != NOBODY) & ~np.isnan(columns.score)
        is_in_words = ~_is_whole_number(columns.texts["outcome"])
        is_sure = is_in_words | ~has_candidate | (not vocabulary.is_vague(columns.names["outcome"]))
        if is_sure[by_outcome].all():
            failed |= by_outcome
    for role in ("failed", "fta"):
        flags = columns.flags(role, _yes_or_no)
        if flags is not None:
            failed |= flags
    return failed


def _is_whole_number(column: ids.Coded) -> BoolArray:
    is_number = np.array([label.lstrip("+-")[:1].isdigit() for label in column.labels], bool)
    return np.asarray(is_number[column.codes])


def _is_other_instance(columns: ListColumns) -> BoolArray | None:
    if not {"probe_instance", "reference_instance"} <= columns.texts.keys():
        return None
    probe = columns.texts["probe_instance"]
    reference = columns.texts["reference_instance"]
    probe_keys, reference_keys = (
        id_keys(np.array([label.casefold() for label in side.labels], object))[side.codes]
        for side in (probe, reference)
    )
    are_known = (probe_keys != NOBODY) & (reference_keys != NOBODY)
    return np.asarray(are_known & (probe_keys != reference_keys))


def _with_mates(searches: ListedSearches, mates: Mapping[str, str]) -> ListedSearches:
    """The searches with the subjects that `mates` gives, and then those that have no rows."""
    known = set(searches.names)
    absent = np.array([name for name in mates if name not in known], object)
    names = np.concatenate([searches.names, absent])
    blanks = np.full(len(absent), "", object)
    return ListedSearches(
        names=names,
        subjects=np.array([mates.get(name, "") for name in names], object),
        has_mate=None,
        failed=np.append(searches.failed, np.zeros(len(absent), bool)),
        attributes={name: np.append(each, blanks) for name, each in searches.attributes.items()},
    )


def _refuse_pooled_searches(
    searches: ListedSearches, rows: ListedRows, columns: ListColumns
) -> None:
    """Refuse a candidate who recurs in one search, unless it may be another of their references.

    It is so only if the references have no ids, and the search has its own or is one sorted list.
    """
    if columns.reference is None and "probe" in columns.texts:
        return
    candidate = rows.person if columns.reference is None else columns.reference
    pair = pd.util.hash_array(candidate) + pd.util.hash_array(rows.person) * np.uint64(3)
    pair += pd.util.hash_array(rows.search) * np.uint64(5)
    is_listed = rows.person != NOBODY
    ascending = np.sort(pair[is_listed])
    repeated = ascending[1:][ascending[1:] == ascending[:-1]]
    if not len(repeated):
        return
    suspects = np.unique(rows.search[is_listed & np.isin(pair, repeated)])
    if columns.reference is None:
        steps = pd.Series(rows.score).groupby(rows.search).diff().to_numpy()
        if not ((steps > 0).any() and (steps < 0).any()):
            return
    raise DperfError(messages.SEVERAL_SEARCHES_OF_ONE_ID(search=searches.quoted_name(suspects[0])))


def _refuse_a_sample(
    searches: ListedSearches, rows: ListedRows, gallery: Enrolled, *, distance: bool
) -> None:
    some = rows[PartialSearches.rows_to_examine(rows.search)]
    some = some[(some.person != NOBODY) & np.isfinite(some.score)]
    subject = id_keys(searches.subjects)
    expects_mate = gallery.has(subject)
    if expects_mate is None:
        expects_mate = subject != NOBODY if searches.has_mate is None else searches.has_mate
    score = -some.score if distance else some.score
    mated = some.person == subject[some.search]
    partial = PartialSearches(
        some.search, some.person, score, mated, expects_mate, gallery.size, max_chance=MAX_CHANCE
    )
    reason = partial.evidence_of_a_sample
    if reason is not None:
        raise DperfError(messages.LOOKS_LIKE_A_SAMPLE(reason=reason))
