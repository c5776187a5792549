"""The training from start to end: pilots, then examples, then networks, then intervals."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from dperf.prediction.tail_model.networks import Ensemble
from dperf.prediction.tail_model.open_set import AlarmOutputs
from training.cache import CachedStep
from training.enumerated import enumerated_pilots, face_pilots
from training.examples import (
    Example,
    false_alarm_examples,
    hazard_examples,
    rate_examples,
    tail_rates,
    within_reach,
)
from training.integrated import integrated_pilots
from training.intervals import fit_false_alarm_error, fit_rate_error
from training.known import THRESHOLDS
from training.losses import closed_set_loss, mean_over_searches, open_set_loss, unbeaten_chance
from training.networks import TrainingSet, fit_ensemble, mean_outputs
from training.recipe import EnsembleRecipe, Recipe

Part = Literal["training", "held out"]


class Family(NamedTuple):
    """Matchers that one function makes, from these seeds."""

    pilots: CachedStep
    seeds: range


class Matchers:
    """The matchers of a recipe. Every ensemble learns from the same pilots of them."""

    def __init__(self, recipe: Recipe, cache: Path) -> None:
        def counted(pilots: Callable, searches: int = recipe.searches) -> CachedStep:
            return CachedStep(pilots, cache, searches=searches, references=recipe.references)

        self.cache = cache
        self.recipe = recipe
        tall_seeds = range(recipe.tall_from_seed, recipe.enumerated_matchers)
        self.faces = [Family(counted(face_pilots), range(recipe.face_matchers))]
        self.others = [
            Family(counted(enumerated_pilots), range(recipe.tall_from_seed)),
            Family(counted(enumerated_pilots, 2 * recipe.searches), tall_seeds),
            Family(CachedStep(integrated_pilots, cache), range(recipe.integrated_matchers)),
        ]

    def closed_set(self, make: Callable, part: Part) -> list[Any]:
        """What `make` gives for the pilots of every family."""
        return self._examples(make, part, self.others + self.faces)

    def open_set(self, part: Part) -> list[Example]:
        """The examples of false alarms.

        Only the faces are cut to `within_reach`. Among the other matchers, the high truths that
        it would hide are what teaches the networks about heavy tails.
        """
        faces = self._examples(false_alarm_examples, part, self.faces)
        others = self._examples(false_alarm_examples, part, self.others)
        return others + self.recipe.face_weight * [within_reach(each) for each in faces]

    def _examples(self, make: Callable, part: Part, families: list[Family]) -> list[Any]:
        examples = []
        for family in families:
            step = CachedStep(make, self.cache, after=family.pilots)
            for seed in family.seeds:
                is_held_out = seed % self.recipe.held_out_every == 0
                if is_held_out == (part == "held out"):
                    examples += step(seed)
        return examples


def train(recipe: Recipe, cache: Path) -> dict[str, Any]:
    """The contents of weights.json but for its provenance. `TrainedWeights` reads them."""
    matchers = Matchers(recipe, cache)

    def fit_rates(make: Callable, *parts: EnsembleRecipe) -> Ensemble:
        training_set = TrainingSet(matchers.closed_set(make, "training"))
        fitted = [fit_ensemble(training_set, closed_set_loss, part) for part in parts]
        return replace(fitted[0], networks=[each for part in fitted for each in part.networks])

    ensembles = {
        "hazard_rates": fit_rates(hazard_examples, recipe.hazard_rates, recipe.plain_hazard_rates),
        "pooled_rates": fit_rates(rate_examples, recipe.pooled_rates),
        "false_alarms": fit_ensemble(
            TrainingSet(matchers.open_set("training")), open_set_loss, recipe.false_alarms
        ),
    }
    return {
        "rate_error": _rate_error(matchers, ensembles["hazard_rates"]),
        "false_alarm_error_factor": _false_alarm_error(matchers, ensembles["false_alarms"]),
        "ensembles": {name: _as_json(ensemble) for name, ensemble in ensembles.items()},
    }


def _rate_error(matchers: Matchers, ensemble: Ensemble) -> dict[str, dict[str, float]]:
    """The coefficients of the intervals of `auto` and `tail`."""
    held_out = TrainingSet(matchers.closed_set(hazard_examples, "held out"), scaled_like=ensemble)
    batch = held_out.even_sample(cases=96)
    shift, below, above, difficulty = mean_outputs(ensemble.networks, batch)
    chance = unbeaten_chance(batch, shift, below, above)
    rate = mean_over_searches(batch, chance) * batch["measured_rate"]
    tail_rate = np.array(matchers.closed_set(tail_rates, "held out"))
    return {
        "auto": fit_rate_error(batch, rate, mean_over_searches(batch, difficulty[..., None])),
        "tail": fit_rate_error(batch, tail_rate, difficulty=0),
    }


def _false_alarm_error(matchers: Matchers, ensemble: Ensemble) -> float:
    """The factor on the standard error that the ensemble gives."""
    examples = matchers.open_set("held out")
    batch = TrainingSet(examples, scaled_like=ensemble).even_sample(cases=THRESHOLDS)
    return fit_false_alarm_error(batch, AlarmOutputs(*mean_outputs(ensemble.networks, batch)))


def _as_json(ensemble: Ensemble) -> dict[str, Any]:
    return {
        "case_inputs": asdict(ensemble.case_inputs),
        "test_inputs": asdict(ensemble.test_inputs),
        "networks": [
            {name: layer.tolist() for name, layer in network._asdict().items()}
            for network in ensemble.networks
        ],
    }
