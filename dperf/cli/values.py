"""Sizes, rates and thresholds, as people type them."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Self

import typer

from dperf.errors import DperfError
from dperf.formatting import ScoreScale
from dperf.messages import bids as bid_messages
from dperf.messages import cli as messages

if TYPE_CHECKING:
    import xarray as xr

_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9, "g": 10**9}
_SIZE = re.compile(
    r"""
    (?P<number> [+-]? (
        \d{1,3} (,\d{3})+                                # 1,000,000
        | (\d+ (_\d+)* \.? \d* | \.\d+) (e[+-]?\d{1,2})?  # 1000000, 1_000_000, 1.5 or 1e6
    ))
    \ ? (?P<multiple> k | m | bn? | g)?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_THRESHOLD = re.compile(r"(?P<relation>above|below|at least|at most)? ?(?P<number>.*)")


def size_or_none(text: str) -> int | None:
    """The whole number that the text spells, if it spells one.

    >>> [size_or_none(text) for text in ("30M", "1.5k", "1e6", "1,000,000", "2.5", "1,5")]
    [30000000, 1500, 1000000, 1000000, None, None]
    """
    found = _SIZE.fullmatch(text.strip())
    if not found:
        return None
    multiple = _MULTIPLES[(found["multiple"] or "").lower()]
    number = Decimal(re.sub("[,_]", "", found["number"])) * multiple
    return int(number) if number == int(number) else None


def parse_size(text: object) -> int:
    """The value of a flag that takes a size."""
    size = size_or_none(str(text))
    if size is None:
        raise typer.BadParameter(messages.NOT_A_SIZE(text=text).for_shell)
    return size


def rate_of(text: str) -> float:
    """The number that a rate or a percentage spells. Other text is a ValueError, as for `float`.

    >>> rate_of("0.01"), rate_of("1%"), rate_of("0.07 %")
    (0.01, 0.01, 0.0007)
    """
    written = text.strip()
    number = float(written.removesuffix("%"))
    # In decimal, so that 0.07% is the very same float as 0.0007.
    return float(Decimal(repr(number)) / 100) if written.endswith("%") else number


def parse_rate(text: object) -> float:
    """The value of a flag that takes a rate, a share, a risk or a level."""
    try:
        return rate_of(str(text))
    except ValueError:
        raise typer.BadParameter(messages.NOT_A_RATE(text=text).for_shell) from None


@dataclass(frozen=True)
class TypedThreshold:
    """A threshold as a number, or in the words that dperf prints, such as "above 24"."""

    number: float
    relation: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """The value of a flag that takes a threshold."""
        found = _THRESHOLD.fullmatch(" ".join(text.lower().split()))
        assert found  # the pattern's last part takes any text
        try:
            return cls(float(found["number"]), found["relation"])
        except ValueError:
            raise typer.BadParameter(messages.NOT_A_THRESHOLD(text=text).for_shell) from None

    def on(self, scores: "xr.Dataset") -> float:
        """The number that the Python interface takes. "Above" depends on the scores' precision."""
        if self.relation is None:
            return self.number
        scale = _scale_of(scores)
        better, equal = scale.relations
        if self.relation not in scale.relations:
            raise DperfError(
                messages.THRESHOLD_ON_WRONG_SIDE(
                    relation=self.relation,
                    kind="distances" if scale.distance else "similarities",
                    better=better,
                    equal=equal,
                )
            )
        return scale.just_past(self.number) if self.relation == better else self.number


def _scale_of(scores: "xr.Dataset") -> ScoreScale:
    """The scale of thresholds on these scores."""
    from dperf.scores.checks import is_distance, precision_of

    return ScoreScale(distance=is_distance(scores), precision=precision_of(scores))


def thresholds_on(typed: list[TypedThreshold] | None, *matchers: object) -> list[float] | None:
    """The values of a repeated --threshold, for the scores of one matcher or of several.

    Anything that is not scores, such as a log, takes no threshold. It gets the bare numbers, for
    the Python interface to refuse.
    """
    if not typed:
        return None
    import xarray as xr

    scores = [each for each in matchers if isinstance(each, xr.Dataset)]
    if not scores:
        return [threshold.number for threshold in typed]
    first, *others = ([threshold.on(each) for threshold in typed] for each in scores)
    if any(numbers != first for numbers in others):
        raise DperfError(messages.THRESHOLD_ON_MIXED_PRECISIONS())
    return first


def threshold_on(typed: TypedThreshold | None, *matchers: object) -> float | None:
    """`thresholds_on` for a verb that takes one threshold."""
    numbers = thresholds_on([typed] if typed else None, *matchers)
    return numbers[0] if numbers else None


def parsed_shares(flags: list[str] | None) -> dict[str, float] | None:
    """The values of --group-share, by group."""
    shares: dict[str, float] = {}
    for given in flags or ():
        name, _, share = given.rpartition("=")
        try:
            number = rate_of(share)
        except ValueError:
            number = None
        if number is None or not name or name in shares:
            raise DperfError(bid_messages.BAD_GROUP_SHARE_FLAG(given=given))
        shares[name] = number
    return shares or None
