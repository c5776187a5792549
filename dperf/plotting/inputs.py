"""Takes what a user passes to a plot or a report apart into single results with names."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, TypeVar

import xarray as xr

from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import plotting as messages
from dperf.results import notes_of
from dperf.sequential import Decision

Key = TypeVar("Key")

CERTIFICATION = "certify"
CERTIFICATION_SIZE = "certification-size"
DECISION = "sequential-decide"
PLAN = "sequential-plan"
SIMULATION = "sequential-simulate"
# Each kind of result that some plot shows, and where a user gets one.
MADE_BY = {
    "scores": "dperf.load",
    "histogram": "dperf.load",
    "verification": "dperf.verification",
    "identification": "dperf.identification",
    "verification_by_group": "dperf.evaluate with by=",
    "identification_by_group": "dperf.evaluate with by=",
    "decisions": "dperf.evaluate of a log",
    "failures": "dperf.evaluate of a log",
    "decisions_by_group": "dperf.evaluate of a log",
    "failures_by_group": "dperf.evaluate of a log",
    "predict": "dperf.predict",
    "deduplication": "dperf.deduplication",
    "pilot": "dperf.plan_pilot",
    "study": "dperf.study",
    "compare": "dperf.compare",
    "subsets": "dperf.compare_subsets",
    CERTIFICATION: "dperf.certify",
    CERTIFICATION_SIZE: "dperf.size_test",
    PLAN: "dperf.sequential.plan",
    SIMULATION: "dperf.sequential.simulate",
    DECISION: "dperf.sequential.decide",
}
# These labels' values are names already. Any other label is shown as key=value.
_NAMING_LABELS = ("scores", "case", "test")


@dataclass(frozen=True)
class NamedResult:
    """One result, or one matcher's scores, with what tells it from the others.

    Attributes:
        result: A Dataset, a `Decision` or a `Histogram`, according to `kind`.
        kind: A result's `attrs["analysis"]`, or else "scores", "histogram" or `DECISION`.
        labels: The matcher's name, under "scores", and the result's place in a sweep.
        section: The name of the sweep's analysis that it comes from, if any.
        published: The published values that a sweep sets beside its fields.
        only_for_plot: The plot that it was computed for. No table lists such a result's points.
        asked: False for what a report adds unasked, after its answer.
        asked_labels: Along these dimensions only these labels were asked for. The rest are
            defaults, which a report leaves to the auditor's tables.
    """

    result: Any
    kind: str
    labels: dict[str, Any] = field(default_factory=dict)
    section: str = ""
    published: dict[str, float] = field(default_factory=dict)
    only_for_plot: str = ""
    asked: bool = True
    asked_labels: dict[str, list[float]] = field(default_factory=dict)

    @property
    def asked_part(self) -> Any:
        """The result without the ranks and targets that nobody asked for."""
        part = self.result
        for dim, labels in self.asked_labels.items():
            if dim in part.dims:
                part = (
                    part.isel({dim: part[dim].isin(labels).values})
                    if labels
                    else part.drop_dims(dim)
                )
        return part

    @property
    def settings(self) -> Mapping[str, Any]:
        return dict(self.result.settings if self.kind == DECISION else self.result.attrs)

    @property
    def notes(self) -> list[Note]:
        if self.kind == DECISION:
            return [Note.of(note) for note in self.result.notes]
        return notes_of(self.result.attrs)

    @property
    def name(self) -> str:
        """Its labels in words, such as "face, keep=10". A lone result has no name."""
        words = [
            str(value) if key in _NAMING_LABELS else f"{key}={value}"
            for key, value in self.labels.items()
        ]
        return comma_joined(*words)

    def without_labels(self, *keys: str) -> "NamedResult":
        kept = {key: value for key, value in self.labels.items() if key not in keys}
        return replace(self, labels=kept)


# A result, scores, the tree from `evaluate` or `run`, or a list or a dict by name of any of these.
Results: TypeAlias = (
    xr.Dataset
    | xr.DataTree
    | Decision
    | NamedResult
    | Sequence["Results"]
    | Mapping[str, "Results"]
)


def comma_joined(*words: str) -> str:
    """The words that are not empty, with commas between them."""
    return ", ".join(word for word in words if word)


def unpacked(results: Results) -> Iterator[NamedResult]:
    """Every single result in `results`, however deeply it is nested."""
    if isinstance(results, NamedResult):
        yield results
    elif isinstance(results, Decision):
        yield NamedResult(results, DECISION)
    elif isinstance(results, xr.DataTree):
        yield from _from_tree(results)
    elif isinstance(results, xr.Dataset):
        yield _from_dataset(results)
    elif isinstance(results, Mapping):
        yield from _from_dict(results)
    elif isinstance(results, list | tuple):
        for inner in results:
            yield from unpacked(inner)
    else:
        raise DperfError(messages.NOT_A_RESULT(type=type(results).__name__))


def _from_dataset(dataset: xr.Dataset) -> NamedResult:
    if "cell" in dataset.data_vars:
        raise DperfError(messages.SWEEP_SELECTION())
    if "analysis" in dataset.attrs:
        return NamedResult(dataset, dataset.attrs["analysis"])
    if "layout" in dataset.attrs:
        return NamedResult(dataset, "scores")
    raise DperfError(messages.LOST_ATTRS())


def is_sweep(tree: xr.DataTree) -> bool:
    """Whether this is the tree from `run`, or a node of it."""
    return "dperf_results_format" in tree.root.attrs


def _from_tree(tree: xr.DataTree) -> Iterator[NamedResult]:
    if not is_sweep(tree):
        yield from unpacked([node.to_dataset() for node in tree.subtree if node.attrs])
        return
    from dperf.sweep.store import cell_results  # slow to import, and only sweeps need it

    for cell in cell_results(tree.root):
        if tree.is_root or tree.path.split("/")[1] == cell.analysis:
            yield NamedResult(
                cell.result,
                kind=cell.result.attrs["analysis"],
                labels=cell.labels,
                section=cell.analysis,
                published=cell.published,
            )


def _from_dict(by_name: Mapping[Any, Any]) -> Iterator[NamedResult]:
    """Each key goes in front of the matcher's name, which becomes the first label."""
    for name, results in by_name.items():
        for each in unpacked(results):
            matcher = comma_joined(str(name), str(each.labels.get("scores", "")))
            other_labels = each.without_labels("scores").labels
            yield replace(each, labels={"scores": matcher, **other_labels})


def of_kind(
    results: Results, *kinds: str, from_scores: Callable[[xr.Dataset], object] | None = None
) -> list[NamedResult]:
    """The results that a plot can show.

    Args:
        results: What the user passed.
        kinds: The kinds that the plot takes.
        from_scores: Computes a result of the first of `kinds`, wherever the user passed scores.

    Raises:
        DperfError: If there is no such result.
    """
    given = []
    for each in unpacked(results):
        if from_scores and each.kind == "scores":
            each = replace(each, result=from_scores(each.result), kind=kinds[0])
        given.append(each)

    suitable = [each for each in given if each.kind in kinds]
    if not suitable:
        functions = " or ".join(dict.fromkeys(MADE_BY[kind] for kind in kinds))
        given_kinds = comma_joined(*dict.fromkeys(each.kind for each in given))
        raise DperfError(messages.WRONG_KIND(functions=functions, given=given_kinds or "nothing"))
    return suitable


def grouped(
    results: Iterable[NamedResult], key: Callable[[NamedResult], Key]
) -> dict[Key, list[NamedResult]]:
    """The results with each key, in the order in which the keys first appear."""
    groups: dict[Key, list[NamedResult]] = {}
    for each in results:
        groups.setdefault(key(each), []).append(each)
    return groups
