"""The notes and errors of scans."""

from dperf.messages import Message

# Verification

TOO_MANY_PERSON_COUNTS = Message(
    "too-many-person-counts",
    "Intervals at {thresholds:,} thresholds for {people:,} people are past the limit of {limit:,} "
    "counts. Ask for fewer, or pass `confidence=None`.",
    public=["thresholds", "people", "limit"],
    shell="Intervals at {thresholds:,} thresholds for {people:,} people are past the limit of "
    "{limit:,} counts. Ask for fewer.",
)
TOO_MANY_GENUINE_PAIRS = Message(
    "too-many-genuine-pairs",
    "Verification holds every genuine score in memory. These {pairs:,} mated pairs need "
    "{needed:.1f} GB, and {place} has {free:.1f} GB free, which is enough for {limit:,}. Give it "
    "more memory, or keep fewer samples of each person.",
    public=["pairs", "needed", "place", "free", "limit"],
)
SCORES_TOO_CROWDED = Message(
    "scores-too-crowded",
    "More than {limit:,} different scores agree with a threshold to four digits. Subtract their "
    "common offset, or store them as float32.",
    public=["limit"],
)
HISTOGRAM_NEEDS_BOTH_CLASSES = Message(
    "histogram-needs-both-classes", "Distributions need scores of both mated and non-mated pairs."
)

# Scores as a log of decisions

NO_COMPARISONS_TO_LOG = Message(
    "no-comparisons-to-log", "The scores hold no {kind} comparisons.", public=["kind"]
)
SCORES_SORTED_BY_VALUE = Message(
    "scores-sorted-by-value",
    "The scores are sorted by value, so their order would decide the verdict. Give them in the "
    "order in which they were made, or shuffle the people.",
)
LOG_THRESHOLD_NOT_A_NUMBER = Message(
    "log-threshold-not-a-number", "`threshold` must be a number, not {threshold!r}."
)
EVERY_COMPARISON_FAILED = Message(
    "every-comparison-failed", "Every comparison failed, so no threshold changes the error rate."
)
LOG_NEEDS_IMPOSTOR_IDS = Message(
    "log-needs-impostor-ids",
    "Trials do not say who the impostors are, and an FMR test must know which pairs share a "
    "person. Give a matrix, or a table with probe_subject and reference_subject.",
)
LOG_NEEDS_SUBJECT_IDS = Message(
    "log-needs-subject-ids",
    "A verdict counts people, and these scores have no {columns}. Add subject ids, or take "
    "them from the sample ids with `subject_pattern`.",
    public=["columns"],
)
TOO_MANY_COMPARISONS_TO_LOG = Message(
    "too-many-comparisons-to-log",
    "A sequential test takes up to {limit:,} comparisons, not {count:,}. Select fewer people, with "
    ".isel in Python.",
    public=["limit", "count"],
)
