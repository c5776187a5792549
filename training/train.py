"""The training from start to end: examples, then networks, then intervals."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dperf.prediction.tail_model.networks import Network
from dperf.prediction.tail_model.open_set import AlarmOutputs
from training.examples import Example, ExampleSource, MatcherExamples
from training.intervals import fit_false_alarm_error, fit_rate_error
from training.known import THRESHOLDS
from training.losses import closed_set_loss, mean_over_searches, open_set_loss, unbeaten_chance
from training.networks import TrainingSet, fit_ensemble, mean_outputs
from training.recipe import Recipe, provenance


def train(recipe: Recipe, cache: Path | None) -> dict[str, Any]:
    """The contents of weights.json, as `TrainedWeights.from_json` reads them."""
    made_by = provenance(recipe)  # now, in case the code is edited during a long run
    source = ExampleSource(recipe, cache)
    training = MatcherExamples([], [])
    held_out = MatcherExamples([], [])
    matchers = {"enumerated": recipe.enumerated_matchers, "integrated": recipe.integrated_matchers}
    for family, count in matchers.items():
        for seed in range(count):
            examples = source.of_seed(family, seed)
            part = held_out if recipe.is_held_out(seed) else training
            part.closed_set.extend(examples.closed_set)
            part.open_set.extend(examples.open_set)

    rates, rate_error = train_closed_set(recipe, training.closed_set, held_out.closed_set)
    false_alarms, error_factor = train_open_set(recipe, training.open_set, held_out.open_set)
    return {
        "provenance": made_by,
        "rate_error": rate_error,
        "false_alarm_error_factor": error_factor,
        "ensembles": {"rates": rates, "false_alarms": false_alarms},
    }


def train_closed_set(
    recipe: Recipe, training: list[Example], held_out: list[Example]
) -> tuple[dict, dict]:
    """The ensemble of `auto`, and the coefficients of the intervals of `auto` and `tail`."""
    training_set = TrainingSet(training)
    networks = fit_ensemble(training_set, closed_set_loss, recipe.rates)

    batch = TrainingSet(held_out, scaled_like=training_set).even_sample(cases=96)
    shift, below, above, difficulty = mean_outputs(networks, batch)
    chance = unbeaten_chance(batch, shift, below, above)
    rate = mean_over_searches(batch, chance) * batch["measured_rate"]
    difficulty = mean_over_searches(batch, difficulty[..., None])
    # The intervals are those of the mixture with the hazard model, as in `corrected_posterior`.
    share = batch["hazard_share"]
    rate = (1 - share) * rate + share * batch["hazard_rate"]
    difficulty = (1 - share) * difficulty + share * batch["hazard_difficulty"]
    rate_error = {
        "auto": fit_rate_error(batch, rate, difficulty),
        "tail": fit_rate_error(batch, batch["tail_rate"], difficulty=0),
    }
    return _as_json(training_set, networks), rate_error


def train_open_set(
    recipe: Recipe, training: list[Example], held_out: list[Example]
) -> tuple[dict, float]:
    """The ensemble for false alarms, and the factor on its standard error."""
    training_set = TrainingSet(training)
    networks = fit_ensemble(training_set, open_set_loss, recipe.false_alarms)
    batch = TrainingSet(held_out, scaled_like=training_set).even_sample(cases=THRESHOLDS)
    error_factor = fit_false_alarm_error(batch, AlarmOutputs(*mean_outputs(networks, batch)))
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
