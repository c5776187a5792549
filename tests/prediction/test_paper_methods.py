"""The closed forms against a literal simulation of the paper, and against measured values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dperf

STATISTICS = {
    "genuine": lambda genuine, rows: genuine,
    "mean": lambda genuine, rows: [row.mean() for row in rows],
    "std": lambda genuine, rows: [row.std(ddof=1) for row in rows],
    "mean-std": lambda genuine, rows: [(row.mean(), row.std(ddof=1)) for row in rows],
    "order-2": lambda genuine, rows: [np.sort(row)[-2] for row in rows],
}


def ragged_trials(seed, count=40, width=12, ragged=True):
    rng = np.random.default_rng(seed)
    level = rng.normal(0, 1, count)
    genuine = level + rng.normal(2, 1, count)
    impostors = level[:, None] + rng.normal(0, 1, (count, width))
    compared = np.arange(width) < rng.integers(3 if ragged else width, width + 1, (count, 1))
    scores = dperf.from_trials(genuine, impostors, compared=compared, polarity="similarity")
    return scores, genuine, [row[kept] for row, kept in zip(impostors, compared, strict=True)]


def pools(statistic, rows, wanted):
    points = np.reshape(statistic, (len(rows), -1))
    for point in points:
        pool = []
        for nearest in np.argsort(((points - point) ** 2).sum(axis=1)):
            if len(pool) < wanted:
                pool.extend(rows[nearest])
        yield np.array(pool)


def rates(scores, predictor, sizes, ranks=(1,), **options):
    options = {"gallery_sizes": sizes, "ranks": ranks, "confidence": None, **options}
    return dperf.predict(scores, predictors=predictor, **options).rate.values[0]


@pytest.mark.parametrize("name", [*STATISTICS, "random"])
def test_closed_form_is_the_mean_of_the_papers_draws(name):
    scores, genuine, rows = ragged_trials(1)
    if name == "random":
        each = [np.concatenate(rows)] * len(rows)
    else:
        each = pools(STATISTICS[name](genuine, rows), rows, 30)
    rng = np.random.default_rng(0)
    drawn = [rng.permuted(np.tile(pool, (1500, 1)), axis=1)[:, :30] for pool in each]
    rank = 1 + (np.array(drawn) >= genuine[:, None, None]).sum(axis=2)
    simulated = [(rank <= 1).mean(), (rank <= 3).mean()]
    assert rates(scores, f"resample:{name}", [31], [1, 3])[0] == pytest.approx(simulated, abs=0.005)


@given(st.integers(0, 10**6), st.sampled_from(list(STATISTICS)), st.booleans())
def test_neighbours_are_those_of_a_full_sort(seed, name, ragged):
    scores, genuine, rows = ragged_trials(seed, ragged=ragged)
    sizes, ranks = [40, 2, 13, sum(map(len, rows)) + 1], [4, 1]
    expected = [
        np.mean(
            [
                stats.hypergeom.cdf(np.subtract(ranks, 1), len(pool), (pool >= own).sum(), size - 1)
                for own, pool in zip(
                    genuine, pools(STATISTICS[name](genuine, rows), rows, size - 1), strict=True
                )
            ],
            axis=0,
        )
        for size in sizes
    ]
    np.testing.assert_allclose(rates(scores, f"resample:{name}", sizes, ranks), expected, atol=1e-9)


@given(st.integers(0, 10**6), st.sampled_from(["binomial", "tnorm", "binomial:genuine"]))
def test_binomial_methods_follow_their_definitions(seed, name):
    scores, genuine, rows = ragged_trials(seed)
    if name == "tnorm":
        genuine = [(g - r.mean()) / r.std(ddof=1) for g, r in zip(genuine, rows, strict=True)]
        rows = [(row - row.mean()) / row.std(ddof=1) for row in rows]
    each, predictor = [np.concatenate(rows)] * len(rows), name
    if name == "binomial:genuine":
        each, predictor = pools(genuine, rows, 50), dperf.Predictor(name, pool=50)
    shares = np.array([(pool >= own).mean() for own, pool in zip(genuine, each, strict=True)])
    expected = stats.binom.cdf([[0], [2], [24]], 19, shares).mean(axis=1)
    np.testing.assert_allclose(rates(scores, predictor, [20], [1, 3, 25])[0], expected)


def test_a_small_pool_gives_the_binomial_approximation_effect():
    scores, genuine, rows = ragged_trials(2, count=200)
    rng, pool = np.random.default_rng(0), np.concatenate(rows)
    literal = [
        ((rng.choice(pool, 40, replace=False) < genuine[:, None]).mean(axis=1) ** 99).mean()
        for _ in range(400)
    ]
    small = dperf.Predictor("binomial", pool=40)
    ours = [rates(scores, small, [100], seed=seed).item() for seed in range(150)]
    assert np.mean(ours) == pytest.approx(np.mean(literal), abs=0.03)
    assert np.mean(ours) > rates(scores, "binomial", [100]).item() + 0.05
    assert "30 scores" in dperf.predict(scores, gallery_sizes=100, predictors=small).notes[0]


def test_a_users_statistic_equals_the_built_in_one():
    scores, _, _ = ragged_trials(3)
    own = dperf.Predictor("resample", "mine", statistic=lambda genuine, impostors: impostors[:, 1])
    result = dperf.predict(scores, gallery_sizes=[50], predictors=[own, "resample:order-2"])
    assert result.rate.sel(predictor="mine") == result.rate.sel(predictor="resample:order-2")


@pytest.mark.parametrize("statistic", [np.zeros(400), np.zeros((400, 2))])
def test_tied_neighbours_do_not_follow_the_rows(statistic):
    # Sorted by level, next-door rows would hide the mixing that a constant statistic must show.
    rng, level = np.random.default_rng(0), np.linspace(0, 10, 400)
    scores = dperf.from_trials(level + 5, level[:, None] + rng.normal(size=(400, 10)))
    tied = dperf.Predictor("resample", statistic=lambda genuine, impostors: statistic)
    mixed = rates(scores, "resample:random", [101]).item()
    assert rates(scores, tied, [101]).item() == pytest.approx(mixed, abs=0.1)
    assert mixed < 0.5 < 0.9 < rates(scores, "resample:genuine", [101]).item()


def test_shallow_trials_give_the_rates_of_whole_ones(monkeypatch):
    scores = dperf.synthetic(300, gallery_size=2000, separation=4)
    names = ["binomial", "tnorm", "resample:random", "resample:mean-std", "resample:order-2"]
    options = {"gallery_sizes": [3, 2000, 50_000], "predictors": names, "ranks": [1, 10]}
    whole = dperf.predict(scores, **options, confidence=None)
    monkeypatch.setattr("dperf.prediction.tasks.KEPT_SCORES", 0)
    np.testing.assert_allclose(dperf.predict(scores, **options).rate, whole.rate, atol=1e-6)
    with pytest.raises(dperf.DperfError, match="256 best impostors"):
        rates(
            dperf.synthetic(300, gallery_size=2000, separation=0), "binomial:genuine", [500], [64]
        )


COLUMNS = ["binomial", "tnorm", *(f"resample:{n}" for n in STATISTICS if n != "std")]
MEASURED = {  # true rate, with randomised impostors, and each method's bias
    "face-C": (0.884, 0.838, -0.046, 0.004, -0.027, -0.009, 0.021, 0.002),
    "face-G": (0.857, 0.784, -0.073, -0.327, -0.048, -0.052, -0.027, -0.022),
    "finger-left": (0.859, 0.824, -0.033, 0.036, -0.028, 0.000, 0.029, -0.004),
    "finger-right": (0.930, 0.899, -0.031, 0.018, -0.017, -0.002, 0.014, -0.006),
}


@pytest.mark.parametrize("matcher", MEASURED)
def test_the_papers_findings_on_bssr1(data, matcher):
    matrix = pd.read_csv(data / "bssr1-set1" / f"{matcher}.csv", index_col=0).to_numpy()
    genuine, impostors = matrix.diagonal(), matrix[~np.eye(517, dtype=bool)].reshape(517, -1)
    scores, rng = dperf.from_matrix(matrix), np.random.default_rng(0)
    true = rates(scores, "resample:genuine", [517]).item()
    shuffled = [dperf.permute_impostors(scores, seed=seed) for seed in range(10)]
    mixed = np.mean([rates(each, "resample:genuine", [517]) for each in shuffled])
    options = {"gallery_sizes": [517], "predictors": COLUMNS, "confidence": None}
    draws = [
        dperf.from_trials(genuine, rng.permuted(impostors, axis=1)[:, :17]) for _ in range(200)
    ]
    predicted = [dperf.predict(each, seed=n, **options).rate.values for n, each in enumerate(draws)]
    found = true, mixed, *(np.mean(predicted, axis=0).ravel() - true)
    assert found == pytest.approx(MEASURED[matcher], abs=0.015)
