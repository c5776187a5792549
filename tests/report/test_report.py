"""What the report says, and which files it will write."""

import hashlib
import json
import re

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf.formatting import ScoreScale, percent


def spoken(result, name="rate"):
    ends = ("low", "high") if name == "rate" else (f"{name}_low", f"{name}_high")
    return "{} ({} to {})".format(*(percent(result[field].item()) for field in (name, *ends)))


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


@pytest.mark.parametrize(
    ("rate", "text"),
    [
        (0, "0%"),
        (1, "100%"),
        (0.88394, "88.4%"),
        (0.000999, "0.10%"),
        (3.7e-6, "0.00037%"),
        (0.99996, "99.9960%"),
        (1 - 1e-12, "nearly 100%"),
    ],
)
def test_a_rate_is_never_rounded_to_none_or_all(rate, text):
    assert percent(rate) == text


def test_the_answer_has_the_numbers_of_the_public_functions(scores, page, section):
    options = {"confidence": 0.9, "seed": 4}
    dperf.write_report(scores, page, gallery_sizes=[1e4, 1e7], min_rate=0.5, **options)
    answer, audit = section(page, "answer"), section(page, "audit")
    verified = dperf.verification(scores, fmr=1e-3, confidence=0.9)
    predicted = dperf.predict(scores, gallery_sizes=1e4, backtest=True, **options)
    other = section(page, "other")
    assert "150 measured FPIR 1% above" in answer
    assert f"{spoken(dperf.identification(scores, confidence=0.9))} 10,000 predicted" in answer
    assert f"{spoken(predicted)} 10,000,000 predicted, past the validated range" in answer
    assert f"first in {percent(predicted['backtest_predicted'].item())} of searches on" in answer
    assert f"{spoken(verified, 'fnmr')} FMR 0.01%" in other
    assert "FMR" not in answer
    assert answer.count("That size is past the validated range") == 1
    assert "Right person first in 50% of searches" in answer
    assert "two-sided 90% confidence intervals" in answer
    for fact in (
        "People 120",
        "Probe samples 120 Reference samples 150",
        "Impostor pairs 17,880",
        "Failed genuine comparisons 0",
        "Interval level 0.9 ",
        "Seed 4",
        ScoreScale.of(verified.attrs).in_words(verified["threshold"].item()),
        f"dperf {dperf.__version__}",
    ):
        assert fact in audit


def test_real_scores_give_the_right_answers(cli, data, page, section):
    file = data / "bssr1-set1" / "finger-left.csv"
    assert cli("report", file, "-o", page)[0] == 0
    assert f") {percent(444 / 517)} (" in section(page, "answer")
    assert f") {percent(87 / 517)} (" in section(page, "answer")
    assert "In a gallery of 50,000" in section(page, "answer")
    assert "False non-matches 65 87" in section(page, "audit")
    assert not re.search(r"\d\.0000000000", section(page, "audit"))


def test_the_source_is_named_and_hashed_without_its_folder(cli, matrix_file, page, section):
    assert cli("report", matrix_file, "--failed-value", -1, "-o", page)[0] == 0
    digest = hashlib.sha256(matrix_file.read_bytes()).hexdigest()
    assert f"Scores matrix.csv (SHA-256 {digest}) Failed value -1.0" in section(page, "audit")
    assert matrix_file.parent.name not in page.read_text()


def test_attempts_give_verification_only_and_name_nobody(page, section):
    people = np.array(["Person-A", "Person-B", "Person-C"])
    probe, reference = np.random.default_rng(0).integers(3, size=(2, 60))
    table = {"probe_subject": people[probe], "reference_subject": people[reference]}
    attempts = dperf.from_pairs(
        pd.DataFrame(table).assign(score=np.arange(60) + 40.0 * (probe == reference))
    )
    dperf.write_report(attempts, page)
    answer = section(page, "answer")
    assert "Identification is left out" in answer
    assert "Prediction for larger galleries is left out" in answer
    assert "cannot show a false match rate as low as 1%" in answer
    assert "right person" not in answer
    assert "Person-" not in page.read_text()
    with pytest.raises(dperf.DperfError, match="A prediction needs searches"):
        dperf.write_report(attempts, page, gallery_sizes=1e5)


def test_a_small_test_is_extrapolated_only_on_request(page, section):
    small = dperf.synthetic(12)
    dperf.write_report(small, page)
    assert "predicted to come" not in section(page, "answer")
    assert "validated only from tests of at least 50" in section(page, "answer")
    assert "gallery_sizes" not in page.read_text()
    dperf.write_report(small, page, gallery_sizes=100, confidence=None)
    assert "past the validated range" in section(page, "answer")
    assert "intervals." not in section(page, "answer")


def test_failed_comparisons_are_in_the_answer(scores, page, section):
    values = scores["score"].values.copy()
    values[:, 0] = np.nan
    dperf.write_report(dperf.from_matrix(-values, polarity="distance"), page)
    assert "no score for 1 genuine comparison (counted as rejected) and 119" in section(
        page, "answer"
    )


def test_groups_are_named_with_their_intervals(scores, page, section):
    result = dperf.evaluate(scores, by="site")
    dperf.write_report(result, page)
    rates = result["identification_by_group"].to_dataset().sel(max_rank=1).squeeze()
    for group in rates["group"].values:
        row = rf"{re.escape(group)} 150 measured FPIR 1% as above (\S+ \(.*?\) ){{2}}"
        assert re.search(row + re.escape(spoken(rates.sel(group=group))), section(page, "answer"))


@pytest.mark.parametrize(
    ("people", "options", "words"),
    [
        (400, {}, "The device passed after"),
        (400, {"limit": 0.005, "acceptable": 0.001}, "The device failed after"),
        (20, {}, "After 20 people there is no verdict yet"),
        (400, {"max_subjects": 30}, "largest size at 30 people without showing"),
    ],
)
def test_a_verdict_is_reported(log, page, section, people, options, words):
    decision = dperf.sequential.decide(
        log[:people], **{"limit": 0.05, "acceptable": 0.025, **options}
    )
    dperf.write_report(decision, page, facts={"Device": "X <1>"})
    assert words in section(page, "answer")
    assert "Device X <1>" in section(page, "audit")
    assert decision.verdict.upper() in decision._repr_html_()


def test_the_command_reports_a_verdict_with_its_log(cli, log, page, section, tmp_path):
    log.to_csv(file := tmp_path / "log.csv", index=False)
    asked = "sequential", "decide", file, "--limit", 0.05, "--acceptable", 0.025, "--json"
    status, output, _ = cli(*asked, "--report", page, "--title", "Reader 2")
    people = json.loads(output)["results"][0]["subjects"]
    assert (status, "<h1>Reader 2</h1>" in page.read_text()) == (0, True)
    assert f"The device passed after {people} people" in section(page, "answer")
    assert hashlib.sha256(file.read_bytes()).hexdigest() in section(page, "audit")
    assert "design effect" not in section(page, "audit")  # not how this interval is made
    assert cli(*asked, "--report", file)[:2] == cli(*asked, "--title", "Lost")[:2] == (2, "")


def test_matchers_stand_side_by_side(cli, matrix_file, page, section):
    np.save(other := matrix_file.with_name("other.npy"), dperf.synthetic(150)["score"].values)
    assert cli("report", matrix_file, other, "--compare", "--gallery-size", 1e3, "-o", page)[0] == 0
    scores = dperf.load(other)
    verified = dperf.verification(scores, fmr=1e-3)
    rates = dperf.identification(scores), dperf.predict(scores, gallery_sizes=1e3)
    answer = section(page, "answer")
    assert re.findall(r"(matrix|other) 1,000 predicted", answer) == ["matrix", "other"]
    assert all(spoken(rate) in answer for rate in rates)
    assert spoken(verified, "fnmr") in section(page, "other")


def test_a_comparison_opens_with_its_verdict_at_every_size(page, section):
    matchers = {"A": dperf.synthetic(100, separation=2), "B": dperf.synthetic(100, separation=6)}
    dperf.write_report(dperf.compare(matchers, gallery_sizes=[20, 50, 100]), page)
    answer = section(page, "answer")
    assert re.findall(r"right person first (\d+) measured .*?\) B", answer) == ["20", "50", "100"]
    assert "B is better than A in" in answer
    assert "A is better" not in answer


def test_a_caveat_that_all_matchers_share_is_said_once(scores, page, section):
    prediction = dperf.predict(scores, gallery_sizes=1e3, confidence=None)
    dperf.write_report({"A": prediction, "B": prediction}, page)
    assert section(page, "answer").count("is predicted to come") == 2
    assert section(page, "answer").count("not measurements") == 1


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ((2790, 3840, 5210), "3,800 (2,700 to 5,300)"),
        ((2790, 3840, 1e9), "3,800 (at least 2,700)"),
        ((2790, 1e8, 1e9), "at least 2,700 and perhaps far more"),
        ((1, 1e8, 1e9), "not known"),
        ((1e7, 1e8, 1e9), "over 150,000"),
        ((1, 1, 1), "none"),
    ],
)
def test_the_largest_gallery_says_no_more_than_its_interval(scores, page, section, sizes, words):
    result = dperf.predict(scores, min_rate=0.5)
    for field, size in zip(("_low", "", "_high"), sizes, strict=True):
        result[f"largest_gallery{field}"][...] = size
    dperf.write_report(result, page)
    assert f"first in 50% of searches {words}" in section(page, "answer")


def test_every_size_target_and_threshold_has_a_row_for_all_and_for_each_group(page, section):
    matrix = dperf.synthetic(120, separation=4)["score"].values.round(1)
    scores = dperf.from_matrix(matrix, attributes={"site": ["north", "south"] * 60})
    sizes = [50, 200, 400, 800, 1600]
    dperf.write_report(
        scores, page, gallery_sizes=sizes, fpir=[0.1, 0.01], thresholds=3.25, by="site"
    )
    for_all, _, by_group = section(page, "answer").partition("by group")
    for size in [120, *sizes]:
        for aim in ("FPIR 10%", "FPIR 1%", "as given at least 3.25"):
            row = f" {size:,} (measured|predicted|within the test) {aim} "
            assert re.search(row, for_all)
            assert re.search(f"south{row}", by_group)

    impostors = np.where(np.eye(120, dtype=bool), -np.inf, matrix).max(axis=1)
    assert f"120 measured FPIR 10% above {np.sort(impostors)[-13]:g} " in for_all
    fpir = percent((impostors[1::2] >= 3.25).mean())
    assert f"south 120 measured as given at least 3.25 {fpir} (" in by_group


def test_a_closed_set_method_says_nothing_of_thresholds(scores, page, section):
    result = dperf.predict(scores, gallery_sizes=1e3, predictors=["tnorm", "auto"], fpir=0.1)
    dperf.write_report(result, page)
    assert "usable" not in section(page, "answer")
    assert "auto 1,000 predicted FPIR 10% at least" in section(page, "answer")


def test_without_intervals_no_group_is_said_to_be_worse(scores, page, section):
    dperf.write_report(dperf.evaluate(scores, by="site", confidence=None), page)
    assert "FNMR runs from" in section(page, "answer")
    assert "is higher" not in section(page, "answer")


def test_a_test_without_a_miss_claims_only_its_bound(page, section):
    result = dperf.identification(dperf.synthetic(100, separation=50))
    dperf.write_report(result, page)
    bound = percent(0.025 ** (1 / 100))
    assert f"comes first for at least {bound} of searches" in section(page, "answer")


def test_named_and_unnamed_results_share_a_report(scores, page, section):
    result = dperf.verification(scores)
    other = dperf.verification(dperf.synthetic(40))
    for results in ([result, {"B": other}], [{"B": other}, result]):
        dperf.write_report(results, page)
        assert section(page, "answer").count("The equal error rate is") == 2


def test_the_published_test_is_not_said_to_keep_its_risks(log, page, section):
    decision = dperf.sequential.decide(log, limit=0.05, acceptable=0.025, test="beta-binomial")
    dperf.write_report(decision, page)
    assert "does not keep its risks" in section(page, "answer")
    assert "By design" not in section(page, "answer")


def test_groups_with_one_rate_are_not_ranked(page, section):
    perfect = dperf.from_matrix(np.eye(8), attributes={"site": ["a", "b"] * 4}, same_samples=False)
    dperf.write_report(dperf.evaluate(perfect, by="site"), page)
    assert "the right person first came to 100% in every group" in section(page, "answer")


def test_a_sweep_is_reported_with_what_failed(cli, sweep, page, section, tmp_path):
    sweep.write_text(sweep.read_text() + '\n[scores.lost]\npath = "gone/lost.csv"\n')
    assert cli("run", sweep, "--out", tmp_path / "out")[0] == 2
    assert cli("report", tmp_path / "out", "-o", page)[0] == 0
    answer, figures = section(page, "answer"), section(page, "figures")
    rate = dperf.identification(dperf.synthetic(60))
    assert re.search(f"made 60 measured FPIR 10% .*? {re.escape(spoken(rate))}", answer)
    assert "scores=lost . This part of the sweep failed. [withheld] does not exist." in answer
    assert tmp_path.name not in page.read_text()
    for title in ("gallery size", "against the truth", "Stopping times", "chance of a pass"):
        assert title in figures
    assert "Fingerprint of file" in section(page, "audit")
    export = tmp_path / "out" / "results.json"
    assert "Give its folder" in cli("report", export, "-o", tmp_path / "other.html")[2]
    status, _, errors = cli("report", tmp_path / "out", "--by", "site", "-o", page)
    assert (status, "by is for scores" in errors) == (2, True)


def test_many_results_are_all_in_the_tables(log, page, section, monkeypatch):
    monkeypatch.setattr("dperf.plotting.figures.MAX_PANELS", 1)
    decision = dperf.sequential.decide(log, limit=0.05, acceptable=0.025)
    dperf.write_report({f"device {number}": decision for number in range(15)}, page)
    assert "device 14 pass" in section(page, "answer")
    assert "Only the first 1 of 2 figures" in section(page, "answer")
    assert "device 14" in section(page, "audit")


def test_workers_write_the_same_report(scores, tmp_path, on_workers):
    here = dperf.write_report(scores, tmp_path / "here.html")
    with on_workers():
        there = dperf.write_report(scores.chunk(probe=50), tmp_path / "there.html")
    assert here.read_text().partition("<main>")[2].partition("</main>")[0] in there.read_text()


def test_only_an_unedited_report_is_replaced(log, page):
    decision = dperf.sequential.decide(log, limit=0.05, acceptable=0.025)
    dperf.write_report(decision, page, title="First")
    dperf.write_report(decision, page, title="Second")
    page.write_bytes(edited := page.read_bytes().replace(b"Second", b"Signed"))
    with pytest.raises(dperf.DperfError, match="overwrite=True"):
        dperf.write_report(decision, page)
    assert page.read_bytes() == edited
    dperf.write_report(decision, page, title="Third", overwrite=True)
    assert "<h1>Third</h1>" in page.read_text()
    assert list(page.parent.iterdir()) == [page]


@pytest.mark.parametrize(
    ("name", "words"), [("report.pdf", "must end in .html"), ("no/report.html", "no folder")]
)
def test_a_bad_output_is_refused_before_the_scores_are_read(cli, tmp_path, name, words):
    status, _, errors = cli("report", tmp_path / "absent.csv", "-o", tmp_path / name)
    assert (status, words in errors) == (2, True)


def test_the_demo_replaces_its_own_report_and_no_other_file(cli, tmp_path, monkeypatch, log):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        status, output, _ = cli("demo", "--plot", "demo.png")
        assert (status, "Wrote dperf-demo.html" in output) == (0, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["demo.png", "dperf-demo.html"]
    page = (tmp_path / "dperf-demo.html").read_text(encoding="utf-8")
    assert "50,000" in page
    assert "IAPAR" in page
    low, high, measured = re.search(r"\n +50,000 .*\((\S+) to (\S+)\) +(\S+)\n", output).groups()
    assert float(low) < float(measured) < float(high)
    assert "Verdict: pass" in output
    assert len(output.splitlines()) <= 24
    decision = dperf.sequential.decide(log, limit=0.05, acceptable=0.025)
    mine = dperf.write_report(decision, "dperf-demo.html").read_bytes()
    assert "Wrote dperf-demo-2.html" in cli("demo")[1]
    assert (tmp_path / "dperf-demo.html").read_bytes() == mine


def test_a_predicted_fnir_is_spoken_of_though_its_range_reaches_all(scores, page, section):
    result = dperf.predict(scores, gallery_sizes=1e4, fpir=0.1)
    result["fnir_high"] = result["fnir_high"] * 0 + 1
    dperf.write_report(result, page)
    sentence = f"at least {percent(result['fnir_low'].item())} of enrolled people are missed"
    assert sentence in section(page, "answer")


def test_joined_spellings_are_told_once_and_without_advice(scores, page):
    spelt = scores.assign_coords(site=("probe", ["North", "north", "South", "SOUTH"] * 30))
    dperf.write_report(spelt, page, gallery_sizes=1e4, fpir=0.1, by="site")
    text = page.read_text(encoding="utf-8")
    assert text.count("count as one group") == 1
    assert "rename" not in text


def test_the_totals_of_a_report_have_the_digits_of_the_terminal(scores, page, section):
    result = dperf.deduplication(scores, population=1e6, duplicate_rate=0.1, fpir=0.1)
    dperf.write_report(result, page)
    total, low, high = (result[f"missed_duplicates{end}"].item() for end in ("", "_low", "_high"))
    assert f"{total:,.0f} ({low:,.0f} to {high:,.0f})" in section(page, "answer")


def test_a_pilot_report_leads_with_the_cheapest_and_says_what_was_wanted(scores, page, section):
    dperf.write_report(dperf.plan_pilot(scores, gallery_size=1e4, fpir_factor=8), page)
    answer = section(page, "answer")
    assert answer.index("Cheapest") < answer.index("As tested")
    assert "within a factor of 8" in answer


def test_a_report_can_hold_deduplication(scores, page, section):
    question = {"population": 10_000, "duplicate_rate": 0.01, "fpir": 0.1}
    dperf.write_report(dperf.deduplication(scores, **question), page)
    alone = re.search(r"Enrolling a whole population.{300}", section(page, "answer"))[0]
    dperf.write_report(scores, page, **question)
    assert alone in section(page, "answer")
    with pytest.raises(dperf.DperfError) as caught:
        dperf.write_report(scores, page, population=10_000)
    assert caught.value.code == "report-half-of-deduplication"
