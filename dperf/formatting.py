"""How numbers and tables are written for people."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, SupportsFloat

from dperf.fields import interval_names, style_of

MISSING = "-"
_COLUMN_GAP = 2
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

Column = list[str]  # its heading, and then its cells


def text_columns(records: Sequence[Mapping[str, Any]]) -> dict[str, list[str]]:
    """Each field's cells. An interval (`fnmr_low`, `fnmr_high`) joins the cell of its rate."""
    names = list(records[0]) if records else []
    columns = {name: [cell(name, record[name]) for record in records] for name in names}
    for name in names:
        bounds = [columns.pop(bound) for bound in interval_names(name) if bound in columns]
        if bounds:
            columns[name] = [
                value if low == MISSING else f"{value} ({low} to {high})"
                for value, low, high in zip(columns[name], *bounds, strict=True)
            ]
    return columns


def folded(columns: list[Column], width: int, wraps_at: float = math.inf) -> Iterator[list[Column]]:
    """A wide table as several that fit `width`, each led by the columns that tell its rows apart.

    A cell longer than `wraps_at` takes more lines.
    """

    def total_width(some: list[Column]) -> float:
        return sum(min(max(map(len, column)), wraps_at) + _COLUMN_GAP for column in some)

    keys = _key_columns(columns)
    rest = columns[len(keys) :]
    while rest:
        shown = [*keys, rest.pop(0)]
        while rest and total_width([*shown, rest[0]]) <= width:
            shown.append(rest.pop(0))
        yield shown


def _key_columns(columns: list[Column]) -> list[Column]:
    """The fewest leading columns in which no two rows are the same; none if there are none such."""
    for count in range(1, len(columns)):
        rows = list(zip(*columns[:count], strict=True))
        if len(set(rows)) == len(rows):
            return columns[:count]
    return []


def attributed(texts: Mapping[str, Iterable[str]]) -> list[str]:
    """Each text once, after the names that it holds for, unless it holds for all.

    >>> attributed({"A": ["Ties lose.", "Few people."], "B": ["Ties lose."]})
    ['Ties lose.', 'A: Few people.']
    """
    names_by_text: dict[str, list[str]] = {}
    for name, own in texts.items():
        for text in dict.fromkeys(own):
            names_by_text.setdefault(text, []).append(name)
    return [
        text if len(names) == len(texts) else f"{'; '.join(names)}: {text}"
        for text, names in names_by_text.items()
    ]


def printable(text: str) -> str:
    """Text that any file can hold: control characters and stray bytes become U+FFFD."""
    return _UNPRINTABLE.sub("\ufffd", text)


def percent(rate: float) -> str:
    """A rate in a sentence or a label. It is 0% or 100% only if it is exactly that.

    >>> [percent(rate) for rate in (0.8844, 0.99987, 0.00002, 1.0)]
    ['88.4%', '99.987%', '0.0020%', '100%']
    """
    points_from_the_end = 100 * min(rate, 1 - rate)
    if points_from_the_end <= 0:
        return f"{rate:.0%}"
    if points_from_the_end < 1e-7:
        return "nearly 0%" if rate < 0.5 else "nearly 100%"
    decimals = max(1, _decimals_for_two_digits(float(f"{points_from_the_end:.2g}")))
    return f"{100 * rate:.{decimals}f}%"


def _decimals_for_two_digits(number: float) -> int:
    return 1 - math.floor(math.log10(number))


def exact_percent(rate: SupportsFloat) -> str:
    """A rate that the user chose, unrounded."""
    return f"{100 * float(rate):.6g}%"


def counted(count: float, one: str, many: str = "") -> str:
    """A count and its noun, such as "1 search" or "2,000 people"."""
    noun = one if count == 1 else (many or f"{one}s")
    return f"{count:,.0f} {noun}"


def cell(name: str, value: object) -> str:
    """The value of the field `name`, for a table."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    style = style_of(name)
    if style == "threshold":  # every digit, so that it round-trips
        return repr(value)
    if style == "target":
        return f"{value:g}"
    if style == "ratio" and 1 <= value < 1000:
        return f"{value:.3g}" if value < 100 else f"{value:.0f}"
    if style == "difference":  # no more decimals than the two rates have
        return f"{value:.4f}"
    return _number(value)


def _number(value: float) -> str:
    if abs(value) >= 1000 or (value.is_integer() and abs(value) > 1):
        return f"{value:,.0f}"
    if 0 < abs(value) < 0.001:
        return f"{value:.2e}"
    if 0.999 < value < 1:  # never rounds up to a perfect score
        return f"{value:.{_decimals_for_two_digits(1 - value)}f}"
    return f"{value:.4f}"
