"""Paired differences, against plain NumPy and against each matcher's own results."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import dperf
from dperf.results import notes_of

PEOPLE = np.array([f"p{number}" for number in range(120)])


def matrix(seed, separation=3.0, probes=100):
    """Not square, and with ties. Both matchers find the same people hard."""
    values = np.random.default_rng(seed).normal(size=(probes, len(PEOPLE)))
    quality = np.random.default_rng(99).normal(0, 1.5, probes)
    values[np.arange(probes), np.arange(probes)] = separation + quality + values[:, 0] / 3
    return pd.DataFrame(values.round(2), PEOPLE[:probes], PEOPLE)


def shuffled(frame):
    return frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)


def as_table(frame):
    stacked = frame.rename_axis(index="probe_subject", columns="reference_subject").stack()
    return stacked.rename("score").reset_index()


def hits(frame):
    is_mate = frame.index.to_numpy()[:, None] == frame.columns.to_numpy()
    return frame.values[is_mate] > np.where(is_mate, -np.inf, frame.values).max(axis=1)


def as_lists(frame, length=25):
    table = as_table(frame).sort_values("score", ascending=False)
    return dperf.from_pairs(table.groupby("probe_subject").head(length), enrolled=frame.columns)


def with_repeats(frame):
    """From arrays: in a labelled table, rows that repeat are refused as copies."""
    return dperf.from_matrix(frame.to_numpy(), frame.index, frame.columns)


def codes(result):
    return [note.code for note in notes_of(result.attrs)]


A = matrix(0, 3.5)
B = matrix(1)
BOTH = {"A": dperf.from_matrix(A), "B": dperf.from_matrix(B)}
ASKED = {"ranks": [1, 3], "fpir": 0.1, "fmr": 0.01}


def test_a_difference_is_of_the_matchers_own_rates_with_mcnemars_test():
    result = dperf.compare(BOTH, **ASKED).sel(contrast="A - B", gallery_size=120)
    assert result.rate_difference[0] == pytest.approx(hits(A).mean() - hits(B).mean())
    only_a, only_b = (hits(A) & ~hits(B)).sum(), (hits(B) & ~hits(A)).sum()
    assert result.p_value[0] == pytest.approx(stats.binomtest(only_a, only_a + only_b).pvalue)
    fnir = [dperf.identification(each, fpir=0.1).fnir.item() for each in BOTH.values()]
    fnmr = [dperf.verification(each, fmr=0.01).fnmr.item() for each in BOTH.values()]
    assert result.fnir_difference.item() == pytest.approx(fnir[0] - fnir[1])
    assert result.fnmr_difference.item() == pytest.approx(fnmr[0] - fnmr[1])


def test_the_interval_is_the_bayesian_bootstrap_with_one_more_person():
    result = dperf.compare(BOTH, fmr=None)
    differences = hits(A).astype(int) - hits(B)
    weights = np.random.default_rng(0).dirichlet(np.ones(len(A) + 1), 40_000)
    low = np.quantile(weights @ np.append(differences, -1), 0.025)
    high = np.quantile(weights @ np.append(differences, 1), 0.975)
    assert result.rate_difference_low.item() == pytest.approx(low, abs=0.003)
    assert result.rate_difference_high.item() == pytest.approx(high, abs=0.003)


def test_matchers_that_always_agree_still_get_an_interval():
    result = dperf.compare({"A": BOTH["A"], "again": BOTH["A"]}, fmr=None)
    assert result.rate_difference_high.item() == pytest.approx(1 - 0.025 ** (1 / 100), abs=0.002)
    assert result.rate_difference_low.item() == -result.rate_difference_high.item()


def test_repeating_each_persons_search_adds_no_precision():
    once = dperf.compare(BOTH, fmr=None)
    thrice = {
        "A": with_repeats(pd.concat([A] * 3)),
        "B": with_repeats(shuffled(pd.concat([B] * 3))),
    }
    result = dperf.compare(thrice, fmr=None)
    assert result.rate_difference_low.item() == pytest.approx(once.rate_difference_low.item())
    assert np.isnan(result.p_value.item())


@pytest.mark.parametrize(
    "other",
    [
        lambda: dperf.from_matrix(shuffled(B)),
        lambda: dperf.from_matrix(-shuffled(B), polarity="distance").chunk(probe=30),
        lambda: dperf.from_pairs(as_table(B).sample(frac=1, random_state=0)),
    ],
)
def test_order_polarity_and_layout_change_nothing(other):
    asked = {**ASKED, "gallery_sizes": [50, 120, 5000]}
    found = dperf.compare({"A": BOTH["A"], "B": other()}, **asked)
    xr.testing.assert_allclose(found, dperf.compare(BOTH, **asked))


def test_predictions_are_those_of_predict():
    asked = {"gallery_sizes": 5000, "ranks": [1, 3], "fpir": 0.1}
    result = dperf.compare(BOTH, **asked)
    first, second = (dperf.predict(each, **asked) for each in BOTH.values())
    np.testing.assert_allclose(result.rate_difference, first.rate - second.rate)
    np.testing.assert_allclose(result.fnir_difference, first.fnir - second.fnir)
    assert result.is_predicted.item()
    assert (result.rate_difference_low < result.rate_difference).all()


def test_only_shared_people_and_pairs_count():
    compared = np.random.default_rng(0).random(A.shape) > 0.05
    compared[np.arange(100), np.arange(100)] = True
    masked = dperf.from_matrix(A, compared=compared)
    fewer = dperf.from_matrix(shuffled(B.iloc[10:, :110]))
    result = dperf.compare({"A": masked, "B": fewer}, fmr=0.01)
    expected = dperf.from_matrix(B.iloc[10:, :110], compared=compared[10:, :110])
    assert result.second_rate.item() == pytest.approx(dperf.identification(expected).rate.item())
    assert result.second_fnmr.item() == dperf.verification(expected, fmr=0.01).fnmr.item()
    assert result.attrs["people"] == 90
    assert {"not-shared-by-all-matchers", "masks-joined"} <= set(codes(result))


def test_candidate_lists_give_what_matrices_give():
    asked = {"gallery_sizes": [120, 5000], "fpir": 0.1}
    lists = {"A": as_lists(A), "B": as_lists(shuffled(B))}
    expected = dperf.compare(BOTH, fmr=None, **asked).isel(gallery_size=0)
    for matchers in (lists, {"A": BOTH["A"], "B": lists["B"]}):
        xr.testing.assert_allclose(dperf.compare(matchers, **asked).isel(gallery_size=0), expected)
    with pytest.raises(dperf.DperfError):
        dperf.compare(lists, fmr=0.01)
    with pytest.raises(dperf.DperfError) as error:
        dperf.compare({"A": lists["A"], "B": as_lists(B.iloc[:, :110])})
    assert error.value.code == "galleries-differ"


def test_trials_are_joined_by_their_people():
    def as_trials(frame):
        is_mate = frame.index.to_numpy()[:, None] == frame.columns.to_numpy()
        impostors = frame.values[~is_mate].reshape(len(frame), -1)
        return dperf.from_trials(frame.values[is_mate], impostors, probe_subjects=frame.index)

    found = dperf.compare({"A": as_trials(A), "B": as_trials(shuffled(B))}, fmr=None)
    xr.testing.assert_allclose(found, dperf.compare(BOTH, fmr=None))


def test_scores_without_ids_are_joined_in_order_unless_sorted():
    mated = np.arange(400) < 100
    values = np.random.default_rng(0).normal(2 * mated, size=(2, 400))

    def both(rows):
        tables = [{"score": own, "mated": mated} for own in rows]
        return dict(zip("AB", map(dperf.from_pairs, tables), strict=True))

    result = dperf.compare(both(values), fmr=0.1)
    assert "joined-by-position" in codes(result)
    assert "rate_difference" not in result
    with pytest.raises(dperf.DperfError) as error:
        dperf.compare(both(-np.sort(-values)))
    assert error.value.code == "sorted-without-ids"


@pytest.mark.parametrize(
    ("matchers", "options", "code"),
    [
        ({"A": BOTH["A"]}, {}, "not-several-matchers"),
        (BOTH["A"], {}, "not-several-matchers"),
        (BOTH, {"predictor": "tnorm"}, "predictor-has-no-searches"),
        ({"A": BOTH["A"], "B": dperf.synthetic(20)}, {}, "no-shared-ids"),
        (
            {"A": BOTH["A"], "B": with_repeats(shuffled(pd.concat([B, B])))},
            {},
            "ambiguous-join",
        ),
    ],
)
def test_what_cannot_be_compared_is_refused(matchers, options, code):
    with pytest.raises(dperf.DperfError) as error:
        dperf.compare(matchers, **options)
    assert error.value.code == code


def test_a_cluster_gives_the_same(on_workers):
    def work():
        lazy = {name: scores.chunk(probe=40) for name, scores in BOTH.items()}
        return dperf.compare({"A": lazy["A"], "AB": dperf.fuse(lazy)}, gallery_sizes=1000)

    with on_workers():
        found = work()
    xr.testing.assert_allclose(found, work())


def test_finger_right_beats_face_c_though_their_intervals_overlap(data):
    names = ("finger-right", "face-C")
    matchers = {name: dperf.load(data / "bssr1-set1" / f"{name}.csv") for name in names}
    finger, face = map(dperf.identification, matchers.values())
    result = dperf.compare(matchers, fmr=None)
    assert finger.low.item() < face.high.item()
    assert result.rate_difference.item() == pytest.approx((481 - 457) / 517)
    assert result.rate_difference_low.item() > 0
    assert round(result.p_value.item(), 3) == 0.017
