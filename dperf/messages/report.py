"""The notes and errors of the report."""

from dperf.messages import Message

# What the report was given

NOT_HTML = Message(
    "report-not-html",
    "{path}: a report's name must end in .html. For a PDF, print it from a browser.",
)
NOT_OUR_REPORT = Message(
    "report-not-our-file",
    "{path} exists, and is not a report as dperf wrote it. Choose another name, or replace it "
    "with `overwrite=True`.",
)
OPTION_NEEDS_SCORES = Message(
    "report-option-needs-scores",
    "The option `{option}` is for scores, not for finished results. Leave it out.",
    public=["option"],
)
NOTHING_TO_REPORT = Message(
    "report-nothing-to-report",
    "There is nothing to report. Give scores, or results of dperf's analyses.",
)

# What it leaves out

PREDICTION_LEFT_OUT = Message(
    "report-prediction-left-out", "Prediction for larger galleries is left out. {reason}"
)
NO_SEARCHES = Message(
    "report-no-searches", "A prediction needs searches, and these scores form none."
)
NO_SEARCHES_BECAUSE = Message("report-no-searches-because", NO_SEARCHES.text + " {reason}")
TEST_TOO_SMALL = Message(
    "report-test-too-small",
    "Predictions are validated only from tests of at least {people} people in a gallery of at "
    "least {gallery}. Ask with `gallery_sizes` to have one all the same.",
    public=["people", "gallery"],
)
CELL_FAILED = Message("report-cell-failed", "This part of the sweep failed.")
UNCODED_LEFT_OUT = Message(
    "report-uncoded-left-out",
    "Some notes or errors are left out. They were recorded as plain text, so dperf cannot tell "
    "whether they name people or files. The lab's own results have them in full.",
)
HALF_OF_DEDUPLICATION = Message(
    "report-half-of-deduplication",
    "De-duplication needs both `population` and `duplicate_rate`. Give both, or neither.",
)
