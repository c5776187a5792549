"""`from_embeddings`: scores that are computed from vectors when they are needed."""

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from dperf._typing import Metric, Polarity
from dperf._validation import choice
from dperf.errors import DperfError
from dperf.messages import scores as messages
from dperf.messages.containers import POOLING_NEEDS_REFERENCES, TEMPLATES_OF_ONE_SET
from dperf.scores.checks import (
    PENDING_CHECK,
    SAMPLE_ROWS,
    checked_scores,
    refuse_self_comparisons,
    require_mates,
)
from dperf.scores.chunks import NumpyOrDask
from dperf.scores.model import Attributes, is_labelled, matrix_coords, numbers
from dperf.scores.pair_roles import with_instances
from dperf.scores.spellings import refuse_ids_spelt_two_ways
from dperf.scores.templates import EmbeddedSide, pooled
from dperf.scores.vectors import METRICS, compare, fixed_point, with_scores


def from_embeddings(
    probes: ArrayLike,
    references: ArrayLike | None = None,
    probe_subjects: ArrayLike | None = None,
    reference_subjects: ArrayLike | None = None,
    *,
    metric: Metric = "cosine",
    same_samples: bool | None = None,
    polarity: Polarity | None = None,
    attributes: Attributes | None = None,
    probe_instances: ArrayLike | None = None,
    reference_instances: ArrayLike | None = None,
    probe_templates: ArrayLike | None = None,
    reference_templates: ArrayLike | None = None,
    pool_references: bool = False,
) -> xr.Dataset:
    """Lazy scores of every probe against every reference.

    A vector that holds NaN, or is zero under the cosine, fails all its comparisons.

    Args:
        probes: One embedding a row. A DataFrame's index holds its subjects.
        references: The enrolled embeddings. Without them, the probes are compared with each other.
        probe_subjects: The person of each probe. Without subjects, the mate of probe i is
            reference i.
        reference_subjects: The person of each reference.
        metric: How two vectors are compared. "euclidean" is a distance, the others similarities.
        same_samples: Whether probes and references are one set, whose self-comparisons are dropped.
        polarity: If given, it must be the metric's.
        attributes: For each name, such as "sex", one value a probe.
        probe_instances: The finger, eye or the like of each probe. Other instances of one person
            are then neither mated nor non-mated.
        reference_instances: That of each reference.
        probe_templates: The template of each probe. The embeddings of one template are pooled
            into their mean, each scaled to unit length first if the metric is the cosine.
        reference_templates: That of each reference.
        pool_references: Pool each person's references likewise, in place of taking the best of
            their scores.

    Returns:
        A Dataset in the `matrix` layout, which also shows the vectors. Analyses and `save` follow
        its `score` alone: to score other vectors, call this function again.

    Raises:
        DperfError: If the shapes disagree, no probe has a mate, or the two sides look like one set
            and `same_samples` was not given.

    Example:
        >>> import dperf
        >>> scores = dperf.from_embeddings([[3, 4]], [[3, 4], [4, 3], [0, 1]])
        >>> scores["score"].values.round(2)
        array([[1.  , 0.96, 0.8 ]])
    """
    choice(metric, "metric", METRICS)
    if polarity not in (None, METRICS[metric]):
        raise DperfError(
            messages.POLARITY_OF_METRIC(metric=metric, polarity=METRICS[metric], declared=polarity)
        )
    indexes = [side.index for side in (probes, references) if isinstance(side, pd.DataFrame)]
    if probe_subjects is None and reference_subjects is None and any(map(is_labelled, indexes)):
        probe_subjects = getattr(probes, "index", None)
        reference_subjects = getattr(references, "index", None)

    probe_vectors = numbers(probes, "probes", ndim=2)
    probe = EmbeddedSide("probe", probe_vectors, probe_subjects, probe_instances, attributes or {})
    if probe_templates is not None:
        probe = pooled(probe, probe_templates, metric=metric)
    if pool_references and (references is None or same_samples or reference_subjects is None):
        raise DperfError(POOLING_NEEDS_REFERENCES())
    if references is None:
        if reference_templates is not None:
            raise DperfError(TEMPLATES_OF_ONE_SET())
        reference = EmbeddedSide(
            "reference", probe.vectors, reference_subjects, reference_instances, {}
        )
        return _scores_of_sides(probe, reference, metric, same_samples=True)

    reference_vectors = numbers(references, "references", ndim=2)
    reference = EmbeddedSide(
        "reference", reference_vectors, reference_subjects, reference_instances, {}
    )
    if reference_templates is not None:
        reference = pooled(reference, reference_templates, metric=metric)
    if pool_references:
        # Once pooled, a reference that is also a probe could no longer be found.
        checked_scores(_scores_of_sides(probe, reference, metric, same_samples))
        reference = pooled(reference, np.zeros(len(reference.vectors), int), metric=metric)
    return _scores_of_sides(probe, reference, metric, same_samples)


def _scores_of_sides(
    probe: EmbeddedSide, reference: EmbeddedSide, metric: Metric, same_samples: bool | None
) -> xr.Dataset:
    _check_sides(probe.vectors, reference.vectors, metric, same_samples)
    shape = (len(probe.vectors), len(reference.vectors))
    scores = xr.Dataset(
        {
            "probe_embedding": (("probe", "feature"), probe.vectors),
            "reference_embedding": (("reference", "feature"), reference.vectors),
        },
        matrix_coords(
            shape, probe.subjects, reference.subjects, bool(same_samples), probe.attributes
        ),
        {
            "layout": "matrix",
            "metric": metric,
            "polarity": METRICS[metric],
            "same_samples": bool(same_samples),
        },
    )
    scores = with_instances(
        scores, probe.instances, reference.instances, one_set=bool(same_samples)
    )
    refuse_ids_spelt_two_ways(scores)
    require_mates(scores)
    scores = with_scores(scores)
    if same_samples is not None:
        return scores
    scores.attrs[PENDING_CHECK] = "vectors"
    is_lazy = any(isinstance(side, da.Array) for side in (probe.vectors, reference.vectors))
    return scores if is_lazy else checked_scores(scores)


def _check_sides(
    probes: NumpyOrDask, references: NumpyOrDask, metric: str, same_samples: bool | None
) -> None:
    if probes.shape[1] != references.shape[1]:
        raise DperfError(
            messages.EMBEDDING_SIZES_DIFFER(probe=probes.shape[1], reference=references.shape[1])
        )
    if same_samples and len(probes) != len(references):
        raise DperfError(messages.ONE_SET_NEEDS_EQUAL_SIDES())
    if same_samples is None and len(probes) == len(references):
        first_probes = fixed_point(np.asarray(probes[:SAMPLE_ROWS]))
        first_references = fixed_point(np.asarray(references[:SAMPLE_ROWS]))
        corner = compare(first_probes, first_references, metric=metric)
        refuse_self_comparisons(corner, distance=METRICS[metric] == "distance")
