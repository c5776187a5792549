"""What the networks learn from: the features of a pilot, beside the truth of its population."""

import hashlib
import pickle
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from dperf.prediction.tail_model.auto import hazard_posterior, hazard_share
from dperf.prediction.tail_model.closed_set import RarityPosterior, unbeaten
from dperf.prediction.tail_model.features import Description
from dperf.prediction.tail_model.networks import Features
from dperf.prediction.tail_model.open_set import LevelClasses, reach
from dperf.prediction.tail_model.pool import known_genuine
from dperf.prediction.tail_model.suspects import find_suspects, without_suspects
from dperf.prediction.tail_model.tail import frailty_posterior
from dperf.scan.identification.summary import Trials
from training.enumerated import enumerated_pilots
from training.identities import Array
from training.integrated import integrated_pilots
from training.known import KnownPilot
from training.recipe import Recipe, code_hash

Family = Literal["enumerated", "integrated"]

_MIN_UNBEATEN_SHARE = 0.1
_SHARE_WITH_FEW_MATES = 0.1  # some tests have few mated searches, or none
_SEARCHES_KEPT = 192
_CROWDING = 1.7  # of the searches kept towards the least rare, which decide a strong matcher's rate
# These only use the examples. An edit to any other file makes the cache stale.
_NOT_BEHIND_EXAMPLES = [
    f"training/{name}.py" for name in ("intervals", "losses", "networks", "train")
]


@dataclass
class Example:
    """One pilot, in single precision. Its cases are its unbeaten searches, or thresholds.

    Attributes:
        features: The networks' inputs.
        of_pilot: What the loss needs of the pilot: arrays over gallery sizes, or of length 1.
        of_cases: What it needs of each case: arrays over cases, or over (cases, gallery sizes).
    """

    features: Features
    of_pilot: dict[str, Array]
    of_cases: dict[str, Array]

    def __post_init__(self) -> None:
        self.features = Features(_single(self.features.of_cases), _single(self.features.of_test))
        self.of_pilot = _single(self.of_pilot)
        self.of_cases = _single(self.of_cases)


def _single(arrays: Array) -> dict[str, Array]:
    return {name: np.asarray(values, np.float32) for name, values in arrays.items()}


def closed_set_example(
    pilot: KnownPilot, trials: Trials, description: Description, *, with_tail: bool
) -> Example:
    """Unbeaten searches in order of log rarity, and their true chances in larger galleries.

    `with_tail` adds what only the intervals' fit needs: the rates of the predictor `tail`, and of
    the corrected hazard model that `auto` mixes in.
    """
    is_unbeaten = unbeaten(trials)
    log_rarity, features = description.search_features(trials[is_unbeaten])
    evenly = (np.arange(_SEARCHES_KEPT) + 0.5) / _SEARCHES_KEPT
    kept = np.argsort(log_rarity)[(evenly**_CROWDING * len(log_rarity)).astype(int)]
    true_chance = pilot.stays_first[is_unbeaten]
    new_per_tested = pilot.larger_rivals / pilot.rivals - 1

    def rates(posterior: RarityPosterior) -> Array:
        chance = np.exp(-new_per_tested[:, None, None] * np.exp(-posterior.log_rarities))
        return (chance * posterior.weights).sum(axis=2).mean(axis=1) * is_unbeaten.mean()

    for_intervals = {}
    if with_tail:
        by_hazard = hazard_posterior(description)
        for_intervals = {
            "tail_rate": rates(frailty_posterior(trials, np.random.default_rng(0))),
            "hazard_rate": rates(by_hazard),
            "hazard_difficulty": [by_hazard.difficulty],
            "hazard_share": [hazard_share(description)],
        }
    of_kept = {name: values[kept] for name, values in features.of_cases.items()}
    return Example(
        Features(of_kept, features.of_test),
        of_pilot={
            "new_per_tested": new_per_tested,
            "people": [len(trials)],
            "rivals": [pilot.rivals],
            "measured_rate": [is_unbeaten.mean()],
            "true_rate": true_chance.sum(axis=0) / len(trials),  # of the pilot's own searches
            "population_rate": pilot.population_rate,
            **for_intervals,
        },
        of_cases={
            "log_rarity": log_rarity[kept],
            "true_chance": true_chance[kept],
            "weight": evenly ** (_CROWDING - 1),
        },
    )


def open_set_example(pilot: KnownPilot, trials: Trials, description: Description) -> Example:
    """The population's thresholds, strictest first, and their true FPIR in larger galleries."""
    pool = description.pool
    thresholds = pool.scaled_thresholds(pilot.thresholds)
    log_count = pool.curve.log_count(thresholds)
    classes = LevelClasses.of(trials, pool)
    membership = classes.of_search[:, None] == np.arange(len(classes.shares))
    membership = membership.astype("f4") / len(trials)
    return Example(
        description.threshold_features(thresholds),
        of_pilot={
            "new_per_tested": pilot.larger_rivals / pilot.rivals - 1,
            "people": [len(trials)],
            "class_shares": classes.shares,
            "class_levels": classes.levels,
        },
        of_cases={
            "log_mean": log_count - np.log(len(trials)),
            "reach": reach(log_count),
            "alarmed": (trials.top[:, :1] >= pilot.thresholds).T @ membership,
            "true_fpir": pilot.fpir,
            "true_mean": pilot.fmr * pilot.rivals,
            "true_by_class": pilot.match_chance[pilot.kind].T @ membership * pilot.rivals,
        },
    )


class MatcherExamples(NamedTuple):
    """One of each for each pilot of a matcher."""

    closed_set: list[Example]
    open_set: list[Example]


def examples_of(pilots: list[KnownPilot], *, with_tail: bool) -> MatcherExamples:
    """The pilots go through the steps that `predict` takes before the networks."""
    examples = MatcherExamples([], [])
    for pilot in pilots:
        if (pilot.beaten_by == 0).mean() <= _MIN_UNBEATEN_SHARE:
            continue
        trials = pilot.trials()
        trials = without_suspects(trials, find_suspects(trials))
        genuine = known_genuine(trials)
        description = Description(trials, genuine)
        example = closed_set_example(pilot, trials, description, with_tail=with_tail)
        examples.closed_set.append(example)
        rng = np.random.default_rng(pilot.kind)
        if rng.random() < _SHARE_WITH_FEW_MATES:
            description = Description(trials, genuine[: int(len(trials) ** rng.random()) - 1])
        examples.open_set.append(open_set_example(pilot, trials, description))
    return examples


class ExampleSource:
    """Makes the examples of each seed's matcher, and keeps them under `cache` if it is given."""

    def __init__(self, recipe: Recipe, cache: Path | None) -> None:
        self.recipe = recipe
        self.folder = None if cache is None else cache / cache_key(recipe)

    def of_seed(self, family: Family, seed: int) -> MatcherExamples:
        if self.folder is None:
            return self._make(family, seed)
        path = self.folder / f"{family}-{seed}.pickle"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part")
            unfinished.write_bytes(pickle.dumps(self._make(family, seed)))
            unfinished.replace(path)
        return pickle.loads(path.read_bytes())

    def _make(self, family: Family, seed: int) -> MatcherExamples:
        recipe = self.recipe
        if family == "integrated":
            pilots = integrated_pilots(seed)
        else:
            searches = recipe.searches if seed < recipe.tall_from_seed else 2 * recipe.searches
            pilots = enumerated_pilots(seed, searches=searches, references=recipe.references)
        return examples_of(list(pilots), with_tail=recipe.is_held_out(seed))


def cache_key(recipe: Recipe) -> str:
    """A hash of all that decides a seed's examples."""
    causes = (
        code_hash(without=_NOT_BEHIND_EXAMPLES),
        version("numpy"),
        version("scipy"),
        recipe.searches,
        recipe.references,
        recipe.tall_from_seed,
        recipe.held_out_every,
    )
    return hashlib.sha256(repr(causes).encode()).hexdigest()[:16]
