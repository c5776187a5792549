"""`dperf certify` without logs: the flags and the tables that size a test."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from dperf.cli.options import flag, repeatable
from dperf.cli.output import Printout, Records, TitledTable
from dperf.cli.values import rate_of
from dperf.errors import DperfError
from dperf.messages import early as messages

if TYPE_CHECKING:
    import xarray as xr

_SIZING = "Sizing a test, without logs"

Instances = Annotated[
    list[int] | None,
    repeatable("Fingers or eyes a person.", "N", group=_SIZING, default="1, 2, 4"),
]
Transactions = Annotated[
    int | None,
    flag("SIZE", "Transactions a finger, and attacks a species.", group=_SIZING, default="10"),
]
Correlation = Annotated[
    float | None,
    flag("RHO", "The correlation of one person's transactions.", group=_SIZING, default="0.05"),
]
TrueRates = Annotated[
    list[str] | None,
    repeatable("A rate of your device, such as frr=0.03.", "NAME=RATE", group=_SIZING),
]
Runs = Annotated[
    int | None, flag("SIZE", "How many tests to simulate.", group=_SIZING, default="1,000")
]
SizingSeed = Annotated[
    int | None, flag("N", "The same seed gives the same result.", group=_SIZING, default="0")
]

_PEOPLE_HEADINGS = {
    "instances": "Fingers or eyes",
    "requirement": "Requirement",
    "fixed_subjects": "Fixed test",
    "zero_error_subjects": "Smallest fixed test",
    "subjects_50": "Stopping early: median",
}
_EARLY_HEADINGS = {
    "instances": "Fingers or eyes",
    "device": "Device",
    "pass_rate": "Chance of a pass",
    "subjects_50": "People: median",
    "subjects_97_5": "97.5%",
    "saving": "Median saving",
    "fixed_pass_rate": "Passes the fixed test",
    "zero_error_pass_rate": "Passes the smallest",
}
_PEOPLE = ("fixed_subjects", "zero_error_subjects", "subjects_50", "subjects_97_5")
_BASIS = (
    "The fixed test is sized for an acceptable device, and the smallest for a flawless one.",
    "Under People needed, the median of stopping early is that of an acceptable device.",
    "The column 97.5% is a number of people: that share of tests need no more.",
)


def given_options(flags: Mapping[str, Any], *, has_logs: bool) -> dict[str, Any]:
    """The options of `size_test` that the user set."""
    options = {name: value for name, value in flags.items() if value not in (None, [])}
    if options and has_logs:
        raise DperfError(messages.SIZING_OPTIONS_WITH_LOGS(option=next(iter(options))))
    if "true_rates" in options:
        options["true_rates"] = dict(map(_named_rate, options["true_rates"]))
    return options


def _named_rate(text: str) -> tuple[str, float]:
    name, _, rate = text.rpartition("=")
    try:
        if name:
            return name.strip(), rate_of(rate)
    except ValueError:
        pass
    raise DperfError(messages.TRUE_RATE_NOT_A_PAIR(text=text))


def sizes_printout(sizes: "xr.Dataset") -> Printout:
    """The people for the whole plan, which requirement sets that size, and how devices fare."""
    from dperf.certification.sizing import ACCEPTABLE, WHOLE_PLAN
    from dperf.certification.wording import whole_or_none

    def table(title: str, rows: Records, headings: Mapping[str, str]) -> TitledTable:
        shown = [
            {name: whole_or_none(row[name]) if name in _PEOPLE else row[name] for name in headings}
            for row in rows
        ]
        return TitledTable(title, shown, headings)

    printout = Printout.of(sizes)
    acceptable = [row for row in printout.records if row["device"] == ACCEPTABLE]
    whole_plan_first = sorted(acceptable, key=lambda row: row["requirement"] != WHOLE_PLAN)
    whole_plan = [row for row in printout.records if row["requirement"] == WHOLE_PLAN]
    tables = [
        table("People needed", whole_plan_first, _PEOPLE_HEADINGS),
        table("The whole plan, stopping early, for each device", whole_plan, _EARLY_HEADINGS),
    ]
    return replace(printout, tables=tables, basis=_BASIS)
