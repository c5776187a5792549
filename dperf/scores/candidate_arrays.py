"""`from_candidates`: candidate lists as two arrays, with a row for each search."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dperf._typing import AnyArray, BoolArray, IntArray, Polarity
from dperf.errors import DperfError
from dperf.messages import candidates as messages
from dperf.messages.tables import quoted
from dperf.scores import ids
from dperf.scores.candidates import ListedRows, ListedSearches, from_listed_rows
from dperf.scores.enrolled import NOBODY, Enrolled, EnrolledIds, id_keys
from dperf.scores.model import Attributes, attribute_coords, numbers

_MIN_SHIFTED_MATES = 10
_SHIFTED_ODDS = 10  # to the searches whose best candidate is the mate as it stands


def from_candidates(
    scores: ArrayLike,
    candidates: ArrayLike,
    probe_subjects: ArrayLike | None = None,
    reference_subjects: ArrayLike | None = None,
    *,
    enrolled: EnrolledIds | None = None,
    polarity: Polarity | None = None,
    failed_value: float | None = None,
    same_samples: bool | None = None,
    attributes: Attributes | None = None,
) -> xr.Dataset:
    """Scores from each search's best candidates, such as the arrays D and I that FAISS returns.

    Args:
        scores: A row for each search, with the scores of its candidates, best first.
        candidates: Who they are, in the same shape, with -1 for no candidate. They are positions
            in `reference_subjects` if that is given, and otherwise the ids of people.
        probe_subjects: The person of each search. By default, search i is for person i.
        reference_subjects: The person of each reference in the gallery; they may repeat.
        enrolled: The gallery, if there are no `reference_subjects`: the ids of its people, or else
            their number n if those are 0 to n - 1. A search for anybody else has no mate.
        polarity: Whether larger scores ("similarity") or smaller ones ("distance") are better.
        failed_value: A score that marks a failed comparison, as NaN always does. A search with no
            other score has failed.
        same_samples: Whether the searches are the references themselves, so that search i must not
            count as finding reference i.
        attributes: For each name, such as "sex", one value a search.

    Returns:
        A Dataset in the `candidates` layout. It serves identification and prediction.

    Raises:
        DperfError: If the gallery is not given or lacks a candidate, the shapes disagree, or the
            order of the lists contradicts `polarity`.

    Example:
        The second search returns its mate in second place, and the third not at all.

        >>> import dperf
        >>> scores = [[0.9, 0.4], [0.6, 0.5], [0.5, 0.3], [0.8, 0.2]]
        >>> found = [[0, 17], [52, 1], [99, 0], [3, 64]]
        >>> lists = dperf.from_candidates(scores, found, enrolled=100)
        >>> dperf.identification(lists, ranks=[1, 2]).rate.sel(gallery_size=100).values.tolist()
        [0.5, 0.75]
    """
    values = np.asarray(numbers(scores, "scores", ndim=2))
    found = np.asarray(candidates)
    if found.shape != values.shape:
        raise DperfError(messages.SHAPES_DIFFER(scores=values.shape, candidates=found.shape))
    count, length = values.shape
    if probe_subjects is None and reference_subjects is not None:
        if not same_samples:
            raise DperfError(messages.SUBJECTS_OF_REFERENCES_ONLY())
        probe_subjects = reference_subjects
    subjects = np.arange(count)
    if probe_subjects is not None:
        subjects = ids.as_ids(probe_subjects, "probe_subjects", count=count)

    gallery, person = _people_of_candidates(found.ravel(), reference_subjects, enrolled)
    if probe_subjects is None or reference_subjects is not None:
        _refuse_positions_from_one(found[:, 0], subjects, reference_subjects)
    search = np.arange(count, dtype=np.int32).repeat(length)
    rows = ListedRows(
        search=search,
        person=person,
        score=values.ravel(),
        rank=np.tile(np.arange(length, dtype=np.float32), count),
        is_self=id_keys(found.ravel()) == search,
    )
    columns = attribute_coords(attributes, count)
    searches = ListedSearches(
        names=np.arange(count),
        subjects=subjects,
        has_mate=None,
        failed=np.zeros(count, bool),
        attributes={name: labels for name, (_, labels) in columns.items()},
    )
    return from_listed_rows(
        searches,
        rows,
        gallery,
        polarity=polarity,
        failed_value=failed_value,
        same_samples=same_samples,
    )


def _refuse_positions_from_one(
    best: AnyArray, subjects: AnyArray, reference_subjects: ArrayLike | None
) -> None:
    """Refuse positions that count from 1, as MATLAB's do: the mate is then the one before."""
    position = id_keys(best)
    people = None if reference_subjects is None else id_keys(np.ravel(reference_subjects))

    def is_mate(index: IntArray) -> BoolArray:
        person = index if people is None else people.take(index, mode="clip")
        return np.asarray((index >= 0) & (person == id_keys(subjects)))

    as_given = int(is_mate(position).sum())
    only_from_one = int((is_mate(position - 1) & ~is_mate(position)).sum())
    if only_from_one > max(_MIN_SHIFTED_MATES, _SHIFTED_ODDS * as_given):
        raise DperfError(messages.POSITIONS_FROM_ONE(count=only_from_one))


def _people_of_candidates(
    found: AnyArray, reference_subjects: ArrayLike | None, enrolled: EnrolledIds | None
) -> tuple[Enrolled, IntArray]:
    """The gallery, and the person of each entry of an array of candidates."""
    gallery = None if enrolled is None else Enrolled.of(enrolled)
    if reference_subjects is not None:
        person_of_reference = id_keys(np.ravel(reference_subjects))
    elif gallery is None:
        raise DperfError(messages.NEED_THE_GALLERY(evidence=[messages.EVIDENCE_OF_OPTION()]))
    elif gallery.people is None:
        person_of_reference = np.arange(gallery.size)
    else:
        return gallery, gallery.people_named(found)

    of_references = Enrolled.of_keys(person_of_reference)
    if gallery is not None and gallery.size != of_references.size:
        raise DperfError(messages.ENROLLED_DIFFERS(size=gallery.size, count=of_references.size))
    index = id_keys(found)
    is_outside = (index < NOBODY) | (index >= len(person_of_reference))
    if is_outside.any():
        outside = quoted(str(found[is_outside.argmax()]))
        raise DperfError(messages.NOT_INDICES(count=len(person_of_reference), index=outside))
    return of_references, np.where(index == NOBODY, NOBODY, person_of_reference[index])
