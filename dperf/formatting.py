"""How numbers and tables are written for people."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal
from typing import Any, Self, SupportsFloat

from dperf.fields import interval_names, style_of

MISSING = "-"
_COLUMN_GAP = 2
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# A rate and its interval are written with exponents if the largest of them is below this.
_SMALLEST_DECIMAL = 5e-5
_MOST_DECIMALS = 7
_PREDICTED_DIGITS = 5
_ROUND_DIGITS = 10
_PREDICTIONS = ("predict", "deduplication")  # the analyses whose thresholds come from a model

# Headings that are not simply the name's own words.
_HEADINGS = {
    "max_rank": "rank",
    "d_prime": "d-prime",
    "by": "grouped by",
    "contrast": "matchers",
    "is_predicted": "predicted",
    "p_value": "McNemar p",
    "confidence": "interval level",
    "interval": "interval method",
    "min_dcf": "minDCF",
    "min_dcf_threshold": "threshold of minDCF",
    "min_dcf_fmr": "FMR there",
    "min_dcf_fnmr": "FNMR there",
    "failed_genuine": "failed genuine comparisons",
    "failed_impostor": "failed impostor comparisons",
    "not_compared": "pairs never compared",
    "same_samples": "one set against itself",
    "searches": "mated searches",
    "extrapolation": "times the tested gallery",
    "resolved": "target resolved",
    "fixed_size": "fixed size n*",
    "rank_fnir": "FNIR within the rank",
    "given_rank_fnir": "FNIR within the rank",
    "max_fnir": "FNIR to keep",
    "largest_gallery_at_fnir": "largest gallery",
}
_ACRONYMS = {"fmr", "fnmr", "fta", "fte", "iapar", "fpir", "fnir", "eer", "auc", "rmse"}

Column = list[str]  # its heading, and then its cells


def heading(name: str) -> str:
    """The name of a field or a setting in words: "fmr_target" is "FMR target"."""
    spelt = _HEADINGS.get(name, name.replace("_97_5", "_97.5").replace("non_", "non-"))
    text = " ".join(word.upper() if word in _ACRONYMS else word for word in spelt.split("_"))
    return text if text.startswith("minDCF") else text[:1].upper() + text[1:]


def text_columns(records: Sequence[Mapping[str, Any]]) -> dict[str, list[str]]:
    """Each field's cells. An interval (`fnmr_low`, `fnmr_high`) joins the cell of its rate."""
    names = list(records[0]) if records else []
    bounds_by_name = {
        name: [bound for bound in interval_names(name) if bound in names] for name in names
    }
    joined = {bound for bounds in bounds_by_name.values() for bound in bounds}
    return {
        name: [cell(name, record[name], [record[bound] for bound in bounds]) for record in records]
        for name, bounds in bounds_by_name.items()
        if name not in joined
    }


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
    """A rate that the user chose, unrounded and without an exponent."""
    return format(Decimal(f"{100 * float(rate):.6g}"), "f") + "%"


def counted(count: float, one: str, many: str = "") -> str:
    """A count and its noun, such as "1 search" or "2,000 people"."""
    noun = one if count == 1 else (many or f"{one}s")
    return f"{count:,.0f} {noun}"


def cell(name: str, value: object, bounds: Sequence[object] = ()) -> str:
    """The value of the field `name`, and any bounds of its interval, in one notation.

    >>> cell("fmr", 0.000948, [0.000593, 0.00152])
    '0.00095 (0.00059 to 0.00152)'
    >>> cell("fmr", 9e-6, [3.7e-6, 2.14e-5])
    '9.0e-06 (3.7e-06 to 2.1e-05)'
    """
    if not bounds or is_missing(bounds[0]):
        return in_one_notation(name, [value])[0]
    estimate, low, high = in_one_notation(name, [value, *bounds])
    return f"{estimate} ({low} to {high})"


def is_missing(value: object) -> bool:
    """Whether a table has nothing to show for this value."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def in_one_notation(name: str, values: Sequence[object]) -> list[str]:
    """Values like those of the field `name`, as text. The first decides most about the notation."""
    floats = [value for value in values if isinstance(value, float) and math.isfinite(value)]
    is_ratio_with_bounds = style_of(name) == "ratio" and len(floats) > 1
    if is_ratio_with_bounds:
        return [_text("", value, ",.2f") for value in values]
    notation = _notation(floats)
    return [_text(name, value, notation) for value in values]


def _text(name: str, value: object, notation: str) -> str:
    if is_missing(value):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    style = style_of(name)
    if style == "threshold":  # every digit, so that it round-trips: see `ScoreScale` for words
        return repr(value)
    if style == "target":
        return format(Decimal(f"{value:g}"), "f")
    if style == "ratio" and 1 <= value < 1000:
        return f"{value:.3g}" if value < 100 else f"{value:.0f}"
    if style == "difference":  # no more decimals than the two rates have
        return f"{value:.4f}"
    if value == 0 and notation.endswith("e"):
        return "0"
    return format(value, notation)


def _notation(numbers: list[float]) -> str:
    """The format for a value and any bounds.

    No rate is rounded to 0, or to a perfect score. A bound far from its rate may be, as that only
    widens the interval.
    """
    sizes = [abs(number) for number in numbers if number]
    if not sizes:
        return ".4f"
    value = abs(numbers[0])
    largest = max(sizes)
    if largest > 1 and (value >= 100 or all(size.is_integer() for size in sizes)):
        return ",.0f"
    if largest >= 10:
        decimals = _decimals_for_two_digits(value or largest)
        return f",.{min(max(decimals, 0 if numbers[1:] else 2), _MOST_DECIMALS)}f"
    if largest < _SMALLEST_DECIMAL:
        return ".1e"

    smallest = min(abs(number) for number in numbers)
    margins = [margin for margin in (value, 1 - value, largest, 1 - smallest) if margin > 0]
    decimals = max(4, *map(_decimals_for_two_digits, margins))
    if decimals > _MOST_DECIMALS and value < 0.5:
        return ".1e"
    # A bound that is nearer still to 0 or 1 gets its first digit, if that takes little more room.
    nearest = min((min(size, 1 - size) for size in sizes if size < 1), default=1.0)
    for_first_digit = _decimals_for_two_digits(nearest) - 1
    if decimals < for_first_digit <= min(decimals + 2, _MOST_DECIMALS):
        decimals = for_first_digit
    return f".{decimals}f"


@dataclass(frozen=True)
class ScoreScale:
    """What it takes to put a result's thresholds in words.

    Attributes:
        distance: Whether smaller scores are better. If that is not known, thresholds stay numbers.
        precision: That of the scores, "float32" or "float64".
        predicted: Whether the thresholds for targets come from a model, and not from the scores.

    Example:
        >>> ScoreScale().in_words(24.000000000000004), ScoreScale(distance=True).in_words(31.0)
        ('above 24', 'at most 31')
        >>> ScoreScale(precision="float32").in_words(0.6125000715255737)
        'above 0.6125'
        >>> ScoreScale(predicted=True).in_words(41.28645572300323)
        'at least 41.287'
    """

    distance: bool | None = False
    precision: str = "float64"
    predicted: bool = False

    @classmethod
    def of(cls, attrs: Mapping[Any, Any]) -> Self:
        """The scale of the thresholds of a result, from its attributes."""
        if "polarity" not in attrs:
            return cls(distance=None)
        on_margin = attrs.get("decision") == "margin"  # a larger margin is always better
        return cls(
            distance=attrs["polarity"] == "distance" and not on_margin,
            precision=attrs.get("precision", "float64"),
            predicted=attrs.get("analysis") in _PREDICTIONS,
        )

    @property
    def relations(self) -> tuple[str, str]:
        """The words for a match that needs a better score, and for one that an equal score gets."""
        return ("below", "at most") if self.distance else ("above", "at least")

    def in_words(self, threshold: float, *, given: bool = False) -> str:
        """Which scores match, such as "above 24". `given` says that a user chose the threshold.

        The words select the very scores that the threshold does, unless it was predicted. That one
        is rounded to the stricter side, so that it still keeps its target.
        """
        if math.isnan(threshold):
            return MISSING
        if self.distance is None:
            return _as_typed(threshold)
        as_similarity = self._signed(threshold)
        if math.isinf(threshold):
            return "no score" if as_similarity > 0 else "any score"
        is_rounded = self.predicted and not given
        first_match = (
            _rounded_up(as_similarity) if is_rounded else self._lowest_match(as_similarity)
        )
        last_miss = self._score_before(as_similarity)

        # A threshold that is not round is most likely one float past a score, even where its own
        # digits happen to end a place or two sooner.
        is_round = is_rounded or _digits(threshold) <= _ROUND_DIGITS
        spare_digits = 0 if is_round else 2
        better, equal = self.relations
        if last_miss is not None and _digits(last_miss) <= _digits(first_match) + spare_digits:
            return f"{better} {_as_typed(self._signed(last_miss))}"
        return f"{equal} {_as_typed(self._signed(first_match))}"

    def with_words(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """A row of a result, with each of its thresholds in words."""
        worded = dict(record)
        has_target = not is_missing(record.get("fpir_target"))
        for name, value in record.items():
            if style_of(name) == "threshold" and isinstance(value, float):
                worded[name] = self.in_words(value, given=not has_target)
        return worded

    def just_past(self, score: float) -> float:
        """The threshold that "above `score`" means or, for distances, "below `score`"."""
        import numpy as np

        with np.errstate(over="ignore"):
            stored = np.array(self._signed(score), self.precision)
            return self._signed(float(np.nextafter(stored, np.array(np.inf, self.precision))))

    def _signed(self, score: float) -> float:
        """Between the user's units and similarities. Zero never gets a minus sign."""
        return 0.0 - score if self.distance else 0.0 + score

    def _is_score(self, number: float) -> bool:
        import numpy as np

        with np.errstate(over="ignore"):
            return float(np.array(number, self.precision)) == number

    def _score_before(self, threshold: float) -> float | None:
        """The shortest form of the float before `threshold`, if that is a possible score too."""
        import numpy as np

        if not self._is_score(threshold):
            return None
        as_score = np.dtype(self.precision).type
        with np.errstate(over="ignore"):
            before = np.nextafter(as_score(threshold), as_score(-np.inf))
        if threshold == 0 or np.isinf(before):
            return None
        return float(np.format_float_scientific(before, unique=True))

    def _lowest_match(self, threshold: float) -> float:
        """The shortest number that the same scores reach, when the two are compared exactly."""
        import numpy as np

        if self.precision == "float64" or not self._is_score(threshold):
            return threshold
        with np.errstate(over="ignore"):
            before = float(np.nextafter(np.float32(threshold), np.float32(-np.inf)))
        shortened = (float(f"{threshold:.{digits}e}") for digits in range(17))
        return next(number for number in shortened if before < number <= threshold)


def _rounded_up(threshold: float) -> float:
    """A few digits, counted from the nearest power of ten, as scores often crowd near 1 or 100."""
    size = abs(threshold)
    if size == 0:
        return threshold
    from_power_of_ten = abs(size - 10.0 ** round(math.log10(size)))
    if from_power_of_ten < 1e-10 * size:
        return threshold
    last_place = math.floor(math.log10(min(size, from_power_of_ten))) + 1 - _PREDICTED_DIGITS
    return float(Decimal(repr(threshold)).quantize(Decimal(1).scaleb(last_place), ROUND_CEILING))


def _digits(number: float) -> int:
    """How many significant digits a number has. Zero has none."""
    return len(Decimal(repr(number)).normalize().as_tuple().digits) if number else 0


def _as_typed(number: float) -> str:
    return repr(number).removesuffix(".0")
