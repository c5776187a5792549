import dask
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import dperf
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import searches


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 2, 20, 300]), st.sampled_from([1, -1]))
def test_summaries_of_wide_rows_are_those_of_a_sort(seed, top_k, sign):
    rng = np.random.default_rng(seed)
    width = int(rng.choice([200, 513, 1024, 9000]))
    matrix = rng.normal(size=(6, width)).round(rng.choice([0, 6])).astype("f4")
    matrix[0], matrix[1, 3:] = np.sort(matrix[0]), np.nan
    subjects = np.r_[0, rng.integers(width, size=2), 256 % width, width - 1, width + 5]
    polarity = "similarity" if sign > 0 else "distance"
    scores = dperf.from_matrix(sign * matrix, subjects, np.arange(width), polarity=polarity)
    trials = scan.all_trials(searches(scores), top_k=top_k)
    for i, row in enumerate(np.nan_to_num(matrix, nan=-np.inf)):
        genuine = row[subjects[i]] if subjects[i] < width else np.nan
        others = np.r_[np.sort(row[np.arange(width) != subjects[i]])[::-1]]
        np.testing.assert_equal(trials.top[i], np.r_[others, -np.inf][: min(top_k, width)])
        counts = [(others >= genuine).sum(), (others == genuine).sum(), np.isinf(others).sum()]
        assert [trials.beaten_by[i], trials.tied_with[i], trials.failed[i]] == counts


@pytest.mark.parametrize("layout", ["matrix", "trials"])
def test_tasks_that_read_several_chunks_of_a_store(layout, monkeypatch, tmp_path):
    scores = dperf.synthetic(101, gallery_size=120, separation=3).compute()
    if layout == "trials":
        scores = dperf.from_trials(scores.score.values.diagonal(), scores.score.values[:, 101:])
    analyses = [
        dperf.evaluate,
        lambda each: dperf.study(each, keep=5, iterations=3),
        lambda each: dperf.predict(each, gallery_sizes=500, predictors=["auto", "tnorm"]),
    ]
    expected = [analysis(scores) for analysis in analyses]
    monkeypatch.setattr("dperf.scores.chunks.BLOCK_SCORES", 240 if layout == "matrix" else 38)
    dperf.save(scores, tmp_path / "scores.zarr")
    stored = dperf.load(tmp_path / "scores.zarr")
    plan = searches(stored)
    with dask.config.set(num_workers=2):
        assert len(scan.trial_blocks(plan, top_k=2)) == 8  # for 51 chunks
    for analysis, result in zip(analyses, expected, strict=True):
        xr.testing.assert_identical(analysis(stored), result)
