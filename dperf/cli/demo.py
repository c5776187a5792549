"""`dperf demo`."""

from itertools import count
from pathlib import Path

from dperf.cli.options import Seed, runs_on_dask
from dperf.cli.output import print_table
from dperf.cli.plotting import Plot, save_plot
from dperf.report.page_file import checked_page, own_report

TITLE = "dperf demo: a pilot of 500 synthetic people"


@runs_on_dask
def demo(seed: Seed = 0, plot: Plot = None) -> None:
    """Predict a large gallery from a small synthetic pilot, check it, and write a report."""
    page = checked_page(_free_name(), overwrite=False)
    import dperf
    from dperf.prediction.study import PAPER
    from dperf.results import tables

    sizes = [500, 5_000, 50_000]
    everyone = dperf.synthetic(500, gallery_size=sizes[-1], dependence="nonlinear", seed=seed)
    pilot = everyone.isel(reference=slice(sizes[0])).compute()
    study = dperf.study(pilot, keep=25, predictors=["auto", *PAPER], seed=seed)
    print_table(
        tables(study[["bias", "rmse", "spread"]])[0],
        title="A pilot of 500 synthetic people. How well do dperf's own method, auto, and the\n"
        "published ones predict its rank-1 rate from only 25 impostors a trial?",
    )
    prediction = dperf.predict(pilot, gallery_sizes=sizes, seed=seed)
    measured = dperf.identification(everyone, gallery_sizes=sizes)
    both = prediction[["rate", "low", "high"]].assign(measured=measured["rate"])
    print_table(
        tables(both.squeeze(drop=True))[0],
        title="The rank-1 rate predicted from the pilot, with its 95% interval, beside the rate\n"
        "measured once the whole gallery is enrolled:",
    )
    source = {"Scores": f"synthetic, with seed {seed}"}
    dperf.write_report(
        [pilot, study], page, title=TITLE, facts=source, gallery_sizes=sizes[1:], seed=seed
    )
    print(f"Wrote {page}: the report that a lab would hand its customer.")
    save_plot([measured, prediction, study], plot)


def _free_name() -> Path:
    """dperf-demo.html or, if that holds anything but the demo's own report, a numbered name."""
    pages = (Path(f"dperf-demo{f'-{number}' * (number > 1)}.html") for number in count(1))
    mark = f"<title>{TITLE}</title>".encode()
    return next(page for page in pages if not page.exists() or mark in (own_report(page) or b""))
