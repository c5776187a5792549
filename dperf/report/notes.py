"""What a report shows of notes and errors.

A report leaves the lab. Who took part, and where the lab keeps its files, do not go with it. So it
shows a note only in its `for_report` wording, which holds just the fields that its message declares
public. A sentence without a code could hold anything, and is left out whole.
"""

from collections.abc import Iterable

from dperf.messages import Note


def is_coded(note: Note) -> bool:
    """Whether it came from a `Message`. Plain sentences, as in older stored results, did not."""
    return note.code != "uncoded"


def shown(notes: Iterable[Note]) -> list[str]:
    """The sentences that a report may show of these notes."""
    return [note.for_report for note in notes if is_coded(note)]


def public_value(value: object) -> object:
    """A setting or a field as a report may show it, in case it is a note."""
    return value.for_report if isinstance(value, Note) else value
