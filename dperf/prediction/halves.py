"""The sampling error of a prediction, from random halves of the people.

A half drawn without replacement varies about the whole as the whole varies about the population.
Unlike a bootstrap sample it holds no copies, which as neighbours would shift the rate upwards.
"""

from dataclasses import replace

import numpy as np

from dperf._typing import FloatArray
from dperf.prediction.predictors import Predictor
from dperf.prediction.question import Question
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


def variance(splits: FloatArray) -> FloatArray:
    """The variance of the whole's prediction, from `half_rates` stacked over the splits."""
    return np.asarray(((splits[:, 0] - splits[:, 1]) ** 2).mean(axis=0) / 4)
