"""Thresholds in words, the notation of a cell, and sizes as people type them."""

import operator
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dperf.cli.values import size_or_none
from dperf.formatting import ScoreScale, cell

RELATIONS = {
    "above": operator.gt,
    "at least": operator.ge,
    "below": operator.lt,
    "at most": operator.le,
}


@pytest.mark.parametrize(
    ("scale", "threshold", "words"),
    [
        (ScoreScale(), 24.000000000000004, "above 24"),
        (ScoreScale(), 24.0, "at least 24"),
        (ScoreScale(), 5e-324, "above 0"),
        (ScoreScale(), 0.0, "at least 0"),
        (ScoreScale(), np.inf, "no score"),
        (ScoreScale(), np.nan, "-"),
        (ScoreScale(distance=True), 30.999999999999996, "below 31"),
        (ScoreScale(distance=True), -5e-324, "below 0"),
        (ScoreScale(distance=True), np.inf, "any score"),
        (ScoreScale(precision="float32"), 24.000001907348633, "above 24"),
        (ScoreScale(precision="float32"), 1.401298464324817e-45, "above 0"),
        (ScoreScale(precision="float32"), 0.6125, "at least 0.6125"),
        (ScoreScale(precision="float32"), 1234567.0, "at least 1234567"),
        (ScoreScale(predicted=True), 27.000000000000004, "above 27"),
        (ScoreScale(predicted=True), 35.0000312345, "at least 35.001"),
        (ScoreScale(predicted=True), 0.99999341234567, "at least 0.9999934124"),
        (ScoreScale(predicted=True, distance=True), 41.28645572300323, "at most 41.286"),
        (ScoreScale.of({}), 1.5, "1.5"),  # an old result does not say which side matches
    ],
)
def test_a_threshold_reads_as_it_would_be_typed(scale, threshold, words):
    assert scale.in_words(threshold) == words


@given(
    score=st.floats(-1e6, 1e6) | st.integers(-999, 999).map(lambda whole: whole / 100),
    precision=st.sampled_from(["float32", "float64"]),
    distance=st.booleans(),
    just_past=st.booleans(),
)
def test_the_words_select_the_same_scores(score, precision, distance, just_past):
    as_score = np.dtype(precision).type
    neighbours = [as_score(score)]
    for _ in range(3):
        below = np.nextafter(neighbours[0], as_score(-np.inf))
        above = np.nextafter(neighbours[-1], as_score(np.inf))
        neighbours = [below, *neighbours, above]
    scores = np.array(neighbours)
    step = -just_past if distance else just_past
    threshold = float(scores[3 + step])
    matching = operator.le if distance else operator.ge
    expected = matching(scores.astype(float), threshold).tolist()

    scale = ScoreScale(distance=distance, precision=precision)
    relation, _, number = scale.in_words(threshold).rpartition(" ")
    assert RELATIONS[relation](scores, as_score(number)).tolist() == expected
    handed_back = scale.just_past(float(number)) if " " not in relation else float(number)
    assert matching(scores.astype(float), handed_back).tolist() == expected


@given(st.lists(st.floats(1e-12, 1 - 1e-12) | st.sampled_from([0.0, 1.0]), min_size=3, max_size=3))
def test_a_cell_has_one_notation_and_rounds_no_rate_to_zero_or_one(rates):
    low, rate, high = sorted(rates)
    texts = re.fullmatch(r"(\S+) \((\S+) to (\S+)\)", cell("fmr", rate, [low, high])).groups()
    assert len({("e" in text, len(text)) for text in texts if text != "0"}) == 1
    shown_rate, shown_low, shown_high = map(float, texts)
    assert (shown_rate == 0, shown_rate == 1) == (rate == 0, rate == 1)
    assert (shown_high == 0, shown_low == 1) == (high == 0, low == 1)


@pytest.mark.parametrize(
    ("name", "values", "text"),
    [
        ("fmr", [0.00948, 0.000593, 0.0152], "0.0095 (0.0006 to 0.0152)"),
        ("fpir", [0.01, 1e-30, 0.6], "0.0100 (0.0000 to 0.6000)"),
        ("candidates", [50.93, 3.7e-59, 8068.2], "51 (0 to 8,068)"),
        ("group_fpir_ratio", [0.9657, 0.1428, 5.99], "0.97 (0.14 to 5.99)"),
    ],
)
def test_a_far_bound_does_not_widen_its_cell(name, values, text):
    assert cell(name, values[0], values[1:]) == text


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("30M", 30_000_000),
        ("30 m", 30_000_000),
        ("1.1k", 1_100),
        ("1.4B", 1_400_000_000),
        ("1e6", 1_000_000),
        ("2.5E+3", 2_500),
        ("1,000,000", 1_000_000),
        ("1_000", 1_000),
        ("1000.0", 1_000),
        ("1,5", None),
        ("1.0005k", None),
        ("1e999999", None),
        ("nan", None),
        ("M", None),
    ],
)
def test_sizes(text, size):
    assert size_or_none(text) == size
