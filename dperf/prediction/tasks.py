"""The work behind `predict`, as Dask tasks: one scan of the scores, and then every predictor.

The impostor scores that the scan keeps can be large, so they stay on the workers. Only a small
summary of each search and the predictions come back to the caller.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from dask.delayed import Delayed

from dperf._typing import FloatArray, IntArray
from dperf.cluster import compute, hold, spread_task, task
from dperf.errors import DperfError
from dperf.fields import interval_names
from dperf.measure.intervals import share_interval
from dperf.messages import Note
from dperf.messages import prediction as messages
from dperf.prediction.fitting import SEARCHES_PER_TASK, fitted_model
from dperf.prediction.method import Method, Question
from dperf.prediction.registry import Predictor
from dperf.prediction.support import cut_off_problem, require_support
from dperf.prediction.suspect_pairs import SuspectScores
from dperf.prediction.tail_model.censoring import Outliers, outliers
from dperf.prediction.tail_model.pool import TOP_K as MODEL_TOP_K
from dperf.prediction.tail_model.queries import Extras, answer
from dperf.prediction.tail_model.suspects import find_suspects, without_suspects
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import Searches
from dperf.scan.identification.order import canonical_order, in_canonical_order
from dperf.scan.identification.summary import Trials

# Searches are kept whole up to this many scores in all. Past it each keeps its best impostors,
# and at least MIN_TOP_K of them.
KEPT_SCORES = 2**24
MIN_TOP_K = 256
TOP_K_PER_RANK = 4  # best impostor scores kept of each search, for each rank asked for
# Each search takes about 1 kB while `auto` is fitted, and 5 kB for `tail`.
MAX_MODELLED_SEARCHES = 4_000_000
# The trials in one task of a divisible method.
TRIALS_PER_PART = 4096
# The random splits of the people behind the interval of a method that has none of its own.
HALF_SAMPLE_SPLITS = 32
INTERVAL_DESCRIPTION = "two-sided, with people as the independent units"


# The scan


@dataclass(frozen=True)
class ScannedTrials:
    """What `scan_trials` found.

    Attributes:
        on_workers: The `Trials` with their impostor scores, in their canonical order.
        scan_positions: Where each of those is in the order of the scan.
        summary: Every search with its best impostor score alone, in the order of the scan.
        suspects: The impostor scores that look like those of twins or wrong labels.
        outliers: Any other impostor scores that lie far past the rest.
    """

    on_workers: Delayed
    scan_positions: Delayed
    summary: Trials
    suspects: SuspectScores
    outliers: Outliers | None


def scan_trials(
    searches: Searches, predictors: list[Predictor], *, min_top_k: int, rates_only: bool
) -> ScannedTrials:
    """Scan the scores for all that the predictors need.

    Args:
        searches: The searches to scan.
        predictors: The predictors that will be run.
        min_top_k: The fewest of each search's best impostor scores that the question calls for.
        rates_only: Whether neither a backtest nor FPIR within the tested size will be asked for.
    """
    methods = [predictor.method for predictor in predictors]
    if searches.count > MAX_MODELLED_SEARCHES and any(method.forecast for method in methods):
        raise DperfError(
            messages.TOO_MANY_SEARCHES(searches=searches.count, limit=MAX_MODELLED_SEARCHES)
        )

    top_k = _choose_top_k(searches, methods, min_top_k=min_top_k, rates_only=rates_only)
    moments = any(method.moments for method in methods)
    blocks = hold(scan.trial_blocks(searches, top_k=top_k, moments=moments), "Scanning scores")
    checks = [task(_summarise, *blocks), task(_cut_off_problem, *blocks)]
    on_workers = task(_join_blocks, *blocks)
    wanted_shares = {method.pooled for method in methods if method.pooled}
    if searches.count > SEARCHES_PER_TASK and not wanted_shares:
        # So many searches are worth sorting while they are checked.
        *checks, on_workers = hold([*checks, on_workers], "Sorting searches")
    (summary, suspects, found_outliers), problem = compute(checks, "Scanning scores")
    mated = summary.mated
    scan.require_searches(mated)
    require_support(summary, searches.scores)
    if problem is not None:
        raise DperfError(problem)

    # A share of all impostor scores takes a second scan, unless the first kept them all.
    if wanted_shares and mated.rivals.max() > top_k:
        shares = {
            name: scan.pooled_shares(searches, mated, tnorm=name == "tnorm_share")
            for name in wanted_shares
        }
        on_workers = task(_join_blocks, *blocks, **shares)
    positions = task(_scan_positions, *blocks)
    return ScannedTrials(on_workers, positions, summary, suspects, found_outliers)


def _choose_top_k(
    searches: Searches, methods: list[Method], *, min_top_k: int, rates_only: bool
) -> int:
    """How many of each search's best impostor scores the scan keeps."""
    only_tail_models = all(method.forecast for method in methods)
    if only_tail_models and rates_only:
        return MODEL_TOP_K

    needed = max(MIN_TOP_K, min_top_k, *(method.top_k for method in methods))
    affordable = KEPT_SCORES // searches.count
    if only_tail_models and affordable < searches.width:
        return needed  # they use only the best few, and more would slow the scan of a wide gallery
    return max(needed, affordable)


def _best_few(blocks: tuple[Trials, ...]) -> Trials:
    return Trials.join([replace(block, top=block.top[:, :MODEL_TOP_K]) for block in blocks])


def _cut_off_problem(*blocks: Trials) -> Note | None:
    return cut_off_problem(_best_few(blocks))


def _summarise(*blocks: Trials) -> tuple[Trials, SuspectScores, Outliers | None]:
    """Every search with its best impostor score alone, and any odd ones among the best scores."""
    trials = _best_few(blocks)
    summary = replace(trials, top=trials.top[:, :1].copy())
    suspects = find_suspects(trials)
    other_outliers = outliers(without_suspects(trials, suspects).top)
    return summary, SuspectScores.of(trials, suspects), other_outliers


def _join_blocks(*blocks: Trials, **shares: FloatArray) -> Trials:
    """The searches of all blocks in their canonical order, which has the mated ones first."""
    mated = scan.join_mated(*blocks, **shares)
    unmated = [block.unmated for block in blocks]
    if not any(len(block) for block in unmated):
        return in_canonical_order(mated)  # saves a copy
    return in_canonical_order(Trials.join([mated, *unmated]))


def _scan_positions(*blocks: Trials) -> IntArray:
    """Where the scan had each search of `_join_blocks`, which drops those that met nobody."""
    trials = Trials.join(blocks)
    kept = np.flatnonzero(~np.isnan(trials.genuine) | (trials.rivals > 0))
    return kept[canonical_order(trials[kept])]


# The predictors


def run_predictors(
    scanned: ScannedTrials, predictors: list[Predictor], question: Question, extras: Extras
) -> dict[str, FloatArray]:
    """Run all predictors in parallel.

    Returns:
        The predicted fields by name, each with the predictors on its first axis. A field is NaN
        for a predictor that does not give it.
    """
    mated = scanned.summary.mated
    confidence = extras.level
    tail_models = [predictor for predictor in predictors if predictor.method.forecast]
    published = [predictor for predictor in predictors if not predictor.method.forecast]

    # Once it is fitted, a tail model answers everything in one task.
    tasks = [_answer_of(each, scanned, question, extras) for each in tail_models]
    # Any other method gives rates alone, in one task or several...
    mated_trials = task(_mated, scanned.on_workers)
    part_counts = {predictor: _part_count(predictor, len(mated)) for predictor in published}
    tasks += [
        spread_task(
            predictor.rates, mated_trials, question=replace(question, part=part, parts=parts)
        )
        for predictor, parts in part_counts.items()
        for part in range(parts)
    ]
    # ...and its interval comes from half-samples.
    needs_half_samples = bool(published) and confidence is not None and mated.people > 1
    if needs_half_samples:
        tasks += [
            spread_task(
                half_sample_rates, mated_trials, predictors=published, question=question, split=n
            )
            for n in range(HALF_SAMPLE_SPLITS)
        ]

    # The results come in the order of the tasks.
    results = iter(compute(tasks, "Predicting"))
    answers: dict[Predictor, dict[str, FloatArray]] = {}
    for predictor in tail_models:
        answers[predictor] = next(results)
    for predictor, parts in part_counts.items():
        rate = sum(next(results) for _ in range(parts))
        answers[predictor] = {"rate": np.clip(rate, 0, 1)}
    if confidence is not None:
        variances: FloatArray = np.zeros(len(published))
        if needs_half_samples:
            variances = _half_sample_variance(np.array(list(results)))
        for predictor, variance in zip(published, variances, strict=True):
            bounds = _rate_interval(answers[predictor]["rate"], variance, mated, confidence)
            answers[predictor].update(zip(interval_names("rate"), bounds, strict=True))

    return _stack_answers([answers[predictor] for predictor in predictors])


def _answer_of(
    tail_model: Predictor, scanned: ScannedTrials, question: Question, extras: Extras
) -> Delayed:
    assert tail_model.method.forecast is not None
    model = fitted_model(
        scanned.on_workers,
        scanned.summary,
        tail_model.method.forecast,
        question.rng(),
        twin_share=extras.twin_share,
        open_set=bool(extras.targets or extras.thresholds),
    )
    positions = None if extras.grouping is None else scanned.scan_positions
    return task(answer, model, positions, question=question, extras=extras)


def _mated(trials: Trials) -> Trials:
    return trials.mated


def _part_count(predictor: Predictor, trial_count: int) -> int:
    """The number of tasks that share a predictor's work."""
    return math.ceil(trial_count / TRIALS_PER_PART) if predictor.method.divisible else 1


def _stack_answers(answers: list[dict[str, FloatArray]]) -> dict[str, FloatArray]:
    """One array for each field, with NaN in place of the answers that lack it."""
    fullest = max(answers, key=len)
    stacked = {}
    for name, values in fullest.items():
        missing = np.full(values.shape, np.nan)
        stacked[name] = np.array([fields.get(name, missing) for fields in answers])
    return stacked


# Intervals from half-samples. A bootstrap would not do: the copies of a trial would become its
# nearest neighbours, which raises the rate that resampling predicts.


def half_sample_rates(
    trials: Trials, *, predictors: list[Predictor], question: Question, split: int
) -> FloatArray:
    """Split the people at random into two halves, and predict from each.

    Where a half cannot reach a gallery size, the largest that both halves reach stands in for it.

    Returns:
        Rates over (2 halves, predictors, gallery sizes, ranks).
    """
    question = replace(question, seed=(*question.seed, 1 + split))
    people, person_of_trial = np.unique(trials.person, return_inverse=True)
    person_in_first = question.rng().permutation(len(people)) < len(people) // 2
    in_first = person_in_first[person_of_trial]
    halves = [trials[in_first], trials[~in_first]]

    rates = []
    for predictor in predictors:
        reach = min(predictor.method.reach(half) for half in halves)
        reachable = replace(question, gallery_sizes=np.minimum(question.gallery_sizes, reach))
        rates.append([predictor.rates(half, reachable) for half in halves])
    return np.stack(rates, axis=1)


def _half_sample_variance(splits: FloatArray) -> FloatArray:
    """The variance of the prediction from all people, given `half_sample_rates` for many splits.

    A half has twice the variance of the whole, and the two halves are independent, so

        variance = mean over splits of (first half's rate - second half's rate)^2 / 4.
    """
    differences = splits[:, 0] - splits[:, 1]
    return np.asarray((differences**2).mean(axis=0) / 4)


def _rate_interval(
    rate: FloatArray, variance: FloatArray, mated: Trials, confidence: float
) -> tuple[FloatArray, FloatArray]:
    """A binomial interval at the effective sample size, rate (1 - rate) / variance.

    With no variance to go by, as when nobody is missed, each person counts as one observation.
    """
    with np.errstate(all="ignore"):
        effective_size = np.where(variance > 0, rate * (1 - rate) / variance, mated.people)
    return share_interval(rate, np.clip(effective_size, 1, len(mated)), confidence)
