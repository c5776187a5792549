"""What the networks learn from: the features of a pilot, beside the truth of its population."""

import hashlib
import pickle
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dperf.measure.ranks import rank_probability
from dperf.prediction.tail_model.closed_set import unbeaten
from dperf.prediction.tail_model.features import search_features, threshold_features
from dperf.prediction.tail_model.hazard import TOP_K
from dperf.prediction.tail_model.networks import Features
from dperf.prediction.tail_model.open_set import fit_open_set
from dperf.prediction.tail_model.tail import fit_closed_set, frailty_posterior
from training.identities import Array
from training.pilots import Pilot, random_pilots
from training.recipe import Recipe, code_hash

# The galleries to predict, as shares of the way from the pilot to the population on a log scale.
_SHARES_OF_THE_WAY = np.array([0.35, 0.6, 0.8, 1])
_MAX_EXTRAPOLATION = 2000
_MIN_UNBEATEN_SHARE = 0.1
_SHARE_WITH_FEW_MATES = 0.15  # some tests have few mated searches, or none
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


def _gallery_sizes(pilot: Pilot) -> Array:
    farthest = min(pilot.truth.rivals / pilot.rivals, _MAX_EXTRAPOLATION)
    return (pilot.rivals * farthest**_SHARES_OF_THE_WAY).astype(int) + 1


def closed_set_example(pilot: Pilot) -> Example:
    """The unbeaten searches in order of log rarity, and their true chances in larger galleries."""
    trials, model = fit_closed_set(pilot.trials(), np.random.default_rng(0))
    log_rarity, features = search_features(trials, model)
    is_unbeaten = unbeaten(trials)
    rows = np.flatnonzero(is_unbeaten)[np.argsort(log_rarity[is_unbeaten])]

    sizes = _gallery_sizes(pilot)
    new_rivals = sizes - 1 - pilot.rivals
    new_per_tested = new_rivals / pilot.rivals
    # The new rivals are drawn from the part of the population that the pilot did not test.
    beaten_by, index = np.unique(pilot.truth.beaten_by[pilot.rows[rows]], return_inverse=True)
    untested = np.full(len(beaten_by), pilot.truth.rivals - pilot.rivals)
    chances = [
        rank_probability(untested, beaten_by, rivals=count, ranks=np.ones(1, int))
        for count in new_rivals
    ]
    true_chance = np.hstack(chances)[index]

    tail_log_rarities = frailty_posterior(trials, model).log_rarities[is_unbeaten]
    tail_chance = np.exp(-new_per_tested[:, None, None] * np.exp(-tail_log_rarities))
    of_rows = {name: values[rows] for name, values in features.of_cases.items()}
    return Example(
        Features(of_rows, features.of_test),
        of_pilot={
            "new_per_tested": new_per_tested,
            "people": [len(trials)],
            "rivals": [pilot.rivals],
            "measured_rate": [is_unbeaten.mean()],
            "true_rate": true_chance.sum(axis=0) / len(trials),  # of the pilot's own searches
            "population_rate": [pilot.truth.rates(size)[0] for size in sizes],
            "tail_rate": tail_chance.mean(axis=(1, 2)) * is_unbeaten.mean(),
        },
        of_cases={"log_rarity": log_rarity[rows], "true_chance": true_chance},
    )


def open_set_example(pilot: Pilot) -> Example:
    """The population's thresholds, strictest first, and their true FPIR in larger galleries."""
    trials = pilot.trials()
    rng = np.random.default_rng(pilot.rows)
    genuine = trials.genuine
    if rng.random() < _SHARE_WITH_FEW_MATES:
        genuine = genuine[: int(len(trials) ** rng.random()) - 1]
    fitted = fit_open_set(trials, genuine, rng)
    thresholds = fitted.hazard.ties.spread_thresholds(pilot.truth.thresholds)
    log_expected_alarms, features = threshold_features(fitted.hazard, fitted.genuine, thresholds)

    sizes = _gallery_sizes(pilot)
    true_fpir = np.transpose([pilot.truth.fpir(size) for size in sizes])
    return Example(
        features,
        of_pilot={
            "new_per_tested": (sizes - 1) / pilot.rivals - 1,
            "people": [len(trials)],
            "fpir_floor": 0.8 * true_fpir[0],  # just below that of the strictest threshold
        },
        of_cases={
            "log_expected_alarms": log_expected_alarms,
            "measured_fpir": (trials.top[:, :1] >= pilot.truth.thresholds).mean(axis=0),
            "true_fpir": true_fpir,
        },
    )


class MatcherExamples(NamedTuple):
    """One of each for each pilot of a matcher."""

    closed_set: list[Example]
    open_set: list[Example]


class ExampleSource:
    """Makes the examples of each seed's matcher, and keeps them under `cache` if it is given."""

    def __init__(self, recipe: Recipe, cache: Path | None) -> None:
        self.recipe = recipe
        self.folder = None if cache is None else cache / cache_key(recipe)

    def of_seed(self, seed: int) -> MatcherExamples:
        if self.folder is None:
            return self._make(seed)
        path = self.folder / f"{seed}.pickle"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part")
            unfinished.write_bytes(pickle.dumps(self._make(seed)))
            unfinished.replace(path)
        return pickle.loads(path.read_bytes())

    def _make(self, seed: int) -> MatcherExamples:
        pilots = random_pilots(
            seed,
            top_k=TOP_K,
            max_searches=self.recipe.max_searches,
            max_references=self.recipe.max_references,
        )
        usable = [pilot for pilot in pilots if (pilot.beaten_by == 0).mean() > _MIN_UNBEATEN_SHARE]
        return MatcherExamples(
            closed_set=[closed_set_example(pilot) for pilot in usable],
            open_set=[open_set_example(pilot) for pilot in usable],
        )


def cache_key(recipe: Recipe) -> str:
    """A hash of all that decides a seed's examples."""
    causes = (
        code_hash(without=_NOT_BEHIND_EXAMPLES),
        version("numpy"),
        version("scipy"),
        recipe.max_searches,
        recipe.max_references,
    )
    return hashlib.sha256(repr(causes).encode()).hexdigest()[:16]
