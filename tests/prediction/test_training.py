"""The training in training/. JAX runs in a process of its own, as its threads upset forking."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import dperf
from dperf.prediction.tail_model import auto, networks, open_set, tail
from dperf.prediction.tail_model.searches import SearchModel
from training import examples, recipe
from training.integrated import integrated_pilots

ROOT = Path(__file__).parents[2]


def test_a_tiny_run_gives_weights_that_predict_can_use(tmp_path, monkeypatch):
    out = tmp_path / "weights.json"
    command = [sys.executable, "-m", "training", "--tiny", "--out", out]
    subprocess.run(command, cwd=ROOT, check=True, timeout=300)

    weights = networks.TrainedWeights.from_json(json.loads(out.read_text()))
    assert weights.provenance["code_sha256"] == recipe.code_hash()
    assert weights.provenance["libraries"]["jax"] == version("jax")
    assert weights.provenance["recipe"]["enumerated_matchers"] == 2

    scores = dperf.synthetic(200, separation=4)
    usual = dperf.predict(scores, gallery_sizes=2000, fpir=0.1)
    for module in (auto, open_set, tail):
        monkeypatch.setattr(module, "trained_weights", lambda: weights)
    found = dperf.predict(scores, gallery_sizes=2000, fpir=0.1)
    assert 0 < abs(found.rate - usual.rate).item() < 0.1
    assert found.threshold.item() != usual.threshold.item()
    assert found.fpir.item() == pytest.approx(0.1, abs=0.005)
    assert found.low.item() < found.rate.item() < found.high.item()


def test_examples_hold_the_features_that_a_prediction_uses(monkeypatch):
    pilot = next(integrated_pilots(0))
    closed_set, open_set = examples.examples_of([pilot], with_tail=False)
    seen = []
    predict = networks.Ensemble.predict

    def recording_predict(ensemble, features):
        seen.append(features.of_test)
        return predict(ensemble, features)

    monkeypatch.setattr(auto, "hazard_share", lambda description: 0)  # its networks are fixed
    monkeypatch.setattr(networks.Ensemble, "predict", recording_predict)
    model = SearchModel.fit(pilot.trials(), auto.AUTO.forecast, np.random.default_rng(0))
    model.hits(10**6)
    model.alarms(10**6)
    for found, (example,) in zip(seen, (closed_set, open_set), strict=True):
        expected = {name: float(value) for name, value in example.features.of_test.items()}
        assert found == pytest.approx(expected, abs=1e-5)


def test_the_cache_is_used_until_the_code_or_the_sizes_change(tmp_path, monkeypatch):
    folders = [tmp_path / "tail_model", tmp_path / "training"]
    for original, copy in zip(recipe.SOURCE_FOLDERS, folders, strict=True):
        shutil.copytree(original, copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(recipe, "SOURCE_FOLDERS", folders)
    made = []
    monkeypatch.setattr(
        examples.ExampleSource, "_make", lambda self, family, seed: made.append(seed)
    )

    def is_made_again(sizes=recipe.TINY, *, edit=None):
        if edit:
            with (tmp_path / edit).open("a") as file:
                file.write("CHANGED = True\n")
        made.clear()
        examples.ExampleSource(sizes, tmp_path / "cache").of_seed("enumerated", 2)
        return bool(made)

    assert is_made_again()
    assert not is_made_again()
    assert not is_made_again(edit="training/losses.py")
    assert is_made_again(edit="tail_model/features.py")
    assert is_made_again(edit="training/matchers.py")
    assert is_made_again(replace(recipe.TINY, searches=400))
