"""The decision log, and the counts that it gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Final, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from dperf._codes import Labelled, first_occurrences, last_occurrences, numbered_together, sums
from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import logs as messages
from dperf.messages.tables import listed
from dperf.tables import vocabulary
from dperf.tables.reading import Reading

LogRate = Literal["fnmr", "fmr", "iapar"]
Counted = Literal["attempts", "transactions", "instances"]

NOBODY = -1  # in `reference`: the log does not say whom an impostor tried to be
NO_TRANSACTION = -1


# These codes are plain ints. To compare an array with an IntEnum, NumPy first widens it to 64 bits.
class RowKind:
    """What was presented. Other instances of one person are neither genuine nor impostors."""

    GENUINE: Final = 0
    IMPOSTOR: Final = 1
    ATTACK: Final = 2
    OTHER_INSTANCE: Final = 3


class RowOutcome:
    """Whether a row has a decision. Of two outcomes, the higher is the earlier failure."""

    DECIDED: Final = 0
    FAILED: Final = 1  # a comparison that failed, or a failure of no stated kind
    FTA: Final = 2
    FTE: Final = 3


KIND_OF_CLASS: Mapping[str, int] = {
    "genuine": RowKind.GENUINE,
    "impostor": RowKind.IMPOSTOR,
    "attack": RowKind.ATTACK,
}
OUTCOME_OF_WORD: Mapping[str, int] = {
    "ok": RowOutcome.DECIDED,
    "failed": RowOutcome.FAILED,
    "fta": RowOutcome.FTA,
    "fte": RowOutcome.FTE,
}
KIND_OF_RATE: Mapping[LogRate, int] = {
    "fnmr": RowKind.GENUINE,
    "fmr": RowKind.IMPOSTOR,
    "iapar": RowKind.ATTACK,
}


class LogOrigin(NamedTuple):
    """One file, DataFrame or set of scores that a log was read from."""

    path: str | None
    lines: "pd.Index[int]"  # of each of its rows, from 1
    reading: Reading | None = None


@dataclass(frozen=True)
class Counts:
    """Errors and trials of each person, or of each ordered pair of people, in order of arrival.

    Attributes:
        probe: Each person, or each pair's probe, as a position in the log's `people`.
        reference: Each pair's reference, or NOBODY. For a person it is `probe` again.
        errors: How many of its trials erred.
        trials: How many trials it had: at least one.
        of: What a trial is.
    """

    probe: IntArray
    reference: IntArray
    errors: IntArray
    trials: IntArray
    of: Counted

    def __len__(self) -> int:
        return len(self.trials)

    @property
    def rate(self) -> float:
        """All errors over all trials; NaN if there are none."""
        return float(self.errors.sum() / self.trials.sum()) if len(self) else np.nan

    @property
    def subjects(self) -> int:
        """How many different people took part, on either side."""
        return int((np.union1d(self.probe, self.reference) != NOBODY).sum())


@dataclass(frozen=True, eq=False, repr=False)
class DecisionLog:
    """Decisions in order of arrival. Each array has one value a row.

    A row is one attempt, or holds the counts of several. Most callers need only `counts`,
    `counts_by` and `trials`, which apply the rules on failures and transactions.

    Attributes:
        people: The id of each person, as text.
        probe: Who presented, as a position in `people`.
        reference: Whom they were compared with, or NOBODY. For an attack, both are its target.
        kind: A `RowKind`.
        outcome: A `RowOutcome`.
        errors: The attempts that erred: genuine ones that were not accepted, and others that were.
        attempts: The attempts.
        row: The row's position among those that were read, from 0. See `locate`.
        transaction: A number that the rows of one transaction share, or NO_TRANSACTION. It is None
            if no row has one.
        time: An ordered Categorical of dates and times, or of numbers such as days; or None.
        date_readings: For dates such as 02/11/2026, the times by each order of day, month and year
            that is still possible. `time` is one of them.
        attributes: The other columns, as Categoricals of text under lower-case names. `instance`,
            `reference_instance`, `species` and `session` have these names, whatever the table's.
        origins: Where the rows came from, and how each table was read.
        notes: What was left out, or put in order.
        transactions_inferred: Whether the transactions are retries that were only numbered.
        one_row_per_attempt: Whether the table had no column of counts.
        planned: Whether no outcome can have changed the number of attempts, as in a matrix.
        threshold: The threshold that turned scores into these decisions.
        order_problem: Why the order of arrival is unknown, if that showed when the log was read.
    """

    people: "pd.Index[str]"
    probe: IntArray
    reference: IntArray
    kind: IntArray
    outcome: IntArray
    errors: IntArray
    attempts: IntArray
    row: IntArray
    origins: tuple[LogOrigin, ...]
    transaction: IntArray | None = None
    time: Labelled | None = None
    date_readings: Mapping[str, Labelled] = field(default_factory=dict)
    attributes: Mapping[str, Labelled] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    transactions_inferred: bool = False
    one_row_per_attempt: bool = False
    planned: bool = False
    threshold: float | None = None
    order_problem: Note | None = None

    def __len__(self) -> int:
        return len(self.kind)

    def __repr__(self) -> str:
        rates = ", ".join(self.rates) or "no rate"
        return f"<DecisionLog of {len(self):,} rows and {len(self.people):,} people, for {rates}>"

    # Rows

    def locate(self, position: int) -> Note:
        """The file and line of a row, for an error message."""
        row = int(self.row[position])
        for origin in self.origins:
            if row < len(origin.lines):
                return place(origin, row)
            row -= len(origin.lines)
        raise IndexError(position)

    def take(self, which: IntArray | BoolArray | slice) -> Self:
        """Some rows, by their positions, a mask or a slice. `people` stays as it is."""
        if isinstance(which, np.ndarray) and which.dtype == bool and which.all():
            return self
        return replace(
            self,
            probe=self.probe[which],
            reference=self.reference[which],
            kind=self.kind[which],
            outcome=self.outcome[which],
            errors=self.errors[which],
            attempts=self.attempts[which],
            row=self.row[which],
            transaction=None if self.transaction is None else self.transaction[which],
            time=None if self.time is None else self.time[which],
            date_readings={form: time[which] for form, time in self.date_readings.items()},
            attributes={name: values[which] for name, values in self.attributes.items()},
        )

    def bears_on(self, rate: LogRate) -> BoolArray:
        """Which rows count in a rate.

        A failure to enrol counts in none. Any other failure is a miss if the row is genuine, and is
        otherwise left out.
        """
        is_of_kind = self.kind == KIND_OF_RATE[rate]
        if rate == "fnmr":
            return np.asarray(is_of_kind & (self.outcome != RowOutcome.FTE))
        return np.asarray(is_of_kind & (self.outcome == RowOutcome.DECIDED))

    @property
    def rates(self) -> tuple[LogRate, ...]:
        """The rates for which the log has data."""
        return tuple(rate for rate in KIND_OF_RATE if self.bears_on(rate).any())

    @property
    def has_transactions(self) -> bool:
        return self.transaction is not None and bool((self.transaction != NO_TRANSACTION).any())

    def trials(self, rate: LogRate) -> Self:
        """The rows that count in a rate, with each transaction as one row of one trial.

        A transaction is accepted if any of its attempts is. It stands where its last attempt stood.
        """
        rows = self.take(self.bears_on(rate))
        if rows.transaction is None or not rows.has_transactions:
            return rows
        is_alone = rows.transaction == NO_TRANSACTION
        own_number = np.where(is_alone, np.arange(len(rows)), NO_TRANSACTION)
        trial = numbered_together([rows.transaction, own_number])
        errors = sums(trial, rows.errors)
        attempts = sums(trial, rows.attempts)
        erred = errors == attempts if rate == "fnmr" else errors > 0

        last_row = last_occurrences(trial)
        order = np.argsort(last_row)
        keeps_counts = is_alone[last_row]
        return replace(
            rows.take(last_row[order]),
            errors=np.where(keeps_counts, errors, erred)[order],
            attempts=np.where(keeps_counts, attempts, 1)[order],
        )

    # Counts

    def counts(self, rate: LogRate) -> Counts:
        """The errors in transactions or, where the log has none, in attempts.

        They are by person for "fnmr" and "iapar", and by ordered pair of people for "fmr". A person
        is one entry, however many fingers or eyes they gave.
        """
        lean = replace(self, attributes={}, time=None, date_readings={})  # to spare copies
        rows = lean.trials(rate)
        counted: Counted = "transactions" if rows.has_transactions else "attempts"
        return _added_up(rows.probe, rows.reference, rows.errors, rows.attempts, counted)

    def counts_by(self, rate: LogRate, by: str) -> dict[str, Counts]:
        """`counts` for each group that has data, such as each "species" of attack."""
        rows = self.take(self.bears_on(rate))
        return {name: group.counts(rate) for name, group in rows.split(by).items()}

    def failures_to_acquire(self) -> Counts:
        """For each person, the bona fide attempts that gave no decision, out of all they made."""
        is_tried = (self.kind != RowKind.ATTACK) & (self.outcome != RowOutcome.FTE)
        if self.bears_on("fnmr").any():
            # Impostor rows often reuse the genuine captures, once for each reference.
            is_tried = self.bears_on("fnmr")
        person = self.probe[is_tried]
        attempts = self.attempts[is_tried]
        failures = attempts * (self.outcome[is_tried] != RowOutcome.DECIDED)
        return _added_up(person, person, failures, attempts, "attempts")

    def failures_to_enrol(self) -> Counts:
        """For each person, the instances that never enrolled, out of all that they tried."""
        is_tried = self.reference != NOBODY
        if self.bears_on("fnmr").any():
            # The references of impostors may be outside this group, or may never have enrolled.
            is_tried = self.kind == RowKind.GENUINE
        person = self.reference[is_tried]
        instances = self.attributes.get("reference_instance", self.attributes.get("instance"))
        if instances is None:
            instances = pd.Categorical.from_codes(np.zeros(len(self), np.int8), pd.Index([""]))
        name = instances.codes[is_tried]
        instance = numbered_together([person, name])
        was_used = sums(instance, self.outcome[is_tried] != RowOutcome.FTE) > 0
        first_row = first_occurrences(instance)
        owner = person[first_row]

        # A decision that names no instance is of one that the person's other rows name, if any do.
        is_named = (instances.categories != "")[name[first_row]]
        is_repeat = was_used & ~is_named & (sums(owner, is_named & was_used) > 0)[owner]
        owner = owner[~is_repeat]
        return _added_up(owner, owner, ~was_used[~is_repeat], np.ones_like(owner), "instances")

    # Groups

    def groups(self, by: str) -> Labelled:
        """Each row's group, by an attribute of its probe. Spellings of one name are one group."""
        from dperf.scores.attributes import grouped  # slow to import

        names = [by, *vocabulary.on_side("probe", [by])]
        spellings = (vocabulary.find_name(name, self.attributes) for name in names)
        spelling = next(filter(None, spellings), None)
        if spelling is None:
            known = listed(self.attributes) or "none"
            raise DperfError(messages.NO_SUCH_GROUP(by=by, known=known))
        values = self.attributes[spelling]
        codes, group_names = grouped(values.codes, np.asarray(values.categories, object), by)
        return pd.Categorical.from_codes(codes, pd.Index(group_names))

    def split(self, by: str) -> dict[str, Self]:
        """The rows of each group."""
        groups = self.groups(by)
        return {
            name: self.take(groups.codes == code) for code, name in enumerate(groups.categories)
        }

    def groups_of_people(self, by: str) -> Labelled:
        """The group of each of `people`, from their first row as a probe; NaN if they have none."""
        groups = self.groups(by)
        first_row = first_occurrences(self.probe)
        has_row = np.flatnonzero(first_row < len(self))
        codes = np.full(len(self.people), -1)
        codes[has_row] = groups.codes[first_row[has_row]]
        return pd.Categorical.from_codes(codes, groups.categories)


def place(origin: LogOrigin, row: int) -> Note:
    """Where a row of one origin is, for an error message."""
    if origin.path is None:
        return messages.ROW_OF_LOG(row=origin.lines[row])
    return messages.LINE_OF_LOG(path=origin.path, line=origin.lines[row])


def _added_up(
    probe: IntArray, reference: IntArray, errors: AnyArray, trials: IntArray, counted: Counted
) -> Counts:
    unit = numbered_together([probe, reference])
    first_row = first_occurrences(unit)
    return Counts(
        probe=probe[first_row].astype(np.int64),
        reference=reference[first_row].astype(np.int64),
        errors=sums(unit, errors),
        trials=sums(unit, trials),
        of=counted,
    )
