"""The errors of reading score files."""

from dperf.messages import Message
from dperf.messages.tables import at_line

# The arguments of `load`

IN_FILE = Message("in-score-file", "{path}: {problem}")
NO_FILES = Message("no-score-files", "Name at least one score file.")
UNUSED_OPTION = Message(
    "option-not-for-format",
    "`{option}` does not apply to the format {format}.",
    public=["option", "format"],
)
UNUSED_STORE_OPTION = Message(
    "option-not-for-store", "`{option}` does not apply to a store.", public=["option"]
)

# Shards

NAMED_TWICE = Message(
    "score-file-named-twice", "{path} is named twice, so its scores would count twice."
)
STORE_AS_SHARD = Message(
    "store-as-shard", "A store cannot be a shard. Import all the score files into one store."
)
NO_SHARDS = Message("format-without-shards", "{path} is in a format that cannot be read in shards.")
SHARDS_OF_SAME_PEOPLE = Message(
    "shards-of-same-people",
    "The {count:,} files, from {path}, compare the same people, as those of different matchers "
    "would. To set matchers side by side, give each its own load, or its own source in a sweep. "
    "If they are all from one matcher, pool them with `shards=True` (shards = true in a sweep).",
    public=["count"],
    shell="The {count:,} files, from {path}, compare the same people, as those of different "
    "matchers would. To set matchers side by side, use evaluate, predict, study or report with "
    "--compare, or give each its own source in a sweep. If they are all from one matcher, pool "
    "them with --shards (shards = true in a sweep).",
)
SHARDS_OUT_OF_ORDER = Message(
    "shards-out-of-order",
    "The shards, from {path}, are in alphabetical order and not in that of their numbers, and "
    "their rows have no labels. List them in the order of their rows.",
)
MATRIX_SHARDS_DIFFER = Message(
    "matrix-shards-differ",
    "{path} and {first} have different columns. Shards are blocks of rows of one matrix.",
)
PAIR_SHARDS_DIFFER = Message(
    "pair-shards-differ",
    "Only one of {first} and {path} has a column for {roles}. Shards must have the same columns.",
    public=["roles"],
)
EMBEDDING_SHARDS_DIFFER = Message(
    "embedding-shards-differ", "The shards {first} and {path} differ in their columns."
)

# Files that are not what they would be read as

LOG_AS_SCORES = Message(
    "log-given-as-scores",
    "{path} has a column {column} and none named score, like a log of attempts. For its verdict, "
    "use `dperf.sequential.decide`. If it holds scores, name their column with `score_column`.",
    shell="{path} has a column {column} and none named score, like a log of attempts. For its "
    "verdict and a report, use dperf sequential decide --report FILE. If it holds scores, name "
    "their column with --score-column.",
)
AMBIGUOUS_FORMAT = at_line(
    "ambiguous-format",
    "{width} columns of numbers with no header could be several formats. Add a header, or pass "
    "`format` (bob, kaldi, pyeer or labelled-matrix).",
    public=["width"],
)
MAY_BE_EMBEDDINGS = Message("may-be-embeddings", "{problem} {hint}")
EMBEDDINGS_HINT = Message("embeddings-hint", 'If the rows are embeddings, pass `metric="cosine"`.')
UNLABELLED_EMBEDDINGS_HINT = Message(
    "unlabelled-embeddings-hint",
    'If the rows are embeddings, pass `metric="cosine"`, with their subjects in '
    "`probe_subjects=FILE`.",
)
MATES_AT_CHANCE = Message(
    "mates-at-chance",
    "Read as a {rows:,} x {columns:,} score matrix, its mates score no differently from the rest: "
    "they beat {share:.0%} of them. {hint} If it is a score matrix, and its mates are in the right "
    'columns, pass `polarity="similarity"` or `polarity="distance"`.',
    public=["rows", "columns", "share"],
)
TOTAL_AS_SUBJECT = at_line(
    "total-as-subject",
    '{label} does not look like a subject. Remove it, or if it is one, pass `format="{format}"`.',
    public=["format"],
)

# Subjects and attributes

INVALID_PATTERN = Message(
    "invalid-subject-pattern", "The subject pattern {pattern} is not valid: {reason}."
)
PATTERN_FINDS_NOTHING = Message(
    "subject-pattern-finds-nothing", "The subject pattern {pattern} finds nothing in {sample}."
)
PATTERN_WITHOUT_IDS = Message(
    "subject-pattern-without-ids", "There are no ids for the subject pattern to work on."
)
PATTERN_NOT_NEEDED = Message(
    "subject-pattern-not-needed",
    "A subject pattern is for files with sample ids and no subject ids.",
)
NOT_A_SUBJECT_LIST = Message(
    "not-a-subject-list", "{path} must hold one id a line, or one column named subject."
)
ATTRIBUTES_WITHOUT_IDS = Message(
    "attribute-table-without-ids",
    "{path} needs a column named subject or probe, with ids that the scores have too. Its columns "
    "are {columns}.",
)
CONFLICTING_ATTRIBUTES = at_line(
    "attribute-table-conflict", "{id} occurs again, with other values."
)
ATTRIBUTES_OF_OTHERS = Message(
    "attribute-table-of-other-ids", "{path} has none of the ids in the scores, such as {id}."
)

# Matrices

AMBIGUOUS_LABELS = at_line(
    "ambiguous-matrix-labels",
    "the first row and column could be subject ids or scores. Pass "
    '`format="labelled-matrix"` or `format="unlabelled-matrix"`.',
)
LABELS_ONLY = at_line("matrix-of-labels-only", "there is a label but no score.")
UNLABELLED_COLUMN = at_line(
    "matrix-column-without-label", "column {column} has no label.", public=["column"]
)
LABELS_ON_ONE_SIDE = Message(
    "matrix-labels-on-one-side",
    "{path} reads as a {rows:,} x {columns:,} matrix with no labels for its {side}, so the mates "
    "are unknown. Add them. For a table of pairs, name its columns with `columns`. {hint}",
    public=["rows", "columns", "side"],
)
COPIED_COLUMN = at_line(
    "copied-matrix-column",
    "{name} occurs twice with the same scores, as columns {first} and {second}. Remove one, or if "
    'both are meant, pass `format="labelled-matrix"`.',
    public=["first", "second"],
)
COPIED_UNLABELLED_COLUMN = at_line(
    "copied-unlabelled-matrix-column",
    "a column occurs twice with the same scores, as columns {first} and {second}. Remove one, or "
    'if both are meant, pass `format="unlabelled-matrix"`.',
    public=["first", "second"],
)
EMPTY_FIRST_COLUMN = at_line(
    "empty-first-matrix-column",
    "the first column is empty. Write nan in it if its comparisons failed, and otherwise delete "
    "it.",
)
EMPTY_ROW = at_line(
    "empty-matrix-row",
    "the row is empty. Write nan in it if its comparisons failed, and otherwise delete it.",
)

# Tables of pairs

NO_SCORE_COLUMN = Message(
    "no-score-column",
    "{path} has no column named score. Choose one with `score_column`: {columns}.",
)
MATES_UNKNOWN = Message(
    "pair-table-without-mates",
    "Nothing in {path} says which pairs are mated. Its columns are {columns}. Name the people with "
    'columns={{"probe_subject": NAME, "reference_subject": NAME}}, or a column of labels such as '
    'target and nontarget with columns={{"mated": NAME}}. For sample ids, pass `subject_pattern` '
    "or `key`.",
    shell="Nothing in {path} says which pairs are mated. Its columns are {columns}. Name the "
    "people with --column probe_subject=NAME --column reference_subject=NAME, or a column of "
    "labels such as target and nontarget with --column mated=NAME. For sample ids, pass "
    "--subject-pattern or --key.",
)
UNKNOWN_MATED_LABEL = at_line(
    "unknown-mated-label",
    "{label} does not say whether the pair is mated. Use target and nontarget, true and false, or "
    "1 and 0.",
)

# Scores with a key

NO_KEY = Message("no-key-file", "Name the file of trials or true pairs with `key`.")
SCORES_AND_KEY_DIFFER = Message(
    "scores-and-key-differ-in-length",
    "{path} has {scores:,} scores with no ids, but {key} has {trials:,} trials. There must be one "
    "score for each line of the key, in its order.",
    public=["scores", "trials"],
)
NOT_A_HISTOGRAM = Message(
    "not-a-histogram",
    "{path} is no histogram: line k, from 0, must count the impostor scores that equal k.",
)
HISTOGRAM_TOO_LARGE = Message(
    "histogram-too-large",
    "{path} counts {count:,} scores, which is past the limit of {limit:,}.",
    public=["count", "limit"],
)
FORMAT_OF_OTHER_FILES = Message(
    "format-of-other-files",
    "{path} can only be read as {found}, so `format={format}` cannot apply. Leave it out.",
    public=["found", "format"],
)
ONE_SET_OF_TRIALS = Message(
    "one-set-of-trials",
    "`same_samples` cannot apply to a row of impostor scores for each genuine one, as their "
    "samples are unknown. Leave out the self-comparisons, and that option.",
)
KEY_WITHOUT_LABELS = at_line(
    "key-without-labels",
    "no column holds labels such as target and nontarget. The scores come first, and `key` names "
    "the trials.",
)
TOO_MANY_KEYED_ROWS = Message(
    "too-many-keyed-rows",
    "{path} goes past the limit of {limit:,} rows for scores with a key. Join them into one table "
    "of pairs, which can be read in batches.",
    public=["limit"],
)
# These name the first pair that is wrong. Their field `others` is [] or [MORE_PAIRS(...)].
_PAIR = "the pair of the reference {reference} and the probe {probe} "
MORE_PAIRS = Message("more-keyed-pairs", ", like {count:,} more", public=["count"])
TRIAL_WITHOUT_SCORE = at_line(
    "trial-without-score",
    _PAIR + "has no score in {scores}{others}. That file may be cut short, or have its ids in "
    "another order. For a comparison that failed, write the score nan.",
)
TRIAL_WITH_TWO_LABELS = at_line(
    "trial-with-two-labels", _PAIR + "has two labels{others}. Keep the right one."
)
SCORE_WITHOUT_TRIAL = at_line(
    "score-without-trial",
    _PAIR + "has a score but no trial of its own in {key}{others}. That file may be cut short. If "
    "not, remove the extra scores.",
)
TRUE_PAIR_WITHOUT_SCORE = at_line(
    "true-pair-without-score",
    _PAIR + "has no score in {scores}{others}. That file may be cut short. For a comparison that "
    "failed, write the score nan.",
)
UNLISTED_TRUE_PAIR = at_line(
    "unlisted-true-pair",
    _PAIR + "is not in {key}, though other true pairs make them one person's{others}. List every "
    "mated pair, or pass `same_samples=True` if each is listed one way round.",
)

# Lists of scores

NO_IMPOSTOR_LIST = Message(
    "no-impostor-list",
    "{path} is one list of scores. If they are the genuine ones, name the others with `impostors`.",
)
ZERO_OR_HEADER = at_line(
    "zero-or-header",
    '0 may be a score, or the header that pandas writes. Remove the line, or pass `format="lists"` '
    "to keep it as a score.",
)
EMPTY_OR_FAILED = at_line(
    "empty-row-or-failure",
    '"" may be an empty row, or a failed comparison as pandas writes it. Delete the line, or write '
    "nan.",
)

# Embeddings

EMBEDDINGS_WITH_FAILED_VALUE = Message(
    "failed-value-for-embedding-file",
    "Embeddings have no failed value. Fill a failed sample's vector with NaN.",
)
POLARITY_OF_METRIC = Message(
    "polarity-against-stored-metric",
    "The metric of these embeddings gives a {polarity}.",
    public=["polarity"],
)
NO_VECTOR_COLUMNS = Message(
    "no-vector-columns", "{path} has no columns of numbers to be the vectors."
)
NO_SUBJECT_COLUMN = Message(
    "embeddings-without-subject-column",
    'Name the column of subjects in {path} with columns={{"subject": NAME}}: {columns}.',
    shell="Name the column of subjects in {path} with --column subject=NAME: {columns}.",
)
AMBIGUOUS_FIRST_COLUMN = at_line(
    "ambiguous-first-column",
    "the first column could hold subjects or be part of the vectors. Add a header, such as "
    "subject,e0,e1 or e0,e1,e2.",
)

# NumPy's files

DAMAGED_NUMPY_FILE = Message(
    "damaged-numpy-file",
    "{path} is a NumPy .npy file that is damaged or cut short ({reason}). Save or copy it again.",
)
SEVERAL_MATRICES = Message(
    "npz-several-matrices",
    "Choose one of the matrices with `score_column`: {names}. If they are embeddings, say which "
    "are the probes and the references with `columns`.",
)
WHICH_SUBJECTS = Message(
    "npz-which-subjects",
    "Are any of these the subjects: {names}? Say which, with {options}, or leave them out of the "
    "archive.",
)
WHICH_SUBJECTS_AND_KIND = Message(
    "npz-which-subjects-and-kind",
    'Are any of these the subjects: {names}? If the rows are embeddings, pass `metric="cosine"` '
    "and {for_embeddings}. For a score matrix, say which, with {options}, or leave them out of the "
    "archive.",
)
# The options that those two suggest.
SUBJECTS_OF_BOTH_SIDES = Message(
    "option-subjects-of-both-sides",
    'columns={{"subject": "{name}"}}',
    shell="--column subject={name}",
)
SUBJECTS_OF_ONE_SIDE = Message(
    "option-subjects-of-one-side",
    'columns={{"{side}_subject": "{name}"}} and `{other_side}_subjects=FILE`',
    public=["side", "other_side"],
    shell="--column {side}_subject={name} --{other_side}-subjects FILE",
)
SUBJECTS_OF_EACH_SIDE = Message(
    "option-subjects-of-each-side",
    'columns={{"probe_subject": NAME, "reference_subject": NAME}}',
    shell="--column probe_subject=NAME --column reference_subject=NAME",
)
SUBJECTS_OF_EACH_OR_BOTH = Message(
    "option-subjects-of-each-or-both", "{each} (or {both} for both sides)"
)

# OpenBR's BEE files

NO_BEE_MASK = Message("no-bee-mask", "A BEE matrix needs its mask. Name it with `key`.")
NOT_BEE = Message(
    "not-a-bee-file",
    "{path} is not a BEE {kind}: line 4 must start with M{letter}. The scores come first, and "
    "`key` names the mask.",
    public=["kind", "letter"],
)
BEE_SIZE = Message(
    "bee-size",
    "{path} has {found:,} bytes of values, and line 4 promises {expected:,}. It is damaged or cut "
    "short: copy it again.",
    public=["found", "expected"],
)
BEE_MASK_SHAPE = Message(
    "bee-mask-shape", "{path} has the shape {found}, not {expected}.", public=["found", "expected"]
)
BEE_IGNORED_DIAGONAL = Message(
    "bee-ignored-diagonal",
    "{path} ignores the diagonal, as when one set of samples is compared with itself. Pass "
    "`same_samples=True` or `same_samples=False`.",
)
BEE_UNKNOWN_VALUE = Message(
    "bee-unknown-mask-value",
    "{path}: row {row:,}, column {column:,} is not ff (genuine), 7f (impostor) or 00 (ignored).",
    public=["row", "column"],
)
BEE_CONTRADICTION = Message(
    "bee-mask-contradiction",
    "{path}: row {row:,}, column {column:,} is an impostor pair, but genuine pairs make it one "
    "person's.",
    public=["row", "column"],
)

# NIST's BSSR1

UNKNOWN_FOLDER = Message(
    "unknown-score-folder",
    "{path} is a folder, but not a store, a Parquet table or a subset of BSSR1. Name the score "
    "files.",
)
CHOOSE_BSSR1_MATCHER = Message(
    "bssr1-choose-matcher", "Choose a matcher of {path} with `score_column`: {matchers}."
)
BSSR1_FILE_OUTSIDE = Message(
    "bssr1-file-outside", "{path} names {name}, which is outside {folder}."
)
DAMAGED_XML = Message("bssr1-damaged-xml", "{path} is damaged or cut short: {reason}.")
NO_SIGNATURES = Message(
    "bssr1-no-signatures", "{path} must list signature elements with a name and a subject_id."
)
BSSR1_LINE_COUNT = at_line(
    "bssr1-line-count",
    "expected a header, the count {count}, that many scores and a footer, not {found:,} lines. The "
    "file may be cut short.",
    public=["count", "found"],
)
