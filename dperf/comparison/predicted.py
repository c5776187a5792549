"""One matcher's rates in larger galleries, person by person, from the model of each search."""

import numpy as np
from scipy.special import ndtri

from dperf._typing import IntArray
from dperf.comparison.options import ComparisonOptions
from dperf.comparison.paired import NO_BOUNDS, RateByPerson
from dperf.measure.intervals import Bounds
from dperf.prediction.tail_model.searches import Hits, SearchModel
from dperf.scan.identification.order import canonical_order, in_canonical_order
from dperf.scan.identification.summary import Trials

# By the field, and then its labels along the field's dimensions: ("rate", gallery size, rank).
RatesByKey = dict[tuple[str | float, ...], RateByPerson]


def predicted_rates(
    trials: Trials, *, person: IntArray, sizes: list[int], options: ComparisonOptions
) -> RatesByKey:
    """The identification rates and FNIRs that `predict` gives at these sizes.

    Args:
        trials: The mated searches, followed by any others.
        person: For each mated search, the code that all matchers give its person.
        sizes: Gallery sizes.
        options: The ranks, the targets and the predictor.
    """
    person = person[canonical_order(trials)[: len(person)]]
    forecaster = options.predictor.method.forecast
    assert forecaster is not None
    rng = np.random.default_rng((options.seed,))
    model = SearchModel.fit(
        in_canonical_order(trials), forecaster, rng, twin_share=options.twin_share
    )
    level = options.intervals.two_sided_confidence if options.intervals else None

    rates: RatesByKey = {}
    for size in sizes:
        for rank in options.ranks:
            misses = _misses(model.hits(size, rank), person, level)
            rates["rate", size, rank] = misses.opposite()
        for target in options.fpir_targets:
            alarms = model.alarms(size)
            threshold = alarms.threshold(target)
            alarms.require_enough_impostors(threshold)
            plausible = alarms.threshold_range(target, threshold, level) if level else None
            misses = _misses(model.hits(size), person, level, threshold, plausible)
            rates["fnir", size, target] = misses
    return rates


def _misses(
    hits: Hits,
    person: IntArray,
    level: float | None,
    threshold: float = -np.inf,
    threshold_range: Bounds | None = None,
) -> RateByPerson:
    chances = 1 - hits.chances(threshold)[hits.takes_part]
    if level is None:
        return RateByPerson.of(chances, person, NO_BOUNDS)
    quantile = float(ndtri((1 + level) / 2))
    by_model = [hits.fnir(threshold, errors) for errors in (-quantile, quantile)]
    by_threshold = [hits.fnir(end) for end in threshold_range or ()]
    # A chance hides how its search would turn out. The predictor's own intervals count that too.
    hidden_std = np.linalg.norm(np.bincount(person, np.sqrt((chances * (1 - chances)).clip(min=0))))
    by_outcomes = chances.mean() + np.array([-quantile, quantile]) * hidden_std / len(chances)
    bounds = hits.interval(threshold, level, threshold_range=threshold_range)
    return RateByPerson.of(chances, person, bounds, [by_model, by_threshold, by_outcomes])
