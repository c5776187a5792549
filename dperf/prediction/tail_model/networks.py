"""Corrections to the tail model, learnt on synthetic matchers.

calibration.json is written by benchmarks/prediction_calibration.py.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dperf._typing import FloatArray


@dataclass(frozen=True)
class Signs:
    """What a network is shown: numbers for each case, and those of the test as a whole."""

    each: Mapping[str, ArrayLike]
    common: Mapping[str, ArrayLike]

    def arrays(self) -> tuple[FloatArray, FloatArray]:
        """Over (cases, signs) and over signs. A common sign may be a list of numbers."""
        each = np.stack([np.asarray(sign) for sign in self.each.values()], axis=-1)
        return each, np.concatenate([np.ravel(sign) for sign in self.common.values()])


def squeezed(values: ArrayLike) -> FloatArray:
    """Linear near 0, and logarithmic far out."""
    return np.asarray(np.arcsinh(np.divide(values, 4)))


def scaled(signs: FloatArray, seen: FloatArray) -> FloatArray:
    """Each sign held to the range in which it was `seen`, and mapped from there to [-2, 2]."""
    low, high = seen
    return np.asarray((4 * (signs - low) / (high - low) - 2).clip(-2, 2), np.float32)


def network(layers: Sequence[Any], each: Any, common: Any) -> Any:
    """Outputs over (..., cases, outputs). The last row of a layer is its constant term.

    It uses only operators, so that the calibration can differentiate it.
    """

    def through(layer: Any, values: Any) -> Any:
        return values @ layer[:-1] + layer[-1]

    def bent(values: Any) -> Any:
        return (values + (values * values + 1) ** 0.5) / 2 - 0.5

    summary, context, first, second, last = layers
    setting = through(context, bent(through(summary, common)))[..., None, :]
    return through(last, bent(through(second, bent(through(first, each) + setting))))


@cache
def constants() -> dict[str, Any]:
    text = (
        files("dperf.prediction.tail_model")
        .joinpath("calibration.json")
        .read_text(encoding="utf-8")
    )
    return dict(json.loads(text))


def corrections(name: str, signs: Signs) -> FloatArray:
    """The mean of several networks, over (outputs, cases)."""
    fitted = constants()[name]
    inputs = list(map(scaled, signs.arrays(), map(np.array, fitted["seen"])))
    networks = ([np.array(layer) for layer in layers] for layers in fitted["networks"])
    return np.asarray(np.mean([network(layers, *inputs) for layers in networks], axis=0).T)
