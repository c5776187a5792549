"""The table of predictors."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from dperf._typing import FloatArray
from dperf._validation import one_or_many
from dperf.errors import DperfError
from dperf.prediction.method import Method, Question
from dperf.prediction.published import binomial, resampling
from dperf.prediction.published import binomial as pareto
from dperf.prediction.published import curve_fits as curves
from dperf.prediction.tail_model import auto, tail
from dperf.scan.identification.summary import Trials

METHODS = {
    "auto": auto.AUTO,
    "tail": tail.TAIL,
    "binomial": binomial.BINOMIAL,
    "binomial:genuine": binomial.NEAREST_GENUINE,
    "tnorm": binomial.TNORM,
    "resample:random": resampling.RANDOM,
    "resample:genuine": resampling.GENUINE,
    "resample:mean": resampling.MEAN,
    "resample:std": resampling.STD,
    "resample:mean-std": resampling.MEAN_STD,
    "resample": resampling.OWN,
    "pareto": pareto.PARETO,
    "classex": curves.CLASSEX,
    "power-law": curves.POWER_LAW,
    "log-linear": curves.LOG_LINEAR,
}
DEFAULT = "auto"


class Predictor:
    """A method with its options, and the label that it has in results.

    `Predictor("binomial", pool=600)` pools that many impostors. `Predictor("resample",
    statistic=f)` resamples on `f(genuine, impostors)`, which returns a number or a vector for each
    trial. Its impostors are sorted best first, distances are negated, and failed or absent scores
    are NaN.
    """

    def __init__(self, name: str, label: str | None = None, **options: Any) -> None:
        self.name = str(name).strip().lower()
        checks = self.method.options
        if unknown := options.keys() - checks.keys():
            known = ", ".join(checks) or "none"
            raise DperfError(f"{self.name} has no option {unknown.pop()}. It takes: {known}.")
        self.options = {option: checks[option](value) for option, value in options.items()}
        self.description = self.name + "".join(
            f" {option}={getattr(value, '__name__', value)}"
            for option, value in self.options.items()
        )
        self.label = self.description if label is None else str(label)

    def __repr__(self) -> str:
        return f"<Predictor {self.description}>"

    @property
    def method(self) -> Method:
        if order := re.fullmatch(r"resample:order-([1-9][0-9]*)", self.name):
            return resampling.on_order(int(order[1]))
        if self.name not in METHODS:
            names = [*METHODS, "resample:order-2"]
            close = "".join(
                f" Did you mean {name}?" for name in difflib.get_close_matches(self.name, names, 1)
            )
            raise DperfError(f"Unknown predictor {self.name!r}.{close} Use: {', '.join(names)}.")
        return METHODS[self.name]

    def rates(self, trials: Trials, question: Question) -> FloatArray:
        """Rates over (gallery sizes, ranks); NaN at the sizes that it cannot reach."""
        method = self.method
        sizes = question.gallery_sizes[question.gallery_sizes <= method.reach(trials)]
        rates = np.full((len(question.gallery_sizes), len(question.ranks)), np.nan)
        if len(sizes):
            reached = replace(question, gallery_sizes=sizes)
            rates[: len(sizes)] = method.rates(trials, reached, **self.options)
        return rates

    def notes(self, trials: Trials, question: Question) -> list[str]:
        notes = self.method.notes(trials, question, **self.options)
        return [f"{self.label}: {note}" for note in notes]


def chosen(predictors: str | Predictor | Iterable[str | Predictor]) -> list[Predictor]:
    """The user's predictors, each with a label of its own."""
    given: list[Any] = one_or_many(predictors)
    found = [each if isinstance(each, Predictor) else Predictor(each) for each in given]
    labels = [each.label for each in found]
    if not labels:
        raise DperfError("Give at least one predictor.")
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise DperfError(f"The predictor {repeated[0]} is given twice. Drop one, or label them.")
    return found


def require_reach(predictors: list[Predictor], trials: Trials, gallery_size: int) -> list[int]:
    """The largest gallery that each predictor reaches. At least one must reach `gallery_size`."""
    reach = [each.method.reach(trials) for each in predictors]
    if max(reach) < gallery_size:
        raise DperfError(
            f"{predictors[int(np.argmax(reach))].label} can reach {max(reach):,} people with these "
            f"{len(trials):,} trials, not {gallery_size:,}. Use --predictor auto."
        )
    return reach
