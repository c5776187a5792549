"""Checks of a config's tables, by Pydantic models made from the signatures of public functions.

A model checks only the names of the keys and the types of their values. Ranges and choices are left
to the function itself, so a config takes exactly what Python takes, and gets the same errors.
"""

import difflib
import inspect
import operator
import os
import types
import typing
from collections import abc
from contextlib import contextmanager
from functools import cache, reduce
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import sweep as messages
from dperf.prediction.registry import Predictor

TomlTable = dict[str, Any]


class StrictTable(BaseModel):
    """A table that refuses unknown keys, and converts no text into numbers."""

    model_config = ConfigDict(extra="forbid", strict=True, protected_namespaces=())


@cache
def options_model(function: abc.Callable[..., Any], *, without: str = "") -> type[StrictTable]:
    """A model of the function's parameters, except the one that `without` names."""
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name == without:
            continue
        toml_types = _toml_types(parameter.annotation)
        # Pydantic marks a required key with `...`. Other defaults are left to the function.
        default = ... if parameter.default is parameter.empty else None
        fields[name] = (_union(toml_types), default)
    return create_model(function.__name__, __base__=StrictTable, **fields)


def analysis_model(function: abc.Callable[..., Any]) -> type[StrictTable]:
    """A model of an analysis's options: all its parameters but the first, which is the data."""
    data_parameter = next(iter(inspect.signature(function).parameters))
    return options_model(function, without=data_parameter)


def _toml_types(annotation: Any) -> list[Any]:
    """The types of the TOML values that can stand for a parameter with this annotation."""
    origin = typing.get_origin(annotation) or annotation
    arguments = typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return [toml_type for member in arguments for toml_type in _toml_types(member)]
    if origin is Literal:  # any text, as the function takes a choice in any letter case
        return [type(choice) for choice in arguments]
    if origin in (abc.Iterable, abc.Collection, abc.Sequence, list):
        return [types.GenericAlias(list, _union(_toml_types(arguments[0])))]
    if origin in (abc.Mapping, dict):
        return [types.GenericAlias(dict, (str, _union(_toml_types(arguments[1]))))]
    if origin is os.PathLike:
        return [str]
    if origin is Predictor:
        return [TomlTable]
    if origin is int:  # 1e6 is a float in TOML, and the function itself refuses a fraction
        return [int, float]
    if origin in (bool, float, str):
        return [origin]
    return []  # TOML cannot express None, an array of NumPy's or a function


def _union(toml_types: list[Any]) -> Any:
    """One type for any of these. With none to go by, the function alone judges the value."""
    return reduce(operator.or_, toml_types) if toml_types else Any


def validated(
    model: type[StrictTable], table: TomlTable, place: str, *, other_keys: abc.Iterable[str] = ()
) -> TomlTable:
    """The keys that `table` sets, once they have been checked against `model`.

    Args:
        model: The keys that are allowed, and their types.
        table: A table of the config.
        place: The table's dotted path in the config, for an error.
        other_keys: Keys that are valid here but were taken out, to suggest for a misspelt one.
    """
    try:
        return model.model_validate(table).model_dump(exclude_unset=True)
    except ValidationError as error:
        problems = error.errors()
    # A misspelt key is also a missing one, and the spelling is the cause.
    unknown_keys = [problem for problem in problems if problem["type"] == "extra_forbidden"]
    problem = (unknown_keys or problems)[0]
    key = str(problem["loc"][0])
    key_place = f"{place}.{key}" if place else key
    if unknown_keys:
        with errors_at(key_place):
            raise DperfError(unknown_name("key", key, [*model.model_fields, *other_keys]))
    if problem["type"] == "missing":
        raise DperfError(messages.MISSING_KEY(place=key_place))
    raise DperfError(
        messages.WRONG_TYPE(
            place=key_place, expected=problem["msg"].lower(), value=repr(problem["input"])
        )
    )


def split_keys(model: type[StrictTable], table: TomlTable) -> tuple[TomlTable, TomlTable]:
    """The entries of `table` that are the model's own, and the others."""
    own = {key: value for key, value in table.items() if key in model.model_fields}
    others = {key: value for key, value in table.items() if key not in own}
    return own, others


def unknown_name(what: str, name: str, known: abc.Iterable[str]) -> Note:
    """The error for a name that is not known. It suggests the nearest one, or else lists all."""
    known_names = list(known)
    nearest = difflib.get_close_matches(name, known_names, n=1, cutoff=0.5)
    if nearest:
        return messages.MISSPELT_NAME(what=what, name=name, nearest=nearest[0])
    return messages.UNKNOWN_NAME(what=what, name=name, known=", ".join(known_names))


def require_known(what: str, name: str, known: abc.Collection[str], place: str) -> None:
    """Refuse a name at `place` in the config, unless it is one of those known."""
    if name not in known:
        with errors_at(place):
            raise DperfError(unknown_name(what, name, known))


@contextmanager
def errors_at(place: str) -> abc.Iterator[None]:
    """Say of any `DperfError` raised inside where in the config it arose."""
    try:
        yield
    except DperfError as error:
        raise DperfError(messages.AT_PLACE(place=place, problem=error.note)) from error
