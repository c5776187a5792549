"""Pilots of matchers whose truth is integrated, so that it is known however rare a match is.

Most are like today's face and iris matchers: hundreds of dimensions, groups whose members score
higher against each other, poor samples that resemble each other, and few or no misses. The others
have the skewed scores of fingerprint matchers, or searches that are all alike.

A probe is one of many kinds, and so is a reference. Their impostor score is

    shift(probe, reference) + spread(probe, reference) * noise,

so each kind of probe has a known distribution. A pilot draws each search's best scores directly.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, expit, ndtr, softmax

from dperf.prediction.tail_model.pool import TOP_K
from training.identities import Array, Random
from training.known import THRESHOLDS, KnownPilot, larger_galleries, random_design

_PROBE_KINDS = 120
_MATES_PER_KIND = 100  # in the population
_POORNESS = np.linspace(-2, 4, 7)  # of the kinds of reference, in standard deviations
_NOISE = np.sinh(np.linspace(-2.2, 5.6, 1500))  # where the noise's distribution is tabulated
_LEVELS = 2 * np.sinh(np.linspace(-1.6, 4.6, 280))  # and where the impostor scores' is
_TINY = 1e-35


def _noise_survival(rng: Random, dimensions: float | None) -> Array:
    """P(noise >= `_NOISE`): a cosine in so many dimensions, or else a skewed normal variable."""
    skew = rng.uniform(-0.08, 0.3) if rng.random() < 0.7 else 1e-4
    power = rng.uniform(0, 0.5) * np.sign(skew)  # at 0 it is log-normal, and at 1/3 like a gamma

    def survival(values: Array) -> Array:
        if dimensions:
            half = (dimensions - 1) / 2
            return betainc(half, half, ((1 - values / dimensions**0.5) / 2).clip(0, 1))
        base = (1 + skew * values).clip(min=1e-9)
        return ndtr(-np.expm1(power * np.log(base)) / (power * skew))

    # Directions of unequal variance give each pair a spread of its own.
    nodes, weights = np.polynomial.hermite_e.hermegauss(7)
    spreads = np.exp(rng.sometimes(0.35, 0.12) * nodes)
    mixed = survival(_NOISE[:, None] / spreads) @ weights / weights.sum()
    if rng.random() < 0.2:  # look-alikes, who are a share of the pairs
        shift = rng.uniform(0.8, 3)
        share = rng.log_uniform(0.02, 1) * np.exp(-1.8 * shift)
        mixed = (1 - share) * mixed + share * survival((_NOISE - shift) / rng.uniform(1, 1.3))
    return mixed


@dataclass(frozen=True)
class _Kinds:
    """The kinds of probe and of reference.

    Attributes:
        probe_shares: Of the population.
        reference_shares: Likewise.
        poorness: Of each kind of probe, as a standard normal variable.
        shift: Over (probes, references).
        spread: Likewise.
    """

    probe_shares: Array
    reference_shares: Array
    poorness: Array
    shift: Array
    spread: Array


def _random_kinds(rng: Random, *, alike: bool) -> _Kinds:
    groups = int(rng.choice([1, 2, 3, 4, 6]))
    group_shares = 0.85 * rng.dirichlet(np.full(groups, 1.5)) + 0.15 / groups
    probe_group = np.arange(_PROBE_KINDS) % groups
    reference_group = np.repeat(np.arange(groups), len(_POORNESS))
    # Rare poor probes decide the far tail, so more kinds are drawn there, with smaller shares.
    poorness = rng.normal(0.3, 1.4, _PROBE_KINDS)
    probe_shares = softmax(((poorness - 0.3) / 1.4) ** 2 / 2 - poorness**2 / 2)
    probe_shares *= (group_shares / np.bincount(probe_group, probe_shares))[probe_group]
    reference_poorness = np.tile(_POORNESS, groups)
    reference_shares = np.outer(group_shares, softmax(-(_POORNESS**2) / 2)).ravel()

    same_group = probe_group[:, None] == reference_group
    kinship = rng.uniform(0.3, 3) * rng.random(groups)[probe_group, None]
    shift = same_group * kinship
    blur = np.outer(expit(1.5 * poorness - 2.5), expit(1.5 * reference_poorness - 2.5))
    shift += rng.sometimes(0.7, 3) * blur
    shift += rng.sometimes(0.3, 0.4) * reference_poorness  # hubs
    own_level = rng.normal(size=_PROBE_KINDS) + rng.normal() * poorness / 2
    shift += rng.sometimes(0.45, 0.7) * rng.random() * own_level[:, None]

    own_spread = rng.normal(size=_PROBE_KINDS) + rng.normal() * poorness / 2
    log_spread = rng.sometimes(0.45, 0.15) * rng.random() * own_spread[:, None]
    log_spread = log_spread + same_group * kinship * rng.normal(0, 0.04)
    if alike:
        shift = 0 * shift
        log_spread = 0 * log_spread
    return _Kinds(probe_shares, reference_shares, poorness, shift, np.exp(log_spread))


def _random_strength(rng: Random, *, alike: bool) -> Callable[[Array], Array]:
    """Draws how far mates stand out, as a share of the most, given their probes' poorness."""
    unevenness = rng.log_uniform(0.01, 0.8) if alike else rng.uniform(0.35, 1.2)
    centre = rng.uniform(-1.5, 2)  # low for a long upper tail, and high for a long lower one
    from_probe = rng.uniform(0.3, 1)
    failures = 0 if alike else rng.sometimes(0.3, 0.05) * rng.random()

    def draw(poorness: Array) -> Array:
        other = rng.normal(size=poorness.shape)
        loss = from_probe * poorness + np.sqrt(1 - from_probe**2) * other
        return expit(centre - unevenness * loss) * (rng.random(poorness.shape) >= failures)

    return draw


class _Matcher:
    """A random matcher. Its scores are a rising function of a level, in units of the noise."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        is_embedding = rng.random() < 0.65
        dimensions = rng.log_uniform(40, 800) if is_embedding else None
        alike = rng.random() < (0.05 if is_embedding else 0.25)
        self.kinds = kinds = _random_kinds(rng, alike=alike)
        log_noise = np.log(_noise_survival(rng, dimensions) + _TINY)
        noise = (_LEVELS - kinds.shift[..., None]) / kinds.spread[..., None]
        self.by_reference = np.exp(np.interp(noise, _NOISE, log_noise))
        self.log_survival = np.log(kinds.reference_shares @ self.by_reference)

        self.strength = _random_strength(rng, alike=alike)
        self.base = kinds.shift @ kinds.reference_shares * rng.random()
        self.mate_noise = rng.uniform(0, 0.1 if alike else 1)
        self.reach = self._reach_for(rng.log_uniform(3e-5 if is_embedding else 2e-3, 0.5))
        if is_embedding:  # no cosine is above 1
            self.reach = min(self.reach * (1 + rng.sometimes(0.3, 0.6)), dimensions**0.5)

        self.step = rng.log_uniform(0.03, 1.2) if rng.random() < 0.12 else 0
        mates = self._mates(np.arange(_PROBE_KINDS), self.reach)
        self.cap = np.quantile(mates, rng.uniform(0.1, 0.9)) if rng.random() < 0.06 else np.inf
        self.cap = self._floored(max(self.cap, 3.5))
        self.bend = rng.uniform(-0.12, 0.12) if rng.random() < 0.25 else 0

    def _mates(self, kind: Array, reach: float) -> Array:
        noise = self.mate_noise * self.rng.normal(size=kind.shape)
        return self.base[kind] + reach * self.strength(self.kinds.poorness[kind]) + noise

    def _match_chance(self, levels: Array, kind: Array) -> Array:
        """The chance that a rival reaches each level, for a probe of each kind."""
        position = np.interp(levels, _LEVELS, np.arange(len(_LEVELS))).clip(max=len(_LEVELS) - 1.01)
        cell = position.astype(int)
        below = self.log_survival[kind, cell]
        above = self.log_survival[kind, cell + 1]
        return np.exp(below + (position - cell) * (above - below)).clip(max=1 - 1e-9)

    def _population_rate(self, levels: Array, rivals: Array) -> Array:
        """`levels` are those of mates, over (kinds, mates)."""
        chance = self._match_chance(levels, np.arange(_PROBE_KINDS)[:, None])
        first = np.exp(np.log1p(-chance)[..., None] * rivals)
        return self.kinds.probe_shares @ first.mean(axis=1)

    def _reach_for(self, miss_rate: float) -> float:
        """How far the best mates stand out, if so many of those that do miss among 2,000."""
        poorness = np.repeat(self.kinds.poorness[:, None], _MATES_PER_KIND, axis=1)
        strength = self.strength(poorness)
        strength[strength == 0] = 1
        low = 2.0
        high = 120.0
        for _ in range(9):
            reach = (low * high) ** 0.5
            if 1 - self._population_rate(self.base[:, None] + reach * strength, 2000) > miss_rate:
                low = reach
            else:
                high = reach
        return reach

    def _floored(self, levels: Array) -> Array:
        return np.floor(levels / self.step + 1e-9) * self.step if self.step else levels

    def _reported(self, levels: Array) -> Array:
        return self._floored(np.minimum(levels, self.cap))

    def _scores(self, levels: Array) -> Array:
        """On the vendor's own scale."""
        return np.expm1(self.bend * levels) / self.bend if self.bend else levels

    def _best_impostors(self, kind: Array, rivals: int) -> Array:
        """The best of n uniform variables are sums of exponential ones over their total."""
        rng = self.rng
        top_k = min(TOP_K, rivals)
        sums = rng.exponential(size=(len(kind), top_k)).cumsum(axis=1)
        total = sums[:, -1:] + rng.gamma(rivals + 1 - top_k, size=(len(kind), 1))
        rarity = -np.log(sums / total)
        enrolled = rng.multinomial(rivals, self.kinds.reference_shares) / rivals
        rarity_of_levels = -np.log(enrolled @ self.by_reference)
        levels = np.empty(rarity.shape)
        for each in np.unique(kind):
            levels[kind == each] = np.interp(rarity[kind == each], rarity_of_levels[each], _LEVELS)
        return levels

    def pilot(self, searches: int, rivals: int) -> KnownPilot:
        rng = self.rng
        shares = self.kinds.probe_shares
        every_kind = np.arange(_PROBE_KINDS)[:, None]
        kind = rng.choice(_PROBE_KINDS, searches, p=shares)
        top = self._reported(self._best_impostors(kind, rivals))
        genuine = self._reported(self._mates(kind, self.reach))
        larger = larger_galleries(rivals, rng.log_uniform(20, 3000))
        log_first = np.log1p(-self._match_chance(genuine, kind))
        population = self._reported(self._mates(every_kind.repeat(_MATES_PER_KIND, 1), self.reach))

        # From far rarer than the pilot can show, to several impostors in each search.
        expected = np.geomspace(3e-5, 3 * searches, THRESHOLDS) * rng.log_uniform(0.5, 2)
        rarity_of_levels = -np.log(shares @ np.exp(self.log_survival))
        thresholds = np.interp(np.log(searches * rivals / expected), rarity_of_levels, _LEVELS)
        thresholds = self._reported(thresholds)
        chance = self._match_chance(thresholds, every_kind)
        alarm = -np.expm1(np.log1p(-chance)[..., None] * larger)
        return KnownPilot(
            genuine=self._scores(genuine),
            top=self._scores(top),
            rivals=rivals,
            beaten_by=(top >= genuine[:, None]).sum(axis=1),
            larger_rivals=larger,
            stays_first=np.exp(log_first[:, None] * (larger - rivals)),
            population_rate=self._population_rate(population, larger),
            thresholds=self._scores(thresholds),
            fpir=np.tensordot(shares, alarm, 1),
            fmr=shares @ chance,
            match_chance=chance,
            kind=kind,
        )


def integrated_pilots(seed: int) -> Iterator[KnownPilot]:
    """Three pilots of one random matcher, from small to many thousands of people."""
    rng = Random(np.random.PCG64([1, seed]))
    matcher = _Matcher(rng)
    yield matcher.pilot(*random_design(rng, (50, 3000), (15, 1000)))
    people = rng.log_integer(200, 4000)
    yield matcher.pilot(people, people - 1)
    yield matcher.pilot(*random_design(rng, (400, 12_000), (200, 60_000)))
