from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import dperf
from dperf.measure.ranks import rank_probability

SEEDS = st.integers(0, 10**6)


@settings(max_examples=80)
@given(SEEDS)
def test_rates_are_those_of_every_possible_gallery(experiment, seed):
    case = experiment(seed)
    mated = [(own, rivals) for own, rivals in case.searches() if own is not None]
    largest = min(len(rivals) for _, rivals in mated) + 1
    if largest < 2:
        with pytest.raises(dperf.DperfError, match="compared with nobody else"):
            dperf.identification(case.scores("matrix"))
        return
    assert dperf.identification(case.scores("matrix")).gallery_size == largest
    result = dperf.identification(case.scores("matrix"), ranks=[2, 1], gallery_sizes=[largest, 2])
    for size in (largest, 2):
        for rank in (1, 2):
            chances = [
                (own > -np.inf)
                * np.mean(
                    [np.sum(np.r_[some] >= own) < rank for some in combinations(rivals, size - 1)]
                )
                for own, rivals in mated
            ]
            assert result.rate.sel(gallery_size=size, max_rank=rank) == pytest.approx(
                np.mean(chances)
            )
    tied = sum(own > -np.inf and own == rivals[0] for own, rivals in mated)
    assert result.decided_by_ties.sel(max_rank=1) == tied


@settings(max_examples=80)
@given(SEEDS, st.sampled_from(["score", "margin"]))
def test_the_three_open_set_errors(experiment, seed, decision):
    case = experiment(seed)
    searches = list(case.searches())
    if min(np.sum(rivals > -np.inf) for _, rivals in searches) < 2:
        return
    mated = [(own, rivals) for own, rivals in searches if own is not None]
    unmated = [rivals for own, rivals in searches if own is None] or [r for _, r in mated]
    result = dperf.identification(
        case.scores("matrix"), fpir=[0.4], decision=decision, enrolled_share=0.9
    )

    def strength(scores):
        best = np.sort(np.array(scores, case.matrix.dtype))[::-1]
        return best[0] if decision == "score" else best[0] - best[1]

    past = np.sort([strength(rivals) for rivals in unmated])[::-1][len(unmated) * 2 // 5]
    threshold = np.nextafter(past, past.dtype.type(np.inf))
    accepted = np.array([strength([own, *rivals]) >= threshold for own, rivals in mated])
    right = np.array([own > rivals[0] for own, rivals in mated])
    fpir = np.mean([strength(rivals) >= threshold for rivals in unmated])
    expected = {
        "threshold": threshold,
        "fpir": fpir,
        "fnir": np.mean(~(accepted & right)),
        "false_rejection": np.mean(~accepted),
        "misidentification": np.mean(accepted & ~right),
        "total_error": 0.9 * np.mean(~(accepted & right)) + 0.1 * fpir,
    }
    assert {name: result[name].item() for name in expected} == pytest.approx(
        expected, rel=1e-12, abs=0
    )
    assert ("taken out" in result.fpir_from) == (len(mated) == len(searches))


@given(SEEDS, st.sampled_from(["shuffled chunked", "distance", "pairs", "pairs distance chunked"]))
def test_layout_order_chunks_and_polarity_change_nothing(experiment, seed, form):
    case = experiment(seed)
    if min(len(rivals) for _, rivals in case.searches()) < 1:
        return
    options = {"ranks": [1, 3], "fpir": [0.3], "gallery_sizes": [2]}
    expected, found = (dperf.identification(case.scores(f), **options) for f in ("matrix", form))
    for name in ("threshold", "curve_threshold") * ("distance" in form):
        found[name] = -found[name]
    xr.testing.assert_equal(found, expected)


@given(st.integers(1, 10**10), st.floats(0, 1), st.floats(0, 1))
def test_rank_probability_is_hypergeometric(pool, marked, drawn):
    marked, drawn = min(int(pool**marked), 3000), int(pool**drawn)
    ranks = np.array([7, 1, 200])
    found = rank_probability(np.r_[pool], np.r_[marked], rivals=drawn, ranks=ranks)[0]
    chances = stats.hypergeom.logpmf(np.arange(200), pool, marked, drawn)
    np.testing.assert_allclose(
        found, np.cumsum(np.exp(chances))[ranks - 1], atol=2e-4 * (pool > 1e7) + 1e-6
    )


def test_constant_scores_never_succeed():
    result = dperf.identification(dperf.from_matrix(np.ones((30, 40))))
    assert (result.rate, result.decided_by_ties) == (0, 30)


def test_a_larger_gallery_cannot_be_measured():
    with pytest.raises(dperf.DperfError, match=r"only 20\. Use dperf\.predict"):
        dperf.identification(dperf.synthetic(20), gallery_sizes=[21])


def test_half_of_a_self_comparison_table_gives_whole_rows():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(6), 2)
    scores = dperf.from_embeddings(rng.normal(size=(12, 4)), probe_subjects=people)
    row, column = np.triu_indices(12, 1)
    table = {"probe": row, "reference": column, "score": scores.score.values[row, column]}
    table |= {"probe_subject": people[row], "reference_subject": people[column]}
    half = dperf.from_pairs(table, same_samples=True, polarity="similarity")
    xr.testing.assert_equal(dperf.evaluate(half), dperf.evaluate(scores))


@pytest.mark.parametrize(
    ("matcher", "correct", "ties"),
    [("face-C", 457, 0), ("face-G", 443, 0), ("finger-left", 444, 3), ("finger-right", 481, None)],
)
def test_rank_one_on_bssr1(data, matcher, correct, ties):
    matrix = pd.read_csv(data / "bssr1-set1" / f"{matcher}.csv", index_col=0)
    result = dperf.identification(dperf.from_matrix(matrix))
    assert result.rate == correct / 517
    assert ties is None or result.decided_by_ties == ties
