"""`predict(by=...)`: each group's errors at the shared threshold, and the customer's own mix."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.measure.intervals import Bounds, rate_interval
from dperf.messages import Note
from dperf.messages import bids as messages
from dperf.prediction.gallery import Estimate, PredictedGallery, two_sided_quantile


def check_group_options(
    by: str | None, reference_group: str | None, group_shares: Mapping[str, float] | None
) -> None:
    """Refuse what is wrong whatever the scores are."""
    for option, value in {"reference_group": reference_group, "group_shares": group_shares}.items():
        if by is None and value is not None:
            raise DperfError(messages.NEEDS_BY(option=option))
    if group_shares is None:
        return
    shares = list(group_shares.values()) if isinstance(group_shares, Mapping) else []
    are_numbers = all(isinstance(each, Real) and 0 <= float(each) < math.inf for each in shares)
    if not (are_numbers and sum(shares) > 0):
        raise DperfError(messages.BAD_GROUP_SHARES(given=group_shares))


@dataclass(frozen=True)
class SearchGroups:
    """The groups of the searches.

    Attributes:
        by: The attribute that defines them.
        names: Their names.
        of_search: Each search's position among the names.
        reference: The position of the group that the ratios divide by.
        shares: Each group's share of the customer's searches, if those were given.
    """

    by: str
    names: list[str]
    of_search: IntArray
    reference: int
    shares: FloatArray | None

    @classmethod
    def of(
        cls,
        by: str,
        names: list[str],
        of_search: IntArray,
        reference_group: str | None,
        group_shares: Mapping[str, float] | None,
    ) -> "SearchGroups":
        """With the user's options. The reference is by default the group with most searches."""

        def position(name: object) -> int:
            if str(name) not in names:
                raise DperfError(messages.NO_SUCH_GROUP(group=name, by=by, known=", ".join(names)))
            return names.index(str(name))

        reference = int(np.bincount(of_search).argmax())
        if reference_group is not None:
            reference = position(reference_group)
        if group_shares is None:
            return cls(by, names, of_search, reference, None)

        shares = np.full(len(names), np.nan)
        for name, share in group_shares.items():
            shares[position(name)] = share
        if np.isnan(shares).any():
            left_out = names[np.isnan(shares).argmax()]
            raise DperfError(messages.GROUP_WITHOUT_SHARE(group=left_out))
        return cls(by, names, of_search, reference, shares / shares.sum())

    @property
    def masks(self) -> list[BoolArray]:
        """Which searches are in each group."""
        return [self.of_search == position for position in range(len(self.names))]

    def weights(self, takes_part: BoolArray) -> FloatArray:
        """Each search's weight, so that those which take part have the customer's `shares`."""
        assert self.shares is not None
        searches = np.bincount(self.of_search[takes_part], minlength=len(self.names))
        is_untested = (searches == 0) & (self.shares > 0)
        if is_untested.any():
            raise DperfError(
                messages.SHARE_WITHOUT_SEARCHES(group=self.names[is_untested.argmax()])
            )
        return np.asarray((self.shares / searches.clip(min=1))[self.of_search])

    def settings(self) -> dict[str, object]:
        """What a result records of them."""
        return {
            "by": self.by,
            "reference_group": self.names[self.reference],
            "group_shares": self.shares,
        }

    def notes(self, fields: Mapping[str, AnyArray]) -> list[Note]:
        """What the reweighting covers, and why any group has no rate."""
        notes = [] if self.shares is None else [messages.REWEIGHTED(by=self.by)]
        rates = fields.keys() & {"group_fpir", "group_fnir", "given_group_fpir", "given_group_fnir"}
        if any(np.isnan(fields[name]).any() for name in rates):
            notes.append(messages.GROUP_WITHOUT_RATE())
        return notes


def group_estimates(
    gallery: PredictedGallery,
    grouping: SearchGroups,
    threshold: float,
    threshold_range: Bounds | None,
) -> dict[str, list[Estimate]]:
    """Each group's FPIR and FNIR at one threshold, and their ratios, by the fields' names."""
    alarms = gallery.alarms
    hits = gallery.hits()

    def false_alarms(standard_errors: float) -> FloatArray:
        return alarms.chances(threshold, standard_errors)

    def misses(standard_errors: float) -> FloatArray:
        return 1 - hits.chances(threshold, standard_errors)

    masks = grouping.masks
    return {
        "group_fpir": [gallery.group_fpir(threshold, threshold_range, group) for group in masks],
        "group_fnir": [gallery.fnir(threshold, threshold_range, group=group) for group in masks],
        "group_fpir_ratio": _ratios(false_alarms, alarms.takes_part, gallery, grouping),
        "group_fnir_ratio": _ratios(misses, hits.takes_part, gallery, grouping),
    }


def _ratios(
    chances: Callable[[float], FloatArray],
    takes_part: BoolArray,
    gallery: PredictedGallery,
    grouping: SearchGroups,
) -> list[Estimate]:
    """Each group's mean chance of an error over that of the reference group.

    The groups are different people, so on a log scale their sampling errors add in quadrature:
    the ratio is lowest where the group's rate is low and the reference's is high.

    Groups that are alike share the model's error, which then cancels. Where they differ, so may
    their tails, and the model understates how far. So with a ratio r, a share 1 - min(r, 1 / r) of
    each group's error of extrapolating counts as its own. The two then add in full, as the model
    draws the high group down and the low one up.
    """
    groups = [mask & takes_part for mask in grouping.masks]
    reference = grouping.reference

    def log_rates(each_search: FloatArray) -> FloatArray:
        rates = [each_search[group].mean() if group.any() else np.nan for group in groups]
        return np.asarray(np.log(np.array(rates)))

    # A rate of 0 has an infinite log, and a ratio to it has no value.
    with np.errstate(divide="ignore", invalid="ignore"):
        expected = chances(0)
        log_rate = log_rates(expected)
        log_ratio = log_rate - log_rate[reference]
        log_ratio[log_ratio == np.inf] = np.nan
        if gallery.level is None:
            return [(ratio,) for ratio in np.exp(log_ratio)]

        person = gallery.model.trials.person
        sampling = np.full((len(groups), 2), np.nan)
        for position, group in enumerate(groups):
            if group.any():
                sampling[position] = rate_interval(expected[group], person[group], gallery.level)
        log_low, log_high = np.log(sampling.T)
        below = log_rate - log_low
        above = log_high - log_rate

        quantile = two_sided_quantile(gallery.level)
        shifted = np.array([log_rates(chances(errors)) for errors in (-quantile, quantile)])
        shared_error = _largest_size(shifted - shifted[:, [reference]] - log_ratio)
        own_error = _largest_size(shifted - log_rate)
        share_own = -np.expm1(-np.abs(log_ratio))
        model = np.hypot(shared_error, share_own * (own_error + own_error[reference]))

        low = np.exp(log_ratio - np.sqrt(below**2 + above[reference] ** 2 + model**2))
        high = np.exp(log_ratio + np.sqrt(above**2 + below[reference] ** 2 + model**2))
        has_no_errors = log_ratio == -np.inf
        low[has_no_errors] = 0
        high[has_no_errors] = np.exp(log_high - log_low[reference])[has_no_errors]
    low[reference] = high[reference] = np.exp(log_ratio[reference])
    return list(zip(np.exp(log_ratio), low, high, strict=True))


def _largest_size(moves: FloatArray) -> FloatArray:
    """Of each group's moves, of which those from or to a rate of 0 do not count."""
    return np.asarray(np.where(np.isfinite(moves), np.abs(moves), 0).max(axis=0))
