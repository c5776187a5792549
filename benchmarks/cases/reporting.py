"""`dperf.plot`, `write_report` and `dperf report`."""

import io
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import ndtri

import dperf
from benchmarks import inputs
from benchmarks.harness import Case, command


def rendered(draw):
    """A job that draws on new axes and saves them, as drawing alone leaves the work undone."""

    def job():
        figure = Figure(figsize=(5.6, 3.8), layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(io.BytesIO(), format="svg")

    return job


def cases(folder):
    tall = dperf.from_trials(*_trials(2_000_000, 5))
    curve = dperf.verification(tall, confidence=None)
    rates = curve["curve_fmr"].values, curve["curve_fnmr"].values
    yield Case(
        "plot.det: 2,000,000 genuine scores",
        rendered(lambda ax: dperf.plot.det(curve, ax)),
        {"plain Matplotlib": rendered(lambda ax: ax.plot(*ndtri(rates)))},
    )

    genuine, impostors = _trials(6000, 6000)
    square = dperf.from_trials(genuine, impostors)
    yield Case(
        "plot.distributions: 6,000 x 6,000",
        rendered(lambda ax: dperf.plot.distributions(square, ax)),
        {
            "plain Matplotlib": rendered(
                lambda ax: [
                    ax.hist(each.ravel(), 70, density=True, histtype="step", log=True)
                    for each in (genuine, impostors)
                ]
            )
        },
    )
    for name, result in _ordinary_results().items():
        draw = getattr(dperf.plot, name)
        yield Case(f"plot.{name}", rendered(partial(draw, result)))
    yield Case("write_report: 6,000 x 6,000", lambda: dperf.write_report(square, folder / "a.html"))

    np.savetxt(file := folder / "report.csv", dperf.synthetic(517)["score"].values, delimiter=",")
    yield Case("dperf report: 517 x 517 CSV", command("report", file, "-o", folder / "b.html"))
    yield Case(
        "dperf predict --plot: 517 x 517 CSV",
        command("predict", file, "--gallery-size", "1e5", "--plot", folder / "c.png"),
    )


def _ordinary_results():
    """For each other plot, a result of an everyday size."""
    scores = dperf.from_matrix(inputs.matrix(1000), attributes={"site": np.arange(1000) % 4})
    measured, rates = dperf.evaluate(scores, by="site"), {"limit": 0.05, "acceptable": 0.025}
    pools = [dperf.Predictor("binomial", pool=size) for size in (1000, 5000, 25_000)]
    log = pd.DataFrame({"subject": range(500), "errors": np.arange(500) % 3 // 2, "attempts": 10})
    planned = dperf.sequential.plan(**rates)
    return {
        **dict.fromkeys(["cmc", "open_set", "groups"], measured),
        "gallery": dperf.predict(scores, gallery_sizes=[1e4, 1e5, 1e6]),
        "methods": dperf.study(scores, keep=50),
        "binomial_effect": dperf.study(scores, keep=50, predictors=pools),
        "trace": dperf.sequential.decide(log, **rates),
        "stopping_times": dperf.sequential.simulate(log, **rates),
        **dict.fromkeys(["planned_sizes", "pass_chance"], planned),
    }


def _trials(count, rivals):
    rng = np.random.default_rng(0)
    return rng.normal(4, 1.5, count).astype("f4"), rng.standard_normal((count, rivals), "f4")
