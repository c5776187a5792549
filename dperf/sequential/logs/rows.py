"""The rows of a decision log that one test counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from dperf._codes import first_occurrences, numbered_together, renumbered, starts_of_runs, sums
from dperf._typing import BoolArray, IntArray
from dperf.errors import DperfError
from dperf.logs import NOBODY, DecisionLog, LogRate
from dperf.logs.order import refuse_dependent_order
from dperf.logs.returns import ABSENCE_FACTOR, is_return
from dperf.messages import Note
from dperf.messages import logs as log_messages
from dperf.messages import sequential as messages
from dperf.sequential.protocols import AttemptProtocol
from dperf.sequential.units import ErrorKind, Pairs

RowLocator: TypeAlias = Callable[[int], Note]  # words a row's position for an error message

# Fewer units than this, or a smaller share of people, may have been called back for a reason.
MIN_SCATTERED_UNITS = 10
MIN_SCATTERED_SHARE = 0.75
# Someone who is back within so many visits of others has not left, as at one of several stations.
MAX_VISITS_BETWEEN = 10


@dataclass(frozen=True)
class Log:
    """The trials of one rate, with one value a row in each array.

    Attributes:
        error: "fmr" if its units are pairs, and "fnmr" if they are people.
        probe: The person, or the pair's probe.
        reference: The pair's reference.
        errors: The errors in each row.
        attempts: The attempts, or the transactions, in each row.
        rows_read: How far the table must be read to have this row and all before it.
        one_row_per_attempt: Whether the table had no column of attempts.
        of_transactions: Whether each row is a whole transaction.
        continues_visit: Whether a row is of the same unit as the row before it.
        gathered: Whether each unit's rows were brought together.
        open_rows: How many of the last rows are of units that seem to await more.
        locate: Words the position of a row for an error message.
        notes: How the log was read.
    """

    error: ErrorKind
    probe: IntArray
    reference: IntArray
    errors: IntArray
    attempts: IntArray
    rows_read: IntArray
    one_row_per_attempt: bool
    of_transactions: bool
    continues_visit: BoolArray
    gathered: bool
    open_rows: int
    locate: RowLocator
    notes: tuple[Note, ...]

    def __len__(self) -> int:
        return len(self.errors)

    @property
    def last_counts_may_continue(self) -> bool:
        """Whether the last row holds counts, in a log where a visit can take several rows."""
        return bool(self.continues_visit.any() and self.attempts[-1] > 1)

    def units(self, rows: int) -> tuple[IntArray, Pairs | None]:
        """The unit of each of the first rows and, for FMR, its people. Both are numbered from 0."""
        if self.error == "fnmr":
            return renumbered(self.probe[:rows]), None
        person = renumbered(np.concatenate([self.probe[:rows], self.reference[:rows]]))
        pairs = Pairs(probe=person[:rows], reference=person[rows:])
        return numbered_together(pairs), pairs


def log_of_rate(
    decisions: DecisionLog,
    rate: LogRate,
    protocol: AttemptProtocol = "unknown",
    *,
    order_matters: bool = False,
) -> Log:
    """The trials that bear on one rate.

    Args:
        decisions: The whole log.
        rate: Its units are pairs for "fmr", and otherwise people.
        protocol: Named transactions are tested unless it is "first-attempts". Retries that are
            only numbered are transactions if it says so.
        order_matters: Whether to refuse rows whose order depends on their outcomes.
    """
    is_unasked = decisions.transactions_inferred and protocol != "transactions"
    if protocol == "first-attempts" or is_unasked:
        kept = [n for n in decisions.notes if not log_messages.RETRIES_ARE_TRANSACTIONS.matches(n)]
        decisions = replace(decisions, transaction=None, notes=tuple(kept))
    instances = {
        name: values
        for name, values in decisions.attributes.items()
        if name in ("instance", "reference_instance")
    }
    trials = replace(decisions, attributes=instances).trials(rate)
    if (trials.reference == NOBODY).any():
        raise DperfError(messages.IMPOSTORS_WITHOUT_REFERENCES())
    if order_matters:
        refuse_dependent_order(trials)

    unit = numbered_together([trials.probe, trials.reference])
    came_back = is_return(trials, by_file=False)
    first_days = trials.take(~came_back)
    unit_of_first_days = unit[~came_back]
    adds_up_visits = protocol in ("unknown", "planned") or trials.has_transactions
    gathered = adds_up_visits and _is_scattered(first_days, unit_of_first_days, rate)
    notes = decisions.notes
    open_rows = 0
    if gathered:
        order = np.argsort(unit_of_first_days, kind="stable")
        trials = first_days.take(order)
        unit = unit_of_first_days[order]
        due_back = _rows_from_first_unit_due_back(unit, place=order)
        open_rows = max(_rows_of_unfinished_units(unit), due_back)
        if came_back.any():
            notes += (messages.LATER_DAYS_LEFT_OUT(rows=int(came_back.sum())),)
    return Log(
        error="fmr" if rate == "fmr" else "fnmr",
        probe=trials.probe,
        reference=trials.reference,
        errors=trials.errors.astype(np.int64),
        attempts=trials.attempts.astype(np.int64),
        rows_read=np.maximum.accumulate(_rows_in_order_read(decisions)[trials.row]) + 1,
        one_row_per_attempt=trials.one_row_per_attempt,
        of_transactions=trials.has_transactions,
        continues_visit=np.diff(unit, prepend=-1) == 0,
        gathered=gathered,
        open_rows=open_rows,
        locate=trials.locate,
        notes=notes,
    )


def _rows_in_order_read(decisions: DecisionLog) -> IntArray:
    """For each row of the table, its place in order of arrival."""
    place = np.zeros(int(decisions.row.max(initial=-1)) + 1, np.int32)
    place[decisions.row] = np.sort(decisions.row, kind="stable")
    return place


def _is_scattered(trials: DecisionLog, unit: IntArray, rate: LogRate) -> bool:
    """Whether units' rows lie apart by the way the log was written, and not because they returned.

    That is so in a cross-comparison, in a log that goes finger by finger or attempt by attempt,
    and where stations share a log. To take only each unit's first rows would test another rate.
    """
    starts = starts_of_runs(unit)
    unit_of_visit = unit[starts]
    visits = np.bincount(unit_of_visit)
    recurring = np.count_nonzero(visits > 1)
    if not recurring:
        return False
    if rate == "fmr":
        most_recur = recurring >= MIN_SCATTERED_SHARE * len(visits)
        return bool(recurring >= MIN_SCATTERED_UNITS or most_recur)
    # A round that is under way has reached only the first people, and will go on to the rest.
    reached = int(np.flatnonzero(visits > 1)[-1]) + 1
    if recurring < max(MIN_SCATTERED_UNITS, MIN_SCATTERED_SHARE * reached):
        return False

    first_visit = first_occurrences(unit_of_visit)
    attempts_of_visit = np.add.reduceat(trials.attempts, starts)
    starts_with_one_attempt = np.median(attempts_of_visit[first_visit]) == 1
    by_unit = np.argsort(unit_of_visit, kind="stable")
    visits_between = np.diff(by_unit)[np.diff(unit_of_visit[by_unit]) == 0]
    never_left = np.median(visits_between) <= MAX_VISITS_BETWEEN
    if starts_with_one_attempt or never_left:
        return True
    return _people_with_later_instances(trials, unit) > reached / 2


def _people_with_later_instances(trials: DecisionLog, unit: IntArray) -> int:
    """How many people present a finger or an eye that their first visit lacked."""
    if "instance" not in trials.attributes:
        return 0
    visit = np.cumsum(np.diff(unit, prepend=-1) != 0)
    debut = first_occurrences(numbered_together([unit, trials.attributes["instance"].codes]))
    is_late = visit[debut] > visit[first_occurrences(unit)][unit[debut]]
    return int(np.count_nonzero(sums(unit[debut], is_late)))


def _rows_of_unfinished_units(unit: IntArray) -> int:
    """The rows of the last units, for as long as those have fewer rows than is usual."""
    rows = np.bincount(unit)
    last_full_unit = np.flatnonzero(rows >= np.median(rows))[-1]
    return int(rows[last_full_unit + 1 :].sum())


def _rows_from_first_unit_due_back(unit: IntArray, place: IntArray) -> int:
    """The rows of the first unit that may yet return, as others did, and of all units after it.

    In a log that goes round by round, such as finger by finger, that is every row.

    Args:
        unit: The unit of each row, in rising order.
        place: Where each row stood in the log.
    """
    is_same_unit = np.diff(unit) == 0
    longest_absence = np.diff(place)[is_same_unit].max()
    last_place = place[np.append(~is_same_unit, True)]
    may_return = len(unit) - 1 - last_place <= ABSENCE_FACTOR * longest_absence
    return len(unit) - int(np.searchsorted(unit, may_return.argmax()))
