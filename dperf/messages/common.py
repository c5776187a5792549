"""The errors of options, files and clusters, which every package may meet."""

from dperf.messages import Message

# Options

NOT_A_WHOLE_NUMBER = Message(
    "not-a-whole-number", "`{option}` must be a whole number, not {value!r}.", public=["option"]
)
TOO_SMALL = Message(
    "too-small",
    "`{option}` must be at least {least:,}, not {value:,}.",
    public=["option", "least", "value"],
)
TOO_LARGE = Message(
    "too-large",
    "`{option}` must be at most {most:,}, not {value:,}.",
    public=["option", "most", "value"],
)
NO_VALUES = Message("no-values", "Give at least one value for `{option}`.", public=["option"])
NOT_A_PROBABILITY = Message(
    "not-a-probability",
    "`{option}` must lie between 0 and 1 (5% is 0.05), not {value!r}.",
    public=["option"],
)
UNKNOWN_CHOICE = Message(
    "unknown-choice",
    "`{option}` must be one of {choices}, not {value!r}.",
    public=["option", "choices"],
)

# Files

MISSING_FILE = Message("missing-file", "{path} does not exist.")
NOT_A_FILE = Message("not-a-file", "{path} is a folder or a pipe. Name a file.")
OUTPUT_IS_A_FOLDER = Message("output-is-a-folder", "{path} is a folder. Name a file.")
NO_OUTPUT_FOLDER = Message("no-output-folder", "Cannot write {path}: there is no folder {folder}.")
READ_ONLY_FOLDER = Message("read-only-folder", "Cannot write {path}: its folder is read-only.")

# Clusters

WORKERS_AND_SCHEDULER = Message("workers-and-scheduler", "Give `workers` or `scheduler`, not both.")
NO_SCHEDULER = Message("no-scheduler", "Cannot reach a Dask scheduler at {address}: {reason}")
WAITING_FOR_WORKERS = Message("waiting-for-workers", "Waiting for workers to join {address}.")
WORKERS_DIED = Message(
    "workers-died",
    "Workers died again and again on one task. They most likely ran out of memory: give each at "
    "least 2 GB a thread.",
)
OUT_OF_MEMORY = Message(
    "out-of-memory",
    "Memory ran out. Give the command more, or use fewer scores. A large file takes less once "
    "it has been imported into a store.",
)
WORK_DROPPED = Message("work-dropped", "The cluster dropped the work: {reason}")
