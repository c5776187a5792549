"""Files as pandas and NumPy write them by default, where a slip would shift every mate."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dperf

RNG = np.random.default_rng(0)
MATRIX = RNG.normal(size=(20, 20)) + 2 * np.eye(20)
WHOLE = (10 * MATRIX + 40).astype(int)
MATED = np.eye(20, dtype=bool)
IDS = [f"s{number}" for number in range(20)]


def same_rates(found, expected):
    xr.testing.assert_equal(*(dperf.verification(s, confidence=None) for s in (found, expected)))


@pytest.mark.parametrize(
    ("where", "header", "message"),
    [
        (np.s_[5], True, "line 7: the row is empty"),
        (np.s_[0], False, "line 1: the row is empty"),
        (np.s_[:, 0], False, "first column is empty"),
    ],
)
def test_a_blank_line_of_failures_is_not_skipped(tmp_path, where, header, message):
    failed = MATRIX.copy()
    failed[where] = np.nan
    pd.DataFrame(failed).to_csv(tmp_path / "m.csv", index=False, header=header)
    with pytest.raises(dperf.DperfError, match=message):
        dperf.load(tmp_path / "m.csv")


@pytest.mark.parametrize(
    "save",
    [
        lambda path: pd.DataFrame(WHOLE).to_csv(path, index=False),
        lambda path: pd.DataFrame(WHOLE).to_csv(path, header=False),
        lambda path: pd.DataFrame(WHOLE, IDS, IDS).reset_index().to_csv(path),
    ],
)
def test_row_and_column_numbers_are_not_scores(tmp_path, save):
    save(tmp_path / "m.csv")
    np.testing.assert_array_equal(dperf.load(tmp_path / "m.csv").score, WHOLE)


def test_parquet_keeps_an_evenly_spaced_index(tmp_path):
    frame = pd.DataFrame(MATRIX).iloc[10::2]
    frame.rename(columns=str).to_parquet(tmp_path / "m.parquet")
    same_rates(dperf.load(tmp_path / "m.parquet"), dperf.from_matrix(frame))


def test_unlabelled_shards_in_a_shells_order(tmp_path):
    paths = [tmp_path / f"part{number}.npy" for number in range(20)]
    for path, row in zip(paths, MATRIX, strict=True):
        np.save(path, row[None])
    same_rates(dperf.load(paths), dperf.from_matrix(MATRIX))
    with pytest.raises(dperf.DperfError, match="alphabetical order"):
        dperf.load(sorted(paths, key=str))


def test_embeddings_under_column_numbers(tmp_path):
    probes, people = MATRIX + RNG.normal(size=(20, 20)), np.arange(20) // 2
    for name, vectors in (("p.csv", probes), ("r.csv", MATRIX)):
        pd.DataFrame(vectors).to_csv(tmp_path / name, index=False)
    found = dperf.load(tmp_path / "p.csv", references=tmp_path / "r.csv")
    same_rates(found, dperf.from_embeddings(probes, MATRIX))
    pd.DataFrame(probes).assign(label=people).to_csv(tmp_path / "p.csv", index=False)
    found = dperf.load(tmp_path / "p.csv", format="embeddings")
    same_rates(found, dperf.from_embeddings(probes, probe_subjects=people))
    np.savetxt(tmp_path / "p.csv", WHOLE, fmt="%d")
    with pytest.raises(dperf.DperfError, match="could hold subjects"):
        dperf.load(tmp_path / "p.csv", references=tmp_path / "r.csv")


def test_lists_from_series(tmp_path):
    def load(genuine, impostors, **options):
        genuine.to_csv(tmp_path / "g.csv", **options)
        impostors.to_csv(tmp_path / "i.csv", **options)
        return dperf.load(tmp_path / "g.csv", impostors=tmp_path / "i.csv")

    scores, mated = pd.Series(WHOLE.ravel()), MATED.ravel()
    same_rates(load(scores[mated], scores[~mated]), dperf.from_matrix(WHOLE))
    with pytest.raises(dperf.DperfError, match="the header that pandas writes"):
        load(scores[mated], scores[~mated], index=False)
    scores = scores.rename("score").mask(scores.index == 21)
    with pytest.raises(dperf.DperfError, match=r"line 3: .* failed comparison"):
        load(scores[mated], scores[~mated], index=False)


def test_labels_and_scores_from_numpy(tmp_path):
    np.savetxt(tmp_path / "s.txt", np.c_[MATED.ravel(), MATRIX.ravel()], header="label score")
    np.savez(tmp_path / "s.npz", labels=MATED.ravel(), scores=MATRIX.ravel())
    for name in ("s.txt", "s.npz"):
        same_rates(dperf.load(tmp_path / name), dperf.from_matrix(MATRIX))


def test_two_matchers_in_one_column_are_not_fused(tmp_path):
    frame = pd.DataFrame(MATRIX, pd.Index(IDS, name="probe_subject"), IDS).rename_axis(
        columns="reference_subject"
    )
    table = frame.stack().rename("score").reset_index()
    pd.concat([table.assign(model=name) for name in "ab"]).to_csv(tmp_path / "s.csv", index=False)
    table[:0].assign(model="").to_csv(tmp_path / "empty.csv", index=False)
    with pytest.raises(dperf.DperfError, match="repeats a comparison"):
        dperf.identification(dperf.load([tmp_path / "empty.csv", tmp_path / "s.csv"], shards=True))
