"""`compare`: paired differences between matchers on the same people."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product
from typing import Any, Self

import numpy as np
import xarray as xr

from dperf._typing import AnyArray
from dperf.comparison.estimates import MatcherRates, matcher_rates
from dperf.comparison.joining import Matchers, checked_matchers, errors_of, joined
from dperf.comparison.options import ComparisonOptions
from dperf.comparison.paired import least_difference, mcnemar_p_value, most_difference
from dperf.errors import DperfError
from dperf.fields import interval_names
from dperf.measure.assumptions import FmrAssumption
from dperf.measure.bounds import Sides
from dperf.measure.verification import DEFAULT_FMR
from dperf.messages import Note
from dperf.messages import comparison as messages
from dperf.results import make_result
from dperf.scores import roles
from dperf.scores.candidates import is_candidate_lists

# The rates that are compared, and the dimensions of each.
RATE_DIMS = {
    "rate": ("gallery_size", "max_rank"),
    "fnir": ("gallery_size", "fpir_target"),
    "fnmr": ("fmr_target",),
}


def compare(
    matchers: Mapping[str, xr.Dataset],
    *,
    ranks: int | Iterable[int] = (1,),
    gallery_sizes: float | Iterable[float] | None = None,
    fpir: float | Iterable[float] | None = None,
    fmr: float | Iterable[float] | None = DEFAULT_FMR,
    predictor: str = "auto",
    twin_share: float | None = None,
    confidence: float | None = 0.95,
    sides: Sides = 2,
    assumption: FmrAssumption = "typical",
    seed: int = 0,
) -> xr.Dataset:
    """Give the differences between matchers on the same people, with paired intervals.

    The scores are joined by id, and only what every matcher compared is used. Each matcher gets
    its own threshold for each target. A difference is the earlier matcher's rate less the later's.

    Args:
        matchers: Two or more matchers' scores, by name. They may differ in polarity and in order.
        ranks: A search succeeds if its mate is at this rank or better.
        gallery_sizes: The people enrolled. Sizes up to the tested one, which is the default, are
            measured. Larger ones are predicted.
        fpir: Target false positive identification rates, at which to compare FNIR at rank 1. It is
            NaN in a gallery smaller than the tested one.
        fmr: Target false match rates, at which to compare FNMR. None for no verification.
        predictor: "auto" or "tail".
        twin_share: The share of people with a twin enrolled, as in `predict`. 0 leaves them out.
        confidence: The level of the intervals, or None for no intervals. They treat people as the
            units, and cover the doubt about thresholds and about extrapolating.
        sides: 2 for intervals, or 1 for lower and upper bounds that each hold with `confidence`.
        assumption: How much people's false match rates may differ, as in `verification`.
        seed: The seed of the prediction.

    Returns:
        A Dataset whose first dimension, `contrast`, has a label such as "A - B" for each two
        matchers. It has the settings, counts and `notes` in its `attrs`, and these fields:

        - over (gallery_size, max_rank): `rate_difference`, `first_rate`, `second_rate` and
          McNemar's `p_value`, which is NaN unless each person has one measured outcome;
        - over (gallery_size, fpir_target): `fnir_difference`, `first_fnir` and `second_fnir`;
        - over fmr_target: `fnmr_difference`, `first_fnmr` and `second_fnmr`;
        - over gallery_size alone: `is_predicted`.

        Each difference has bounds, such as `rate_difference_low` and `rate_difference_high`.

    Raises:
        DperfError: If the matchers share no people, their samples cannot be joined, or their scores
            do not decide what is asked.

    Example:
        >>> import dperf
        >>> old = dperf.synthetic(200, separation=3)
        >>> new = dperf.synthetic(200, separation=4)
        >>> result = dperf.compare({"new": new, "old": old})
        >>> result.contrast.item(), result.rate_difference_low.item() > 0
        ('new - old', True)
    """
    options = ComparisonOptions.checked(
        ranks=ranks,
        gallery_sizes=gallery_sizes,
        fpir=fpir,
        fmr=fmr,
        predictor=predictor,
        twin_share=twin_share,
        confidence=confidence,
        sides=sides,
        assumption=assumption,
        seed=seed,
    )
    return comparison_result(matchers, options)


def comparison_result(matchers: Matchers, options: ComparisonOptions) -> xr.Dataset:
    """The result of `compare`, from checked options."""
    counted = {
        name: roles.counted(scores, by_transaction=False).scores
        for name, scores in checked_matchers(matchers).items()
    }
    join = joined(counted, sample_by_sample=False)
    if any(map(is_candidate_lists, join.all_scores)) and not options.needs_verification:
        options = replace(options, fmr_targets=[])
    table = RateTable.of(join.by_name.items(), options)

    contrasts = list(combinations(join.by_name, 2))
    firsts, seconds = zip(*contrasts, strict=True)
    fields = table.gallery_fields()
    for name in table.rate_names:
        fields[f"first_{name}"] = table.rates(name, firsts)
        fields[f"second_{name}"] = table.rates(name, seconds)
        fields |= table.differences(name, contrasts)
        if name == "rate":
            fields["p_value"] = table.gathered(name, contrasts, mcnemar_p_value)

    notes = join.notes + table.notes()
    if len(contrasts) > 1 and options.intervals:
        notes.append(messages.MANY_DIFFERENCES(count=len(contrasts)))
    coords = {"contrast": [" - ".join(names) for names in contrasts], **table.coords}
    settings = {"matchers": list(join.by_name), **table.settings()}
    return make_result("compare", fields, coords, settings=settings, notes=notes)


@dataclass(frozen=True)
class RateTable:
    """The rates of joined scores by name, from which the fields of a result are gathered."""

    by_name: dict[str, MatcherRates]
    options: ComparisonOptions

    @classmethod
    def of(cls, named_scores: Iterable[tuple[str, xr.Dataset]], options: ComparisonOptions) -> Self:
        """Measure and predict each in turn, and check that all took the same test."""
        by_name = {}
        for name, scores in named_scores:
            with errors_of(name):
                by_name[name] = matcher_rates(scores, options)

        first, *others = by_name.values()
        sizes = {each.counts.get("tested_gallery_size") for each in by_name.values()} - {None}
        if len(sizes) > 1:
            listed = " and ".join(f"{size:,}" for size in sorted(filter(None, sizes)))
            raise DperfError(messages.GALLERIES_DIFFER(sizes=listed))
        if not all(first.has_same_attempts(other) for other in others):
            raise DperfError(messages.MATES_DIFFER())
        return cls(by_name, options)

    @property
    def counts(self) -> dict[str, Any]:
        """The people, pairs and searches that all matchers have a count of."""
        return min((each.counts for each in self.by_name.values()), key=len)

    @property
    def coords(self) -> dict[str, list[Any]]:
        """The labels of each dimension that has any."""
        options = self.options
        coords: dict[str, list[Any]] = {}
        if "tested_gallery_size" in self.counts:
            coords["gallery_size"] = options.sizes(self.counts["tested_gallery_size"])
            coords["max_rank"] = options.ranks
            coords["fpir_target"] = options.fpir_targets
        coords["fmr_target"] = options.fmr_targets
        return {dim: labels for dim, labels in coords.items() if labels}

    @property
    def rate_names(self) -> list[str]:
        return [name for name, dims in RATE_DIMS.items() if set(dims) <= set(self.coords)]

    def gathered(
        self, name: str, rows: Sequence[Sequence[str]], function: Callable[..., float]
    ) -> AnyArray:
        """`function` of the rates of each row's matchers, over (rows, the rate's dimensions)."""
        labels = [self.coords[dim] for dim in RATE_DIMS[name]]
        values = []
        for matchers, *point in product(rows, *labels):
            rates = [self.by_name[matcher].rates.get((name, *point)) for matcher in matchers]
            values.append(function(*rates) if all(rates) else np.nan)
        return np.reshape(values, [len(rows), *map(len, labels)])

    def rates(self, name: str, matchers: Iterable[str]) -> AnyArray:
        """The rate `name` of each of these matchers."""
        return self.gathered(name, [[each] for each in matchers], lambda own: own.rate)

    def differences(self, name: str, contrasts: Sequence[Sequence[str]]) -> dict[str, AnyArray]:
        """The difference in a rate between each two matchers, and its bounds, by field."""
        field = f"{name}_difference"
        fields = {field: self.gathered(name, contrasts, lambda one, other: one.rate - other.rate)}
        if self.options.intervals:
            risk = self.options.intervals.risk
            low, high = interval_names(field)
            fields[low] = self.gathered(name, contrasts, partial(least_difference, risk=risk))
            fields[high] = self.gathered(name, contrasts, partial(most_difference, risk=risk))
        return fields

    def gallery_fields(self) -> dict[str, AnyArray]:
        """Which gallery sizes are predicted, if there are any."""
        if "gallery_size" not in self.coords:
            return {}
        sizes = np.array(self.coords["gallery_size"])
        return {"is_predicted": sizes > self.counts["tested_gallery_size"]}

    def settings(self) -> dict[str, Any]:
        """The counts, and how the predictions and intervals were made."""
        settings = dict(self.counts)
        if np.any(self.gallery_fields().get("is_predicted")):
            settings["predictors"] = [self.options.predictor.description]
            settings["twin_share"] = self.options.twin_share
            settings["seed"] = self.options.seed
        if self.options.intervals:
            has_targets = bool(self.options.fmr_targets or self.options.fpir_targets)
            settings |= self.options.intervals.settings(
                has_people="people" in self.counts, uses_assumption=has_targets
            )
        return settings

    def notes(self) -> list[Note]:
        """Each note once if it holds for all, and otherwise after its matcher's name."""
        notes = [
            note
            if all(note in other.notes for other in self.by_name.values())
            else messages.OF_NAMED_MATCHER(matcher=name, problem=note)
            for name, own in self.by_name.items()
            for note in own.notes
        ]
        return list(dict.fromkeys(notes))
