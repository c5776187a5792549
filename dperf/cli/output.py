"""What a verb gives back: tables or JSON on standard output, notes on standard error, and plots."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from dperf.cli.layouts import tables_of
from dperf.cli.text import Records as Records
from dperf.cli.text import TitledTable as TitledTable
from dperf.cli.text import table_text, wrapped
from dperf.formatting import attributed
from dperf.messages import Note
from dperf.messages import cli as messages

if TYPE_CHECKING:
    import xarray as xr

    from dperf.tables.reading import Reading

UNNAMED = ""  # the name of the only matcher, without --compare
_READINGS: list[str] = []  # how the running command read each of its inputs
REST_IN_JSON = "--json has every field, with all its digits."


@dataclass(frozen=True)
class Printout:
    """What a verb says of one matcher.

    Attributes:
        settings: The "settings" of the JSON output.
        records: Its "results".
        tables: What is printed without --json.
        notes: What goes to standard error either way.
        basis: Sentences on what the figures rest on, which follow the tables.
        answer: A sentence to read first, above the tables.
    """

    settings: Mapping[str, Any]
    records: Records
    tables: Sequence[TitledTable]
    notes: Sequence[Note]
    basis: Sequence[str] = ()
    answer: str = ""

    @classmethod
    def of(cls, result: "xr.Dataset", basis: Sequence[str] = ()) -> Self:
        """Every field of a result for JSON, and the tables that `layouts` gives its kind."""
        from dperf.results import notes_of, tables

        return cls(
            settings=shell_settings(result.attrs),
            records=[record for table in tables(result) for record in table],
            tables=tables_of([result]),
            notes=notes_of(result.attrs),
            basis=basis,
        )


def for_shell(notes: Iterable[str]) -> list[str]:
    """The notes as a shell user should read them, with flags in place of keywords."""
    return [Note.of(note).for_shell for note in notes]


def shell_settings(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    """A result's attributes as JSON shows them: its notes name flags, and have no details."""
    from dperf.results import NOTE_DETAILS, notes_of

    settings = dict(attrs)
    settings.pop(NOTE_DETAILS, None)
    if "notes" in settings:
        settings["notes"] = for_shell(notes_of(attrs))
    return settings


def show(printout: Printout, *, as_json: bool) -> None:
    """Print the results of a verb that takes one matcher, and then their notes."""
    show_matchers({UNNAMED: printout}, as_json=as_json)


def show_matchers(
    printouts: Mapping[str, Printout], *, as_json: bool, across: Printout | None = None
) -> None:
    """Print each matcher's results, any that are `across` them, and each distinct note once."""
    across = across or Printout({}, [], [], [])
    if as_json:
        _print_joint_json(printouts, across)
    else:
        _print_for_people(printouts, across)
    notes = {matcher: for_shell(printout.notes) for matcher, printout in printouts.items()}
    print_notes([*attributed(notes), *across.notes])


def _print_for_people(printouts: Mapping[str, Printout], across: Printout) -> None:
    """The answer, the tables, and then what they rest on."""
    answers = {matcher: each.answer.splitlines() for matcher, each in printouts.items()}
    if any(answers.values()):
        print(wrapped("\n".join(attributed(answers))), end="\n\n")

    own_tables = _joint_tables(printouts)
    if UNNAMED in printouts:  # one matcher, or a fusion and its subsets
        print_tables([*own_tables, *across.tables])
    else:  # a comparison asks for the differences
        print_tables([*across.tables, *own_tables])

    own_basis = attributed({matcher: each.basis for matcher, each in printouts.items()})
    further_basis = [line for line in across.basis if line not in own_basis]
    print_basis([*further_basis, *own_basis, *_threshold_advice(printouts.values())])


def _threshold_advice(printouts: Iterable[Printout]) -> list[str]:
    """How to hand back a threshold such as "above 24", as its bare number would match more."""
    rows = (row for printout in printouts for table in printout.tables for row in table.rows)
    for row in rows:
        words = str(row.get("threshold"))
        if words.startswith(("above ", "below ")):
            return [f'To use a threshold, give its words too: --threshold "{words}"']
    return []


def _print_joint_json(printouts: Mapping[str, Printout], across: Printout) -> None:
    settings = {matcher: printout.settings for matcher, printout in printouts.items()}
    records = _joint_rows({matcher: printout.records for matcher, printout in printouts.items()})
    own = settings.get(UNNAMED, {"scores": settings})
    print_json({**own, **across.settings}, [*records, *across.records])


def _joint_tables(printouts: Mapping[str, Printout]) -> list[TitledTable]:
    """The matchers' tables that have the same columns become one."""
    tables_by_columns: dict[tuple[str, ...], dict[str, TitledTable]] = {}
    for matcher, printout in printouts.items():
        for table in printout.tables:
            columns = tuple(table.rows[0])
            tables_by_columns.setdefault(columns, {})[matcher] = table
    joint = []
    for tables in tables_by_columns.values():
        title_lines = {matcher: table.title.splitlines() for matcher, table in tables.items()}
        rows = _joint_rows({matcher: table.rows for matcher, table in tables.items()})
        first = next(iter(tables.values()))
        joint.append(replace(first, title="\n".join(attributed(title_lines)), rows=rows))
    return joint


def _joint_rows(rows_by_matcher: Mapping[str, Records]) -> Records:
    """All rows. If the matchers have names, a first column `scores` says whose each row is."""
    if UNNAMED in rows_by_matcher:
        return rows_by_matcher[UNNAMED]
    return [{"scores": matcher, **row} for matcher, rows in rows_by_matcher.items() for row in rows]


def print_json(settings: Mapping[str, Any], records: Records) -> None:
    """Print strict JSON, in which NaN and infinities are null."""
    from dperf.results import plain

    if _READINGS:
        settings = {**settings, "reading": list(_READINGS)}
    document = plain({"settings": settings, "results": records})
    print(json.dumps(document, allow_nan=False, indent=1))


def print_table(records: Records, *, title: str = "") -> None:
    """Print every field of the records, in aligned columns."""
    print_tables([TitledTable(title, records)])


def print_tables(tables: Iterable[TitledTable]) -> None:
    """Print each table, and a blank line after it."""
    for table in tables:
        print(table_text(table), end="")


def print_basis(sentences: Iterable[str]) -> None:
    """Print what the figures above rest on, and where the rest of them are."""
    for sentence in [*sentences, REST_IN_JSON]:
        print(wrapped(sentence, indent="  "))


def print_notes(notes: Iterable[str]) -> None:
    """Print notes on standard error, after all that is already on standard output."""
    sys.stdout.flush()
    for note in for_shell(notes):
        print(wrapped(f"Note: {note}", indent="      "), file=sys.stderr)


def print_reading(reading: "Reading", name: str) -> None:
    """Say on standard error how the file of that name was read. `print_json` says it too."""
    line = f"{name}: {reading.note.for_shell}"
    print(wrapped(line, indent="  "), file=sys.stderr)
    _READINGS.append(line)


def forget_readings() -> None:
    """Start a command afresh, where one process runs several."""
    _READINGS.clear()


def save_plot(results: Any, path: Path | None) -> None:
    """Draw every plot that suits the results in one file, if --plot named one."""
    if path is None:
        return
    from dperf.plotting.drawing import save
    from dperf.plotting.figures import panels
    from dperf.plotting.inputs import unpacked

    shown, notes = panels(list(unpacked(results)))
    if shown:
        print_notes(notes + save(shown, path))
    else:
        print_notes([messages.NOTHING_TO_PLOT(path=path)])
