"""`load`: the one way in for score files and stores."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import dask.array as da
import xarray as xr

from dperf._files import existing_file
from dperf._validation import choice, one_or_many
from dperf.errors import DperfError
from dperf.readers.request import LoadRequest
from dperf.scores import ids
from dperf.scores.attributes import attribute_names
from dperf.scores.checks import declare

Location = str | os.PathLike[str]

_SUBJECTS = "subject_pattern probe_subjects reference_subjects"
# Each format's module in this package, and the options that only some formats take.
FORMATS = {
    "matrix": ("matrix", _SUBJECTS),
    "labelled-matrix": ("matrix", _SUBJECTS),
    "unlabelled-matrix": ("matrix", _SUBJECTS),
    "pairs": ("pairs", "score_column columns subject_pattern"),
    "lists": ("lists", "impostors score_column"),
    "bob": ("bob", "score_column columns"),
    "kaldi": ("kaldi", "key subject_pattern score_column columns"),
    "pyeer": ("pyeer", "key subject_pattern score_column columns"),
    "bee": ("bee", "key"),
    "bssr1": ("bssr1", "score_column"),
    "embeddings": ("embeddings", f"metric references columns {_SUBJECTS}"),
    "npz": ("npz", f"score_column columns metric references {_SUBJECTS}"),
}
CHOICES = {"format": list(FORMATS), "polarity": ["similarity", "distance"]}
_FOR_ALL = "paths format polarity failed_value same_samples scratch"


def load(
    path: Location | Iterable[Location],
    *,
    format: str | None = None,
    polarity: str | None = None,
    score_column: str | None = None,
    failed_value: float | None = None,
    impostors: Location | None = None,
    key: Location | None = None,
    subject_pattern: str | None = None,
    same_samples: bool | None = None,
    columns: Mapping[str, str] | None = None,
    metric: str | None = None,
    references: Location | None = None,
    probe_subjects: Location | None = None,
    reference_subjects: Location | None = None,
    attributes: Location | None = None,
    shards: bool = False,
    scratch: Location | None = None,
) -> xr.Dataset:
    """Scores from a file, a list of shards or a store. See docs/getting-scores-in.md.

    format: one of `FORMATS`, for a file that is ambiguous.
    polarity: "similarity" or "distance".
    score_column: the matcher to read, where a file has several.
    failed_value: the score that marks a failed comparison.
    impostors: the list of impostor scores, when `path` lists the genuine ones.
    key: Kaldi's trials, pyeer's true pairs or a BEE mask.
    subject_pattern: a regular expression that finds the subject in a sample id.
    same_samples: whether one set of samples was compared with itself.
    columns: the file's own names, such as {"probe_subject": "user"}.
    metric, references: how to compare embeddings, and the file of those enrolled.
    probe_subjects, reference_subjects: files with an id for each row and each column.
    attributes: a table of facts about the probes, such as their group, by subject or probe id.
    shards: pool the files though each has the same ids, as those of different matchers would.
    scratch: a folder in which text waits as binary, to spare memory. It must outlive the scores.
    """

    def file(name: Location | None) -> Path | None:
        return None if name is None else existing_file(name)

    locations = [os.fspath(each) for each in one_or_many(path)]  # type: ignore[arg-type]
    stored = any(map(_is_store, locations))
    request = LoadRequest(
        paths=[] if stored else _paths(locations),
        format=None if format is None else choice(format, "format", FORMATS),
        polarity=polarity and choice(polarity, "polarity", CHOICES["polarity"]),
        failed_value=failed_value,
        same_samples=same_samples,
        score_column=score_column,
        columns=dict(columns or {}),
        impostors=file(impostors),
        key=file(key),
        subject_pattern=subject_pattern,
        metric=metric,
        references=file(references),
        probe_subjects=file(probe_subjects),
        reference_subjects=file(reference_subjects),
        scratch=None if scratch is None else Path(scratch).resolve(),
    )
    try:
        scores = _from_store(locations, request) if stored else _from_files(request)
    except DperfError as error:
        named = [*request.paths, *locations, impostors, key, references]
        if any(name and Path(name).name in str(error) for name in named):
            raise
        raise DperfError(f"{locations[0]}: {error}") from error
    if len(locations) > 1 and not shards and _alike(scores, len(locations)):
        raise DperfError(
            f"The {len(locations):,} files, from {locations[0]}, compare the same people, as those "
            "of different matchers would. To set matchers side by side, use evaluate, predict, "
            "study or report with --compare; in Python or a sweep, give each its own load or "
            "source. If they are all from one matcher, pool them with --shards (shards=True in "
            "Python, shards = true in a sweep)."
        )
    if attributes is None:
        return scores
    from dperf.readers.metadata import with_attributes

    return with_attributes(scores, existing_file(attributes))


def _is_store(location: str) -> bool:
    if Path(location).is_file():  # spares importing Zarr
        return False
    from dperf.scores.store import is_store

    return is_store(location)


def _paths(locations: list[str]) -> list[Path]:
    if not locations:
        raise DperfError("Name at least one score file.")
    paths: dict[Path, Path] = {}
    for location in locations:
        path = Path(location).expanduser()
        if path.resolve() in paths:
            raise DperfError(f"{location} is named twice, so its scores would count twice.")
        paths[path.resolve()] = (
            path if path.is_dir() and len(locations) == 1 else existing_file(path)
        )
    return list(paths.values())


def _from_files(request: LoadRequest) -> xr.Dataset:
    from dperf.readers.detect import detect

    whatever_they_hold = request.paths[0].is_dir() or request.paths[0].suffix.lower() == ".npz"
    name = detect(request) if whatever_they_hold or not request.format else request.format
    module, options = FORMATS[name]
    _refuse_unused(request, options, f"the format {name}")
    scores: xr.Dataset = import_module(f"dperf.readers.formats.{module}").read(request)
    return scores


def _from_store(locations: list[str], request: LoadRequest) -> xr.Dataset:
    from dperf.scores.store import open_store

    if len(locations) > 1:
        raise DperfError("A store cannot be a shard. Import all the score files into one store.")
    _refuse_unused(request, "", "a store")
    scores = open_store(locations[0])
    if all(value is None for value in request.declared.values()):
        return scores
    if "probe_embedding" in scores:
        from dperf.readers.formats.embeddings import check_declared

        check_declared(request, scores.attrs["polarity"])
    return declare(scores, **request.declared)


def _refuse_unused(request: LoadRequest, options: str, what: str) -> None:
    """An option that changed nothing would leave the user believing that it had."""
    for name in (field.name for field in fields(request)):
        if getattr(request, name) and name not in f"{options} {_FOR_ALL}".split():
            flag = "column" if name == "columns" else name.replace("_", "-")
            raise DperfError(f"--{flag} ({name} in Python) does not apply to {what}.")


def _alike(scores: xr.Dataset, files: int) -> bool:
    """Whether every file brought the same ids, each as often, in whatever order."""
    names = {"probe_subject", "reference_subject", "probe", "reference"}
    names &= set(attribute_names(scores))
    columns = {name: ids.column(scores, name) for name in names}
    if "probe" in columns and columns["probe"].labels.dtype.kind in "iu":
        del columns["probe"]  # the rows' numbers
    for codes, labels in columns.values():
        rows, rest = divmod(len(codes), files)
        if rest:
            return False
        parts = (da.asarray(codes[n * rows : (n + 1) * rows], name=False) for n in range(files))
        first, *others = da.compute(*(da.bincount(p, minlength=len(labels)) for p in parts))
        if any((first != counts).any() for counts in others):
            return False
    return bool(columns)
