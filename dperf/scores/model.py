"""One matcher's scores as a labelled Dataset, in the layout that `attrs["layout"]` names.

matrix  score(probe, reference) and an optional mask `compared` of the same shape. The coordinates
        `probe` and `reference` are sample ids, `probe_subject` and `reference_subject` are people,
        and any other coordinate along `probe` is an attribute, such as a demographic group.
trials  genuine(probe), impostor(probe, rival) and an optional mask `compared`, with the same
        coordinates along `probe`.
pairs   score(pair) and mated(pair). A text column NAME (probe, reference, probe_subject,
        reference_subject or an attribute) is NAME_code(pair), an index into NAME_label.
        `dperf.scores.ids` reads ids from any layout. `dperf.scores.roles` describes attacks,
        instances, failures and transactions.

A fourth layout holds candidate lists: see `dperf.scores.candidates`.

Scores are float32 or float64 in the user's own units, in NumPy or Dask arrays, and NaN is a failed
comparison. The attrs `polarity` and `same_samples` say how to read them.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from dperf._typing import AnyArray, Polarity
from dperf.errors import DperfError
from dperf.messages import roles as role_messages
from dperf.messages import scores as messages
from dperf.scores import candidate_tables, duplicates, ids, pair_roles, repeats
from dperf.scores.checks import declare
from dperf.scores.chunks import NumpyOrDask, require_room, row_chunks
from dperf.scores.enrolled import EnrolledIds
from dperf.scores.ids import ID_COLUMNS as ID_COLUMNS
from dperf.scores.list_evidence import checked_for_lists
from dperf.tables.interface import SAMPLE_LINES
from dperf.tables.reading import Reading
from dperf.tables.roles import attribute_name
from dperf.tables.vocabulary import failure_in_place_of_score, normalised
from dperf.tables.where import RowFilter, Where

MAX_REFERENCES = 100_000_000  # a whole row of scores must fit in one task
_RESERVED_NAMES = {*ID_COLUMNS, "score", "genuine", "impostor", "compared", "rival"}

Attributes: TypeAlias = Mapping[str, ArrayLike]


def from_matrix(
    matrix: ArrayLike,
    probe_subjects: ArrayLike | None = None,
    reference_subjects: ArrayLike | None = None,
    *,
    same_samples: bool | None = None,
    polarity: Polarity | None = None,
    failed_value: float | None = None,
    compared: ArrayLike | None = None,
    attributes: Attributes | None = None,
    probe_instances: ArrayLike | None = None,
    reference_instances: ArrayLike | None = None,
) -> xr.Dataset:
    """Scores from a matrix with a row for each probe and a column for each reference.

    Args:
        matrix: The scores. A Dask or Zarr array stays lazy. The labels of a DataFrame or a
            DataArray are its subjects. A masked score was never compared.
        probe_subjects: The person of each row; they may repeat. Without subjects, the mate of
            row i is column i.
        reference_subjects: The person of each column.
        same_samples: Whether rows and columns are one set of samples, whose self-comparisons are
            dropped. One triangle of the matrix is then enough.
        polarity: Whether larger scores ("similarity") or smaller ones ("distance") are better.
        failed_value: A score that marks a failed comparison, as NaN always does.
        compared: False where a pair was never compared.
        attributes: For each name, such as "sex", one value a probe.
        probe_instances: The finger, eye or the like of each probe. Other instances of one person
            are then neither mated nor non-mated.
        reference_instances: That of each reference.

    Returns:
        A Dataset in the `matrix` layout.

    Raises:
        DperfError: If the shapes disagree, no probe has a mate or many labelled rows are copies;
            or if the scores look like distances, or like one set against itself, and that option
            was not given.

    Example:
        >>> import dperf
        >>> matrix = [[0.9, 0.2, 0.1], [0.3, 0.4, 0.6]]
        >>> scores = dperf.from_matrix(matrix, ["ann", "bob"], ["ann", "bob", "cy"])
        >>> dperf.identification(scores)["rate"].item()
        0.5
    """
    axes = []
    if isinstance(matrix, xr.DataArray) and matrix.ndim == 2:
        matrix = matrix.T if matrix.dims[1] == "probe" else matrix
        axes = [matrix.get_index(dim) for dim in matrix.dims]
        matrix = matrix.data
    elif isinstance(matrix, pd.DataFrame):
        axes = matrix.axes
    if probe_subjects is None and reference_subjects is None and any(map(is_labelled, axes)):
        probe_subjects, reference_subjects = axes

    values, mask = _values_and_mask(matrix, compared, "The matrix")
    fields = {"score": (("probe", "reference"), values)}
    if mask is not None:
        fields["compared"] = (("probe", "reference"), mask)
    coords = matrix_coords(
        values.shape, probe_subjects, reference_subjects, bool(same_samples), attributes
    )
    scores = xr.Dataset(fields, coords, {"layout": "matrix"})
    scores = pair_roles.with_instances(
        scores, probe_instances, reference_instances, one_set=bool(same_samples)
    )
    if axes and not axes[0].is_unique:
        scores = scores.assign_attrs({duplicates.PENDING: True})
    scores = declare(
        scores, polarity=polarity, failed_value=failed_value, same_samples=same_samples
    )
    return scores if isinstance(values, da.Array) else checked_for_lists(scores)


def from_trials(
    genuine: ArrayLike,
    impostors: ArrayLike,
    *,
    probe_subjects: ArrayLike | None = None,
    polarity: Polarity | None = None,
    failed_value: float | None = None,
    compared: ArrayLike | None = None,
    attributes: Attributes | None = None,
) -> xr.Dataset:
    """Scores from trials, each of which has one genuine score and some anonymous impostor scores.

    Args:
        genuine: One score a trial.
        impostors: One row a trial, with each score against a different person. For trials of
            unequal length, pass a masked array or `compared`.
        probe_subjects: The person of each trial. By default, each is a different person's.
        polarity: Whether larger scores ("similarity") or smaller ones ("distance") are better.
        failed_value: A score that marks a failed comparison, as NaN always does.
        compared: False where `impostors` holds no score.
        attributes: For each name, such as "sex", one value a trial.

    Returns:
        A Dataset in the `trials` layout.

    Raises:
        DperfError: If the shapes disagree, or the scores look like distances and `polarity` was
            not given.

    Example:
        >>> import dperf
        >>> scores = dperf.from_trials([0.9, 0.4], [[0.2, 0.1], [0.3, 0.6]])
        >>> dperf.identification(scores)["rate"].item()
        0.5
    """
    genuine_scores = numbers(genuine, "genuine", ndim=1)
    impostor_scores, mask = _values_and_mask(impostors, compared, "impostors")
    count = len(genuine_scores)
    if len(impostor_scores) != count:
        raise DperfError(messages.TRIAL_COUNTS_DIFFER(genuine=count, rows=len(impostor_scores)))
    fields = {
        "genuine": ("probe", genuine_scores),
        "impostor": (("probe", "rival"), impostor_scores),
    }
    if mask is not None:
        fields["compared"] = (("probe", "rival"), mask)
    coords = _id_coords("probe", count, probe_subjects) | attribute_coords(attributes, count)
    scores = xr.Dataset(fields, coords, {"layout": "trials"})
    return declare(scores, polarity=polarity, failed_value=failed_value)


def from_pairs(
    table: pd.DataFrame | Mapping[str, ArrayLike],
    *,
    polarity: Polarity | None = None,
    failed_value: float | None = None,
    same_samples: bool | None = None,
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    shards: bool = False,
    enrolled: EnrolledIds | None = None,
    candidates: bool | None = None,
) -> xr.Dataset:
    """Scores from a table with a row for each comparison.

    Args:
        table: A DataFrame or a dict of columns. It needs `score`, and either `probe_subject` and
            `reference_subject` or `mated`. `probe` and `reference` (or `probe_id` and
            `reference_id`) are sample ids. Columns are known by the same names as in a file, and
            those such as `probe_finger`, `attack_type`, `return_code` and `transaction` have their
            roles. Other columns without fractions are attributes.
        polarity: Whether larger scores ("similarity") or smaller ones ("distance") are better.
        failed_value: A score that marks a failed comparison, as NaN always does.
        same_samples: Whether probes and references are one set of samples, whose self-comparisons
            are dropped. It needs the sample ids.
        columns: The table's own name for each role, such as `{"probe_subject": "user"}`. The name
            "" says that no column has the role.
        where: Keep only the rows with these values, such as `{"model": "a"}`.
        shards: Pool the rows even if each pair occurs once for each value of some column, as it
            would with several matchers, or if they look like copies of one another.
        enrolled: The gallery, if the rows are each search's best candidates: its people's ids, or
            their number if the table says which searches have a mate, as a column `has_mate` does.
        candidates: Whether the rows are candidate lists, where they look like the other kind.

    Returns:
        A Dataset in the `pairs` layout or, with `enrolled`, in the `candidates` layout.

    Raises:
        DperfError: If a column or an id is missing, or `mated` contradicts the subjects; or if the
            scores look like distances, or like one set against itself, and that option was not
            given.

    Example:
        >>> import dperf
        >>> scores = dperf.from_pairs(
        ...     {"probe_subject": ["a", "a"], "reference_subject": ["a", "b"], "score": [0.9, 0.2]}
        ... )
        >>> scores["mated"].values
        array([ True, False])
    """
    row_filter = RowFilter(where)
    frame = row_filter.of_frame(_pairs_frame(table))
    chosen = dict(columns or {})
    candidate_tables.require_consistent(enrolled, candidates)
    if enrolled is not None:
        return candidate_tables.from_list_frame(
            frame,
            enrolled,
            chosen,
            insist=bool(candidates),
            polarity=polarity,
            failed_value=failed_value,
            same_samples=same_samples,
        )
    candidate_tables.refuse_frame_of_lists(frame, chosen, candidates=candidates)
    roles = pair_roles.main_roles(frame.columns, chosen, "The table")
    if "score" not in roles:
        raise DperfError(messages.NO_SCORE_COLUMN(columns=", ".join(frame.columns)))

    texts = {
        role: ids.encode(frame[name], role, required=False)
        for role, name in roles.items()
        if role in ID_COLUMNS
    }
    settings = {}
    unused = []
    for name in frame.columns.difference(list(roles.values()), sort=False):
        attribute = attribute_name(name)
        if attribute and not _holds_fractions(frame[name]):
            texts[attribute] = ids.encode(frame[name], name, required=False)
        elif attribute and repeats.may_be_a_setting(map(str, frame[name].head(SAMPLE_LINES))):
            settings[attribute] = ids.encode(frame[name], name, required=False)
        else:
            unused.append(name)
    scores = from_coded_pairs(
        _with_failures_as_nan(frame[roles["score"]]),
        texts,
        mated=_stated_classes(frame[roles["mated"]]) if "mated" in roles else None,
        settings=settings,
        chosen=chosen,
        shards=shards,
        polarity=polarity,
        failed_value=failed_value,
        same_samples=same_samples,
    )
    if candidates is None:
        scores = checked_for_lists(scores)
    reading = Reading.of(scores.attrs).with_roles(roles)
    return replace(reading, unused=[*unused, *reading.unused], where=str(row_filter)).attach(scores)


def _pairs_frame(table: Any) -> pd.DataFrame:
    """The table with its column names in lower case, checked."""
    try:
        frame = pd.DataFrame(table).rename(columns=lambda name: str(name).strip().lower())
    except ValueError as error:
        raise DperfError(messages.NOT_A_TABLE(reason=str(error))) from error
    is_repeated = frame.columns.map(normalised).duplicated()
    if is_repeated.any():
        raise DperfError(messages.REPEATED_COLUMN(name=frame.columns[is_repeated][0]))
    return frame


def _with_failures_as_nan(score: "pd.Series[Any]") -> "pd.Series[Any]":
    """A column of scores, in which words such as "FTA" are read as they are in a file."""
    if score.dtype.kind in "biuf":
        return score
    words = [cell for cell in score.unique() if isinstance(cell, str) and cell[:1].isalpha()]
    failures = [word for word in words if failure_in_place_of_score(word) in ("fta", "failed")]
    return score.mask(score.isin(failures))


def _holds_fractions(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind == "f" and bool((column % 1).any())


def _stated_classes(column: "pd.Series[Any]") -> AnyArray:
    """What a column such as `mated` says of each row, as `pair_roles.with_roles` takes it."""
    if column.dtype == bool:
        return column.to_numpy()
    codes, labels = ids.encode(column, "mated", required=False)
    classes, is_unknown = pair_roles.stated_classes(labels, codes)
    if is_unknown.any():
        raise DperfError(messages.MATED_NOT_BOOLEAN())
    return classes


def from_coded_pairs(
    score: Any,
    columns: Mapping[str, ids.Coded],
    *,
    mated: Any = None,
    settings: Mapping[str, ids.Coded] | None = None,
    chosen: Mapping[str, str] | None = None,
    shards: bool = False,
    **declared: Any,
) -> xr.Dataset:
    """`from_pairs` for text columns that are already coded. The long arrays may be lazy.

    `pair_roles.with_roles` explains `columns`, `mated` and `chosen`, and `repeats.marked`
    explains `settings`.
    """
    settings = settings or {}
    scores = pair_roles.with_roles(numbers(score, "score", ndim=1), columns, mated, chosen or {})
    has_attacks = ids.has_column(scores, "attack_species")
    if has_attacks and declared.get("polarity") is None and not scores["mated"].any():
        raise DperfError(role_messages.ONLY_ATTACKS())
    if not shards:
        scores = repeats.marked(scores, settings)
        if repeats.ATTRIBUTE not in scores.attrs:
            scores = scores.assign_attrs({duplicates.PENDING: True})
    unused = [name for name in settings if not ids.has_column(scores, name)]
    return declare(replace(Reading.of(scores.attrs), unused=unused).attach(scores), **declared)


def is_labelled(axis: "pd.Index[Any]") -> bool:
    """Whether an axis of a DataFrame has labels other than its positions."""
    return not axis.equals(pd.RangeIndex(len(axis)))


def matrix_coords(
    shape: tuple[int, ...],
    probe_subjects: ArrayLike | None = None,
    reference_subjects: ArrayLike | None = None,
    same_samples: bool = False,
    attributes: Attributes | None = None,
) -> dict[str, Any]:
    """The coordinates of the `matrix` layout."""
    rows, columns = shape
    require_room(shape)
    if columns > MAX_REFERENCES:
        raise DperfError(messages.TOO_MANY_REFERENCES(count=columns, limit=MAX_REFERENCES))
    if same_samples and reference_subjects is None and rows == columns:
        reference_subjects = probe_subjects
    if (probe_subjects is None) != (reference_subjects is None):
        raise DperfError(messages.SUBJECTS_OF_ONE_SIDE())
    if probe_subjects is None and rows > columns:
        raise DperfError(messages.MORE_PROBES_THAN_REFERENCES(probes=rows, references=columns))
    return {
        **_id_coords("probe", rows, probe_subjects),
        **attribute_coords(attributes, rows),
        **_id_coords("reference", columns, reference_subjects),
    }


def _id_coords(side: str, count: int, subjects: ArrayLike | None) -> dict[str, Any]:
    samples = np.arange(count)
    people = samples if subjects is None else ids.as_ids(subjects, f"{side}_subjects", count=count)
    return {side: samples, f"{side}_subject": (side, people)}


def attribute_coords(attributes: Mapping[str, Any] | None, probes: int) -> dict[str, Any]:
    coords = {}
    for name, values in (attributes or {}).items():
        if name in _RESERVED_NAMES:
            raise DperfError(messages.RESERVED_ATTRIBUTE(name=name))
        if len(values) != probes:
            raise DperfError(messages.ATTRIBUTE_LENGTH(name=name, count=len(values), probes=probes))
        codes, labels = ids.encode(pd.Series(values), name, required=False)
        coords[name] = ("probe", labels[codes])
    return coords


def numbers(values: Any, name: str, *, ndim: int) -> NumpyOrDask:
    """A NumPy array of real numbers, or a Dask array if `values` is lazy. Errors call it `name`."""
    if isinstance(values, xr.DataArray):
        values = values.data
    if hasattr(values, "chunks") and not isinstance(values, da.Array):  # such as a Zarr array
        values = da.from_array(values, chunks=row_chunks(values.shape), name=False)
    if np.ma.is_masked(values):
        raise DperfError(messages.MASKED(name=name))
    if not isinstance(values, da.Array):
        try:
            values = np.asarray(values)
            if values.dtype.kind in "OSUT":  # objects or text
                values = values.astype(float)
        except (TypeError, ValueError) as error:
            raise DperfError(messages.NOT_NUMBERS(name=name, reason=str(error))) from error
    if values.dtype.kind not in "biuf":
        raise DperfError(messages.NOT_REAL(name=name, dtype=str(values.dtype)))
    if values.ndim != ndim:
        raise DperfError(messages.WRONG_DIMENSIONS(name=name, ndim=ndim, shape=values.shape))
    if np.isnan(values.size):
        raise DperfError(messages.UNKNOWN_SIZE(name=name))
    if values.size == 0:
        raise DperfError(messages.EMPTY_ARRAY(name=name))
    return values


def _values_and_mask(
    values: Any, compared: Any, name: str
) -> tuple[NumpyOrDask, NumpyOrDask | None]:
    """A matrix of scores, and which of them were compared, unless all were."""
    if isinstance(values, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(values)
        compared = present if compared is None else present & compared
        values = values.filled(0)
    values = numbers(values, name, ndim=2)
    if compared is None:
        return values, None
    compared = numbers(compared, "compared", ndim=2)
    if compared.shape != values.shape:
        raise DperfError(messages.MASK_SHAPE(found=compared.shape, expected=values.shape))
    return values, compared.astype(bool, copy=False)
