"""`write_report`: one HTML file that a lab can hand to its customer."""

import base64
import datetime
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import jinja2
import xarray as xr

from dperf._files import staged
from dperf._validation import whole_number, whole_numbers
from dperf.errors import DperfError
from dperf.formatting import printable
from dperf.logs import DecisionLog
from dperf.measure.assumptions import FmrAssumption
from dperf.measure.bounds import Sides
from dperf.measure.evaluate import evaluate
from dperf.messages import report as messages
from dperf.plotting import drawing
from dperf.plotting.figures import Panel, panels
from dperf.plotting.inputs import CERTIFICATION, NamedResult, Results, is_sweep, unpacked
from dperf.prediction.registry import Predictor, as_predictors
from dperf.prediction.suspect_pairs import checked_twin_share
from dperf.report import certification, opening, tables
from dperf.report.analyses import AnalysisOptions, analysed
from dperf.report.comparison import FUSION, across_matchers
from dperf.report.kinds import KINDS
from dperf.report.page_file import checked_page, with_checksum
from dperf.report.sweep_labels import PublicLabels
from dperf.sweep.cell_cache import versions
from dperf.sweep.store import failure_notes

DEFAULT_TITLE = "Biometric performance report"
CERTIFICATION_TITLE = "Biometric test report"
DEFAULT_CONFIDENCE = 0.95


def write_report(
    results: Results | DecisionLog,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    facts: Mapping[str, object] | None = None,
    gallery_sizes: float | Iterable[float] | None = None,
    min_rate: float | Iterable[float] | None = None,
    max_fnir: float | Iterable[float] | None = None,
    population: float | None = None,
    duplicate_rate: float | None = None,
    by: str | None = None,
    group_shares: Mapping[str, float] | None = None,
    fmr: float | Iterable[float] | None = None,
    thresholds: float | Iterable[float] | None = None,
    fpir: float | Iterable[float] | None = None,
    ranks: int | Iterable[int] | None = None,
    predictors: str | Predictor | Iterable[str | Predictor] | None = None,
    exclude_suspects: bool = False,
    twin_share: float | None = None,
    prior: float | Iterable[float] | None = None,
    miss_cost: float = 1.0,
    false_match_cost: float = 1.0,
    confidence: float | None = DEFAULT_CONFIDENCE,
    sides: Sides = 2,
    assumption: FmrAssumption = "typical",
    seed: int = 0,
    overwrite: bool = False,
) -> Path:
    """Write one HTML file: a table of what was asked, figures, and tables for an auditor.

    Scores are evaluated and predicted first. The options from `gallery_sizes` to `seed` are for
    that, and are refused if there are only finished results. Notes and errors appear without any
    ids or paths that they hold. A result of `certify` gives the report for an assessor.

    Args:
        results: Scores, a result, a sequential verdict or a sweep's tree; or a list of these, or a
            dict of them by matcher. A log from `dperf.read_log` is evaluated, as scores are.
        path: The file to write. Its name ends in .html.
        title: The page's heading.
        facts: Further lines for the auditor, such as `{"Device": "Reader 2"}`.
        gallery_sizes: The galleries to predict. By default, about 10 and 100 times the tested one.
        min_rate: Also find the largest gallery that keeps this identification rate.
        max_fnir: Also find the largest gallery that keeps this FNIR at the target FPIR.
        population: Also predict the de-duplication of this many people, as `deduplication` does.
        duplicate_rate: The share of that population who try to enrol a second time.
        by: A probe attribute by which to break down the measured and the predicted rates.
        group_shares: Each group's share of the customer's searches, for the prediction.
        fmr: Target false match rates. By default, those of `evaluate`.
        thresholds: Scores at which to give the error rates, both measured and predicted.
        fpir: Target false positive identification rates. By default, those of `evaluate`.
        ranks: The ranks to report. By default 1, 5 and 10 are measured, and 1 is predicted.
        predictors: The prediction methods. The sentences speak of the first.
        exclude_suspects: Whether predictions leave out suspected twins and wrong labels.
        twin_share: The share of the population with a twin enrolled, as in `predict`.
        prior: The share of comparisons that are mated, for minDCF.
        miss_cost: The cost of a false non-match, in minDCF.
        false_match_cost: The cost of a false match, in minDCF.
        confidence: The level of the intervals, or None for no intervals.
        sides: 1 makes each bound of a measured rate one-sided. Predictions stay two-sided.
        assumption: How much people's false match rates may differ, as in `verification`.
        seed: The seed of the prediction.
        overwrite: Replace any file at `path`. Without it, only an unedited report is replaced.

    Returns:
        The path of the file.

    Raises:
        DperfError: If the file may not be written, there is nothing to report, or a prediction
            that was asked for cannot be made.

    Example:
        >>> import dperf
        >>> result = dperf.verification(dperf.synthetic(50))
        >>> page = dperf.write_report(result, "report.html", title="Face matcher 4.2")
        >>> "The equal error rate is" in page.read_text(encoding="utf-8")
        True
    """
    target = checked_page(Path(path), overwrite=overwrite)
    if gallery_sizes is not None:
        gallery_sizes = whole_numbers(gallery_sizes, "gallery_sizes", least=2)
    if (population is None) != (duplicate_rate is None):
        raise DperfError(messages.HALF_OF_DEDUPLICATION())
    for_both = _keywords_given(fpir=fpir, ranks=ranks)
    for_evaluate = _keywords_given(by=by, fmr=fmr, thresholds=thresholds, prior=prior)
    for_evaluate |= _not_at_default(
        miss_cost=miss_cost, false_match_cost=false_match_cost, sides=sides, assumption=assumption
    )
    for_predict = _keywords_given(
        predictors=predictors and as_predictors(predictors),
        min_rate=min_rate,
        max_fnir=max_fnir,
        group_shares=group_shares,
        twin_share=checked_twin_share(twin_share, exclude_suspects=exclude_suspects),
    )
    options = AnalysisOptions(
        gallery_sizes=gallery_sizes,
        for_evaluate=for_evaluate | for_both,
        for_predict=for_predict | for_both,
        for_deduplication=_keywords_given(population=population, duplicate_rate=duplicate_rate),
        confidence=confidence,
        seed=whole_number(seed, "seed", least=0),
    )
    if isinstance(results, DecisionLog):
        _refuse_options_for_scores(replace(options, for_evaluate={}, confidence=DEFAULT_CONFIDENCE))
        given = list(unpacked(evaluate(results, confidence=confidence, **options.for_evaluate)))
    else:
        given = list(unpacked(results))
        if not any(each.kind == "scores" for each in given):
            _refuse_options_for_scores(options)

    finished = _with_scores_analysed(given, options)
    is_certification = any(each.kind == CERTIFICATION for each in finished)
    if not is_certification and not opening.with_an_answer(finished):
        raise DperfError(messages.NOTHING_TO_REPORT())
    sweep = results.root if isinstance(results, xr.DataTree) and is_sweep(results) else None
    default_title = CERTIFICATION_TITLE if is_certification else DEFAULT_TITLE
    page = _render(finished, str(title or default_title), facts or {}, sweep)
    # Checked again, as a file may have appeared there during a long analysis.
    with staged(checked_page(target, overwrite=overwrite)) as staging_path:
        staging_path.write_bytes(with_checksum(printable(page).encode()))
    return target


def _keywords_given(**keywords: object) -> dict[str, Any]:
    """Those that are not None. An iterator becomes a list, as each matcher will use it."""
    return {
        name: list(value) if isinstance(value, Iterator) else value
        for name, value in keywords.items()
        if value is not None
    }


def _not_at_default(**keywords: object) -> dict[str, Any]:
    """Those that differ from the defaults of `evaluate`."""
    parameters = signature(evaluate).parameters
    return {name: value for name, value in keywords.items() if value != parameters[name].default}


def _refuse_options_for_scores(options: AnalysisOptions) -> None:
    given = [*options.for_evaluate, *options.for_predict, *options.for_deduplication]
    if options.gallery_sizes:
        given.append("gallery_sizes")
    if options.seed:
        given.append("seed")
    if options.confidence != DEFAULT_CONFIDENCE:
        given.append("confidence")
    if given:
        raise DperfError(messages.OPTION_NEEDS_SCORES(option=given[0]))


def _with_scores_analysed(given: list[NamedResult], options: AnalysisOptions) -> list[NamedResult]:
    """What was given, with each matcher's scores replaced by their results."""
    results = []
    for each in given:
        if each.kind == "scores":
            results += [replace(one, labels=each.labels) for one in analysed(each.result, options)]
        else:
            results.append(each)
    return [each for each in results if each.kind != FUSION] + across_matchers(given, results)


def _render(
    results: list[NamedResult], title: str, facts: Mapping[str, object], sweep: xr.DataTree | None
) -> str:
    failures = {}
    sweep_attrs = {}
    if sweep is not None:
        labels = PublicLabels(sweep)
        results = [labels.of_result(each) for each in results]
        failures = {labels.of_text(cell): error for cell, error in failure_notes(sweep).items()}
        fingerprints = sweep.attrs.get("fingerprints", {})
        by_source = {labels.of_text(source): text for source, text in fingerprints.items()}
        sweep_attrs = {**sweep.attrs, "fingerprints": by_source}
    certifications = [each for each in results if each.kind == CERTIFICATION]
    figures, figure_notes = panels([each for each in results if each.kind != CERTIFICATION])
    kinds = [KINDS[each.kind] for each in opening.with_an_answer(results)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dperf.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template("page.html.jinja").render(
        title=title,
        today=datetime.date.today().isoformat(),
        certifications=[
            (certification.laid_out(each), _with_images(panels([each])[0]))
            for each in certifications
        ],
        answer=opening.topics(results, asked=True),
        other_results=opening.topics(results, asked=False),
        cautions=opening.cautions(results),
        left_out=opening.left_out(results, figure_notes, failures),
        figures=_with_images(figures),
        provenance=_provenance(facts, sweep_attrs),
        audit_sections=tables.audit_sections(results),
        beta_intervals=any(kind.beta_intervals for kind in kinds),
        cell_characters=tables.CELL_CHARACTERS,
    )


def _with_images(figures: list[Panel]) -> list[tuple[Panel, str]]:
    return [(panel, base64.b64encode(drawing.svg(panel)).decode()) for panel in figures]


def _provenance(facts: Mapping[str, object], sweep_attrs: Mapping[Any, Any]) -> dict[str, object]:
    """The user's facts, what identifies a sweep's inputs, and the software that computed it all."""
    lines = dict(facts)
    for source, fingerprint in sweep_attrs.get("fingerprints", {}).items():
        lines[f"Fingerprint of {source}"] = fingerprint
    if "seed" in sweep_attrs:
        lines["Seed of the sweep"] = sweep_attrs["seed"]
    software = sweep_attrs.get("versions") or versions()
    lines["Software"] = ", ".join(f"{name} {version}" for name, version in software.items())
    return lines
