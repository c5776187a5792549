"""What is drawn is what the results say."""

import io
import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import dperf
from dperf import plot, sequential
from dperf.plotting import axes, scales, thinning
from dperf.scan.verification.histogram import histogram

DESIGN = {"limit": 0.05, "acceptable": 0.025}


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def drawn(ax):
    return [line for line in ax.lines if len(line.get_xdata())]


def named(ax, label):
    (found,) = [line for line in drawn(ax) if line.get_label() == label]
    return found


def rendered_texts(ax):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(image := io.BytesIO(), format="svg")
    texts = ElementTree.fromstring(image.getvalue()).iterfind(".//{*}text")
    return ["".join(text.itertext()).strip("\u200b") for text in texts]


def test_det_is_the_curve_on_normal_deviate_axes(scores, ax):
    result = dperf.verification(scores)
    assert plot.det({"A": result}, ax) is ax
    np.testing.assert_array_equal(
        named(ax, "A").get_data(), [result["curve_fmr"], result["curve_fnmr"]]
    )
    for axis in (ax.xaxis, ax.yaxis):
        np.testing.assert_allclose(axis.get_transform().transform(np.array([0.01])), norm.ppf(0.01))


def test_matchers_share_a_plot_in_one_call_or_in_several(scores, ax):
    worse = dperf.synthetic(100, separation=2)
    plot.det({"A": scores, "B": dperf.evaluate(worse)}, ax)
    lowest = ax.get_xlim()[0]
    plot.det({"C": dperf.synthetic(20, separation=1)}, ax)
    assert labels(ax) == ["A", "B", "C"]
    assert len({named(ax, name).get_color() for name in "ABC"}) == 3
    assert ax.get_xlim()[0] == lowest


def test_open_set_is_the_curve(scores, ax):
    result = dperf.identification(scores, fpir=0.1)
    line = named(plot.open_set({"A": result}, ax), "A")
    np.testing.assert_array_equal(line.get_data(), [result["curve_fpir"], result["curve_fnir"]])


def test_a_perfect_matcher_says_why_it_has_no_curve(ax):
    plot.det(dperf.synthetic(30, separation=50), ax)
    assert "no curve: one error rate is always zero" in rendered_texts(ax)


@pytest.mark.parametrize("span", [(1e-7, 0.6), (1e-3, 0.5), (0.1, 0.6), (0.22, 0.28)])
def test_deviate_axes_have_ticks_that_do_not_touch(ax, span):
    ax.figure.set_size_inches(axes.WIDTH, axes.HEIGHT)
    scales.deviate_axis(ax, "x", *span)
    ax.figure.draw_without_rendering()
    shown = (t for t in ax.get_xticklabels() if span[0] <= t.get_position()[0] <= span[1])
    boxes = [tick.get_window_extent() for tick in shown]
    assert len(boxes) >= 3
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


@pytest.mark.parametrize("draw", [plot.cmc, plot.gallery, plot.det])
def test_matchers_differ_in_more_than_colour(scores, ax, draw):
    first, second = draw({"A": scores, "B": scores}, ax).get_legend().legend_handles[:2]
    assert (first.get_marker(), first.is_dashed()) != (second.get_marker(), second.is_dashed())


def test_no_axis_shows_a_rate_past_all(ax):
    plot.methods(dperf.study(dperf.synthetic(30, separation=50), keep=9, iterations=2), ax)
    assert 1 < ax.get_xlim()[1] < 1.005


def test_cmc_counts_ranks(scores, ax):
    matrix = scores["score"].values
    rank = (matrix >= matrix.diagonal()[:, None]).sum(axis=1)
    ranks, rates = drawn(plot.cmc(scores, ax))[0].get_data()
    assert (ranks[0], ranks[-1]) == (1, 100)
    np.testing.assert_allclose(rates, [(rank <= each).mean() for each in ranks])


@pytest.mark.parametrize("draw", [plot.cmc, plot.gallery])
def test_a_strong_matcher_shows_its_misses_on_a_log_scale(ax, draw):
    matrix = dperf.synthetic(200, separation=50)["score"].values.copy()
    matrix[0, 0] = -9
    draw(dperf.from_matrix(matrix), ax)
    assert set(drawn(ax)[0].get_ydata().round(9)) == {199 / 200}
    heights = ax.transData.transform([(10, 0.9), (10, 0.99), (10, 0.999)])[:, 1]
    assert heights[0] - heights[1] == pytest.approx(heights[1] - heights[2])
    assert heights[0] > heights[1]
    assert "1%" in rendered_texts(ax)


def test_where_nothing_is_missed_the_bound_is_drawn(ax):
    plot.cmc(dperf.synthetic(100, separation=50), ax)
    (bounds,) = drawn(ax)
    np.testing.assert_allclose(bounds.get_ydata(), 0.025 ** (1 / 100))
    assert labels(ax) == ["no miss: upper bound"]


def test_small_rates_have_ticks_without_exponents(ax):
    scales.deviate_axis(ax, "y", 5e-8, 2e-6)
    assert "0.00001%" in rendered_texts(ax)


def test_the_rates_of_a_log_are_drawn_for_everyone_and_by_group(log, ax):
    plot.error_rates(dperf.evaluate(log.assign(site=log["subject"] % 2), by="site"), ax)
    rates = [dots.get_xdata()[0] for dots, *_ in ax.containers]
    errors = log["errors"].to_numpy() / 5
    np.testing.assert_allclose(rates, [errors.mean(), errors[::2].mean(), errors[1::2].mean()])
    assert labels(ax) == ["everyone", "0", "1"]


@pytest.mark.parametrize("test", ["robust", "beta-binomial"])
def test_a_plot_of_the_published_test_says_that_it_does_not_keep_its_risks(log, ax, test):
    plot.trace(sequential.decide(log, **DESIGN, test=test), ax)
    warned = "does not keep its risks" in ax.get_legend().get_title().get_text()
    assert warned == (test == "beta-binomial")


def test_gallery_is_solid_then_dashed_then_dotted_inside_its_band(scores, ax):
    prediction = dperf.predict(scores, gallery_sizes=[1e7, 150, 1e4])
    measured, predicted, unchecked = drawn(plot.gallery([scores, prediction], ax))
    assert labels(ax) == ["measured", "predicted", "past the validated range"]
    assert [line.is_dashed() for line in (measured, predicted, unchecked)] == [False, True, True]
    assert measured.get_color() == predicted.get_color()
    assert measured.get_xydata()[-1].tolist() == [150, dperf.identification(scores)["rate"].item()]
    assert (list(predicted.get_xdata()), list(unchecked.get_xdata())) == ([150, 1e4], [1e4, 1e7])
    at = prediction.sel(gallery_size=1e7).squeeze()
    band = ax.collections[-1].get_paths()[0].vertices
    assert set(band[band[:, 0] == 1e7, 1]) == {float(at["low"]), float(at["high"])}


def test_gallery_takes_selections_and_skips_sizes_out_of_reach(scores, ax):
    options = {"gallery_sizes": [1e3, 1e9], "ranks": [1, 5], "confidence": None}
    prediction = dperf.predict(scores, predictors=["resample:order-2", "tnorm"], **options)
    plot.gallery(prediction.sel(max_rank=5, predictor="resample:order-2"), ax)
    assert {size for line in drawn(ax) for size in line.get_xdata()} == {1e3}
    assert ax.get_ylabel() == "Rank-5 identification rate"


def test_methods_show_means_and_the_middle_of_the_splits(scores, ax):
    study = dperf.study(scores, keep=10, iterations=8, predictors=["binomial", "tnorm"])
    plot.methods({"A": study, "B": study.sel(predictor="tnorm")}, ax)
    assert labels(ax) == ["true rate", "binomial", "tnorm"]
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["A", "B"]
    dots, _, (bars,) = ax.containers[1]
    splits = study["predicted"].sel(predictor="binomial").values
    np.testing.assert_allclose(dots.get_xdata(), [splits.mean()])
    np.testing.assert_allclose(bars.get_segments()[0][:, 0], np.quantile(splits, [0.025, 0.975]))


def test_the_binomial_effect_is_against_the_pool_that_was_there(scores, ax):
    pools = [dperf.Predictor("binomial", f"mine {n}", pool=n) for n in (100, 10, 10**6)]
    study = dperf.study(scores, keep=10, iterations=4, predictors=[*pools, "tnorm"])
    sizes, rates = plot.binomial_effect(study, ax).containers[0][0].get_data()
    assert list(sizes) == [10, 100, 60 * 10]
    np.testing.assert_allclose(rates.astype(float), study["predicted"].values[[1, 0, 2]].mean(1))


def test_groups_show_each_rate(scores, ax):
    result = dperf.evaluate(scores.isel(probe=np.arange(120) % 4 < 3), by="site", fmr=[1e-2, 1e-3])
    rates = plot.groups(result, ax, field="fmr").containers[0][0].get_xdata()
    np.testing.assert_array_equal(rates, result["verification_by_group"]["fmr"].values[:, 0])
    assert labels(ax) == ["FMR 1%", "FMR 0.1%"]  # in the unit of the axis


@pytest.mark.parametrize("test", ["robust", "beta-binomial", "lan-demets"])
def test_a_trace_ends_on_its_boundary(log, ax, test):
    decision = sequential.decide(log, **DESIGN, test=test)
    path, passing, failing = drawn(plot.trace(decision, ax))
    np.testing.assert_array_equal(path.get_xydata(), decision.trace[["subjects", "evidence"]])
    assert path.get_ydata()[-1] >= passing.get_ydata()[-1] > failing.get_ydata()[-1]
    assert labels(ax)[0] == f"{test}, pass at {decision.subjects} people"


def test_a_trace_before_any_look_is_drawn(log, ax):
    plot.trace(sequential.decide(log[:3], **DESIGN, test="lan-demets"), ax)
    assert labels(ax) == ["lan-demets, continue at 3 people, no look yet"]
    assert ax.get_xlim()[1] >= 3


def test_undecided_runs_never_count_as_stopped(log, ax):
    runs = sequential.simulate(log[:100], limit=0.02, acceptable=0.01, runs=100, replace=False)
    assert 0 < runs["undecided_rate"] < 1
    steps, fixed = drawn(plot.stopping_times(runs, ax))
    assert steps.get_ydata()[-1] == pytest.approx(1 - float(runs["undecided_rate"]))
    assert fixed.get_xdata()[0] == runs["fixed_size"]


def test_the_chance_of_a_pass_from_plans_and_from_simulations(ax):
    plan = sequential.plan(limit=0.2, acceptable=0.1, runs=20)
    models = [sequential.BetaBinomial(rate) for rate in (0.2, 0.1)]
    runs = [sequential.simulate(each, limit=0.2, acceptable=0.1, runs=50) for each in models]
    plot.pass_chance([plan, {"simulated": runs}], ax)
    chances = plan["pass_rate"].sel(test="robust")
    np.testing.assert_array_equal(named(ax, "robust").get_data(), [plan["true_rate"], chances])
    expected = [[each["true_rate"], each["pass_rate"]] for each in reversed(runs)]
    np.testing.assert_array_equal(named(ax, "simulated").get_xydata(), expected)
    ax.clear()
    medians = named(plot.planned_sizes(plan, ax), "lan-demets").get_ydata()
    np.testing.assert_array_equal(medians, plan["subjects_50"].sel(test="lan-demets"))


def test_a_sweep_is_plotted_whole_or_by_node(sweep, ax):
    tree = dperf.run(sweep, out=sweep.parent / "out")
    assert labels(plot.det(tree, ax)) == ["file", "made"]
    with pytest.raises(dperf.DperfError, match="was given: study"):
        plot.det(tree["study"], ax)
    with pytest.raises(dperf.DperfError, match="selection from a sweep"):
        plot.methods(tree["study"].to_dataset().sel(keep=10), ax)


@pytest.mark.parametrize("name", ["_hidden", "$\\nonsense$", "5$ or \\$6", "<b>&amp;"])
def test_names_are_shown_as_they_are(scores, ax, name):
    plot.det({name: dperf.verification(scores, confidence=None)}, ax).legend()
    assert name in rendered_texts(ax)


def test_control_characters_do_not_break_an_image(scores, ax):
    plot.cmc({"a\x00\udcffb": scores}, ax)
    assert "a\ufffd\ufffdb" in rendered_texts(ax)


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda s: plot.det(dperf.identification(s)), "shows what dperf.verification returns"),
        (lambda s: plot.open_set(dperf.identification(s)), "with fpir=0.01"),
        (lambda s: plot.binomial_effect(dperf.study(s, keep=9, iterations=1)), "no pool sizes"),
        (lambda s: plot.cmc("scores.csv"), "use dperf.load"),
        (lambda s: plot.groups(dperf.evaluate(s)), "with by="),
        (lambda s: plot.trace({}), "was given: nothing"),
    ],
)
def test_the_wrong_result_names_the_right_one(scores, draw, words):
    with pytest.raises(dperf.DperfError, match=words):
        draw(scores)


@given(
    st.integers(0, 99),
    st.sampled_from(["similarity", "distance"]),
    st.sampled_from([1e-6, 1.0, 300.0]),
    st.sampled_from(["f4", "f8", "whole"]),
)
def test_histograms_count_exactly(seed, polarity, scale, kind):
    rng = np.random.default_rng(seed)
    values = (rng.standard_t(2, (23, 31)) + 3 * np.eye(23, 31)) * scale
    values = values.round() if kind == "whole" else values.astype(kind)
    values[rng.random(values.shape) < 0.05] = np.nan
    sign = -1 if polarity == "distance" else 1
    found = histogram(dperf.from_matrix(sign * values, polarity=polarity).chunk(probe=10))
    mated = np.eye(23, 31, dtype=bool)
    edges = np.r_[-np.inf, (sign * found.edges)[::sign], np.inf]
    for counts, own in ((found.genuine, values[mated]), (found.impostor, values[~mated])):
        np.testing.assert_array_equal(counts[::sign], np.histogram(own[~np.isnan(own)], edges)[0])
    if kind == "whole" and scale >= 1:
        assert len(set(np.diff(found.edges))) == 1
        assert (found.edges % 1 == 0.5).all()


def test_stray_scores_are_counted_but_do_not_squeeze_the_plot(scores, ax):
    values = scores["score"].values.copy()
    values[:18, -1] = -9999
    plot.distributions(dperf.from_matrix(values), ax, thresholds=2.5)
    assert ax.get_xlim()[0] > -20
    assert labels(ax) == ["genuine", "impostor (0.10% out of view)", "threshold"]


def test_scores_that_share_their_first_digits_still_fill_the_bins(scores):
    found = histogram(dperf.from_matrix(1000 + scores["score"].values.astype(float) / 1000))
    assert np.count_nonzero(found.impostor) > 20


def test_a_verification_result_gives_cumulative_distributions(scores, ax):
    plot.distributions(dperf.verification(scores), ax)
    thresholds, rates = named(ax, "FNMR").get_data()
    genuine = scores["score"].values.diagonal()
    np.testing.assert_array_equal(rates, [(genuine < each).mean() for each in thresholds])


def test_a_thinned_curve_stays_within_a_step_of_the_whole():
    rng = np.random.default_rng(0)
    rising, falling = (np.cumsum(rng.pareto(1.5, 10**6)) for _ in range(2))
    curve = rising / rising[-1], 1 - falling / falling[-1]
    kept = thinning.thin_curve(*curve)
    assert len(kept) < 10_000
    skips = np.diff(kept) > 1
    for rates in curve:
        deviates = scales.deviate(rates)
        assert np.abs(np.diff(deviates[kept]))[skips].max() < np.ptp(deviates[:-1]) / thinning.STEPS


@given(st.integers(0, 99), st.integers(1, 30_000))
def test_a_thinned_path_keeps_its_ends_and_extremes(seed, count):
    path = np.random.default_rng(seed).standard_normal(count).cumsum()
    kept = thinning.thin_path(path)
    assert len(kept) <= 4 * thinning.STEPS
    assert {0, count - 1, path.argmin(), path.argmax()} <= set(kept) <= set(range(count))


def test_users_matplotlib_is_left_as_it_was(tmp_path):
    program = """
import sys, matplotlib
matplotlib.rcParams["lines.linewidth"] = 7
before = dict(dict.items(matplotlib.rcParams))
import dperf, dperf.plot
dperf.write_report(dperf.sequential.plan(limit=0.2, acceptable=0.1, runs=5), "report.html")
assert "matplotlib.pyplot" not in sys.modules
assert dict(dict.items(matplotlib.rcParams)) == before
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)


def test_a_rate_beyond_the_edge_of_the_requirements_is_written_out(ax):
    log = pd.DataFrame({"subject": range(100), "errors": 3, "attempts": 10})
    plan = {"requirements": {"frr": {"error": "fnmr", "limit": 0.01}}}
    dperf.plot.requirements(dperf.certify(log, plan=plan), ax)
    assert ax.get_xlim()[1] < 30
    assert [text.get_text() for text in ax.texts] == ["30.0 times, off the scale"]
