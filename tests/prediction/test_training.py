"""The training in training/. JAX runs in a process of its own, as its threads upset forking."""

import json
import platform
import shutil
import subprocess
import sys
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import dperf
from dperf.prediction.tail_model import auto, features, networks, open_set, tail
from dperf.prediction.tail_model.searches import SearchModel
from training import examples, fingerprint, recipe
from training.cache import CachedStep
from training.integrated import integrated_pilots

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def tiny_weights(tmp_path_factory):
    out = tmp_path_factory.mktemp("training") / "weights.json"
    command = [sys.executable, "-m", "training", "--tiny", "--out", out]
    subprocess.run(command, cwd=ROOT, check=True, timeout=300)
    return networks.TrainedWeights.from_json(json.loads(out.read_text()))


def test_the_shipped_weights_come_from_this_code(tiny_weights):
    """If this fails, code that decides the weights has changed: see training/README.md."""
    shipped = networks.trained_weights().provenance
    assert shipped["recipe"] == json.loads(json.dumps(asdict(recipe.FULL)))
    if shipped["libraries"]["python"].split(".")[:2] != list(platform.python_version_tuple()[:2]):
        pytest.skip("the hash is of syntax trees, which differ between versions of Python")
    assert shipped["code_sha256"] == tiny_weights.provenance["code_sha256"]


def test_a_tiny_run_gives_weights_that_predict_can_use(tiny_weights, monkeypatch):
    assert tiny_weights.provenance["libraries"]["jax"] == version("jax")
    assert tiny_weights.provenance["recipe"]["enumerated_matchers"] == 2

    scores = dperf.synthetic(200, separation=4)
    usual = dperf.predict(scores, gallery_sizes=2000, fpir=0.1)
    for module in (auto, open_set, tail):
        monkeypatch.setattr(module, "trained_weights", lambda: tiny_weights)
    found = dperf.predict(scores, gallery_sizes=2000, fpir=0.1)
    assert 0 < abs(found.rate - usual.rate).item() < 0.1
    assert found.threshold.item() != usual.threshold.item()
    assert found.fpir.item() == pytest.approx(0.1, abs=0.005)
    assert found.low.item() < found.rate.item() < found.high.item()


def test_a_plain_network_has_weights_for_its_own_features_alone(tiny_weights):
    ensemble = tiny_weights.ensembles["hazard_rates"]
    full, plain = ensemble.networks
    assert full.case_input.any(axis=1).all()
    used = set(np.compress(plain.case_input[:-1].any(axis=1), ensemble.case_inputs.names))
    assert used == set(ensemble.case_inputs.names) & set(recipe.TINY.plain_hazard_rates.features)


def test_examples_hold_the_features_that_a_prediction_uses(monkeypatch):
    pilot = next(integrated_pilots(0))
    monkeypatch.setattr(features, "SAMPLE_SIZE", len(pilot.genuine) // 2)
    makers = (examples.hazard_examples, examples.rate_examples, examples.false_alarm_examples)
    made = [list(make([pilot])) for make in makers]
    seen = []
    predict = networks.Ensemble.predict

    def recording_predict(ensemble, features):
        seen.append(features.of_test)
        return predict(ensemble, features)

    monkeypatch.setattr(networks.Ensemble, "predict", recording_predict)
    model = SearchModel.fit(pilot.trials(), auto.AUTO.forecast, np.random.default_rng(0))
    model.hits(10**6)
    model.alarms(10**6)
    for found, (example,) in zip(seen, made, strict=True):
        expected = {name: float(value) for name, value in example.features.of_test.items()}
        assert found == pytest.approx(expected, abs=1e-5)


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Replaces text in a copy of the code, which the hashes then read."""
    for package, original in fingerprint.PACKAGES.items():
        copy = tmp_path / original.name
        shutil.copytree(original, copy, ignore=shutil.ignore_patterns("__pycache__"))
        monkeypatch.setitem(fingerprint.PACKAGES, package, copy)

    def replace_text(name, old, new):
        text = (tmp_path / name).read_text()
        assert old in text
        (tmp_path / name).write_text(text.replace(old, new))

    return replace_text


@pytest.mark.parametrize(
    ("change", "new_pilots", "new_examples"),
    [
        (("training/integrated.py", "_PROBE_KINDS = ", "_PROBE_KINDS = 1 + "), True, True),
        (("tail_model/pooled_curve.py", "ANCHOR_RANK = ", "ANCHOR_RANK = 1 + "), False, True),
        (("tail_model/features.py", '"ties":', '"tied":'), False, True),
        (("tail_model/features.py", "A test as the networks see it", "A test"), False, False),
        (("tail_model/open_set.py", "_MATCHER_ERROR = ", "_MATCHER_ERROR = 1 + "), False, False),
        (("training/losses.py", "0.55", "0.5"), False, False),
    ],
)
def test_only_the_code_behind_a_step_renames_its_cache(edit, change, new_pilots, new_examples):
    def names():
        pilots = CachedStep(integrated_pilots, Path())
        return pilots.name, CachedStep(examples.false_alarm_examples, Path(), after=pilots).name

    before = names()
    edit(*change)
    is_new = [old != new for old, new in zip(before, names(), strict=True)]
    assert is_new == [new_pilots, new_examples]


def test_a_step_runs_once_for_each_seed_and_setting(tmp_path):
    made = []

    def pilots(seed, searches):
        made.append((seed, searches))
        yield seed * searches

    for seed, searches in [(2, 10), (2, 10), (3, 10), (2, 20), (3, 10)]:
        assert CachedStep(pilots, tmp_path, searches=searches)(seed) == [seed * searches]
    assert made == [(2, 10), (3, 10), (2, 20)]
