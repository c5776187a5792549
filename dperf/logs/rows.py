"""From a table's cells to a log: each row's people, kind, outcome and errors."""

import textwrap
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dperf._codes import Labelled, numbered_together, text_index
from dperf._typing import BoolArray, IntArray
from dperf.errors import DperfError
from dperf.logs import checks, duplicates, times, transactions, unexplained
from dperf.logs.cells import LogCells, LogColumn
from dperf.logs.columns import (
    Roles,
    has_scores,
    holds_error_messages,
    matcher_columns,
    roles_of,
    unnamed_decisions,
    yes_means_accepted,
)
from dperf.logs.model import (
    KIND_OF_CLASS,
    NOBODY,
    OUTCOME_OF_WORD,
    DecisionLog,
    RowKind,
    RowOutcome,
)
from dperf.messages import Note
from dperf.messages import logs as messages
from dperf.tables import vocabulary
from dperf.tables.reading import Reading
from dperf.tables.vocabulary import YES_NO_WORDS, find_name, meaning, normalised

MAX_ATTEMPTS = 1_000_000  # in one row

_UNSTATED = -1  # the kind of a row that leaves it to the ids
_UNREADABLE = -2
_ROLES_THAT_STATE_KINDS = ("class", "mated", "impostor", "expected", "species", "bona_fide")


class _People(NamedTuple):
    ids: list[str]
    probe: IntArray  # NOBODY where the cell is empty
    reference: IntArray


def log_of_cells(cells: LogCells, chosen: Mapping[str, str], where: str) -> DecisionLog:
    """The log that a table holds. `chosen` names the columns of some roles."""
    roles = roles_of(cells.columns, chosen)
    _settle_people(roles, chosen)
    _require_columns(cells, roles)

    people = _people(cells, roles)
    outcome = _outcomes(cells, roles)
    species = _species(roles)
    kind = _kinds(cells, roles, people, outcome, species)
    people = _with_both_sides(cells, roles, people, kind)
    errors, attempts = _errors_and_attempts(
        cells, roles, kind, outcome, yes_is_accept=bool(chosen.get("decision"))
    )
    log = DecisionLog(
        people=text_index(people.ids),
        probe=people.probe,
        reference=people.reference,
        kind=kind,
        outcome=outcome,
        errors=errors,
        attempts=attempts,
        row=np.arange(len(cells), dtype=np.int32),
        origins=(cells.origin,),
        attributes=_attributes(cells, roles, species, kind),
        one_row_per_attempt="attempts" not in roles,
    )
    checks.refuse_false_counts(log)
    for column in matcher_columns(cells.columns, chosen):
        checks.refuse_several_matchers(log, column)
    if "outcome" in roles:
        checks.refuse_rejects_as_failures(log, roles["outcome"].name)
    if chosen.get("duplicate") != "":
        duplicates.refuse_copied_rows(log, cells, roles)
    unexplained.refuse_unexplained_columns(log, cells, roles, chosen)
    log = times.in_order_of_arrival(log, roles)
    log = transactions.with_transactions(log, roles)

    reading = _reading(cells, roles, log, where)
    return replace(
        log,
        origins=(cells.origin._replace(reading=reading),),
        notes=(*log.notes, *_left_out(log)),
    )


# Columns


def _settle_people(roles: Roles, chosen: Mapping[str, str]) -> None:
    """Leave either `subject` alone, or the two sides."""
    subject = roles.get("subject")
    reference = roles.get("reference_subject")
    if subject is None or reference is None:
        return
    if "probe_subject" in roles:
        del roles["subject"]
        return
    # A second id that follows the first one to one is another name for the same person.
    pairs = int(numbered_together([subject.codes, reference.codes]).max(initial=-1)) + 1
    is_alias = pairs == len(subject.labels) == len(reference.labels)
    shares_ids = not set(subject.labels).isdisjoint(reference.labels)
    if is_alias and not shares_ids and "reference_subject" not in chosen:
        del roles["reference_subject"]
    else:
        roles["probe_subject"] = roles.pop("subject")


def _require_columns(cells: LogCells, roles: Roles) -> None:
    if not cells.columns:
        return
    states_kinds = any(role in roles for role in _ROLES_THAT_STATE_KINDS)
    sides = [role for role in ("probe_subject", "reference_subject") if role not in roles]
    missing = []
    if len(sides) == 1 and not states_kinds:
        missing += sides
    elif len(sides) == 2 and "subject" not in roles:
        missing.append("subject")
    if not any(role in roles for role in ("errors", "error", "decision")):
        missing.append("errors")
    elif "errors" in roles and "attempts" not in roles and not _rows_are_attempts(roles):
        missing.append("attempts")
    if missing == ["errors"]:
        unnamed = unnamed_decisions({name: each.labels for name, each in cells.columns.items()})
        if unnamed:
            raise DperfError(messages.UNNAMED_DECISIONS(name=unnamed[0]))
    if missing:
        found = textwrap.shorten(", ".join(cells.columns), 120, placeholder=" ...")
        raise DperfError(messages.MISSING_COLUMNS(missing=" or ".join(missing), found=found))


def _rows_are_attempts(roles: Roles) -> bool:
    """Whether `errors` is of single attempts, and not counts that lost their `attempts`."""
    sides = [roles[role].codes for role in vocabulary.SUBJECT_ROLES if role in roles]
    if not sides:
        return False
    repeats_people = np.all([codes[1:] == codes[:-1] for codes in sides], axis=0).any()
    are_flags = all(meaning(cell, YES_NO_WORDS) is not None for cell in roles["errors"].labels)
    return bool(repeats_people) and are_flags


def _refuse_unreadable(
    cells: LogCells, column: LogColumn, is_unreadable: BoolArray, words: str
) -> None:
    if is_unreadable.any():
        row = int(is_unreadable.argmax())
        raise DperfError(
            messages.UNKNOWN_WORD(
                where=cells.locate(row), column=column.name, cell=column.shown(row), words=words
            )
        )


def _flags(cells: LogCells, column: LogColumn) -> BoolArray:
    """A column of yes and no, in which an empty cell is no."""
    flags = column.mapped(lambda cell: _coded(meaning(cell or "no", YES_NO_WORDS)), np.int8)
    _refuse_unreadable(cells, column, flags == _UNREADABLE, "yes or no")
    return np.asarray(flags == 1)


def _coded(answer: bool | None) -> int:
    return _UNREADABLE if answer is None else int(answer)


# People


def _people(cells: LogCells, roles: Roles) -> _People:
    """Both sides, as positions in one list of ids."""
    number = {"": NOBODY}
    sides = []
    for column in (
        roles.get("probe_subject", roles.get("subject")),
        roles.get("reference_subject"),
    ):
        if column is None:
            sides.append(np.full(len(cells), NOBODY, np.int32))
            continue
        checks.refuse_labelled_totals(cells, column)
        sides.append(column.mapped(lambda cell: number.setdefault(cell, len(number) - 1), np.int32))
    ids = list(number)[1:]
    checks.refuse_respelt_ids(ids)
    return _People(ids, *sides)


def _with_both_sides(cells: LogCells, roles: Roles, people: _People, kind: IntArray) -> _People:
    """One id is enough for any row but an impostor's. An attack belongs to its target."""
    ids, probe, reference = people
    is_impostor = kind == RowKind.IMPOSTOR
    takes_probe = ~is_impostor & (reference == NOBODY)
    reference[takes_probe] = probe[takes_probe]
    probe[~is_impostor] = reference[~is_impostor]

    probe_column = roles.get("probe_subject", roles.get("subject"))
    for column, side in ((probe_column, probe), (roles.get("reference_subject"), reference)):
        is_missing = side == NOBODY
        if is_missing.any() and (column is not None or side is probe):
            name = column.name if column else "probe_subject"
            raise DperfError(messages.MISSING_ID(where=cells.first_of(is_missing), column=name))
    return _People(ids, probe, reference)


# Kinds


def _kinds(
    cells: LogCells, roles: Roles, people: _People, outcome: IntArray, species: LogColumn | None
) -> IntArray:
    """Each row's kind, from the columns that state it and from its people and instances."""
    _, probe, reference = people
    stated = _stated_kinds(cells, roles, outcome, species)
    kind = np.full(len(cells), RowKind.GENUINE, np.int8)
    if "probe_subject" in roles and "reference_subject" in roles:
        kind[probe != reference] = RowKind.IMPOSTOR
        has_one_id = (probe == NOBODY) | (reference == NOBODY)
        kind[has_one_id & (outcome == RowOutcome.FTE)] = RowKind.GENUINE
        has_both_ids = ~has_one_id
    else:
        has_both_ids = np.zeros(len(cells), bool)
    kind[(kind == RowKind.GENUINE) & _instances_differ(roles, len(cells))] = RowKind.OTHER_INSTANCE

    is_stated = (stated != _UNSTATED) & (kind != RowKind.OTHER_INSTANCE)
    is_attack = stated == RowKind.ATTACK
    contradicts = is_stated & has_both_ids & ~is_attack & (stated != kind)
    if contradicts.any():
        row = int(contradicts.argmax())
        raise DperfError(
            messages.KIND_CONTRADICTS_IDS(
                where=cells.locate(row),
                kind=RowKind(stated[row]).name.lower(),
                probe=people.ids[probe[row]],
                reference=people.ids[reference[row]],
            )
        )
    return np.where(is_stated | is_attack, stated, kind)


def _stated_kinds(
    cells: LogCells, roles: Roles, outcome: IntArray, species: LogColumn | None
) -> IntArray:
    stated = np.full(len(cells), _UNSTATED, np.int8)
    if species is not None:
        stated[species.mapped(bool, bool)] = RowKind.ATTACK
    if "bona_fide" in roles:
        column = roles["bona_fide"]
        is_stated = column.mapped(bool, bool)
        stated[is_stated & ~_flags(cells, column)] = RowKind.ATTACK
    if "expected" in roles and not roles.keys() & {"class", "mated", "impostor"}:
        stated = np.maximum(stated, _expected_kinds(cells, roles["expected"]))
    if "impostor" in roles:
        is_impostor = _flags(cells, roles["impostor"])
        stated = np.maximum(stated, is_impostor.astype(np.int8))
    for role in ("mated", "class"):
        if role in roles:
            kinds = roles[role].mapped(_kind_of_cell, np.int8)
            is_unreadable = (kinds == _UNREADABLE) & (stated != RowKind.ATTACK)
            is_unreadable &= outcome != RowOutcome.FTE
            _refuse_unreadable(cells, roles[role], is_unreadable, "genuine, impostor or attack")
            stated = np.maximum(stated, kinds)
    return stated


def _expected_kinds(cells: LogCells, column: LogColumn) -> IntArray:
    """An attempt that the device should reject is an impostor's."""
    words = {**vocabulary.MATED_WORDS, **vocabulary.DECISION_WORDS, **vocabulary.SUCCESS_WORDS}
    should_match = column.mapped(lambda cell: _coded(meaning(cell, words)), np.int8)
    _refuse_unreadable(cells, column, should_match == _UNREADABLE, "accept or reject")
    return np.where(should_match, RowKind.GENUINE, RowKind.IMPOSTOR).astype(np.int8)


def _kind_of_cell(cell: str) -> int:
    row_class = meaning(cell, vocabulary.CLASS_WORDS)
    if row_class is not None:
        return KIND_OF_CLASS[row_class]
    return _UNSTATED if find_name(cell, vocabulary.BONA_FIDE_WORDS) else _UNREADABLE


def _instances_differ(roles: Roles, rows: int) -> BoolArray:
    probe = roles.get("probe_instance", roles.get("instance"))
    reference = roles.get("reference_instance", roles.get("instance"))
    if probe is None or reference is None or probe is reference:
        return np.zeros(rows, bool)
    number = {"": NOBODY}

    def instance_number(cell: str) -> int:
        return number.setdefault(vocabulary.instance_of(cell), len(number))

    presented = probe.mapped(instance_number, np.int32)
    enrolled = reference.mapped(instance_number, np.int32)
    return np.asarray((presented != enrolled) & (presented != NOBODY) & (enrolled != NOBODY))


def _species(roles: Roles) -> LogColumn | None:
    if "species" not in roles:
        return None
    column = roles["species"]
    return LogColumn.of(column.name, column.codes, list(map(vocabulary.species_of, column.labels)))


# Outcomes and errors


def _outcomes(cells: LogCells, roles: Roles) -> IntArray:
    """The earliest failure that any column reports."""
    outcome = np.full(len(cells), RowOutcome.DECIDED, np.int8)
    if "outcome" in roles:
        outcome = roles["outcome"].mapped(_outcome_of_cell, np.int8)
        if holds_error_messages(roles["outcome"]):
            outcome[outcome == _UNREADABLE] = RowOutcome.FAILED
        _refuse_unreadable(cells, roles["outcome"], outcome == _UNREADABLE, "ok, FTA or FTE")
    for role in ("failed", "fta", "fte"):
        if role in roles:
            is_flagged = _flags(cells, roles[role])
            outcome[is_flagged] = np.maximum(outcome[is_flagged], OUTCOME_OF_WORD[role])
    for role in ("decision", "error"):
        if role in roles:
            outcome = np.maximum(outcome, roles[role].mapped(_failure_in_words, np.int8))
    return outcome


def _outcome_of_cell(cell: str) -> int:
    word = vocabulary.outcome_of(cell)
    if word is not None:
        return OUTCOME_OF_WORD[word]
    is_decision = meaning(cell, {**vocabulary.DECISION_WORDS, **vocabulary.SUCCESS_WORDS})
    return _UNREADABLE if is_decision is None else RowOutcome.DECIDED


def _failure_in_words(cell: str) -> int:
    return OUTCOME_OF_WORD[meaning(cell, vocabulary.OUTCOME_WORDS) or "ok"]


def _errors_and_attempts(
    cells: LogCells, roles: Roles, kind: IntArray, outcome: IntArray, *, yes_is_accept: bool
) -> tuple[IntArray, IntArray]:
    is_decided = outcome == RowOutcome.DECIDED
    is_genuine = kind == RowKind.GENUINE
    attempts: IntArray = np.ones(len(cells), np.int32)
    if "attempts" in roles:
        attempts = np.maximum(_counts(cells, roles["attempts"], is_decided, least=1), 1)
        _refuse_failures_among_counts(cells, outcome, attempts)

    if "decision" in roles:
        accepted = _accepted(cells, roles["decision"], is_genuine, is_decided, yes_is_accept)
        errors = (accepted != is_genuine).astype(np.int32)
    elif "errors" in roles or "attempts" in roles:
        errors = _counts(cells, roles.get("errors") or roles["error"], is_decided, least=0)
    elif "error" in roles:
        erred = roles["error"].mapped(lambda cell: _coded(meaning(cell, YES_NO_WORDS)), np.int32)
        _refuse_unclear(cells, roles["error"], is_decided & (erred == _UNREADABLE), YES_NO_WORDS)
        errors = erred
    else:  # a table without columns
        errors = np.zeros_like(attempts)

    is_miss = is_genuine & (outcome != RowOutcome.FTE)
    errors[~is_decided] = (attempts * is_miss)[~is_decided]
    is_impossible = errors > attempts
    if is_impossible.any():
        row = int(is_impossible.argmax())
        raise DperfError(
            messages.MORE_ERRORS_THAN_ATTEMPTS(
                where=cells.locate(row), errors=errors[row], attempts=attempts[row]
            )
        )
    return errors, attempts


def _refuse_failures_among_counts(cells: LogCells, outcome: IntArray, attempts: IntArray) -> None:
    is_unclear = (attempts > 1) & (outcome != RowOutcome.DECIDED) & (outcome != RowOutcome.FTE)
    if is_unclear.any():
        raise DperfError(messages.FAILURES_AMONG_COUNTS(where=cells.first_of(is_unclear)))


def _accepted(
    cells: LogCells,
    column: LogColumn,
    is_genuine: BoolArray,
    is_decided: BoolArray,
    yes_is_accept: bool,
) -> BoolArray:
    """Whether the device matched. An impostor's "pass" or "success" could mean either."""
    words = dict(vocabulary.DECISION_WORDS)
    if yes_is_accept or yes_means_accepted(column):
        words = {**YES_NO_WORDS, **words}
    genuine_words = {**words, **vocabulary.SUCCESS_WORDS}
    if normalised(column.name) == "success":
        genuine_words = {**YES_NO_WORDS, **genuine_words}
    if yes_is_accept:
        words = genuine_words

    accepted = np.zeros(len(cells), bool)
    for rows, known in ((is_genuine, genuine_words), (~is_genuine, words)):
        said = np.array([_coded(meaning(cell, known)) for cell in column.labels], np.int8)
        said = said[column.codes]
        _refuse_unclear(cells, column, rows & is_decided & (said == _UNREADABLE), known)
        accepted |= rows & (said == 1)
    return accepted


def _refuse_unclear(
    cells: LogCells, column: LogColumn, is_unclear: BoolArray, words: Mapping[str, bool]
) -> None:
    if is_unclear.any():
        row = int(is_unclear.argmax())
        raise DperfError(
            messages.UNCLEAR_OUTCOME(
                where=cells.locate(row),
                column=column.name,
                cell=column.shown(row),
                words=", ".join(words),
            )
        )


def _counts(cells: LogCells, column: LogColumn, is_needed: BoolArray, *, least: int) -> IntArray:
    numbers = np.array([_number(cell) for cell in column.labels], float)
    is_count = (numbers >= least) & (numbers <= MAX_ATTEMPTS) & (numbers == np.floor(numbers))
    is_bad = is_needed & ~is_count[column.codes]
    if is_bad.any():
        row = int(is_bad.argmax())
        raise DperfError(
            messages.BAD_COUNT(
                where=cells.locate(row),
                column=column.name,
                cell=column.shown(row),
                least=least,
                most=MAX_ATTEMPTS,
            )
        )
    return np.where(is_count, numbers, 0).astype(np.int32)[column.codes]


def _number(cell: str) -> float:
    """The number in a cell, or NaN. 1,000 and 1.000 could each be either of two counts."""
    if cell.lower() in ("true", "false"):
        return float(YES_NO_WORDS[cell.lower()])
    if checks.GROUPED_THOUSANDS.fullmatch(cell):
        return np.nan
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


# What else is kept


def _attributes(
    cells: LogCells, roles: Roles, species: LogColumn | None, kind: IntArray
) -> dict[str, Labelled]:
    """Whatever rows may be grouped by."""
    not_groups = (*vocabulary.SUBJECT_ROLES, "errors", "attempts", "error", "decision", "time")
    taken = {roles[role].name for role in not_groups if role in roles}
    columns = {
        name.lower(): column
        for name, column in cells.columns.items()
        if name not in taken and not has_scores([name])
    }
    for role in ("instance", "reference_instance", "session"):
        if role in roles:
            columns[role] = roles[role]
    if "probe_instance" in roles:
        columns["instance"] = roles["probe_instance"]

    is_attack = kind == RowKind.ATTACK
    if species is not None or is_attack.any():
        species = species or LogColumn("species", np.zeros(len(cells), np.int8), [""])
        is_unnamed = is_attack & ~species.mapped(bool, bool)
        codes = np.where(is_unnamed, len(species.labels), species.codes.astype(np.int32))
        labels = [*species.labels, vocabulary.UNNAMED_SPECIES]
        columns["species"] = LogColumn.of("species", codes, labels)
    return {name: column.as_categorical() for name, column in columns.items()}


def _reading(cells: LogCells, roles: Roles, log: DecisionLog, where: str) -> Reading:
    used = {
        role: column.name
        for role, column in roles.items()
        if role not in ("date", "time") or log.time is not None
    }
    others = [name for name in cells.columns if name not in used.values()]
    return Reading(
        format="a decision log",
        roles=used,
        groups=[name for name in others if name.lower() in log.attributes],
        unused=[name for name in others if name.lower() not in log.attributes],
        where=where,
    )


def _left_out(log: DecisionLog) -> list[Note]:
    has_failed = (log.outcome == RowOutcome.FAILED) | (log.outcome == RowOutcome.FTA)
    is_genuine = log.kind == RowKind.GENUINE
    rows_by_message = [
        (messages.OTHER_INSTANCES_LEFT_OUT, log.kind == RowKind.OTHER_INSTANCE),
        (messages.FAILURES_TO_ENROL_LEFT_OUT, log.outcome == RowOutcome.FTE),
        (messages.FAILURES_ARE_MISSES, has_failed & is_genuine),
        (messages.FAILURES_LEFT_OUT, has_failed & ~is_genuine),
    ]
    return [message(rows=int(rows.sum())) for message, rows in rows_by_message if rows.any()]
