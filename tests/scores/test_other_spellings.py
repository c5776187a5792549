"""Tables whose roles show in other names, or only in their cells."""

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf import DperfError

PEOPLE = 30
SIDES = ["probe_subject", "reference_subject"]


@pytest.fixture
def pairs():
    probe, reference = np.indices((PEOPLE, PEOPLE)).reshape(2, -1)
    score = np.random.default_rng(0).normal(5 + 3 * (probe == reference))
    return pd.DataFrame({"probe_subject": probe, "reference_subject": reference, "score": score})


@pytest.fixture(params=["frame", "file"])
def read(request, tmp_path):
    def from_file(table, **options):
        table.to_csv(tmp_path / "a.csv", index=False)
        return dperf.load(tmp_path / "a.csv", **options)

    return dperf.from_pairs if request.param == "frame" else from_file


def counts(scores, *names):
    attrs = dperf.verification(scores, confidence=None).attrs
    return tuple(attrs[name] for name in names or ("genuine_pairs", "impostor_pairs"))


def refusal(function, *arguments, **options):
    with pytest.raises(DperfError) as caught:
        function(*arguments, **options)
    return caught.value.note.fields.get("problem", caught.value.note).code


@pytest.mark.parametrize(
    "names",
    [
        ["subject1", "subject2", "finger1", "finger2"],
        ["user_a", "user_b", "eye_a", "eye_b"],
        [*SIDES, "probe_digit", "gallery_digit"],
    ],
)
def test_instances_under_other_names(read, pairs, names):
    samples = [pairs[side] for side in SIDES]
    people = [sample // 2 for sample in samples]
    fingers = [np.where(sample % 2, "thumb", "index") for sample in samples]
    table = pd.DataFrame({**dict(zip(names, people + fingers, strict=True)), "score": pairs.score})
    assert counts(read(table)) == (PEOPLE, PEOPLE * (PEOPLE - 2))


@pytest.mark.parametrize(
    ("name", "bona_fide", "attack"),
    [("liveness", "live", "spoof"), ("material", "real", "gelatin"), ("is_real", 1, 0)],
)
def test_attacks_under_other_names(read, pairs, name, bona_fide, attack):
    attacks = pairs[pairs.probe_subject == pairs.reference_subject].assign(**{name: attack})
    table = pd.concat([pairs.assign(**{name: bona_fide}), attacks])
    assert counts(read(table), "genuine_pairs", "attack_pairs") == (PEOPLE, PEOPLE)


@pytest.mark.parametrize(
    ("name", "usual", "other"),
    [
        ("pad_result", "live", "spoof"),
        ("cover", "none", "mask"),
        ("glasses", False, True),
        ("error", "", "false reject"),
        ("error", 0, 1),
        ("success", True, False),
    ],
)
def test_other_columns_mark_no_attack_and_no_failure(read, pairs, name, usual, other):
    table = pairs.assign(**{name: np.where(pairs.probe_subject == 3, other, usual)})
    assert counts(read(table), "genuine_pairs", "failed_impostor") == (PEOPLE, 0)


@pytest.mark.parametrize(
    ("name", "usual", "failed"),
    [
        ("error", "", "no face in the image"),
        ("exception", "", "ValueError"),
        ("error", 0, 1),
        ("success", True, False),
        ("comment", "", "FTA"),
        ("match_status", "ok", "error"),
    ],
)
def test_failures_under_other_names(read, pairs, name, usual, failed):
    has_failed = pairs.probe_subject == 3
    table = pairs.assign(score=pairs.score.mask(has_failed, 0))
    table[name] = np.where(has_failed, failed, usual)
    assert counts(read(table), "failed_genuine", "failed_impostor") == (1, PEOPLE - 1)


def test_a_word_in_place_of_a_score(read, pairs):
    def with_word(word):
        return pairs.assign(score=pairs.score.astype(object).mask(pairs.probe_subject == 3, word))

    assert counts(read(with_word("FTA")), "failed_genuine", "failed_impostor") == (1, PEOPLE - 1)
    with pytest.raises(DperfError, match="FTE"):
        read(with_word("FTE"))


@pytest.mark.parametrize("truth", ["label", "ground_truth"])
def test_the_matcher_s_decisions_are_not_the_truth(read, pairs, truth):
    mated = pairs.probe_subject == pairs.reference_subject
    table = pd.DataFrame({"is_match": pairs.score > 6, truth: mated * 1, "score": pairs.score})
    assert counts(read(table)) == (PEOPLE, PEOPLE * (PEOPLE - 1))


def test_voxceleb_s_list_with_scores(tmp_path):
    lines = [f"{n % 4 == 0:d} e{n}.wav t{n}.wav {(n % 4 == 0) + n / 99}" for n in range(40)]
    (tmp_path / "a.txt").write_text("\n".join(lines) + "\n")
    assert counts(dperf.load(tmp_path / "a.txt")) == (10, 30)


def test_matchers_that_share_only_most_pairs_are_not_pooled(read, pairs):
    table = pd.concat([pairs.assign(model_name="a"), pairs[:500].assign(model_name="b")])
    assert refusal(counts, read(table)) == "pairs-repeated-for-each-value"


def test_a_few_pairs_that_a_column_splits_evenly_are_no_evidence(read, pairs):
    few = pairs[(pairs.probe_subject < 3) & (pairs.reference_subject < 3)]
    table = pd.concat([few.assign(light="dim"), few.assign(light="bright")])
    assert counts(read(table)) == (6, 12)


def best_few(length, separation):
    matrix = np.random.default_rng(0).normal(size=(200, 200)) + separation * np.eye(200)
    probe, reference = np.nonzero(np.argsort(np.argsort(-matrix), axis=1) < length)
    score = matrix[probe, reference]
    return pd.DataFrame({"probe_subject": probe, "reference_subject": reference, "score": score})


@pytest.mark.parametrize(("length", "separation"), [(1, 3.5), (2, 3), (20, 9), (100, 9)])
def test_lists_in_the_order_of_their_references_are_refused(read, length, separation):
    assert refusal(read, best_few(length, separation)) == "candidates-need-the-gallery"


def test_pairs_that_may_be_lists_form_no_searches_until_the_user_says(tmp_path):
    table = best_few(5, separation=9)
    dperf.save(dperf.from_pairs(table), tmp_path / "a.zarr")
    stored = dperf.load(tmp_path / "a.zarr")
    assert refusal(dperf.identification, stored) == "candidates-or-sample"
    assert refusal(dperf.predict, stored, gallery_sizes=1000) == "candidates-or-sample"
    for scores, size in [
        (dperf.load(tmp_path / "a.zarr", candidates=False), 5),
        (dperf.from_pairs(table, enrolled=range(200)), 200),
    ]:
        assert dperf.identification(scores).gallery_size.item() == size


def test_a_sample_that_is_sorted_within_each_search_is_read():
    table = best_few(200, separation=3)
    is_drawn = np.random.default_rng(1).random(len(table)) < 0.05
    table = table[is_drawn | (table.probe_subject == table.reference_subject)]
    table = table.assign(score=np.exp(table.score / 2)).sort_values(["probe_subject", "score"])
    assert counts(dperf.from_pairs(table)) == (200, len(table) - 200)


def test_lists_of_one_set_against_itself_are_refused():
    vectors = np.random.default_rng(0).normal(size=(50, 16)).repeat(4, axis=0)
    vectors += np.random.default_rng(1).normal(size=vectors.shape)
    matrix = vectors @ vectors.T
    probe = np.arange(200).repeat(10)
    reference = np.argsort(-matrix)[:, :10].ravel()
    table = {"probe": probe, "reference": reference, "score": matrix[probe, reference]}
    table |= {"probe_subject": probe // 4, "reference_subject": reference // 4}
    assert refusal(dperf.from_pairs, table, same_samples=True) == "candidates-need-the-gallery"


def test_lists_cut_below_the_commonest_scores_are_no_sample():
    table = best_few(200, separation=6)
    table = table[table.score > -0.5].sample(frac=1, random_state=0)
    code = refusal(
        lambda: dperf.identification(dperf.from_pairs(table.assign(score=table.score + 9)))
    )
    assert code in ("candidates-need-the-gallery", "candidates-or-sample")


def test_attacks_and_other_matchers_among_lists_are_refused():
    lists = best_few(5, separation=3)
    for name, values, code in [
        ("type", ["bonafide", "attack"], "attacks-among-searches"),
        ("model", ["a", "b"], "searches-of-several-matchers"),
    ]:
        table = pd.concat([lists.assign(**{name: value}) for value in values])
        assert refusal(dperf.from_pairs, table, enrolled=range(200)) == code
        chosen = dperf.from_pairs(table, enrolled=range(200), where={name: values[0]})
        best = lists.loc[lists.groupby("probe_subject").score.idxmax()]
        right = (best.probe_subject == best.reference_subject).mean()
        assert dperf.identification(chosen).rate.item() == pytest.approx(right)


@pytest.fixture
def vectors():
    rng = np.random.default_rng(0)
    references = rng.normal(size=(PEOPLE, 16))
    return references + rng.normal(size=references.shape), references


def test_features_are_matched_by_their_numbers(tmp_path, vectors):
    probes, references = (pd.DataFrame(each).add_prefix("e") for each in vectors)
    probes.to_csv(tmp_path / "p.csv", index_label="subject")
    references.sort_index(axis=1).to_csv(tmp_path / "r.csv", index_label="subject")
    scores = dperf.load(tmp_path / "p.csv", references=tmp_path / "r.csv", metric="dot")
    np.testing.assert_allclose(scores["score"], vectors[0] @ vectors[1].T, atol=1e-4)


def test_rounded_copies_and_attacks_among_embeddings_are_refused(vectors):
    probes, references = vectors
    people = np.arange(PEOPLE)
    with_copies = np.r_[probes, references.astype("f2")]
    code = refusal(dperf.from_embeddings, with_copies, references, np.tile(people, 2), people)
    assert code == "identical-vectors-on-both-sides"
    attributes = {"liveness": ["live", "spoof"] * (PEOPLE // 2)}
    scores = dperf.from_embeddings(probes, references, attributes=attributes)
    assert refusal(dperf.identification, scores) == "role-needs-a-pair-table"
