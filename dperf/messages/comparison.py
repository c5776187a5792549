"""What is said when matchers are compared or fused."""

from dperf.messages.message import Message

OF_NAMED_MATCHER = Message("of-named-matcher", "{matcher}: {problem}", public=["matcher"])

# Joining

NOT_SEVERAL_MATCHERS = Message(
    "not-several-matchers",
    'Give the scores of at least two matchers, in a dict by name, such as {{"A": a, "B": b}}.',
    shell="Give at least two matchers: several files, or `score_column` several times.",
)
TOO_MANY_MATCHERS = Message(
    "too-many-matchers",
    "There are {count:,} matchers, and the limit is {limit:,}.",
    public=["count", "limit"],
)
NO_SHARED_IDS = Message(
    "no-shared-ids",
    "The matchers have no {what} in common. They are joined by id, so give each person the same "
    "id for every matcher.",
    public=["what"],
)
NO_SHARED_MATES = Message(
    "no-shared-mates",
    "No mated pair was compared by every matcher. They are joined by id, so give each person and "
    "sample the same id for every matcher.",
)
ONLY_SOME_HAVE_IDS = Message(
    "only-some-matchers-have-ids",
    "Some matchers' scores have ids and others have none, so they cannot be joined. Give the "
    "people's ids for all of them.",
)
AMBIGUOUS_JOIN = Message(
    "ambiguous-join",
    "Some people have several {what}, and no ids tell which of one matcher's belong with which of "
    "another's. Give the samples the same ids for every matcher or, if they have no ids, list the "
    "same ones in the same order.",
    public=["what"],
)
SORTED_WITHOUT_IDS = Message(
    "sorted-without-ids",
    "The scores have no ids and are sorted, so nothing tells which belong to the same pair. Give "
    "the ids, or the scores in the order of the comparisons.",
)
ONE_SET_IN_SOME = Message(
    "one-set-in-some-matchers",
    "Some matchers compared one set of samples with itself and others did not, so they did not "
    "take the same test. Read them all with the same `same_samples`.",
)
LAYOUTS_DO_NOT_JOIN = Message(
    "layouts-do-not-join",
    "A table of pairs cannot be joined with candidate lists, or with trials whose rivals have no "
    "ids. Give that matcher's scores as a matrix or as candidate lists.",
)
TOO_LARGE_TO_JOIN = Message(
    "too-large-to-join",
    "Joining these scores pair by pair takes {count:,} rows, and the limit is {limit:,}. Give "
    "every matcher's scores as a matrix or as embeddings.",
    public=["count", "limit"],
)
NOT_SHARED = Message(
    "not-shared-by-all-matchers",
    "Only the {shared:,} {what} that every matcher has are used. That leaves out {count:,} of "
    "{matcher}'s.",
    public=["shared", "what", "count", "matcher"],
)
MASKS_JOINED = Message(
    "masks-joined", "A pair that one matcher never compared is left out for all of them."
)
JOINED_BY_POSITION = Message(
    "joined-by-position", "The {what} have no ids, so they are joined in their order.", ["what"]
)
JOINED_WITHIN_PEOPLE = Message(
    "joined-within-people",
    "The matchers share no sample ids, so each person's {what} are joined in their order.",
    public=["what"],
)

# Comparing

GALLERIES_DIFFER = Message(
    "galleries-differ",
    "The matchers searched galleries of different sizes ({sizes}), whose people are not listed. "
    "Search the same gallery with each, or give whole matrices.",
    public=["sizes"],
)
MATES_DIFFER = Message(
    "mates-differ",
    "A search has a mate for one matcher and none for another, so they did not search the same "
    "gallery. Enrol the same people for each.",
)
ONE_SET_NEEDS_PEOPLE = Message(
    "one-set-needs-people",
    "Pairs from one set of samples share their people, and these have no subject ids. Give them, "
    "or find them in the sample ids with `subject_pattern`.",
)
PREDICTOR_HAS_NO_SEARCHES = Message(
    "predictor-has-no-searches",
    'The predictor {predictor} does not predict each search, which pairing needs. Use "auto" or '
    '"tail".',
    public=["predictor"],
)
NOTHING_TO_COMPARE = Message("nothing-to-compare", "{reason} Pass `fmr` to compare FNMR.")
NO_DIFFERENCES = Message("no-differences", "No paired differences: {reason}")
NO_SUBSETS = Message("no-subsets", "No table of subsets: {reason}")
MANY_DIFFERENCES = Message(
    "many-differences",
    "Each interval holds by itself. Among {count:,} pairs of matchers, some may differ by chance.",
    public=["count"],
)

# Fusing

FUSION_NEEDS_ALL_SCORES = Message(
    "fusion-needs-all-scores",
    "Fusion needs every matcher's score for the same pairs, and {matcher} has only candidate lists "
    "or trials, whose rivals cannot be matched up. Give a matrix, a table of pairs or embeddings.",
    public=["matcher"],
)
TOO_FEW_TO_FUSE = Message(
    "too-few-to-fuse",
    "Fusion is fitted on other people than those it scores, which takes at least {least} people "
    "with mated pairs, and non-mated pairs among them. These scores have {count:,}.",
    public=["least", "count"],
)
WEIGHTS_DO_NOT_MATCH = Message(
    "weights-do-not-match", "`weights` needs one weight for each matcher: {names}."
)
BAD_WEIGHTS = Message(
    "bad-weights",
    "`weights` must be finite numbers of 0 or more, and not all 0. Distances need no minus sign.",
)
BAD_WEIGHT_FLAG = Message(
    "bad-weight-flag", "`weights` takes a number or NAME=NUMBER, once for each matcher: not {text}."
)
WEIGHTS_WITHOUT_FUSION = Message("weights-without-fusion", "`weights` needs `fuse`.")
FUSE_WITH_SHARDS = Message(
    "fuse-with-shards",
    "`fuse` takes each file as a matcher, and `shards` takes them all as one. Import each "
    "matcher's shards into a store first.",
)
FUSED_BY_FITTED_WEIGHTS = Message(
    "fused-by-fitted-weights",
    "The fused score is a weighted sum of standardised scores. Each search's weights were fitted "
    "on other people, and are on average: {weights}.",
    public=["weights"],
)
FUSED_BY_GIVEN_WEIGHTS = Message(
    "fused-by-given-weights",
    "The fused score is a weighted sum of standardised scores, with the weights: {weights}.",
    public=["weights"],
)
NESTED_SUBSETS = Message(
    "nested-subsets",
    "{count} matchers have too many subsets. The table has each one alone, and then the first "
    "two, the first three and so on.",
    public=["count"],
)
FUSE_NOT_A_LIST = Message(
    "fuse-not-a-list",
    "{place}.fuse must list two or more earlier tables of scores that sweep nothing, such as "
    '["face", "finger"].',
)

# Sweeps and plots

TOO_FEW_SOURCES = Message(
    "too-few-sources", "{place} sets matchers against each other, so it needs two or more scores."
)
RATE_NOT_COMPARED = Message(
    "rate-not-compared",
    'The result has no "{field}". FNIR needs `fpir`, FNMR needs `fmr`, and the identification rate '
    "needs scores that form searches.",
    public=["field"],
)
