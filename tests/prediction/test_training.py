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
from dperf.prediction.tail_model.hazard import HazardModel
from training import examples, recipe
from training.pilots import Population

ROOT = Path(__file__).parents[2]


def test_a_tiny_run_gives_weights_that_predict_can_use(tmp_path, monkeypatch):
    out = tmp_path / "weights.json"
    command = [sys.executable, "-m", "training", "--tiny", "--out", out]
    subprocess.run(command, cwd=ROOT, check=True, timeout=300)

    weights = networks.TrainedWeights.from_json(json.loads(out.read_text()))
    assert weights.provenance["code_sha256"] == recipe.code_hash()
    assert weights.provenance["libraries"]["jax"] == version("jax")
    assert weights.provenance["recipe"]["rate_seeds"] == [[2, 4]]
    plain = weights.ensembles["plain"].networks[0]
    assert plain.case_input[:-1].any(axis=1).sum() == 7
    assert plain.test_input[:-1].any(axis=1).sum() == 19

    scores = dperf.synthetic(200, separation=4)
    usual = dperf.predict(scores, gallery_sizes=2000, fpir=0.1)
    for module in (auto, open_set, tail):
        monkeypatch.setattr(module, "trained_weights", lambda: weights)
    found = dperf.predict(scores, gallery_sizes=2000, fpir=0.1)
    assert 0 < abs(found.rate - usual.rate).item() < 0.1
    assert found.threshold.item() != usual.threshold.item()
    assert found.fpir.item() == pytest.approx(0.1, abs=0.005)
    assert found.low.item() < found.rate.item() < found.high.item()


@pytest.mark.parametrize("make", [examples.closed_set_example, examples.open_set_example])
def test_examples_are_fitted_with_the_cap_as_predictions_are(make, monkeypatch):
    rng = np.random.default_rng(0)
    scores = (rng.normal(size=(200, 1000)) + 4 * np.eye(200, 1000)).clip(max=3.2)
    pilot = Population(scores).pilot(rng, 100, searches=200)
    caps = []
    fit = HazardModel.fit

    def recording_fit(*arguments, cap):
        caps.append(cap)
        return fit(*arguments, cap=cap)

    monkeypatch.setattr(HazardModel, "fit", recording_fit)
    monkeypatch.setattr(examples, "_SHARE_WITH_FEW_MATES", 0)  # too few mates show no cap
    make(pilot)
    dperf.predict(dperf.from_trials(pilot.genuine, pilot.impostors), gallery_sizes=999, fpir=0.5)
    assert caps == [3.2, 3.2, 3.2]


def test_the_cache_is_used_until_the_code_or_the_sizes_change(tmp_path, monkeypatch):
    folders = [tmp_path / "dperf", tmp_path / "training"]
    for original, copy in zip(recipe.SOURCE_FOLDERS, folders, strict=True):
        shutil.copytree(original, copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(recipe, "SOURCE_FOLDERS", folders)
    made = []
    monkeypatch.setattr(examples.ExampleSource, "_make", lambda self, seed: made.append(seed))

    def is_made_again(sizes=recipe.TINY, *, edit=None):
        if edit:
            with (tmp_path / edit).open("a") as file:
                file.write("CHANGED = True\n")
        made.clear()
        examples.ExampleSource(sizes, tmp_path / "cache").of_seed(2)
        return bool(made)

    assert is_made_again()
    assert not is_made_again()
    assert not is_made_again(edit="training/losses.py")
    assert is_made_again(edit="dperf/prediction/tail_model/features.py")
    assert is_made_again(edit="training/matchers.py")
    assert is_made_again(replace(recipe.TINY, max_searches=400))
