"""`compare_subsets`: how accurate each subset of some matchers is, once fused."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr

from dperf.comparison.compare import RateTable
from dperf.comparison.fuse import Fusion
from dperf.comparison.options import ComparisonOptions
from dperf.fields import interval_names
from dperf.measure.assumptions import FmrAssumption
from dperf.measure.bounds import Sides
from dperf.measure.verification import DEFAULT_FMR
from dperf.messages import comparison as messages
from dperf.results import make_result, notes_of

MAX_FOR_EVERY_SUBSET = 5  # matchers, which have 31 subsets


def compare_subsets(
    matchers: Mapping[str, xr.Dataset],
    *,
    weights: Mapping[str, float] | Iterable[float] | None = None,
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
    """Fuse each subset of the matchers, and give its rates: how many fingers are enough?

    All subsets are judged on the same people and pairs. With more than five matchers, the subsets
    are each one alone, and then the first two, the first three and so on.

    Args:
        matchers: Two or more matchers' scores by name, as `fuse` takes them.
        weights: As in `fuse`. By default, each subset's are fitted on other people.
        ranks: A search succeeds if its mate is at this rank or better.
        gallery_sizes: Galleries to measure or predict, besides the one that was tested.
        fpir: Target false positive identification rates, at which to give FNIR at rank 1.
        fmr: Target false match rates, at which to give FNMR. None for no verification.
        predictor: "auto" or "tail".
        twin_share: As in `predict`.
        confidence: The level of the intervals, or None for no intervals.
        sides: As in `compare`.
        assumption: As in `verification`.
        seed: The seed of the prediction.

    Returns:
        A Dataset whose first dimension, `subset`, has labels such as "left + right". It has the
        settings, counts and `notes` in its `attrs`, and these fields:

        - `matchers`, the size of each subset;
        - over (gallery_size, max_rank): `rate`, `low` and `high`;
        - over (gallery_size, fpir_target): `fnir`, and over fmr_target: `fnmr`, with their bounds;
        - `rate_difference`, `fnir_difference` and `fnmr_difference`, with paired bounds: the
          subset's rate less that of all the matchers together;
        - over gallery_size alone: `is_predicted`.

    Raises:
        DperfError: As `fuse` and `compare` do.

    Example:
        >>> import dperf
        >>> fingers = {f"finger {n}": dperf.synthetic(100, separation=3, seed=n) for n in (1, 2)}
        >>> result = dperf.compare_subsets(fingers)
        >>> result.subset.values.tolist()
        ['finger 1', 'finger 2', 'finger 1 + finger 2']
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
    return subsets_result(Fusion.of(matchers, weights), options)


def subsets_result(fusion: Fusion, options: ComparisonOptions) -> xr.Dataset:
    """The result of `compare_subsets`, from checked options."""
    names = [name for name in fusion.join.by_name if not fusion.weights or fusion.weights[name]]
    subsets = {" + ".join(subset): subset for subset in _subsets(names)}
    fused = ((label, fusion.on_shared_rows(subset)) for label, subset in subsets.items())
    table = RateTable.of(fused, replace(options, with_tested_size=True))

    labels = list(subsets)
    rows = [[label] for label in labels]
    against_all = [(label, labels[-1]) for label in labels]
    fields: dict[str, Any] = {"matchers": np.array([len(each) for each in subsets.values()])}
    fields |= table.gallery_fields()
    for name in table.rate_names:
        fields[name] = table.rates(name, labels)
        if options.intervals:
            low, high = interval_names(name)
            fields[low] = table.gathered(name, rows, lambda own: own.bounds[0])
            fields[high] = table.gathered(name, rows, lambda own: own.bounds[1])
        for field, values in table.differences(name, against_all).items():
            values[-1] = np.nan  # all of them against themselves
            fields[field] = values

    notes = notes_of(fusion.scores(names).attrs) + table.notes()
    if len(names) > MAX_FOR_EVERY_SUBSET:
        notes.append(messages.NESTED_SUBSETS(count=len(names)))
    weights = list(fusion.weights.values()) if fusion.weights else "fitted on other people"
    settings = {"fused": list(fusion.join.by_name), "weights": weights, **table.settings()}
    coords = {"subset": labels, **table.coords}
    return make_result("subsets", fields, coords, settings=settings, notes=notes)


def _subsets(names: list[str]) -> list[tuple[str, ...]]:
    """From the smallest to the whole."""
    sizes = range(1, len(names) + 1)
    if len(names) <= MAX_FOR_EVERY_SUBSET:
        return [subset for size in sizes for subset in combinations(names, size)]
    return [(name,) for name in names] + [tuple(names[:size]) for size in sizes[1:]]
