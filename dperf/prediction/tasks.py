"""The work behind `predict`, as Dask tasks: one scan, then every predictor."""

from dataclasses import replace

import numpy as np
from dask.delayed import Delayed

from dperf._typing import FloatArray
from dperf.cluster import compute, hold, task
from dperf.errors import DperfError
from dperf.measure.intervals import share_interval
from dperf.prediction.method import Question
from dperf.prediction.registry import Predictor
from dperf.prediction.tail_model.censoring import Outliers, outliers
from dperf.prediction.tail_model.hazard import DEPTH
from dperf.prediction.tail_model.queries import Extras, Fields, answer
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import Searches
from dperf.scan.identification.summary import Trials

SPLITS = 32


def half_rates(
    trials: Trials, *, predictors: list[Predictor], question: Question, split: int
) -> FloatArray:
    """Rates over (2 halves, predictors, gallery sizes, ranks) for one split of the people.

    Where a half cannot reach a size, the largest that both halves reach stands in for it.
    """
    question = replace(question, seed=(*question.seed, 1 + split))
    people, person = np.unique(trials.person, return_inverse=True)
    in_first = (question.rng().permutation(len(people)) < len(people) // 2)[person]
    halves = trials[in_first], trials[~in_first]

    def rates(predictor: Predictor) -> list[FloatArray]:
        reach = min(predictor.method.reach(half) for half in halves)
        reached = replace(question, gallery_sizes=np.minimum(question.gallery_sizes, reach))
        return [predictor.rates(half, reached) for half in halves]

    return np.stack([rates(predictor) for predictor in predictors], axis=1)


def split_variance(splits: FloatArray) -> FloatArray:
    """The variance of the whole's prediction, from `half_rates` stacked over the splits."""
    return np.asarray(((splits[:, 0] - splits[:, 1]) ** 2).mean(axis=0) / 4)


# Trials are kept whole up to this many scores in all. Past it each keeps only its best impostors.
KEPT_SCORES = 2**24
MIN_DEPTH = 256
TRIALS_PER_PART = 4096
MAX_MODELLED = 4_000_000  # searches; each takes about 5 kB while the tail model is fitted


def scanned(
    plan: Searches, predictors: list[Predictor], least: int, *, rates_only: bool
) -> tuple[Delayed, Trials, Outliers | None]:
    """The trials, where the scan ran, their outline and any outliers. The mated come first."""
    methods = [each.method for each in predictors]
    if plan.count > MAX_MODELLED and any(method.forecast for method in methods):
        raise DperfError(
            f"{plan.count:,} searches are past the tail model's limit of {MAX_MODELLED:,}. Use "
            "fewer probes: a few thousand give a rate to within a point."
        )
    affordable, modelled = KEPT_SCORES // plan.count, all(method.forecast for method in methods)
    if affordable < plan.width and modelled:
        affordable = 0  # tail models use only the best few, and more would slow a wide scan
    top_k = max(affordable, MIN_DEPTH, least, *(method.top_k for method in methods))
    top_k = DEPTH if modelled and rates_only else top_k
    moments = any(method.moments for method in methods)
    blocks = hold(scan.trial_blocks(plan, top_k=top_k, moments=moments), "Scanning scores")
    outline, odd = compute([task(_outlines, *blocks)], "Scanning scores")[0]
    mated = outline.mated
    scan.require_searches(mated)
    shares = {
        name: scan.pooled_shares(plan, mated, tnorm=name == "tnorm_share")
        for name in {method.pooled for method in methods}
        if name and mated.rivals.max() > top_k
    }
    return task(_joined, *blocks, **shares), outline, odd


def _joined(*blocks: Trials, **shares: FloatArray) -> Trials:
    mated = scan.join_mated(*blocks, **shares)
    others = [block.unmated for block in blocks]
    return Trials.join([mated, *others]) if any(map(len, others)) else mated


def _outlines(*blocks: Trials) -> tuple[Trials, Outliers | None]:
    """Each search keeps its best impostor."""
    best = Trials.join([replace(block, top=block.top[:, :DEPTH]) for block in blocks])
    return replace(best, top=best.top[:, :1].copy()), outliers(best.top)


def _mated(trials: Trials) -> Trials:
    return trials.mated


def estimate(
    trials: Delayed, mated: Trials, methods: list[Predictor], question: Question, extras: Extras
) -> Fields:
    """Each field over predictor first; NaN for a predictor that does not give it."""
    modelled = [each for each in methods if each.method.forecast]
    plain = [each for each in methods if not each.method.forecast]
    parts = [-(-len(mated) // TRIALS_PER_PART) if m.method.divisible else 1 for m in plain]
    splits = range(SPLITS if plain and extras.level and mated.people > 1 else 0)
    with_mate = task(_mated, trials)
    tasks = [
        task(answer, trials, forecaster=each.method.forecast, question=question, extras=extras)
        for each in modelled
    ]
    tasks += [
        task(each.rates, with_mate, question=replace(question, part=(index, count)))
        for each, count in zip(plain, parts, strict=True)
        for index in range(count)
    ]
    tasks += [
        task(half_rates, with_mate, predictors=plain, question=question, split=split)
        for split in splits
    ]
    results = iter(compute(tasks, "Predicting"))
    found: dict[Predictor, Fields] = {each: next(results) for each in modelled}
    for each, count in zip(plain, parts, strict=True):
        found[each] = {"rate": np.clip(sum(next(results) for _ in range(count)), 0, 1)}
    variances = split_variance(np.array(list(results))) if splits else np.zeros(len(plain))
    for each, variance in zip(plain, variances, strict=True):
        if extras.level:
            rate = found[each]["rate"]
            with np.errstate(all="ignore"):
                size = np.where(variance > 0, rate * (1 - rate) / variance, mated.people)
            low, high = share_interval(rate, np.clip(size, 1, len(mated)), extras.level)
            found[each] |= {"low": low, "high": high}
    return {
        name: np.array([found[each].get(name, np.full(values.shape, np.nan)) for each in methods])
        for name, values in next(iter(found.values())).items()
    }
