"""A sweep's cells as one labelled tree, and back again. docs/store-format.md describes it."""

import json
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from dperf._files import staged
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.results import NOTE_DETAILS, note_attrs, notes_of, plain
from dperf.scores.location import Place, root_attributes
from dperf.sweep.cell_cache import Parts
from dperf.sweep.config import Cell

RESULTS_FORMAT = 1
STORE_NAME = "results.zarr"
MAX_VALUES = 2**27


@dataclass(frozen=True)
class CellResult:
    """One result, just as its function returned it."""

    analysis: str
    labels: dict[str, Any]
    result: xr.Dataset
    published: dict[str, float]
    source: dict[str, Any] = field(default_factory=dict)  # the values swept in its source


def as_tree(
    finished: list[tuple[Cell, Parts]], cells: list[Cell], attrs: dict[str, Any]
) -> xr.DataTree:
    """A node for each analysis. The parts of `evaluate` are nodes below it."""
    members: dict[str, list[tuple[Cell, xr.Dataset]]] = {}
    for cell, parts in finished:
        for path, part in parts.items():
            members.setdefault(f"{cell.analysis}/{path}".strip("/"), []).append((cell, part))
    nodes = {
        path: _stacked(found, [cell for cell in cells if cell.analysis == found[0][0].analysis])
        for path, found in members.items()
    }
    root = xr.Dataset(
        attrs={"dperf_results_format": RESULTS_FORMAT, "groups": list(nodes), **attrs}
    )
    return xr.DataTree.from_dict({"/": root, **nodes})


def _stacked(found: list[tuple[Cell, xr.Dataset]], cells: list[Cell]) -> xr.Dataset:
    """The results over the sweep's dimensions, with NaN or "" where a cell has no such value."""
    places: dict[Any, dict[Any, int]] = {}

    def positions(dim: Any, labels: list[Any]) -> list[int]:
        known = places.setdefault(dim, {})
        return [known.setdefault(label, len(known)) for label in labels]

    for cell in cells:
        for dim, label in cell.labels.items():
            positions(dim, [label])
    swept = list(places)
    pieces: dict[Any, list[tuple[tuple[Any, ...], Any]]] = {}
    dims: dict[Any, list[Any]] = {}
    for cell, result in found:
        own = {d: positions(d, result[d].values.tolist()) for d in result.dims}
        layout = result.to_dict(data=False) | {
            "positions": {d: len(at) if at == [*range(len(at))] else at for d, at in own.items()},
            "published": cell.published,
            "source": cell.source.swept,
        }
        variables = {name: each.variable for name, each in result.data_vars.items()}
        variables |= {f"published_{n}": xr.Variable((), v) for n, v in cell.published.items()}
        variables["cell"] = xr.Variable((), json.dumps(plain(layout)))
        for name, variable in variables.items():
            name = stored_name(name, swept)
            at = [
                *(positions(d, [cell.labels[d]]) for d in swept),
                *(own[d] for d in variable.dims),
            ]
            dims[name] = [*swept, *variable.dims]
            pieces.setdefault(name, []).append((np.ix_(*at), variable.values))
    fields = {
        name: (dims[name], _filled([len(places[dim]) for dim in dims[name]], parts))
        for name, parts in pieces.items()
    }
    coords: dict[Any, Any] = {dim: _labels(list(known)) for dim, known in places.items()}
    if "scores" in swept:
        sources = {cell.source.label: cell.source.swept for cell in cells}
        for key in dict.fromkeys(key for each in sources.values() for key in each):
            name = f"source_{key}" if key in coords or key in fields else key
            coords[name] = ("scores", _labels([each.get(key, np.nan) for each in sources.values()]))
    return xr.Dataset(fields, coords, {"analysis": found[0][1].attrs["analysis"]})


def stored_name(name: Any, swept: Container[Any]) -> Any:
    """A field gives way to a swept option of the same name."""
    return f"measured_{name}" if name in swept else name


def _labels(values: list[Any]) -> Any:
    text = any(isinstance(value, str) for value in values)
    return np.array([*map(str, values)], object) if text else np.array(values)


def _filled(shape: list[int], parts: list[tuple[tuple[Any, ...], Any]]) -> Any:
    if (size := np.prod(shape, dtype=float)) > MAX_VALUES:
        raise DperfError(
            f"One field of the results would hold {size:.1e} values, past the limit of "
            f"{MAX_VALUES:,}. The cells are kept. Split the analysis, or ask for fewer runs."
        )
    dtypes = {values.dtype for _, values in parts}
    if any(dtype.kind in "OUT" for dtype in dtypes):
        array = np.full(shape, "", object)
    elif sum(values.size for _, values in parts) == size:
        array = np.empty(shape, np.result_type(*dtypes))
    else:
        array = np.full(shape, np.nan)
    for index, values in parts:
        array[index] = values
    return array


def write_tree(tree: xr.DataTree, out: Path) -> None:
    with staged(out / STORE_NAME) as beside:
        # Each group repeats its parent's labels, so that it also opens alone.
        tree.to_zarr(beside, consolidated=False, zarr_format=3, write_inherited_coords=True)


def results_store(path: Place) -> Path | None:
    """The results store that `path` is, or holds."""
    folders = (Path(path).expanduser(), Path(path).expanduser() / STORE_NAME)
    return next((f for f in folders if "dperf_results_format" in root_attributes(str(f))), None)


def open_tree(store: Path) -> xr.DataTree:
    if (found := root_attributes(str(store))["dperf_results_format"]) > RESULTS_FORMAT:
        raise DperfError(
            f"{store} has results format {found}, and this dperf reads up to {RESULTS_FORMAT}. "
            "Upgrade dperf."
        )
    return xr.load_datatree(store, engine="zarr", consolidated=False)


def failure_attrs(failures: Mapping[str, str]) -> dict[str, Any]:
    """The root attributes that say which cells failed: their sentences, and the details of each."""
    return {
        "failures": {cell: str(note) for cell, note in failures.items()},
        NOTE_DETAILS: note_attrs(dict.fromkeys(failures.values()))[NOTE_DETAILS],
    }


def failure_notes(tree: xr.DataTree) -> dict[str, Note]:
    """The error of each failed cell. It is uncoded if the store holds only its sentence."""
    failures = tree.attrs["failures"]
    notes = notes_of({**tree.attrs, "notes": failures.values()})
    return dict(zip(failures, notes, strict=True))


def cell_results(tree: xr.DataTree) -> Iterator[CellResult]:
    """Take a sweep's tree apart again."""
    for path in tree.attrs["groups"]:
        node = tree[path].to_dataset()
        swept = list(node["cell"].dims)
        for index in np.argwhere(node["cell"].values != ""):
            cell = node.isel(dict(zip(swept, index, strict=True)))
            layout = json.loads(cell["cell"].item())
            at = {d: slice(p) if isinstance(p, int) else p for d, p in layout["positions"].items()}
            cell = cell.isel(at)
            for name, variable in (layout["coords"] | layout["data_vars"]).items():
                values = cell[stored_name(name, swept)].values
                text = values.dtype.kind in "OT"
                variable["data"] = (
                    np.array(values.tolist()) if text else values.astype(variable["dtype"])
                )
            labels = {str(dim): plain(cell[dim].values) for dim in swept}
            result, source = xr.Dataset.from_dict(layout), layout.get("source", {})
            yield CellResult(path.split("/")[0], labels, result, layout["published"], source)
