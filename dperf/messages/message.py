"""A message's template, and how it is worded for Python, for the shell and for a report."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from string import Formatter
from typing import Any, Literal, Self

from dperf.messages.flags import shell_spelling

Audience = Literal["python", "shell", "report"]
WITHHELD = "[withheld]"
_OPTION_VALUE = re.compile(r"(?<=\w)=[^`]*`")
_SENTENCE_GAP = re.compile(r"(?<=[.?]) (?=[A-Z{`])")


class Note(str):
    """A sentence for a Python caller, which also holds its code, its fields and other wordings."""

    code: str
    fields: Mapping[str, Any]
    for_shell: str  # names flags in place of keywords
    for_report: str  # holds only the fields that may leave the lab

    @classmethod
    def worded(
        cls, text: str, *, code: str, fields: Mapping[str, Any], for_shell: str, for_report: str
    ) -> Self:
        note = cls(text)
        note.code = code
        note.fields = fields
        note.for_shell = for_shell
        note.for_report = for_report
        return note

    @classmethod
    def of(cls, text: str) -> "Note":
        """`text` as a note. Other programs' words may hold anything, so a report withholds them."""
        if isinstance(text, Note):
            return text
        return cls.worded(text, code="uncoded", fields={}, for_shell=text, for_report=WITHHELD)

    def wording(self, audience: Audience) -> str:
        return {"python": str(self), "shell": self.for_shell, "report": self.for_report}[audience]


def _without_advice(template: str) -> str:
    """Its first sentence says what happened. A later one that names an option is advice."""
    first, *later = _SENTENCE_GAP.split(template)
    kept = [sentence for sentence in later if "`" not in sentence and "=" not in sentence]
    return " ".join([_OPTION_VALUE.sub("`", first), *kept])


@dataclass(frozen=True)
class Message:
    """The template of a note or an error. Calling it with its fields gives a `Note`.

    Attributes:
        code: A name that no other message has. It stays when the text is reworded.
        text: A `str.format` template. Backticks enclose an option as Python spells it, such as
            `polarity="distance"` or `{name}`, and a shell user sees its flag. A field may be
            another note, or a list of notes, which its format spec (or else a space) separates.
        public: The fields that a report may show: counts, rates, limits, and the names of options,
            methods and groups. Never ids, paths, or text that was read from a file.
        shell: Another template for the shell, where changing the options is not enough.
        report: Another template for a report. By default it is `text` without its advice on
            options, which a report's reader cannot follow.
    """

    code: str
    text: str
    public: Collection[str] = ()
    shell: str | None = None
    report: str | None = None

    def __call__(self, **fields: Any) -> Note:
        return Note.worded(
            self._worded(fields, "python"),
            code=self.code,
            fields=fields,
            for_shell=self._worded(fields, "shell"),
            for_report=self._worded(fields, "report"),
        )

    def matches(self, note: Note) -> bool:
        """Whether `note` was made from this message."""
        return note.code == self.code

    def _worded(self, fields: Mapping[str, Any], audience: Audience) -> str:
        template = self.shell if audience == "shell" and self.shell else self.text
        if audience == "report":
            template = self.report or _without_advice(template)
        # The template is split before it is filled, so that a backtick in a field stays text.
        pieces = [self._filled(piece, fields, audience) for piece in template.split("`")]
        if audience == "shell":
            pieces[1::2] = map(shell_spelling, pieces[1::2])
        return "".join(pieces)

    def _filled(self, template: str, fields: Mapping[str, Any], audience: Audience) -> str:
        formatter = Formatter()
        parts = []
        for literal, name, spec, conversion in formatter.parse(template):
            parts.append(literal)
            if name is None:
                continue
            value = fields[name]
            if isinstance(value, Note):
                parts.append(value.wording(audience))
            elif isinstance(value, list) and all(isinstance(each, Note) for each in value):
                parts.append((spec or " ").join(each.wording(audience) for each in value))
            elif audience == "report" and name not in self.public:
                parts.append(WITHHELD)
            else:
                parts.append(format(formatter.convert_field(value, conversion), spec or ""))
        return "".join(parts)
