"""Unexplained columns, copies, long lists and cut-off scores give the right answer, or none."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dperf
from dperf.logs import read_log


def matrix(people=60, separation=3):
    return np.random.default_rng(0).normal(size=(people, people)) + separation * np.eye(people)


def pairs(scores, length=None):
    place = np.argsort(np.argsort(-scores), axis=1)
    probe, reference = np.nonzero(place < (length or len(scores)))
    people = {"probe_subject": probe, "reference_subject": reference}
    return pd.DataFrame({**people, "score": scores[probe, reference]})


def counts(scores):
    result = dperf.verification(scores, confidence=None)
    return result.genuine_pairs, result.impostor_pairs


def refusal(function, *arguments, **options):
    with pytest.raises(dperf.DperfError) as caught:
        function(*arguments, **options)
    return caught.value.code


def totals(log, rate="fnmr"):
    counted = log.counts(rate)
    return counted.errors.sum(), counted.trials.sum()


def attempts(**columns):
    is_rejected = np.random.default_rng(0).random(600) < 0.05
    result = np.where(is_rejected, "reject", "accept")
    return pd.DataFrame({"subject": np.arange(600) // 6, "result": result, **columns})


def with_failures(name, fine, failed):
    table = pairs(matrix())
    has_failed = table.probe_subject < 3
    table["score"] = table.score.mask(has_failed, 0)
    return table.assign(**{name: np.where(has_failed, failed, fine)})


@pytest.mark.parametrize(
    "column", [("code", 0, 7), ("result_status", "Success", "Failure"), ("x", "OK", "E_BLUR")]
)
def test_codes_beside_a_constant_score_are_failures(column):
    result = dperf.verification(dperf.from_pairs(with_failures(*column)), confidence=None)
    assert (result.failed_genuine, result.failed_impostor) == (3, 3 * 59)


def test_other_values_beside_a_constant_score_are_asked_about():
    table = with_failures("flag", 1, 0)
    assert refusal(dperf.from_pairs, table) == "constant-score-for-some-values"
    scores = dperf.from_pairs(table, failed_value=0, columns={"outcome": ""})
    assert dperf.verification(scores, confidence=None).failed_genuine == 3


def test_a_code_that_the_scores_ignore_is_a_group():
    table = pairs(matrix())
    assert counts(dperf.from_pairs(table.assign(code=table.probe_subject % 3))) == (60, 60 * 59)


@pytest.mark.parametrize(
    ("name", "code"),
    [("authorized", "log-column-may-name-impostors"), ("badge", "log-errors-go-with-a-column")],
)
def test_a_column_that_marks_impostors_is_asked_about(name, code):
    genuine = attempts(**{name: "yes"})
    impostors = genuine[::3].assign(result=["accept"] * 4 + ["reject"] * 196, **{name: "no"})
    log = pd.concat([genuine, impostors])
    assert refusal(read_log, log) == code
    misses = (genuine.result == "reject").sum()
    assert totals(read_log(log, columns={"mated": name})) == (misses, 600)
    assert totals(read_log(log, columns={"class": ""})) == (misses + 196, 800)


@pytest.mark.parametrize(
    ("name", "success", "failure"),
    [("return_code", "0x0", "0x80098008"), ("status", 200, 422), ("retcode", "S_OK", "E_FAIL")],
)
def test_the_codes_of_other_programs_are_failures(name, success, failure):
    rows = pairs(matrix())
    rows[name] = np.where(rows.index % 9 == 0, failure, success)
    is_failed = np.isnan(dperf.from_pairs(rows)["score"].values)
    np.testing.assert_array_equal(is_failed, rows.index % 9 == 0)


def with_attacks(name, bona_fide, attack):
    rows = pairs(matrix())
    attacks = rows[rows.probe_subject == rows.reference_subject].assign(score=np.arange(60) / 60)
    return pd.concat([rows.assign(**{name: bona_fide}), attacks.assign(**{name: attack})])


@pytest.mark.parametrize(
    "column",
    [("presentation_attack", False, True), ("spoof_label", 0, 1), ("attack_category", "", "A07")],
)
def test_any_name_for_attacks_marks_them(column):
    assert counts(dperf.from_pairs(with_attacks(*column))) == (60, 60 * 59)


def test_a_matrix_is_refused_only_if_such_a_name_marks_some_probe():
    assert counts(dperf.from_matrix(matrix(), attributes={"spoof_label": [0] * 60}))[0] == 60
    with pytest.raises(dperf.DperfError, match="spoof_label"):
        counts(dperf.from_matrix(matrix(), attributes={"spoof_label": [0, 1] * 30}))


def test_a_colour_code_does_not_make_another_person():
    people = [f"p{person}" for person in range(60)]
    with pytest.raises(dperf.DperfError, match="differ only"):
        dperf.from_matrix(matrix(), ["\x1b[32mp0\x1b[0m", *people[1:]], people)


def test_a_spoof_beside_an_unknown_word_is_asked_about():
    with pytest.raises(dperf.DperfError, match="ordinary"):
        dperf.from_pairs(with_attacks("scenario", "ordinary", "spoof"))
    assert counts(dperf.from_pairs(with_attacks("spoof_detected", 0, 1)))[0] == 120


def test_the_margins_of_a_pivot_table_are_no_person(tmp_path):
    rows = pairs(matrix()).astype({"probe_subject": str, "reference_subject": str})
    rows.pivot_table("score", "probe_subject", "reference_subject", margins=True).to_csv(
        tmp_path / "a.csv"
    )
    with pytest.raises(dperf.DperfError, match="All"):
        dperf.load(tmp_path / "a.csv")


def test_artefacts_are_attacks():
    genuine = attempts(artefact="none")
    log = pd.concat([genuine, genuine[::3].assign(result="reject", artefact="gummy")])
    assert totals(read_log(log)) == ((genuine.result == "reject").sum(), 600)


def test_columns_that_follow_from_the_decision_are_no_evidence():
    log = attempts(site=np.arange(600) % 3)
    is_rejected = log.result == "reject"
    log["led"] = np.where(is_rejected, "red", "green")
    log["reason"] = np.where(is_rejected & (log.site > 0), "wet", "")
    assert totals(read_log(log)) == (is_rejected.sum(), 600)


COPIES = {
    "appended": lambda table: pd.concat([table, table]),
    "joined": lambda table: table.loc[table.index.repeat(2)],
    "in part": lambda table: pd.concat([table, table[-len(table) // 5 :]]),
}


@pytest.mark.parametrize("copy", COPIES)
def test_copied_scores_are_refused(copy):
    table = COPIES[copy](pairs(matrix()))
    assert refusal(dperf.from_pairs, table) == "copied-rows"
    assert sum(counts(dperf.from_pairs(table, shards=True))) == len(table)


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("decimals", [0, 6])
def test_copied_rows_of_a_matrix_are_refused(copy, decimals, tmp_path):
    names = [f"p{person}" for person in range(200)]
    table = COPIES[copy](pd.DataFrame(matrix(200).round(decimals), names, names))
    table.to_csv(tmp_path / "matrix.csv")
    assert refusal(dperf.from_matrix, table) == "copied-matrix-rows"
    with pytest.raises(dperf.DperfError, match="count twice"):
        dperf.load(tmp_path / "matrix.csv")
    assert dperf.load(tmp_path / "matrix.csv", shards=True).sizes["probe"] == len(table)


def test_copied_rows_of_a_lazy_matrix_are_refused():
    values = da.from_array(np.tile(matrix(600), (2, 1)), chunks=(100, 600))
    scores = dperf.from_matrix(xr.DataArray(values, [np.tile(np.arange(600), 2), np.arange(600)]))
    assert refusal(counts, scores) == "copied-matrix-rows"


def as_arrays(form, rows):
    """Some rows of 200 people's scores, or of their vectors."""
    scores = matrix(200)
    people = np.arange(200)
    enrolled = np.random.default_rng(1).normal(size=(200, 200))
    vectors = (enrolled + scores)[rows]
    subjects = {"probe_subjects": rows, "reference_subjects": people}
    if form == "matrix":
        return {"scores": scores[rows], **subjects}
    if form == "trials":
        return {"genuine": scores.diagonal()[rows], "impostors": enrolled[rows]}
    if form == "embeddings":
        return {"probes": vectors, "references": enrolled, **subjects}
    if form == "one set":
        return {"embeddings": vectors, "subjects": rows // 2}
    found = np.argsort(-scores[rows])[:, :20]
    return {"D": np.take_along_axis(scores[rows], found, axis=1), "I": found, **subjects}


@pytest.mark.parametrize("form", ["matrix", "trials", "embeddings", "one set", "candidates"])
def test_copied_rows_in_a_file_of_arrays_are_refused(form, tmp_path):
    rows = np.append(np.arange(200), np.arange(30))
    np.savez(tmp_path / "clean.npz", **as_arrays(form, rows[:200]))
    np.savez(tmp_path / "copies.npz", **as_arrays(form, rows))
    assert dperf.load(tmp_path / "clean.npz").sizes["probe"] == 200
    with pytest.raises(dperf.DperfError, match="count twice"):
        dperf.load(tmp_path / "copies.npz")

    kept = dperf.load(tmp_path / "copies.npz", shards=True)
    dperf.save(kept, tmp_path / "kept.zarr")
    assert dperf.identification(dperf.load(tmp_path / "kept.zarr")).attrs["searches"] == 230


def test_trials_that_share_their_impostors_are_no_copies(tmp_path):
    impostors = np.tile(matrix()[0, 1:], (200, 1))
    np.savez(tmp_path / "a.npz", genuine=matrix(200).diagonal().round(), impostors=impostors)
    assert dperf.load(tmp_path / "a.npz").sizes["probe"] == 200


def test_a_value_of_each_sample_is_no_matcher():
    """Nine of ten people happen to have one sample in each light, as two matchers would."""
    rows = pd.concat([pairs(matrix(10)).assign(light="dim"), pairs(matrix(11)[1:, 1:])]).fillna(
        "day"
    )
    assert refusal(counts, dperf.from_pairs(rows)) == "pairs-repeated-for-each-value"
    assert refusal(counts, dperf.from_pairs(rows[:-10])) == "pairs-repeated-for-each-value"
    rows.loc[rows.probe_subject == 0, "light"] = "dim"
    assert counts(dperf.from_pairs(rows)) == (20, 180)


def test_a_few_mates_below_zero_are_no_codes():
    distances = (matrix(5, separation=0) * 7 + 70).round()
    np.fill_diagonal(distances, [-10, -10, -8, -7, -7])
    assert counts(dperf.from_matrix(distances, polarity="distance")) == (5, 20)


def test_short_shuffled_lists_that_lack_no_mate_give_no_fmr():
    for seed in range(10):
        scores = np.random.default_rng(seed).normal(size=(60, 60)) + 9 * np.eye(60)
        rows = pairs(scores, length=5).sample(frac=1, random_state=0)
        with pytest.raises(dperf.DperfError, match="enrolled"):
            counts(dperf.from_pairs(rows))


@pytest.mark.parametrize("spread_of_people", [0, 0.5])
def test_a_sorted_sample_of_skewed_scores_is_no_list(spread_of_people):
    rng = np.random.default_rng(2)
    effects = spread_of_people * (rng.normal(size=(200, 1)) + rng.normal(size=200))
    scores = np.exp(matrix(200, separation=6) + effects)
    rows = pairs(rng.random((200, 200)) + np.eye(200), length=6)
    rows["score"] = scores[rows.probe_subject, rows.reference_subject]
    rows = rows.sort_values(["probe_subject", "score"], ascending=False)
    assert counts(dperf.from_pairs(rows)) == (200, 1000)


def test_ties_failures_and_a_few_identical_images_are_no_copied_rows():
    values = np.tile(matrix(), (3, 1))
    values = (values + np.random.default_rng(1).normal(0, 0.2, values.shape)).round()
    person = np.tile(np.arange(60), 3)
    values[person < 10] = np.nan
    values[[80, 81, 82]] = values[[20, 21, 22]] = matrix()[20:23]
    assert dperf.from_matrix(pd.DataFrame(values, person)).sizes["probe"] == 180


def test_a_study_refuses_scores_set_to_zero():
    raw = matrix(200) + 10
    scores = dperf.from_matrix(np.where(raw < 11.3, 0, raw))
    assert refusal(dperf.study, scores, keep=20) == "prediction-from-cut-off-scores"


def test_copies_show_among_whole_numbers_and_without_ids():
    table = pairs((5 * matrix(200)).round())
    assert refusal(dperf.from_pairs, pd.concat([table, table])) == "copied-rows"
    bare = pd.DataFrame({"score": matrix(200).ravel(), "mated": np.eye(200, dtype=bool).ravel()})
    assert refusal(dperf.from_pairs, pd.concat([bare, bare])) == "copied-rows"


@pytest.mark.parametrize("decimals", [0, 1, 2, 6])
def test_repeated_attempts_that_tie_are_no_copies(decimals):
    table = pd.concat([pairs(matrix())] * 3)
    noise = np.random.default_rng(1).normal(0, 0.2, len(table))
    table["score"] = (table.score + noise).round(decimals)
    assert counts(dperf.from_pairs(table)) == (180, 180 * 59)


TIMES = pd.date_range("2026-03-02 09:00", periods=600, freq="7s").astype(str)


@pytest.mark.parametrize(
    ("copy", "columns"),
    [
        ("appended", {}),
        ("joined", {}),
        ("in part", {"time": TIMES}),
        ("in part", {"score": np.arange(600) / 601}),
    ],
)
def test_copied_attempts_are_refused(copy, columns):
    log = COPIES[copy](attempts(**columns))
    assert refusal(read_log, log) == "log-with-copied-rows"
    assert totals(read_log(log, columns={"duplicate": ""}))[1] == len(log)


def test_equal_decisions_are_no_copies():
    log = attempts().assign(result="accept")
    assert totals(read_log(pd.concat([log, log]))) == (0, 1200)
    assert totals(read_log(log.assign(time=TIMES[::6].repeat(6)))) == (0, 600)


def test_pairs_with_a_mark_of_lists_give_no_fmr(tmp_path):
    table = pairs(matrix(200, separation=9), length=5)
    dperf.save(dperf.from_pairs(table), tmp_path / "a.zarr")
    for scores in (dperf.from_pairs(table), dperf.load(tmp_path / "a.zarr")):
        assert refusal(dperf.verification, scores) == "verification-of-possible-candidates"
    assert counts(dperf.load(tmp_path / "a.zarr", candidates=False)) == (200, 800)


@pytest.mark.parametrize("length", [180, 190, 198])
def test_lists_of_nearly_the_whole_gallery_are_lists(length):
    scores = matrix(200)
    table = pairs(scores, length)
    ordered = table.sort_values(["probe_subject", "score"], ascending=[True, False])
    for rows in (table, ordered):
        assert refusal(dperf.from_pairs, rows) == "candidates-need-the-gallery"
    gaps = table.pivot(index="probe_subject", columns="reference_subject", values="score")
    assert refusal(dperf.from_matrix, gaps) == "matrix-of-candidates"
    result = dperf.identification(dperf.from_pairs(ordered, enrolled=range(200)))
    assert result.rate.item() == np.mean(scores.argmax(axis=1) == np.arange(200))


def test_a_sorted_table_with_a_few_gaps_is_whole():
    table = pairs(np.exp(matrix(200))).sort_values(["probe_subject", "score"])
    is_mated = table.probe_subject == table.reference_subject
    by_chance = np.random.default_rng(1).random(len(table)) < 0.03
    for is_lost in (by_chance, table.reference_subject < 5):
        rows = table[is_mated | ~is_lost]
        assert counts(dperf.from_pairs(rows)) == (200, len(rows) - 200)


def test_scores_set_to_zero_give_the_raw_prediction_or_none():
    raw = matrix(200) + 10

    def rate(threshold):
        scores = dperf.from_matrix(np.where(raw < threshold, 0, raw))
        return dperf.predict(scores, gallery_sizes=10_000).rate.item()

    assert rate(10) == pytest.approx(rate(0), abs=1e-3)
    for threshold in (11.3, 12.5):
        assert refusal(rate, threshold) == "prediction-from-cut-off-scores"
