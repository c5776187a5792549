"""Fused scores, their subsets, and both on the command line, in sweeps and in reports."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dperf

PEOPLE = np.array([f"p{number:03}" for number in range(120)])
IS_MATE = np.eye(100, 120, dtype=bool)


def matrix(seed, separation=2.5):
    values = np.random.default_rng(seed).normal(separation * IS_MATE)
    return pd.DataFrame(values, PEOPLE[:100], PEOPLE)


def shuffled(frame):
    return frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)


def as_table(frame):
    stacked = frame.rename_axis(index="probe_subject", columns="reference_subject").stack()
    return stacked.rename("score").reset_index()


def fused(*frames, **options):
    matchers = {str(name): dperf.from_matrix(frame) for name, frame in enumerate(frames)}
    return dperf.fuse(matchers, **options)


def rate(scores):
    return dperf.identification(scores).rate.item()


A = matrix(0)
B = matrix(1)


def test_given_weights_follow_the_formula_with_scales_from_other_people():
    def standardised(values, others):
        typical = values[others].clip(*np.quantile(values[others], [0.01, 0.99]))
        return (values - typical.mean()) / typical.std()

    first, second = A.values[:, :100], 50 + 7 * B.values[:, :100]
    found = fused(first, second, weights={"1": 1, "0": 3}).score.values
    fold = np.argsort(np.argsort(np.arange(100).astype(str))) % 5
    for own in range(5):
        others = np.outer(fold != own, fold != own) & ~IS_MATE[:, :100]
        total = 3 * standardised(first, others) + standardised(second, others)
        expected = standardised(total, others)
        np.testing.assert_allclose(found[fold == own], expected[fold == own], atol=1e-9)


def test_a_persons_own_scores_never_move_the_rule_that_scores_them():
    changed = B.copy()
    changed.iloc[7, :50] += 4
    changed.iloc[:, 7] -= 3
    before, after = fused(A, B).score.values, fused(A, changed).score.values
    np.testing.assert_array_equal(before[7, 50:], after[7, 50:])
    assert not np.allclose(before[8, 50:], after[8, 50:])


def test_order_scale_polarity_and_layout_change_nothing():
    expected = fused(A, B).score.values
    distances = dperf.from_matrix(900 - 40 * shuffled(B), polarity="distance")
    table = dperf.from_pairs(as_table(B).sample(frac=1, random_state=0))
    found = dperf.fuse({"A": dperf.from_matrix(A), "B": distances})
    np.testing.assert_allclose(found.score, expected, atol=1e-3)
    found = dperf.fuse({"A": dperf.from_matrix(A), "B": table})
    np.testing.assert_allclose(found.score.values.reshape(A.shape), expected, atol=0.05)
    reordered = fused(shuffled(A), B)
    frame = pd.DataFrame(reordered.score, reordered.probe_subject, reordered.reference_subject)
    np.testing.assert_allclose(frame.loc[A.index, A.columns], expected, atol=1e-3)


def test_the_default_gains_from_a_good_matcher_and_ignores_a_useless_one():
    alone = rate(dperf.from_matrix(A))
    assert rate(fused(A, B)) > alone + 0.15
    noise = dperf.from_matrix(matrix(2, separation=0), polarity="similarity")
    result = dperf.fuse({"A": dperf.from_matrix(A), "noise": noise})
    assert result.attrs["fusion_weights"]["noise"] < 0.15
    assert rate(result) > alone - 0.05


def test_the_rule_for_new_people_is_close_to_those_of_the_folds():
    result = dperf.fuse(
        {"A": dperf.from_matrix(A), "B": dperf.from_matrix(-B, polarity="distance")}
    )
    slopes = result.attrs["fusion_slopes"]
    by_rule = result.attrs["fusion_offset"] + slopes["A"] * A + slopes["B"] * -B
    assert np.abs(by_rule.values - result.score.values).mean() < 0.05


def test_a_failure_leaves_the_others_to_decide_and_a_missing_pair_is_left_out():
    first, second = A.copy(), B.copy()
    second.iloc[3] = np.nan
    first.iloc[3, 9] = np.nan
    compared = np.ones(A.shape, bool)
    compared[5, 6] = False
    matchers = {"A": dperf.from_matrix(first), "B": dperf.from_matrix(second, compared=compared)}
    result = dperf.fuse(matchers)
    assert np.argwhere(result.score.isnull().values).tolist() == [[3, 9]]
    assert np.array_equal(result.score.values[3].argsort(), first.values[3].argsort())
    assert np.array_equal(result.compared, compared)


def test_attacks_stay_apart_and_one_failed_enrolment_does_not_drop_a_person():
    def table(frame, failed):
        rows = as_table(frame).assign(attack_type="", status="ok")
        rows.loc[rows.reference_subject == failed, ["score", "status"]] = [np.nan, "FTE"]
        attacks = rows[rows.probe_subject == rows.reference_subject][50:70]
        return dperf.from_pairs(pd.concat([attacks.assign(attack_type="print"), rows]))

    matchers = {"A": table(A, "p001"), "B": table(B, "p002")}
    result = dperf.verification(dperf.fuse(matchers))
    assert (result.attrs["genuine_pairs"], result.attacks.item()) == (100, 20)
    assert dperf.compare_subsets(matchers).attrs["genuine_pairs"] == 100
    assert dperf.compare(matchers).attrs["genuine_pairs"] == 98


def test_lazy_scores_stay_lazy_and_can_be_stored(tmp_path):
    vectors = dperf.synthetic_embeddings(60)
    lazy = dperf.fuse({"A": vectors, "B": dperf.synthetic(60, separation=2).chunk(probe=25)})
    in_memory = {
        "A": dperf.from_matrix(vectors.score.values),
        "B": dperf.synthetic(60, separation=2),
    }
    assert lazy.score.chunks
    expected = dperf.fuse({name: scores.compute() for name, scores in in_memory.items()})
    dperf.save(lazy, tmp_path / "fused.zarr")
    stored = dperf.load(tmp_path / "fused.zarr")
    np.testing.assert_allclose(stored.score, expected.score, atol=1e-4)
    assert stored.attrs["fusion_weights"] == lazy.attrs["fusion_weights"]


def test_one_set_against_itself_is_fused_without_its_self_comparisons():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(40), 3)
    matchers = {
        name: dperf.from_embeddings(
            rng.normal(size=(40, 16))[person] + rng.normal(size=(120, 16)), probe_subjects=person
        )
        for name in "AB"
    }
    result = dperf.fuse(matchers)
    assert dperf.verification(result).attrs["genuine_pairs"] == 120
    assert max(map(rate, matchers.values())) < rate(result) < 1


def test_repeated_samples_are_joined_by_their_ids_and_never_by_guess():
    first, second = (dperf.from_matrix(pd.concat([own, matrix(5)])) for own in (A, B))
    order = np.random.default_rng(0).permutation(200)
    expected = dperf.fuse({"A": first, "B": second}).score
    assert dperf.fuse({"A": first, "B": second.isel(probe=order)}).score.equals(expected)
    without_ids = dperf.from_matrix(pd.concat([B, matrix(5)]).iloc[order])
    with pytest.raises(dperf.DperfError) as error:
        dperf.fuse({"A": first, "B": without_ids})
    assert error.value.code == "ambiguous-join"


@pytest.mark.parametrize(
    ("frames", "weights", "code"),
    [
        ((A, B), [1], "weights-do-not-match"),
        ((A, B), {"0": 1, "x": 1}, "weights-do-not-match"),
        ((A, B), [1, -1], "bad-weights"),
        ((A, B), [0, 0], "bad-weights"),
        ((A, B[:6]), None, "too-few-to-fuse"),
    ],
)
def test_what_cannot_be_fused_is_refused(frames, weights, code):
    with pytest.raises(dperf.DperfError) as error:
        fused(*frames, weights=weights)
    assert error.value.code == code


def test_each_subset_has_the_rates_of_its_own_fusion():
    matchers = {name: dperf.from_matrix(matrix(seed, 2)) for seed, name in enumerate("ABC")}
    result = dperf.compare_subsets(matchers, gallery_sizes=2000, fmr=0.01)
    assert result.matchers.values.tolist() == [1, 1, 1, 2, 2, 2, 3]
    two = dperf.fuse({name: matchers[name] for name in "AC"})
    found = result.sel(subset="A + C", max_rank=1)
    predicted = dperf.predict(two, gallery_sizes=2000)
    assert found.rate.values == pytest.approx([rate(two), predicted.rate.item()])
    assert found.low[1] == pytest.approx(predicted.low.item())
    assert found.fnmr_high.item() == dperf.verification(two, fmr=0.01).fnmr_high.item()
    assert found.rate_difference[0] == pytest.approx(rate(two) - rate(dperf.fuse(matchers)))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    A.to_csv("a.csv")
    shuffled(B).to_csv("b.csv")
    B.rename(index="x{}".format, columns="x{}".format).to_csv("strangers.csv")


def records(cli, analysis, *arguments):
    status, out, errors = cli(*arguments, "--json")
    assert status == 0, errors
    return [row for row in json.loads(out)["results"] if row.get("analysis") == analysis]


def test_the_command_line_adds_differences_or_says_why_not(cli, files):
    rows = records(cli, "compare", "predict", "a.csv", "b.csv", "--compare", "--gallery-size", 1e3)
    expected = dperf.compare({name: dperf.load(f"{name}.csv") for name in "ab"}, gallery_sizes=1e3)
    (row,) = [row for row in rows if row["gallery_size"] == 1000 and "rate_difference" in row]
    assert row["rate_difference_low"] == pytest.approx(expected.rate_difference_low.item())
    status, out, errors = cli("evaluate", "a.csv", "strangers.csv", "--compare")
    assert (status, "strangers" in out, "No paired differences" in errors) == (0, True, True)


def test_the_command_line_fuses(cli, files):
    weighted = "a.csv", "b.csv", "--fuse", "--weight", "b=1", "--weight", "a=2"
    rows = records(cli, "subsets", "evaluate", *weighted, "--rank", 1)
    expected = rate(fused(A, B, weights=[2, 1]))
    assert [row["rate"] for row in rows if "rate" in row][-1] == expected
    assert cli("import", *weighted, "-o", "fused.zarr")[0] == 0
    assert rate(dperf.load("fused.zarr")) == expected
    rows = records(cli, "compare", "evaluate", *weighted, "--compare")
    assert {row["contrast"] for row in rows} == {"a - b", "a - a + b", "b - a + b"}
    for wrong in (["--weight", 1], ["--fuse", "--weight", "a=1", "--weight", 2]):
        assert cli("evaluate", "a.csv", "b.csv", *wrong)[0] == 2


def test_a_sweep_fuses_and_compares_and_a_report_tells_of_it(files):
    Path("sweep.toml").write_text("""
        [scores]
        a.path = "a.csv"
        b.path = "b.csv"
        both = { fuse = ["a", "b"], weights = [2, 1] }
        [analyses]
        compare = { scores = ["both", "a"], fmr = [] }
        subsets = { scores = ["a", "b"], fmr = [], weights = { a = 2, b = 1 } }
    """)
    results = dperf.run("sweep.toml")
    gain = rate(fused(A, B, weights=[2, 1])) - rate(dperf.from_matrix(A))
    assert results["compare"].rate_difference.item() == pytest.approx(gain)
    assert results["subsets"].rate_difference.sel(subset="a").item() == pytest.approx(-gain)
    assert dperf.run("sweep.toml").encoding["reused"] == 2
    page = dperf.write_report(results, "report.html").read_text(encoding="utf-8")
    assert f"{100 * gain:+.1f}" in page.partition("Differences between")[2].partition("</table>")[0]
    assert "With 2 matchers, the best was a + b" in page
