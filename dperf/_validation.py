"""Checks of the options that several public functions share.

Each takes the option's keyword as `name`, for the error.
"""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any, TypeVar

from dperf.errors import DperfError
from dperf.messages import common as messages

Item = TypeVar("Item")
Choice = TypeVar("Choice", bound=str)


def one_or_many(values: Item | Iterable[Item]) -> list[Item]:
    """The values as a list. A lone value counts as a list of one."""
    if hasattr(values, "ndim"):  # an array, or a field of an earlier result
        array: Any = getattr(values, "values", values)
        return one_or_many(array.tolist())
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [values]


def whole_number(value: object, name: str, *, least: int, most: int = 2**62) -> int:
    """`value` as an int, so that 1e5 is welcome and 2.5 is not."""
    if not isinstance(value, Real) or not math.isfinite(value) or value % 1:
        raise DperfError(messages.NOT_A_WHOLE_NUMBER(option=name, value=value))
    number: int = int(value)  # type: ignore[call-overload]
    if number < least:
        raise DperfError(messages.TOO_SMALL(option=name, least=least, value=number))
    if number > most:
        raise DperfError(messages.TOO_LARGE(option=name, most=most, value=number))
    return number


def whole_numbers(
    values: float | Iterable[float], name: str, *, least: int, most: int = 2**62
) -> list[int]:
    """One or more whole numbers, without repeats, in the order given."""
    numbers = [whole_number(value, name, least=least, most=most) for value in one_or_many(values)]
    if not numbers:
        raise DperfError(messages.NO_VALUES(option=name))
    return list(dict.fromkeys(numbers))


def probability(value: object, name: str) -> float:
    """A number strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise DperfError(messages.NOT_A_PROBABILITY(option=name, value=value))
    return float(value)


def choice(value: object, name: str, allowed: Iterable[Choice]) -> Choice:
    """One of the `allowed` names, which `value` may spell in any letter case."""
    choices = list(allowed)
    for each in choices:
        if isinstance(value, str) and value.lower() == each:
            return each
    raise DperfError(messages.UNKNOWN_CHOICE(option=name, choices=", ".join(choices), value=value))
