"""`predict(backtest=True)`: predict the tested gallery from a tenth of it, and compare.

Each search keeps a random tenth of its rivals. The predictors extrapolate from those to the whole
gallery, whose rate is known. Unlike `study`, this needs no further scan of the scores.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.measure.ranks import success
from dperf.prediction.method import Question
from dperf.prediction.registry import Predictor
from dperf.prediction.tail_model.pool import TOP_K as MODEL_TOP_K
from dperf.prediction.validation import MIN_GALLERY
from dperf.scan.identification import scan
from dperf.scan.identification.summary import Trials

_REDUCTION = 10  # a search keeps one rival in this many
_REPETITIONS = 5
_MIN_RIVALS = 4

# The best impostors that a subsample should hold on average: twice what the tail model uses.
_SUBSAMPLE_TOP_K = 2 * MODEL_TOP_K
# The best impostors that the scan must therefore keep of each search.
BACKTEST_TOP_K = _SUBSAMPLE_TOP_K * _REDUCTION


def backtest_rivals(tested_size: int) -> int | None:
    """How many rivals each search keeps, or None if the gallery is too small for a backtest.

    It is a tenth of them. In a small gallery it is up to half, to stay in the validated range.
    """
    rivals = tested_size - 1
    in_small_gallery = min(MIN_GALLERY - 1, rivals // 2)
    keep = max(rivals // _REDUCTION, in_small_gallery)
    return keep if keep >= _MIN_RIVALS else None


def run_backtest(
    trials: Trials, *, predictors: list[Predictor], question: Question, keep: int
) -> dict[str, FloatArray]:
    """The result's backtest fields, from several random subsamples of `keep` rivals a search.

    The published methods need every impostor score. They get NaN if the scan kept only the best.
    """
    mated = trials.mated
    tested_size = scan.measurable_size(mated)
    if all(predictor.method.forecast for predictor in predictors):
        top_k = _SUBSAMPLE_TOP_K * int(mated.rivals.max()) // keep
        mated = replace(mated, top=mated.top[:, :top_k])

    predicted = np.full((_REPETITIONS, len(predictors), len(question.ranks)), np.nan)
    for repetition in range(_REPETITIONS):
        # The 0 keeps these random streams apart from those of the half-samples in `tasks`.
        seed = (*question.seed, 0, 1 + repetition)
        at_tested_size = Question(np.array([tested_size]), question.ranks, seed)
        subsample = _subsample_rivals(mated, keep, at_tested_size.rng())
        for index, predictor in enumerate(predictors):
            if mated.has_all_impostors or predictor.method.forecast:
                # A subsample may be too small for a predictor, such as "resample:order-50".
                with suppress(DperfError):
                    predicted[repetition, index] = predictor.rates(subsample, at_tested_size)[0]

    measured = success(mated, gallery_size=tested_size, ranks=question.ranks).mean(axis=0)
    return {
        "backtest_predicted": predicted.mean(axis=0),
        "backtest_measured": measured,
        "backtest_rmse": np.sqrt(((predicted - measured) ** 2).mean(axis=0)),
    }


def _subsample_rivals(trials: Trials, keep: int, rng: np.random.Generator) -> Trials:
    """Each search with `keep` of its rivals, drawn without replacement.

    Only the scores of a search's best rivals are stored, in `top`. So first draw how many of the
    `keep` are among those, which is hypergeometric, and then draw which they are.
    """
    stored = trials.rivals.clip(max=trials.top.shape[1])
    unstored = trials.rivals - stored
    drawn_from_stored = rng.hypergeometric(stored, unstored, keep)

    # Sorting random keys shuffles each row. Padding gets a key above 1, which puts it last.
    positions = np.arange(trials.top.shape[1])
    random_keys = rng.random(trials.top.shape, np.float32)
    sort_keys = np.where(positions < stored[:, None], random_keys, 2)
    width = max(drawn_from_stored.max(), min(keep, MODEL_TOP_K))
    columns = np.argsort(sort_keys, axis=1)[:, :width]
    impostors = np.take_along_axis(trials.top, columns, axis=1)
    impostors[positions[: columns.shape[1]] >= drawn_from_stored[:, None]] = -np.inf
    subsample = scan.with_impostors(trials, impostors)
    if trials.has_all_impostors:
        return subsample

    # A mate that every stored rival beats may be beaten by some of the others too.
    unstored_winners = (trials.beaten_by - stored).clip(min=0)
    drawn_winners = rng.hypergeometric(
        unstored_winners, unstored - unstored_winners, keep - drawn_from_stored
    )
    return replace(
        subsample,
        rivals=np.full(len(subsample), keep),
        beaten_by=np.where(
            unstored_winners > 0, drawn_from_stored + drawn_winners, subsample.beaten_by
        ),
        failed=trials.failed,
    )
