"""Results as labelled Datasets, and as flat records for tables and JSON."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from dperf.version import __version__

if TYPE_CHECKING:
    import xarray as xr

Record = dict[str, Any]


def labelled(
    analysis: str,
    fields: Mapping[str, Any],
    coords: Mapping[str, Any],
    *,
    settings: Mapping[str, Any],
    notes: Iterable[str] = (),
) -> "xr.Dataset":
    """A result. `settings` (None is left out) and `notes` (whole sentences) become its attrs."""
    import xarray as xr

    given = {name: plain(value) for name, value in settings.items() if value is not None}
    attrs = {"analysis": analysis, **given, "dperf_version": __version__, "notes": list(notes)}
    return xr.Dataset(fields, coords, attrs)


def tables(result: "xr.Dataset") -> list[list[Record]]:
    """One table of flat records for each widest set of dimensions.

    A field over fewer dimensions is repeated in the rows of every table that has them.
    """
    shapes = list(dict.fromkeys(field.dims for field in result.data_vars.values()))
    widest = [dims for dims in shapes if not any(set(dims) < set(other) for other in shapes)]
    return [_records(result, dims) for dims in widest]


def over_iterations(study: "xr.Dataset") -> "xr.Dataset":
    """A study as one row a predictor."""
    return study.mean("iteration", skipna=False, keep_attrs=True).drop_vars("max_gallery_size")


def summary_tables(result: "xr.Dataset") -> list[list[Record]]:
    """The tables for people: no curves and no single runs, and iterations as their means."""
    result = result.drop_dims(["curve_point", "run"], errors="ignore")
    if "iteration" in result.dims:
        result = over_iterations(result)
    if not result.attrs["analysis"].startswith(("verification", "identification")):
        return tables(result)
    kinds: dict[tuple[object, ...], list[str]] = {}  # the EER is not a column of the other rates
    for name, field in result.data_vars.items():
        kinds.setdefault(field.dims[-1:], []).append(str(name))
    return [table for names in kinds.values() for table in tables(result[names])]


def _records(result: "xr.Dataset", dims: tuple[Any, ...]) -> list[Record]:
    sizes = {dim: result.sizes[dim] for dim in dims}
    names: list[Any] = [
        *dims,
        *(n for n, field in result.data_vars.items() if set(field.dims) <= set(dims)),
    ]
    columns = [result[name].variable.set_dims(sizes).values.ravel().tolist() for name in names]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON. NaN and infinities become None."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


if TYPE_CHECKING:
    import xarray as xr


def pieces(result: "xr.Dataset") -> list["xr.Dataset"]:
    """A prediction's rates, its other answers and its backtest, so that no table repeats another.

    `max_gallery_size` is in none: a note tells of a predictor that falls short of a size.
    """
    if result.attrs["analysis"] != "predict":
        return [result]
    names = [str(name) for name in result.data_vars if name != "max_gallery_size"]
    rates = [n for n in names if n in ("rate", "low", "high", "extrapolation", "validated")]
    backtest = [name for name in names if name.startswith("backtest")]
    others = [name for name in names if name not in (*rates, *backtest)]
    return [result[some] for some in (rates, others, backtest) if some]


def verdict_record(decision: Any, *without: str) -> dict[str, Any]:
    """A sequential verdict as one row, without its trace, settings and notes."""
    shown = (field.name for field in fields(decision) if field.repr and field.compare)
    return {name: getattr(decision, name) for name in shown if name not in without}
