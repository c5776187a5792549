"""`load`: the one way in for score files and stores.

The modules that parse files or open stores are imported late, as each is slow to import and a
call needs only one of them.
"""

import os
import pkgutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeAlias, cast, get_args

import dask.array as da
import xarray as xr

from dperf._files import existing_file, split_sheet
from dperf._typing import Metric, Polarity
from dperf._validation import choice, one_or_many
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import readers as messages
from dperf.readers.formats import FORMATS, Format
from dperf.readers.request import LoadRequest
from dperf.scores import duplicates, ids, repeats
from dperf.scores.attributes import attribute_names
from dperf.scores.candidate_tables import require_consistent
from dperf.scores.candidates import is_candidate_lists, require_as_stored
from dperf.scores.checks import declare
from dperf.scores.enrolled import EnrolledIds
from dperf.scores.list_evidence import as_a_sample, checked_for_lists
from dperf.scores.selection import chosen_rows
from dperf.tables.reading import Reading
from dperf.tables.where import RowFilter, Where

Location: TypeAlias = str | os.PathLike[str]

CHOICES = {"format": list(get_args(Format)), "polarity": list(get_args(Polarity))}
_COMMON_OPTIONS = {
    "paths",
    "format",
    "polarity",
    "failed_value",
    "same_samples",
    "scratch",
    "where",
    "shards",
    "candidates",
}


def load(
    path: Location | Iterable[Location],
    *,
    format: Format | None = None,
    polarity: Polarity | None = None,
    score_column: str | None = None,
    failed_value: float | None = None,
    impostors: Location | None = None,
    key: Location | None = None,
    subject_pattern: str | None = None,
    same_samples: bool | None = None,
    columns: Mapping[str, str] | None = None,
    metric: Metric | None = None,
    references: Location | None = None,
    pool_references: bool = False,
    probe_subjects: Location | None = None,
    reference_subjects: Location | None = None,
    attributes: Location | None = None,
    enrolled: Location | EnrolledIds | None = None,
    candidates: bool | None = None,
    where: Where | None = None,
    shards: bool = False,
    scratch: Location | None = None,
) -> xr.Dataset:
    """Read one matcher's scores from a file, a list of shards or a store.

    The format is recognised from the file and the options. docs/getting-scores-in.md shows each.

    Args:
        path: A score file, a store, or several files that each hold some of the rows.
        format: The format, for a file that could be several.
        polarity: "similarity" if higher scores are better, or "distance" if lower ones are. If it
            is not given and mates score worse than non-mates, loading stops.
        score_column: The matcher to read, where a file has several.
        failed_value: The score that marks a failed comparison, as NaN always does.
        impostors: The list of impostor scores, when `path` lists the genuine ones.
        key: The file that says which pairs are mated: Kaldi's trials, pyeer's true pairs, a
            BEE mask, or the mate of each search in candidate lists.
        subject_pattern: A regular expression that finds the subject in a sample id. The subject
            is its first group, or else all that it matches.
        same_samples: Whether one set of samples was compared with itself, so that comparisons of
            a sample with itself must be dropped.
        columns: The file's own name for each role, such as `{"probe_subject": "user"}`. The name
            "" says that no column has the role.
        metric: How to compare embeddings. Giving it says that the file holds embeddings.
        references: The file of enrolled embeddings. Without it, those in `path` are compared with
            each other.
        pool_references: Enrol each person with the mean of their embeddings, in place of taking
            the best of their scores.
        probe_subjects: A file with the subject of each row of a matrix, or of each probe embedding.
        reference_subjects: The same for each column, or each reference embedding.
        attributes: A table of facts about the probes, such as their group, by subject or probe id.
        enrolled: The gallery that candidate lists are from: a file or a sequence of its people's
            ids, or their number if the lists say which searches have a mate. Giving it says that
            the rows are each search's best candidates.
        candidates: Whether the rows are candidate lists, where they look like the other kind.
        where: Keep only the rows with these values, such as `{"model": "a"}`. A list gives several
            values. In a matrix or embeddings, it chooses among the probes.
        shards: Pool the files even if each has the same ids, as those of different matchers would.
            The same goes for a table that has each pair once for each value of some column,
            and for rows that look like copies.
        scratch: A folder in which to keep parsed scores as binary files, to spare memory. It must
            exist for as long as the scores are used.

    Returns:
        The scores, in the layout that `attrs["layout"]` names: "matrix", "trials", "pairs" or
        "candidates".

    Raises:
        DperfError: If a file is missing, damaged or ambiguous, or an option does not apply to it.

    Example:
        >>> import pathlib, tempfile
        >>> import dperf
        >>> rows = ["probe,ann,bob,cy", "ann,0.9,0.2,0.1", "bob,0.3,0.8,0.4"]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "scores.csv")
        ...     _ = path.write_text("\\n".join(rows))
        ...     scores = dperf.load(path)
        >>> scores.attrs["layout"], scores["score"].shape
        ('matrix', (2, 3))
        >>> scores["probe_subject"].values.tolist()
        ['ann', 'bob']
    """
    locations = [os.fspath(each) for each in one_or_many(path)]  # type: ignore[arg-type]
    from_store = any(map(is_store, locations))
    paths = [] if from_store else _existing_paths(locations)
    if format is not None:
        format = cast(Format, choice(format, "format", CHOICES["format"]))
    if polarity:
        polarity = cast(Polarity, choice(polarity, "polarity", CHOICES["polarity"]))
    require_consistent(enrolled, candidates)
    request = LoadRequest(
        paths=paths,
        format=format,
        polarity=polarity,
        failed_value=failed_value,
        same_samples=same_samples,
        score_column=score_column,
        columns=dict(columns or {}),
        impostors=_optional_file(impostors),
        key=_optional_file(key),
        subject_pattern=subject_pattern,
        metric=metric,
        references=_optional_file(references),
        pool_references=pool_references,
        probe_subjects=_optional_file(probe_subjects),
        reference_subjects=_optional_file(reference_subjects),
        enrolled=existing_file(enrolled) if isinstance(enrolled, str | os.PathLike) else enrolled,
        candidates=candidates,
        scratch=None if scratch is None else Path(scratch).resolve(),
        where=RowFilter(where),
        shards=shards,
    )
    try:
        scores = _from_store(locations, request) if from_store else _from_files(request)
    except DperfError as error:
        # The constructors see only arrays, so their errors do not say which file is at fault.
        files = [file for file in (*paths, *locations, impostors, key, references) if file]
        if _names_a_file(error.note, {split_sheet(Path(file)).file.name for file in files}):
            raise
        raise DperfError(messages.IN_FILE(path=locations[0], problem=error.note)) from error
    if len(locations) > 1 and not shards and _files_have_same_ids(scores, len(locations)):
        raise DperfError(messages.SHARDS_OF_SAME_PEOPLE(count=len(locations), path=locations[0]))
    # Pairs check themselves. Rows that are repeated in a store, or in arrays, are taken as meant.
    if scores.attrs["layout"] != "pairs" and not (shards or from_store):
        try:
            duplicates.refuse_copied_rows(scores)
        except DperfError as error:
            raise DperfError(messages.IN_FILE(path=locations[0], problem=error.note)) from error
    if attributes is not None:
        from dperf.readers.metadata import with_attributes

        scores = with_attributes(scores, existing_file(attributes))
    if request.where:
        scores = chosen_rows(scores, request.where.unapplied())
        scores = replace(Reading.of(scores.attrs), where=str(request.where)).attach(scores)
    return repeats.pooled(scores) if shards else scores


def is_store(location: str) -> bool:
    """Whether `load` takes a location for a store."""
    if split_sheet(Path(location)).file.is_file():
        return False
    from dperf.scores import store

    return store.is_store(location)


def _optional_file(location: Location | None) -> Path | None:
    if location is None:
        return None
    path = Path(location).expanduser()
    return path if path.is_dir() else existing_file(location)


def _existing_paths(locations: list[str]) -> list[Path]:
    """Distinct files, or one folder."""
    if not locations:
        raise DperfError(messages.NO_FILES())
    paths = []
    seen = set()
    for location in locations:
        path = Path(location).expanduser()
        if path.resolve() in seen:
            raise DperfError(messages.NAMED_TWICE(path=location))
        seen.add(path.resolve())
        is_only_folder = path.is_dir() and len(locations) == 1
        paths.append(path if is_only_folder else existing_file(path))
    return paths


def _from_files(request: LoadRequest) -> xr.Dataset:
    from dperf.readers.attack_sheets import refuse_unmarked_attacks
    from dperf.readers.detect import detect_format

    name = detect_format(request)
    reader = FORMATS[name]
    unused = _unused_option(request, reader.options)
    if unused:
        raise DperfError(messages.UNUSED_OPTION(option=unused, format=name))
    read = pkgutil.resolve_name(f"dperf.readers.formats.{reader.function}")
    scores: xr.Dataset = read(request)
    refuse_unmarked_attacks(scores, request)
    if is_candidate_lists(scores):
        name = "candidates"
    elif scores.attrs["layout"] == "pairs" and request.candidates is None:
        scores = checked_for_lists(scores)
    return replace(Reading.of(scores.attrs), format=name).attach(scores)


def _from_store(locations: list[str], request: LoadRequest) -> xr.Dataset:
    from dperf.scores.store import open_store

    if len(locations) > 1:
        raise DperfError(messages.STORE_AS_SHARD())
    unused = "format" if request.format else _unused_option(request, ())
    if unused:
        raise DperfError(messages.UNUSED_STORE_OPTION(option=unused))
    scores = open_store(locations[0])
    if request.candidates is False:
        scores = as_a_sample(scores)
    if all(value is None for value in request.declared.values()):
        return scores
    if is_candidate_lists(scores):
        require_as_stored(scores, **request.declared)
        return scores
    if "probe_embedding" in scores:
        from dperf.readers.formats.embeddings import check_declared

        check_declared(request, scores.attrs["polarity"])
    return declare(scores, **request.declared)


def _unused_option(request: LoadRequest, taken: Collection[str]) -> str | None:
    """An option that was given and would change nothing, though the user believes that it does."""
    for option in fields(request):
        is_taken = option.name in taken or option.name in _COMMON_OPTIONS
        value = getattr(request, option.name)
        is_given = value is not None if option.name == "enrolled" else bool(value)
        if is_given and not is_taken:
            return option.name
    return None


def _names_a_file(note: Note, file_names: set[str]) -> bool:
    """Whether a field of the note, or of a note inside it, is a path with one of the names."""
    for value in note.fields.values():
        if isinstance(value, Note):
            if _names_a_file(value, file_names):
                return True
        elif isinstance(value, str | Path):
            names = {*Path(value).parts, Path(value).name.partition("#")[0]}
            if names & file_names:
                return True
    return False


def _files_have_same_ids(scores: xr.Dataset, file_count: int) -> bool:
    """Whether every file brought the same ids, each as often, in whatever order."""
    names = {"probe_subject", "reference_subject", "probe", "reference"}
    names &= set(attribute_names(scores))
    columns = {name: ids.column(scores, name) for name in names}
    if "probe" in columns and columns["probe"].labels.dtype.kind in "iu":
        del columns["probe"]  # These are only the rows' numbers.
    for codes, labels in columns.values():
        rows_per_file, remainder = divmod(len(codes), file_count)
        if remainder:
            return False
        lazy_counts = []
        for file in range(file_count):
            part = codes[file * rows_per_file : (file + 1) * rows_per_file]
            lazy_counts.append(da.bincount(da.asarray(part, name=False), minlength=len(labels)))
        first_counts, *other_counts = da.compute(*lazy_counts)
        if any((counts != first_counts).any() for counts in other_counts):
            return False
    return bool(columns)
