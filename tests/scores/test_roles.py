"""Instances, attacks, failures and transactions, against plain NumPy."""

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf import DperfError
from dperf.scores.roles import row_facts

PEOPLE = 12
THRESHOLD = 1.0


def crossed(seed=0, people=PEOPLE):
    """Everybody against everybody, once."""
    probe, reference = np.indices((people, people)).reshape(2, -1)
    score = np.random.default_rng(seed).normal(2.0 * (probe == reference))
    return pd.DataFrame({"probe_subject": probe, "reference_subject": reference, "score": score})


def is_mated(table):
    return table.probe_subject == table.reference_subject


def measured(scores):
    return dperf.verification(scores, fmr=0.1, thresholds=THRESHOLD, confidence=None)


def assert_counts(result, genuine, impostors):
    assert result.attrs["genuine_pairs"] == len(genuine)
    assert result.attrs["impostor_pairs"] == len(impostors)
    assert result.given_false_non_matches.item() == np.sum(~(np.asarray(genuine) >= THRESHOLD))
    assert result.given_false_matches.item() == np.sum(np.asarray(impostors) >= THRESHOLD)


@pytest.fixture(params=["frame", "csv", "parquet", "streamed", "store"])
def read(request, tmp_path):
    """Turns a table into scores, in each way that there is."""

    def scores_of(table, **options):
        if request.param == "frame":
            return dperf.from_pairs(table, **options)
        if request.param == "parquet":
            table.to_parquet(tmp_path / "a.parquet", index=False)
            return dperf.load(tmp_path / "a.parquet", **options)
        table.to_csv(tmp_path / "a.csv", index=False)
        scratch = None if request.param == "csv" else tmp_path
        scores = dperf.load(tmp_path / "a.csv", scratch=scratch, **options)
        if request.param != "store":
            return scores
        dperf.save(scores, tmp_path / "a.zarr", overwrite=True)
        return dperf.load(tmp_path / "a.zarr")

    return scores_of


# Instances


class Fingers:
    """Two fingers a person, each against all."""

    person, finger = np.indices((PEOPLE, 2)).reshape(2, -1)
    same_person = person[:, None] == person
    mated = np.eye(len(person), dtype=bool)
    matrix = np.random.default_rng(1).normal(2.0 * mated + same_person)

    @classmethod
    def table(cls):
        probe, reference = np.indices(cls.matrix.shape).reshape(2, -1)
        return pd.DataFrame(
            {
                "probe_subject": cls.person[probe],
                "Probe Eye": np.array(["L", "R"])[cls.finger[probe]],
                "reference_subject": cls.person[reference],
                "eye_ref": np.array(["left", "Right"])[cls.finger[reference]],
                "score": cls.matrix.ravel(),
            }
        )

    @classmethod
    def check(cls, scores, matrix):
        result = measured(scores)
        assert_counts(result, matrix[cls.mated], matrix[~cls.same_person])
        assert result.attrs["other_instance_pairs"] == 2 * PEOPLE
        assert (result.attrs["people"], result.attrs["not_compared"]) == (PEOPLE, 0)
        best_rival = np.where(cls.same_person, -np.inf, matrix).max(axis=1)
        found = dperf.identification(scores, confidence=None)
        assert found["rate"].item() == pytest.approx(np.mean(matrix.diagonal() > best_rival))
        assert found.attrs["tested_gallery_size"] == PEOPLE


def test_other_instances_of_a_person_are_left_out_and_counted(read):
    Fingers.check(read(Fingers.table()), Fingers.matrix)


@pytest.mark.parametrize("mated", [Fingers.mated, Fingers.same_person])
def test_a_mated_column_may_go_by_instance_or_by_person(mated):
    Fingers.check(dperf.from_pairs(Fingers.table().assign(mated=mated.ravel())), Fingers.matrix)


def test_a_hand_and_a_finger_make_up_one_instance():
    table = Fingers.table().rename(columns={"Probe Eye": "probe_hand", "eye_ref": "gallery_hand"})
    table = table.assign(probe_finger="index", gallery_finger="Index")
    Fingers.check(dperf.from_pairs(table), Fingers.matrix)


def test_instances_in_a_matrix_and_in_embeddings(tmp_path):
    sides = {
        "probe_subjects": Fingers.person,
        "reference_subjects": Fingers.person,
        "probe_instances": Fingers.finger,
        "reference_instances": Fingers.finger.astype(str),
    }
    references = np.random.default_rng(2).integers(-3, 4, (2 * PEOPLE, 6))
    probes = references + np.random.default_rng(3).integers(-3, 4, references.shape)
    cases = [
        (dperf.from_matrix(Fingers.matrix, **sides), Fingers.matrix),
        (dperf.from_embeddings(probes, references, metric="dot", **sides), probes @ references.T),
    ]
    for scores, matrix in cases:
        Fingers.check(scores, matrix)
        dperf.save(scores, tmp_path / "a.zarr", overwrite=True)
        Fingers.check(dperf.load(tmp_path / "a.zarr"), matrix)


def test_instances_in_files_of_arrays(tmp_path):
    sides = {"probe_subjects": Fingers.person, "reference_subjects": Fingers.person}
    sides |= {"probe_instances": Fingers.finger, "gallery_finger": Fingers.finger}
    np.savez(tmp_path / "matrix.npz", scores=Fingers.matrix, **sides)
    np.savez(
        tmp_path / "vectors.npz", probes=Fingers.matrix, references=1.0 * Fingers.mated, **sides
    )
    columns = {name: column.to_numpy().tolist() for name, column in Fingers.table().items()}
    np.savez(tmp_path / "pairs.npz", **columns)
    for name, vectors in (("probes.csv", Fingers.matrix), ("enrolled.csv", 1.0 * Fingers.mated)):
        table = pd.DataFrame(vectors).add_prefix("e")
        table.assign(subject=Fingers.person, finger=Fingers.finger).to_csv(
            tmp_path / name, index=False
        )
    for name, options in {
        "matrix.npz": {},
        "pairs.npz": {},
        "vectors.npz": {"metric": "dot"},
        "probes.csv": {"metric": "dot", "references": tmp_path / "enrolled.csv"},
    }.items():
        Fingers.check(dperf.load(tmp_path / name, **options), Fingers.matrix)


def test_instances_in_one_set_against_itself():
    person, finger, sample = np.indices((6, 2, 2)).reshape(3, -1)
    vectors = np.random.default_rng(4).integers(-2, 3, (len(person), 5)) + 3 * np.eye(6, 5)[person]
    matrix = vectors @ vectors.T
    first, second = np.indices(matrix.shape)
    same_person = person[first] == person[second]
    mated = same_person & (finger[first] == finger[second])
    table = {"score": matrix.ravel()}
    for side, rows in (("probe", first.ravel()), ("reference", second.ravel())):
        table |= {
            f"{side}_subject": person[rows],
            f"{side}_finger": finger[rows],
            side: sample[rows],
        }
    embedded = dperf.from_embeddings(
        vectors, probe_subjects=person, metric="dot", attributes={"finger": finger}
    )
    for scores in (embedded, dperf.from_pairs(table, same_samples=True)):
        result = measured(scores)
        once = first < second
        assert_counts(result, matrix[mated & once], matrix[~same_person & once])
        assert result.attrs["other_instance_pairs"] == np.sum(same_person & ~mated & once)


def test_instances_that_cannot_be_matched_are_refused():
    table = Fingers.table()
    with pytest.raises(DperfError, match="Spell them alike"):
        dperf.from_pairs(table.assign(eye_ref=table.eye_ref.map({"left": "left", "Right": "OD"})))
    with pytest.raises(DperfError, match="only one side"):
        dperf.from_pairs(table.assign(eye_ref=table.eye_ref.where(table.index > 0)))
    ignored = dperf.from_pairs(table, columns={"instance": ""}, shards=True)
    assert measured(ignored).attrs["genuine_pairs"] == 4 * PEOPLE


def test_a_line_break_in_a_cell_does_not_cost_a_column_its_role(tmp_path):
    table = Fingers.table().assign(remark="")
    table = table[["probe_subject", "Probe Eye", "eye_ref", "remark", "reference_subject", "score"]]
    table.loc[3, "remark"] = "two\nlines"
    table.to_csv(tmp_path / "a.csv", index=False)
    Fingers.check(dperf.load(tmp_path / "a.csv"), Fingers.matrix)


def test_whole_scores_of_a_finger_matcher_are_no_instances():
    table = crossed().assign(finger=np.arange(PEOPLE**2))
    assert dperf.identification(dperf.from_pairs(table)).attrs["tested_gallery_size"] == PEOPLE


# Attacks


def with_attacks():
    table = crossed()
    prints = table[is_mated(table)].assign(species="print", score=np.linspace(0, 2, PEOPLE))
    masks = prints[:5].assign(species="mask", score=[3, 3, 3, 0, np.nan])
    return table, pd.concat([table.assign(species=""), prints, masks])


def test_attacks_have_their_own_rate_and_are_in_no_other(read):
    bona_fide, table = with_attacks()
    scores = read(table.rename(columns={"species": "probe_attack_type"}))
    result = measured(scores)
    assert_counts(
        result, bona_fide.score[is_mated(bona_fide)], bona_fide.score[~is_mated(bona_fide)]
    )
    assert result.species.values.tolist() == ["mask", "print"]
    assert result.attacks.values.tolist() == [4, PEOPLE]
    assert result.given_iapar.values.tolist() == [[0.75, 0.5]]
    accepted = np.sum(np.linspace(0, 2, PEOPLE) >= result.threshold.item())
    assert result.attacks_accepted.sel(species="print").item() == accepted
    assert (result.attrs["attack_pairs"], result.attrs["failed_attacks"]) == (PEOPLE + 5, 1)
    assert dperf.identification(scores).identical(dperf.identification(dperf.from_pairs(bona_fide)))


def test_iapar_of_distances_with_intervals_and_groups():
    table = with_attacks()[1]
    table = table.assign(score=-table.score, site=table.probe_subject % 2)
    scores = dperf.from_pairs(table, polarity="distance")
    result = dperf.evaluate(scores, thresholds=-THRESHOLD, by="site")
    overall = result["verification"]
    assert overall.given_iapar.values.tolist() == [[0.75, 0.5]]
    assert (overall.given_iapar_low < overall.given_iapar).all()
    assert (overall.given_iapar < overall.given_iapar_high).all()
    assert result["verification_by_group"].genuine_pairs.values.tolist() == [6, 6]
    assert result["identification_by_group"].searches.values.tolist() == [6, 6]


@pytest.mark.parametrize("name", ["label", "Trial Type", "class", "mated"])
def test_a_class_word_counts_wherever_it_first_occurs(read, name):
    table = with_attacks()[1]
    words = np.select([table.species != "", is_mated(table)], ["Spoof", "target"], "non-target")
    result = measured(read(table.drop(columns="species").assign(**{name: words})))
    assert result.attacks.values.tolist() == [PEOPLE + 4]
    assert result.attrs["genuine_pairs"] == PEOPLE


def test_a_column_may_say_which_rows_are_bona_fide():
    table = with_attacks()[1]
    is_live = table.pop("species") == ""
    assert measured(dperf.from_pairs(table.assign(is_live=is_live))).attacks.item() == PEOPLE + 4
    with pytest.raises(DperfError, match='"print"'):
        dperf.from_pairs(table.assign(presentation=np.where(is_live, "Bona fide", "print")))


def test_attacks_on_other_people_do_not_dilute_iapar():
    table = crossed()
    attacks = table.assign(pai="print", score=np.where(is_mated(table), 5.0, -5.0))
    result = measured(dperf.from_pairs(pd.concat([table, attacks])))
    assert result.given_iapar.item() == 1
    assert result.attrs["untargeted_attacks"] == PEOPLE * (PEOPLE - 1)
    by_a_stranger = attacks[is_mated(table)].assign(probe_subject="attacker")
    assert measured(dperf.from_pairs(pd.concat([table, by_a_stranger]))).given_iapar.item() == 1


def test_an_unknown_class_is_refused_until_it_is_named_as_a_species():
    table = with_attacks()[1]
    words = np.select(
        [table.species != "", is_mated(table)], [table.species, "genuine"], "impostor"
    )
    table = table.drop(columns="species").assign(type=words)
    with pytest.raises(DperfError, match='"print"') as refusal:
        dperf.from_pairs(table)
    assert "--column species=type" in refusal.value.note.for_shell
    named = dperf.from_pairs(table, columns={"species": "type"})
    assert measured(named).given_iapar.values.tolist() == [[0.75, 0.5]]


def test_iapar_at_a_target_has_a_wider_interval_than_at_its_threshold():
    scores = dperf.from_pairs(with_attacks()[1])
    threshold = dperf.verification(scores, fmr=0.1).threshold.item()
    result = dperf.verification(scores, fmr=0.1, thresholds=threshold).sel(species="print")
    assert result.iapar.item() == result.given_iapar.item()
    assert result.iapar_low.item() < result.given_iapar_low.item()
    assert result.iapar_high.item() > result.given_iapar_high.item()


def test_attacks_alone_need_their_polarity():
    table = crossed().assign(species="zebra")
    with pytest.raises(DperfError, match="does not name attacks"):
        dperf.from_pairs(table)
    assert measured(dperf.from_pairs(table, columns={"species": ""})).attrs["people"] == PEOPLE
    facts = row_facts(dperf.from_pairs(table, polarity="similarity"))
    assert (facts["class"] == "attack").sum() == PEOPLE


def test_attacks_among_the_rows_of_a_matrix_are_refused():
    scores = dperf.from_matrix(Fingers.matrix, attributes={"attack_type": ["", "mask"] * PEOPLE})
    with pytest.raises(DperfError, match="table of pairs"):
        dperf.identification(scores)


# Outcomes


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("returnCode", 0, 7),
        ("RV", 0, -1),
        ("status", 0, 12),
        ("Status", "OK", "failed"),
        ("outcome", "", "FTA"),
        ("result", "accept", "Failure to acquire"),
        ("probe_return_code", 0, 2),
        ("presentation", "bona fide", "FTA"),
        ("fta", False, True),
    ],
)
def test_a_failure_is_one_whatever_its_score(name, good, bad):
    table = crossed()
    failed = table.probe_subject == 3
    marked = table.assign(score=table.score.mask(failed, 99), **{name: np.where(failed, bad, good)})
    result = measured(dperf.from_pairs(marked))
    genuine = table.score.mask(failed)[is_mated(table)]
    assert_counts(result, genuine, table.score[~is_mated(table) & ~failed])
    assert (result.attrs["failed_genuine"], result.attrs["failed_impostor"]) == (1, PEOPLE - 1)


def test_a_failure_to_enrol_is_in_neither_rate(read):
    table = crossed().astype({"probe_subject": str})
    not_enrolled = table.reference_subject == 0
    outcome = np.select([not_enrolled, table.probe_subject == "1"], ["FTE", "FTA"], "ok")
    marked = table.assign(outcome=outcome, probe_subject=table.probe_subject.mask(not_enrolled, ""))
    scores = read(marked)
    mated = table.probe_subject == table.reference_subject.astype(str)
    genuine = table.score.where(outcome == "ok")[mated & ~not_enrolled]
    result = measured(scores)
    assert_counts(result, genuine, table.score[~mated & (outcome == "ok")])
    assert result.attrs["failures_to_enrol"] == PEOPLE
    assert result.attrs["failures_to_acquire"] == PEOPLE - 1
    assert row_facts(scores)["outcome"].tolist() == [each.lower() for each in outcome]


def test_decisions_are_no_outcomes_and_doubtful_codes_are_refused():
    table = crossed()
    decided = (table.score > 0) * 1
    for cells in (decided, decided.map({1: "pass", 0: "fail"})):
        assert measured(dperf.from_pairs(table.assign(result=cells))).attrs["failed_impostor"] == 0
    with pytest.raises(DperfError, match="could mean other things"):
        dperf.from_pairs(table.assign(status=decided))
    with pytest.raises(DperfError, match="100% of the comparisons failed"):
        dperf.from_pairs(table.assign(status_code=7))


# Transactions


@pytest.mark.parametrize("sign", [1, -1])
def test_a_transaction_succeeds_if_any_attempt_does(read, sign):
    attempts = np.array([crossed(seed).score for seed in range(6)])
    attempts[0, :5] = np.nan
    table = pd.concat(
        crossed().assign(score=sign * row, transaction=number // 3, attempt=number % 3)
        for number, row in enumerate(attempts)
    )
    polarity = {1: "similarity", -1: "distance"}[sign]
    scores = read(table.sample(frac=1, random_state=0), polarity=polarity)
    result = dperf.verification(scores, thresholds=sign * THRESHOLD, confidence=None)
    best = np.nanmax(attempts.reshape(2, 3, -1), axis=1)
    mated = is_mated(crossed()).to_numpy()
    assert_counts(result, best[:, mated].ravel(), best[:, ~mated].ravel())
    assert result.attrs["attempts_in_transactions"] == attempts.size
    assert row_facts(scores)["transaction"].nunique() == best.size


def test_transaction_numbers_that_are_used_again_stay_apart():
    days = [crossed(seed).assign(transaction=1, attempt=seed % 2 + 1) for seed in range(4)]
    best = np.array([day.score for day in days]).reshape(2, 2, -1).max(axis=1)
    mated = is_mated(crossed()).to_numpy()
    result = measured(dperf.from_pairs(pd.concat(days)))
    assert_counts(result, best[:, mated].ravel(), best[:, ~mated].ravel())


# Several matchers in one table


def two_models():
    return pd.concat([crossed(0).assign(model="a"), crossed(1).assign(model="B")])


def test_two_matchers_in_one_table_are_not_pooled_unasked(read):
    scores = read(two_models()[:-2])
    for analysis in (dperf.verification, dperf.identification, row_facts):
        with pytest.raises(DperfError, match="once for each model") as refusal:
            analysis(scores)
    assert "--where model=a" in refusal.value.note.for_shell
    assert dperf.evaluate(scores, by="Model")["verification_by_group"].sizes["group"] == 2
    assert measured(read(two_models(), shards=True)).attrs["genuine_pairs"] == 2 * PEOPLE
    assert measured(read(two_models(), where={"Model": "b"})).identical(
        measured(dperf.from_pairs(crossed(1)))
    )


def test_a_setting_with_fractions_can_tell_matchers_apart(read):
    table = pd.concat([crossed(0).assign(margin=0.35), crossed(1).assign(margin=0.5)])
    with pytest.raises(DperfError, match="once for each margin"):
        measured(read(table))


def test_two_matchers_without_ids_are_noticed_by_the_name_of_their_column():
    table = two_models().assign(mated=lambda rows: is_mated(rows))[["mated", "score", "model"]]
    with pytest.raises(DperfError, match="once for each model"):
        measured(dperf.from_pairs(table))


@pytest.mark.parametrize("name", ["session", "probe_id", "impression", "finger", "attempt"])
def test_pairs_may_repeat_for_each_sample(name):
    scores = dperf.from_pairs(two_models().rename(columns={"model": name}))
    assert measured(scores).attrs["genuine_pairs"] == 2 * PEOPLE
