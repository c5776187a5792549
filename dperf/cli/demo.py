"""`dperf demo`: a tour on synthetic scores, which needs no input."""

from pathlib import Path

from dperf.cli.options import Plot, Seed, runs_on_dask
from dperf.cli.output import print_table, save_plot
from dperf.report.page_file import checked_page, own_report

PILOT_SIZE = 500
LARGER_SIZES = [5_000, 50_000]
STUDY_IMPOSTORS = 25

REPORT_TITLE = f"dperf demo: a pilot of {PILOT_SIZE} synthetic people"
STUDY_TITLE = (
    f"A pilot of {PILOT_SIZE} synthetic people. How well do dperf's own method, auto, and the\n"
    f"published ones predict its rank-1 rate from only {STUDY_IMPOSTORS} impostors a trial?"
)
PREDICTION_TITLE = (
    "The rank-1 rate predicted from the pilot, with its 95% interval, beside the rate\n"
    "measured once the whole gallery is enrolled:"
)


@runs_on_dask
def demo(seed: Seed = 0, plot: Plot = None) -> None:
    """Predict a large gallery from a small synthetic pilot, check it, and write a report."""
    page = checked_page(_report_path(), overwrite=False)
    import dperf
    from dperf.prediction.study import PAPER_PREDICTORS
    from dperf.results import tables

    everyone = dperf.synthetic(
        PILOT_SIZE, gallery_size=max(LARGER_SIZES), dependence="nonlinear", seed=seed
    )
    pilot = everyone.isel(reference=slice(PILOT_SIZE)).compute()

    study = dperf.study(
        pilot, keep=STUDY_IMPOSTORS, predictors=["auto", *PAPER_PREDICTORS], seed=seed
    )
    print_table(tables(study[["bias", "rmse", "spread"]])[0], title=STUDY_TITLE)

    sizes = [PILOT_SIZE, *LARGER_SIZES]
    prediction = dperf.predict(pilot, gallery_sizes=sizes, seed=seed)
    measured = dperf.identification(everyone, gallery_sizes=sizes)
    side_by_side = prediction[["rate", "low", "high"]].assign(measured=measured["rate"])
    print_table(tables(side_by_side.squeeze(drop=True))[0], title=PREDICTION_TITLE)

    dperf.write_report(
        [pilot, study],
        page,
        title=REPORT_TITLE,
        facts={"Scores": f"synthetic, with seed {seed}"},
        gallery_sizes=LARGER_SIZES,
        seed=seed,
    )
    print(f"Wrote {page}: the report that a lab would hand its customer.")
    save_plot([measured, prediction, study], plot)


def _report_path() -> Path:
    """dperf-demo.html or, if that holds anything but the demo's own report, a numbered name."""
    path = Path("dperf-demo.html")
    number = 1
    while path.exists() and not _is_demo_report(path):
        number += 1
        path = Path(f"dperf-demo-{number}.html")
    return path


def _is_demo_report(path: Path) -> bool:
    page = own_report(path) or b""
    return f"<title>{REPORT_TITLE}</title>".encode() in page
