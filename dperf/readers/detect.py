"""Which format a file has, from the options given and from its first lines."""

from dperf.errors import DperfError
from dperf.readers import vectors
from dperf.readers.formats import pairs
from dperf.readers.formats.bee import is_bee
from dperf.readers.formats.keyed import header_positions, open_key
from dperf.readers.formats.matrix_labels import text_columns
from dperf.readers.formats.npy import is_npy, open_npy
from dperf.readers.request import LoadRequest
from dperf.tables.cells import is_fraction, is_numeric, is_word
from dperf.tables.names import KNOWN, assign, find
from dperf.tables.sniff import SAMPLE_COLUMNS
from dperf.tables.table import Table, cells_at, open_table, require_rows, wrong_width
from dperf.tables.text import BLANKS, problem

MAX_PAIR_COLUMNS = 5  # of the formats that have no header


def detect(request: LoadRequest) -> str:
    path = request.paths[0]
    if path.is_dir():
        return "bssr1"
    if path.suffix.lower() == ".npz":
        return "npz"
    if is_bee(path):
        return "bee"
    if request.impostors:
        return "lists"
    if request.metric or request.references:
        return "embeddings"
    if is_npy(path):
        return "lists" if open_npy(path).ndim == 1 else "matrix"
    if request.key:
        key = open_key(request)
        marked = header_positions(key, ["probe", "reference", "mated"])
        return "pyeer" if key.width == 2 and not marked else "kaldi"
    if request.chosen_columns:
        return "pairs"
    tables = (open_table(shard, KNOWN) for shard in request.paths)
    filled = next((table for table in tables if table.rows), None)
    return _table_format(filled or require_rows(open_table(path, KNOWN)), request)


def _table_format(table: Table, request: LoadRequest) -> str:
    if table.width == 1:
        return "lists"
    names = table.header.cells[:SAMPLE_COLUMNS] if table.header else []
    roles = assign(names, pairs.ROLES, {}, table.path)
    errors = find("errors", names) or find("error", names)
    if errors and "score" not in roles and is_numeric(cells_at(table, names.index(errors))):
        raise DperfError(
            f"{table.path} has a column {errors} and none named score, like a log of attempts. For "
            "its verdict and a report, use `dperf sequential decide --report FILE`. If it holds "
            "scores, name their column with --score-column."
        )
    if len(roles) > 1 or "score" in roles:
        return "pairs"
    if text_columns(table):
        return "matrix"
    columns = [cells_at(table, at) for at in range(min(table.width, SAMPLE_COLUMNS))]
    words = [2 * sum(map(is_word, cells)) > len(cells) for cells in columns]
    # Between blanks, a title with the right number of words looks like a header.
    if table.header and (roles or getattr(table, "separator", None) != BLANKS):
        return "pairs" if any(words[1:]) else "matrix"
    if pairs.marked_positions(table):
        return "pairs"
    if any(words[1:]):
        if table.width in (4, 5) and is_numeric(columns[-1]):
            return "bob"
        if table.width == 3 and not table.header:
            return "pairs" if request.subject_pattern else "kaldi"
        if table.header:
            return "pairs"
        error = wrong_width(table, "a header that names them, over rows of scores")
        if table.width > MAX_PAIR_COLUMNS:
            raise DperfError(f"{error} {vectors.remedy(has_subjects=True)}")
        raise error
    tall = len(table.rows) > table.width + 1 and table.width <= MAX_PAIR_COLUMNS
    ids_first = table.rows[0].cells[0] and not any(map(is_fraction, columns[1]))
    if tall and ids_first and not table.header and request.probe_subjects is None:
        raise problem(
            table.path,
            table.rows[0].line,
            f"{table.width} columns of numbers with no header could be several formats. Add a "
            "header, or pass --format (bob, kaldi, pyeer or labelled-matrix).",
        )
    return "matrix"
