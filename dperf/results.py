"""Results as labelled Datasets, and as flat records for tables and JSON."""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from dperf.fields import FIELDS
from dperf.messages import Note
from dperf.version import __version__

if TYPE_CHECKING:
    import xarray as xr

Record = dict[str, Any]
NOTE_DETAILS = "note_details"
_MEASUREMENTS = (
    "verification",
    "verification_by_group",
    "decisions",
    "decisions_by_group",
    "identification",
    "identification_by_group",
)


def make_result(
    analysis: str,
    fields: Mapping[str, Any],
    coords: Mapping[str, Any],
    *,
    settings: Mapping[str, Any],
    notes: Iterable[str] = (),
) -> "xr.Dataset":
    """A result Dataset.

    Args:
        analysis: Its kind: a key of `fields.FIELDS`, which gives each field's dimensions.
        fields: The values of each field.
        coords: The labels along each dimension.
        settings: What goes into `attrs`. A setting that is None is left out.
        notes: What a user may like to know. `attrs["notes"]` lists their sentences.
    """
    import xarray as xr

    known = FIELDS[analysis]
    variables = {name: (known[name].dims, values) for name, values in fields.items()}
    given = {name: plain(value) for name, value in settings.items() if value is not None}
    attrs = {"analysis": analysis, **given, "dperf_version": __version__, **note_attrs(notes)}
    return xr.Dataset(variables, coords, attrs)


def note_attrs(notes: Iterable[str]) -> dict[str, Any]:
    """The attributes that hold notes. The details are JSON text, which any store can keep."""
    coded = [Note.of(note) for note in notes]
    details = [{"text": str(note), **vars(note)} for note in coded]
    return {
        "notes": [str(note) for note in coded],
        NOTE_DETAILS: json.dumps(plain(details), default=str),
    }


def notes_of(attrs: Mapping[Any, Any]) -> list[Note]:
    """The notes in a result's attributes, with their codes, fields and wordings."""
    details = {each["text"]: each for each in json.loads(attrs.get(NOTE_DETAILS, "[]"))}
    return [
        Note.worded(**details[text]) if text in details else Note.of(text)
        for text in attrs.get("notes", ())
    ]


def tables(result: "xr.Dataset") -> list[list[Record]]:
    """One table of flat records for each widest set of dimensions.

    A field over fewer dimensions is repeated in the rows of every table that has them.
    """
    shapes = list(dict.fromkeys(field.dims for field in result.data_vars.values()))
    widest = [dims for dims in shapes if not any(set(dims) < set(other) for other in shapes)]
    return [_records(result, dims) for dims in widest]


def _records(result: "xr.Dataset", dims: tuple[Any, ...]) -> list[Record]:
    sizes = {dim: result.sizes[dim] for dim in dims}
    within = [name for name, field in result.data_vars.items() if set(field.dims) <= set(dims)]
    names: list[Any] = [*dims, *within]
    columns = [result[name].variable.set_dims(sizes).values.ravel().tolist() for name in names]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def over_iterations(study: "xr.Dataset") -> "xr.Dataset":
    """A study as one row a predictor."""
    return study.mean("iteration", skipna=False, keep_attrs=True).drop_vars("max_gallery_size")


def summary_tables(result: "xr.Dataset") -> list[list[Record]]:
    """The tables for people: no curves and no single runs, and iterations as their means."""
    result = result.drop_dims(["curve_point", "run"], errors="ignore")
    if "iteration" in result.dims:
        result = over_iterations(result)
    if result.attrs["analysis"] not in _MEASUREMENTS:
        return tables(result)
    # The EER, for one, is not repeated as a column of the rates at each threshold.
    by_last_dimension: dict[tuple[object, ...], list[str]] = {}
    for name, field in result.data_vars.items():
        if FIELDS[result.attrs["analysis"]][str(name)].topic:
            by_last_dimension.setdefault(field.dims[-1:], []).append(str(name))
    return [table for names in by_last_dimension.values() for table in tables(result[names])]


def pieces(result: "xr.Dataset") -> list["xr.Dataset"]:
    """A result split by its fields' topics, so that no table repeats another."""
    known = FIELDS[result.attrs["analysis"]]
    if len({field.topic for field in known.values()} - {None}) <= 1:
        return [result]
    by_topic: dict[str | None, list[str]] = {field.topic: [] for field in known.values()}
    for name in map(str, result.data_vars):
        by_topic[known[name].topic].append(name)
    return [result[names] for topic, names in by_topic.items() if topic and names]


def verdict_record(decision: Any, *without: str) -> Record:
    """A sequential verdict as one row, without its trace, settings and notes."""
    shown = [field.name for field in dataclasses.fields(decision) if field.repr and field.compare]
    return {name: getattr(decision, name) for name in shown if name not in without}


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON. NaN and infinities become None."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
