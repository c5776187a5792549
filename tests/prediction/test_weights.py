"""The trained weights: the outputs that they give, and how features are bound to them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import dperf
from dperf.messages import tail_model as messages
from dperf.prediction.tail_model import networks

PINNED = Path(__file__).with_name("pinned_predictions.json")
SCALES = {
    "continuous": np.asarray,
    "tied": lambda scores: scores.round(1),
    "capped": lambda scores: scores.clip(max=4.2),
    "many searches": np.asarray,  # more than the hazard model is fitted to
}


def predict(scale="continuous"):
    rng = np.random.default_rng(0)
    searches = 6000 if scale == "many searches" else 400
    level = rng.normal(0, 0.5, searches)
    genuine = level + rng.normal(4.2, 1.0, searches)
    impostors = level[:, None] + rng.standard_normal((searches, 150))
    scores = dperf.from_trials(SCALES[scale](genuine), SCALES[scale](impostors))
    return dperf.predict(
        scores,
        gallery_sizes=[2000, 100_000],
        ranks=[1, 5],
        predictors=["auto", "tail"],
        fpir=0.1,
        thresholds=4.1,
    )


def outputs(scale):
    result = predict(scale)
    names = ["rate", "low", "high", "threshold", "fnir", "fnir_low", "fnir_high"]
    names += ["given_fpir", "given_fpir_low", "given_fpir_high", "given_fnir"]
    return {name: result[name].values.ravel().round(6).tolist() for name in names}


@pytest.mark.parametrize("scale", SCALES)
def test_predictions_are_as_pinned(scale):
    """After a deliberate change to the model or its weights, run this file to pin them again."""
    pinned = json.loads(PINNED.read_text())[scale]
    for name, values in outputs(scale).items():
        assert values == pytest.approx(pinned[name], abs=1e-4), name


def change_features(monkeypatch, change):
    """Pass both dicts of features through `change`, in the closed set and in the open set."""
    unchanged = networks.Ensemble.predict

    def changed(ensemble, features):
        of_cases = change(features.of_cases)
        return unchanged(ensemble, networks.Features(of_cases, change(features.of_test)))

    monkeypatch.setattr(networks.Ensemble, "predict", changed)


def swap_first_two(named):
    first, second, *rest = named.items()
    return dict([second, first, *rest])


@pytest.mark.parametrize("reorder", [swap_first_two, lambda named: dict(reversed(named.items()))])
def test_the_order_of_the_features_changes_nothing(monkeypatch, reorder):
    expected = predict()
    change_features(monkeypatch, reorder)
    xr.testing.assert_identical(predict(), expected)


def test_the_pins_would_notice_two_features_under_each_other_s_names(monkeypatch):
    change_features(
        monkeypatch, lambda named: dict(zip(swap_first_two(named), named.values(), strict=True))
    )
    pinned = json.loads(PINNED.read_text())["continuous"]
    found = outputs("continuous")
    for name in ("rate", "threshold"):
        assert found[name] != pytest.approx(pinned[name], abs=1e-3)


@pytest.mark.parametrize(
    ("change", "field", "name"),
    [
        (lambda named: {**named, "new": 0.0}, "unknown", "new"),
        (lambda named: {key: named[key] for key in named if key != "lead"}, "missing", "lead"),
    ],
)
def test_features_that_the_weights_do_not_name_are_refused(monkeypatch, change, field, name):
    change_features(monkeypatch, change)
    with pytest.raises(dperf.DperfError) as refused:
        predict()
    assert messages.FEATURES_DO_NOT_MATCH.matches(refused.value.note)
    assert refused.value.fields[field] == name


def test_a_name_that_is_stored_twice_is_refused():
    inputs = networks.NetworkInputs(["a", "b"], low=[0, 0], high=[4, 4])
    assert inputs.bind({"b": 9.0, "a": 1.0}).tolist() == [-1, 2]
    with pytest.raises(dperf.DperfError):
        replace(inputs, names=["a", "a"]).bind({"a": 1.0})


def test_the_weights_say_how_they_were_made():
    weights = networks.trained_weights()
    assert {"recipe", "libraries", "code_sha256"} <= set(weights.provenance)
    recipe = weights.provenance["recipe"]
    for name, ensemble in weights.ensembles.items():
        parts = [recipe[part] for part in recipe if part.endswith(name)]
        assert len(ensemble.networks) == sum(part["networks"] for part in parts)


if __name__ == "__main__":
    pins = json.dumps({scale: outputs(scale) for scale in SCALES})
    PINNED.write_text(pins.replace("], ", "],\n  ").replace("}, ", "},\n ") + "\n")
