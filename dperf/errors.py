"""The error that a user can mend."""

from collections.abc import Mapping
from typing import Any

from dperf.messages import Note


class DperfError(ValueError):
    """A mistake that the user can mend. It says what is wrong, where, and how to mend it.

    Attributes:
        code: What kind of mistake it is. It stays when the sentence is reworded.
        fields: The values that the sentence holds, by name.

    Example:
        >>> import dperf
        >>> try:
        ...     dperf.load("missing.csv")
        ... except dperf.DperfError as error:
        ...     print(error.code, "|", error)
        missing-file | missing.csv does not exist.
    """

    def __init__(self, note: str) -> None:
        self.note = Note.of(note)
        super().__init__(self.note)

    @property
    def code(self) -> str:
        return self.note.code

    @property
    def fields(self) -> Mapping[str, Any]:
        return self.note.fields
