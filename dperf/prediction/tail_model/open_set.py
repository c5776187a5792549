"""FPIR at any gallery size and threshold.

A search whose best impostor reaches the threshold stays a false alarm. How many such impostors the
others would meet, and how unevenly, comes from the pooled tail and a learnt correction.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import ndtri

from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.formatting import counted
from dperf.measure.intervals import Bounds, rate_interval
from dperf.measure.open_set import fpir_source
from dperf.measure.ranks import rank_probability
from dperf.prediction.method import UNLIMITED
from dperf.prediction.published.neighbours import TOLERANCE
from dperf.prediction.tail_model.censoring import cap_of, telling_mates
from dperf.prediction.tail_model.closed_set import reach
from dperf.prediction.tail_model.features import of_thresholds
from dperf.prediction.tail_model.hazard import DEPTH, Tails
from dperf.prediction.tail_model.networks import constants, corrections
from dperf.prediction.validation import MIN_GALLERY, MIN_PEOPLE
from dperf.scan.identification.summary import Trials

# Chosen, not fitted: an error for each e-fold of extrapolation, as a real matcher is like none of
# those on which the networks learnt their own error.
_UNFAMILIAR = 0.05
_PAST_POOL = np.geomspace(3.5, 45, 24)


def added_alarms(log_mean: Any, new: Any, log_shape: Any, tilt: Any, xp: ModuleType = np) -> Any:
    """-ln P(no alarm among `new` times the tested rivals), in Hougaard's family of frailties.

    The mean number of alarms is gamma over searches at a low `tilt`, and more skewed above.
    """
    shape, power = xp.exp(log_shape.clip(-6, 6)), 0.02 + 0.48 * (1 + xp.tanh(tilt / 2 - 0.75))
    relative = xp.exp(log_mean.clip(-80, 10)) * new / shape
    return shape / power * xp.expm1(power * xp.log1p(relative))


@dataclass(frozen=True)
class FalseAlarms:
    trials: Trials  # the searches without a mate, or with the mate taken out
    tails: Tails
    grid: FloatArray  # rarities at which the model is evaluated
    law: FloatArray  # there, the log mean, log shape and tilt of `added_alarms`
    spread: FloatArray  # and the standard error of its log
    cap: float  # one that mates and impostors both reach, or infinity

    @classmethod
    def fit(cls, trials: Trials, genuine: FloatArray, rng: np.random.Generator) -> "FalseAlarms":
        """`genuine` may come from other searches, or be empty."""
        cap = cap_of(genuine)
        cap = cap if (trials.top[:, 0] == cap).any() else np.inf
        tails = Tails.fit(trials.top[:, :DEPTH], trials.rivals, None, rng, cap=cap)
        genuine = telling_mates(genuine, cap)
        last = np.log(tails.pool.size)
        grid = np.append(np.linspace(tails.points[:, 0].min(), last + 3, 64), last + _PAST_POOL)
        expected, signs = of_thresholds(tails, genuine, tails.pool.score(grid))
        shift, log_shape, tilt, log_spread = corrections("alarms", signs)
        # The correction fades at the end of the scale, so that some threshold keeps any target.
        shift = shift.clip(max=(tails.pool.rarity(np.array(np.inf)) - grid) / 2)
        spread = constants()["errors"]["alarms"] * np.exp(log_spread)
        return cls(trials, tails, grid, np.array([expected + shift, log_shape, tilt]), spread, cap)

    def at_size(self, rivals: int) -> "AlarmCurve":
        tested, counts = np.unique(self.trials.rivals, return_counts=True)
        new = (rivals - tested).clip(min=0) / self.trials.rivals.mean()
        log_mean, log_shape, tilt = self.law[..., None]
        added = added_alarms(log_mean, new, log_shape, tilt)
        chance = -np.expm1(-added) @ counts / counts.sum()
        spread = np.hypot(self.spread, _UNFAMILIAR * reach(self.trials, rivals + 1))
        return AlarmCurve(self, rivals, -np.log1p(-chance.clip(max=1 - 1e-12)), spread)


@dataclass(frozen=True)
class AlarmCurve:
    """FPIR against the threshold, for searches that meet so many rivals."""

    model: FalseAlarms
    rivals: int
    added: FloatArray  # over the model's grid: -ln P(the new rivals raise no alarm)
    spread: FloatArray  # the standard error of its log

    def _rarity(self, threshold: float) -> float:
        tails = self.model.tails
        return float(tails.pool.rarity(tails.ties.cleared(np.array(threshold))))

    def _measured(self, threshold: float, *, unseen: bool = False) -> FloatArray:
        """Each search's exact chance of an alarm among its own rivals."""
        trials = self.model.trials
        alarmed = np.flatnonzero(trials.top[:, 0] >= np.float64(threshold))
        chance = np.zeros(len(trials))
        chance[alarmed] = 1
        rows = alarmed[trials.rivals[alarmed] > self.rivals]
        counts = _reaching(trials.top, rows, threshold)
        if unseen:  # impostors too far down to have been kept might all reach it
            counts = np.where(counts == trials.top.shape[1], trials.rivals[rows], counts)
        spared = rank_probability(
            trials.rivals[rows], counts, rivals=self.rivals, ranks=np.ones(1, int)
        )
        chance[rows] -= spared[:, 0]
        return chance

    def _chances(self, threshold: float, errors: float = 0) -> FloatArray:
        measured = self._measured(threshold)
        if threshold > self.model.cap or not self.added.any():
            return measured
        log_added = np.log(self.added + 1e-300) + errors * self.spread
        falling = np.maximum.accumulate(log_added[::-1])[::-1]
        added = np.exp(np.interp(self._rarity(threshold), self.model.grid, falling).clip(max=10))
        return np.asarray(measured - (1 - measured) * np.expm1(-added))

    def fpir(self, threshold: float) -> float:
        return float(self._chances(threshold).mean())

    def require_known(self, threshold: float) -> None:
        if (self._measured(threshold, unseen=True) - self._measured(threshold)).mean() > TOLERANCE:
            raise DperfError(
                f"FPIR among {self.rivals:,} rivals needs more of each search than the "
                f"{self.model.trials.top.shape[1]:,} best impostors that are kept. Ask for a "
                "larger gallery, a lower FPIR or a stricter threshold."
            )

    def interval(self, threshold: float, level: float) -> Bounds:
        """The errors from the choice of people and from extrapolating add in quadrature."""
        errors, chances = float(ndtri((1 + level) / 2)), self._chances(threshold)
        low, high = rate_interval(
            chances, self.model.trials.person, level, seen=self._measured(threshold)
        )
        least, most = (self._chances(threshold, each).mean() for each in (-errors, errors))
        bounds = widened(chances.mean(), (low, high), (least, most))
        return float(bounds[0]), float(bounds[1])

    def threshold(self, target: float, errors: float = 0) -> float:
        """The most lenient that keeps the target, if the model is off by so many `errors`."""
        dtype = self.model.trials.top.dtype
        bits = np.dtype(f"i{dtype.itemsize}")

        def score(place: int) -> float:
            """Floats in order, as integers."""
            return float(np.copysign(np.array(abs(place), bits).view(dtype), place))

        high = int(np.array(np.finfo(dtype).max).view(bits))
        low = -high
        while high - low > 1:
            middle = (low + high) // 2
            keeps = self._chances(score(middle), errors).mean() <= target
            low, high = (low, middle) if keeps else (middle, high)
        return score(high)


def widened(rate: Any, sampling: tuple[Any, Any], model: tuple[Any, Any]) -> tuple[Any, Any]:
    """Two pairs of bounds, added in quadrature. Below the rate, that is on a log scale."""
    logs = [np.log(np.maximum(each, 1e-30)) for each in (rate, sampling[0], model[0])]
    low = rate * np.exp(-np.hypot(logs[0] - logs[1], logs[0] - logs[2]))
    return low, np.minimum(1, rate + np.hypot(sampling[1] - rate, model[1] - rate))


def _reaching(top: FloatArray, rows: IntArray, threshold: float) -> IntArray:
    """How many of each row's falling scores reach the threshold, given that the first does."""
    low, size = np.zeros(len(rows), np.int64), top.shape[1]
    while size > 1 and len(rows):
        half = size // 2
        low += half * (top[rows, low + half] >= np.float64(threshold))
        size -= half
    return low + 1


def unmated_reach(trials: Trials) -> int:
    """The largest gallery for which the searches without a mate serve alone."""
    if not len(unmated := trials.unmated):
        return 0
    enough = unmated[unmated.rivals - unmated.failed >= MIN_GALLERY].people >= MIN_PEOPLE
    if enough or _plainly_louder(unmated, trials.mated):
        return UNLIMITED
    return int(min(trials.mated.rivals.max(), unmated.rivals.min())) + 1


def _plainly_louder(unmated: Trials, mated: Trials) -> bool:
    """Mann and Whitney's test of their best impostors, by person, at three standard errors."""
    rising = np.sort(mated.top[:, 0])
    places = [np.searchsorted(rising, unmated.top[:, 0], side) for side in ("left", "right")]
    error = np.sqrt((1 / unmated.people + 1 / mated.people) / 12)
    return bool(np.mean(places) / len(rising) > 0.5 + 3 * error)


def described_source(trials: Trials, largest_size: int) -> tuple[str, list[str]]:
    """The source in words, and a note if it is mixed."""
    reach = unmated_reach(trials)
    source, mated = fpir_source(mates_taken_out=not reach), fpir_source(mates_taken_out=True)
    if not 0 < reach < largest_size:
        return source, []
    people = counted(trials.unmated.people, "person", "people")
    note = (
        f"{people} searched without a mate, and extrapolating from such searches alone takes "
        f"{MIN_PEOPLE} people with at least {MIN_GALLERY} scores each. Past a gallery of "
        f"{reach:,}, FPIR also rests on the {mated}."
    )
    return f"{source} and {mated}", [note]
