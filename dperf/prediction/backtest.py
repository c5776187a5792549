"""How well each predictor finds the tested gallery's rate from a small part of every search."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.measure.ranks import success
from dperf.prediction.method import Question
from dperf.prediction.registry import Predictor
from dperf.prediction.tail_model.hazard import DEPTH
from dperf.prediction.validation import MIN_GALLERY
from dperf.scan.identification import scan
from dperf.scan.identification.summary import Trials

PART = 10
DRAWS = 5
BACKTEST_DEPTH = 2 * DEPTH * PART  # so that a tenth of them is still enough for the model


def kept_rivals(tested: int) -> int | None:
    """A tenth, or more in a small gallery; None if it is too small to divide."""
    keep = max((tested - 1) // PART, min(MIN_GALLERY - 1, (tested - 1) // 2))
    return keep if keep >= 4 else None


def thinned(trials: Trials, keep: int, rng: np.random.Generator) -> Trials:
    """Each search with `keep` of its rivals, chosen at random, as far as its `top` can tell."""
    known = trials.rivals.clip(max=trials.top.shape[1])
    among_known = rng.hypergeometric(known, trials.rivals - known, keep)
    places = np.arange(trials.top.shape[1])
    keys = np.where(places < known[:, None], rng.random(trials.top.shape, np.float32), 2)
    columns = np.argsort(keys, axis=1)[:, : max(among_known.max(), min(keep, DEPTH))]
    impostors = np.take_along_axis(trials.top, columns, axis=1)
    impostors[places[: columns.shape[1]] >= among_known[:, None]] = -np.inf
    part = scan.thinned(trials, impostors)
    if trials.whole:
        return part
    # A mate beaten by all that were kept may be beaten by some of the others too.
    hidden = (trials.beaten_by - known).clip(min=0)
    others = rng.hypergeometric(hidden, trials.rivals - known - hidden, keep - among_known)
    beaten_by = np.where(hidden > 0, among_known + others, part.beaten_by)
    return replace(part, rivals=np.full(len(part), keep), beaten_by=beaten_by, failed=trials.failed)


def backtest_rates(
    trials: Trials, *, predictors: list[Predictor], question: Question, keep: int
) -> tuple[FloatArray, FloatArray]:
    """Predictions over (draws, predictors, ranks), and the measured rates.

    The paper's methods need whole searches, and get NaN where only the best impostors were kept.
    """
    trials = trials.mated
    tested = scan.measurable_size(trials)
    if all(each.method.forecast for each in predictors):
        # Twice as deep as the model will look, on average.
        trials = replace(trials, top=trials.top[:, : 2 * DEPTH * int(trials.rivals.max()) // keep])
    predicted = np.full((DRAWS, len(predictors), len(question.ranks)), np.nan)
    for draw in range(DRAWS):
        asked = Question(np.array([tested]), question.ranks, (*question.seed, 0, 1 + draw))
        part = thinned(trials, keep, asked.rng())
        for index, each in enumerate(predictors):
            if trials.whole or each.method.forecast:
                with suppress(DperfError):  # such as an order past the impostors kept
                    predicted[draw, index] = each.rates(part, asked)[0]
    return predicted, success(trials, gallery_size=tested, ranks=question.ranks).mean(axis=0)
