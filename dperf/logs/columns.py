"""Finds the column of a log that has each role.

Score files share most of the names: see `dperf.tables.vocabulary`. Those of decisions and counts
belong to logs alone.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache

from dperf.errors import DperfError
from dperf.logs.cells import LogColumn
from dperf.messages import logs as messages
from dperf.messages import tables as table_messages
from dperf.messages.tables import listed
from dperf.tables import telling_words, vocabulary
from dperf.tables.vocabulary import COLUMN_NAMES, find_name, meaning, normalised

Roles = dict[str, LogColumn]

# The columns in which "yes" says that the device matched.
_ACCEPTED_NAMES = ("accepted", "is_accepted", "accept", "match", "matched", "verified")
_DECISION_NAMES = (
    *_ACCEPTED_NAMES,
    *("success", "decision", "result", "outcome", "verdict", "status"),
)
_TIME_NAME = re.compile(
    r"(test|session|visit|attempt|capture|start|log|event)?(date|datetime|timestamp|time)(utc)?"
)
_NAMES_OF_ROLE: Mapping[str, tuple[str, ...]] = {
    **vocabulary.USER_NAMES,
    "errors": ("errors", "error_count"),
    "attempts": ("attempts", "attempt_count"),
    "error": ("error", "is_error"),
    "decision": _DECISION_NAMES,
    "class": COLUMN_NAMES["class"],
    "mated": COLUMN_NAMES["mated"],
    "impostor": ("impostor", "imposter", "is_impostor", "is_imposter"),
    "expected": (
        *("expected", "expected_result", "expected_outcome", "expected_decision"),
        *("should_match", "should_accept", "expected_match"),
    ),
    "matcher": (*COLUMN_NAMES["matcher"], "threshold", "device"),
    "session": (*COLUMN_NAMES["session"], *COLUMN_NAMES["probe_session"]),
    **{
        role: COLUMN_NAMES[role]
        for role in (
            *("probe_instance", "reference_instance", "instance", "species", "bona_fide"),
            *("outcome", "fta", "fte", "failed", "transaction", "attempt"),
        )
    },
    "duplicate": (),  # no column has it: "" says that no row is a copy
    "date": (),
    "time": ("utc", "created_at", "logged_at"),
}
_PLAIN_DECISIONS = {"accept": True, "reject": False, "accepted": True, "rejected": False}
_DATE_AND_CLOCK = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T]\d\d?:\d\d")
_OTHER_TIME = re.compile("birth|dob|enrol|regist|consent|expir|export|modif|updat|ref|gallery")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?")
_RESULT_ROLES = ("errors", "attempts", "error", "decision")
# A row that holds some of these is the header.
HEADER_NAMES = (
    *(name for names in vocabulary.LOG_SUBJECT_NAMES.values() for name in names),
    *(name for role in vocabulary.SUBJECT_ROLES for name in _NAMES_OF_ROLE[role]),
    *("errors", "attempts", "error", "match", "matched", "accepted", "success"),
    *("decision", "result", "outcome", "verdict"),
)
# These name a class only with words: their 0 and 1 may mean anything.
_VAGUE_WITH_NUMBERS = ("type", "kind", "category", "key", "presentation", "probe_type")


def roles_of(columns: Mapping[str, LogColumn], chosen: Mapping[str, str]) -> Roles:
    """The column that has each role: the user's choice, which "" leaves empty, or by its name."""
    _refuse_repeated_names(columns)
    roles = _chosen_roles(columns, chosen)

    def is_free(name: str) -> bool:
        return all(name != column.name for column in roles.values())

    def free_columns(role: str) -> list[LogColumn]:
        return [columns[name] for name in _named_for(role, filter(is_free, columns))]

    for role, name in vocabulary.log_subject_columns(filter(is_free, columns)).items():
        roles.setdefault(role, columns[name])
    if "subject" in roles and "reference_subject" not in roles:
        claimed = find_name("claimed_id", filter(is_free, columns))
        if claimed:
            roles["reference_subject"] = columns[claimed]

    for role in _NAMES_OF_ROLE:
        if role in roles or role in chosen or role == "matcher":
            continue
        candidates = free_columns(role)
        if role in _RESULT_ROLES and chosen.get("decision"):
            continue
        if role == "decision":
            candidates = _decision_columns(candidates, roles, columns)
        elif role in _FITS:
            candidates = [column for column in candidates if _FITS[role](column)]
        if candidates:
            roles[role] = candidates[0]
    roles |= _time_roles([columns[name] for name in filter(is_free, columns)], roles)
    by_cells = _roles_by_cells([columns[name] for name in filter(is_free, columns)], roles)
    roles |= {role: column for role, column in by_cells.items() if role not in chosen}
    return {role: column for role, column in roles.items() if chosen.get(role) != ""}


def begins_a_log(first_cells: Mapping[str, list[str]], chosen: Mapping[str, str]) -> bool:
    """Whether a table whose columns begin so holds the decisions on some people."""
    names = list(first_cells)
    if any(chosen.get(role) for role in _RESULT_ROLES):
        return True
    people = {*chosen, *vocabulary.log_subject_columns(names)}
    people |= {role for role in vocabulary.SUBJECT_ROLES if _named_for(role, names)}
    if people.isdisjoint(vocabulary.SUBJECT_ROLES):
        return False
    if _named_for("errors", names):
        return True

    # A table of scores may have a status, or a `match` that says which pairs are mated.
    cells = {cell for name in _named_for("decision", names) for cell in first_cells[name]}
    if any(meaning(cell, _PLAIN_DECISIONS) is not None for cell in cells):
        return True
    has_results = bool(_named_for("decision", names) or _named_for("error", names))
    if "subject" in people and not has_scores(names):
        has_results = has_results or bool(unnamed_decisions(first_cells))
    measured = (name for name in names if not _TIME_NAME.search(normalised(name)))
    has_fractions = any(
        _FRACTION.fullmatch(cell) for name in measured for cell in first_cells[name]
    )
    return has_results and not has_fractions


def unnamed_decisions(cells: Mapping[str, list[str]]) -> list[str]:
    """The columns that say accept or reject, under a name that is not known for decisions."""
    known = {*_named_for("decision", cells), *_named_for("expected", cells)}
    return [
        name
        for name, column in cells.items()
        if name not in known
        and any(
            meaning(cell, _PLAIN_DECISIONS) is not None
            for cell in column[: telling_words.MAX_LABELS]
        )
    ]


def matcher_columns(columns: Mapping[str, LogColumn], chosen: Mapping[str, str]) -> list[LogColumn]:
    """The columns that may tell several devices or settings apart."""
    if "matcher" in chosen:
        name = find_name(chosen["matcher"], columns)
        return [columns[name]] if name else []
    return [columns[name] for name in _named_for("matcher", columns)]


def grouping_by(by: str | None, chosen: Mapping[str, str] | None) -> dict[str, str]:
    """The user's choice of columns, for a log that is measured by a column such as `device`."""
    is_by_matcher = by is not None and bool(_named_for("matcher", [by]))
    return {**({"matcher": ""} if is_by_matcher else {}), **(chosen or {})}


def holds_error_messages(column: LogColumn) -> bool:
    """Whether any text in a column of outcomes reports a failure."""
    names = (*vocabulary.ERROR_MESSAGE_NAMES, *COLUMN_NAMES["error"])
    return find_name(column.name, names) is not None


def has_scores(names: Iterable[str]) -> bool:
    """Whether some column has the name of a score."""
    return any("score" in name.lower() or find_name(name, COLUMN_NAMES["score"]) for name in names)


def yes_means_accepted(column: LogColumn) -> bool:
    return find_name(column.name, _ACCEPTED_NAMES) is not None


@cache
def _place_of_name(role: str) -> dict[str, int]:
    names = dict.fromkeys(map(normalised, _NAMES_OF_ROLE[role]))
    return {name: place for place, name in enumerate(names)}


def _named_for(role: str, names: Iterable[str]) -> list[str]:
    """Those of `names` that may stand for a role, with the most usual first."""
    names = list(names)
    place = _place_of_name(role)
    found = [name for name in names if normalised(name) in place]
    found.sort(key=lambda name: place[normalised(name)])
    return found + vocabulary.twin_columns(role, names)


def _refuse_repeated_names(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if normalised(name) in seen and find_name(name, HEADER_NAMES):
            raise DperfError(messages.DUPLICATE_COLUMN(name=name))
        seen.add(normalised(name))


def _chosen_roles(columns: Mapping[str, LogColumn], chosen: Mapping[str, str]) -> Roles:
    roles: Roles = {}
    for role, wanted in chosen.items():
        if role not in _NAMES_OF_ROLE:
            raise DperfError(messages.UNKNOWN_ROLE(role=role, roles=", ".join(_NAMES_OF_ROLE)))
        if not wanted:
            continue
        name = find_name(wanted, columns)
        if name is None:
            raise DperfError(
                table_messages.NO_SUCH_COLUMN(path="The log", name=wanted, names=listed(columns))
            )
        if any(name == column.name for column in roles.values()):
            raise DperfError(table_messages.TWO_ROLES(path="the log", name=name))
        roles[role] = columns[name]
    return roles


def _decision_columns(
    candidates: list[LogColumn], roles: Roles, all_names: Iterable[str]
) -> list[LogColumn]:
    """The one column that holds the device's decisions, or none if that is in doubt."""
    if "errors" in roles or "attempts" in roles or "error" in roles:
        return []
    if len(candidates) > 1:
        candidates = [column for column in candidates if not _holds_only_outcomes(column)]
    for last_resort in ("status", "verdict"):
        if len(candidates) > 1:
            candidates = [each for each in candidates if normalised(each.name) != last_resort]
    # Beside a score, "match" often says whether the pair is mated, and not what the device did.
    names = [normalised(column.name) for column in candidates]
    if len(candidates) > 1 or (names == ["match"] and has_scores(all_names)):
        return []
    return candidates


def _words_in(column: LogColumn) -> list[str]:
    """The cells that are neither empty nor numbers."""
    return [label for label in column.labels if label[:1].isalpha()]


def _holds_only_outcomes(column: LogColumn) -> bool:
    could_be_outcomes = vocabulary.is_vague(column.name) and bool(_words_in(column))
    return could_be_outcomes and all(map(vocabulary.outcome_of, column.labels))


def _fits_outcome(column: LogColumn) -> bool:
    if not vocabulary.is_vague(column.name):
        return True
    return any(vocabulary.outcome_of(word) not in ("ok", None) for word in _words_in(column))


def _fits_class(column: LogColumn) -> bool:
    is_vague = vocabulary.is_vague(column.name) or normalised(column.name) in ("label", "labels")
    if not is_vague:
        return True
    words = [word for word in _words_in(column) if not find_name(word, vocabulary.YES_NO_WORDS)]
    if words:
        return any(meaning(word, vocabulary.CLASS_WORDS) for word in words[:1000])
    is_yes_or_no = all(meaning(cell, vocabulary.MATED_WORDS) is not None for cell in column.labels)
    return is_yes_or_no and not find_name(column.name, _VAGUE_WITH_NUMBERS)


def _fits_flag(column: LogColumn) -> bool:
    """A column named impostor may hold yes and no, or else the impostors' ids."""
    return all(meaning(cell, vocabulary.YES_NO_WORDS) is not None for cell in column.labels if cell)


def _holds_only_messages(column: LogColumn) -> bool:
    """Whether a column called `error` says what went wrong, and leaves the decision to another."""
    has_flags = any(meaning(cell, vocabulary.YES_NO_WORDS) is not None for cell in column.labels)
    return not has_flags and telling_words.are_error_messages(column.labels)


_FITS: Mapping[str, Callable[[LogColumn], bool]] = {
    "class": _fits_class,
    "mated": _fits_class,
    "impostor": _fits_flag,
    "expected": lambda column: bool(_words_in(column)) or _fits_flag(column),
    "error": lambda column: not _holds_only_messages(column),
    "outcome": _fits_outcome,
}


def _roles_by_cells(free: list[LogColumn], roles: Roles) -> Roles:
    """The roles that no name has claimed, for the columns whose cells show that they have them."""
    found: Roles = {}
    errors = [column for column in free if holds_error_messages(column)]
    for column in filter(_holds_only_messages, errors):
        found.setdefault("outcome", column)
    states_classes = not roles.keys().isdisjoint({"class", "mated", "impostor", "expected"})
    for column in free:
        if telling_words.marks_impostors(column.name, column.labels) and not states_classes:
            found.setdefault("class", column)
        elif telling_words.marks_attacks(column.name, column.labels):
            found.setdefault("species", column)
        elif telling_words.marks_failures(column.labels):
            found.setdefault("outcome", column)
        elif "date" not in roles and _holds_times_of_attempts(column):
            found.setdefault("time", column)
    labels = {column.name: column.labels for column in free}
    for role in ("probe_instance", "reference_instance", "instance"):
        for name in telling_words.finger_columns(role, labels):
            found[role] = next(column for column in free if column.name == name)
    return {role: column for role, column in found.items() if role not in roles}


def _holds_times_of_attempts(column: LogColumn) -> bool:
    """Whether the cells are dates with times of day, and the name gives them no other meaning."""
    cells = [cell for cell in column.labels[: telling_words.MAX_LABELS] if cell]
    if not all(map(_DATE_AND_CLOCK.match, cells)) or _OTHER_TIME.search(column.name.lower()):
        return False
    return any("00:00:00" not in cell for cell in cells)


def _time_roles(free: list[LogColumn], roles: Roles) -> Roles:
    """A log may have a date, a time, or a column for each."""
    found: Roles = {}
    for column in free:
        name = normalised(column.name)
        if _TIME_NAME.fullmatch(name) or name in ("day", "testday"):
            role = "time" if "time" in name else "date"
            if role not in roles:
                found.setdefault(role, column)
    return found
