"""Fits the model of every search as Dask tasks.

In a large test, most of the work of `auto` is to run its networks on each search. That needs only
the search itself and a description of the test, so it is spread over the workers. The result is
that of a single task, to the last digit.
"""

from copy import copy
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from dask.delayed import Delayed

from dperf.cluster import spread_task, task
from dperf.prediction.method import Forecaster
from dperf.prediction.tail_model.auto import (
    AUTO,
    Corrected,
    corrected_by_pool,
    joined_posterior,
    rows_outside_sample,
)
from dperf.prediction.tail_model.closed_set import unbeaten
from dperf.prediction.tail_model.features import Description, row_blocks
from dperf.prediction.tail_model.open_set import FalseAlarmModel
from dperf.prediction.tail_model.pool import TOP_K, known_genuine
from dperf.prediction.tail_model.searches import SearchModel
from dperf.prediction.tail_model.tail import tail_model_method
from dperf.scan.engine import even_parts
from dperf.scan.identification.summary import Trials

SEARCHES_PER_TASK = 50_000


class _Described(NamedTuple):
    model: SearchModel
    description: Description  # of the mated searches


class _NetworkInputs(NamedTuple):
    searches: Trials  # the unbeaten ones outside the sample
    description: Description


def fitted_model(
    trials: Delayed,
    summary: Trials,
    forecaster: Forecaster,
    rng: np.random.Generator,
    *,
    twin_share: float | None,
    open_set: bool,
) -> Delayed:
    """A task that gives `SearchModel.fit` of the searches.

    Args:
        trials: A task that gives the searches.
        summary: The same searches, in any order, with or without their impostor scores.
        forecaster: As in `SearchModel.fit`.
        rng: Likewise.
        twin_share: Likewise.
        open_set: Whether false alarms will be asked for, so that they are worth fitting early.
    """
    model = task(SearchModel.fit, trials, forecaster=forecaster, rng=rng, twin_share=twin_share)
    parts = int(unbeaten(summary).sum()) // SEARCHES_PER_TASK
    if forecaster is not AUTO.forecast or parts < 2:
        return model

    described = task(_describe, model)
    inputs = task(_network_inputs, described)
    posteriors = [spread_task(_posterior, inputs, part=part, parts=parts) for part in range(parts)]
    # If all searches have a mate, their false alarms rest on the same description.
    shares_description = open_set and not np.isnan(summary.genuine).any()
    alarms = task(_fit_alarms, described, inputs) if shares_description else None
    return task(_assemble, described, alarms, *posteriors)


def _describe(model: SearchModel) -> _Described:
    mated = model.ordinary.mated
    return _Described(model, Description(mated, known_genuine(mated)))


def _network_inputs(described: _Described) -> _NetworkInputs:
    """No more than the networks need, as it travels to many workers."""
    mated = described.model.ordinary.mated
    rows = rows_outside_sample(mated, described.description)
    searches = replace(mated, top=mated.top[:, :TOP_K])[rows]

    # Once its curves and its features of the test are cached, only the pool's two ends are read.
    described.description.search_features(searches[:1])
    description = copy(described.description)
    description.pool = copy(description.pool)
    vars(description.pool)["ascending"] = description.pool.ascending[[0, -1]]
    return _NetworkInputs(searches, description)


def _posterior(inputs: _NetworkInputs, *, part: int, parts: int) -> list[Corrected]:
    blocks = row_blocks(len(inputs.searches))
    own_blocks = blocks[even_parts(len(blocks), parts)[part]]
    rows = slice(own_blocks[0].start, own_blocks[-1].stop)
    return list(corrected_by_pool(inputs.description, inputs.searches[rows]))


def _fit_alarms(described: _Described, wait_for: _NetworkInputs) -> FalseAlarmModel:
    """It waits for the inputs of the networks, so that other workers can start on those."""
    return FalseAlarmModel.fit(described.model.ordinary, described.description)


def _assemble(
    described: _Described, alarms: FalseAlarmModel | None, *parts: list[Corrected]
) -> SearchModel:
    model, description = described
    posterior = joined_posterior(model.ordinary.mated, description, chain(*parts))
    forecaster = tail_model_method("auto", lambda trials, rng: posterior).forecast
    assert forecaster is not None
    return replace(model, forecaster=forecaster, fitted_alarms=alarms)
