"""What `deduplication` and `plan_pilot` share: a scanned test, and the default model of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import xarray as xr

from dperf._typing import AnyArray
from dperf._validation import probability
from dperf.cluster import compute, task
from dperf.measure.identification import coverage_notes
from dperf.messages import Note
from dperf.prediction.fitting import fitted_model
from dperf.prediction.method import Forecaster
from dperf.prediction.registry import DEFAULT_PREDICTOR, as_predictors
from dperf.prediction.suspect_pairs import checked_twin_share, suspect_notes
from dperf.prediction.tail_model.open_set import described_source
from dperf.prediction.tail_model.searches import SearchModel
from dperf.prediction.tasks import INTERVAL_DESCRIPTION, TOP_K_PER_RANK, ScannedTrials, scan_trials
from dperf.prediction.threshold_limits import best_possible_score
from dperf.prediction.validation import is_validated, validation_notes
from dperf.results import make_result
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import Searches, searches
from dperf.scan.identification.summary import Trials
from dperf.scores.checks import is_distance

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class ModelOptions:
    """The confidence level, or None for no intervals; and `twin_share` as in `SearchModel.fit`."""

    level: float | None
    twin_share: float | None

    @classmethod
    def checked(
        cls, confidence: float | None, twin_share: float | None, *, exclude_suspects: bool
    ) -> "ModelOptions":
        """From the options as a user gave them."""
        level = None if confidence is None else probability(confidence, "confidence")
        return cls(level, checked_twin_share(twin_share, exclude_suspects=exclude_suspects))

    def without_twins(self) -> "ModelOptions":
        return replace(self, twin_share=0.0)

    def fit(self, trials: Trials) -> SearchModel:
        """The default predictor's model. Nothing in it is random."""
        rng = np.random.default_rng(0)
        return SearchModel.fit(trials, _default_forecaster(), rng, twin_share=self.twin_share)


def _default_forecaster() -> Forecaster:
    forecaster = as_predictors(DEFAULT_PREDICTOR)[0].method.forecast
    assert forecaster is not None
    return forecaster


@dataclass(frozen=True)
class ModelledTest:
    """A test whose searches have been scanned, and wait on the workers for a question."""

    plan: Searches
    scanned: ScannedTrials
    options: ModelOptions

    @classmethod
    def scan(cls, scores: xr.Dataset, options: ModelOptions, *, rank: int = 1) -> "ModelledTest":
        """Scan the scores for all that errors at a threshold, and within a rank, depend on."""
        plan = searches(scores, or_lists=True)
        if plan.lists is not None:
            plan.lists.require_tails()
            plan.lists.require_ranks([rank])
        predictors = as_predictors(DEFAULT_PREDICTOR)
        scanned = scan_trials(plan, predictors, min_top_k=TOP_K_PER_RANK * rank, rates_only=False)
        return cls(plan, scanned, options)

    @property
    def distance(self) -> bool:
        return is_distance(self.plan.scores)

    @property
    def mated(self) -> Trials:
        return self.scanned.summary.mated

    @property
    def tested_size(self) -> int:
        return scan.measurable_size(self.mated)

    @property
    def best_possible_score(self) -> float:
        """The end of the scale of scores as the scan gives them, or infinity if it is unknown."""
        metric = self.plan.scores.attrs.get("metric", "")
        return best_possible_score(metric, float(self.mated.genuine.max()))

    def run(self, answer: Callable[..., Answer], **question: object) -> Answer:
        """Call `answer(model, options=options, **question)` where the searches are."""
        model = fitted_model(
            self.scanned.on_workers,
            self.scanned.summary,
            _default_forecaster(),
            np.random.default_rng(0),
            twin_share=self.options.twin_share,
            open_set=True,
        )
        work = task(answer, model, options=self.options, **question)
        result: Answer = compute([work], "Predicting")[0]
        return result

    def result(
        self,
        analysis: str,
        fields: Mapping[str, AnyArray],
        coords: Mapping[str, object],
        gallery_size: int,
        *,
        settings: Mapping[str, object],
        notes: list[Note],
    ) -> xr.Dataset:
        """A result that also says what the test was, and how far `gallery_size` lies past it."""
        summary = self.scanned.summary
        mated = self.mated
        lists = self.plan.lists
        fpir_source, source_notes = described_source(summary, gallery_size)
        all_notes = [
            *notes,
            *source_notes,
            *validation_notes(mated, [gallery_size], None),
            *(coverage_notes(mated, self.plan.enrolled) if lists is None else lists.notes()),
            *suspect_notes(self.plan, self.scanned.suspects, self.options.twin_share),
        ]
        if self.scanned.outliers:
            all_notes.append(self.scanned.outliers.note(distance=self.distance))
        all_settings = {
            **settings,
            "predictors": [DEFAULT_PREDICTOR],
            "polarity": "distance" if self.distance else "similarity",
            "precision": str(mated.genuine.dtype),
            "searches": len(mated),
            "searches_without_mate": len(summary) - len(mated),
            "people": mated.people,
            "tested_gallery_size": self.tested_size,
            "validated": bool(is_validated(mated, [gallery_size])[0]),
            **summary.failures,
            "fpir_from": fpir_source,
            "twin_share": self.options.twin_share,
            "confidence": self.options.level,
            "interval": None if self.options.level is None else INTERVAL_DESCRIPTION,
        }
        return make_result(analysis, fields, coords, settings=all_settings, notes=all_notes)
