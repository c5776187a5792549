"""`study`: how well each method predicts a gallery that was in fact tested."""

from collections.abc import Iterable
from dataclasses import replace
from operator import getitem

import numpy as np
import xarray as xr

from dperf._typing import BoolArray, FloatArray
from dperf._validation import whole_number
from dperf.cluster import compute, constant, task
from dperf.errors import DperfError
from dperf.measure.identification import coverage_notes
from dperf.measure.ranks import success
from dperf.prediction.method import Question
from dperf.prediction.registry import Predictor, chosen, require_reach
from dperf.results import make_result
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import Searches, searches
from dperf.scan.identification.summary import Trials

PAPER = (
    "binomial",
    "tnorm",
    *(f"resample:{name}" for name in ("random", "genuine", "mean", "std", "mean-std", "order-2")),
)
MAX_ITERATIONS = 100_000
ROUND_SCORES = 2**26  # drawn in one pass over the scores
BATCHES = 16  # tasks in a round, at the least
MAX_IN_A_BATCH = 16  # short tasks can be stopped soon


def study(
    scores: xr.Dataset,
    *,
    keep: int,
    iterations: int = 100,
    predictors: str | Predictor | Iterable[str | Predictor] | None = None,
    rank: int = 1,
    gallery_size: int | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Tulyakov and Govindaraju's bootstrap test of prediction methods (their section 2).

    Each iteration splits the trials in half. One half keeps `keep` random impostors a trial and
    predicts the full gallery; the truth is measured on the other. Returns
    `predicted(predictor, iteration)` and `true(iteration)`, and over predictor their `bias`, their
    `rmse` and the `spread` (standard deviation) of the predictions. `gallery_size` is by default
    the largest that every trial reaches.
    """
    keep = whole_number(keep, "keep", least=1)
    iterations = whole_number(iterations, "iterations", least=1, most=MAX_ITERATIONS)
    rank, seed = whole_number(rank, "rank", least=1), whole_number(seed, "seed", least=0)
    methods = chosen(PAPER if predictors is None else predictors)
    wanted_size = (
        None if gallery_size is None else whole_number(gallery_size, "gallery_size", least=2)
    )

    plan = searches(scores)
    everyone = scan.all_trials(plan, top_k=0)
    mated = everyone.mated
    _check(mated, keep)
    size = scan.measurable_size(mated, wanted_size)
    question = Question(np.array([size]), np.array([rank]), (seed,))
    half = replace(mated[: (len(mated) + 1) // 2], rivals=np.full((len(mated) + 1) // 2, keep))
    reach = require_reach(methods, half, size)

    # A trial's true outcome is the same in every split.
    outcome = success(mated, gallery_size=size, ranks=question.ranks)[:, 0]
    rounds = -(-iterations * max(len(half) * keep, len(everyone)) // ROUND_SCORES)
    predictions, truths = [], []
    for numbers in np.array_split(np.arange(iterations), min(rounds, iterations)):
        training = np.array([_training_half(len(mated), seed, each) for each in numbers.tolist()])
        truths += [outcome[~row].mean() for row in training]
        wanted = np.zeros((len(numbers), len(everyone)), bool)
        wanted[:, ~np.isnan(everyone.genuine)] = training
        predictions += _round(plan, everyone, wanted, numbers.tolist(), keep, methods, question)

    predicted, true = np.concatenate(predictions).T, np.array(truths)
    notes = [note for each in methods for note in each.notes(half, question)]
    notes += [
        f"{each.label}: half the trials with {keep:,} impostors reach a gallery of only {most:,}."
        for each, most in zip(methods, reach, strict=True)
        if most < size
    ]
    notes += coverage_notes(mated, plan.enrolled)
    return make_result(
        "study",
        {
            "predicted": (("predictor", "iteration"), predicted),
            "true": ("iteration", true),
            "bias": ("predictor", (predicted - true).mean(axis=1)),
            "rmse": ("predictor", np.sqrt(((predicted - true) ** 2).mean(axis=1))),
            "spread": ("predictor", predicted.std(axis=1, ddof=min(1, iterations - 1))),
            "max_gallery_size": ("predictor", reach),
        },
        {"predictor": [each.label for each in methods], "iteration": np.arange(iterations)},
        settings={
            "predictors": [each.description for each in methods],
            "searches": len(mated),
            "people": mated.people,
            "gallery_size": size,
            **everyone.failures,
            "keep": keep,
            "iterations": iterations,
            "max_rank": rank,
            "seed": seed,
        },
        notes=notes,
    )


def _check(mated: Trials, keep: int) -> None:
    scan.require_searches(mated)
    if len(mated) < 2:
        raise DperfError("A study splits the trials in half, so it needs at least two with a mate.")
    if keep > mated.rivals.min():
        raise DperfError(
            f"keep is {keep:,}, but some trials have only {mated.rivals.min():,} impostors. "
            "Keep fewer (the paper kept a thirtieth), or leave out the shortest trials."
        )
    if keep * len(mated) // 2 > ROUND_SCORES:
        raise DperfError(
            f"Keeping {keep:,} impostors for half of {len(mated):,} trials is past the limit of "
            f"{ROUND_SCORES:,} scores an iteration. Keep fewer."
        )


def _training_half(count: int, seed: int, iteration: int) -> BoolArray:
    return np.random.default_rng([seed, iteration, 1]).permutation(count) < (count + 1) // 2


def _round(
    plan: Searches,
    everyone: Trials,
    wanted: BoolArray,
    numbers: list[int],
    keep: int,
    methods: list[Predictor],
    question: Question,
) -> list[FloatArray]:
    """Draw for several iterations in one scan, and predict in batches of iterations."""
    seeds = [np.random.SeedSequence([*question.seed, number, 2]) for number in numbers]
    keys = np.concatenate([each.generate_state(1, np.uint64) for each in seeds])
    drawn, trials = scan.drawn_impostors(plan, wanted, keys, keep=keep), constant(everyone)
    step = min(-(-len(numbers) // BATCHES), MAX_IN_A_BATCH)
    batches = [
        task(
            _predict_batch,
            trials,
            *(task(getitem, block, batch) for block in drawn),
            wanted=wanted[batch],
            methods=methods,
            questions=[replace(question, seed=(*question.seed, n, 3)) for n in numbers[batch]],
        )
        for batch in (slice(start, start + step) for start in range(0, len(numbers), step))
    ]
    return compute(batches, f"Iterations {numbers[0] + 1:,} to {numbers[-1] + 1:,}")


def _predict_batch(
    everyone: Trials,
    *blocks: list[FloatArray],
    wanted: BoolArray,
    methods: list[Predictor],
    questions: list[Question],
) -> FloatArray:
    predicted = []
    for rows, question, *drawn in zip(wanted, questions, *blocks, strict=True):
        trials = scan.thinned(everyone[np.flatnonzero(rows)], np.concatenate(drawn))
        predicted.append([each.rates(trials, question)[0, 0] for each in methods])
    return np.array(predicted).clip(0, 1)
