"""`deduplication`: what it costs to enrol a population one by one, each against all before.

Person k searches the k - 1 who came before, so the totals are sums over gallery sizes:

    false hits        = sum over people of FPIR(k - 1)
    candidates        = sum over all enrolments of selectivity(k - 1)
    missed duplicates = sum over those who enrol again of FNIR(k)

One model serves every size, so its error moves all the terms of a sum together.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import xarray as xr

from dperf._typing import FloatArray, IntArray
from dperf._validation import probability, whole_number
from dperf.errors import DperfError
from dperf.measure.intervals import rate_interval
from dperf.measure.thresholds import given_thresholds, in_own_units, target_rates
from dperf.messages import bids as messages
from dperf.prediction.gallery import (
    Estimate,
    PredictedGallery,
    at_least,
    hides_rivals,
    mean_count,
    two_sided_quantile,
)
from dperf.prediction.method import UNLIMITED
from dperf.prediction.modelled import ModelledTest, ModelOptions
from dperf.prediction.tail_model.open_set import combine_fpir_bounds
from dperf.prediction.tail_model.queries import Fields, estimate_fields
from dperf.prediction.tail_model.searches import Alarms, Hits, SearchModel

DEFAULT_TARGETS = (0.1, 0.01, 0.001, 0.0001)
# The sizes at which the sums are worked out. Log spacing follows the fast rise at the start.
_EVEN_SIZES = 25
_LOG_SPACED_SIZES = 12


def deduplication(
    scores: xr.Dataset,
    *,
    population: float,
    duplicate_rate: float,
    thresholds: float | Iterable[float] | None = None,
    fpir: float | Iterable[float] | None = None,
    rank: int = 1,
    exclude_suspects: bool = False,
    twin_share: float | None = None,
    confidence: float | None = 0.95,
) -> xr.Dataset:
    """Predict the false hits, the work and the missed duplicates of enrolling a population.

    Each enrolment searches everyone who was enrolled before it, at one fixed threshold. Those who
    enrol again are spread evenly over the enrolment.

    Args:
        scores: The scores of a test, from `load` or one of the `from_` functions.
        population: The number of different people to enrol.
        duplicate_rate: The share of them who try to enrol a second time.
        thresholds: Thresholds, in the units of the scores.
        fpir: Targets for the last person's search. Each adds the threshold that keeps it. With
            no `thresholds` either, they are 0.1, 0.01, 0.001 and 0.0001.
        rank: A duplicate is found if the earlier enrolment is at this rank or better.
        exclude_suspects: Whether to leave out suspected twins and wrong labels, as in `predict`.
        twin_share: The share of the population who have a twin in it. The later twin hits the
            earlier one.
        confidence: The level of the two-sided intervals, or None for no intervals.

    Returns:
        A Dataset over `threshold`, with the given ones first. Its fields are expected counts:

        - `false_hits`: the enrolments of a new person that return somebody.
        - `candidates`: the wrong people returned by all enrolments, which must be adjudicated.
        - `missed_duplicates`: the second enrolments that do not return the first.

        `fpir` and `fnir` are those that `predict` gives for the full gallery. All have bounds such
        as `false_hits_low`.
        `fpir_target` is the target that a threshold was found for, and NaN for a given one.

    Raises:
        DperfError: If an argument is wrong, the scores form no search with a mate, or a threshold
            is so lenient that more rivals reach it than were kept of a search.

    Example:
        >>> import dperf
        >>> scores = dperf.synthetic(300, separation=8)
        >>> result = dperf.deduplication(scores, population=20_000, duplicate_rate=0.01, fpir=0.01)
        >>> round(result.false_hits.item(), -2)
        100.0
    """
    population = whole_number(population, "population", least=2, most=UNLIMITED)
    if duplicate_rate not in (0, 1):
        probability(duplicate_rate, "duplicate_rate")
    given = given_thresholds(thresholds)
    targets = target_rates(fpir, "fpir")
    if not (given or targets):
        targets = list(DEFAULT_TARGETS)
    rank = whole_number(rank, "rank", least=1)
    options = ModelOptions.checked(confidence, twin_share, exclude_suspects=exclude_suspects)

    test = ModelledTest.scan(scores, options, rank=rank)
    fields = test.run(
        _totals,
        population=population,
        duplicate_rate=float(duplicate_rate),
        thresholds=[-each if test.distance else each for each in given],
        targets=targets,
        rank=rank,
        best_possible=test.best_possible_score,
    )
    found = fields.pop("threshold")
    notes = []
    if len(found) < len(given) + len(targets):
        notes.append(messages.TARGETS_LEFT_OUT())
    settings = {
        "population": population,
        "duplicate_rate": float(duplicate_rate),
        "max_rank": rank,
    }
    coords = {"threshold": in_own_units(found, negate=test.distance)}
    return test.result("deduplication", fields, coords, population, settings=settings, notes=notes)


def _totals(
    model: SearchModel,
    *,
    options: ModelOptions,
    population: int,
    duplicate_rate: float,
    thresholds: list[float],
    targets: list[float],
    rank: int,
    best_possible: float,
) -> Fields:
    """The result's fields, and each `threshold` as the scan would give it."""
    full = PredictedGallery(model, population, options.level)
    enrolment = _Enrolment(model, options, population, rank)

    target_of = dict.fromkeys(thresholds, np.nan)
    for target in targets:
        threshold = full.threshold(target)
        if threshold <= best_possible:
            target_of.setdefault(threshold, target)
    if not target_of:
        raise DperfError(messages.TARGET_OUT_OF_REACH(target=max(targets), size=population))
    if hides_rivals(full.alarms.curve.trials, min(target_of)):
        raise DperfError(messages.TOO_MANY_CANDIDATES(kept=model.trials.top.shape[1]))

    def at_threshold(threshold: float) -> dict[str, Estimate]:
        duplicates = duplicate_rate * population
        # The model's tail has no end, but the scale of scores may.
        people_at_risk = population if threshold <= best_possible else 0
        share_at_risk = people_at_risk / population
        mean_fpir = enrolment.mean_fpir(threshold)
        mean_selectivity = at_least(mean_fpir, enrolment.mean_selectivity(threshold))
        target = target_of[threshold]
        doubt = None if np.isnan(target) else full.threshold_range(target, threshold)
        return {
            "false_hits": _times(people_at_risk, mean_fpir),
            "candidates": _times(people_at_risk * (1 + duplicate_rate), mean_selectivity),
            "missed_duplicates": _times(duplicates, enrolment.mean_fnir(threshold)),
            "fpir": _times(share_at_risk, full.fpir(threshold)),
            "fnir": full.fnir(threshold, doubt, rank=rank),
        }

    rows = [at_threshold(threshold) for threshold in target_of]
    return {
        "threshold": np.array(list(target_of)),
        "fpir_target": np.array(list(target_of.values())),
        **estimate_fields({name: [row[name] for row in rows] for name in rows[0]}),
    }


def _times(count: float, rate: Estimate) -> Estimate:
    return tuple(count * each for each in rate)


def summation_nodes(population: int) -> tuple[IntArray, FloatArray]:
    """Some numbers of rivals, and weights that give a mean over all from 0 to `population` - 1.

    The mean is exact for a function that is linear between them.
    """
    last = population - 1
    spaced = [np.linspace(0, last, _EVEN_SIZES), np.geomspace(1, last, _LOG_SPACED_SIZES)]
    rivals = np.unique(np.concatenate(spaced).round()).astype(np.int64)
    gaps = np.diff(rivals, prepend=-1, append=population)
    return rivals, (gaps[:-1] + gaps[1:]) / (2 * population)


@dataclass(frozen=True)
class _Enrolment:
    """Error rates that are averaged over the gallery as it grows."""

    model: SearchModel
    options: ModelOptions
    population: int
    rank: int

    def mean_fpir(self, threshold: float) -> Estimate:
        def chances(standard_errors: float) -> FloatArray:
            return self._mean_alarms(lambda alarms: alarms.chances(threshold, standard_errors))

        return self._mean_chance(chances, self._alarm_person)

    def mean_selectivity(self, threshold: float) -> Estimate:
        def rivals(standard_errors: float) -> FloatArray:
            return self._mean_alarms(lambda alarms: alarms.rivals_past(threshold, standard_errors))

        return mean_count(rivals, self._alarm_person, self.options.level)

    def mean_fnir(self, threshold: float) -> Estimate:
        has_mate = ~np.isnan(self.model.trials.genuine)

        def misses(standard_errors: float) -> FloatArray:
            found = np.zeros(len(has_mate))
            for weight, hits in self._hits:
                found += weight * hits.chances(threshold, standard_errors)
            return (1 - found[has_mate]).clip(0, 1)

        return self._mean_chance(misses, self.model.trials.person[has_mate])

    def _mean_chance(self, chances: Callable[[float], FloatArray], person: IntArray) -> Estimate:
        expected = chances(0).clip(0, 1)
        mean = float(expected.mean())
        level = self.options.level
        if level is None:
            return (mean,)
        quantile = two_sided_quantile(level)
        model = (float(chances(-quantile).mean()), float(chances(quantile).mean()))
        low, high = combine_fpir_bounds(mean, rate_interval(expected, person, level), model)
        return mean, float(low), float(high)

    def _mean_alarms(self, of_each_search: Callable[[Alarms], FloatArray]) -> FloatArray:
        """For each search that takes part, a mean over the gallery sizes."""
        total = np.zeros(len(self.model.trials))
        for weight, alarms in self._alarms:
            total += weight * of_each_search(alarms)
        return total[self._alarms[0][1].takes_part]

    @cached_property
    def _alarm_person(self) -> IntArray:
        return self.model.trials.person[self._alarms[0][1].takes_part]

    @cached_property
    def _alarms(self) -> list[tuple[float, Alarms]]:
        """The alarms at each size, with their weights.

        The model has a person's twin in every gallery. Here the twin has come before them with a
        chance of rivals / (population - 1), and otherwise they meet a gallery without twins.
        """
        model = self.model
        has_twins = model.ordinary is not model.trials or bool(self.options.twin_share)
        without_twins = cache(lambda: self.options.without_twins().fit(model.trials))
        # Up to the size tested, the model already draws the test's own suspects in proportion.
        drawn_up_to = model.trials.rivals.min() if model.twins is None else 0

        weighted = []
        for rivals, weight in zip(*summation_nodes(self.population), strict=True):
            twin_came = 1.0
            if has_twins:
                twin_came = min(1.0, max(rivals, drawn_up_to) / (self.population - 1))
                alone = without_twins().alarms(self.population, rivals=int(rivals))
                weighted.append((weight * (1 - twin_came), alone))
            weighted.append((weight * twin_came, model.alarms(self.population, rivals=int(rivals))))
        return weighted

    @cached_property
    def _hits(self) -> list[tuple[float, Hits]]:
        return [
            (weight, self.model.hits(int(rivals) + 1, self.rank))
            for rivals, weight in zip(*summation_nodes(self.population), strict=True)
        ]
