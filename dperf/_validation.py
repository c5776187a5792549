"""Checks of the options that several public functions share."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any, TypeVar

from dperf.errors import DperfError

Item = TypeVar("Item")


def one_or_many(values: Item | Iterable[Item]) -> list[Item]:
    """A lone value counts as a list of one."""
    if hasattr(values, "ndim"):  # an array, or a field of an earlier result
        array: Any = values
        return one_or_many(array.values.tolist() if hasattr(array, "values") else array.tolist())
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [values]


def whole_number(value: object, name: str, *, least: int, most: int = 2**62) -> int:
    """`value` as an int, so that 1e5 is welcome and 2.5 is not."""
    if not isinstance(value, Real) or not math.isfinite(value) or value % 1:
        raise DperfError(f"{name} must be a whole number, not {value!r}.")
    number: int = int(value)  # type: ignore[call-overload]
    if number < least:
        raise DperfError(f"{name} must be at least {least:,}, not {number:,}.")
    if number > most:
        raise DperfError(f"{name} must be at most {most:,}, not {number:,}.")
    return number


def whole_numbers(
    values: float | Iterable[float], name: str, *, least: int, most: int = 2**62
) -> list[int]:
    """One or more whole numbers, without repeats, in the order given."""
    numbers = [whole_number(v, name, least=least, most=most) for v in one_or_many(values)]
    if not numbers:
        raise DperfError(f"Give at least one value for {name}.")
    return list(dict.fromkeys(numbers))


def probability(value: object, name: str) -> float:
    """A number strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise DperfError(f"{name} must lie between 0 and 1 (5% is 0.05), not {value!r}.")
    return float(value)


def choice(value: object, name: str, allowed: Iterable[str]) -> str:
    """One of a few names, in any letter case."""
    names = list(allowed)
    if not isinstance(value, str) or value.lower() not in names:
        raise DperfError(f"{name} must be one of {', '.join(names)}, not {value!r}.")
    return value.lower()
