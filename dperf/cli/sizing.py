"""`dperf certify` without logs: the flags and the tables that size a test."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli.output import Printout, TitledTable
from dperf.errors import DperfError
from dperf.messages import early as messages

if TYPE_CHECKING:
    import xarray as xr


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Sizing a test, without logs")


Instances = Annotated[
    list[int] | None, _option("Fingers or eyes a person (1, 2 and 4). Repeat it to compare.")
]
Transactions = Annotated[int | None, _option("Transactions a finger, and attacks a species (10).")]
Correlation = Annotated[float | None, _option("That of two transactions of one person (0.05).")]
TrueRates = Annotated[
    list[str] | None, _option("A rate of your device, such as frr=0.03. Repeat it.", "NAME=RATE")
]
Runs = Annotated[int | None, _option("How many tests to simulate (1,000).")]
SizingSeed = Annotated[int | None, _option("The same seed gives the same result (0).")]

_EARLY_COLUMNS = ("pass_rate", "subjects_50", "subjects_97_5", "saving")
_FIXED_COLUMNS = ("fixed_pass_rate", "zero_error_pass_rate")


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
            return name.strip(), float(rate)
    except ValueError:
        pass
    raise DperfError(messages.TRUE_RATE_NOT_A_PAIR(text=text))


def sizes_printout(sizes: "xr.Dataset") -> Printout:
    """The whole plan for each device, and then which requirement sets the size."""
    from dperf.certification.sizing import ACCEPTABLE, WHOLE_PLAN
    from dperf.certification.wording import whole_or_none

    def shown(row: Mapping[str, Any], *names: str) -> dict[str, Any]:
        return {
            name: whole_or_none(row[name]) if "subjects" in name else row[name] for name in names
        }

    printout = Printout.of(sizes)
    whole_plan = [
        shown(row, "instances", "device", *_EARLY_COLUMNS, *_FIXED_COLUMNS)
        for row in printout.records
        if row["requirement"] == WHOLE_PLAN
    ]
    requirements = [
        shown(
            row, "instances", "requirement", "zero_error_subjects", "fixed_subjects", "subjects_50"
        )
        for row in printout.records
        if row["device"] == ACCEPTABLE
    ]
    tables = [
        TitledTable(
            "People needed: by the smallest fixed test that a flawless device passes, by a fixed "
            "test that an\nacceptable device passes, and by half the early stops of an acceptable "
            "device",
            requirements,
        ),
        TitledTable(
            "The whole plan: the chance of a pass, the people and the saving when stopping early; "
            "and the chance\nof a pass in those two fixed tests",
            whole_plan,
        ),
    ]
    return replace(printout, tables=tables)
