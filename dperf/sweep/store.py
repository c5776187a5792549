"""A sweep's cells as one labelled tree, and back again. docs/store-format.md describes the tree.

Each analysis is a node. In it, the cells' results are stacked along the sweep's dimensions, and
padded where their own dimensions have different labels. The variable `cell` holds each cell's
*outline* as JSON text: its attributes, its types, and where its labels are among those of the node.
That is all that `cell_results` needs to give each result back as its function returned it.
"""

import json
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from dperf._files import staged
from dperf._typing import AnyArray, XarrayVariable
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import sweep as messages
from dperf.results import NOTE_DETAILS, note_attrs, notes_of, plain
from dperf.scores.location import Place, root_attributes
from dperf.sweep.analyses import ResultParts
from dperf.sweep.cell_cache import fixed_width_text, is_variable_width_text
from dperf.sweep.config import Cell

RESULTS_FORMAT = 1
STORE_NAME = "results.zarr"
MAX_VALUES = 2**27  # in one field of a node
_FORMAT_ATTRIBUTE = "dperf_results_format"


@dataclass(frozen=True)
class CellResult:
    """One result of a sweep, just as its function returned it.

    Attributes:
        analysis: The name of its `[analyses.NAME]` table.
        labels: Its place along the sweep's dimensions.
        result: The Dataset. Each part of `evaluate` is a result of its own.
        published: Values from elsewhere to show beside it, by the name of a field.
        source: The value of each option that is swept in its source.
    """

    analysis: str
    labels: dict[str, Any]
    result: xr.Dataset
    published: dict[str, float]
    source: dict[str, Any] = field(default_factory=dict)


def stored_name(name: Hashable, swept_dims: Container[Hashable]) -> str:
    """A field's name in the tree, where it gives way to a swept option of the same name."""
    return f"measured_{name}" if name in swept_dims else str(name)


# From cells to the tree


def as_tree(
    results: Mapping[Cell, ResultParts], cells: list[Cell], attrs: dict[str, Any]
) -> xr.DataTree:
    """A tree with a node for each analysis. The parts of `evaluate` are nodes below it.

    Args:
        results: The cells that finished, in the config's order.
        cells: Every cell, since those that failed also have a place along the dimensions.
        attrs: The attributes of the root.
    """
    results_by_group: dict[str, dict[Cell, xr.Dataset]] = {}
    for cell, parts in results.items():
        for path, part in parts.items():
            group = f"{cell.analysis}/{path}".strip("/")
            results_by_group.setdefault(group, {})[cell] = part
    nodes = {}
    for group, group_results in results_by_group.items():
        cells_of_analysis = [cell for cell in cells if cell.analysis == _analysis_of(group)]
        nodes[group] = _stack(group_results, cells_of_analysis)
    root = xr.Dataset(attrs={_FORMAT_ATTRIBUTE: RESULTS_FORMAT, "groups": list(nodes), **attrs})
    return xr.DataTree.from_dict({"/": root, **nodes})


def _analysis_of(group: str) -> str:
    return group.split("/")[0]


class _NodeLabels:
    """The labels along each dimension of a node, in the order in which they first appeared."""

    def __init__(self) -> None:
        self._positions: dict[Hashable, dict[Any, int]] = {}

    def place(self, dim: Hashable, labels: Iterable[Any]) -> list[int]:
        """The position of each label along `dim`. New labels are added at the end."""
        known = self._positions.setdefault(dim, {})
        return [known.setdefault(label, len(known)) for label in labels]

    def shape(self, dims: Iterable[Hashable]) -> list[int]:
        return [len(self._positions[dim]) for dim in dims]

    def coords(self) -> dict[Hashable, Any]:
        return {dim: _label_array(list(known)) for dim, known in self._positions.items()}


@dataclass(frozen=True)
class _PlacedValues:
    """One cell's values of one field, and their positions along each of the field's dimensions."""

    positions: dict[Hashable, list[int]]
    values: AnyArray


def _stack(results: Mapping[Cell, xr.Dataset], cells: list[Cell]) -> xr.Dataset:
    """The results over the sweep's dimensions, with NaN or "" where a cell has no such value."""
    node_labels = _NodeLabels()
    swept_dims = list(cells[0].labels)
    swept_positions: dict[Cell, dict[Hashable, list[int]]] = {
        cell: {dim: node_labels.place(dim, [label]) for dim, label in cell.labels.items()}
        for cell in cells
    }

    pieces_by_field: dict[str, list[_PlacedValues]] = {}
    for cell, result in results.items():
        own_positions = {
            dim: node_labels.place(dim, result[dim].values.tolist()) for dim in result.dims
        }
        for name, variable in _stored_variables(cell, result, own_positions).items():
            positions = swept_positions[cell] | {dim: own_positions[dim] for dim in variable.dims}
            pieces = pieces_by_field.setdefault(stored_name(name, swept_dims), [])
            pieces.append(_PlacedValues(positions, variable.values))

    fields = {name: _padded(pieces, node_labels) for name, pieces in pieces_by_field.items()}
    coords = node_labels.coords()
    if "scores" in swept_dims:
        for option, values in _swept_source_options(cells).items():
            name_is_taken = option in coords or option in fields
            coords[f"source_{option}" if name_is_taken else option] = ("scores", values)
    first_result = next(iter(results.values()))
    return xr.Dataset(fields, coords, {"analysis": first_result.attrs["analysis"]})


def _stored_variables(
    cell: Cell, result: xr.Dataset, positions: dict[Hashable, list[int]]
) -> dict[Hashable, XarrayVariable]:
    """What the tree holds of one cell: its fields, its published values and its outline."""
    variables = {name: values.variable for name, values in result.data_vars.items()}
    for name, value in cell.published.items():
        variables[f"published_{name}"] = xr.Variable((), value)
    outline = result.to_dict(data=False) | {
        "positions": {dim: _shortened(along_dim) for dim, along_dim in positions.items()},
        "published": cell.published,
        "source": cell.source.swept,
    }
    variables["cell"] = xr.Variable((), json.dumps(plain(outline)))
    return variables


def _shortened(positions: list[int]) -> int | list[int]:
    """The positions 0, 1, ..., n - 1 are stored as just n."""
    count = len(positions)
    return count if positions == list(range(count)) else positions


def _padded(pieces: list[_PlacedValues], node_labels: _NodeLabels) -> XarrayVariable:
    """One field of a node, from each cell's piece of it."""
    dims = list(pieces[0].positions)
    shape = node_labels.shape(dims)
    size = np.prod(shape, dtype=float)
    if size > MAX_VALUES:
        raise DperfError(messages.RESULTS_TOO_LARGE(size=size, limit=MAX_VALUES))
    dtypes = {piece.values.dtype for piece in pieces}
    is_text = any(dtype.kind in "OUT" for dtype in dtypes)
    has_gaps = sum(piece.values.size for piece in pieces) != size
    if is_text:
        array = np.full(shape, "", object)
    elif has_gaps:
        array = np.full(shape, np.nan)
    else:
        array = np.empty(shape, np.result_type(*dtypes))
    for piece in pieces:
        array[np.ix_(*piece.positions.values())] = piece.values
    return xr.Variable(dims, array)


def _swept_source_options(cells: list[Cell]) -> dict[str, AnyArray]:
    """Each option that a source sweeps, along `scores`. It is NaN for the other sources."""
    swept_by_source = {cell.source.label: cell.source.swept for cell in cells}.values()
    options = dict.fromkeys(option for swept in swept_by_source for option in swept)
    return {
        option: _label_array([swept.get(option, np.nan) for swept in swept_by_source])
        for option in options
    }


def _label_array(labels: list[Any]) -> AnyArray:
    """The labels as a coordinate. If any of them is text, all become text."""
    if any(isinstance(label, str) for label in labels):
        return np.array([str(label) for label in labels], object)
    return np.array(labels)


def failure_attrs(failures: Mapping[str, Note]) -> dict[str, Any]:
    """The root attributes that say which cells failed: their sentences, and the details of each."""
    distinct_notes = dict.fromkeys(failures.values())
    return {
        "failures": {cell: str(note) for cell, note in failures.items()},
        NOTE_DETAILS: note_attrs(distinct_notes)[NOTE_DETAILS],
    }


# The tree on disk


def write_tree(tree: xr.DataTree, out: Path) -> None:
    """Write results.zarr in the folder `out`. It appears whole or not at all."""
    with staged(out / STORE_NAME) as unfinished:
        # Each group repeats its parent's labels, so that it also opens alone.
        tree.to_zarr(unfinished, consolidated=False, zarr_format=3, write_inherited_coords=True)


def results_store(path: Place) -> Path | None:
    """The results store that `path` is or holds, or None if there is none."""
    folder = Path(path).expanduser()
    for candidate in (folder, folder / STORE_NAME):
        if _FORMAT_ATTRIBUTE in root_attributes(str(candidate)):
            return candidate
    return None


def open_tree(store: Path) -> xr.DataTree:
    """Read a results store into memory."""
    found = root_attributes(str(store))[_FORMAT_ATTRIBUTE]
    if found > RESULTS_FORMAT:
        raise DperfError(
            messages.NEWER_RESULTS_FORMAT(path=store, found=found, newest=RESULTS_FORMAT)
        )
    return xr.load_datatree(store, engine="zarr", consolidated=False)


# From the tree to cells


def cell_results(tree: xr.DataTree) -> Iterator[CellResult]:
    """The result of each cell that finished, analysis by analysis."""
    for group in tree.attrs["groups"]:
        node = tree[group].to_dataset()
        swept_dims = list(node["cell"].dims)
        finished = node["cell"].values != ""
        for index in np.argwhere(finished):
            padded = node.isel(dict(zip(swept_dims, index, strict=True)))
            outline = json.loads(padded["cell"].item())
            yield CellResult(
                analysis=_analysis_of(group),
                labels={str(dim): plain(padded[dim].values) for dim in swept_dims},
                result=_restored(padded, outline, swept_dims),
                published=outline["published"],
                source=outline.get("source", {}),
            )


def _restored(
    padded: xr.Dataset, outline: dict[str, Any], swept_dims: list[Hashable]
) -> xr.Dataset:
    """One cell's result without its padding, and with its own types and attributes."""
    own_positions = {
        dim: slice(positions) if isinstance(positions, int) else positions
        for dim, positions in outline["positions"].items()
    }
    unpadded = padded.isel(own_positions)
    for name, variable in (outline["coords"] | outline["data_vars"]).items():
        values = unpadded[stored_name(name, swept_dims)].values
        if is_variable_width_text(values):
            variable["data"] = fixed_width_text(values)
        else:
            variable["data"] = values.astype(variable["dtype"])
    return xr.Dataset.from_dict(outline)


def failure_notes(tree: xr.DataTree) -> dict[str, Note]:
    """The error of each failed cell. It is uncoded if the store holds only its sentence."""
    failures = tree.attrs["failures"]
    notes = notes_of({**tree.attrs, "notes": failures.values()})
    return dict(zip(failures, notes, strict=True))
