"""The notes and errors of predictions and studies."""

from dperf.messages.message import Message

# Choosing predictors

NO_PREDICTOR = Message("no-predictor", "Give at least one predictor.")
UNKNOWN_PREDICTOR = Message(
    "unknown-predictor", "Unknown predictor {name!r}. Use: {known}.", public=["known"]
)
MISSPELT_PREDICTOR = Message(
    "misspelt-predictor",
    "Unknown predictor {name!r}. Did you mean {similar}? Use: {known}.",
    public=["similar", "known"],
)
UNKNOWN_OPTION = Message(
    "unknown-predictor-option",
    "{predictor} has no option {option}. It takes: {known}.",
    public=["predictor", "option", "known"],
)
REPEATED_PREDICTOR = Message(
    "repeated-predictor",
    "The predictor {predictor} is given twice. Drop one, or label them.",
    public=["predictor"],
)
OUT_OF_REACH = Message(
    "gallery-out-of-reach",
    "{predictor} can reach {reach:,} people with these {trials:,} trials, not {gallery_size:,}. "
    'Use `predictors="auto"`.',
    public=["predictor", "reach", "trials", "gallery_size"],
)

# Errors of `predict`

NOTHING_TO_PREDICT = Message(
    "nothing-to-predict", "Give a gallery size (`gallery_sizes=1e6`) or a rate (`min_rate=0.95`)."
)
CLOSED_SET_ONLY = Message(
    "closed-set-predictor",
    "{predictor} predicts closed-set rates only. For FPIR, thresholds, twins or the largest "
    'gallery, use `predictors="auto"`.',
    public=["predictor"],
)
TOO_MANY_RATES = Message(
    "too-many-predicted-rates",
    "Ask for at most {limit:,} pairs of gallery size and rank.",
    public=["limit"],
)
TOO_MANY_SOLUTIONS = Message(
    "too-many-predicted-thresholds",
    "Ask for at most {limit:,} thresholds or largest galleries.",
    public=["limit"],
)
TOO_MANY_SEARCHES = Message(
    "too-many-searches-to-model",
    "{searches:,} searches are past the tail model's limit of {limit:,}. Use fewer probes: a few "
    "thousand give a rate to within a percentage point.",
    public=["searches", "limit"],
)

# Notes of `predict`

PREDICTOR_NOTE = Message("predictor-note", "{predictor}: {note}", public=["predictor"])
LIMITED_REACH = Message(
    "limited-reach",
    "{predictor}: these trials reach a gallery of {reach:,} and no further.",
    public=["predictor", "reach"],
)
SAMPLING_ERROR_ONLY = Message(
    "interval-covers-sampling-only",
    "{predictors}: the interval covers the choice of people, but not the method's own error.",
    public=["predictors"],
)
NOT_VALIDATED = Message(
    "outside-validated-range",
    "Galleries past {limit:,} are outside the validated range, and their intervals may be too "
    "narrow. Predictions were checked for galleries up to {max_extrapolation:,} times the size "
    "tested, in tests where at least {min_people} people searched a gallery of at least "
    "{min_gallery}.",
    public=["limit", "max_extrapolation", "min_people", "min_gallery"],
)
TOO_SMALL_TO_BACKTEST = Message(
    "too-small-to-backtest",
    "A gallery of {gallery_size} is too small for a backtest.",
    public=["gallery_size"],
)

_RELAX_THE_TARGET = "Allow a higher FPIR, or search a smaller gallery."
COSINE_ABOVE_ONE = Message(
    "threshold-above-any-cosine",
    "No threshold is given where the target FPIR would take a cosine above 1. " + _RELAX_THE_TARGET,
)
DISTANCE_BELOW_ZERO = Message(
    "threshold-below-any-distance",
    "No threshold is given where the target FPIR would take a distance below 0. "
    + _RELAX_THE_TARGET,
)
UNUSABLE_THRESHOLD = Message(
    "unusable-threshold",
    "A threshold that is not usable is past every genuine score in the test, so it would reject "
    "everyone tested, and the matcher may never reach it. " + _RELAX_THE_TARGET,
)
UNRESOLVED_TARGET = Message(
    "unresolved-predicted-fpir",
    "Where FPIR is 0, the target is unresolved: the threshold only clears the best impostor in "
    "the test. Read the upper end of its interval.",
)

# `study`

TOO_FEW_TO_SPLIT = Message(
    "too-few-trials-to-split",
    "A study splits the trials in half, so it needs at least two with a mate.",
)
KEEP_PAST_IMPOSTORS = Message(
    "keep-past-impostors",
    "`keep` is {keep:,}, but some trials have only {impostors:,} impostors. Keep fewer (the "
    "published study kept a thirtieth), or leave out the shortest trials.",
    public=["keep", "impostors"],
)
KEEP_PAST_LIMIT = Message(
    "keep-past-limit",
    "Keeping {keep:,} impostors for half of {trials:,} trials is past the limit of {limit:,} "
    "scores an iteration. Keep fewer.",
    public=["keep", "trials", "limit"],
)
LIMITED_REACH_IN_STUDY = Message(
    "limited-reach-in-study",
    "{predictor}: half the trials with {keep:,} impostors reach a gallery of only {reach:,}.",
    public=["predictor", "keep", "reach"],
)

# The published methods. Their notes follow the predictor's label, in PREDICTOR_NOTE.

SMALL_POOL = Message(
    "small-binomial-pool",
    "a pool of {pool:,} impostor scores raises the prediction past a gallery of "
    "{gallery_size:,}: the binomial approximation needs {per_person} scores for each person.",
    public=["pool", "gallery_size", "per_person"],
)
CLOSE_SAMPLING = Message(
    "close-sampling",
    "neighbours that share their best impostor add almost no better one, so this returns nearly "
    "the tested gallery's rate (the close sampling effect). Do not rely on it.",
)
TOO_FEW_IMPOSTORS_KEPT = Message(
    "too-few-impostors-kept",
    "At a gallery of {gallery_size:,}, this predictor needs more of each search than the "
    "{top_k:,} best impostors that are kept. Use a smaller pool or rank.",
    public=["gallery_size", "top_k"],
)
ORDER_TOO_HIGH = Message(
    "order-statistic-too-high",
    "resample:order-{order} needs {order:,} impostors a trial, and there are at most "
    "{impostors:,}. Choose a lower order.",
    public=["order", "impostors"],
)
NO_STATISTIC = Message(
    "no-statistic",
    'Name a statistic, as in resample:order-2, or pass Predictor("resample", statistic=f).',
    shell="Name a statistic, as in resample:order-2.",
)
STATISTIC_NOT_A_FUNCTION = Message(
    "statistic-not-a-function", "statistic must be a function of (genuine, impostors), not {given}."
)
STATISTIC_SHAPE = Message(
    "statistic-shape",
    "The statistic must return a number or a vector for each of {trials:,} trials, not the shape "
    "{shape}.",
    public=["trials", "shape"],
)
STATISTIC_ALL_NAN = Message(
    "statistic-all-nan", "The statistic is NaN for every trial. Failed and absent scores are NaN."
)
