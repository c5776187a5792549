"""Whether the first row and the first column of a matrix are labels or scores."""

import re

from dperf.tables.cells import counts_up, is_fraction, is_number, is_word
from dperf.tables.names import KNOWN, attribute_name, find
from dperf.tables.sniff import SAMPLE_COLUMNS
from dperf.tables.table import Table, cells_at
from dperf.tables.text import problem


def text_columns(table: Table) -> tuple[int, dict[str, int]] | None:
    """Under a header of ids: the column whose ids are the same, and the columns of attributes."""
    if table.header is None:
        return None
    names = table.header.cells
    folded = {name.casefold() for name in names if name}
    # A column of ids or groups has a name such as "site". A reference's label mostly has digits.
    plain = [at for at, name in enumerate(names) if not at or not re.search(r"\d", name)]
    columns = {at: cells_at(table, at) for at in plain if is_word(table.rows[0].cells[at])}
    shared = {at: len(folded & {cell.casefold() for cell in columns[at]}) for at in columns}
    if not any(shared.values()):
        return None
    side = max(shared, key=shared.__getitem__)
    return side, {
        name: at
        for at, cells in columns.items()
        if at != side and names[at] not in columns[side] and not any(map(is_number, cells))
        if (name := attribute_name(names[at]))
    }


def find_labels(table: Table) -> tuple[bool, bool]:
    """Whether the first row holds labels, and whether the first column does."""
    top, *body = [table.header, *table.rows] if table.header else table.rows
    corner, across = top.cells[0], top.cells[1:]
    down = [row.cells[0] for row in body]
    inner = [cell for row in body for cell in row.cells[1:SAMPLE_COLUMNS]]
    fractions = 2 * sum(map(is_fraction, inner)) > sum(map(is_number, inner))

    def stands_out(edge: list[str]) -> bool:
        """Words, or varied whole numbers beside scores that have fractions."""
        if 2 * sum(map(is_word, edge)) > len(edge):
            return True
        varied = len(set(edge)) >= min(3, max(2, len(edge)))
        return fractions and varied and _could_be_ids(edge)

    shared = set(across) & set(down)
    could_be = _could_be_ids(across) and _could_be_ids(down)
    named_corner = is_word(corner) or (corner == "" and (all(inner) or _distinct(across)))
    if (could_be and named_corner and shared) or (table.header and corner == ""):
        return True, True
    if table.header or stands_out(across):
        return True, stands_out(down) or bool(could_be and shared) or bool(find(corner, KNOWN))
    if stands_out([corner, *down]):
        return False, True
    # Scores do not count up from 0 or 1 for long, so these are the numbers that pandas writes.
    counted = [len(edge) > 7 and counts_up(edge) for edge in (top.cells, [corner, *down])]
    if sum(counted) == 1:
        return counted[0], counted[1]
    numbered = any(len(edge) > 2 and counts_up(edge) for edge in (top.cells, [corner, *down]))
    alike = _distinct(across) and len(shared) >= min(len(across), len(set(down)))
    in_order = across[: len(down)] == down[: len(across)] and across == sorted(across, key=_order)
    if numbered or (could_be and len(shared) > 1 and (alike or in_order or not corner)):
        raise problem(
            table.path,
            top.line,
            "the first row and column could be subject ids or scores. Pass --format "
            "labelled-matrix or --format unlabelled-matrix.",
        )
    return False, False


def _order(cell: str) -> tuple[int, str]:
    return len(cell), cell


def _could_be_ids(cells: list[str]) -> bool:
    return all(cell and not is_fraction(cell) and not cell.startswith("-") for cell in cells)


def _distinct(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells)
