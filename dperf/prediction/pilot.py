"""`plan_pilot`: how wide a prediction will be with more probes or more enrolled people.

This module chooses the designs. pilot_precision.py works out each one's widths.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import xarray as xr

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf._validation import probability, whole_number, whole_numbers
from dperf.errors import DperfError
from dperf.measure.thresholds import target_rates
from dperf.messages import Note
from dperf.messages import bids as messages
from dperf.messages import prediction as prediction_messages
from dperf.prediction.gallery import HEADLINE_FPIR
from dperf.prediction.method import UNLIMITED
from dperf.prediction.modelled import ModelledTest, ModelOptions
from dperf.prediction.pilot_precision import PilotPrecision
from dperf.prediction.tasks import MAX_MODELLED_SEARCHES
from dperf.prediction.validation import MAX_EXTRAPOLATION, MIN_GALLERY, MIN_PEOPLE

MAX_DESIGNS = 1000
_PROBE_MULTIPLES = (1, 2, 4, 8, 16)  # of the pilot's, in the default table
_ENROLLED_MULTIPLES = (1, 4, 16)  # of a design's probes
_SEARCH_STEP = 1.1  # between the sizes among which the cheapest design is sought


class _Design(NamedTuple):
    role: str
    probes: int
    enrolled: int


@dataclass(frozen=True)
class _Wish:
    """The widest answer that is wanted, and what an enrolled person costs."""

    fnir_width: float
    fpir_factor: float
    reference_cost: float

    def cost(self, probes: IntArray, enrolled: IntArray) -> FloatArray:
        return probes + self.reference_cost * enrolled


def plan_pilot(
    scores: xr.Dataset,
    *,
    gallery_size: float,
    fpir: float = HEADLINE_FPIR,
    probes: float | Iterable[float] | None = None,
    enrolments: float | Iterable[float] | None = None,
    fnir_width: float | None = None,
    fpir_factor: float | None = None,
    reference_cost: float = 0.1,
    exclude_suspects: bool = False,
    twin_share: float | None = None,
    confidence: float = 0.95,
) -> xr.Dataset:
    """From a small pilot, foretell how wide `predict`'s intervals will be after a larger one.

    A design has some people who give probes, as many each as in this pilot. They search a gallery
    that holds them, and may hold more people who are enrolled and never searched for.

    Args:
        scores: The scores of the small pilot, from `load` or one of the `from_` functions.
        gallery_size: The gallery that the bid is for.
        fpir: The target at which the bid states FNIR.
        probes: The numbers of people who give probes. By default, 1 to 16 times the pilot's.
        enrolments: The numbers of people enrolled. Each is paired with each of `probes` that it
            can hold. By default, 1, 4 and 16 times the probes, up to `gallery_size`.
        fnir_width: Find the cheapest design in which FNIR's bounds are no further apart.
        fpir_factor: Find the cheapest design in which FPIR's upper bound is no more than so many
            times its lower one. With `fnir_width`, the design meets both.
        reference_cost: The cost of enrolling one person, where one person's probes cost 1.
        exclude_suspects: Whether to leave out suspected twins and wrong labels, as in `predict`.
        twin_share: The share of the population who have a twin enrolled, as in `predict`.
        confidence: The level of the intervals whose widths are foretold.

    Returns:
        A Dataset over `design`, with the fields `probes`, `enrolled`, `cost`, and the expected
        `fnir_width` and `fpir_factor`. The width depends on FNIR itself, which the small pilot
        leaves in doubt: `fnir_width_low` and `fnir_width_high` allow for that, and for the error of
        the plan itself. `role` is "tested" for the pilot's own design, which comes first,
        "cheapest" for the one found, which comes last, and otherwise "option".

    Raises:
        DperfError: If an argument is wrong, the pilot is too small to plan from, or no design
            reaches the widths that are wanted.

    Example:
        >>> import dperf
        >>> scores = dperf.synthetic(300)
        >>> plan = dperf.plan_pilot(scores, gallery_size=1e5, probes=900, enrolments=[900, 20_000])
        >>> plan.enrolled.values.tolist()
        [300, 900, 20000]
        >>> bool((plan.fpir_factor.diff("design") < 0).all())
        True
    """
    gallery_size = whole_number(gallery_size, "gallery_size", least=2, most=UNLIMITED)
    targets = target_rates(fpir, "fpir")
    if len(targets) != 1:
        raise DperfError(messages.ONE_FPIR())
    probe_counts = _checked_counts(probes, "probes", MIN_PEOPLE, MAX_MODELLED_SEARCHES)
    enrolled_counts = _checked_counts(enrolments, "enrolments", MIN_PEOPLE, UNLIMITED)
    if len(probe_counts) * len(enrolled_counts) > MAX_DESIGNS:
        raise DperfError(messages.TOO_MANY_DESIGNS(limit=MAX_DESIGNS))
    wish = _Wish(
        fnir_width=math.inf if fnir_width is None else probability(fnir_width, "fnir_width"),
        fpir_factor=math.inf if fpir_factor is None else _above(1, fpir_factor, "fpir_factor"),
        reference_cost=_above(0, reference_cost, "reference_cost"),
    )
    level = probability(confidence, "confidence")
    options = ModelOptions.checked(level, twin_share, exclude_suspects=exclude_suspects)

    test = ModelledTest.scan(scores, options)
    tested = _Design("tested", test.mated.people, test.tested_size)
    if tested.probes < MIN_PEOPLE or tested.enrolled < MIN_GALLERY:
        raise DperfError(messages.PILOT_TOO_SMALL(people=MIN_PEOPLE, gallery=MIN_GALLERY))
    if gallery_size <= tested.enrolled:
        raise DperfError(messages.GALLERY_WAS_TESTED(tested=tested.enrolled))
    precision = test.run(PilotPrecision.of, gallery_size=gallery_size, target=targets[0])
    if precision.threshold > test.best_possible_score:
        raise DperfError(messages.TARGET_OUT_OF_REACH(target=targets[0], size=gallery_size))

    designs = [tested, *_options(tested, probe_counts, enrolled_counts, gallery_size)]
    if fnir_width is not None or fpir_factor is not None:
        designs.append(_cheapest(precision, tested, wish))
    roles, all_probes, enrolled = (np.array(column) for column in zip(*designs, strict=True))
    fields: dict[str, AnyArray] = {
        "role": roles.astype(object),
        "probes": all_probes,
        "enrolled": enrolled,
        "cost": wish.cost(all_probes, enrolled),
        **precision.widths(all_probes, enrolled),
    }
    settings = {
        "gallery_size": gallery_size,
        "fpir_target": targets[0],
        "predicted_fnir": precision.fnir[0],
        "wanted_fnir_width": fnir_width,
        "wanted_fpir_factor": fpir_factor,
        "reference_cost": wish.reference_cost,
    }
    notes: list[Note] = []
    if precision.threshold > test.mated.genuine.max():
        notes.append(prediction_messages.UNUSABLE_THRESHOLD())
    coords = {"design": np.arange(1, len(designs) + 1)}
    return test.result("pilot", fields, coords, gallery_size, settings=settings, notes=notes)


def _checked_counts(
    counts: float | Iterable[float] | None, name: str, least: int, most: int
) -> list[int]:
    return [] if counts is None else whole_numbers(counts, name, least=least, most=most)


def _above(least: float, value: object, name: str) -> float:
    if not isinstance(value, Real) or not least < float(value) < math.inf:
        raise DperfError(messages.NOT_ABOVE(option=name, least=least, value=value))
    return float(value)


def _options(
    tested: _Design, probe_counts: list[int], enrolled_counts: list[int], gallery_size: int
) -> list[_Design]:
    """The designs that were asked for, or the default ones, other than that of the pilot."""
    default_probes = [tested.probes * multiple for multiple in _PROBE_MULTIPLES]
    sizes = []
    for probes in probe_counts or default_probes:
        multiples = [max(probes * multiple, tested.enrolled) for multiple in _ENROLLED_MULTIPLES]
        default_enrolled = [max(probes, min(each, gallery_size)) for each in multiples]
        sizes += [(probes, each) for each in enrolled_counts or default_enrolled if each >= probes]
    if not sizes:
        raise DperfError(messages.FEWER_REFERENCES_THAN_PROBES())
    others = [size for size in dict.fromkeys(sizes) if size != (tested.probes, tested.enrolled)]
    return [_Design("option", *size) for size in others]


def _cheapest(precision: PilotPrecision, tested: _Design, wish: _Wish) -> _Design:
    """The cheapest design that is narrow enough, among those at least as large as the pilot."""
    most_probes = min(tested.probes * MAX_EXTRAPOLATION, MAX_MODELLED_SEARCHES)
    most_enrolled = max(most_probes, precision.gallery_size)
    probe_grid, enrolled_grid = np.meshgrid(
        _steps(tested.probes, most_probes), _steps(tested.enrolled, most_enrolled)
    )
    probes = probe_grid.ravel()
    enrolled = np.maximum(enrolled_grid.ravel(), probes)
    widths = precision.widths(probes, enrolled)
    is_narrow_enough = widths["fnir_width"] <= wish.fnir_width
    is_narrow_enough &= widths["fpir_factor"] <= wish.fpir_factor
    if not is_narrow_enough.any():
        raise DperfError(
            messages.WIDTH_OUT_OF_REACH(
                probes=most_probes,
                fnir_width=float(widths["fnir_width"].min()),
                fpir_factor=float(widths["fpir_factor"].min()),
            )
        )
    best = np.where(is_narrow_enough, wish.cost(probes, enrolled), np.inf).argmin()
    return _Design("cheapest", int(probes[best]), int(enrolled[best]))


def _steps(first: int, last: int) -> IntArray:
    """`first`, `last`, and round numbers between them that are about a tenth apart."""
    count = math.ceil(math.log(last / first, _SEARCH_STEP)) + 1
    rounded = [int(float(f"{size:.2g}")) for size in np.geomspace(first, last, count)]
    return np.unique(np.clip([first, *rounded, last], first, last))
