"""The notes and errors of the command line."""

from dperf.messages import Message

# Values of flags

NOT_A_SIZE = Message(
    "not-a-size", "{text} is not a whole number, such as 5000, 5k, 30M, 1e6 or 1,000,000."
)
NOT_A_RATE = Message("not-a-rate", "{text} is not a number or a percentage, such as 0.01 or 1%.")
NOT_A_THRESHOLD = Message(
    "not-a-threshold",
    '{text} is not a threshold. Give a number, or words in quotes as dperf prints them: "above '
    '24", "at least 0.6", "below 31" or "at most 0.4".',
)
THRESHOLD_ON_WRONG_SIDE = Message(
    "threshold-on-wrong-side",
    'These scores were read as {kind}, so `threshold` takes "{better}" or "{equal}", not '
    '"{relation}". If they are not {kind}, say so with `polarity`.',
)
THRESHOLD_ON_MIXED_PRECISIONS = Message(
    "threshold-on-mixed-precisions",
    "Some of these matchers' scores are float32 and some float64, so words in `threshold` mean "
    "another number for each. Give a number, or one matcher at a time.",
)

# Reading scores

_HOW_TO_COMPARE = (
    "To set matchers side by side, use evaluate, predict, study or report with `compare`."
)
BAD_WHERE_FLAG = Message("bad-where-flag", "`where` takes COLUMN=VALUE, not {text}.")
BAD_COLUMN_FLAG = Message(
    "bad-column-flag", "`columns` takes ROLE=NAME, such as probe_subject=user, not {text}."
)
SEVERAL_SCORE_COLUMNS = Message(
    "several-score-column-flags", f"Give one `score_column`. {_HOW_TO_COMPARE}"
)
POOLED_AS_SHARDS = Message(
    "pooled-as-shards",
    "The {files:,} files were pooled as shards of one matcher. " + _HOW_TO_COMPARE,
    public=["files"],
)

# Several matchers

OF_MATCHER = Message("of-matcher", "{matcher}: {problem}")
COMPARE_WITH_SHARDS = Message(
    "compare-with-shards", "Give `compare` or `shards`, not both. Import each matcher's shards."
)
MATCHER_NAME_REPEATED = Message(
    "matcher-name-repeated",
    "Two of the files are called {name}. Name each matcher once, or rename one.",
)

# Files that were written

WROTE = Message("wrote-file", "Wrote {path}")
NOTHING_TO_PLOT = Message(
    "plot-not-written", "These results have no plot, so {path} was not written."
)

# Sweeps

DRY_RUN_WITH_PLOT = Message(
    "dry-run-with-plot", "A dry run has no results to draw. Leave out `plot` or `dry_run`."
)
CELLS_WOULD_FAIL = Message(
    "cells-would-fail",
    "{failing:,} of {cells:,} cells would fail, as listed.",
    public=["failing", "cells"],
)
CELLS_REUSED = Message(
    "cells-reused",
    "{reused:,} of {cells:,} cells were already done. The results are in {folder}.",
    public=["reused", "cells"],
)
SWEEP_WITH_SCORE_FLAGS = Message(
    "sweep-with-score-flags", "Give one sweep's results, without flags for reading scores."
)
SWEEP_EXPORT_GIVEN = Message(
    "sweep-export-given", "{path} is a sweep's export. Give its folder: {folder}"
)

# Sequential tests

REPORT_FLAGS_WITHOUT_REPORT = Message(
    "report-flags-without-report", "`title` and `overwrite` are for a report. Add `report=FILE`."
)
MODEL_FLAGS_WITH_FILE = Message(
    "model-flags-with-file",
    "`attempts` and `correlation` describe a model. Leave them out, or leave out the file.",
)
NOTHING_TO_SIMULATE = Message(
    "nothing-to-simulate", "Name a log or scores to draw from, or give `true_rate` for a model."
)
LOG_WITH_SCORE_FLAGS = Message(
    "log-with-score-flags",
    "A log takes `where` and `columns`, but no flags for scores. Scores need `threshold`.",
)
IMPORT_RUNS_HERE = Message(
    "import-runs-here", "The workers cannot see this machine's files, so the import runs here."
)
