"""The errors of TOML files: sweeps' configs and certification plans.

A `place` is a dotted path in the file, such as analyses.study.keep.
"""

from dperf.messages import Message, Note


def in_config_spelling(note: Note) -> Note:
    """`note`, naming keywords in the shell too: its remedy is an edit of the config, not a flag."""
    return Note.worded(
        str(note),
        code=note.code,
        fields=note.fields,
        for_shell=str(note),
        for_report=note.for_report,
    )


# Where a mistake is

IN_CONFIG = Message("in-config", "{path}: {problem}")
AT_PLACE = Message("at-config-key", "{place}: {problem}")

# Keys and values

UNKNOWN_NAME = Message(
    "unknown-config-name",
    "unknown {what} {name!r}. Use one of: {known}.",
    public=["what"],
)
MISSPELT_NAME = Message(
    "misspelt-config-name",
    "unknown {what} {name!r}. Did you mean {nearest}?",
    public=["what"],
)
MISSING_KEY = Message("missing-config-key", "{place} is required.")
WRONG_TYPE = Message("wrong-config-type", "{place}: {expected}, not {value}.")
