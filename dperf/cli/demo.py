"""`dperf demo`: a bid and a certification on synthetic data, which need no input."""

from pathlib import Path
from typing import TYPE_CHECKING

from dperf.cli.certify import verdict_line, verdict_table
from dperf.cli.options import Plot, Seed, runs_on_dask
from dperf.cli.output import print_tables, save_plot
from dperf.cli.text import TitledTable, wrapped
from dperf.formatting import ScoreScale, cell, exact_percent
from dperf.report.page_file import checked_page, own_report

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

# The bid
PILOT_SIZE = 1_000
GALLERY_SIZES = [PILOT_SIZE, 10_000, 50_000]
FPIR = 0.01

# The certification
CREW_SIZE = 500
ATTEMPTS = 10
TRUE_FRR = 0.015
TRUE_IAPAR = {"mask": 0.03, "print": 0.01}
PLAN = {
    "confidence": 0.95,
    "stop": "early",
    "requirements": {
        "FRR": {"error": "fnmr", "limit": 0.05},
        "IAPAR": {"error": "iapar", "limit": 0.1},
    },
}

# Every release's demo starts its title so, and may replace a report that has it.
TITLE_START = "dperf demo: "
REPORT_TITLE = f"{TITLE_START}a bid and a certification, on synthetic data"
BID_TITLE = (
    f"A bid: how many searches miss their mate (FNIR) at an FPIR of {exact_percent(FPIR)}?\n"
    f"Predicted from a pilot of {PILOT_SIZE:,} synthetic people, then measured with everyone "
    "enrolled."
)
CERTIFICATION_TITLE = (
    "A certification: does a device keep its limits on false rejects (FRR) and attacks (IAPAR)?"
)
NEXT_STEPS = """On your own data:
  dperf predict scores.csv --gallery-size 1M --fpir 0.01
  dperf certify log.csv --plan common-criteria"""


@runs_on_dask
def demo(seed: Seed = 0, plot: Plot = None) -> None:
    """See a bid and a certification on synthetic data, and their report.

    Example:
        dperf demo
    """
    page = checked_page(_report_path(), overwrite=False)
    import dperf

    everyone = dperf.synthetic(
        PILOT_SIZE, gallery_size=max(GALLERY_SIZES), dependence="nonlinear", separation=8, seed=seed
    )
    pilot = everyone.isel(reference=slice(PILOT_SIZE)).compute()
    prediction = dperf.predict(pilot, gallery_sizes=GALLERY_SIZES, fpir=FPIR, seed=seed)
    print_tables([_bid_table(prediction, everyone)])

    certification = dperf.certify(_synthetic_logs(seed), plan=PLAN)
    _print_certification(certification)

    dperf.write_report(
        [pilot, certification],
        page,
        title=REPORT_TITLE,
        facts={"Data": f"synthetic, with seed {seed}"},
        gallery_sizes=GALLERY_SIZES[1:],
        fpir=FPIR,
        seed=seed,
    )
    print(wrapped(f"Wrote {page}: the report that a lab would hand its customer."))
    print(NEXT_STEPS)
    save_plot([prediction, certification], plot)


def _bid_table(prediction: "xr.Dataset", everyone: "xr.Dataset") -> TitledTable:
    """The prediction for each gallery, beside what the same searches give in that gallery."""
    import dperf
    from dperf.results import tables

    scale = ScoreScale.of(prediction.attrs)
    (predicted,) = tables(prediction[["threshold", "fnir", "fnir_low", "fnir_high"]])
    rows = []
    for row in predicted:
        gallery = everyone.isel(reference=slice(row["gallery_size"]))
        measured = dperf.identification(gallery, fpir=FPIR, confidence=None)
        rows.append(
            {
                "gallery_size": row["gallery_size"],
                "threshold": scale.in_words(row["threshold"]),
                "predicted": cell("fnir", row["fnir"], [row["fnir_low"], row["fnir_high"]]),
                "measured": measured["fnir"].item(),
            }
        )
    headings = {
        "gallery_size": "Gallery",
        "predicted": "Predicted FNIR (95% interval)",
        "measured": "Measured FNIR",
    }
    return TitledTable(BID_TITLE, rows, headings)


def _synthetic_logs(seed: int) -> list["pd.DataFrame"]:
    """A crew's genuine attempts and attacks, with one row an attempt, in order of arrival."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(CREW_SIZE), ATTEMPTS)
    is_rejected = rng.random(len(subjects)) < TRUE_FRR
    genuine = pd.DataFrame(
        {"subject": subjects, "result": np.where(is_rejected, "reject", "accept")}
    )

    species = np.resize(list(TRUE_IAPAR), len(subjects))
    is_accepted = rng.random(len(subjects)) < [TRUE_IAPAR[each] for each in species]
    results = np.where(is_accepted, "accept", "reject")
    attacks = pd.DataFrame({"subject": subjects, "species": species, "result": results})
    return [genuine, attacks]


def _print_certification(certification: "xr.Dataset") -> None:
    from dperf.certification.wording import judged_rows
    from dperf.results import tables

    rows = judged_rows(tables(certification)[0])
    print(wrapped(CERTIFICATION_TITLE))
    print(verdict_line(certification))
    people = max(row["people"] for row in rows)
    title = f"The test needed {people:,.0f} of the {CREW_SIZE} people who were booked."
    print_tables([verdict_table(title, rows)])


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
    return f"<title>{TITLE_START}".encode() in page
