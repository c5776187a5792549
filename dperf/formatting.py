"""How numbers and tables are written for people."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, SupportsFloat

from dperf.fields import interval_names


def text_columns(records: Sequence[Mapping[str, Any]]) -> dict[str, list[str]]:
    """Each field's cells. An interval (`fnmr_low`, `fnmr_high`) joins the cell of its rate."""
    names = list(records[0]) if records else []
    columns = {name: [cell(name, record[name]) for record in records] for name in names}
    for name in names:
        low, high = interval_names(name) or (None, None)
        if low in columns and high in columns:
            cells = zip(columns[name], columns.pop(low), columns.pop(high), strict=True)
            columns[name] = [f"{a} ({b} to {c})" if b != "-" else a for a, b, c in cells]
    return columns


def folded(
    columns: list[list[str]], width: int, wraps_at: float = math.inf
) -> Iterator[list[list[str]]]:
    """A wide table as several that fit `width`, each led by the columns that tell its rows apart.

    A column is its heading and then its cells. A cell longer than `wraps_at` takes more lines.
    """

    def room(column: list[str]) -> float:
        return min(max(map(len, column)), wraps_at) + 2

    keys = next(
        (
            count
            for count in range(len(columns))
            if len(set(zip(*columns[:count], strict=True))) == len(columns[0])
        ),
        0,
    )
    rest = columns[keys:]
    while rest:
        shown = [*columns[:keys], rest.pop(0)]
        while rest and sum(map(room, (*shown, rest[0]))) <= width:
            shown.append(rest.pop(0))
        yield shown


def attributed(texts: Mapping[str, Iterable[str]]) -> list[str]:
    """Each text once, after the names that it holds for, unless it holds for all."""
    said: dict[str, dict[str, None]] = {}
    for name, own in texts.items():
        for text in own:
            said.setdefault(text, {})[name] = None
    return [
        text if len(names) == len(texts) else f"{'; '.join(names)}: {text}"
        for text, names in said.items()
    ]


def printable(text: str) -> str:
    """Text that any file can hold: control characters and stray bytes become U+FFFD."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def percent(rate: float) -> str:
    """A rate in a sentence or a label. It is 0% or 100% only if it is exactly that."""
    gap = 100 * min(rate, 1 - rate)
    if gap <= 0:
        return f"{rate:.0%}"
    if gap < 1e-7:
        return "nearly 0%" if rate < 0.5 else "nearly 100%"
    return f"{100 * rate:.{max(1, 1 - math.floor(math.log10(float(f'{gap:.2g}'))))}f}%"


def exact_percent(rate: SupportsFloat) -> str:
    """A rate that the user chose, unrounded."""
    return f"{100 * float(rate):.6g}%"


def counted(count: float, one: str, many: str = "") -> str:
    return f"{count:,.0f} {one if count == 1 else many or one + 's'}"


def cell(name: str, value: object) -> str:
    """A field's value in a table. Thresholds keep every digit, so that they round-trip."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    if "threshold" in name:
        return repr(value)
    if name.endswith("_target"):
        return f"{value:g}"
    if name == "extrapolation" and 1 <= value < 1000:
        return f"{value:.3g}" if value < 100 else f"{value:.0f}"
    if name == "bias":  # a difference of two rates has no more decimals than they do
        return f"{value:.4f}"
    if abs(value) >= 1000 or (value.is_integer() and abs(value) > 1):
        return f"{value:,.0f}"
    if 0 < abs(value) < 0.001:
        return f"{value:.2e}"
    if 0.999 < value < 1:  # never rounds up to a perfect score
        return f"{value:.{1 - math.floor(math.log10(1 - value))}f}"
    return f"{value:.4f}"
