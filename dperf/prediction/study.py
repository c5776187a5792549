"""`study`: how well each method predicts a gallery that was in fact tested.

Every iteration draws its own impostor scores. A pass over the scores is slow, so the iterations are
grouped in *rounds* that draw in one pass, and a round is divided into *batches* of one task each.
An iteration has its own random streams, so the grouping does not change the result.
"""

import math
from dataclasses import dataclass, replace
from operator import getitem

import numpy as np
import xarray as xr

from dperf._typing import BoolArray, FloatArray, IntArray
from dperf._validation import whole_number
from dperf.cluster import available_threads, compute, constant, spread_task, task
from dperf.errors import DperfError
from dperf.measure.identification import coverage_notes
from dperf.measure.ranks import success
from dperf.messages import prediction as messages
from dperf.prediction import support
from dperf.prediction.method import Question
from dperf.prediction.registry import Predictor, PredictorChoice, as_predictors, require_reach
from dperf.prediction.tail_model.pool import TOP_K
from dperf.results import make_result
from dperf.scan.engine import even_parts, task_count
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import Searches, searches
from dperf.scan.identification.order import canonical_order, in_canonical_order
from dperf.scan.identification.summary import Trials

# The methods that Tulyakov and Govindaraju compare.
PAPER_PREDICTORS = (
    "binomial",
    "tnorm",
    "resample:random",
    "resample:genuine",
    "resample:mean",
    "resample:std",
    "resample:mean-std",
    "resample:order-2",
)
MAX_ITERATIONS = 100_000
SCORES_PER_ROUND = 2**26
_SCORES_PER_GROUP = 2**23
_THREADS_PER_ROUND = 8  # a larger cluster has the memory for larger rounds
_MAX_ROUND_FACTOR = 8
_IMPOSTORS_TO_ORDER_BY = 10  # with its genuine score and rank, these tell one search from another
_MAX_ITERATIONS_PER_BATCH = 16  # short tasks can be interrupted soon

# An iteration's random streams are seeded with (seed, iteration, one of these).
_SPLIT_STREAM = 1
_IMPOSTOR_STREAM = 2
_PREDICTOR_STREAM = 3


def study(
    scores: xr.Dataset,
    *,
    keep: int,
    iterations: int = 100,
    predictors: PredictorChoice | None = None,
    rank: int = 1,
    gallery_size: int | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Compare prediction methods on a gallery whose true rate is known.

    This is the experiment in section 2 of Tulyakov and Govindaraju, "Predicting Performance in
    Large-Scale Identification Systems by Score Resampling". Each iteration splits the mated trials
    in half at random. The training half keeps `keep` random impostors a trial, and predicts the
    rate in the full gallery. The true rate is measured on the other half.

    Args:
        scores: The scores of a test, from `load` or one of the `from_` functions.
        keep: The impostor scores that each training trial keeps. The paper kept a thirtieth.
        iterations: The number of random splits.
        predictors: One or more names or `Predictor` objects. The default is the paper's methods.
        rank: A search succeeds if its mate is at this rank or better.
        gallery_size: The size to predict. The default is the largest that every trial reaches.
        seed: The seed of all random draws.

    Returns:
        A Dataset with `predicted` over (predictor, iteration) and `true` over iteration. Over
        predictor, it has the `bias` and `rmse` of the predictions, their standard deviation
        (`spread`), and the `max_gallery_size` that the method reaches from a training half.

    Raises:
        DperfError: If an argument is wrong, there are fewer than two mated trials, a trial has
            fewer than `keep` impostors, the scores are cut off at a threshold, or no predictor
            reaches the gallery size.

    Example:
        The binomial method ignores that the scores of one search depend on each other, and
        predicts too low a rate. T-norm removes the dependence of these synthetic scores.

        >>> import dperf
        >>> scores = dperf.synthetic(400, dependence="linear", separation=4)
        >>> result = dperf.study(scores, keep=100, iterations=10, predictors=["binomial", "tnorm"])
        >>> (result.bias < -0.05).values
        array([ True, False])
    """
    keep = whole_number(keep, "keep", least=1)
    iterations = whole_number(iterations, "iterations", least=1, most=MAX_ITERATIONS)
    rank = whole_number(rank, "rank", least=1)
    seed = whole_number(seed, "seed", least=0)
    predictors = as_predictors(PAPER_PREDICTORS if predictors is None else predictors)
    if gallery_size is not None:
        gallery_size = whole_number(gallery_size, "gallery_size", least=2)

    plan = searches(scores)
    trials = scan.all_trials(plan, top_k=max(TOP_K, _IMPOSTORS_TO_ORDER_BY))
    support.require_support(trials, plan.scores)
    problem = support.cut_off_problem(trials)
    if problem is not None:
        raise DperfError(problem)
    trials = replace(trials, top=trials.top[:, :_IMPOSTORS_TO_ORDER_BY])
    place = np.argsort(canonical_order(trials))
    trials = trials.without_top()
    mated = trials.mated
    _check_trials(mated, keep)
    gallery_size = scan.measurable_size(mated, gallery_size)
    question = Question(np.array([gallery_size]), np.array([rank]), (seed,))

    # A method's reach and notes depend on the size of a training half, and not on who is in it.
    half_size = _training_size(len(mated))
    typical_half = replace(mated[:half_size], rivals=np.full(half_size, keep))
    reaches = require_reach(predictors, typical_half, gallery_size)

    setup = _Study(plan, trials, place, keep, predictors, question)
    predicted, true = _run_iterations(setup, iterations)
    errors = predicted - true
    fields = {
        "predicted": predicted,
        "true": true,
        "bias": errors.mean(axis=1),
        "rmse": np.sqrt((errors**2).mean(axis=1)),
        "spread": predicted.std(axis=1, ddof=1 if iterations > 1 else 0),
        "max_gallery_size": reaches,
    }
    coords = {
        "predictor": [predictor.label for predictor in predictors],
        "iteration": np.arange(iterations),
    }
    settings = {
        "predictors": [predictor.description for predictor in predictors],
        "searches": len(mated),
        "people": mated.people,
        "gallery_size": gallery_size,
        **trials.failures,
        "keep": keep,
        "iterations": iterations,
        "max_rank": rank,
        "seed": seed,
    }
    own_notes = [note for each in predictors for note in each.notes(typical_half, question)]
    reach_notes = [
        messages.LIMITED_REACH_IN_STUDY(predictor=predictor.label, keep=keep, reach=reach)
        for predictor, reach in zip(predictors, reaches, strict=True)
        if reach < gallery_size
    ]
    notes = [*own_notes, *reach_notes, *coverage_notes(mated, plan.enrolled)]
    return make_result("study", fields, coords, settings=settings, notes=notes)


@dataclass(frozen=True)
class _Study:
    """What all iterations share."""

    searches: Searches
    trials: Trials  # every search, mated or not, without its impostor scores
    place: IntArray  # of each in the canonical order, which has the mated ones first
    keep: int
    predictors: list[Predictor]
    question: Question

    def seed(self, iteration: int, stream: int) -> tuple[int, ...]:
        return (*self.question.seed, iteration, stream)


def _check_trials(mated: Trials, keep: int) -> None:
    scan.require_searches(mated)
    if len(mated) < 2:
        raise DperfError(messages.TOO_FEW_TO_SPLIT())
    fewest_impostors = int(mated.rivals.min())
    if keep > fewest_impostors:
        raise DperfError(messages.KEEP_PAST_IMPOSTORS(keep=keep, impostors=fewest_impostors))
    if keep * len(mated) // 2 > SCORES_PER_ROUND:
        raise DperfError(
            messages.KEEP_PAST_LIMIT(keep=keep, trials=len(mated), limit=SCORES_PER_ROUND)
        )


def _training_size(mated_count: int) -> int:
    return (mated_count + 1) // 2


def _training_half(place: IntArray, seed: tuple[int, ...]) -> BoolArray:
    """Whether each mated trial is in the training half, by its place in the canonical order."""
    is_training = np.random.default_rng(seed).permutation(len(place)) < _training_size(len(place))
    return np.asarray(is_training[place])


def _run_iterations(setup: _Study, iteration_count: int) -> tuple[FloatArray, FloatArray]:
    """The predicted rates over (predictors, iterations), and the true rate of each iteration."""
    mated = setup.trials.mated
    place = setup.place[~np.isnan(setup.trials.genuine)]
    # A trial's true chance of success is the same in every split.
    gallery_size = int(setup.question.gallery_sizes[0])
    true_chance = success(mated, gallery_size=gallery_size, ranks=setup.question.ranks)[:, 0]

    # An iteration holds the scores that it draws, and a flag for every search.
    values_per_iteration = max(_training_size(len(mated)) * setup.keep, len(setup.trials))
    factor = min(_MAX_ROUND_FACTOR, math.ceil(available_threads() / _THREADS_PER_ROUND))
    round_count = math.ceil(iteration_count * values_per_iteration / (factor * SCORES_PER_ROUND))
    rounds = np.array_split(np.arange(iteration_count), min(round_count, iteration_count))

    predicted = []
    true = []
    for in_round in rounds:
        iterations = in_round.tolist()
        halves = [_training_half(place, setup.seed(n, _SPLIT_STREAM)) for n in iterations]
        true += [true_chance[~in_training].mean() for in_training in halves]
        predicted += _predict_round(setup, iterations, halves)
    return np.concatenate(predicted).T, np.array(true)


def _predict_round(
    setup: _Study, iterations: list[int], halves: list[BoolArray]
) -> list[FloatArray]:
    """Draw the impostors of several iterations in one scan, and predict from them in batches.

    Returns:
        For each batch, its rates over (iterations, predictors).
    """
    # The scan numbers all searches, and a training half only the mated ones.
    in_training = np.zeros((len(iterations), len(setup.trials)), bool)
    in_training[:, ~np.isnan(setup.trials.genuine)] = halves

    seeds = [np.random.SeedSequence(setup.seed(n, _IMPOSTOR_STREAM)) for n in iterations]
    keys = np.concatenate([seed.generate_state(1, np.uint64) for seed in seeds])
    blocks = scan.drawn_impostors(setup.searches, in_training, keys, setup.place, keep=setup.keep)

    # Each batch takes its share of every block, so the blocks are first joined into a few.
    drawn_scores = int(in_training.sum()) * setup.keep
    groups = min(len(blocks), math.ceil(drawn_scores / _SCORES_PER_GROUP))
    blocks = [task(_join_draws, *blocks[some]) for some in even_parts(len(blocks), groups)]

    trials = constant(setup.trials)
    questions = [replace(setup.question, seed=setup.seed(n, _PREDICTOR_STREAM)) for n in iterations]
    tasks = []
    batch_count = task_count(len(iterations), _MAX_ITERATIONS_PER_BATCH)
    for batch in even_parts(len(iterations), batch_count):
        blocks_of_batch = [task(getitem, block, batch) for block in blocks]
        tasks.append(
            spread_task(
                _predict_batch,
                trials,
                *blocks_of_batch,
                in_training=in_training[batch],
                predictors=setup.predictors,
                questions=questions[batch],
            )
        )
    return compute(tasks, f"Iterations {iterations[0] + 1:,} to {iterations[-1] + 1:,}")


def _join_draws(*blocks: list[FloatArray]) -> list[FloatArray]:
    """For each iteration, what it drew from all these blocks."""
    return [np.concatenate(draws) for draws in zip(*blocks, strict=True)]


def _predict_batch(
    trials: Trials,
    *blocks: list[FloatArray],
    in_training: BoolArray,
    predictors: list[Predictor],
    questions: list[Question],
) -> FloatArray:
    """The rates of one batch, over (iterations, predictors).

    Args:
        trials: Every search, without its impostor scores.
        *blocks: For each block of searches, the impostor scores that each iteration drew from it.
        in_training: Over (iterations, searches), whether the search is in the training half.
        predictors: The predictors to run.
        questions: Each iteration's question. They differ only in their seeds.
    """
    rates = []
    for index, question in enumerate(questions):
        impostors = np.concatenate([block[index] for block in blocks])
        training = scan.with_impostors(trials[np.flatnonzero(in_training[index])], impostors)
        training = in_canonical_order(training)
        rates.append([predictor.rates(training, question)[0, 0] for predictor in predictors])
    return np.array(rates).clip(0, 1)
