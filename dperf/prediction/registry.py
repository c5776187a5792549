"""The table of prediction methods by name, and `Predictor`, which is a method with its options.

To add a predictor, define a `Method` in a file of its own (see `method.py`), and add it to
`METHODS` and `PredictorName` below.
"""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from dperf._typing import FloatArray
from dperf._validation import one_or_many
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import prediction as messages
from dperf.prediction.method import Method, Question
from dperf.prediction.published import binomial, curve_fits, resampling
from dperf.prediction.tail_model import auto, tail
from dperf.scan.identification.summary import Trials

METHODS: Mapping[str, Method] = {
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
    "resample": resampling.USER_STATISTIC,
    "pareto": binomial.PARETO,
    "classex": curve_fits.CLASSEX,
    "power-law": curve_fits.POWER_LAW,
    "log-linear": curve_fits.LOG_LINEAR,
}
DEFAULT_PREDICTOR = "auto"

# "resample:order-K" is a method for every K, so the table cannot list it.
_ORDER_STATISTIC_NAME = re.compile(r"resample:order-([1-9][0-9]*)")
_SUGGESTED_NAMES = [*METHODS, "resample:order-2"]

# The names that editors offer. Signatures take any `str` as well, because K has no limit.
PredictorName = Literal[
    "auto",
    "tail",
    "binomial",
    "binomial:genuine",
    "tnorm",
    "resample:random",
    "resample:genuine",
    "resample:mean",
    "resample:std",
    "resample:mean-std",
    "resample:order-2",
    "resample",
    "pareto",
    "classex",
    "power-law",
    "log-linear",
]


class Predictor:
    """A prediction method with its options, and the label that it has in results.

    A name alone will do wherever a predictor needs neither options nor a label.

    Args:
        name: The method, in any letter case: a `PredictorName`, or "resample:order-K" for any K.
        label: Its value on a result's `predictor` dimension. The default is `description`.
        **options: The method's options.

            - `pool`, for "binomial", "binomial:genuine" and "tnorm": how many impostor scores
              to pool.
            - `neighbours`, for "pareto": how many trials share one fitted tail.
            - `statistic`, for "resample": a function of `(genuine, impostors)` that returns a
              number or a vector for each trial. Each row of `impostors` is sorted best first,
              distances are negated, and failed or absent scores are NaN.

    Attributes:
        description: The name and the options, such as "binomial pool=600".

    Raises:
        DperfError: If the name or an option is unknown, or an option has a wrong value.

    Example:
        >>> import dperf
        >>> dperf.Predictor("binomial", pool=600)
        <Predictor binomial pool=600>
        >>> def gap(genuine, impostors):
        ...     return impostors[:, 1] - impostors[:, 4]
        >>> own = dperf.Predictor("resample", label="gap", statistic=gap)
        >>> result = dperf.predict(dperf.synthetic(100), gallery_sizes=500, predictors=own)
        >>> result.predictor.item()
        'gap'
    """

    def __init__(
        self, name: str | PredictorName, label: str | None = None, **options: object
    ) -> None:
        self.name = str(name).strip().lower()
        self.options = self._checked_options(options)
        # A function is described by its name.
        settings = [
            f"{option}={getattr(value, '__name__', value)}"
            for option, value in self.options.items()
        ]
        self.description = " ".join([self.name, *settings])
        self.label = self.description if label is None else str(label)

    def __repr__(self) -> str:
        return f"<Predictor {self.description}>"

    @property
    def method(self) -> Method:
        """The method of this name. It is not stored, so that a predictor pickles as plain data."""
        return _method_named(self.name)

    def rates(self, trials: Trials, question: Question) -> FloatArray:
        """The predicted rates over (gallery sizes, ranks); NaN at sizes past the method's reach."""
        method = self.method
        rates = np.full((len(question.gallery_sizes), len(question.ranks)), np.nan)
        within_reach = question.gallery_sizes <= method.reach(trials)
        if within_reach.any():
            reachable = replace(question, gallery_sizes=question.gallery_sizes[within_reach])
            rates[within_reach] = method.rates(trials, reachable, **self.options)
        return rates

    def notes(self, trials: Trials, question: Question) -> list[Note]:
        """The method's warnings, each headed by this predictor's label."""
        return [
            messages.PREDICTOR_NOTE(predictor=self.label, note=note)
            for note in self.method.notes(trials, question, **self.options)
        ]

    def _checked_options(self, options: Mapping[str, object]) -> dict[str, object]:
        checks = self.method.options
        for option in options:
            if option not in checks:
                known = ", ".join(checks) or "none"
                raise DperfError(
                    messages.UNKNOWN_OPTION(predictor=self.name, option=option, known=known)
                )
        return {option: checks[option](value) for option, value in options.items()}


# What a `predictors` argument takes: one or several.
PredictorChoice = str | PredictorName | Predictor | Iterable[str | PredictorName | Predictor]


def _method_named(name: str) -> Method:
    if name in METHODS:
        return METHODS[name]
    order_statistic = _ORDER_STATISTIC_NAME.fullmatch(name)
    if order_statistic:
        return resampling.on_order_statistic(int(order_statistic[1]))

    known = ", ".join(_SUGGESTED_NAMES)
    similar = difflib.get_close_matches(name, _SUGGESTED_NAMES, n=1)
    if similar:
        raise DperfError(messages.MISSPELT_PREDICTOR(name=name, similar=similar[0], known=known))
    raise DperfError(messages.UNKNOWN_PREDICTOR(name=name, known=known))


def as_predictors(choice: PredictorChoice) -> list[Predictor]:
    """A `predictors` argument as a list of at least one predictor, with distinct labels."""
    given: list[str | Predictor] = one_or_many(choice)
    predictors = [each if isinstance(each, Predictor) else Predictor(each) for each in given]
    if not predictors:
        raise DperfError(messages.NO_PREDICTOR())
    labels = [predictor.label for predictor in predictors]
    for label in labels:
        if labels.count(label) > 1:
            raise DperfError(messages.REPEATED_PREDICTOR(predictor=label))
    return predictors


def require_reach(predictors: list[Predictor], trials: Trials, gallery_size: int) -> list[int]:
    """The largest gallery that each predictor reaches. At least one must reach `gallery_size`."""
    reaches = [predictor.method.reach(trials) for predictor in predictors]
    if max(reaches) < gallery_size:
        furthest = predictors[int(np.argmax(reaches))]
        raise DperfError(
            messages.OUT_OF_REACH(
                predictor=furthest.label,
                reach=max(reaches),
                trials=len(trials),
                gallery_size=gallery_size,
            )
        )
    return reaches
