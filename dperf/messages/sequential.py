"""The notes and errors of sequential tests."""

from dperf.messages import Message

# Options

RATE_TOO_SMALL = Message(
    "sequential-rate-too-small",
    "`{name}` must be at least {least:g}, not {value:g}.",
    public=["name", "least", "value"],
)
NOT_FROM_ZERO_TO_ONE = Message(
    "model-value-out-of-range", "{name} must be from 0 to 1, not {value!r}.", public=["name"]
)
ACCEPTABLE_NOT_BELOW_LIMIT = Message(
    "acceptable-not-below-limit",
    "acceptable ({acceptable:g}) must be below limit ({limit:g}): it is the rate at which a device "
    "should pass. Half the limit is usual.",
    public=["acceptable", "limit"],
)
ACCEPTABLE_TOO_NEAR_LIMIT = Message(
    "acceptable-too-near-limit",
    "`acceptable` is too near `limit` for any number of people. Lower it.",
)
COUNT_OF_ACCEPTABLE_RATES = Message(
    "count-of-acceptable-rates",
    "Give from 1 to {most} acceptable rates, not {count}.",
    public=["most", "count"],
)
RISKS_TOO_LARGE = Message(
    "risks-too-large",
    "`alpha` + `beta` must be below 1, not {total:g}. They are the risks of a wrong pass and of a "
    "wrong fail, such as 0.05 and 0.10.",
    public=["total"],
)
BAD_GUARD = Message(
    "bad-guard",
    "`guard` is a share of people, such as 0.02. It must be 0, or from {least:g} to below 1; not "
    "{value!r}.",
    public=["least"],
)
TEST_NEEDS_ASSUMPTION = Message(
    "test-needs-assumption",
    'Only the robust test can do without an assumption. Use `test="robust"`.',
)
BAD_LOOKS = Message(
    "bad-looks",
    "`looks` must be a count, or up to {most} shares of the full size that rise to 1 in steps of "
    "{step:g} or more, such as [0.5, 0.75, 1]; not {looks!r}.",
    public=["most", "step"],
)

# Logs and scores

NEITHER_LOG_NOR_SCORES = Message(
    "neither-log-nor-scores",
    "Expected a log (a DataFrame or a file) or scores, not this {kind}.",
    public=["kind"],
)
LOG_TAKES_NO_THRESHOLD = Message(
    "log-takes-no-threshold",
    "A log holds decisions already, so it takes no threshold or true rate. For scores, pass the "
    "result of dperf.load or dperf.from_pairs.",
    shell="A log holds decisions already, so it takes no threshold or true rate.",
)
SCORES_NEED_ERROR = Message(
    "scores-need-error", 'With scores, say which rate to test: `error="fnmr"` or `error="fmr"`.'
)
SCORES_NEED_THRESHOLD = Message(
    "scores-need-threshold", "With scores, give the value at which the device matches: `threshold`."
)
THRESHOLD_AND_TRUE_RATE = Message(
    "threshold-and-true-rate", "Give `threshold` or `true_rate`, not both."
)

# The `where` of the errors below.
ROW_OF_LOG = Message("row-of-log", "Row {row:,} of the log", public=["row"])
LINE_OF_LOG = Message("line-of-log", "{path}, line {line:,}", public=["line"])

TOO_MANY_ROWS = Message(
    "log-too-long",
    "A log can have {most:,} rows, not {rows:,}. Give counts.",
    public=["most", "rows"],
)
DUPLICATE_COLUMN = Message(
    "log-duplicate-column", "The log has two columns named {name}. Rename one.", public=["name"]
)
_COLUMNS_NEEDED = (
    "The log has no column named {missing}; it has {found}. It needs subject (FNMR) or "
    "probe_subject and reference_subject (FMR), with errors and attempts, or with error (0 or 1) "
    "for one row an attempt. "
)
MISSING_COLUMNS = Message(
    "log-missing-columns",
    _COLUMNS_NEEDED + "For scores, pass the result of dperf.load, with error and threshold.",
    public=["missing"],
    shell=_COLUMNS_NEEDED + "For scores, give --error and --threshold.",
)
MISSING_ID = Message("log-missing-id", "{where}: {column} is missing.", public=["column"])
MATED_ROW = Message(
    "log-mated-row",
    "{where} is mated: it compares {subject} with the same person. Leave mated rows out of an FMR "
    "log. An FNMR log has one column named subject.",
)
BAD_COUNT = Message(
    "log-bad-count",
    "{where}: {column} is {cell}, but must be a whole number from {least} to {most:,}. Mend the "
    "row or remove it.",
    public=["column", "least", "most"],
)
MORE_ERRORS_THAN_ATTEMPTS = Message(
    "log-more-errors-than-attempts",
    "{where}: there are more errors ({errors:,}) than attempts ({attempts:,}). Check that the two "
    "columns are there and not swapped.",
)
UNCLEAR_OUTCOME = Message(
    "log-unclear-outcome",
    "{where}: {column} is {cell}, which does not say whether the device erred. Write one of "
    "{words}; or give a column named error, with 1 where the device was wrong and 0 elsewhere.",
    public=["column", "words"],
)
LABELLED_TOTALS = Message(
    "log-labelled-totals",
    "{where} is a row of totals, not a person. Remove it, or give the person another id.",
)
UNLABELLED_TOTALS = Message(
    "log-unlabelled-totals", "{where} holds the totals of the rows above it. Remove it."
)
ATTEMPTS_ARE_NUMBERS = Message(
    "log-attempts-are-numbers",
    "attempts rises by one a row, as if it numbers the attempts. If each row is one attempt, "
    "remove that column.",
)
ATTEMPTS_ARE_TOTALS = Message(
    "log-attempts-are-totals",
    "attempts equals each person's number of rows, as if it is their total. If each row is one "
    "attempt, remove that column. If the rows are counts, add up each person's into one.",
)
NEWEST_FIRST = Message(
    "log-newest-first",
    "The log runs newest first: {column} goes from {first} back to {last}. A test takes people as "
    "they arrived, so put the oldest first.",
)
NOT_RETRIES = Message(
    "log-not-retries",
    "{where}: the attempts went on after a success, so they are not retries and "
    '`protocol="{protocol}"` cannot read them. Give one row an attempt and use '
    '`protocol="first-attempts"`, or use another protocol.',
    public=["protocol"],
)
SEPARATED_RETRY = Message(
    "log-separated-retry",
    "{where}: someone whose attempts had all failed comes back after other rows. If that is a "
    "retry, move it beside their earlier attempts. If it is a new transaction, remove it.",
)
TOO_MANY_DISTINCT_COUNTS = Message(
    "too-many-distinct-counts",
    "The beta-binomial test takes up to {most:,} different counts of errors and attempts. Give one "
    "row of totals for each person or pair.",
    public=["most"],
)

# What a test assumes. Each ASSUMES_ message is the `statement` of an ASSUMPTION.

ASSUMPTION = Message("assumption", "{name}: {statement}", public=["name"])
ASSUMES_RANDOM_ARRIVAL = Message(
    "assumes-random-arrival",
    "the risks hold for any population from which people arrive at random.",
)
ASSUMES_NOTHING_OF_PAIRS = Message(
    "assumes-nothing-of-pairs",
    "only pairs with no person in common count, so any population will do.",
)
ASSUMES_NORMAL = Message(
    "assumes-normal", "people arrive at random, and enough of them for a normal approximation."
)
_OF_HETEROGENEITY = (
    "people's own false match rates have a standard deviation of about {variation:.1f} times their "
    "mean, or the log shows more. "
)
ASSUMES_HETEROGENEITY = Message(
    "assumes-heterogeneity",
    _OF_HETEROGENEITY
    + "A rare group that matches many others and has not yet appeared would break this.",
    public=["variation"],
)
ASSUMES_WITH_GUARD = Message(
    "assumes-heterogeneity-with-guard",
    _OF_HETEROGENEITY
    + "No pass comes before a group of {percent:g}% of people who match many others would have "
    "appeared.",
    public=["variation", "percent"],
)
_INDEPENDENT_AND_BETA = (
    "are independent and their rates follow a beta distribution. Real data can break this, and "
    "then bad devices pass too often."
)
ASSUMES_BETA_PEOPLE = Message("assumes-beta-people", "people " + _INDEPENDENT_AND_BETA)
ASSUMES_BETA_PAIRS = Message(
    "assumes-beta-pairs", "pairs, even those that share a person, " + _INDEPENDENT_AND_BETA
)
_OF_UNEQUAL_ATTEMPTS = (
    "each error bought at most one more attempt, or everyone was planned the same number, or worse "
    "people did not make fewer."
)
ASSUMES_ONLY_OF_ATTEMPTS = Message(
    "assumes-only-of-attempts", "people arrive at random, and " + _OF_UNEQUAL_ATTEMPTS
)
ASSUMES_ALSO_OF_ATTEMPTS = Message(
    "assumes-also-of-attempts", "{of_people} Also, " + _OF_UNEQUAL_ATTEMPTS
)

# Verdicts

FAILED_AT_MAXIMUM = Message(
    "failed-at-maximum",
    "The device had not passed by the maximum size, so it fails. That keeps the risk of a wrong "
    "pass, but an acceptable device fails this way more often than beta.",
)
MAXIMUM_BELOW_GUARD = Message(
    "maximum-below-guard",
    "No device can pass within {maximum:,} people: it takes {needed:,} for a group of {percent:g}% "
    "to have appeared. Raise `max_subjects`, or name a larger group with `guard`.",
    public=["maximum", "needed", "percent"],
)
WAITS_FOR_GUARD = Message(
    "waits-for-guard",
    "The error rate is low enough so far. A pass also needs {needed:,} people as probes and as "
    "references, so that a group of {percent:g}% who match many others would have appeared.",
    public=["needed", "percent"],
)
NO_VERDICT_AT_LAST_LOOK = Message(
    "no-verdict-at-last-look",
    "The last look is over, and the unequal attempts left it without a verdict. More people will "
    "not change that.",
)
_IF_PLANNED = 'If their number was set before their outcomes, `protocol="planned"` is quicker.'
FIRST_ATTEMPTS_TESTED = Message(
    "first-attempts-tested", "Attempts differ, so the first attempts are tested. " + _IF_PLANNED
)
UNEQUAL_ATTEMPTS = Message(
    "unequal-attempts",
    "Attempts differ and the counts do not say why, so the test allows for retries and for "
    "stopping after an error. " + _IF_PLANNED,
)
LEFT_OUT = Message(
    "visits-left-out",
    "left out: {visits}, with {errors} in {attempts}",
    public=["visits", "errors", "attempts"],
)
FIRST_VISITS_ONLY = Message(
    "first-visits-only",
    "Only the first visit of each person or pair is evidence ({left_out}). If those rows belong to "
    "the first visit, put them beside it.",
)
LAST_VISIT_OPEN = Message(
    "last-visit-open",
    "The last person or pair counts once another starts, or with `complete=True`.",
)

# Plans

PLAN_TAKES_PAIRS_AS_INDEPENDENT = Message(
    "plan-takes-pairs-as-independent",
    "The fixed sizes and beta-binomial take pairs to be independent. Pairs that share a person are "
    "not, so their real risks are higher than planned.",
)
PLANNED_ASSUMPTION = Message("planned-assumption", "The robust test's assumption is {assumption}")
RATES_SCALED = Message(
    "rates-scaled",
    "Errors this rare were simulated at a higher rate, and the sizes scaled to match.",
)
PLANNED_RUNS_CUT_OFF = Message(
    "planned-runs-cut-off",
    "Some simulated tests were cut off without a verdict. Quantiles that fall among them are "
    "missing.",
)
TOO_MUCH_TO_SIMULATE = Message(
    "too-much-to-simulate",
    "These runs would take about {units:,} people or pairs in all, and up to {most:,} can be "
    "simulated. Pass `runs={runs}` or fewer.",
    public=["units", "most", "runs"],
)
TOO_NEAR_TO_SIMULATE = Message(
    "too-near-to-simulate",
    "An acceptable rate is too near the limit to simulate: it has fixed sizes only.",
)

# Simulations

MODEL_TAKES_NO_THRESHOLD = Message(
    "model-takes-no-threshold",
    "A BetaBinomial has its own rate and no end, so it takes no threshold, true_rate or "
    "replace=False.",
    shell="A model has its own rate and no end, so it takes no --threshold or --no-replace.",
)
MODEL_MAKES_NO_RETRIES = Message(
    "model-makes-no-retries",
    "A beta-binomial model makes no retries. Leave out `protocol`, or give a log.",
)
EMPTY_LOG_HAS_NOBODY = Message(
    "empty-log-has-nobody", "The log is empty, so there is nobody to draw."
)
RUNS_TOO_LONG = Message(
    "runs-too-long",
    "A test of fixed size would need {size:,} comparison pairs, and a simulation takes on up to "
    "{most:,}. Use `dperf.sequential.plan`, or a lower acceptable rate.",
    public=["size", "most"],
)
SIMULATED_ASSUMPTION = Message("simulated-assumption", "The test's assumption is {assumption}")
PAIRS_DRAWN_INDEPENDENTLY = Message(
    "pairs-drawn-independently",
    "Each pair is drawn as if it had two people of its own. A real test, where pairs share people, "
    "needs more pairs and has other risks.",
)
RUNS_CUT_OFF = Message(
    "runs-cut-off",
    "Undecided runs reached {most:,} pairs. Quantiles that fall among them are missing.",
    public=["most"],
)
RUNS_USED_EVERYONE = Message(
    "runs-used-everyone",
    "Undecided runs used everyone. Quantiles that fall among them are missing.",
)

# Correlations

EMPTY_LOG_HAS_NO_CORRELATION = Message(
    "empty-log-has-no-correlation", "The log is empty, so it shows no correlation."
)
ATTEMPTS_NOT_NUMBERED = Message(
    "attempts-not-numbered",
    "Counts do not number the attempts, so xi_1 and xi_2 are their common mean.",
)
CORRELATION_MISSING = Message(
    "correlation-missing",
    "A correlation is missing where the log has no two such decisions, or no errors.",
)
