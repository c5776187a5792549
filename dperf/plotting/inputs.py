"""Whatever holds results, taken apart into single results with names."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import xarray as xr

from dperf.errors import DperfError
from dperf.formatting import exact_percent

# A result, scores, the tree from `evaluate` or `run`, or a list or a dict by name of any of these.
Results = Any
Key = TypeVar("Key")
DECISION, PLAN, SIMULATION = "sequential-decide", "sequential-plan", "sequential-simulate"
MAKERS = {
    "scores": "dperf.load",
    "histogram": "dperf.load",
    "verification": "dperf.verification",
    "identification": "dperf.identification",
    "verification_by_group": "dperf.evaluate with by=",
    "identification_by_group": "dperf.evaluate with by=",
    "predict": "dperf.predict",
    "study": "dperf.study",
    PLAN: "dperf.sequential.plan",
    SIMULATION: "dperf.sequential.simulate",
    DECISION: "dperf.sequential.decide",
}


@dataclass(frozen=True)
class Series:
    """One result, or one matcher's scores."""

    result: Any
    kind: str  # a result's `analysis`, "scores" or "histogram"
    labels: dict[str, Any] = field(default_factory=dict)  # the matcher, and its place in a sweep
    section: str = ""  # the analysis of a sweep that it is from
    published: dict[str, float] = field(default_factory=dict)
    only_for: str = ""  # the plot that it was computed for: its many points are in no table

    @property
    def settings(self) -> dict[str, Any]:
        if self.kind == DECISION:
            return {**self.result.settings, "notes": list(self.result.notes)}
        return dict(self.result.attrs)

    @property
    def name(self) -> str:
        return joined(
            *(
                str(value) if key in ("scores", "case", "test") else f"{key}={value}"
                for key, value in self.labels.items()
            )
        )


def joined(*words: str) -> str:
    return ", ".join(word for word in words if word)


def unpacked(results: Results) -> Iterator[Series]:
    """Every single result in `results`."""
    if isinstance(results, Series):
        yield results
    elif isinstance(results, xr.DataTree):
        yield from _from_tree(results)
    elif isinstance(results, xr.Dataset):
        if "cell" in results.data_vars:
            raise DperfError(
                "This is a selection from a sweep. Pass the sweep's tree, or one of its nodes."
            )
        if not results.attrs.keys() & {"analysis", "layout"}:
            raise DperfError("This Dataset is neither scores nor a result: it has lost its attrs.")
        yield Series(results, results.attrs.get("analysis", "scores"))
    elif isinstance(results, Mapping):
        for name, inner in results.items():
            for each in unpacked(inner):
                matcher = joined(str(name), str(each.labels.get("scores", "")))
                yield replace(each, labels={"scores": "", **each.labels} | {"scores": matcher})
    elif isinstance(results, list | tuple):
        for inner in results:
            yield from unpacked(inner)
    elif hasattr(results, "verdict"):
        yield Series(results, DECISION)
    else:
        raise DperfError(
            f"Expected a result or scores, or a dict of them by name, not this "
            f"{type(results).__name__}. To read a file, use dperf.load."
        )


def _from_tree(tree: xr.DataTree) -> Iterator[Series]:
    if "dperf_results_format" not in tree.root.attrs:
        yield from unpacked([node.to_dataset() for node in tree.subtree if node.attrs])
        return
    from dperf.sweep.store import cell_results

    for cell in cell_results(tree.root):
        if tree.is_root or tree.path.split("/")[1] == cell.analysis:
            kind = cell.result.attrs["analysis"]
            yield Series(cell.result, kind, cell.labels, cell.analysis, cell.published)


def of_kind(
    results: Results, *kinds: str, from_scores: Callable[[xr.Dataset], Any] | None = None
) -> list[Series]:
    """The results that a plot can show. `from_scores` makes the first kind from scores."""
    given = list(unpacked(results))
    if from_scores:
        given = [
            replace(each, result=from_scores(each.result), kind=kinds[0])
            if each.kind == "scores"
            else each
            for each in given
        ]
    if found := [each for each in given if each.kind in kinds]:
        return found
    makers = " or ".join(dict.fromkeys(MAKERS[kind] for kind in kinds))
    others = joined(*dict.fromkeys(each.kind for each in given)) or "nothing"
    raise DperfError(f"This plot shows what {makers} returns, and was given: {others}.")


def over(result: xr.Dataset, *dims: str) -> xr.Dataset:
    """`result` with these dimensions, of which a selection may have left single values."""
    return result.expand_dims([dim for dim in dims if dim not in result.dims])


def each_along(result: xr.Dataset, dim: str, wording: str) -> Iterator[tuple[str, xr.Dataset]]:
    """The slices along `dim`, each with its label if there are several.

    In `wording`, {} stands for the slice's value, and {percent} for it as a percentage.
    """
    values = over(result, dim)[dim].values.tolist()
    for index, value in enumerate(values):
        words = wording.format(value, percent=exact_percent(value) if "percent" in wording else "")
        yield words * (len(values) > 1), over(result, dim).isel({dim: index})


def grouped(found: Iterable[Series], key: Callable[[Series], Key]) -> dict[Key, list[Series]]:
    """In the order in which each key first appears."""
    groups: dict[Key, list[Series]] = {}
    for each in found:
        groups.setdefault(key(each), []).append(each)
    return groups
