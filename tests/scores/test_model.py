import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dperf

GOOD = np.eye(4, 6) + np.arange(24).reshape(4, 6) / 100


def refuse_to_compute(*arguments, **options):
    raise AssertionError("computed a lazy array")


def test_lazy_input_stays_lazy():
    lazy = da.from_array(GOOD, 2)
    with dask.config.set(scheduler=refuse_to_compute):
        made = [
            dperf.from_matrix(lazy, failed_value=-1),
            dperf.from_trials(lazy[:, 0], lazy[:, 1:]),
            dperf.from_embeddings(lazy[:2], lazy),
            dperf.synthetic(100_000, gallery_size=200_000),
        ]
    assert all(dask.is_dask_collection(scores) for scores in made)


def test_selecting_keeps_the_mates():
    scores = dperf.from_matrix(GOOD).sel(probe=[3, 1], reference=[1, 5, 3])
    result = dperf.identification(scores)
    assert (result.rate, result.gallery_size) == (1, 3)


def test_a_dataframes_labels_are_subjects_and_stay_text():
    frame = pd.DataFrame([[1, 9, 2], [9, 1, 2]], ["007", 7], ["7", "007", "8"])
    assert dperf.identification(dperf.from_matrix(frame)).rate == 1


@pytest.mark.parametrize("lazy", [False, True])
def test_polarity_is_never_guessed(lazy):
    distances = da.from_array(-GOOD) if lazy else -GOOD
    with pytest.raises(dperf.DperfError, match='polarity="distance"'):
        dperf.identification(dperf.from_matrix(distances))
    assert dperf.identification(dperf.from_matrix(distances, polarity="distance")).rate == 1
    assert dperf.identification(dperf.from_matrix(distances, polarity="similarity")).rate == 0


def test_one_set_against_itself_is_never_guessed():
    vectors, people = np.random.default_rng(0).normal(size=(8, 5)), np.arange(8) // 2
    matrix = dperf.from_embeddings(vectors, probe_subjects=people).score.values
    with pytest.raises(dperf.DperfError, match="same_samples"):
        dperf.from_matrix(matrix, people, people)
    with pytest.raises(dperf.DperfError, match="same_samples"):
        dperf.from_embeddings(vectors, vectors, people, people)
    counted = {
        same: dperf.verification(
            dperf.from_matrix(matrix, people, people, same_samples=same, polarity="similarity")
        ).genuine_pairs
        for same in (True, False)
    }
    assert counted == {True: 4, False: 16}


def test_masked_scores_were_never_compared():
    impostors = np.ma.masked_greater([[1, 2, 99], [1, 2, 3]], 50)
    result = dperf.identification(dperf.from_trials([5, 5], impostors))
    assert (result.rate, result.gallery_size, result.failed_impostor) == (1, 3, 0)


def test_the_users_array_is_not_changed():
    matrix = GOOD.copy()
    scores = dperf.from_matrix(matrix, failed_value=0.01)
    dperf.evaluate(scores)
    dperf.predict(dperf.from_matrix(matrix), gallery_sizes=10, predictors="binomial")
    np.testing.assert_array_equal(matrix, GOOD)


PAIRS = {"probe_subject": ["a", "a"], "reference_subject": ["a", "b"], "score": [2, 1]}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dperf.from_matrix([[1, 2], [3]]), "rows of one length"),
        (lambda: dperf.from_matrix([["1", "x"]]), "must hold numbers"),
        (lambda: dperf.from_matrix(np.empty((0, 3))), "empty"),
        (lambda: dperf.from_matrix([1, 2]), "2 dimension"),
        (lambda: dperf.from_matrix(GOOD.T), "6 probes, 4 references and no subject ids"),
        (lambda: dperf.from_matrix(GOOD, list("abcd"), list("uvwxyz")), "no mated pairs"),
        (lambda: dperf.from_matrix(GOOD, list("abc"), list("abcdef")), "must hold 4 ids"),
        (lambda: dperf.from_matrix(GOOD, list("abcd")), "Give both"),
        (lambda: dperf.from_matrix([[np.inf, 1]]), "failed_value=inf"),
        (lambda: dperf.from_matrix(GOOD, polarity="up"), "similarity, distance"),
        (lambda: dperf.from_matrix(GOOD, same_samples=True), "square"),
        (lambda: dperf.from_trials([1, 2], [[0]]), "2 genuine scores but 1 rows"),
        (lambda: dperf.from_pairs({"score": [1]}), "which pairs are mated"),
        (lambda: dperf.from_pairs({"mated": [1]}), "column named score"),
        (lambda: dperf.from_pairs({**PAIRS, "probe_subject": ["a", None]}), "missing in row 2"),
        (lambda: dperf.from_pairs({**PAIRS, "mated": [1, 1]}), "marked mated"),
        (lambda: dperf.from_embeddings(GOOD, GOOD.T), "6 dimensions but references have 4"),
        (lambda: dperf.from_embeddings(GOOD), "needs subject ids"),
        (lambda: dperf.identification(GOOD), "not this ndarray"),
        (lambda: dperf.identification(dperf.from_matrix(GOOD).isel(probe=0)), "pass a list"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(dperf.DperfError, match=message):
        make()


def test_synthetic_scores_depend_on_the_seed_alone():
    scores = dperf.synthetic(50, gallery_size=70, seed=3)
    part = {"probe": slice(20, 30), "reference": slice(5, 9)}
    xr.testing.assert_equal(scores.isel(part).compute(), scores.compute().isel(part))
    assert not scores.equals(dperf.synthetic(50, gallery_size=70, seed=4))


def test_permuting_keeps_the_scores_and_breaks_the_dependence():
    scores = dperf.synthetic(200, separation=4)
    mixed, matrix = dperf.permute_impostors(scores), scores.score.values
    np.testing.assert_array_equal(mixed.genuine, matrix.diagonal())
    impostors = np.sort(matrix[~np.eye(200, dtype=bool)])
    np.testing.assert_array_equal(np.sort(mixed.impostor, axis=None), impostors)
    assert mixed.impostor.mean("rival").std() < 0.15 < 0.6 < matrix.mean(axis=1).std()


@pytest.fixture
def one_set():
    vectors, people = np.random.default_rng(1).normal(size=(30, 5)), np.arange(30) // 3
    return vectors, people, dperf.from_embeddings(vectors, None, people, metric="dot").score.values


def test_self_comparisons_are_noticed_in_tables_and_off_the_best(one_set):
    vectors, people, matrix = one_set
    row, column = np.indices(matrix.shape).reshape(2, -1)
    table = {"probe": row, "reference": column, "score": matrix.ravel()}
    with pytest.raises(dperf.DperfError, match="same_samples"):
        dperf.from_pairs(
            {**table, "probe_subject": people[row], "reference_subject": people[column]}
        )
    with pytest.raises(dperf.DperfError, match="same_samples"):
        dperf.from_embeddings(vectors, vectors, people, people, metric="dot")


@pytest.mark.parametrize("lazy", [np.asarray, lambda array: da.from_array(array, 7)])
def test_a_triangle_serves_for_the_whole_matrix(one_set, lazy):
    _, people, matrix = one_set
    options, upper = {"same_samples": True, "polarity": "similarity"}, ~np.tri(30, dtype=bool)
    expected = dperf.evaluate(dperf.from_matrix(matrix, people, **options))
    for half, mask in [
        (np.where(upper, matrix, np.nan), None),
        (np.tril(matrix), None),
        (matrix * upper, upper),
    ]:
        scores = dperf.from_matrix(lazy(half), people, compared=mask, **options)
        xr.testing.assert_equal(dperf.evaluate(scores), expected)


def test_labels_and_dimension_names_are_heeded(one_set):
    frame = pd.DataFrame(one_set[0], [f"s{number}" for number in range(30)])
    assert dperf.identification(dperf.from_embeddings(frame[:20], frame[::-1])).rate == 1
    turned = xr.DataArray(GOOD.T, dims=["reference", "probe"])
    np.testing.assert_array_equal(dperf.from_matrix(turned).score, GOOD)


def test_xarray_habits():
    scores = dperf.from_matrix(GOOD, compared=GOOD != 0.01)
    first = dperf.verification(scores.where(scores.probe < 3, drop=True))
    assert (first.genuine_pairs, first.not_compared) == (3, 1)
    assert dperf.verification(scores, thresholds=first.eer_threshold).given_fnmr == 0
    half = dperf.from_matrix(np.where(GOOD == 0.01, -9999, GOOD).astype("f2"), failed_value=-9999)
    assert dperf.verification(half).failed_impostor == 1
