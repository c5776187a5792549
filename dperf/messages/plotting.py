"""The notes and errors of plots."""

from dperf.messages import Message

# What a plot was given

SWEEP_SELECTION = Message(
    "plot-sweep-selection",
    "This is a selection from a sweep. Pass the sweep's tree, or one of its nodes.",
)
LOST_ATTRS = Message(
    "plot-lost-attrs", "This Dataset is neither scores nor a result: it has lost its attrs."
)
NOT_A_RESULT = Message(
    "plot-not-a-result",
    "Expected a result or scores, or a dict of them by name, not this {type}. "
    "To read a file, use dperf.load.",
    public=["type"],
)
WRONG_KIND = Message(
    "plot-wrong-kind",
    "This plot shows what {functions} returns, and was given: {given}.",
    public=["functions", "given"],
)
NO_FPIR = Message(
    "plot-no-fpir", "This result has no FPIR. Call dperf.identification with `fpir=0.01`."
)
NO_GROUP_FIELD = Message(
    "plot-no-group-field",
    "This result has no {field} by group. Its notes say what was left out.",
    public=["field"],
)
NO_POOL_SIZES = Message(
    "plot-no-pool-sizes",
    "This study has no pool sizes. Give it predictors such as "
    'dperf.Predictor("binomial", pool=600).',
)

# Image files

UNKNOWN_IMAGE_FORMAT = Message(
    "plot-unknown-image-format",
    "{path}: a plot's name must end in one of {suffixes}.",
    public=["suffixes"],
)
NOT_OUR_IMAGE = Message(
    "plot-not-our-image", "{path} exists, and dperf did not draw it. Choose another name."
)
TOO_MANY_FIGURES = Message(
    "plot-too-many-figures",
    "Only the first {drawn} of {total:,} figures are drawn.",
    public=["drawn", "total"],
)
MISSING_CHARACTERS = Message(
    "plot-missing-characters",
    "The plot's font lacks some characters of the names. An .svg file shows them.",
)
