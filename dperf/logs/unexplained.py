"""Refuses a column with no role that seems to mark impostors or attacks.

Their rejections would count as the errors of genuine attempts, and their successes as correct.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import bdtrc

from dperf._typing import BoolArray
from dperf.errors import DperfError
from dperf.logs.cells import LogCells, LogColumn
from dperf.logs.columns import Roles, has_scores
from dperf.logs.model import DecisionLog, RowKind, RowOutcome
from dperf.messages import logs as messages
from dperf.messages.tables import listed
from dperf.tables import telling_words
from dperf.tables.vocabulary import YES_NO_WORDS, meaning, species_of, words_of

_MAX_LABELS = 12
_MOSTLY_REJECTED = 0.6
_SELDOM_REJECTED = 0.2
_CHANCE = 1e-10  # for one set of labels, of which a column has up to 2**12
# These may say who should get in, or who did.
_ENTITLED_WORDS = frozenset(
    {"authorized", "authorised", "unauthorized", "unauthorised", "legitimate", "intruder"}
)
# In a name, these say that the column follows from the decision, or from the sample's quality.
_CONSEQUENCE_WORDS = frozenset(
    {
        *("reason", "cause", "message", "msg", "note", "notes", "comment", "comments", "remarks"),
        *("error", "code", "retry", "retried", "feedback", "action", "quality", "nfiq"),
        *("confidence", "duration", "seconds"),
    }
)


def refuse_unexplained_columns(
    log: DecisionLog, cells: LogCells, roles: Roles, chosen: Mapping[str, str]
) -> None:
    """Refuse a log, still in the table's order, whose genuine attempts may not all be so."""
    if chosen.get("class") == "":
        return
    is_genuine = (log.kind == RowKind.GENUINE) & (log.outcome == RowOutcome.DECIDED)
    taken = {column.name for column in roles.values()}
    for name, column in cells.columns.items():
        may_name_species = name not in taken and "species" not in chosen
        if may_name_species and telling_words.is_named_for_materials(name):
            _refuse_unknown_materials(log, column, is_genuine)
        if name in taken or not 1 < len(column.labels) <= _MAX_LABELS:
            continue
        words = words_of(name)
        are_flags = all(meaning(cell or "no", YES_NO_WORDS) is not None for cell in column.labels)
        is_named = are_flags and not _ENTITLED_WORDS.isdisjoint(words)
        if is_named and (log.kind == RowKind.GENUINE).all():
            raise DperfError(messages.MAY_NAME_IMPOSTORS(name=name))
        is_consequence = telling_words.is_conclusion(name) or has_scores([name])
        if not is_consequence and _CONSEQUENCE_WORDS.isdisjoint(words):
            _refuse_rejected_values(log, column, is_genuine)


def _refuse_unknown_materials(log: DecisionLog, column: LogColumn, is_genuine: BoolArray) -> None:
    """Refuse a column of unknown materials, if the attempts that have one are mostly rejected."""
    has_material = is_genuine & column.mapped(lambda cell: bool(species_of(cell)), bool)
    if log.errors[has_material].sum() > _MOSTLY_REJECTED * log.attempts[has_material].sum():
        raise DperfError(messages.MAY_NAME_SPECIES(name=column.name))


def _refuse_rejected_values(log: DecisionLog, column: LogColumn, is_genuine: BoolArray) -> None:
    """Refuse values whose attempts are mostly rejected, and hold most of the log's errors."""
    codes = column.codes[is_genuine]
    errors = np.bincount(codes, log.errors[is_genuine], len(column.labels))
    attempts = np.bincount(codes, log.attempts[is_genuine], len(column.labels))
    is_marked = errors > _MOSTLY_REJECTED * attempts
    marked_errors = int(errors[is_marked].sum())
    marked_attempts = int(attempts[is_marked].sum())
    other_errors = errors[~is_marked].sum()
    other_attempts = attempts[~is_marked].sum()
    if marked_errors <= other_errors or other_errors >= _SELDOM_REJECTED * other_attempts:
        return
    if marked_errors == marked_attempts and not other_errors:
        return  # it only repeats the decision
    overall_rate = errors.sum() / attempts.sum()
    if bdtrc(marked_errors - 1, marked_attempts, overall_rate) < _CHANCE:
        values = [label or "empty" for label in np.array(column.labels, object)[is_marked]]
        raise DperfError(
            messages.ERRORS_GO_WITH_COLUMN(
                name=column.name,
                values=listed(values),
                rate=marked_errors / marked_attempts,
                other_rate=other_errors / other_attempts,
            )
        )
