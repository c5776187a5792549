"""How each search's impostor scores thin out, learnt from all searches at once.

A search's few best impostors are taken as lifetimes that start at the next best, its anchor. Their
hazard is log-linear in what is known of the search, times a gamma frailty of its own.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import gammaln, ndtri

from dperf._typing import FloatArray, IntArray
from dperf.prediction.tail_model.censoring import uncapped_impostors
from dperf.prediction.tail_model.pooled_tail import PooledTail, Ties, fit_for_pooling

DEPTH = 20  # impostors used of each search
_FRAILTY_SHAPES = np.geomspace(2, 200, 12)
_STEPS = 6
_PIECE = 8192


@dataclass(frozen=True)
class HazardDesign:
    events: int  # impostors whose hazard is fitted; those below only describe the search
    ridge: float
    detailed: bool  # whether the genuine score may bend the hazard far out


# The first varies less between pilots, and the second follows a matcher's oddities better.
STEADY, DETAILED = HazardDesign(10, 15.0, False), HazardDesign(5, 5.0, True)


def _gauss_legendre(count: int) -> tuple[FloatArray, FloatArray]:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


_SHORT, _LONG = _gauss_legendre(2), _gauss_legendre(6)


def _curved(values: FloatArray) -> FloatArray:
    """Like a square near 0, with a mean of about 0 over normal scores."""
    return np.asarray(np.hypot(1, values) - 1.35)


def normal_scores(values: FloatArray) -> FloatArray:
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(ndtri((np.cumsum(counts) - counts / 2) / len(values))[index])


@dataclass(frozen=True)
class Tails:
    """The searches' best impostors on the pooled scale, and the hazard fitted to them."""

    scores: FloatArray  # (searches, depth), untied, in the matcher's units
    ties: Ties
    pool: PooledTail
    points: FloatArray  # their rarity in the pool
    mate: FloatArray | None  # the rarity of the genuine scores
    rivals: IntArray
    design: HazardDesign = STEADY
    coefficients: FloatArray = field(default_factory=lambda: np.zeros(0))
    frailty: float = 0.0  # the gamma's shape: large when the covariates explain all
    # Each search's cumulative hazard, summed over its events.
    exposure: FloatArray = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def fit(
        cls,
        top: FloatArray,
        rivals: IntArray,
        genuine: FloatArray | None,
        rng: np.random.Generator,
        *,
        cap: float = np.inf,
    ) -> "Tails":
        """`top` holds impostors, best first. Without `genuine`, the model ignores the mates."""
        usual = int(np.median(rivals))
        top = fit_for_pooling(top[:, : max(min(DEPTH, usual * 3 // 4), min(usual, 4), 1)])
        ties = Ties.of(top)
        scores = uncapped_impostors(ties.spread(top, rng), top == cap, cap)
        pool = PooledTail.fit(scores)
        mate = None if genuine is None else pool.rarity(genuine)
        return cls(scores, ties, pool, pool.rarity(scores), mate, rivals)._fitted()

    def refitted(self, design: HazardDesign) -> "Tails":
        return replace(self, design=design)._fitted()

    @property
    def events(self) -> int:
        depth = self.points.shape[1]
        return min(self.design.events, max(depth - 4, 1), depth - 1)

    @property
    def anchor(self) -> FloatArray:
        return self.points[:, self.events]

    @cached_property
    def unit(self) -> float:
        """The mean height of an event above its anchor."""
        heights = self.points[:, : self.events] - self.anchor[:, None]
        return max(float(heights.mean()), 1e-6) if heights.any() else 1.0

    @cached_property
    def gaps(self) -> FloatArray:
        """Gaps between scores, times their order: in an exponential tail all are alike."""
        gaps = -np.diff(self.scores, axis=1) * np.arange(1, self.scores.shape[1])
        return gaps if gaps.any() else np.ones((len(gaps), 1))

    @cached_property
    def spacing(self) -> FloatArray:
        """Each search's scale in the matcher's units."""
        return np.asarray(self.gaps.mean(axis=1) + 0.1 * self.gaps.mean())

    @property
    def signs(self) -> dict[str, float]:
        """Signs of how well the far tail is known, and of how unevenly it falls on searches."""
        gaps = self.gaps / self.spacing[:, None]
        upper = gaps[:, 1:4] if gaps.shape[1] > 1 else gaps
        lower = gaps[:, gaps.shape[1] // 2 :]
        found = {
            "searches": np.log(len(gaps)),
            "shape": self.pool.extremes.shape,
            "frailty": np.log(self.frailty),
            "levels": np.log(self.anchor.std() / self.unit + 0.05),
            "stretch": np.log((upper.mean() + 0.01) / (lower.mean() + 0.01)),
            "outliers": np.log((gaps[:, 0].std() + 0.01) / (gaps[:, 0].mean() + 0.01)),
        }
        return {name: float(value) for name, value in found.items()}

    @cached_property
    def traits(self) -> list[FloatArray]:
        """Level and spacing below the anchor, and the genuine score."""
        lower = self.points[:, self.events :]
        gaps = -np.diff(lower, axis=1) @ (self.events + np.arange(1, lower.shape[1])) + 1e-6
        spacing = np.log(gaps + 0.05 * gaps.mean())
        traits = [normal_scores(self.anchor), spacing - spacing.mean()]
        return traits if self.mate is None else [*traits, normal_scores(self.mate)]

    def _covariates(self, points: FloatArray) -> FloatArray:
        """Over (covariates, searches, points of each search), in single precision for speed.

        Every term levels off, so that far out a search's hazard is a multiple of the pool's.
        """
        best, length = self.points[:, 0], np.log1p(self.rivals)
        place = ((points - best.mean()) / best.std().clip(min=0.05)).astype(np.float32)
        nearness = 1 / (1 + ((points - self.anchor[:, None]) / self.unit).astype(np.float32))
        height, far = 2 - 2 * nearness, np.tanh(place - 1)
        traits = [trait[:, None].astype(np.float32) for trait in self.traits]
        terms = [np.ones(1), 2 * np.tanh(place / 3), np.tanh(place + 1), far, height, nearness**2]
        terms += [np.tanh(traits[0]), _curved(traits[0]), (length - length.mean())[:, None]]
        terms += [*traits, *(trait * height for trait in traits)]
        if self.mate is not None:  # impostors thin out faster near the mate in some geometries
            short = ((self.mate[:, None] - points) / self.unit).astype(np.float32)
            near_mate = [np.tanh(short / 3), 1 / (1 + (short / 2) ** 2)]
            terms += near_mate
            if self.design.detailed:
                genuine = traits[2]
                terms += [_curved(genuine), _curved(genuine) * height, np.tanh(genuine) * height]
                terms += [term * (far + 1) for term in near_mate]
        return np.stack(np.broadcast_arrays(*terms), dtype=np.float32)

    def _fitted(self) -> "Tails":
        """Newton's method on the penalised likelihood, with the frailty integrated out."""
        events, (nodes, weights) = self.events, _SHORT
        start = self.points[:, 1 : events + 1]
        width = self.points[:, :events] - start
        shape = len(start), events * len(nodes)
        terms = self._covariates((start[..., None] + width[..., None] * nodes).reshape(shape))
        at_risk = (width * np.arange(1, events + 1) / self.unit)[..., None] * weights
        at_risk, flat = at_risk.reshape(shape), terms.reshape(len(terms), at_risk.size)

        def hazards(coefficients: FloatArray) -> FloatArray:
            relative = np.exp(coefficients.astype(np.float32) @ flat).reshape(shape)
            return np.asarray(at_risk * relative, np.float32)

        seen = self._covariates(self.points[:, :events]).sum(axis=(1, 2), dtype=float)
        penalty = np.full(len(terms), self.design.ridge)
        penalty[0] = 0.1
        found, frailty = np.zeros(len(terms)), 30.0
        for step in range(_STEPS):
            hazard = hazards(found)
            exposure = hazard.sum(axis=1, dtype=float)
            if step >= _STEPS // 2:
                frailty = _frailty_shape(exposure, events)
            own = (frailty + events) / (frailty + exposure)
            squares = _weighted_squares(flat, (hazard * own[:, None]).astype(np.float32).ravel())
            sums = np.einsum("cij,ij->ci", terms, hazard)
            curvature = squares - (sums * own / (frailty + exposure)) @ sums.T
            slope = seen - sums @ own - penalty * found
            change = np.linalg.solve(curvature + np.diag(penalty), slope)
            found += change / max(1, np.abs(change).max() / 1.5)
        exposure = hazards(found).sum(axis=1, dtype=float)
        return replace(self, coefficients=found, frailty=frailty, exposure=exposure)

    def hazard_to(self, points: FloatArray) -> FloatArray:
        """Each search's cumulative hazard from its anchor up to its point, at a frailty of 1."""
        (nodes, weights), width = _LONG, (points - self.anchor).clip(min=0)
        terms = self._covariates(self.anchor[:, None] + width[:, None] * nodes)
        hazard = np.exp(np.tensordot(self.coefficients.astype(np.float32), terms, 1).clip(max=20))
        return np.asarray(hazard @ weights * width / self.unit)

    @property
    def at_anchor(self) -> float:
        """How many impostors of a search are expected above its anchor."""
        return self.events + 0.3

    def depth(self, points: FloatArray) -> FloatArray:
        """-ln(how many of as many new rivals as were tested would reach each search's point)."""
        relative = self.hazard_to(points) / (self.frailty + self.exposure)
        depth = (self.frailty + self.events) * np.log1p(relative) - np.log(self.at_anchor)
        return np.asarray(depth.clip(max=40))


def _weighted_squares(terms: FloatArray, weights: FloatArray) -> FloatArray:
    """(terms * weights) @ terms.T, in pieces that stay in a processor's cache."""
    total = np.zeros((len(terms), len(terms)))
    for start in range(0, len(weights), _PIECE):
        piece = terms[:, start : start + _PIECE]
        total += (piece * weights[start : start + _PIECE]) @ piece.T
    return total


def _frailty_shape(exposure: FloatArray, events: int) -> float:
    """The posterior mean, on a log scale."""
    shapes = _FRAILTY_SHAPES
    fits = len(exposure) * (gammaln(shapes + events) - gammaln(shapes) + shapes * np.log(shapes))
    fits -= (shapes + events) * np.log(shapes[:, None] + exposure).sum(axis=1)
    return float(np.exp(np.average(np.log(shapes), weights=np.exp(fits - fits.max()))))
