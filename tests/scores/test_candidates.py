"""Candidate lists give the whole matrix's answers, or none."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dperf
from dperf.messages import candidates as messages
from dperf.results import notes_of

GALLERY = 300
PROBES = np.append(np.arange(150), np.arange(1000, 1060))  # the last 60 have no mate


def whole(seed=0, separation=2.0):
    scores = np.random.default_rng(seed).normal(size=(len(PROBES), GALLERY))
    return scores + separation * (PROBES[:, None] == np.arange(GALLERY))


def best(matrix, length):
    found = np.argsort(-matrix, axis=1, kind="stable")[:, :length]
    return np.take_along_axis(matrix, found, axis=1), found


def table(matrix, length, probes=PROBES):
    scores, found = best(matrix, length)
    columns = {"probe_subject": probes.repeat(length), "reference_subject": found.ravel()}
    ranks = np.tile(np.arange(1, length + 1), len(probes))
    return pd.DataFrame({**columns, "rank": ranks, "score": scores.ravel()})


def within_rank(matrix, rank):
    return ((matrix[:150] >= matrix.diagonal()[:150, None]).sum(axis=1) <= rank).mean()


def refused(message, function, *arguments, **options):
    with pytest.raises(dperf.DperfError) as caught:
        function(*arguments, **options)
    note = caught.value.note
    assert message.matches(note.fields.get("problem", note)), note
    return note


def lists_of(matrix, length, **options):
    return dperf.from_candidates(*best(matrix, length), PROBES, enrolled=GALLERY, **options)


# Measuring


@pytest.mark.parametrize("polarity", ["similarity", "distance"])
@pytest.mark.parametrize("decision", ["score", "margin"])
def test_lists_measure_as_the_matrix_does(polarity, decision):
    sign = 1 if polarity == "similarity" else -1
    matrix = whole()
    scores, found = best(matrix, 5)
    lists = dperf.from_candidates(sign * scores, found, PROBES, enrolled=GALLERY, polarity=polarity)
    full = dperf.from_matrix(sign * matrix, PROBES, np.arange(GALLERY), polarity=polarity)
    options = {"ranks": [1, 5], "fpir": [0.1, 0.5], "thresholds": [sign * 3], "decision": decision}
    result = dperf.identification(lists, **options)
    xr.testing.assert_equal(result, dperf.identification(full, **options))
    assert result.rate.values.ravel().tolist() == [within_rank(matrix, rank) for rank in (1, 5)]


def test_what_lists_do_not_decide_is_refused():
    lists = lists_of(whole(), 5)
    refused(messages.RANK_PAST_LISTS, dperf.identification, lists, ranks=6)
    refused(messages.SMALLER_GALLERY, dperf.identification, lists, gallery_sizes=100)
    refused(messages.NO_VERIFICATION, dperf.verification, lists)
    refused(messages.NO_VERIFICATION, dperf.evaluate, lists, fmr=0.01)
    refused(messages.NEEDS_ALL_IMPOSTORS, dperf.study, lists, keep=2)
    refused(messages.NEEDS_ALL_IMPOSTORS, dperf.permute_impostors, lists)
    refused(messages.TOO_SHORT_TO_PREDICT, dperf.predict, lists, gallery_sizes=1e4)
    longer = lists_of(whole(), 30)
    refused(messages.SMALLER_GALLERY, dperf.predict, longer, gallery_sizes=100)
    published = {"gallery_sizes": 1e3, "predictors": "binomial"}
    refused(messages.PREDICTOR_NEEDS_ALL_IMPOSTORS, dperf.predict, longer, **published)
    margin = {"fpir": 0.1, "decision": "margin"}
    refused(messages.MARGIN_PAST_LISTS, dperf.identification, lists_of(whole(), 1), **margin)
    evaluation = dperf.evaluate(lists)
    assert list(evaluation.children) == ["identification"]
    assert evaluation["identification"].max_rank.values.tolist() == [1, 5]


def test_lists_with_every_mate_decide_smaller_galleries():
    matrix = whole(separation=4.5)
    full = dperf.from_matrix(matrix, PROBES, np.arange(GALLERY))
    options = {"gallery_sizes": [20, 300], "ranks": [1, 50]}
    result = dperf.identification(lists_of(matrix, 30), **options)
    xr.testing.assert_equal(result, dperf.identification(full, **options))


def test_lists_cut_at_a_threshold_decide_only_stricter_ones():
    matrix = whole(separation=3.5)
    scores, found = best(matrix, 10)
    lists = dperf.from_candidates(
        scores, np.where(scores >= 3, found, -1), PROBES, enrolled=GALLERY
    )
    result = dperf.identification(lists, fpir=0.1, thresholds=3.2)
    genuine = matrix.diagonal()[:150]
    is_first = matrix[:150].argmax(axis=1) == np.arange(150)
    assert result.rate.item() == pytest.approx(np.mean(is_first & (genuine >= 3)))
    assert result.given_fpir.item() == np.mean(matrix[150:].max(axis=1) >= 3.2)
    assert result.given_fnir.item() == pytest.approx(1 - np.mean(is_first & (genuine >= 3.2)))
    assert result.threshold.item() == np.nextafter(np.sort(matrix[150:].max(axis=1))[-7], 9)
    assert result.curve_threshold.min() >= 3
    refused(messages.THRESHOLD_PAST_LISTS, dperf.identification, lists, thresholds=2.9)
    refused(messages.TARGET_PAST_LISTS, dperf.identification, lists, fpir=0.8)


def test_the_best_candidate_alone_gives_no_fpir_without_strangers():
    lists = dperf.from_candidates(*best(whole(separation=4)[:150], 1), enrolled=GALLERY)
    refused(messages.TARGET_PAST_LISTS, dperf.identification, lists, fpir=0.1)
    assert "fpir" not in dperf.evaluate(lists)["identification"]


def test_several_references_of_a_person_count_as_their_best():
    rng = np.random.default_rng(0)
    people = np.arange(100).repeat(3)
    matrix = rng.normal(size=(100, 300)) + 1.5 * (np.arange(100)[:, None] == people)
    lists = dperf.from_candidates(*best(matrix, 12), np.arange(100), people)
    by_person = matrix.reshape(100, 100, 3).max(axis=2)
    ranks = (by_person >= by_person.diagonal()[:, None]).sum(axis=1)
    result = dperf.identification(lists, ranks=[1, 4]).rate.sel(gallery_size=100)
    assert result.values.tolist() == [np.mean(ranks <= 1), np.mean(ranks <= 4)]
    refused(messages.RANK_PAST_LISTS, dperf.identification, lists, ranks=12)


def test_one_set_searched_against_itself():
    rng = np.random.default_rng(0)
    people = np.append(np.arange(50).repeat(2), np.arange(50, 70))
    vectors = rng.normal(size=(70, 16))[people] + rng.normal(size=(120, 16))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    arrays = (*best(vectors @ vectors.T, 8), people, people)
    refused(messages.FINDS_ITSELF, dperf.from_candidates, *arrays)
    full = dperf.from_matrix(vectors @ vectors.T, people, same_samples=True)
    result = dperf.identification(dperf.from_candidates(*arrays, same_samples=True), fpir=0.2)
    xr.testing.assert_equal(result, dperf.identification(full, fpir=0.2))


@pytest.mark.parametrize("form", ["true rank", "next rank", "no rank"])
def test_a_mate_that_was_added_to_its_list_is_not_at_the_next_rank(form):
    matrix = whole()
    rows = table(matrix, GALLERY)
    rows = rows[(rows["rank"] <= 5) | (rows.probe_subject == rows.reference_subject)]
    if form == "next rank":
        rows = rows.assign(rank=rows["rank"].clip(upper=6))
    elif form == "no rank":
        rows = rows.drop(columns="rank")
    lists = dperf.from_pairs(rows, enrolled=range(GALLERY))
    assert dperf.identification(lists, ranks=5).rate.item() == within_rank(matrix, 5)
    refused(messages.RANK_PAST_LISTS, dperf.identification, lists, ranks=6)


# Predicting


def assert_same_predictions(matrix, probes, length):
    gallery = matrix.shape[1]
    options = {"gallery_sizes": [gallery, 1e5], "ranks": [1, 10], "fpir": 0.1, "min_rate": 0.1}
    options["predictors"] = ["auto", "tail"]
    expected = dperf.predict(dperf.from_matrix(matrix, probes, np.arange(gallery)), **options)
    scores, found = best(matrix, length)
    assert ((found != probes[:, None]).all(axis=1) & (probes < gallery)).any()
    shuffled = np.random.default_rng(0).permutation(len(probes))
    arrays = (scores[shuffled], found[shuffled], probes[shuffled])
    result = dperf.predict(dperf.from_candidates(*arrays, enrolled=gallery), **options)
    xr.testing.assert_allclose(result, expected, rtol=1e-12)


@pytest.mark.parametrize(("searches", "length"), [(150, 20), (210, 20), (170, 50)])
def test_lists_predict_as_the_matrix_does(searches, length):
    assert_same_predictions(whole(separation=2.5)[:searches], PROBES[:searches], length)


@pytest.mark.parametrize("matcher", ["face-C", "face-G", "finger-left"])
@pytest.mark.parametrize("gallery", [517, 400])
def test_lists_of_real_scores_predict_as_the_matrix_does(matcher, gallery):
    if "DPERF_TEST_DATA" not in os.environ:
        pytest.skip("DPERF_TEST_DATA names no folder of real scores")
    path = Path(os.environ["DPERF_TEST_DATA"], "bssr1-set1", f"{matcher}.csv")
    matrix = pd.read_csv(path, index_col=0).to_numpy(float)
    assert_same_predictions(matrix[:, :gallery], np.arange(517), 20)


def test_a_largest_gallery_below_the_tested_one_is_left_out():
    result = dperf.predict(lists_of(whole(), 20), min_rate=0.9, backtest=True)
    assert result.largest_gallery.isnull().all()
    codes = {note.code for note in notes_of(result.attrs)}
    assert {messages.LARGEST_GALLERY_IS_SMALLER.code, messages.NO_BACKTEST.code} <= codes


# Tables


@pytest.mark.parametrize("ranked", [True, False])
@pytest.mark.parametrize("gallery", ["ids", "text ids", "size"])
def test_a_table_in_any_order_gives_the_right_rates(ranked, gallery):
    matrix = whole()
    rows = table(matrix, 5).sample(frac=1, random_state=0)
    rows = rows if ranked else rows.drop(columns="rank")
    enrolled = {"ids": np.arange(GALLERY), "text ids": map(str, range(GALLERY)), "size": GALLERY}
    if gallery == "size":
        rows = rows.assign(has_mate=rows.probe_subject < GALLERY)
    result = dperf.identification(dperf.from_pairs(rows, enrolled=enrolled[gallery]), ranks=5)
    assert result.rate.sel(gallery_size=GALLERY).item() == within_rank(matrix, 5)
    assert result.attrs["searches_without_mate"] == 60


def test_a_person_s_searches_are_told_apart_by_their_ranks():
    rows = pd.concat([table(whole(0), 3), table(whole(1), 3)])
    result = dperf.identification(dperf.from_pairs(rows, enrolled=range(GALLERY)))
    expected = (within_rank(whole(0), 1) + within_rank(whole(1), 1)) / 2
    assert result.rate.item() == pytest.approx(expected)
    assert (result.attrs["searches"], result.attrs["people"]) == (300, 150)


def test_tables_that_cannot_be_right_are_refused():
    rows = table(whole(), 5)
    ids = range(GALLERY)
    refused(messages.SIZE_IS_NOT_ENOUGH, dperf.from_pairs, rows, enrolled=10_000)
    refused(messages.NOT_ENROLLED, dperf.from_pairs, rows, enrolled=range(200))
    refused(messages.MATE_CONTRADICTED, dperf.from_pairs, rows.assign(has_mate=1), enrolled=ids)
    refused(messages.RANKS_SKIP, dperf.from_pairs, rows[rows["rank"] != 2], enrolled=ids)
    refused(messages.LISTS_RISE, dperf.from_pairs, rows.assign(score=-rows.score), enrolled=ids)
    refused(messages.LISTS_FALL, dperf.from_pairs, rows, enrolled=ids, polarity="distance")
    others = rows.assign(probe_subject=rows.probe_subject + 5000)
    refused(messages.NO_MATE_LISTED, dperf.from_pairs, others, enrolled=ids)
    two_runs = pd.concat([rows, table(whole(1), 5)]).drop(columns="rank")
    refused(messages.SEVERAL_SEARCHES_OF_ONE_ID, dperf.from_pairs, two_runs, enrolled=ids)


# Lists, or a sample of pairs?


@pytest.mark.parametrize("form", ["ranked", "sorted", "long", "shuffled", "cut", "by score"])
def test_lists_without_their_gallery_are_refused(form):
    rows = table(whole(separation=3), 180 if form == "long" else 10)
    if form != "ranked":
        rows = rows.drop(columns="rank")
    if form == "cut":
        rows = rows[rows.score > 2.2]
    if form in ("shuffled", "cut"):
        rows = rows.sample(frac=1, random_state=0)
    if form == "by score":
        rows = rows.sort_values("score")
    note = refused(messages.NEED_THE_GALLERY, dperf.from_pairs, rows)
    assert "--enrolled" in note.for_shell
    assert dperf.from_pairs(rows, candidates=False).attrs["layout"] == "pairs"


@pytest.mark.parametrize("gaps", ["nan", "masked"])
def test_lists_in_a_matrix_with_gaps_are_refused(gaps):
    matrix = whole()
    is_unlisted = matrix < best(matrix, 20)[0][:, -1:]
    with_gaps = np.ma.array(matrix, mask=is_unlisted)
    with_gaps = with_gaps.filled(np.nan) if gaps == "nan" else with_gaps
    refused(messages.MATRIX_OF_LISTS, dperf.from_matrix, with_gaps, PROBES, np.arange(GALLERY))


@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize("order", ["shuffled", "by search", "by score"])
@pytest.mark.parametrize("keep_mates", [True, False])
def test_a_sample_of_pairs_is_not_taken_for_lists(skewed, order, keep_mates):
    rows = table(np.exp(whole() / 2) if skewed else whole(), GALLERY).drop(columns="rank")
    is_kept = np.random.default_rng(1).random(len(rows)) < 0.1
    rows = rows[is_kept | (keep_mates & (rows.probe_subject == rows.reference_subject))]
    if order != "by search":
        rows = (
            rows.sample(frac=1, random_state=0)
            if order == "shuffled"
            else rows.sort_values("score")
        )
        refused(messages.LOOKS_LIKE_A_SAMPLE, dperf.from_pairs, rows, enrolled=range(GALLERY))
    assert dperf.from_pairs(rows).attrs["layout"] == "pairs"


def test_positions_that_count_from_one_are_refused():
    scores, found = best(whole(separation=4), 5)
    refused(messages.POSITIONS_FROM_ONE, dperf.from_candidates, scores, found + 1, enrolled=999)
    people = np.arange(999) + 5
    refused(
        messages.POSITIONS_FROM_ONE, dperf.from_candidates, scores, found + 1, PROBES + 5, people
    )


def test_a_whole_table_with_ranks_is_no_list(tmp_path):
    rows = table(whole()[:40, :40], 40, PROBES[:40])
    rows.to_csv(tmp_path / "a.csv", index=False)
    for scores in (dperf.from_pairs(rows), dperf.load(tmp_path / "a.csv")):
        assert dperf.verification(scores).attrs["impostor_pairs"] == 40 * 39


# Files

FAILED = [0, 1, 2, 40, 200]


def assert_right_with_failures(lists, matrix):
    result = dperf.identification(lists, thresholds=3)
    is_hit = matrix[:150].argmax(axis=1) == np.arange(150)
    is_hit[FAILED[:-1]] = False
    assert result.rate.sel(gallery_size=GALLERY).item() == is_hit.mean()
    assert result.attrs["failed_genuine"] == 4
    assert result.given_fpir.item() == np.mean(np.delete(matrix, FAILED, 0)[146:].max(axis=1) >= 3)


def test_frte_lists_with_failed_searches(tmp_path):
    matrix = whole(separation=3)
    lines = ["searchId candidateRank searchRetCode isAssigned templateId score decision"]
    for row, (scores, found) in enumerate(zip(*best(matrix, 20), strict=True)):
        for rank in range(20):
            rest = "8 0  -1 0" if row in FAILED else f"0 1 {found[rank]} {scores[rank]} 1"
            lines.append(f"{PROBES[row]} {rank} {rest}")
    path = tmp_path / "search.txt"
    path.write_text("\n".join(lines) + "\n")
    refused(messages.NEED_THE_GALLERY, dperf.load, path)
    assert_right_with_failures(dperf.load(path, enrolled=range(GALLERY)), matrix)


@pytest.mark.parametrize("mates_from", ["key", "subject_pattern"])
def test_elft_lists_with_failed_searches(tmp_path, mates_from):
    matrix = whole(separation=3)
    lines = [
        "identifier,max_candidates,elapsed,result,message,decision,num_candidates,rank,"
        "candidate_identifier,candidate_frgp,candidate_similarity"
    ]
    for row, (scores, found) in enumerate(zip(*best(matrix, 4), strict=True)):
        start = f'"s{PROBES[row]}_latent",4,{100 + row}'
        if row in FAILED:
            lines.append(f'{start},1,"No minutiae, sorry",NA,NA,NA,NA,NA,NA')
            continue
        lines += [f'{start},0,"",1,4,{n + 1},"s{found[n]}",2,{scores[n]}' for n in range(4)]
    (tmp_path / "a.log").write_text("\n".join(lines) + "\n")
    (tmp_path / "ids.txt").write_text("".join(f"s{person}\n" for person in range(GALLERY)))
    (tmp_path / "key.csv").write_text("".join(f"s{n}_latent,s{n}\n" for n in range(150)))
    option = {"key": tmp_path / "key.csv", "subject_pattern": r"^(s\d+)"}[mates_from]
    lists = dperf.load(tmp_path / "a.log", enrolled=tmp_path / "ids.txt", **{mates_from: option})
    assert_right_with_failures(lists, matrix)


def test_searches_that_returned_nothing_count_from_a_blank_row_or_the_key(tmp_path):
    rows = table(whole(separation=3), 10)
    listed = rows[rows.score > 3]
    blank = rows[(rows["rank"] == 1) & (rows.score <= 3)][["probe_subject"]]
    pd.concat([listed, blank]).to_csv(tmp_path / "blank.csv", index=False)
    listed.to_csv(tmp_path / "absent.csv", index=False)
    np.savetxt(tmp_path / "key.txt", PROBES, "%d")
    hits = ((listed["rank"] == 1) & (listed.probe_subject == listed.reference_subject)).sum()
    for name, key in (("blank.csv", None), ("absent.csv", tmp_path / "key.txt")):
        lists = dperf.load(tmp_path / name, enrolled=range(GALLERY), key=key)
        assert dperf.identification(lists).rate.item() == hits / 150


def test_faiss_arrays_in_files(tmp_path):
    matrix = whole()
    scores, found = best(matrix, 5)
    scores, found = (np.pad(each, [(0, 0), (0, 2)], constant_values=-1) for each in (scores, found))
    np.savez(tmp_path / "a.npz", D=scores, I=found, probe_subjects=PROBES)
    np.savez(
        tmp_path / "b.npz",
        D=scores,
        I=found,
        probe_subjects=PROBES,
        gallery_subjects=np.arange(GALLERY),
    )
    for name, array in (("D", scores), ("I", found), ("probes", PROBES)):
        np.save(tmp_path / name, array)
    refused(messages.NEED_THE_GALLERY, dperf.load, tmp_path / "a.npz")
    two_files = [tmp_path / "D.npy", tmp_path / "I.npy"]
    for lists in (
        dperf.load(tmp_path / "a.npz", enrolled=GALLERY),
        dperf.load(tmp_path / "b.npz"),
        dperf.load(two_files, enrolled=GALLERY, probe_subjects=tmp_path / "probes.npy"),
    ):
        assert dperf.identification(lists, ranks=5).rate.item() == within_rank(matrix, 5)


def test_stores_groups_reports_and_sweeps(tmp_path):
    matrix = whole(separation=3)
    rows = table(matrix, 25).assign(site=lambda rows: np.where(rows.probe_subject % 2, "N", "S"))
    rows.to_csv(tmp_path / "a.csv", index=False)
    np.savetxt(tmp_path / "ids.txt", np.arange(GALLERY), "%d")
    dperf.save(dperf.load(tmp_path / "a.csv", enrolled=tmp_path / "ids.txt"), tmp_path / "a.zarr")
    stored = dperf.load(tmp_path / "a.zarr")
    by_site = dperf.evaluate(stored, by="site")["identification_by_group"].rate.sel(max_rank=1)
    is_hit = matrix[:150].argmax(axis=1) == np.arange(150)
    assert by_site.values.ravel().tolist() == [is_hit[1::2].mean(), is_hit[::2].mean()]
    refused(messages.DECLARED_TOO_LATE, dperf.load, tmp_path / "a.zarr", polarity="distance")

    page = dperf.write_report(stored, tmp_path / "page.html").read_text(encoding="utf-8")
    assert "is predicted to come" in page
    assert "equal error rate is" not in page

    config = '[scores.a]\npath = "a.csv"\nenrolled = "ids.txt"\n'
    config += '[analyses.rates]\nkind = "identification"\n'
    (tmp_path / "sweep.toml").write_text(config)
    results = dperf.run(tmp_path / "sweep.toml", out=tmp_path / "out")
    assert results["rates"].rate.item() == is_hit.mean()
