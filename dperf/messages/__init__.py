"""The wording of every note and error, in one module for each package.

Code never writes such a sentence itself, and never reads one. It fills in a `Message`, and tells
the resulting `Note` from others by its code:

    >>> TOO_FEW = Message(
    ...     "too-few-people", "{path} has {count:,} people. Pass `keep={count}`.", public=["count"]
    ... )
    >>> note = TOO_FEW(path="/lab/scores.csv", count=12)
    >>> print(note)
    /lab/scores.csv has 12 people. Pass keep=12.
    >>> print(note.for_shell)
    /lab/scores.csv has 12 people. Pass --keep 12.
    >>> print(note.for_report)
    [withheld] has 12 people.
    >>> TOO_FEW.matches(note), note.fields["count"]
    (True, 12)
"""

from dperf.messages.message import Message, Note

__all__ = ["Message", "Note"]
