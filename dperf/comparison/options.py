"""What is asked of each matcher, or of each subset of them."""

from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from dperf._validation import whole_number, whole_numbers
from dperf.errors import DperfError
from dperf.measure.assumptions import FmrAssumption
from dperf.measure.bounds import Sides
from dperf.measure.interval_options import IntervalOptions
from dperf.measure.thresholds import target_rates
from dperf.measure.verification import DEFAULT_FMR
from dperf.messages import comparison as messages
from dperf.messages.measure import TOO_MANY_RATES
from dperf.prediction.method import UNLIMITED
from dperf.prediction.registry import DEFAULT_PREDICTOR, METHODS, Predictor
from dperf.prediction.suspect_pairs import checked_twin_share

MAX_PAIRED_RATES = 1000  # of one matcher, as each is kept person by person
_MODELS = [name for name, method in METHODS.items() if method.forecast]

Records = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class ComparisonOptions:
    """The options of `compare` and `compare_subsets`, once checked.

    Attributes:
        ranks: None of them, if searches are not wanted.
        gallery_sizes: Those that were asked for.
        with_tested_size: Whether the gallery that was tested comes before them.
        fpir_targets: Those at which to give FNIR.
        fmr_targets: Those at which to give FNMR.
        needs_verification: Whether the user chose the `fmr_targets`, and must get them or an error.
        predictor: It models each search.
        twin_share: As in `predict`.
        intervals: None for no intervals.
        seed: For the predictor.
    """

    ranks: list[int]
    gallery_sizes: list[int]
    with_tested_size: bool
    fpir_targets: list[float]
    fmr_targets: list[float]
    needs_verification: bool
    predictor: Predictor
    twin_share: float | None
    intervals: IntervalOptions | None
    seed: int

    @classmethod
    def checked(
        cls,
        *,
        ranks: int | Iterable[int] = (1,),
        gallery_sizes: float | Iterable[float] | None = None,
        fpir: float | Iterable[float] | None = None,
        fmr: float | Iterable[float] | None = DEFAULT_FMR,
        predictor: str = DEFAULT_PREDICTOR,
        twin_share: float | None = None,
        confidence: float | None = 0.95,
        sides: Sides = 2,
        assumption: FmrAssumption = "typical",
        seed: int = 0,
    ) -> Self:
        """Check the options as a user gave them, before any score is read."""
        sizes = []
        if gallery_sizes is not None:
            sizes = whole_numbers(gallery_sizes, "gallery_sizes", least=2, most=UNLIMITED)
        fmr_targets = target_rates(fmr, "fmr")
        options = cls(
            ranks=whole_numbers(ranks, "ranks", least=1),
            gallery_sizes=sizes,
            with_tested_size=not sizes,
            fpir_targets=target_rates(fpir, "fpir"),
            fmr_targets=fmr_targets,
            needs_verification=bool(fmr_targets) and fmr is not DEFAULT_FMR,
            predictor=Predictor(predictor),
            twin_share=checked_twin_share(twin_share, exclude_suspects=False),
            intervals=IntervalOptions.checked(confidence, sides, assumption),
            seed=whole_number(seed, "seed", least=0),
        )
        if not options.predictor.method.forecast:
            raise DperfError(messages.PREDICTOR_HAS_NO_SEARCHES(predictor=options.predictor.label))
        rates_at_each_size = len(options.ranks) + len(options.fpir_targets)
        if rates_at_each_size * max(1, len(sizes)) > MAX_PAIRED_RATES:
            raise DperfError(TOO_MANY_RATES(limit=MAX_PAIRED_RATES))
        return options

    @classmethod
    def of_answers(
        cls, by_matcher: Collection[Records], all_settings: Sequence[Mapping[str, Any]]
    ) -> Self | None:
        """Those that ask what every matcher's own results answer; None if that is nothing.

        Args:
            by_matcher: The flat records of each matcher's results.
            all_settings: The settings of those results. Where they differ, the first hold.
        """
        ranks = _common_labels(by_matcher, "max_rank")
        fmr_targets = _common_labels(by_matcher, "fmr_target")
        if not ranks and not fmr_targets:
            return None
        settings = ChainMap(*map(dict, all_settings))
        predictors = _common_labels(by_matcher, "predictor") or [DEFAULT_PREDICTOR]
        is_by_margin = settings.get("decision") == "margin"
        options = cls.checked(
            ranks=ranks or 1,
            gallery_sizes=_common_labels(by_matcher, "gallery_size") or None,
            fpir=None if is_by_margin else _common_labels(by_matcher, "fpir_target"),
            fmr=fmr_targets,
            predictor=next((name for name in predictors if name in _MODELS), predictors[0]),
            twin_share=settings.get("twin_share"),
            seed=settings.get("seed", 0),
        )
        # Once the matchers are joined, the gallery that was tested may be a smaller one.
        tested = settings.get("tested_gallery_size")
        return replace(
            options,
            ranks=ranks,
            gallery_sizes=[size for size in options.gallery_sizes if size != tested],
            with_tested_size=True,
            intervals=IntervalOptions.of_result(settings),
        )

    def sizes(self, tested: int) -> list[int]:
        """The gallery sizes of the result."""
        first = [tested] if self.with_tested_size else []
        return list(dict.fromkeys(first + self.gallery_sizes))


def _common_labels(by_matcher: Collection[Records], dim: str) -> list[Any]:
    """The labels along `dim` that every matcher has in some record."""
    first, *others = (dict.fromkeys(row[dim] for row in own if dim in row) for own in by_matcher)
    return [label for label in first if all(label in own for own in others)]
