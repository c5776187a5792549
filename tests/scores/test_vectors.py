"""Whatever is done to a Dataset of embeddings, analyses and `save` follow its `score` alone."""

import gc
import pickle
import weakref

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import dperf
from dperf.scan.engine import RowBlocks
from dperf.scores import vectors
from dperf.scores.checks import checked_scores
from dperf.scores.vectors import embeddings_of


def embedded(seed=0, noise=0.6, metric="cosine", dimensions=8, wrap=np.asarray):
    references, errors = np.random.default_rng(seed).normal(size=(2, 40, dimensions))
    probes = references[:25] + noise * errors[:25]
    return dperf.from_embeddings(wrap(probes), wrap(references), metric=metric)


def other():
    return embedded(1, noise=1.5, metric="dot", dimensions=5)


def edited(name, edit):
    def change(scores):
        edit(scores[name])
        return scores

    return change


def set_rows(array):
    array[:10] = 0.25


def negate_with_out(array):
    np.negative(array.data, out=array.data)


def add_in_place(array):
    array += np.linspace(0, 1, array.shape[1])


def pickled(scores):
    return pickle.loads(pickle.dumps(scores))


def pickled_and_original_edited(scores):
    twin = pickled(scores)
    set_rows(scores["probe_embedding"])
    return twin


DIMS = ("probe", "reference")
KEEP_VECTORS = {
    "another score": lambda s: s.assign(score=other().score),
    "another score's array": lambda s: s.assign(score=(DIMS, other().score.data)),
    "another score, selected": lambda s: s.assign(score=other().score).isel(probe=[7, 2, 9, 4]),
    "another score, turned": lambda s: s.assign(score=other().score.T),
    "other vectors": lambda s: s.assign(probe_embedding=s.probe_embedding * 0 + 1),
    "vectors edited": edited("probe_embedding", set_rows),
    "vectors dropped": lambda s: s.drop_vars(vectors.VECTOR_FIELDS),
    "fewer features": lambda s: s.assign_coords(feature=range(8)).isel(feature=slice(2)),
    "other metric": lambda s: s.assign_attrs(metric="dot"),
    "slices": lambda s: s.isel(probe=slice(None, None, -2), reference=slice(3, 35)),
    "lists": lambda s: s.sel(probe=[9, 3, 5, 20], reference=[20, 5, 1, 3, 9, 30]),
    "mask": lambda s: s.isel(probe=s.probe % 3 > 0),
    "sortby": lambda s: s.sortby(-s.reference),
    "transpose": lambda s: s.transpose().isel(reference=slice(30)),
    "chunk": lambda s: s.chunk(probe=7, reference=11).isel(probe=slice(2, None)),
    "copy": lambda s: s.copy(deep=True).isel(probe=slice(20)),
    "pickle": lambda s: pickled(s.chunk(probe=9)).isel(probe=slice(20)),
    "pickle, then edit": pickled_and_original_edited,
}
LOSE_VECTORS = {
    "arithmetic": lambda s: s.assign(score=s.score + other().score),
    "where": lambda s: s.assign(score=s.score.where(s.score < 0.8, 0)),
    "where, of all": lambda s: s.where(s.probe > 3, drop=True),
    "assignment": edited("score", set_rows),
    "out": edited("score", negate_with_out),
    "addition in place": edited("score", add_in_place),
    "array reversed": lambda s: s.assign(score=(DIMS, s.score.data[::-1])),
    "roll": lambda s: s.assign(score=s.score.roll(reference=1)),
    "reindex": lambda s: s.assign(score=s.score[:, :30].reindex(reference=s.reference)),
    "concat": lambda s: xr.concat(
        [s.isel(probe=slice(10)), embedded(2, noise=2).isel(probe=slice(10, None))],
        "probe",
        data_vars="minimal",
        compat="override",
        coords="minimal",
    ),
}
CHANGES = KEEP_VECTORS | LOSE_VECTORS


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize("change", CHANGES)
def test_results_are_those_of_the_score_itself(change, wrap, tmp_path):
    scores = CHANGES[change](embedded(wrap=wrap))
    matrix = scores.score.transpose(*DIMS).values
    subjects = scores.probe_subject.values, scores.reference_subject.values
    expected = dperf.evaluate(dperf.from_matrix(matrix, *subjects, polarity="similarity"))
    dperf.save(scores, tmp_path / "s.zarr")
    stored = dperf.load(tmp_path / "s.zarr")
    np.testing.assert_array_equal(stored.score, matrix)
    assert (tmp_path / "s.zarr/score").exists() == (change in LOSE_VECTORS)
    for each in (scores, stored):
        xr.testing.assert_equal(dperf.evaluate(each), expected)


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean"])
@pytest.mark.parametrize(
    "select",
    [
        lambda score: score.T,
        lambda score: score[::-3, [5, -1, 5]],
        lambda score: score.T[np.arange(40) % 2 == 0, 3:],
        lambda score: score[3, 1:4],
        lambda score: score[5:5],
        lambda score: score.isel(dict.fromkeys(DIMS, xr.DataArray([1, 4], dims="point"))),
    ],
)
def test_a_selection_has_the_values_of_the_matrix(metric, select):
    score = embedded(metric=metric).score
    xr.testing.assert_identical(select(score).compute(), select(score.compute()))


def test_a_selection_multiplies_only_its_own_vectors(monkeypatch):
    shapes = []
    round_all = vectors.fixed_point
    monkeypatch.setattr(vectors, "fixed_point", lambda v: shapes.append(v.shape) or round_all(v))
    embedded().isel(probe=[4, 1], reference=[1, 4, 30]).score.compute()
    assert sorted(shapes) == [(2, 8), (3, 8)]


def test_vectors_are_freed_with_their_scores():
    scores = embedded()
    embeddings = weakref.ref(embeddings_of(scores))
    del scores
    gc.collect()
    assert embeddings() is None


def test_only_unchanged_chunks_of_a_store_are_read_directly(tmp_path):
    def reads_directly(array):
        (run,) = RowBlocks([array], build=print).runs()
        return not run.inputs

    dperf.save(dperf.synthetic(20), tmp_path / "s.zarr")
    scores = dperf.load(tmp_path / "s.zarr")
    array = scores.score.data
    assert all(map(reads_directly, [array, array.copy(), pickled(array)]))
    assert not any(map(reads_directly, [array + 1, array.T, array[::-1]]))
    set_rows(scores["score"])
    assert not reads_directly(scores.score.data)
    xr.testing.assert_identical(dperf.evaluate(scores), dperf.evaluate(scores.compute()))


def test_analyses_see_the_metric_of_the_score():
    assert checked_scores(embedded().assign(score=other().score)).attrs["metric"] == "dot"
