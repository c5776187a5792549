"""Checks of the tables in a TOML file, which sweeps' configs and certification plans share."""

import difflib
import os
import tomllib
from collections import abc
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import toml as messages

TomlTable = dict[str, Any]


class StrictTable(BaseModel):
    """A table that refuses unknown keys, and converts no text into numbers."""

    model_config = ConfigDict(extra="forbid", strict=True, protected_namespaces=())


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


@contextmanager
def errors_in(path: str | os.PathLike[str]) -> abc.Iterator[None]:
    """Name the file in any error of reading or checking it. Options keep their TOML spelling."""
    try:
        yield
    except DperfError as error:
        problem = messages.in_config_spelling(error.note)
        raise DperfError(messages.IN_CONFIG(path=path, problem=problem)) from error
    except OSError as error:
        raise DperfError(messages.IN_CONFIG(path=path, problem=error.strerror)) from error
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise DperfError(messages.IN_CONFIG(path=path, problem=str(error))) from error
