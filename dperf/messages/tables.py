"""The errors of reading tables."""

from collections.abc import Collection, Iterable

from dperf.messages import Message

_MAX_QUOTED_CHARACTERS = 60
_MAX_LISTED_NAMES = 12


def quoted(cell: str) -> str:
    """A cell in quotation marks, cut short if it is long."""
    if len(cell) > _MAX_QUOTED_CHARACTERS:
        return f'"{cell[:_MAX_QUOTED_CHARACTERS]}..."'
    return f'"{cell}"'


def listed(names: Iterable[str]) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    shown = ", ".join(names[:_MAX_LISTED_NAMES])
    if len(names) > _MAX_LISTED_NAMES:
        return f"{shown} and {len(names) - _MAX_LISTED_NAMES:,} more"
    return shown


def at_line(code: str, text: str, public: Collection[str] = ()) -> Message:
    """A message about one line of a file. It takes the fields `path` and `line` as well."""
    return Message(code, "{path}, line {line:,}: " + text, public=["line", *public])


# The file as a whole

EMPTY_FILE = Message("empty-table-file", "{path} is empty.")
NO_ROWS = Message("table-without-rows", "{path} has no rows of data.")
NOT_UTF8 = Message("not-utf-8", "{path} is binary or UTF-16, not UTF-8 text. Save it as UTF-8.")
DAMAGED_TEXT = Message(
    "damaged-text-file",
    "{path} is damaged or cut short, at line {line:,} or later ({reason}). Copy it again.",
    public=["line"],
)
LINE_TOO_LONG = Message(
    "line-too-long", "{path} has a line past the limit of {mebibytes} MiB.", public=["mebibytes"]
)
UNREADABLE_PARQUET = Message(
    "unreadable-parquet", "{path} cannot be read as a Parquet table: {reason}"
)

# The header and the roles of its columns

NO_HEADER = at_line("table-without-header", "a header that names the columns is missing.")
ONLY_HEADERS = at_line("only-repeated-headers", "only the header is repeated here.")
REPEATED_COLUMN = at_line(
    "repeated-column-name",
    "the column {name} occurs twice, as columns {first} and {second}. Remove or rename one.",
    public=["first", "second"],
)
REPEATED_PARQUET_COLUMN = Message(
    "repeated-parquet-column", "{path}: the column {name} occurs twice. Remove or rename one."
)
WRONG_WIDTH = at_line(
    "wrong-number-of-columns",
    "there are {width:,} columns. Expected: {expected}.",
    public=["width", "expected"],
)
PASTED_TWICE = Message(
    "column-pasted-twice",
    "{problem} Columns {first} and {second} are the same: was {cell} pasted twice?",
    public=["first", "second"],
)
UNUSED_ROLE = Message(
    "unused-column-role", "{path} has no use for a {role} column, only {roles}.", public=["roles"]
)
NO_SUCH_COLUMN = Message("no-such-table-column", "{path} has no column {name}. It has: {names}.")
TWO_ROLES = Message("column-with-two-roles", "The column {name} of {path} is given two roles.")

# How a file was read

READING = Message("how-it-was-read", "{sentences}")
READ_AS = Message("read-as", "Read as {format}.", public=["format"])
READ_WITH_ROLES = Message("read-with-roles", "Read as {format}: {roles}.", public=["format"])
READ_WHERE = Message("read-where", "Only rows with {where}.")
READ_GROUPS = Message("read-groups", "Kept to group by: {names}.")
READ_UNUSED = Message("read-unused", "Not used: {names}.")

# Choosing rows

WHERE_NOT_A_DICT = Message(
    "where-not-a-dict", 'Give `where` as a dict of columns and values, such as {{"model": "a"}}.'
)
WHERE_NO_COLUMN = Message(
    "where-no-such-column", "`where` names the column {name}, but there are only: {names}."
)
WHERE_NO_VALUE = Message(
    "where-no-such-value", "`where` asks for {value} in the column {name}, which has: {values}."
)
WHERE_NO_ROWS = Message("where-no-rows", "No row has {where}. Ask `where` for less.")
WHERE_ON_NUMBERS = Message(
    "where-on-measurements", "`where` cannot choose rows by {name}, which is being measured."
)

# Rows

STRAY_QUOTE = at_line("stray-quotation-mark", "a quotation mark is out of place ({reason}).")
RAGGED_ROW = at_line(
    "ragged-row",
    "{row} has {cells:,} cells where the table has {width:,}. Mend or remove the line.",
    public=["cells", "width"],
)
SHORT_LAST_ROW = at_line(
    "short-last-row",
    "{row} has {cells:,} cells where the table has {width:,}. The file may be cut short.",
    public=["cells", "width"],
)
CUT_NUMBER = at_line(
    "cut-last-number",
    "the file seems cut short, in the number {cell}. If it is whole, end its last line with a "
    "line break.",
)
EMPTY_CELL = at_line("empty-cell", "{what} is missing.", public=["what"])

# Numbers. The `place` of each error is one of the first three.

LINE = Message("place-line", "{path}, line {line:,}", public=["line"])
LINE_AND_COLUMN = Message(
    "place-line-and-column", "{path}, line {line:,}, column {column}", public=["line"]
)
ROW_AND_COLUMN = Message(
    "place-row-and-column", "{path}, row {row:,}, column {column}", public=["row"]
)
NOT_A_NUMBER = Message("cell-not-a-number", "{place}: {cell} is not a number.")
MIXED_DECIMAL_MARKS = Message(
    "mixed-decimal-marks",
    "{place}: {cell} is not a number like the others: the file mixes commas and points.",
)
AMBIGUOUS_COMMA = Message(
    "ambiguous-comma",
    "{place}: the comma in {cell} may mark thousands or decimals. Save the numbers with decimal "
    "points and no thousands separators.",
)
FTE_AMONG_SCORES = Message(
    "failure-to-enrol-among-scores",
    "{place}: {cell} is a failure to enrol, which is in neither FMR nor FNMR. In a table of pairs, "
    "move it to a column named outcome. In a matrix or a list, leave that person out.",
)
