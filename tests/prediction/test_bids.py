"""FNIR at FPIR, groups, de-duplication and pilots, against counts in plain NumPy."""

import numpy as np
import pytest

import dperf
from dperf.errors import DperfError
from dperf.messages import bids as messages
from dperf.prediction.deduplication import summation_nodes
from dperf.results import notes_of

PEOPLE = 240
SITES = np.array(["north", "north", "north", "south"] * (PEOPLE // 4))


@pytest.fixture(scope="module")
def matrix():
    """Southern probes score higher against everybody."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(PEOPLE, PEOPLE)) + 0.5 * (SITES == "south")[:, None]
    np.fill_diagonal(scores, rng.normal(4.5, 1.2, PEOPLE))
    return scores


def with_sites(matrix, sites=SITES, **options):
    return dperf.from_matrix(matrix, **options).assign_coords(site=("probe", sites))


def impostors_of(matrix):
    return np.where(np.eye(*matrix.shape, dtype=bool), -np.inf, matrix)


def errors_at(matrix, threshold, rank=1):
    """Each search's false alarm, and its miss."""
    impostors = impostors_of(matrix)
    genuine = matrix.diagonal()
    beaten_by = (impostors >= genuine[:, None]).sum(axis=1)
    return impostors.max(axis=1) >= threshold, (genuine < threshold) | (beaten_by >= rank)


def refusal(function, *arguments, **options):
    with pytest.raises(DperfError) as caught:
        function(*arguments, **options)
    return caught.value.note


# FNIR at FPIR


def test_ranks_selectivity_and_the_curve_are_counts_at_the_tested_size(matrix):
    scores = dperf.from_matrix(matrix)
    result = dperf.predict(scores, gallery_sizes=PEOPLE, thresholds=2.5, ranks=[1, 4]).squeeze()
    misses = [errors_at(matrix, 2.5, rank)[1].mean() for rank in (1, 4)]
    assert misses[1] < misses[0]
    assert result.given_rank_fnir.values == pytest.approx(misses)
    assert result.given_selectivity == pytest.approx((impostors_of(matrix) >= 2.5).sum() / PEOPLE)
    assert result.given_selectivity_low < result.given_selectivity < result.given_selectivity_high
    on_curve = np.mean([errors_at(matrix, each) for each in result.curve_threshold.values], axis=2)
    assert result.curve_fpir.values == pytest.approx(on_curve[:, 0])
    assert result.curve_fnir.values == pytest.approx(on_curve[:, 1])


def test_distances_mirror_similarities(matrix):
    options = {"gallery_sizes": 10_000, "fpir": 0.1, "by": "site"}
    similar = dperf.predict(with_sites(matrix), **options)
    distant = dperf.predict(with_sites(-matrix, polarity="distance"), **options)
    assert distant.curve_threshold.values == pytest.approx(-similar.curve_threshold.values)
    assert distant.group_fpir.values == pytest.approx(similar.group_fpir.values)


def test_the_largest_gallery_keeps_the_fnir_and_a_larger_one_does_not(matrix):
    scores = dperf.from_matrix(matrix)
    found = dperf.predict(scores, fpir=0.1, max_fnir=0.5).squeeze()
    sizes = [found.largest_gallery_at_fnir_low.item(), found.largest_gallery_at_fnir.item()]
    assert PEOPLE < sizes[0] < sizes[1] < found.largest_gallery_at_fnir_high
    there = dperf.predict(
        scores, gallery_sizes=[*sizes, round(1.05 * sizes[1])], fpir=0.1
    ).squeeze()
    assert there.fnir_high[0] <= 0.5
    assert there.fnir[1] <= 0.5 < there.fnir[2]
    assert messages.FNIR_NEEDS_FPIR.matches(refusal(dperf.predict, scores, max_fnir=0.5))


def test_evaluate_gives_fpir_and_fnir_at_a_threshold_for_each_group(matrix):
    result = dperf.evaluate(with_sites(matrix), thresholds=3.2, by="site")
    alarms, misses = errors_at(matrix, 3.2)
    assert result["identification"].given_fpir.item() == pytest.approx(alarms.mean())
    south = result["identification_by_group"].sel(group="south")
    assert south.given_fpir.item() == pytest.approx(alarms[SITES == "south"].mean())
    assert south.given_fnir.item() == pytest.approx(misses[SITES == "south"].mean())


# Groups


def test_groups_and_their_ratios_are_counts_at_the_tested_size(matrix):
    result = dperf.predict(with_sites(matrix), gallery_sizes=PEOPLE, thresholds=3.2, by="site")
    result = result.squeeze()
    assert result.attrs["reference_group"] == "north"
    for name, errors in zip(("fpir", "fnir"), errors_at(matrix, 3.2), strict=True):
        north, south = (errors[site == SITES].mean() for site in ("north", "south"))
        assert result[f"given_group_{name}"].values == pytest.approx([north, south])
        assert result[f"given_group_{name}_ratio"].values == pytest.approx([1, south / north])
    ratio = result.sel(group="south")
    assert 1 < ratio.given_group_fpir_ratio_low < ratio.given_group_fpir_ratio
    assert ratio.given_group_fnir_ratio_low < 1 < ratio.given_group_fnir_ratio_high


def test_groups_add_up_and_follow_their_searches_in_any_order(matrix):
    result = dperf.predict(with_sites(matrix), gallery_sizes=50_000, by="site").squeeze()
    assert result.group_fpir.values @ [0.75, 0.25] == pytest.approx(result.fpir.item())
    assert result.group_fpir_ratio.sel(group="south") > 2
    order = np.random.default_rng(1).permutation(PEOPLE)
    shuffled = with_sites(matrix[np.ix_(order, order)], SITES[order])
    again = dperf.predict(shuffled, gallery_sizes=50_000, by="site").squeeze()
    assert again.group_fpir.values == pytest.approx(result.group_fpir.values)


def test_shares_reweight_the_threshold_and_every_overall_rate(matrix):
    shares = {"north": 10, "south": 90}
    result = dperf.predict(
        with_sites(matrix), gallery_sizes=[PEOPLE, 50_000], by="site", group_shares=shares
    ).squeeze()
    large = result.sel(gallery_size=50_000)
    assert large.group_fpir.values @ [0.1, 0.9] == pytest.approx(0.01)
    assert large.group_fnir.values @ [0.1, 0.9] == pytest.approx(large.fnir.item())
    found = ~errors_at(matrix, -np.inf)[1]
    expected = 0.1 * found[SITES == "north"].mean() + 0.9 * found[SITES == "south"].mean()
    assert result.rate.sel(gallery_size=PEOPLE) == pytest.approx(expected)
    assert large.low < large.rate < large.high


def test_a_group_without_mates_has_an_fpir_alone(matrix):
    scores = with_sites(
        matrix[:, SITES == "north"],
        probe_subjects=np.arange(PEOPLE),
        reference_subjects=np.flatnonzero(SITES == "north"),
    )
    result = dperf.predict(scores, gallery_sizes=180, thresholds=3.0, by="site").squeeze()
    alarms = matrix[np.ix_(SITES == "south", SITES == "north")].max(axis=1) >= 3
    assert result.given_group_fpir.sel(group="south") == pytest.approx(alarms.mean())
    assert result.given_group_fnir.isnull().values.tolist() == [False, True]
    assert any(map(messages.GROUP_WITHOUT_RATE.matches, notes_of(result.attrs)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group_shares": {"north": 1}}, messages.NEEDS_BY),
        ({"by": "site", "group_shares": {"north": 1}}, messages.GROUP_WITHOUT_SHARE),
        ({"by": "site", "group_shares": {"north": 1, "south": -1}}, messages.BAD_GROUP_SHARES),
        ({"by": "site", "reference_group": "east"}, messages.NO_SUCH_GROUP),
    ],
)
def test_wrong_group_options_are_refused(matrix, options, message):
    assert message.matches(refusal(dperf.predict, with_sites(matrix), gallery_sizes=1e4, **options))


# De-duplication


@pytest.mark.parametrize("population", [2, 20, 1000, 1_000_000])
def test_the_sum_over_sizes_is_that_of_every_size(population):
    rivals, weights = summation_nodes(population)
    every_size = np.arange(population)
    assert weights @ rivals == pytest.approx(every_size.mean())
    saturating = -np.expm1(-5 * every_size / population)
    assert weights @ saturating[rivals] == pytest.approx(saturating.mean(), rel=0.002)


def test_deduplication_of_the_tested_people_is_the_mean_over_their_orders(matrix):
    result = dperf.deduplication(
        dperf.from_matrix(matrix), population=PEOPLE, duplicate_rate=0.1, thresholds=3.0
    ).squeeze()
    reaching = (impostors_of(matrix) >= 3).sum(axis=1)
    # Someone with c such rivals escapes only by coming before them all.
    assert result.false_hits == pytest.approx((reaching / (reaching + 1)).sum(), rel=0.002)
    assert result.candidates == pytest.approx(1.1 * reaching.sum() / 2)
    genuine = matrix.diagonal()
    beaten_by = (impostors_of(matrix) >= genuine[:, None]).sum(axis=1)
    found = (genuine >= 3) / (beaten_by + 1)
    assert result.missed_duplicates == pytest.approx(0.1 * (1 - found).sum(), rel=0.002)


def test_deduplication_holds_the_truth_and_does_not_average_the_models_error():
    scores = dperf.synthetic(600, dependence="independent")
    result = dperf.deduplication(
        scores, population=1e5, duplicate_rate=0, thresholds=4.75
    ).squeeze()
    match_chance = 1.017e-6  # of a standard normal score
    truth = -np.expm1(-match_chance * np.arange(100_000)).sum()
    assert result.false_hits_low < truth < result.false_hits_high
    assert result.false_hits_high / result.false_hits_low > result.fpir_high / result.fpir_low / 2
    assert result.missed_duplicates_high == 0


def test_only_the_later_twin_is_a_false_hit():
    scores = dperf.synthetic(300, dependence="independent", separation=20)
    result = dperf.deduplication(
        scores, population=1e5, duplicate_rate=0, thresholds=10, twin_share=0.02
    )
    assert result.false_hits.item() == pytest.approx(1000, rel=0.01)


def test_candidate_lists_give_the_totals_of_the_matrix_or_refuse(matrix):
    best = np.argsort(-matrix, axis=1)[:, :20]
    lists = dperf.from_candidates(
        np.take_along_axis(matrix, best, axis=1),
        best,
        probe_subjects=np.arange(PEOPLE),
        enrolled=np.arange(PEOPLE),
    )
    options = {"population": 1e5, "duplicate_rate": 0.01}
    expected = dperf.deduplication(dperf.from_matrix(matrix), **options, fpir=0.01)
    result = dperf.deduplication(lists, **options, fpir=0.01)
    assert result.to_dataarray().values == pytest.approx(expected.to_dataarray().values)
    assert messages.TOO_MANY_CANDIDATES.matches(
        refusal(dperf.deduplication, lists, **options, thresholds=1.0)
    )
    lenient = dperf.predict(lists, gallery_sizes=1e4, thresholds=1.0)
    assert lenient.given_selectivity.isnull().all()
    assert any(map(messages.SELECTIVITY_UNKNOWN.matches, notes_of(lenient.attrs)))


# Pilots


def widths_of(scores):
    result = dperf.predict(scores, gallery_sizes=1e5, fpir=0.05).squeeze()
    fpir_factor = float(result.fpir_high / result.fpir_low)
    return [float(result.fnir_high - result.fnir_low), np.log(fpir_factor)]


def test_a_plan_foretells_the_widths_of_its_own_pilot_and_of_a_larger_one():
    small = dperf.synthetic(300, dependence="independent")
    large = dperf.synthetic(1200, gallery_size=4800, dependence="independent", seed=1)
    plan = dperf.plan_pilot(small, gallery_size=1e5, fpir=0.05, probes=1200, enrolments=4800)
    foretold = np.transpose([plan.fnir_width, np.log(plan.fpir_factor)])
    assert foretold[0] == pytest.approx(widths_of(small), rel=0.15)
    assert foretold[1] == pytest.approx(widths_of(large), rel=0.35)


def test_the_cheapest_design_is_narrow_enough_and_no_option_beats_it(matrix):
    scores = dperf.from_matrix(matrix)
    plan = dperf.plan_pilot(scores, gallery_size=1e5, fnir_width=0.1).to_dataframe()
    cheapest = plan.iloc[-1]
    assert cheapest.role == "cheapest"
    assert 0.09 < cheapest.fnir_width <= 0.1
    assert cheapest.cost == plan.cost[plan.fnir_width <= 0.1].min()
    note = refusal(dperf.plan_pilot, scores, gallery_size=1e5, fnir_width=1e-5)
    assert messages.WIDTH_OUT_OF_REACH.matches(note)
    assert messages.GALLERY_WAS_TESTED.matches(refusal(dperf.plan_pilot, scores, gallery_size=100))
