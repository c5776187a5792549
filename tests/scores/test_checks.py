import math

import dask.array as da
import numpy as np
import pytest

import dperf
from dperf import DperfError

CODE = "score-looks-like-failure-code"


def similarities(people=60):
    return np.random.default_rng(0).normal(size=(people, people + 3)) + 3 * np.eye(
        people, people + 3
    )


def as_pairs(matrix, **options):
    probe, reference = np.indices(matrix.shape).reshape(2, -1)
    table = {"probe_subject": probe, "reference_subject": reference, "score": matrix.ravel()}
    return dperf.from_pairs(table, **options)


def as_trials(matrix, **options):
    impostors = matrix[~np.eye(*matrix.shape, dtype=bool)].reshape(len(matrix), -1)
    return dperf.from_trials(matrix.diagonal(), impostors, **options)


def as_lazy(matrix, **options):
    return dperf.from_matrix(da.from_array(matrix, (7, 13)), **options)


def code_of(function, *args, **options):
    with pytest.raises(DperfError) as caught:
        function(*args, **options)
    return caught.value.code


SCATTERED = np.random.default_rng(1).random((60, 63)) < 0.02


@pytest.mark.parametrize("make", [dperf.from_matrix, as_pairs, as_trials, as_lazy])
@pytest.mark.parametrize("cells", [np.s_[:, 7], np.s_[41], SCATTERED])
@pytest.mark.parametrize(("polarity", "code"), [("distance", -1), ("distance", 0), (None, 999)])
@pytest.mark.parametrize("decimals", [0, 9])
def test_a_failure_code_is_refused_until_declared(make, cells, polarity, code, decimals):
    sign = -1 if polarity else 1
    matrix = (90 + sign * 10 * similarities()).round(decimals)
    matrix[cells] = code

    def rank_1(**options):
        scores = make(matrix, polarity=polarity, **options)
        return dperf.identification(scores, confidence=None)["rate"].item()

    assert code_of(rank_1) == CODE
    oriented = np.where(matrix == code, -np.inf, sign * matrix)
    rivals = np.where(np.eye(60, 63), -np.inf, oriented).max(axis=1)
    assert rank_1(failed_value=code) == pytest.approx(np.mean(oriented.diagonal() > rivals))


def test_a_real_score_can_be_insisted_on_and_the_worst_score_is_no_code():
    matrix = similarities()
    matrix[:, 7] = 8.5
    assert code_of(dperf.from_matrix, matrix) == CODE
    assert dperf.from_matrix(matrix, failed_value=math.nan)["score"].notnull().all()
    assert dperf.from_matrix(matrix, compared=matrix != 8.5)["score"].notnull().all()
    matrix[:, 7] = -9
    assert dperf.from_matrix(matrix)["score"].notnull().all()


def test_a_long_lazy_matrix_is_checked_as_it_is_computed(monkeypatch):
    monkeypatch.setattr("dperf.scores.value_checks.BLOCK_SCORES", 100)
    matrix = 9 - similarities()
    clean = dperf.from_matrix(da.from_array(matrix.copy(), (20, -1)), polarity="distance")
    expected = np.mean(matrix.argmin(axis=1) == np.arange(60))
    assert dperf.identification(clean)["rate"].item() == pytest.approx(expected)
    matrix[57, 3] = -1
    scores = dperf.from_matrix(da.from_array(matrix, (20, -1)), polarity="distance")
    assert code_of(dperf.identification, scores) == CODE


@pytest.mark.parametrize(("polarity", "code"), [("distance", -1), ("distance", 0), (None, 1)])
def test_a_code_among_mated_pairs_alone(polarity, code):
    score = np.random.default_rng(0).uniform(0.1, 0.4, 400).round(3)
    score[::9] = code
    table = {"mated": np.ones(400, bool), "score": score}
    assert code_of(dperf.from_pairs, table, polarity=polarity) == CODE


def test_the_largest_floats_are_failures():
    matrix = similarities().astype("f4")
    matrix[:, 3] = np.finfo("f4").min
    matrix[0, 1] = np.finfo("f4").max
    result = dperf.verification(dperf.from_matrix(matrix))
    assert (result.attrs["failed_genuine"], result.attrs["failed_impostor"]) == (1, 60)


@pytest.mark.parametrize(
    ("probe", "reference"),
    [("7", "007"), ("p07", "p7"), ("7.0", "7"), ("P1", "p1"), ("a\xa0b", "a b"), ("x ", "x")],
)
def test_ids_spelt_two_ways(probe, reference):
    sides = (["k", probe], ["k", reference, "z"])
    assert code_of(dperf.from_matrix, np.eye(2, 3), *sides) == "ids-spelt-two-ways"
    assert code_of(dperf.from_embeddings, np.eye(2, 3), np.eye(3), *sides) == "ids-spelt-two-ways"


def test_ids_that_are_only_alike():
    dperf.from_matrix(np.eye(2, 3), ["7", "007"], ["7", "007", "70"])
    scores = dperf.from_matrix(np.eye(2, 3), ["kX3a", "aZbQ"], ["kX3a", "AzbQ", "mNoP"])
    assert scores["probe_subject"].values.tolist() == ["kX3a", "aZbQ"]


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_enrolled_vectors_among_the_probes(wrap):
    references, probes = np.random.default_rng(0).normal(size=(2, 30, 16))
    probes[20:] = references[20:]

    def rates(**options):
        return dperf.identification(dperf.from_embeddings(wrap(probes), references, **options))

    assert code_of(rates) == "identical-vectors-on-both-sides"
    assert rates(same_samples=False)["rate"] >= 1 / 3
    probes[20:] = references[:10]  # copies under other names are a matter for the matcher
    assert rates()["rate"] <= 2 / 3


def test_samples_against_themselves_in_a_sparse_table():
    probe = np.arange(300) % 100
    reference = (probe + np.arange(300) // 100) % 100
    score = np.random.default_rng(0).normal(np.repeat([12, 3, 0], 100))
    table = {"img1": probe, "img2": reference, "mated": np.arange(300) < 200, "score": score}
    assert code_of(dperf.from_pairs, table) == "samples-compared-with-themselves"
    assert (
        dperf.verification(dperf.from_pairs(table, same_samples=True)).attrs["genuine_pairs"] == 100
    )


@pytest.mark.parametrize(
    ("matrix", "code"),
    [
        ((similarities() > 2.5) * 1.0, "prediction-from-decisions"),
        (np.digitize(similarities(), [0, 1, 2, 3]), "prediction-from-decisions"),
        (np.where(np.eye(60, 63), similarities(), np.nan), "prediction-without-impostor-scores"),
        (np.where(np.eye(60, 63), similarities() + 5, 0), "prediction-from-one-impostor-score"),
    ],
)
def test_scores_that_cannot_support_a_prediction(matrix, code):
    scores = dperf.from_matrix(matrix)
    assert code_of(dperf.predict, scores, gallery_sizes=1000) == code
    assert code_of(dperf.study, scores, keep=10, iterations=2) == code


def test_scores_that_would_overflow_are_refused():
    matrix = similarities()
    matrix[2, 2] = 1e308
    assert code_of(dperf.from_matrix, matrix) == "score-too-large"
    assert dperf.from_matrix(matrix, failed_value=1e308)["score"].isnull().sum() == 1


def test_one_sample_that_failed_on_both_sides_makes_no_symmetry():
    matrix = similarities()[:, :60].astype("f4")
    matrix[3] = matrix[:, 3] = np.finfo("f4").min
    assert dperf.from_matrix(matrix)["score"].isnull().sum() == 119
