"""What the networks learn from: the features of a pilot, beside the truth of its population."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dperf.prediction.tail_model.closed_set import unbeaten
from dperf.prediction.tail_model.features import Description
from dperf.prediction.tail_model.hazard_features import hazard_features_of_sample
from dperf.prediction.tail_model.networks import Features
from dperf.prediction.tail_model.open_set import LevelClasses, reach
from dperf.prediction.tail_model.pool import known_genuine
from dperf.prediction.tail_model.suspects import find_suspects, without_suspects
from dperf.prediction.tail_model.tail import frailty_posterior
from dperf.scan.identification.summary import Trials
from training.identities import Array
from training.known import KnownPilot

_MIN_UNBEATEN_SHARE = 0.1
_SHARE_WITH_FEW_MATES = 0.1  # some tests have few mated searches, or none
_SEARCHES_KEPT = 192
_CROWDING = 1.7  # of the searches kept towards the least rare, which decide a strong matcher's rate
_LEAST_OVER_RAREST = 16  # see `within_reach`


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


def _usable(pilots: list[KnownPilot]) -> Iterator[tuple[KnownPilot, Trials]]:
    """Each pilot with its searches, without suspects, as `predict` shows them to the networks."""
    for pilot in pilots:
        if (pilot.beaten_by == 0).mean() > _MIN_UNBEATEN_SHARE:
            trials = pilot.trials()
            yield pilot, without_suspects(trials, find_suspects(trials))


def rate_examples(pilots: list[KnownPilot]) -> Iterator[Example]:
    """For the networks that correct the estimate from the pooled curve."""
    for pilot, trials in _usable(pilots):
        description = Description(trials, known_genuine(trials))
        rows = np.flatnonzero(unbeaten(trials))
        yield _closed_set_example(pilot, trials, rows, *description.search_features(trials[rows]))


def hazard_examples(pilots: list[KnownPilot]) -> Iterator[Example]:
    """For the networks that correct the hazard model, which sees only a sample of the searches."""
    for pilot, trials in _usable(pilots):
        description = Description(trials, known_genuine(trials))
        rows = description.sample_rows[unbeaten(description.sample)]
        yield _closed_set_example(pilot, trials, rows, *hazard_features_of_sample(description))


def _closed_set_example(
    pilot: KnownPilot, trials: Trials, rows: Array, log_rarity: Array, features: Features
) -> Example:
    """Of the unbeaten searches in `rows`, some in order of log rarity, with their true chances."""
    is_unbeaten = unbeaten(trials)
    evenly = (np.arange(_SEARCHES_KEPT) + 0.5) / _SEARCHES_KEPT
    kept = np.argsort(log_rarity)[(evenly**_CROWDING * len(log_rarity)).astype(int)]
    true_chance = pilot.stays_first[rows]
    of_kept = {name: values[kept] for name, values in features.of_cases.items()}
    return Example(
        Features(of_kept, features.of_test),
        of_pilot={
            "new_per_tested": pilot.larger_rivals / pilot.rivals - 1,
            "people": [len(trials)],
            "rivals": [pilot.rivals],
            "measured_rate": [is_unbeaten.mean()],
            "true_rate": true_chance.mean(axis=0) * is_unbeaten.mean(),  # of its own searches
            "population_rate": pilot.population_rate,
        },
        of_cases={
            "log_rarity": log_rarity[kept],
            "true_chance": true_chance[kept],
            "weight": evenly ** (_CROWDING - 1),
        },
    )


def tail_rates(pilots: list[KnownPilot]) -> Iterator[Array]:
    """What the predictor `tail` gives in the larger galleries, for the fit of its intervals."""
    for pilot, trials in _usable(pilots):
        posterior = frailty_posterior(trials, np.random.default_rng(0))
        new_per_tested = pilot.larger_rivals / pilot.rivals - 1
        chance = np.exp(-new_per_tested[:, None, None] * np.exp(-posterior.log_rarities))
        yield (chance * posterior.weights).sum(axis=2).sum(axis=1) / len(trials)


def false_alarm_examples(pilots: list[KnownPilot]) -> Iterator[Example]:
    """For the networks that correct the pooled count at a threshold."""
    for pilot, trials in _usable(pilots):
        genuine = known_genuine(trials)
        rng = np.random.default_rng(pilot.kind)
        if rng.random() < _SHARE_WITH_FEW_MATES:
            genuine = genuine[: int(len(trials) ** rng.random()) - 1]
        yield _open_set_example(pilot, trials, Description(trials, genuine))


def within_reach(example: Example) -> Example:
    """A false alarm example, without the truth of thresholds that look too rare to count.

    A population shows no threshold stricter than its few best impostors. So where the pooled curve
    expects about as few, a truth is known only if it is high, and teaches a network to expect too
    many alarms. Choosing the thresholds by the curve's estimate has no such bias.
    """
    cases = dict(example.of_cases)
    rarest = cases["true_mean"][0]
    is_kept = np.exp(cases["log_mean"]) > _LEAST_OVER_RAREST * rarest
    cases["true_mean"] = np.where(is_kept, cases["true_mean"], np.nan)
    cases["true_fpir"] = np.where(is_kept[:, None], cases["true_fpir"], np.nan)
    return replace(example, of_cases=cases)


def _open_set_example(pilot: KnownPilot, trials: Trials, description: Description) -> Example:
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
