"""Which format a file has, from the options that were given and from its first lines."""

from dperf.errors import DperfError
from dperf.messages import readers as messages
from dperf.readers.embedding_check import with_embeddings_hint
from dperf.readers.formats import Format, bee, candidates, keyed, lists, matrix, pairs
from dperf.readers.npy import is_npy, open_npy
from dperf.readers.request import LoadRequest
from dperf.tables.cells import is_fraction, is_mostly_words, is_numeric
from dperf.tables.containers import ARCHIVES, container_of
from dperf.tables.interface import (
    SAMPLE_COLUMNS,
    Table,
    require_rows,
    sample_column,
    sample_columns,
    wrong_width_error,
)
from dperf.tables.lines import WHITESPACE
from dperf.tables.parquet_folder import parquet_files
from dperf.tables.roles import assign_roles
from dperf.tables.table import open_table
from dperf.tables.text import TextTable
from dperf.tables.vocabulary import ALL_COLUMN_NAMES, find_name

_MAX_HEADERLESS_PAIR_COLUMNS = 5  # bob's wider format


def detect_format(request: LoadRequest) -> Format:
    """The format whose reader gets the request. The first rule that applies decides."""
    path = request.paths[0]
    if path.is_dir() and not parquet_files(path):
        if request.format not in (None, "bssr1"):
            raise DperfError(
                messages.FORMAT_OF_OTHER_FILES(path=path, found="bssr1", format=request.format)
            )
        return "bssr1"
    # With a second file, an archive is one list of scores, which is read as a table.
    if container_of(path) in ARCHIVES and not (request.impostors or request.key):
        return "arrays"
    if request.asks_for_lists and request.format in (None, "pairs"):
        return "candidates"
    if request.format == "pairs" and candidates.is_named_as_lists(request):
        return "candidates"
    if request.format:
        return request.format
    if bee.is_bee(path):
        return "bee"
    if request.impostors:
        return "lists"
    if request.metric or request.references or request.pool_references:
        return "embeddings"
    if candidates.is_named_as_lists(request):
        return "candidates"
    if request.key and lists.is_bare_list(path):
        return "kaldi"
    if is_npy(path):
        return "lists" if open_npy(path).ndim == 1 else "matrix"
    if request.key:
        return "pyeer" if keyed.lists_true_pairs(keyed.open_key(request)) else "kaldi"
    if request.chosen_columns:
        return "pairs"
    table = _first_table_with_rows(request)
    if table.width == 1 or lists.find_two_lists(table):
        return "lists"
    return _format_by_header(table) or _format_by_cells(table, request)


def _first_table_with_rows(request: LoadRequest) -> Table:
    for path in request.paths:
        table = open_table(path, ALL_COLUMN_NAMES)
        if table.sample:
            return table
    return require_rows(open_table(request.paths[0], ALL_COLUMN_NAMES))


def _format_by_header(table: Table) -> Format | None:
    """The format, if the table has a header that settles it."""
    if table.header is None:
        return None
    names = table.header.cells[:SAMPLE_COLUMNS]
    roles = assign_roles(names, pairs.ROLES, {}, table.path)
    if "score" in roles:
        return "pairs"
    _refuse_log(table, names)
    if len(roles) > 1:
        return "pairs"
    if matrix.find_text_columns(table):
        return "matrix"
    # Between spaces, a title with the right number of words looks like a header.
    may_be_a_title = not roles and isinstance(table, TextTable) and table.separator == WHITESPACE
    if may_be_a_title:
        return None
    return "pairs" if _has_words_past_first_column(table) else "matrix"


def _refuse_log(table: Table, names: list[str]) -> None:
    """A log's counts of errors would otherwise pass for scores."""
    errors = find_name("errors", names) or find_name("error", names)
    if errors and is_numeric(sample_column(table, names.index(errors))):
        raise DperfError(messages.LOG_AS_SCORES(path=table.path, column=errors))


def _format_by_cells(table: Table, request: LoadRequest) -> Format:
    """The format, from which of the columns hold words and which hold numbers."""
    if pairs.labelled_score_positions(table):
        return "pairs"
    if _has_digits_for_labels(table, request):
        return "pairs"
    if not _has_words_past_first_column(table):
        _refuse_numbers_that_may_be_pairs(table, request)
        return "matrix"
    if table.width in pairs.BOB_COLUMNS and is_numeric(sample_column(table, table.width - 1)):
        return "bob"
    if table.header:
        return "pairs"
    if table.width == 3:
        return "pairs" if request.subject_pattern else "kaldi"
    error = wrong_width_error(table, "a header that names them, over rows of scores")
    if table.width > _MAX_HEADERLESS_PAIR_COLUMNS:
        raise with_embeddings_hint(error, has_subjects=True)
    raise error


def _has_digits_for_labels(table: Table, request: LoadRequest) -> bool:
    """Whether the lines are bob.measure's `1 score`, or SpeechBrain's `enrol test 1 score`."""
    positions = pairs.digit_label_positions(table)
    if positions is None or table.header or request.probe_subjects is not None:
        return False
    if table.width == 2:
        return len(table.sample) > table.width + 1  # too long for a matrix
    if not _has_words_past_first_column(table):
        return False
    if positions["mated"] != 2:
        return True
    tables = (open_table(path, ALL_COLUMN_NAMES) for path in request.paths)
    return pairs.has_labels_where_bob_has_probes(each for each in tables if each.sample)


def _has_words_past_first_column(table: Table) -> bool:
    """A matrix has none there: it holds words only as the labels of its rows."""
    return any(map(is_mostly_words, sample_columns(table)[1:]))


def _refuse_numbers_that_may_be_pairs(table: Table, request: LoadRequest) -> None:
    """A long, narrow table of numbers may be a matrix, or pairs whose ids are numbers."""
    if table.header or request.probe_subjects is not None:
        return
    is_narrow = table.width <= _MAX_HEADERLESS_PAIR_COLUMNS
    is_long = len(table.sample) > table.width + 1
    first_row = table.sample[0]
    starts_with_ids = first_row.cells[0] and not any(map(is_fraction, sample_column(table, 1)))
    if is_narrow and is_long and starts_with_ids:
        raise DperfError(
            messages.AMBIGUOUS_FORMAT(path=table.path, line=first_row.line, width=table.width)
        )
