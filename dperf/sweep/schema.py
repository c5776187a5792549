"""Pydantic models made from the signatures of the public functions, and their errors in words."""

import difflib
import inspect
import operator
import os
import types
import typing
from collections import abc
from functools import cache, reduce
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from dperf.errors import DperfError
from dperf.prediction.registry import Predictor

STRICT = ConfigDict(extra="forbid", strict=True, protected_namespaces=())


@cache
def options_model(function: abc.Callable[..., Any], *without: str) -> type[BaseModel]:
    """A model of the function's parameters, so that a config takes what Python takes."""
    fields: dict[str, Any] = {
        name: (_in_toml(each.annotation), ... if each.default is each.empty else None)
        for name, each in inspect.signature(function).parameters.items()
        if name not in without
    }
    return create_model(function.__name__, __config__=STRICT, **fields)


def _in_toml(annotation: Any) -> Any:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return reduce(operator.or_, (_in_toml(part) for part in parts if part is not type(None)))
    if origin is abc.Iterable:
        return types.GenericAlias(list, _in_toml(parts[0]))
    if origin is os.PathLike:
        return str
    # 1e6 is a float in TOML. The function itself refuses a fraction.
    return {Predictor: dict[str, Any], int: int | float}.get(annotation, annotation)


def validated(model: type[BaseModel], table: object, place: str, *others: str) -> dict[str, Any]:
    """The keys that `table` sets. `others` are further keys that are right in this place."""
    try:
        return model.model_validate(table).model_dump(exclude_unset=True)
    except ValidationError as error:
        problems = error.errors()
    # A misspelt key is also a missing one, and the spelling is the cause.
    problem = min(problems, key=lambda each: each["type"] != "extra_forbidden")
    key = str(problem["loc"][0]) if problem["loc"] else ""
    where = f"{place}.{key}".strip(".")
    if problem["type"] == "extra_forbidden":
        raise DperfError(f"{where}: {unknown('key', key, [*model.model_fields, *others])}")
    if problem["type"] == "missing":
        raise DperfError(f"{where} is required.")
    raise DperfError(f"{where}: {problem['msg'].lower()}, not {problem['input']!r}.")


def unknown(what: str, name: str, known: abc.Iterable[str]) -> str:
    names = list(known)
    nearest = difflib.get_close_matches(name, names, 1, cutoff=0.5)
    hint = f"Did you mean {nearest[0]}?" if nearest else f"Use one of: {', '.join(names)}."
    return f"unknown {what} {name!r}. {hint}"
