"""The notes and errors of the score model and its store."""

from dperf.messages import Message

# Arrays and tables

NOT_NUMBERS = Message(
    "array-not-numbers", "{name} must hold numbers, in rows of one length: {reason}", ["name"]
)
NOT_REAL = Message(
    "array-not-real", "{name} must hold real numbers, not {dtype}.", ["name", "dtype"]
)
MASKED = Message(
    "array-masked",
    "{name} cannot have masked values. Drop them, or use NaN for a failure.",
    ["name"],
)
WRONG_DIMENSIONS = Message(
    "array-dimensions",
    "{name} must have {ndim} dimension(s), not the shape {shape}.",
    ["name", "ndim", "shape"],
)
UNKNOWN_SIZE = Message(
    "array-size-unknown",
    "{name} has an unknown size. Call its compute_chunk_sizes() first.",
    ["name"],
)
EMPTY_ARRAY = Message("array-empty", "{name} is empty.", ["name"])
MASK_SHAPE = Message(
    "compared-shape", "compared has the shape {found}, not {expected}.", ["found", "expected"]
)
TRIAL_COUNTS_DIFFER = Message(
    "trial-counts-differ",
    "There are {genuine:,} genuine scores but {rows:,} rows of impostors. "
    "Each trial needs one of each.",
    ["genuine", "rows"],
)
NOT_A_TABLE = Message("pairs-not-a-table", "The pairs do not form a table: {reason}")
REPEATED_COLUMN = Message("pairs-column-twice", "The column {name} occurs twice.")
NO_SCORE_COLUMN = Message(
    "pairs-without-score", "The table needs a column named score. It has: {columns}."
)
MATED_NOT_BOOLEAN = Message(
    "mated-not-boolean",
    "The column mated must hold only True and False, 1 and 0, or target, nontarget and spoof.",
)
MATES_UNKNOWN = Message(
    "pairs-mates-unknown",
    "Nothing says which pairs are mated. Give the columns probe_subject and reference_subject, "
    "or the column mated.",
)
MATED_CONTRADICTS_SUBJECTS = Message(
    "mated-contradicts-subjects",
    "{count:,} pairs are marked mated though their subjects differ, or the reverse. "
    "Mend the marks or the subject ids.",
    ["count"],
)
INFINITE_SCORE = Message(
    "score-infinite",
    "A score is {value}. If that marks a failed comparison, pass `failed_value={value}`.",
    ["value"],
)

# Limits of size

TOO_MANY_SCORES = Message(
    "too-many-comparisons",
    "{count:.1e} comparisons are past the limit of {limit:.0e}. "
    "Use fewer probes: a few thousand give a rate to within a point.",
    ["count", "limit"],
)
TOO_MANY_REFERENCES = Message(
    "too-many-references",
    "{count:,} references are past the limit of {limit:,}.",
    ["count", "limit"],
)
TOO_MANY_PAIRS = Message(
    "too-many-pair-ids",
    "{count:,} pairs are past the limit of {limit:,} whose ids fit in memory. Use a matrix.",
    ["count", "limit"],
)

# Ids

WRONG_ID_COUNT = Message(
    "id-count",
    "{name} must hold {count:,} ids in one dimension, not {shape}.",
    ["name", "count", "shape"],
)
NOT_IDS = Message("ids-not-single", "{name} must hold single ids or names: {reason}.")
MISSING_ID = Message("id-missing-in-row", "{name} is missing in row {row:,}.", ["name", "row"])
SUBJECTS_OF_ONE_SIDE = Message(
    "subjects-of-one-side", "Give both probe_subjects and reference_subjects, or neither."
)
MORE_PROBES_THAN_REFERENCES = Message(
    "more-probes-than-references",
    "There are {probes:,} probes, {references:,} references and no subject ids, so the mates are "
    "unknown. Give the subjects, or transpose the matrix if its columns are probes.",
    ["probes", "references"],
)
NO_MATES_IN_MATRIX = Message(
    "no-mates-in-matrix",
    "There are no mated pairs: no probe's subject is among the references. The ids look like "
    "{probe!r} for probes and {reference!r} for references.",
)
NO_MATES_IN_ONE_SET = Message(
    "no-mates-in-one-set",
    "There are no mated pairs: one set against itself needs subject ids, and two samples of at "
    "least one subject.",
)
NO_MATES_IN_PAIRS = Message(
    "no-mates-in-pairs",
    "There are no mated pairs. Check the subject ids or the labels. For a sequential FMR test, "
    'which needs none, pass `polarity="similarity"` or `polarity="distance"`.',
)

# Attributes

RESERVED_ATTRIBUTE = Message(
    "attribute-reserved", "An attribute cannot be called {name}. Choose another name.", ["name"]
)
ATTRIBUTE_LENGTH = Message(
    "attribute-length", "{name} has {count:,} values for {probes:,} probes.", ["count", "probes"]
)
NO_SUCH_ATTRIBUTE = Message(
    "attribute-unknown", "The scores have no attribute {by!r}. They have: {known}.", ["by"]
)
TOO_MANY_GROUPS = Message(
    "attribute-too-many-groups",
    "{by} has {count:,} values, past the limit of {limit} groups.",
    ["by", "count", "limit"],
)
SPELLINGS_JOINED = Message(
    "group-spellings-joined",
    "In {by}, {groups} count as one group{others}. If they differ, rename one.",
    ["by", "groups", "others"],
    report="In {by}, {groups} count as one group{others}.",
)
SPELLINGS_KEPT_APART = Message(
    "group-spellings-kept-apart",
    "In {by}, {groups} are separate groups, as case can matter in a short code.",
    ["by", "groups"],
)

# Checks of a whole set of scores

NOT_SCORES = Message(
    "not-scores",
    "Expected scores from dperf.load, from_matrix, from_trials, from_pairs or from_embeddings, "
    "not this {kind}.",
    ["kind"],
)
EMPTY_SELECTION = Message(
    "selection-empty",
    "The selection holds no scores along {dims}. To select a single one, pass a list.",
    ["dims"],
)
JOINED_PAIRS = Message(
    "pairs-joined", "Pairs with different ids cannot be joined here. Join their tables first."
)
REVERSED_POLARITY = Message(
    "polarity-reversed",
    "Mated pairs score lower than the others (medians {genuine:.4g} and {impostor:.4g}). "
    'For distances pass `polarity="distance"`. If there are two files, check that they are not '
    'swapped. If the matcher really is worse than chance, pass `polarity="similarity"`.',
    ["genuine", "impostor"],
)

# One set of samples against itself

LOOKS_LIKE_ONE_SET = Message(
    "looks-like-one-set",
    "The scores are symmetric, or nearly so with the best on the diagonal, as when one set of "
    "samples is compared with itself. If so, pass `same_samples=True`, which drops the "
    "self-comparisons. If not, pass `same_samples=False`.",
)
ONE_SET_NEEDS_IDS = Message(
    "one-set-needs-ids", "`same_samples` needs the sample ids of both probes and references."
)
ONE_SET_NEEDS_SQUARE = Message(
    "one-set-needs-square",
    "`same_samples` needs a square matrix with its rows and columns in the same order.",
)
ONE_SET_NEEDS_EQUAL_SIDES = Message(
    "one-set-needs-equal-sides",
    "`same_samples` needs as many probes as references, in the same order.",
)
SAMPLE_SELECTED_TWICE = Message(
    "sample-selected-twice", "A sample was selected twice from one set against itself."
)
ONLY_SELF_COMPARISONS = Message(
    "only-self-comparisons", "Every pair compares a sample with itself, so none is left."
)

# Embeddings and synthetic scores

POLARITY_OF_METRIC = Message(
    "polarity-of-metric",
    "The {metric} metric gives a {polarity}, not a {declared}.",
    ["metric", "polarity", "declared"],
)
EMBEDDING_SIZES_DIFFER = Message(
    "embedding-sizes-differ",
    "Probes have {probe:,} dimensions but references have {reference:,}. "
    "Each row must be one embedding.",
    ["probe", "reference"],
)
BAD_GENUINE_DISTRIBUTION = Message(
    "synthetic-genuine", "separation must be finite, and genuine_spread finite and not negative."
)
BAD_NOISE = Message(
    "synthetic-noise", "noise must be finite and not negative, not {noise!r}.", ["noise"]
)

# The store

CANNOT_USE_LOCATION = Message("store-unusable", "Cannot use {location}: {reason}")
STORE_EXISTS = Message("store-exists", "{path} exists. Pass `overwrite=True` to replace it.")
TARGET_IS_NOT_A_STORE = Message(
    "store-target-is-other", "{path} exists and is not a dperf store, so it will not be replaced."
)
NOT_A_STORE = Message(
    "not-a-score-store", "{path} is not a dperf score store. Make a store with `dperf.save`."
)
NO_STORE = Message(
    "store-missing", "{path} does not exist, or is empty. Make a store with `dperf.save`."
)
NEWER_FORMAT = Message(
    "store-format-newer",
    "{path} has format {found}, and this dperf reads up to {known}. Upgrade dperf.",
    ["found", "known"],
)
UNFINISHED_STORE = Message(
    "store-unfinished",
    "{path} is unfinished: writing it was interrupted. Write it again with `overwrite=True`.",
)
MISSING_CHUNKS = Message(
    "store-chunks-missing",
    "{location} lacks {count:,} of the chunks of {name}. Copy or import it again. If xarray left "
    "them out as it edited the store, write them with write_empty_chunks=True.",
    ["count"],
)
DOUBLE_COLON = Message("store-path-double-colon", "{path}: the path of a store cannot hold '::'.")
MISSING_ARRAY = Message(
    "store-array-missing", "{location} has lost its array {name}. Copy or import it again."
)
UNREADABLE_ROOT = Message(
    "store-root-unreadable",
    "{path} is not a dperf score store, or its zarr.json is damaged. Copy or import it again.",
)
DAMAGED_METADATA = Message(
    "store-metadata-damaged", "{location} has a damaged {name}/zarr.json. Copy or import it again."
)
STORE_HOLDS_OTHER_FILES = Message(
    "store-holds-other-files",
    "{location} holds {name}, which is no part of the store and would be lost with it. Move that "
    "file out, or write somewhere else.",
)
DAMAGED_CHUNK = Message("store-chunk-damaged", "{location} has a damaged chunk of {name}.")
REPLACED_STORE = Message(
    "store-replaced", "{location} was replaced after it was opened. Load it again."
)
UNSTORABLE_NAME = Message(
    "store-column-name", "A store cannot hold a column called {name!r}. Rename it."
)
ARRAY_NOT_IN_FOLDER = Message(
    "store-array-not-in-folder",
    "Cannot find {name} in {location}. On a cluster, every worker must see that path: use a "
    "shared file system, or a URL such as s3://bucket/scores.zarr.",
)
ARRAY_NOT_AT_URL = Message(
    "store-array-not-at-url",
    "Cannot find {name} in {location}. On a cluster, every worker must see that path: give them "
    "the client's settings for it, such as the AWS_ variables.",
)
