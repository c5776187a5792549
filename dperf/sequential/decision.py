"""The result of `decide`, and how it prints."""

import html
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from dperf.formatting import cell, counted, exact_percent, percent
from dperf.messages import Note
from dperf.sequential.stopping import Verdict


@dataclass(frozen=True)
class Decision:
    """A verdict, and what had been seen when it was reached. Print it for a summary.

    Attributes:
        verdict: "pass", "fail" or "continue".
        subjects: The people that the test used.
        comparison_pairs: The people (FNMR) or ordered pairs of people (FMR) that it used.
        row: The last row of the log that it used, counted from 1.
        errors: The errors in what it used.
        attempts: The attempts, or the transactions, in what it used.
        rate: The mean error rate over people or pairs. None before the first.
        bound: The lowest limit that the test would have passed with these data: a one-sided upper
            bound at the level 1 - `alpha`, valid after stopping. It is at or below `limit` just
            when the device passes, and 1 while the test could pass no limit at all.
        low: The lower end of an interval for the rate that stays valid after stopping. Only the
            robust test of FNMR gives one: otherwise it is None.
        high: The upper end of that interval.
        guarded_share: For FMR, the smallest group of people who match many others that would
            have appeared by now, as a share of all people. 0 with `assumption="none"`.
        more_subjects: A rough estimate of the people still needed. 0 once the test has ended.
        truncated: Whether the test ended by reaching its largest size, and not by its evidence.
        tested: Which attempts the rate is of, and any that were left out.
        assumption: What the stated risks rest on, as "name: statement".
        trace: One row for each look, with the columns `row`, `subjects`, `comparison_pairs`,
            `evidence`, `pass_boundary` and `fail_boundary`.
        settings: The options that bear on the verdict.
        notes: What else a reader of the verdict should know.
        of_transactions: Whether `errors` and `attempts` count transactions.

    Example:
        >>> import pandas as pd
        >>> import dperf
        >>> log = pd.DataFrame({"subject": range(20), "errors": 0, "attempts": 10})
        >>> decision = dperf.sequential.decide(log, limit=0.05, acceptable=0.025)
        >>> decision.verdict, decision.subjects, len(decision.trace)
        ('continue', 20, 20)
    """

    verdict: Verdict
    subjects: int
    comparison_pairs: int
    row: int
    errors: int
    attempts: int
    rate: float | None
    bound: float | None
    low: float | None
    high: float | None
    guarded_share: float | None
    more_subjects: int
    truncated: bool
    tested: str
    assumption: Note
    trace: pd.DataFrame = field(repr=False, compare=False)
    settings: dict[str, Any] = field(repr=False)
    notes: tuple[Note, ...] = field(compare=False)
    of_transactions: bool = False

    def __str__(self) -> str:
        lines = [f"  {label:<10}  {text}" for label, text in self.details().items()]
        return "\n".join([self.headline(), *lines])

    def details(self) -> dict[str, str]:
        """What the verdict rests on, in words, under the labels that printing shows."""
        details = {
            "seen": self._data_seen(),
            self.settings["error"].upper(): f"{self._rate_with_interval()}, on {self.tested}",
            "bound": self._bound(),
            "test": self._test_and_risks(),
            "assumption": self.assumption,
            "guard": self._guard(),
        }
        return {label: text for label, text in details.items() if text}

    def _repr_html_(self) -> str:
        text = "\n".join([str(self), *(f"Note: {note}" for note in self.notes)])
        return f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>'

    def headline(self) -> str:
        """The verdict, as the first line that printing shows."""
        if self.verdict == "pass":
            return "PASS"
        if self.verdict == "fail":
            return "FAIL at the maximum size" if self.truncated else "FAIL"
        if self.truncated:
            return "NO VERDICT"
        return f"CONTINUE for about {self.more_subjects:,} more people"

    def _data_seen(self) -> str:
        who = counted(self.subjects, "person", "people")
        if self.settings["error"] == "fmr":
            who += f", {self.comparison_pairs:,} ordered pairs"
        errors = counted(self.errors, "error")
        attempts = counted(self.attempts, "transaction" if self.of_transactions else "attempt")
        return f"{who}; {errors} in {attempts}, up to row {self.row:,}"

    def _rate_with_interval(self) -> str:
        rate = cell("rate", self.rate)
        if self.low is None:
            return rate
        level = f"{100 * self.settings['confidence']:g}%"
        interval = f"{cell('low', self.low)} to {cell('high', self.high)}"
        return f"{rate} ({level} two-sided interval {interval}, valid after stopping)"

    def _bound(self) -> str | None:
        if self.bound is None or self.bound == 1:
            return None
        level = exact_percent(1 - self.settings["alpha"])
        return f"{cell('bound', self.bound)} (the test's own: {level} one-sided)"

    def _guard(self) -> str | None:
        if not self.guarded_share or self.guarded_share == 1:
            return None
        share = percent(self.guarded_share)
        return f"a group of {share} of people or more who match many others would have appeared"

    def _test_and_risks(self) -> str:
        template = (
            "{test}; limit {limit:g} (alpha {alpha:g}), acceptable {acceptable:g} (beta {beta:g})"
        )
        return template.format_map(self.settings)
