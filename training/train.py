"""The training from start to end: examples, then networks, then intervals."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from dperf.prediction.tail_model.networks import Network
from training.examples import ExampleSource
from training.intervals import fit_false_alarm_error, fit_rate_error
from training.losses import closed_set_loss, open_set_loss, unbeaten_chance
from training.matchers import is_simple
from training.networks import TrainingSet, fit_ensemble, mean_outputs
from training.recipe import Recipe, provenance, seeds_in

# All that the "plain" ensemble sees: first of each search, and then of the whole test.
PLAIN_FEATURES = [
    "log_rarity",
    "design_disagreement",
    "margin",
    "lead_in_pool",
    "genuine_past_pool",
    "flexible_exposure",
    "stable_exposure",
    "searches",
    "pool_shape",
    "frailty_shape",
    "stable_frailty_shape",
    "anchor_std",
    "upper_over_lower_spacing",
    "first_gap_variation",
    "narrow_losses",
    *(f"losses_from_{edge}" for edge in (1, 2, 4, 9)),
    *(f"near_misses_below_{edge}" for edge in (1, 2, 3, 4.5, 6.5, 10, "inf")),
]


def train(recipe: Recipe, cache: Path | None) -> dict[str, Any]:
    """The contents of weights.json, as `TrainedWeights.from_json` reads them."""
    made_by = provenance(recipe)  # now, in case the code is edited during a long run
    source = ExampleSource(recipe, cache)
    closed_set_ensembles, rate_error = _train_closed_set(recipe, source)
    false_alarms, false_alarm_error_factor = _train_open_set(recipe, source)
    return {
        "provenance": made_by,
        "rate_error": rate_error,
        "false_alarm_error_factor": false_alarm_error_factor,
        "ensembles": {**closed_set_ensembles, "false_alarms": false_alarms},
    }


def _train_closed_set(recipe: Recipe, source: ExampleSource) -> tuple[dict, dict]:
    """The two ensembles of `auto`, and the coefficients of the intervals of `auto` and `tail`."""
    examples = {seed: source.of_seed(seed).closed_set for seed in seeds_in(recipe.rate_seeds)}
    all_matchers = TrainingSet([each for seed in examples for each in examples[seed]])
    simple_matchers = TrainingSet(
        [each for seed in examples if is_simple(seed) for each in examples[seed]],
        scaled_like=all_matchers,
    )
    del examples  # the training sets hold copies
    ensembles = {
        "plain": fit_ensemble(simple_matchers, closed_set_loss, recipe.plain, only=PLAIN_FEATURES),
        "rich": fit_ensemble(all_matchers, closed_set_loss, recipe.rich),
    }

    batch = all_matchers.even_sample(cases=48, every=3)
    chances = []
    difficulties = []
    for networks in ensembles.values():
        shift, below, above, difficulty = mean_outputs(networks, batch)
        chances.append(unbeaten_chance(batch, shift, below, above))
        difficulties.append(difficulty)
    ensembles_and_searches = (0, 2)
    rate = np.mean(chances, axis=ensembles_and_searches) * batch["measured_rate"]
    difficulty = np.mean(difficulties, axis=ensembles_and_searches)[:, None]
    rate_error = {
        "auto": fit_rate_error(batch, rate, difficulty),
        "tail": fit_rate_error(batch, batch["tail_rate"], difficulty=0),
    }
    stored = {name: _as_json(all_matchers, networks) for name, networks in ensembles.items()}
    return stored, rate_error


def _train_open_set(recipe: Recipe, source: ExampleSource) -> tuple[dict, float]:
    """The ensemble for false alarms, and the factor on its standard error."""
    seeds = seeds_in(recipe.alarm_seeds)
    training_set = TrainingSet([each for seed in seeds for each in source.of_seed(seed).open_set])
    networks = fit_ensemble(training_set, open_set_loss, recipe.false_alarms)
    batch = training_set.even_sample(cases=40)
    error_factor = fit_false_alarm_error(batch, *mean_outputs(networks, batch))
    return _as_json(training_set, networks), error_factor


def _as_json(training_set: TrainingSet, networks: Sequence[Network]) -> dict[str, Any]:
    return {
        "case_inputs": asdict(training_set.case_inputs),
        "test_inputs": asdict(training_set.test_inputs),
        "networks": [
            {name: layer.tolist() for name, layer in network._asdict().items()}
            for network in networks
        ],
    }
