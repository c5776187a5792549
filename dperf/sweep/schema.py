"""Checks of a config's tables, by Pydantic models made from the signatures of public functions.

A model checks only the names of the keys and the types of their values. Ranges and choices are left
to the function itself, so a config takes exactly what Python takes, and gets the same errors.
"""

import inspect
import operator
import os
import types
import typing
from collections import abc
from functools import cache, reduce
from typing import Any, Literal

from pydantic import create_model

from dperf._toml import StrictTable, TomlTable
from dperf.prediction.registry import Predictor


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


def split_keys(model: type[StrictTable], table: TomlTable) -> tuple[TomlTable, TomlTable]:
    """The entries of `table` that are the model's own, and the others."""
    own = {key: value for key, value in table.items() if key in model.model_fields}
    others = {key: value for key, value in table.items() if key not in own}
    return own, others
