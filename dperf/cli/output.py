"""Tables or JSON on standard output; notes on standard error."""

import json
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from dperf.formatting import attributed, folded, text_columns
from dperf.messages import Note

if TYPE_CHECKING:
    import xarray as xr

WIDTH = 120  # where there is no terminal to ask
Records = Sequence[Mapping[str, Any]]


class Printout(NamedTuple):
    """What a verb says of one matcher."""

    settings: Mapping[Any, Any]
    records: Records  # for JSON
    tables: Sequence[tuple[str, Records]]  # for people, with their titles
    notes: Sequence[str]

    @classmethod
    def of(cls, result: "xr.Dataset", title: str = "") -> "Printout":
        from dperf.results import notes_of, tables

        found = tables(result)
        return cls(
            shell_settings(result.attrs),
            [record for table in found for record in table],
            [(title * (table is found[0]), table) for table in found],
            notes_of(result.attrs),
        )


def for_shell(notes: Iterable[str]) -> list[str]:
    """The notes as a shell user should read them, with flags in place of keywords."""
    return [Note.of(note).for_shell for note in notes]


def shell_settings(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    """A result's attributes as JSON shows them: its notes name flags, and have no details."""
    from dperf.results import NOTE_DETAILS, notes_of

    settings = {name: value for name, value in attrs.items() if name != NOTE_DETAILS}
    if "notes" in settings:
        settings["notes"] = for_shell(notes_of(attrs))
    return settings


def show(printout: Printout, *, as_json: bool) -> None:
    show_matchers({"": printout}, as_json=as_json)


def show_matchers(printouts: Mapping[str, Printout], *, as_json: bool) -> None:
    """Tables and then notes. Named matchers share each table, in which `scores` says whose row."""

    def named(name: str, records: Records) -> Records:
        return [{"scores": name, **record} for record in records] if name else records

    if as_json:
        settings = {name: each.settings for name, each in printouts.items()}
        records = [one for name, each in printouts.items() for one in named(name, each.records)]
        print_json(settings.get("", {"scores": settings}), records)
    else:
        alike: dict[tuple[str, ...], dict[str, tuple[str, Records]]] = {}
        for name, each in printouts.items():
            for title, table in each.tables:
                alike.setdefault(tuple(table[0]), {})[name] = title, table
        for tables in alike.values():
            lines = attributed({name: title.splitlines() for name, (title, _) in tables.items()})
            rows = [one for name, (_, table) in tables.items() for one in named(name, table)]
            print_table(rows, title="\n".join(lines))
    print_notes(attributed({name: for_shell(each.notes) for name, each in printouts.items()}))


def print_json(settings: Mapping[str, Any], records: Records) -> None:
    from dperf.results import plain

    print(json.dumps(plain({"settings": settings, "results": records}), allow_nan=False, indent=1))


def print_table(records: Records, *, title: str = "") -> None:
    """Aligned columns. No cell is ever cut: a wide table goes on below, with its keys repeated."""
    if title:
        print(title)
    columns = []
    for name, texts in text_columns(records).items():
        align = str.ljust if isinstance(records[0][name], str) else str.rjust
        columns.append([align(text, max(map(len, [name, *texts]))) for text in [name, *texts]])
    for shown in folded(columns, shutil.get_terminal_size((WIDTH, 0)).columns):
        for row in zip(*shown, strict=True):
            print(" ", "  ".join(row).rstrip())
        print()


def print_notes(notes: Iterable[str]) -> None:
    sys.stdout.flush()
    for note in for_shell(notes):
        print(f"Note: {note}", file=sys.stderr)
