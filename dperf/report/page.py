"""`write_report`: one HTML file that a lab can hand to its customer."""

import base64
import datetime
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import xarray as xr

from dperf._files import staged
from dperf._validation import whole_number, whole_numbers
from dperf.errors import DperfError
from dperf.formatting import printable
from dperf.plotting import drawing
from dperf.plotting.figures import panels
from dperf.plotting.inputs import Results, Series, unpacked
from dperf.prediction.registry import Predictor, chosen
from dperf.report import opening
from dperf.report import tables as audit
from dperf.report import tables as side_by_side
from dperf.report.analyses import findings
from dperf.report.page_file import checked_page, sealed
from dperf.sweep.cell_cache import versions

TITLE = "Biometric performance report"


def write_report(
    results: Results,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    facts: Mapping[str, object] | None = None,
    gallery_sizes: float | Iterable[float] | None = None,
    min_rate: float | Iterable[float] | None = None,
    by: str | None = None,
    fmr: float | Iterable[float] | None = None,
    thresholds: float | Iterable[float] | None = None,
    fpir: float | Iterable[float] | None = None,
    ranks: int | Iterable[int] | None = None,
    predictors: str | Predictor | Iterable[str | Predictor] | None = None,
    confidence: float | None = 0.95,
    seed: int = 0,
    overwrite: bool = False,
) -> Path:
    """Write the answer in plain sentences, the figures, and what an auditor needs.

    `results` are scores, results, a sweep's tree, or a list or a dict by name of these. Scores are
    evaluated, and predicted at `gallery_sizes` (by default about 10 and 100 times the tested
    gallery); the options from there to `seed` are for that. `facts` are further lines for the
    auditor, such as the device. An earlier, unedited report is replaced; any other file only with
    `overwrite`.
    """
    target, given = checked_page(Path(path), overwrite=overwrite), list(unpacked(results))
    if gallery_sizes is not None:
        gallery_sizes = whole_numbers(gallery_sizes, "gallery_size", least=2)
    measuring = _given(by=by, fmr=fmr, thresholds=thresholds, fpir=fpir, ranks=ranks)
    predicting = _given(predictors=predictors and chosen(predictors), min_rate=min_rate)
    predicting |= {name: measuring[name] for name in ("ranks", "fpir") if name in measuring}
    seed, for_scores = whole_number(seed, "seed", least=0), [*measuring, *predicting]
    for_scores += ["gallery_sizes"] * bool(gallery_sizes) + ["seed"] * bool(seed)
    for_scores += ["confidence"] * (confidence != 0.95)
    if for_scores and all(each.kind != "scores" for each in given):
        raise DperfError(
            f"The option {for_scores[0]} is for scores, not for finished results. Leave it out."
        )
    found: list[Series] = []
    for each in given:
        if each.kind != "scores":
            found.append(each)
            continue
        made = findings(
            each.result,
            gallery_sizes=gallery_sizes,
            measuring=measuring | {"confidence": confidence},
            predicting=predicting | {"confidence": confidence, "seed": seed},
        )
        found += [replace(one, labels=each.labels) for one in made]
    if not any(each.kind in opening.TOPICS for each in found):
        raise DperfError("There is nothing to report. Give scores, or results of dperf's analyses.")
    sweep = results.root.attrs if isinstance(results, xr.DataTree) else {}
    page = _page(found, str(title or TITLE), facts or {}, sweep)
    with staged(checked_page(target, overwrite=overwrite)) as beside:
        beside.write_bytes(sealed(printable(page).encode()))
    return target


def _given(**options: Any) -> dict[str, Any]:
    """Those that are set, in a form that can be used more than once."""
    return {
        name: list(value) if isinstance(value, Iterator) else value
        for name, value in options.items()
        if value is not None
    }


def _page(
    found: list[Series], title: str, facts: Mapping[str, object], sweep: Mapping[Any, Any]
) -> str:
    shown, notes = panels(found)
    left_out = opening.left_out(found) + [opening.Paragraph("", note) for note in notes]
    left_out += opening.failed_cells(sweep.get("failures", {}))
    provenance = {**facts}
    provenance |= {f"Fingerprint of {n}": mark for n, mark in sweep.get("fingerprints", {}).items()}
    provenance |= {"Seed of the sweep": sweep["seed"]} if "seed" in sweep else {}
    computed_by = sweep.get("versions") or versions()
    provenance["Software"] = ", ".join(f"{name} {number}" for name, number in computed_by.items())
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
        topics=opening.topics(found),
        side_by_side=side_by_side.rows(found),
        cautions=opening.cautions(found),
        left_out=left_out,
        figures=[(panel, base64.b64encode(drawing.svg(panel)).decode()) for panel in shown],
        provenance=provenance,
        parts=audit.parts(found),
        measured=any(each.kind in ("verification", "identification") for each in found),
        wraps_at=audit.WRAPS_AT,
    )
