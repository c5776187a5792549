"""Twins, duplicates and wrong labels: a share of people, and not a tail."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

import dperf
from dperf.messages import tail_model as messages
from dperf.results import notes_of

PEOPLE = 800
SIZE = 50_000
THRESHOLD = float(-ndtri(0.01 / SIZE))
NAMES = np.array([f"person-{number}" for number in range(PEOPLE)])


def matrix_with_twins(pairs, seed=0):
    """People 0 and 1, 2 and 3, and so on score far higher against each other than chance allows."""
    rng = np.random.default_rng(seed)
    matrix = rng.standard_normal((PEOPLE, PEOPLE))
    np.fill_diagonal(matrix, rng.normal(10, 1.5, PEOPLE))
    twins = np.arange(2 * pairs)
    matrix[twins, twins ^ 1] = rng.uniform(7.5, 11, 2 * pairs)
    return matrix


def predict(matrix, **options):
    scores = dperf.from_matrix(matrix, NAMES, NAMES)
    return dperf.predict(scores, gallery_sizes=SIZE, thresholds=THRESHOLD, **options).squeeze()


@pytest.fixture(scope="module")
def clean():
    return predict(matrix_with_twins(0), ranks=[1, 2])


@pytest.mark.parametrize("pairs", [1, 6, 40])
def test_twins_add_their_share_of_people_and_no_more(clean, pairs):
    matrix = matrix_with_twins(pairs)
    found = predict(matrix, ranks=[1, 2])
    share = 2 * pairs / PEOPLE
    expected = share + (1 - share) * clean.given_fpir.item()
    assert found.given_fpir == pytest.approx(expected, abs=0.002)
    lost_to_twin = np.mean(matrix.max(axis=1) > matrix.diagonal())
    assert found.rate.values == pytest.approx(clean.rate.values - [lost_to_twin, 0], abs=0.003)


def test_clean_scores_have_no_suspects(clean):
    assert not clean.notes
    assert clean.given_fpir_low < 1 - ndtr(THRESHOLD) ** (SIZE - 1) < clean.given_fpir_high
    assert dperf.suspect_pairs(dperf.from_matrix(matrix_with_twins(0))).empty


def test_suspects_can_be_excluded_or_given_another_share(clean):
    matrix = matrix_with_twins(20)
    excluded = predict(matrix, exclude_suspects=True)
    assert excluded.given_fpir == pytest.approx(clean.given_fpir.item(), rel=0.2)
    assert excluded.rate == pytest.approx(clean.rate[0].item(), abs=0.002)
    given = predict(matrix, twin_share=0.1)
    assert given.given_fpir == pytest.approx(0.1 + 0.9 * excluded.given_fpir.item())
    wins = np.sum(matrix.max(axis=1) > matrix.diagonal()) / 40
    assert given.rate == pytest.approx(excluded.rate.item() * (1 - 0.1 * wins), abs=0.003)


def test_twins_that_the_test_lacks_score_as_mates_do(clean):
    found = predict(matrix_with_twins(0), twin_share=0.02)
    assert found.given_fpir == pytest.approx(0.02 + 0.98 * clean.given_fpir.item(), abs=1e-4)
    assert messages.TWINS_LIKE_MATES.matches(notes_of(found.attrs)[0])


@pytest.mark.parametrize(
    "options", [{"twin_share": 2}, {"twin_share": 0, "exclude_suspects": True}]
)
def test_wrong_options_are_refused(options):
    with pytest.raises(dperf.DperfError, match="twin_share"):
        predict(matrix_with_twins(0), **options)


def test_one_mislabelled_probe_hardly_moves_fnir():
    matrix = matrix_with_twins(0)
    matrix[np.diag_indices(PEOPLE)] -= 4
    matrix[5, 5] = 9
    options = {"gallery_sizes": SIZE, "fpir": 0.05}
    right = dperf.predict(dperf.from_matrix(matrix), **options)
    matrix[5, [5, 9]] = matrix[5, [9, 5]]
    wrong = dperf.predict(dperf.from_matrix(matrix), **options)
    assert wrong.fnir.item() == pytest.approx(right.fnir.item(), abs=0.01)


def test_somebody_enrolled_three_times_is_no_tail(clean):
    matrix = matrix_with_twins(0)
    matrix[:3, :3] = np.random.default_rng(0).uniform(8, 11, (3, 3))
    assert predict(matrix).given_fpir == pytest.approx(
        clean.given_fpir.item() + 3 / PEOPLE, abs=0.002
    )


def as_pairs(matrix):
    probe, reference = np.indices(matrix.shape).reshape(2, -1)
    table = {"probe_subject": NAMES[probe], "reference_subject": NAMES[reference]}
    return dperf.from_pairs(pd.DataFrame({**table, "score": matrix.ravel()}))


@pytest.mark.parametrize(
    "layout",
    [
        lambda matrix: dperf.from_matrix(matrix, NAMES[:200], NAMES[:200]),
        lambda matrix: dperf.from_matrix(-matrix, NAMES[:200], NAMES[:200], polarity="distance"),
        lambda matrix: dperf.from_embeddings(
            np.c_[matrix, np.sqrt(900 - (matrix**2).sum(axis=1))],
            np.eye(200, 201),
            probe_subjects=NAMES[:200],
            reference_subjects=NAMES[:200],
        ),
        as_pairs,
    ],
)
def test_the_pairs_are_listed_by_id(layout):
    pairs = dperf.suspect_pairs(layout(matrix_with_twins(2)[:200, :200]))
    found = sorted(zip(pairs.probe_subject, pairs.reference_subject, strict=True))
    assert found == [(NAMES[twin], NAMES[twin ^ 1]) for twin in range(4)]


def test_ids_reach_the_terminal_but_no_report(cli, tmp_path):
    scores = dperf.from_matrix(matrix_with_twins(1)[:200, :200], NAMES[:200], NAMES[:200])
    dperf.save(scores, tmp_path / "scores.zarr")
    asked = "predict", tmp_path / "scores.zarr", "--gallery-size", "1e4", "--list-suspects"
    _, table, notes = cli(*asked)
    assert "person-1" in table
    assert "person-0 against person-1" in " ".join(notes.split())
    assert json.loads(cli(*asked, "--json")[1])["results"][-1]["probe_subject"] in NAMES[:2]
    page = dperf.write_report(scores, tmp_path / "page.html").read_text(encoding="utf-8")
    assert "a duplicate enrolment" in page
    assert "person-" not in page
