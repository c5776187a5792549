"""The small neural networks that correct the tail model, and the file of their weights.

A network gives a few outputs for each case: a search in the closed set, or a threshold in the open
set. Its inputs are features of the case and features of the whole test. weights.json names the
feature of each input, and features are bound to inputs by those names alone.

`python -m training` writes weights.json, whose "provenance" says how it was made.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

import numpy as np

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.messages import tail_model as messages

WEIGHTS_FILE = files("dperf.prediction.tail_model") / "weights.json"

EnsembleName = Literal["hazard_rates", "pooled_rates", "false_alarms"]
Tensor = Any  # a NumPy array here, and a JAX array in training, which differentiates this code


@dataclass(frozen=True)
class Features:
    """The inputs of a network by name: an array over the cases, or one number for the test."""

    of_cases: Mapping[str, FloatArray]
    of_test: Mapping[str, float]


@dataclass(frozen=True)
class NetworkInputs:
    """The features that a layer takes, in the order of its rows, and their ranges in training."""

    names: list[str]
    low: list[float]
    high: list[float]

    def bind(self, features: Mapping[str, FloatArray | float]) -> FloatArray:
        """The features over (..., inputs), each clipped to its range and mapped to [-2, 2].

        Raises:
            DperfError: If the features are not exactly those that are named.
        """
        if sorted(features) != sorted(self.names):
            missing = sorted(set(self.names) - set(features))
            unknown = sorted(set(features) - set(self.names))
            raise DperfError(
                messages.FEATURES_DO_NOT_MATCH(
                    missing=", ".join(missing) or "none", unknown=", ".join(unknown) or "none"
                )
            )
        values = np.stack([features[name] for name in self.names], axis=-1)
        low = np.array(self.low)
        high = np.array(self.high)
        return np.asarray((4 * (values - low) / (high - low) - 2).clip(-2, 2), np.float32)


class Network(NamedTuple):
    """The layers of one network. Each is a matrix of weights, with the biases as its last row."""

    test_input: Tensor
    test_hidden: Tensor
    case_input: Tensor
    hidden: Tensor
    output: Tensor

    def outputs(self, case_inputs: Tensor, test_inputs: Tensor) -> Tensor:
        """Over (..., cases, outputs). What it makes of the test is added to every case."""
        test_summary = _activation(_dense(self.test_input, test_inputs))
        test_effect = _dense(self.test_hidden, test_summary)[..., None, :]
        first = _activation(_dense(self.case_input, case_inputs) + test_effect)
        second = _activation(_dense(self.hidden, first))
        return _dense(self.output, second)


def _dense(layer: Tensor, values: Tensor) -> Tensor:
    return values @ layer[:-1] + layer[-1]


def _activation(values: Tensor) -> Tensor:
    """A smooth rectifier that passes through the origin."""
    return (values + (values * values + 1) ** 0.5) / 2 - 0.5


@dataclass(frozen=True)
class Ensemble:
    """Networks that learnt from the same examples, and are averaged."""

    case_inputs: NetworkInputs
    test_inputs: NetworkInputs
    networks: list[Network]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Ensemble":
        networks = [
            Network(**{name: np.array(layer, np.float32) for name, layer in layers.items()})
            for layers in stored["networks"]
        ]
        case_inputs = NetworkInputs(**stored["case_inputs"])
        test_inputs = NetworkInputs(**stored["test_inputs"])
        return cls(case_inputs, test_inputs, networks)

    def predict(self, features: Features) -> FloatArray:
        """The mean of the networks, over (outputs, cases)."""
        case_inputs = self.case_inputs.bind(features.of_cases)
        test_inputs = self.test_inputs.bind(features.of_test)
        outputs = [network.outputs(case_inputs, test_inputs) for network in self.networks]
        return np.asarray(np.mean(outputs, axis=0).T)


@dataclass(frozen=True)
class TrainedWeights:
    """All that the training fits.

    Attributes:
        ensembles: The networks.
        rate_error: For `auto` and `tail`, the coefficients of `closed_set.extrapolation_bounds`.
        false_alarm_error_factor: Scales the networks' standard error so that intervals cover.
        provenance: The seeds, sizes, library versions and code of the training.
    """

    ensembles: Mapping[EnsembleName, Ensemble]
    rate_error: Mapping[str, Mapping[str, float]]
    false_alarm_error_factor: float
    provenance: Mapping[str, Any]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "TrainedWeights":
        ensembles = {name: Ensemble.from_json(each) for name, each in stored["ensembles"].items()}
        return cls(
            ensembles,
            stored["rate_error"],
            stored["false_alarm_error_factor"],
            stored["provenance"],
        )


@cache
def trained_weights() -> TrainedWeights:
    """The weights that come with dperf."""
    return TrainedWeights.from_json(json.loads(WEIGHTS_FILE.read_text(encoding="utf-8")))
