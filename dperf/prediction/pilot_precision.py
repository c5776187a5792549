"""The widths of `predict`'s intervals after a pilot of another size.

Take a pilot in which P people search E enrolled, and a target FPIR f in a gallery of G. Each
interval adds some errors in quadrature, and each error is scaled from the pilot in hand:

- Sampling. FPIR and FNIR are shares of the P people, so each has a binomial error.
- Extrapolating the false alarms. The pilot sees about P E f / G impostor scores past the
  threshold, and the error depends on that count. The pilot in hand, with P0 and E0, sees as many
  for a gallery of G (P0 E0) / (P E), so its own error at that size stands for the design's.
- The threshold. That error, and the sampling error of the alarms that the pilot sees, leave the
  threshold in doubt. FNIR moves with it along the predicted curve of FNIR against FPIR.
- Extrapolating the ranks of the mates. It shrinks as the error of the false alarms does.
"""

from dataclasses import dataclass

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.measure.intervals import share_interval
from dperf.prediction.gallery import Estimate, PredictedGallery, two_sided_quantile
from dperf.prediction.modelled import ModelOptions
from dperf.prediction.tail_model.closed_set import combine_rate_bounds
from dperf.prediction.tail_model.open_set import combine_fpir_bounds
from dperf.prediction.tail_model.searches import Alarms, SearchModel

_TABULATED_SIZES = 14
# The factor by which these scalings typically miss FNIR's width, in benchmarks/pilot_promise.py.
_SCALING_ERROR = 1.5
# The log of FPIR over its target, at the points where the curve of FNIR is worked out.
_LOG_FPIR_STEPS = np.sinh(np.linspace(-3, 3, 25)) * 0.8
# The least gallery, over the tested one, whose errors are tabulated. Below it the tested rivals
# are much of the gallery, and `_tabulated` allows for those by itself.
_LEAST_EXTRAPOLATION = 2


@dataclass(frozen=True)
class PilotPrecision:
    """What the pilot in hand shows of the errors of any other. Pairs are (below, above).

    Attributes:
        gallery_size: G.
        target: f.
        level: The confidence level.
        threshold: The one for the target.
        fnir: The predicted FNIR, with its bounds.
        people: P0.
        comparisons: P0 E0.
        alarm_share: The people whose searches FPIR is from, over P0.
        log_sizes: The logs of some gallery sizes, in ascending order.
        fpir_errors: At each, how far the log of FPIR may be off for the rivals not yet seen.
        threshold_errors: At each, the same for the threshold, as a log of the predicted FPIR.
        fnir_curve: FNIR in the gallery of G, at `_LOG_FPIR_STEPS`.
        rank_errors: How far FNIR may be off through the ranks of the mates.
    """

    gallery_size: int
    target: float
    level: float
    threshold: float
    fnir: Estimate
    people: int
    comparisons: int
    alarm_share: float
    log_sizes: FloatArray
    fpir_errors: FloatArray
    threshold_errors: FloatArray
    fnir_curve: FloatArray
    rank_errors: FloatArray

    @classmethod
    def of(
        cls, model: SearchModel, *, options: ModelOptions, gallery_size: int, target: float
    ) -> "PilotPrecision":
        """Tabulate the errors of the pilot in hand."""
        assert options.level is not None
        quantile = two_sided_quantile(options.level)
        trials = model.trials
        gallery = PredictedGallery(model, gallery_size, options.level)
        threshold = gallery.threshold(target)
        fnir = gallery.fnir(threshold, gallery.threshold_range(target, threshold))
        hits = gallery.hits()
        targets = (target * np.exp(_LOG_FPIR_STEPS)).clip(max=0.99)

        mated = trials.mated
        enrolled = int(mated.rivals.min()) + 1
        smallest = _LEAST_EXTRAPOLATION * int(trials.rivals.max() + 1)
        sizes = np.geomspace(smallest, 100 * max(gallery_size, smallest), _TABULATED_SIZES).round()
        fpir_errors = []
        threshold_errors = []
        for size in sizes:
            alarms = model.alarms(gallery_size, rivals=int(size))
            share_unseen = 1 - enrolled / size
            fpir_error, threshold_error = _log_errors(alarms, target, quantile)
            fpir_errors.append(fpir_error / share_unseen)
            threshold_errors.append(threshold_error / share_unseen)

        rank_bounds = [hits.fnir(threshold, errors) for errors in (-quantile, quantile)]
        return cls(
            gallery_size=gallery_size,
            target=target,
            level=options.level,
            threshold=threshold,
            fnir=fnir,
            people=mated.people,
            comparisons=mated.people * enrolled,
            alarm_share=len(np.unique(trials.person[gallery.alarms.takes_part])) / mated.people,
            log_sizes=np.log(sizes),
            fpir_errors=np.transpose(fpir_errors),
            threshold_errors=np.transpose(threshold_errors),
            fnir_curve=np.array([hits.fnir(gallery.threshold(each)) for each in targets]),
            rank_errors=np.abs(np.array(rank_bounds) - fnir[0]),
        )

    def widths(self, probes: IntArray, enrolled: IntArray) -> dict[str, FloatArray]:
        """The result's widths for each design."""
        below, above = self._tabulated(self.fpir_errors, probes, enrolled)
        model = (self.target * np.exp(-below), (self.target * np.exp(above)).clip(max=1))
        sampling = share_interval(self.target, probes * self.alarm_share, self.level)
        fpir_low, fpir_high = combine_fpir_bounds(self.target, sampling, model)

        at_each_fnir = [self._fnir_width(fnir, probes, enrolled) for fnir in self.fnir]
        return {
            "fnir_width": at_each_fnir[0],
            "fnir_width_low": np.min(at_each_fnir, axis=0) / _SCALING_ERROR,
            "fnir_width_high": (np.max(at_each_fnir, axis=0) * _SCALING_ERROR).clip(max=1),
            "fpir_factor": fpir_high / fpir_low,
        }

    def _fnir_width(self, fnir: float, probes: IntArray, enrolled: IntArray) -> FloatArray:
        """If this is the true FNIR. The model's errors then grow in proportion to p (1 - p)."""
        predicted = self.fnir[0]
        # Half an error in the pilot keeps the proportion finite where it saw none.
        least_variance = 0.5 / self.people
        scale = (fnir * (1 - fnir) + least_variance) / (
            predicted * (1 - predicted) + least_variance
        )

        share_seen = (enrolled / self.gallery_size).clip(max=1)
        alarms_of_people = probes * self.alarm_share * self.target
        sampling_error = two_sided_quantile(self.level) * np.sqrt(share_seen / alarms_of_people)
        extrapolating = self._tabulated(self.threshold_errors, probes, enrolled)
        stricter, more_lenient = np.hypot(extrapolating, sampling_error)
        threshold_below = predicted - np.interp(more_lenient, _LOG_FPIR_STEPS, self.fnir_curve)
        threshold_above = np.interp(-stricter, _LOG_FPIR_STEPS, self.fnir_curve) - predicted

        error_in_hand = np.interp(
            np.log(self.gallery_size), self.log_sizes, self.threshold_errors[0]
        )
        shrinkage = extrapolating[0] / max(error_in_hand, 1e-9)
        below = scale * np.hypot(threshold_below, shrinkage * self.rank_errors[0])
        above = scale * np.hypot(threshold_above, shrinkage * self.rank_errors[1])

        sampling = share_interval(fnir, probes, self.level)
        low, high = combine_rate_bounds(fnir, sampling, (fnir - below, fnir + above))
        return np.asarray(high.clip(max=1) - low.clip(min=0))

    def _tabulated(self, errors: FloatArray, probes: IntArray, enrolled: IntArray) -> FloatArray:
        """A pair of errors for each design. They bear only on the rivals that it does not see."""
        log_comparisons = np.log(probes) + np.log(enrolled)
        log_like_size = np.log(self.gallery_size) + np.log(self.comparisons) - log_comparisons
        share_unseen = (1 - enrolled / self.gallery_size).clip(min=0)
        return np.array(
            [np.interp(log_like_size, self.log_sizes, side) * share_unseen for side in errors]
        )


def _log_errors(alarms: Alarms, target: float, quantile: float) -> tuple[FloatArray, FloatArray]:
    """The errors of extrapolating at a target, below and above: of FPIR, and of the threshold."""
    threshold = alarms.threshold(target)
    fpir_bounds = [alarms.fpir(threshold, errors) for errors in (-quantile, quantile)]
    at_other_thresholds = [
        alarms.fpir(alarms.threshold(target, errors)) for errors in (quantile, -quantile)
    ]
    least = target * np.exp(_LOG_FPIR_STEPS[0])  # where scores stop at a cap, FPIR falls to 0
    log_fpir = np.log(max(alarms.fpir(threshold), least))
    return (
        np.abs(np.log(np.maximum(fpir_bounds, least)) - log_fpir),
        np.abs(np.log(np.maximum(at_other_thresholds, least)) - log_fpir),
    )
