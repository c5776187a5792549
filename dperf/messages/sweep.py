"""The notes and errors of sweeps.

A config spells its keys as Python does, so they stand here without backticks. Only `out` is also a
flag. A `place` is a dotted path in the config, such as analyses.study.keep.
"""

from dperf.messages import Message

# Keys and values

UNNAMED_PREDICTOR = Message(
    "unnamed-predictor", 'A predictor needs a name, as in {{name = "binomial", pool = 600}}.'
)

# Swept options

SWEEP_NOT_A_TABLE = Message(
    "sweep-not-a-table", "{place}.sweep must be a table of lists, such as {{keep = [10, 30]}}."
)
SWEPT_AND_FIXED = Message(
    "swept-and-fixed", "{place}.sweep.{option} is also set outside the sweep. Keep one."
)
SWEPT_LIST_OPTION = Message(
    "swept-list-option",
    "{place}.sweep.{option}: one cell takes the whole list. Move it to [{place}].",
    public=["option"],
)
SWEPT_VALUES_NOT_A_LIST = Message(
    "swept-values-not-a-list",
    "{place}.sweep.{option} must be a list of single values, not {values}.",
)
SWEPT_VALUE_REPEATED = Message("swept-value-repeated", "{place}.sweep.{option} repeats a value.")
TOO_MANY_CELLS = Message(
    "too-many-sweep-cells",
    "The sweep is past the limit of {limit:,} cells. Split the config.",
    public=["limit"],
)

# Sources

SOURCE_LABEL_REPEATED = Message(
    "source-label-repeated", "scores: two sources are labelled {label!r}. Rename one."
)
SELECTION_NEEDS_SCORES = Message(
    "selection-needs-scores", "{option} applies to scores only.", public=["option"]
)
SELECTION_NEEDS_MATRIX = Message(
    "selection-needs-matrix", "{option} needs a matrix of scores.", public=["option"]
)

# Analyses and their cases

BAD_ANALYSIS_NAME = Message(
    "bad-analysis-name", "{place}: name it with letters, digits, - and _ only."
)
SOURCE_HAS_NO_SCORES = Message(
    "source-has-no-scores",
    "{place}: {source} has no scores, which {kind} needs. List the sources that it is for, as in "
    'scores = ["first", "second"].',
    public=["kind"],
)
CASE_NEEDS_ONE_SOURCE = Message(
    "case-needs-one-source", "{place}.scores must name one source, as the other cases do."
)
CASE_OPTION_SWEPT = Message("case-option-swept", "{place}.{option} is also swept. Keep one.")
CASE_LABEL_REPEATED = Message(
    "case-label-repeated", "{place} is labelled {label!r}, like an earlier case."
)

# The output folder

OUT_IS_URL = Message(
    "sweep-output-is-url", "{out}: a sweep's output must be a folder, where it can hold a lock."
)
OUT_HOLDS_OTHER_FILES = Message(
    "sweep-output-not-ours", "{path} is not from a dperf sweep. Choose another folder with `out`."
)
OUT_IN_USE = Message(
    "sweep-output-in-use", "Another run is writing to {folder}. Wait for it, or stop it."
)
OUT_NOT_WRITABLE = Message(
    "sweep-output-not-writable",
    "Cannot write {folder}: {reason}. Choose another folder with `out`.",
)
RESULTS_TOO_LARGE = Message(
    "sweep-results-too-large",
    "One field of the results would hold {size:.1e} values, past the limit of {limit:,}. The "
    "cells are kept. Split the analysis, or ask for fewer runs.",
    public=["size", "limit"],
)
NEWER_RESULTS_FORMAT = Message(
    "newer-results-format",
    "{path} has results format {found}, and this dperf reads up to {newest}. Upgrade dperf.",
    public=["found", "newest"],
)

# Failed cells

INPUT_CHANGED = Message("sweep-input-changed", "Its input changed during the run.")
UNKNOWN_PUBLISHED_FIELD = Message("unknown-published-field", "published: {problem}")
UNEXPECTED_ERROR = Message("unexpected-cell-error", "{kind}: {text}", public=["kind"])
CELL_FAILED = Message("cell-failed", "{cell}: {problem}")
SOME_CELLS_FAILED = Message(
    "some-cells-failed",
    "{failed:,} of {cells:,} cells failed. The rest are in {folder}, and running again does only "
    "these:\n  {failures:\n  }",
    public=["failed", "cells"],
)
ALL_CELLS_FAILED = Message(
    "all-cells-failed",
    "{failed:,} of {cells:,} cells failed. Nothing was written, so any results in {folder} are an "
    "earlier run's:\n  {failures:\n  }",
    public=["failed", "cells"],
)
