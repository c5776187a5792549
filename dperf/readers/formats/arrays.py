"""Named arrays in .npz, MATLAB, HDF5 or safetensors. Their names and shapes say what they hold.

- `D` and `I`: candidate lists.
- `genuine` and `impostors`: two lists of scores, or trials.
- `probes` or `embeddings`, or an option that is only for embeddings: embeddings.
- Any other two-dimensional array: a score matrix.
- Otherwise: the columns of a table of pairs.

Each array is taken out of the archive as it gets its role. Those left over may be attributes.
"""

from dataclasses import replace
from typing import NamedTuple

import xarray as xr

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import readers as messages
from dperf.messages.containers import ROLE_WITHOUT_USE, UNNAMED_EMBEDDINGS
from dperf.messages.tables import listed
from dperf.readers import subjects
from dperf.readers.formats import candidates, embeddings, lists, matrix, pairs
from dperf.readers.labelled_rows import LabelledRows
from dperf.readers.named_arrays import NamedArrays
from dperf.readers.request import LoadRequest
from dperf.scores.model import from_pairs, from_trials, numbers
from dperf.tables.archives import Arrays, flattened, read_arrays
from dperf.tables.array_names import LIST_NAMES
from dperf.tables.array_table import as_columns
from dperf.tables.reading import Reading

_VECTOR_ROLES = ("probes", "references", "embeddings")


class _SampleCounts(NamedTuple):
    probes: int
    references: int


def read(request: LoadRequest) -> xr.Dataset:
    """Read the format "arrays", which is also called "npz"."""
    return _to_scores(read_arrays(request.only_path()), request)


def _to_scores(arrays: Arrays, request: LoadRequest) -> xr.Dataset:
    """Scores from named arrays. Nothing from here on depends on the container."""
    if candidates.list_arrays(arrays, request):
        return candidates.from_arrays(arrays, request)
    if _holds_pairs(arrays, request):
        return _as_pairs(arrays, request)
    if request.asks_for_lists:
        return candidates.from_arrays(arrays, request)  # which says what it lacks
    named = NamedArrays(arrays, request.only_path(), request.chosen_columns)
    if all(map(named.named_for, LIST_NAMES)):
        return _as_lists(named, request)
    if _holds_embeddings(named, request):
        return _as_embeddings(named, request)
    if request.pool_references:
        raise DperfError(messages.UNUSED_OPTION(option="pool_references", format="matrix"))
    return _as_matrix(named, request)


def _holds_pairs(arrays: Arrays, request: LoadRequest) -> bool:
    if request.format == "pairs":
        return True
    if request.metric or any(role.startswith("impostor") for role in request.columns):
        return False
    named = NamedArrays(arrays, request.only_path(), {})
    if all(map(named.named_for, LIST_NAMES)) or any(map(named.named_for, _VECTOR_ROLES)):
        return False
    # Pairs have ids or labels for every score. One probe against a gallery has not.
    sizes = {array.size for array in arrays.values()}
    is_one_search = any(array.ndim == 2 for array in arrays.values()) and (
        len(arrays) == 1 or (1 in sizes and len(arrays) == 3 and named.named_for("probe_subject"))
    )
    return not named.matrices() and not is_one_search


def _holds_embeddings(named: NamedArrays, request: LoadRequest) -> bool:
    if named.is_chosen("score"):
        return False
    if request.format == "embeddings" or request.metric or request.references:
        return True
    return any(map(named.named_for, _VECTOR_ROLES))


def _as_pairs(arrays: Arrays, request: LoadRequest) -> xr.Dataset:
    if request.subject_pattern:
        return candidates.read(request) if request.asks_for_lists else pairs.read(request)
    columns = as_columns(arrays, request.only_path())
    scores = from_pairs(
        columns,
        columns=request.chosen_columns,
        where=request.where.wanted,
        shards=request.shards,
        **candidates.list_options(request),
        **request.declared,
    )
    reading = Reading.of(scores.attrs)
    left_out = [name for name in arrays if name.rpartition("/")[2] not in columns]
    return replace(reading, unused=[*reading.unused, *left_out]).attach(scores)


def _as_lists(named: NamedArrays, request: LoadRequest) -> xr.Dataset:
    is_flat = named.left[named.named_for("genuine")[0]].ndim == 1
    genuine = numbers(named.take("genuine"), "genuine", ndim=1)
    impostors = named.take("impostors")
    assert impostors is not None
    if not (is_flat and len(impostors) == len(genuine)):
        impostors = flattened(impostors)
    if impostors.ndim != 2 or request.same_samples:
        return named.finish("two lists").attach(lists.to_scores(genuine, impostors, request))
    labels = named.take("probe_subject" if named.named_for("probe_subject") else "subject")
    scores = from_trials(
        genuine,
        impostors,
        probe_subjects=subjects.from_labels(labels, None, request)[0],
        compared=named.take("compared"),
        attributes=named.take_attributes(len(genuine)),
        polarity=request.polarity,
        failed_value=request.failed_value,
    )
    return named.finish("trials").attach(scores)


def _as_embeddings(named: NamedArrays, request: LoadRequest) -> xr.Dataset:
    matrices = named.matrices()
    references = named.take_vectors("references")
    probes = named.take_vectors("probes" if named.named_for("probes") else "embeddings")
    if probes is None and len(named.matrices()) == 1:
        probes = named.take_vectors("probes", *named.matrices())
    # Vectors of the same length under another name may well be the references.
    if probes is None or (references is None and _has_more_vectors(named, probes)):
        raise DperfError(UNNAMED_EMBEDDINGS(names=listed(matrices or named.left)))
    counts = _SampleCounts(len(probes), len(probes if references is None else references))
    labels = _take_subjects(named, counts, request, is_matrix=False)
    probe_facts, reference_facts = _take_facts(named, counts, ["template", "instance"])
    probe_rows = LabelledRows(probes, labels[0], named.take_attributes(len(probes)) | probe_facts)
    reference_rows = None
    if references is not None:
        reference_rows = LabelledRows(references, labels[1], reference_facts)
    elif request.references is None:
        _refuse_ids_of_references(named)
    is_chosen = request.metric or request.format or any(map(named.is_chosen, _VECTOR_ROLES))
    reading = named.finish("embeddings", alternatives=["score"] if is_chosen else [])
    return reading.attach(embeddings.to_scores(probe_rows, reference_rows, request))


def _has_more_vectors(named: NamedArrays, probes: AnyArray) -> bool:
    return any(named.left[name].shape[1] == probes.shape[1] for name in named.matrices())


def _refuse_ids_of_references(named: NamedArrays) -> None:
    """Ids of references show that their vectors are missing, and that this is not one set."""
    for role, name in named.roles.items():
        if role.startswith("reference_"):
            raise DperfError(
                ROLE_WITHOUT_USE(path=named.path, name=name, role=role, kind="one set of vectors")
            )


def _as_matrix(named: NamedArrays, request: LoadRequest) -> xr.Dataset:
    matrices = named.matrices() or [name for name, array in named.left.items() if array.ndim == 2]
    values = named.take("score")
    if values is None and len(matrices) != 1:
        raise DperfError(messages.SEVERAL_MATRICES(names=listed(matrices)))
    values = numbers(named.take("score", *matrices) if values is None else values, "score", ndim=2)
    compared = named.take("compared")
    counts = _SampleCounts(*values.shape)
    row_labels, column_labels = _take_subjects(named, counts, request, is_matrix=True)
    row_facts, column_facts = _take_facts(named, counts, ["instance"])
    rows = LabelledRows(values, row_labels, named.take_attributes(len(values)) | row_facts)
    reading = named.finish(
        "a matrix", alternatives=_VECTOR_ROLES if named.is_chosen("score") else ()
    )
    scores = matrix.to_scores(
        rows, column_labels, request, compared=compared, column_attributes=column_facts
    )
    return reading.attach(scores)


def _take_subjects(
    named: NamedArrays, counts: _SampleCounts, request: LoadRequest, *, is_matrix: bool
) -> list[AnyArray | None]:
    """Take out the subjects of the probes, and those of the references."""
    sides = named.take_sides("subject", **counts._asdict())
    # To ignore an array that holds the subjects would make the wrong pairs mates.
    candidates = {name: length for name, length in named.lengths().items() if length in counts}
    if candidates and all(side is None for side in sides) and request.probe_subjects is None:
        raise DperfError(_ask_for_subjects(candidates, counts, is_matrix=is_matrix))
    return sides


def _take_facts(named: NamedArrays, counts: _SampleCounts, kinds: list[str]) -> list[Arrays]:
    """Take out these kinds of ids, for the probes and for the references."""
    facts: list[Arrays] = [{}, {}]
    for kind in kinds:
        for known, values in zip(facts, named.take_sides(kind, **counts._asdict()), strict=True):
            if values is not None:
                known[kind] = values
    return facts


def _ask_for_subjects(lengths: dict[str, int], counts: _SampleCounts, *, is_matrix: bool) -> Note:
    """Ask which of the arrays of these lengths are subjects, with the options that would fit."""
    name = next(iter(lengths)) if len(lengths) == 1 else "NAME"
    both_sides = messages.SUBJECTS_OF_BOTH_SIDES(name=name)
    is_square = counts.probes == counts.references
    if len(lengths) > 1:
        options = messages.SUBJECTS_OF_EACH_SIDE()
        if is_square:
            options = messages.SUBJECTS_OF_EACH_OR_BOTH(each=options, both=both_sides)
    elif is_square:
        options = both_sides
    elif lengths[name] == counts.probes:
        options = messages.SUBJECTS_OF_ONE_SIDE(name=name, side="probe", other_side="reference")
    else:
        options = messages.SUBJECTS_OF_ONE_SIDE(name=name, side="reference", other_side="probe")
    if is_matrix and counts.probes in lengths.values():
        return messages.WHICH_SUBJECTS_AND_KIND(
            names=listed(lengths), options=options, for_embeddings=both_sides
        )
    return messages.WHICH_SUBJECTS(names=listed(lengths), options=options)
