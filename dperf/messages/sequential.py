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

SCORES_NEED_ERROR = Message(
    "scores-need-error", 'With scores, say which rate to test: `error="fnmr"` or `error="fmr"`.'
)
THRESHOLD_AND_TRUE_RATE = Message(
    "threshold-and-true-rate", "Give `threshold` or `true_rate`, not both."
)
GENUINE_AND_IMPOSTOR_ROWS = Message(
    "log-of-both-rates",
    "{where} is mated: it compares {subject} with the same person. The log has {genuine:,} such "
    "rows and {impostor:,} of impostors. Say "
    'which rate to test, with `error="fnmr"` or `error="fmr"`.',
    public=["genuine", "impostor"],
)
LOG_OF_OTHER_RATE = Message(
    "log-of-other-rate",
    'The log has no rows for `error="{error}"`. Its rows are those of {other}.',
    public=["error", "other"],
)
ONLY_ATTACKS = Message(
    "log-of-only-attacks",
    "Every row is an attack, which is in neither FNMR nor FMR. For IAPAR, use `dperf.evaluate`.",
)
IMPOSTORS_WITHOUT_REFERENCES = Message(
    "log-impostors-without-references",
    "The impostor attempts name only one person each. A test of FMR needs both, since pairs that "
    "share a person are not independent. Give probe_subject and reference_subject.",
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
FIRST_ATTEMPTS_TESTED = Message(
    "first-attempts-tested",
    "Attempts go on only until a success, so the first attempts are tested. For the rate of whole "
    'transactions, use `protocol="transactions"`.',
)
UNEQUAL_ATTEMPTS = Message(
    "unequal-attempts",
    "Some people made more attempts than others. All are tested, with allowance for retries and "
    "for stopping after an error. "
    'If their number was set before their outcomes, `protocol="planned"` is '
    'quicker. If it was not, `protocol="first-attempts"` may be.',
)
LEFT_OUT = Message(
    "visits-left-out",
    "left out: {visits}, with {errors} in {attempts}",
    public=["visits", "errors", "attempts"],
)
FIRST_VISITS_ONLY = Message(
    "first-visits-only",
    "A later session never revises an earlier look, so the test is of first visits ({left_out}). "
    "For the rate of all sessions, use `dperf.evaluate`.",
)
LATER_DAYS_LEFT_OUT = Message(
    "later-days-left-out",
    "A later day never revises an earlier look, so the rows of those who came back on one are left "
    "out: {rows:,}. For the rate of all days, use `dperf.evaluate`.",
    public=["rows"],
)
EARLIER_VERDICT = Message(
    "earlier-verdict",
    "{where}: from here on, earlier people have more attempts. The rows before give the verdict "
    "{verdict}, which these would revise. If you ran the test then, that verdict stands: give only "
    "those rows. If the test was planned in rounds, such as finger by finger, pass `complete=True` "
    "once the last round is over.",
    public=["verdict"],
)
ROWS_MAY_FOLLOW = Message(
    "rows-may-follow",
    "Each person's or pair's rows lie apart in the log, so {rows:,} rows are of those who may have "
    "more to come. They do not decide until they have left, or you pass `complete=True`.",
    public=["rows"],
)
LAST_VISIT_OPEN = Message(
    "last-visit-open",
    "The last person or pair counts once another starts, or with `complete=True`.",
    report="The last person or pair is not counted, as more of their attempts may follow.",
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
