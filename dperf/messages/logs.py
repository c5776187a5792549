"""The notes and errors of decision logs."""

from dperf.messages import Message

# Sources

NO_LOGS = Message("no-logs", "Give at least one log.")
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
SCORES_NEED_THRESHOLD = Message(
    "scores-need-threshold", "With scores, give the value at which the device matches: `threshold`."
)
ALREADY_READ = Message(
    "log-already-read",
    "`where` and `columns` apply when a table is read, and this one has been read already. Give "
    "them to dperf.load or dperf.read_log.",
)
EMPTY_LOG = Message("log-has-no-rows", "The log has no rows, so there is no rate to measure.")
OPTION_NEEDS_SCORES = Message(
    "log-takes-no-such-option",
    "`{option}` needs scores. A log holds the decisions at one threshold, and no searches.",
    public=["option"],
)
TOO_MANY_ROWS = Message(
    "log-too-long", "A log can have up to {most:,} rows. Give counts.", public=["most"]
)

# The `where` of the errors below.
ROW_OF_LOG = Message("row-of-log", "Row {row:,} of the log", public=["row"])
LINE_OF_LOG = Message("line-of-log", "{path}, line {line:,}", public=["line"])

# Columns

DUPLICATE_COLUMN = Message(
    "log-duplicate-column", "The log has two columns named {name}. Rename one."
)
UNKNOWN_ROLE = Message(
    "log-unknown-role",
    "`columns` names the role {role}, but those of a log are: {roles}.",
    public=["roles"],
)
_COLUMNS_NEEDED = (
    "The log has no column named {missing}; it has {found}. It needs subject, or probe_subject and "
    "reference_subject. It also needs errors and attempts or, for one row an attempt, one decision "
    "(accept or reject) or error (0 or 1). "
)
MISSING_COLUMNS = Message(
    "log-missing-columns",
    _COLUMNS_NEEDED + "Give other names in `columns`. For scores, pass the result of dperf.load, "
    "with a threshold.",
    public=["missing"],
    shell=_COLUMNS_NEEDED + "Give other names with --column ROLE=NAME. For scores, give "
    "--threshold.",
)
UNNAMED_DECISIONS = Message(
    "log-unnamed-decisions",
    "The log has no column named decision. If {name} holds the device's decisions, pass "
    '`columns={{"decision": "{name}"}}`.',
)
COLUMN_IN_NO_TABLE = Message(
    "column-in-no-table", "`columns` names {name}, but no table has such a column. {tables}"
)
COLUMNS_OF_TABLE = Message("columns-of-table", "{table} has: {names}.")
NO_SUCH_GROUP = Message(
    "log-no-such-group", "The log has no column {by} to group by. It has: {known}.", public=["by"]
)

# Cells

MISSING_ID = Message("log-missing-id", "{where}: {column} is missing.")
RESPELT_IDS = Message(
    "log-respelt-ids",
    "The ids {first!r} and {second!r} differ only in padding, letter case or spaces. Write one "
    "person's id one way, or give two people plainly different ids.",
)
UNKNOWN_WORD = Message(
    "log-unknown-word",
    "{where}: {column} is {cell}, but must say {words}. Mend it, choose rows with `where`, or "
    "rename the column if it means something else.",
    public=["words"],
)
KIND_CONTRADICTS_IDS = Message(
    "log-kind-contradicts-ids",
    "{where} is marked {kind}, but compares {probe} with {reference}. Mend the mark or the ids. "
    "For two fingers or eyes of one person, add probe_instance and reference_instance.",
    public=["kind"],
)
BAD_COUNT = Message(
    "log-bad-count",
    "{where}: {column} is {cell}, but must be a whole number from {least} to {most:,}, in plain "
    "digits. Mend the row or remove it.",
    public=["least", "most"],
)
MORE_ERRORS_THAN_ATTEMPTS = Message(
    "log-more-errors-than-attempts",
    "{where}: there are more errors ({errors:,}) than attempts ({attempts:,}). Check that the two "
    "columns are not swapped, and that neither is a running total.",
)
UNCLEAR_OUTCOME = Message(
    "log-unclear-outcome",
    "{where}: {column} is {cell}, which does not say whether the device erred. Write one of "
    "{words}, FTA or FTE. If yes, 1 or pass means that the device accepted, name the column as "
    "the decision in `columns`.",
    public=["words"],
)
FAILURES_AMONG_COUNTS = Message(
    "log-failures-among-counts",
    "{where} reports a failure beside the counts of several attempts, and does not say whether "
    "they include it. Give each failure a row of its own, or one row for every attempt.",
)
EVERY_REJECT_FAILED = Message(
    "log-every-reject-failed",
    "{column} reports a failure for every impostor or attack that was not accepted. If it only "
    'repeats the decision, pass columns={{"outcome": ""}}.',
    shell="{column} reports a failure for every impostor or attack that was not accepted. If it "
    "only repeats the decision, pass --column outcome=.",
)

SEVERAL_MATCHERS = Message(
    "log-of-several-matchers",
    "The same people are tested with each {name} ({values}), so one rate would be that of none. "
    'Choose one with where={{"{name}": "{first}"}}. To pool them, pass '
    'columns={{"matcher": ""}}.',
    shell="The same people are tested with each {name} ({values}), so one rate would be that of "
    "none. Choose one with --where {name}={first}. To pool them, pass "
    "--column matcher=.",
)

# Totals

LABELLED_TOTALS = Message(
    "log-labelled-totals",
    "{where} is a row of totals, not a person. Remove it, or give the person another id.",
)
UNLABELLED_TOTALS = Message(
    "log-unlabelled-totals", "{where} holds the totals of the rows above it. Remove it."
)
ATTEMPTS_ARE_NUMBERS = Message(
    "log-attempts-are-numbers",
    "attempts rises by one a row, as if it numbers the attempts or is their running total. If each "
    "row is one attempt, remove that column.",
)
ATTEMPTS_ARE_TOTALS = Message(
    "log-attempts-are-totals",
    "attempts equals each person's number of rows, as if it is their total. If each row is one "
    "attempt, remove that column. If the rows are counts, add up each person's into one.",
)
RUNNING_TOTALS = Message(
    "log-running-totals",
    "{where}: attempts goes {values} and on, as a running total does. Give each row only its own "
    "errors and attempts.",
    public=["values"],
)

# Transactions

TRANSACTION_REUSED = Message(
    "log-transaction-reused",
    "{where}: this transaction is accepted here, and again after the same person's other "
    "transactions. If their numbers start afresh, add a column named session or attempt.",
)
TRANSACTIONS_IN_SOME_LOGS = Message(
    "transactions-in-some-logs",
    "One log has transactions for {rate} and another has only attempts, which are not the same "
    "rate. Give every such log a column named transaction.",
    public=["rate"],
)
RETRIES_ARE_TRANSACTIONS = Message(
    "log-retries-are-transactions",
    "The attempts that {column} numbers end at each success, so each series is one transaction.",
)

# Order

NEWEST_FIRST = Message(
    "log-newest-first", "The log runs newest first by {column}, so it was read from the oldest."
)
NEWEST_DAY_FIRST = Message(
    "log-newest-day-first",
    "The log runs newest first by {column}, which does not show the order of the people who share "
    "a date. A test takes people as they arrived, so put the oldest first.",
)
PUT_IN_ORDER = Message("log-put-in-order", "The rows were put in the order of {column}.")
AMBIGUOUS_DATES = Message(
    "log-ambiguous-dates",
    "The rows are not in the order of {column}, whose dates may be day first or month first. Write "
    "them as 2026-03-02, or put the oldest row first.",
)
AMBIGUOUS_ORDER_OF_FILES = Message(
    "log-ambiguous-order-of-files",
    "The dates may be day first or month first, and the order of the logs depends on which. Write "
    "them as 2026-03-02, or as 02.03.2026 with the day first.",
)
DATES_IN_TWO_ORDERS = Message(
    "log-dates-in-two-orders",
    "Some logs seem to have the day first in their dates and others the month, so their order is "
    "in doubt. Write all dates as 2026-03-02.",
)
UNREADABLE_DATES = Message(
    "log-unreadable-dates",
    "No one order of day and month makes dates of all the cells of {column}. Dates with dots must "
    "be day first. Mend any that is no date, or write them as 2026-03-02.",
)
_PUT_IN_ORDER = (
    "A test that may stop early takes people as they arrived. Put the rows back in that order, or "
    "add a column named time."
)
SORTED_BY_ERRORS = Message(
    "log-sorted-by-errors",
    "The log is sorted by its outcomes: the errors of its {people:,} people run in order from "
    "{first:,} to {last:,}. " + _PUT_IN_ORDER,
    public=["people", "first", "last"],
)
ERRORS_GATHERED = Message(
    "log-errors-gathered",
    "{where}: the error rate is {before:.2%} up to here and {after:.2%} from here on, which is no "
    "chance. The log seems sorted or grouped by its outcomes. " + _PUT_IN_ORDER,
    public=["before", "after"],
)
RUN_OF_ERRORS = Message(
    "log-run-of-errors",
    "{where}: {rows:,} rows in a row are errors, apart from their people's other rows. The log "
    "seems sorted by its outcomes. " + _PUT_IN_ORDER,
    public=["rows"],
)

# What does not count as it stands

OTHER_INSTANCES_LEFT_OUT = Message(
    "log-other-instances",
    "Rows that compare two fingers or eyes of one person are left out: {rows:,}.",
    public=["rows"],
)
FAILURES_TO_ENROL_LEFT_OUT = Message(
    "log-failures-to-enrol",
    "Rows of a failure to enrol count only in its own rate: {rows:,}.",
    public=["rows"],
)
FAILURES_ARE_MISSES = Message(
    "log-failures-are-misses",
    "Genuine attempts that failed to acquire or to compare count as rejected: {rows:,}.",
    public=["rows"],
)
FAILURES_LEFT_OUT = Message(
    "log-failures-left-out",
    "Impostor and attack attempts that failed to acquire or to compare are left out: {rows:,}.",
    public=["rows"],
)

# Copied rows, and columns that may have a role

COPIED_ROWS = Message(
    "log-with-copied-rows",
    "Some attempts would count twice: {evidence}. Remove the copies. If each row is an attempt of "
    'its own, pass `columns={{"duplicate": ""}}`.',
)
COPIED_END_TO_END = Message(
    "log-copied-end-to-end",
    "the log is its first {rows:,} rows {copies} times over",
    public=["rows", "copies"],
)
COPIED_ROW_BY_ROW = Message(
    "log-copied-row-by-row", "every row is written {copies} times running", public=["copies"]
)
COPIED_VALUES = Message(
    "log-copied-values", "many rows repeat an earlier one, even in {name} ({where})"
)
_SAY_WHAT_IT_MARKS = (
    'If yes is a genuine attempt, pass `columns={{"mated": "{name}"}}`; if it is an impostor\'s, '
    '`columns={{"impostor": "{name}"}}`. If the column names attacks, pass '
    '`columns={{"species": "{name}"}}`. If all these attempts are genuine, pass '
    '`columns={{"class": ""}}`.'
)
MAY_NAME_IMPOSTORS = Message(
    "log-column-may-name-impostors",
    "The column {name} may say which attempts are those of impostors. " + _SAY_WHAT_IT_MARKS,
)
ERRORS_GO_WITH_COLUMN = Message(
    "log-errors-go-with-a-column",
    "Where {name} is {values}, {rate:.0%} of the attempts were rejected, against {other_rate:.1%} "
    "elsewhere, as if they were impostors or attacks. " + _SAY_WHAT_IT_MARKS,
    public=["rate", "other_rate"],
)
MAY_NAME_SPECIES = Message(
    "log-column-may-name-species",
    "Most attempts that have a {name} were rejected, as if they were attacks. If they are, pass "
    '`columns={{"species": "{name}"}}`. If they are genuine, pass `columns={{"species": ""}}`.',
)
