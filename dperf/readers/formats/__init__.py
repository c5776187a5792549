"""The formats of score files, and the table that lists them.

To add a format:

1. Write a module in this folder, with a function that takes a `LoadRequest` and returns scores
   from one of the `from_` constructors. `bee.py` is a short example. For a table of pairs, it is
   enough to say which column has which role, as `pairs.read_bob` does.
2. Add its name to `Format`, and a line to `FORMATS`.
3. If its files can be recognised, add a rule to `detect_format` in `readers/detect.py`.

Its errors go in `messages/readers.py`.
"""

from typing import Literal, NamedTuple, TypeAlias

Format: TypeAlias = Literal[
    "matrix",
    "labelled-matrix",
    "unlabelled-matrix",
    "pairs",
    "candidates",
    "lists",
    "bob",
    "kaldi",
    "pyeer",
    "pyeer-histogram",
    "bee",
    "bssr1",
    "embeddings",
    "arrays",
    "npz",
]


class FormatReader(NamedTuple):
    """How a format is read."""

    function: str  # "module:function" in this folder, which is imported when it is needed
    options: set[str]  # the options of `load` that it takes, besides those that all formats take


_SUBJECT_OPTIONS = {"subject_pattern", "probe_subjects", "reference_subjects"}
_COLUMN_OPTIONS = {"score_column", "columns"}
_EMBEDDING_OPTIONS = {"metric", "references", "pool_references", "columns", *_SUBJECT_OPTIONS}

FORMATS: dict[Format, FormatReader] = {
    "matrix": FormatReader("matrix:read", _SUBJECT_OPTIONS),
    "labelled-matrix": FormatReader("matrix:read", _SUBJECT_OPTIONS),
    "unlabelled-matrix": FormatReader("matrix:read", _SUBJECT_OPTIONS),
    "pairs": FormatReader("pairs:read", {"subject_pattern", *_COLUMN_OPTIONS}),
    "candidates": FormatReader(
        "candidates:read", {"enrolled", "key", *_SUBJECT_OPTIONS, *_COLUMN_OPTIONS}
    ),
    "lists": FormatReader("lists:read", {"impostors", "score_column"}),
    "bob": FormatReader("pairs:read_bob", _COLUMN_OPTIONS),
    "kaldi": FormatReader("keyed:read_kaldi", {"key", "subject_pattern", *_COLUMN_OPTIONS}),
    "pyeer": FormatReader("keyed:read_pyeer", {"key", "subject_pattern", *_COLUMN_OPTIONS}),
    "pyeer-histogram": FormatReader("lists:read", {"impostors"}),
    "bee": FormatReader("bee:read", {"key"}),
    "bssr1": FormatReader("bssr1:read", {"score_column"}),
    "embeddings": FormatReader("embeddings:read", _EMBEDDING_OPTIONS),
    "arrays": FormatReader("arrays:read", {"score_column", "enrolled", *_EMBEDDING_OPTIONS}),
    "npz": FormatReader("arrays:read", {"score_column", "enrolled", *_EMBEDDING_OPTIONS}),
}
