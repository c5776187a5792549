"""The hazard model: how each search's impostor scores thin out, learnt from all searches.

A search's few best impostors (the events) are taken as lifetimes on the exponential scale, which
start at its next best impostor (the anchor). Their hazard is

    h(z) = frailty * exp(coefficients . covariates(z)) / unit,

where each search has its own frailty, from a gamma distribution with a mean of 1.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import gammaln, ndtri

from dperf._typing import FloatArray, IntArray
from dperf.prediction.tail_model.censoring import impute_capped_impostors, winsorise_stray_scores
from dperf.prediction.tail_model.pool import modelled_top_k
from dperf.prediction.tail_model.pooled_tail import PooledTail, Ties

_FRAILTY_SHAPE_GRID = np.geomspace(2, 200, 12)
_FIRST_FRAILTY_SHAPE = 30.0
_INTERCEPT_RIDGE = 0.1
_NEWTON_STEPS = 6
_MAX_NEWTON_CHANGE = 1.5
_COLUMNS_IN_CACHE = 8192


@dataclass(frozen=True)
class HazardDesign:
    """The choices in a fit of the hazard.

    Attributes:
        events: How many impostors of a search are lifetimes. Those below only describe the search.
        ridge: The penalty on the squared coefficients.
        extra_genuine_terms: Whether the genuine score may also change the hazard far out.
    """

    events: int
    ridge: float
    extra_genuine_terms: bool


# The first varies less between tests, and the second follows a matcher's oddities better.
STABLE = HazardDesign(events=10, ridge=15.0, extra_genuine_terms=False)
FLEXIBLE = HazardDesign(events=5, ridge=5.0, extra_genuine_terms=True)


def _gauss_legendre(count: int) -> tuple[FloatArray, FloatArray]:
    """The nodes and weights of a quadrature rule on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


_RULE_BETWEEN_EVENTS = _gauss_legendre(2)
_RULE_FROM_ANCHOR = _gauss_legendre(6)


def normal_scores(values: FloatArray) -> FloatArray:
    """The normal quantile of each value's rank. Equal values share their middle rank."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    middle_ranks = np.cumsum(counts) - counts / 2
    return np.asarray(ndtri(middle_ranks / len(values))[index])


@dataclass(frozen=True)
class HazardModel:
    """The searches' best impostors, and the hazard that `fit` finds for them.

    Attributes:
        scores: The impostors over (searches, top_k), best first, with ties broken and caps undone.
        ties: How the ties were broken.
        pool: The distribution of all `scores`, which defines the exponential scale.
        impostor_z: `scores` on that scale.
        genuine_z: The genuine scores on that scale.
        rivals: How many rivals each search met.
        design: The choices in the fit.
        coefficients: The coefficient of each covariate in the log hazard, by name.
        frailty_shape: The shape of the gamma frailty. It is large when the covariates explain all.
        exposure: Each search's cumulative hazard at a frailty of 1, summed over its events.
    """

    scores: FloatArray
    ties: Ties
    pool: PooledTail
    impostor_z: FloatArray
    genuine_z: FloatArray
    rivals: IntArray
    design: HazardDesign = STABLE
    coefficients: dict[str, float] = field(default_factory=dict)
    frailty_shape: float = 0.0
    exposure: FloatArray = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def fit(
        cls,
        top: FloatArray,
        rivals: IntArray,
        genuine: FloatArray,
        rng: np.random.Generator,
        *,
        cap: float,
    ) -> "HazardModel":
        """Pool the best impostors, and fit the hazard with the `STABLE` design.

        Args:
            top: Each search's impostors, best first.
            rivals: How many rivals each search met.
            genuine: Each search's genuine score.
            rng: Breaks the ties.
            cap: The score at which the matcher's scores stop, or infinity.
        """
        top = winsorise_stray_scores(top[:, : modelled_top_k(rivals)])
        ties = Ties.of(top)
        scores = impute_capped_impostors(ties.spread(top, rng), top == cap, cap)
        pool = PooledTail.fit(scores)
        genuine_z = pool.to_exponential(genuine)
        return cls(scores, ties, pool, pool.to_exponential(scores), genuine_z, rivals)._fitted()

    def refitted(self, design: HazardDesign) -> "HazardModel":
        """The same scores, fitted with another design."""
        return replace(self, design=design)._fitted()

    def cumulative_hazard(self, z: FloatArray) -> FloatArray:
        """Each search's hazard integrated from its anchor up to its `z`, at a frailty of 1."""
        nodes, weights = _RULE_FROM_ANCHOR
        width = (z - self.anchor).clip(min=0)
        covariates = self._covariates(self.anchor[:, None] + width[:, None] * nodes)
        coefficients = np.array([self.coefficients[name] for name in covariates], np.float32)
        log_hazard = np.tensordot(coefficients, _stacked(covariates), 1)
        return np.asarray(np.exp(log_hazard.clip(max=20)) @ weights * width / self.unit)

    def log_rarity(self, z: FloatArray) -> FloatArray:
        """-ln(how many of as many new rivals as were tested would reach each search's `z`).

        Averaged over the frailty's posterior, the chance that an impostor above the anchor goes on
        to reach z is (1 + cumulative hazard / posterior rate) ^ -(posterior shape).
        """
        relative_hazard = self.cumulative_hazard(z) / self.posterior_rate
        log_survival = -self.posterior_shape * np.log1p(relative_hazard)
        log_rarity = -log_survival - np.log(self.expected_above_anchor)
        return np.asarray(log_rarity.clip(max=40))

    @property
    def posterior_shape(self) -> float:
        """The shape of the gamma posterior of each search's frailty."""
        return self.frailty_shape + self.events

    @property
    def posterior_rate(self) -> FloatArray:
        """The rate of the gamma posterior of each search's frailty."""
        return self.frailty_shape + self.exposure

    @property
    def events(self) -> int:
        """How many impostors of each search are lifetimes: fewer than designed in short rows."""
        top_k = self.impostor_z.shape[1]
        return min(self.design.events, max(top_k - 4, 1), top_k - 1)

    @property
    def anchor(self) -> FloatArray:
        """Where each search's lifetimes start: its best impostor that is not an event."""
        return self.impostor_z[:, self.events]

    @property
    def expected_above_anchor(self) -> float:
        """How many of as many new rivals as were tested would pass a search's anchor."""
        return self.events + 0.3

    @cached_property
    def unit(self) -> float:
        """The mean height of an event above its anchor."""
        heights = self.impostor_z[:, : self.events] - self.anchor[:, None]
        return max(float(heights.mean()), 1e-6) if heights.any() else 1.0

    @cached_property
    def search_covariates(self) -> dict[str, FloatArray]:
        """What describes a search apart from its events, each centred on 0 over the searches.

        `level` is how high its anchor is, `spread` is the log of the summed normalised spacings
        below the anchor, and `genuine` is how high its genuine score is.
        """
        below_events = self.impostor_z[:, self.events :]
        ranks = self.events + np.arange(1, below_events.shape[1])
        total_spacing = -np.diff(below_events, axis=1) @ ranks + 1e-6
        log_spacing = np.log(total_spacing + 0.05 * total_spacing.mean())
        return {
            "level": normal_scores(self.anchor),
            "spread": log_spacing - log_spacing.mean(),
            "genuine": normal_scores(self.genuine_z),
        }

    def _covariates(self, z: FloatArray) -> dict[str, FloatArray]:
        """The terms of the log hazard at `z`, which is over (searches, points of each search).

        Every term levels off, so that far out a search's hazard is a multiple of the pool's.
        They are in single precision for speed.
        """
        # Where z lies among the best impostors of all searches, in standard deviations.
        best = self.impostor_z[:, 0]
        place = ((z - best.mean()) / best.std().clip(min=0.05)).astype(np.float32)
        far_tail = np.tanh(place - 1)
        # Where z lies in its own search: nearness falls from 1 at the anchor towards 0.
        nearness = 1 / (1 + ((z - self.anchor[:, None]) / self.unit).astype(np.float32))
        height = 2 - 2 * nearness
        log_rivals = np.log1p(self.rivals)
        search = {
            name: values[:, None].astype(np.float32)
            for name, values in self.search_covariates.items()
        }
        covariates = {
            "intercept": np.ones(1),
            "place_in_pool": 2 * np.tanh(place / 3),
            "near_tail": np.tanh(place + 1),
            "far_tail": far_tail,
            "height": height,
            "near_anchor": nearness**2,
            "level_tanh": np.tanh(search["level"]),
            "level_squared": _soft_square(search["level"]),
            "log_rivals": (log_rivals - log_rivals.mean())[:, None],
            **search,
            **{f"{name}_x_height": values * height for name, values in search.items()},
        }

        # In some geometries, impostors thin out faster near the mate.
        distance_to_mate = ((self.genuine_z[:, None] - z) / self.unit).astype(np.float32)
        below_mate = np.tanh(distance_to_mate / 3)
        near_mate = 1 / (1 + (distance_to_mate / 2) ** 2)
        covariates |= {"below_mate": below_mate, "near_mate": near_mate}
        if self.design.extra_genuine_terms:
            genuine_squared = _soft_square(search["genuine"])
            covariates |= {
                "genuine_squared": genuine_squared,
                "genuine_squared_x_height": genuine_squared * height,
                "genuine_tanh_x_height": np.tanh(search["genuine"]) * height,
                "below_mate_x_far_tail": below_mate * (far_tail + 1),
                "near_mate_x_far_tail": near_mate * (far_tail + 1),
            }
        return covariates

    def _quadrature(self) -> tuple[FloatArray, FloatArray]:
        """Nodes and weights, over (searches, nodes), that integrate a hazard to the exposure.

        Between a search's jth best impostor and the next one down, j lifetimes are at risk.
        """
        nodes, weights = _RULE_BETWEEN_EVENTS
        start = self.impostor_z[:, 1 : self.events + 1]
        width = self.impostor_z[:, : self.events] - start
        time_at_risk = width * np.arange(1, self.events + 1) / self.unit
        shape = (len(start), self.events * len(nodes))
        z = start[..., None] + width[..., None] * nodes
        return z.reshape(shape), (time_at_risk[..., None] * weights).reshape(shape)

    def _fitted(self) -> "HazardModel":
        """Fit by Newton's method on the ridge-penalised likelihood, the frailty integrated out.

        With k events and a frailty shape a, a search adds to the log likelihood

            (the sum of the log hazard over its events) - (a + k) ln(a + exposure) + a constant.
        """
        events = self.events
        nodes, time_at_risk = self._quadrature()
        at_nodes = _stacked(self._covariates(nodes))  # over (covariates, searches, nodes)
        design_matrix = at_nodes.reshape(len(at_nodes), nodes.size)

        def expected_events(coefficients: FloatArray) -> FloatArray:
            hazard = np.exp(coefficients.astype(np.float32) @ design_matrix).reshape(nodes.shape)
            return np.asarray(time_at_risk * hazard, np.float32)

        at_events = self._covariates(self.impostor_z[:, :events])
        names = list(at_events)
        observed_totals = _stacked(at_events).sum(axis=(1, 2), dtype=float)
        del at_events  # it is large in a test of many searches
        ridge = np.full(len(names), self.design.ridge)
        ridge[names.index("intercept")] = _INTERCEPT_RIDGE

        coefficients = np.zeros(len(names))
        shape = _FIRST_FRAILTY_SHAPE
        for step in range(_NEWTON_STEPS):
            expected = expected_events(coefficients)
            exposure = expected.sum(axis=1, dtype=float)
            if step >= _NEWTON_STEPS // 2:  # once the coefficients have settled
                shape = _estimate_frailty_shape(exposure, events)
            frailty = (shape + events) / (shape + exposure)  # each search's posterior mean

            exposure_gradient = np.einsum("cij,ij->ci", at_nodes, expected)
            gradient = observed_totals - exposure_gradient @ frailty - ridge * coefficients
            node_weights = (expected * frailty[:, None]).astype(np.float32).ravel()
            if_frailty_known = _weighted_gram_matrix(design_matrix, node_weights)
            lost_to_frailty = (
                exposure_gradient * frailty / (shape + exposure)
            ) @ exposure_gradient.T
            information = if_frailty_known - lost_to_frailty + np.diag(ridge)

            change = np.linalg.solve(information, gradient)
            coefficients += change / max(1, np.abs(change).max() / _MAX_NEWTON_CHANGE)
        return replace(
            self,
            coefficients=dict(zip(names, coefficients.tolist(), strict=True)),
            frailty_shape=shape,
            exposure=expected_events(coefficients).sum(axis=1, dtype=float),
        )


def _soft_square(values: FloatArray) -> FloatArray:
    """Like a square near 0 and linear far out, with a mean of about 0 over normal scores."""
    return np.asarray(np.hypot(1, values) - 1.35)


def _stacked(covariates: dict[str, FloatArray]) -> FloatArray:
    """One array over (covariates, searches, points)."""
    return np.stack(np.broadcast_arrays(*covariates.values()), dtype=np.float32)


def _weighted_gram_matrix(matrix: FloatArray, weights: FloatArray) -> FloatArray:
    """(matrix * weights) @ matrix.T, in pieces that stay in a processor's cache."""
    total = np.zeros((len(matrix), len(matrix)))
    for start in range(0, len(weights), _COLUMNS_IN_CACHE):
        columns = slice(start, start + _COLUMNS_IN_CACHE)
        piece = matrix[:, columns]
        total += (piece * weights[columns]) @ piece.T
    return total


def _estimate_frailty_shape(exposure: FloatArray, events: int) -> float:
    """The posterior mean of the shape a, on a log scale, over a grid.

    A search with k events has the likelihood a^a Gamma(a + k) / (Gamma(a) (a + exposure)^(a + k)).
    """
    shapes = _FRAILTY_SHAPE_GRID
    log_constant = gammaln(shapes + events) - gammaln(shapes) + shapes * np.log(shapes)
    log_likelihood = len(exposure) * log_constant
    log_likelihood -= (shapes + events) * np.log(shapes[:, None] + exposure).sum(axis=1)
    weights = np.exp(log_likelihood - log_likelihood.max())
    return float(np.exp(np.average(np.log(shapes), weights=weights)))
