import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import dperf
from dperf.cluster import compute
from dperf.scan.embeddings import scan as embedding_scan
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import searches
from dperf.scan.identification.summary import Trials

METRICS = ["cosine", "dot", "euclidean"]


def vectors(seed, people=150, probes=40):
    rng = np.random.default_rng(seed)
    references = rng.normal(size=(people, 24))
    return references[:probes] + rng.normal(size=(probes, 24)), references


@pytest.mark.parametrize("metric", METRICS)
def test_scores_are_the_metrics(metric):
    probes, references = vectors(0)
    expected = probes @ references.T if metric == "dot" else cdist(probes, references, metric)
    found = dperf.from_embeddings(probes, references, metric=metric).score
    np.testing.assert_allclose(found, 1 - expected if metric == "cosine" else expected, atol=2e-6)


@pytest.mark.parametrize("metric", METRICS)
def test_a_score_depends_on_its_two_vectors_alone(metric):
    probes, references = vectors(1)
    references[40:80] = references[:40]
    scores = dperf.from_embeddings(probes, references, metric=metric)
    alone = dperf.from_embeddings(probes[7:8], references[7:9], metric=metric)
    assert alone.score.values[0, 0] == scores.score.values[7, 7] == scores.score.values[7, 47]
    assert dperf.identification(scores).rate == 0


@given(st.integers(0, 10**6), st.sampled_from(METRICS), st.sampled_from([0, 2, 15]))
def test_the_prefilter_gives_the_ordinary_summaries(seed, metric, top_k):
    (probes, references), rng = vectors(seed), np.random.default_rng(seed)
    references[100:110] = references[:10] + rng.choice([0, 1e-7]) * rng.normal(size=(10, 24))
    references[rng.integers(150)], probes[rng.integers(40)] = np.nan, rng.choice([0, np.inf])
    offset, scale = [(0, 1), (1000, 1), (0, 1e-25), (0, 1e25)][rng.integers(4)]
    dtype, subjects = rng.choice(["f4", "f8"]), np.r_[:37, 900:903]
    probes, references = ((scale * side + offset).astype(dtype) for side in (probes, references))
    people = [np.arange(150), rng.permutation(np.r_[:125, rng.integers(30, size=25)])][seed % 2]
    sides = (probes, references, subjects, people) if seed % 4 < 3 else (references, None, people)
    scores = dperf.from_embeddings(*sides, metric=metric)
    assert embedding_scan.usable_embeddings(searches(scores), top_k)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dperf.scan.embeddings.prefilter._TILE_SCORES", 1)
        patch.setattr(embedding_scan, "_MIN_INT8_MULTIPLICATIONS", 0 if seed % 3 else 2**62)
        patch.setattr("dperf.scores.chunks.BLOCK_SCORES", 2000)
        sifted, plain = (
            Trials.join(compute(scan.trial_blocks(searches(each), top_k=top_k), ""))
            for each in (scores, scores.compute())
        )
    np.testing.assert_equal(vars(sifted), vars(plain))


def test_tiles_give_the_results_of_a_matrix(monkeypatch, tmp_path):
    monkeypatch.setattr("dperf.scores.chunks.BLOCK_SCORES", 1000)
    monkeypatch.setattr("dperf.scores.vectors._TILE", (20, 50))
    dperf.save(dperf.from_embeddings(*vectors(2)), tmp_path / "e.zarr")
    scores = dperf.load(tmp_path / "e.zarr").isel(reference=slice(140))
    assert scores.score.data.numblocks == (2, 3)
    xr.testing.assert_identical(dperf.evaluate(scores), dperf.evaluate(scores.compute()))
    xr.testing.assert_identical(
        *(dperf.study(each, keep=10, iterations=3) for each in (scores, scores.compute()))
    )


def test_altered_scores_no_longer_rest_on_their_vectors(tmp_path):
    scores = dperf.from_embeddings(*vectors(3))
    scores["score"] = scores.score.round(1)
    dperf.save(scores, tmp_path / "rounded.zarr")
    expected = dperf.identification(dperf.from_matrix(scores.score.values))
    assert expected.decided_by_ties > 0
    for each in (scores, dperf.load(tmp_path / "rounded.zarr")):
        xr.testing.assert_equal(dperf.identification(each), expected)


def test_synthetic_probes_resemble_their_mates():
    scores = dperf.synthetic_embeddings(50, gallery_size=40_000, noise=0.5)
    assert dperf.identification(scores).rate == 1
    small = dperf.synthetic_embeddings(50, noise=0.5)
    xr.testing.assert_equal(small.score, scores.score.isel(reference=slice(50)))


@pytest.mark.parametrize(
    ("name", "correct"),
    [
        ("gloss-nouns", 2034),
        ("glyph-gradient", 1974),
        ("glyph-pixel", 2553),
        ("glyph-pixel-small", 1651),
    ],
)
def test_rank_one_on_real_galleries(data, name, correct):
    with np.load(data / "galleries" / f"{name}.npz") as file:
        scores = dperf.from_embeddings(file["probes"], file["references"])
    assert dperf.identification(scores).rate == correct / 3000


def test_searches_follow_a_polarity_that_was_changed():
    references, noise = np.random.default_rng(0).normal(size=(2, 60, 8))
    scores = dperf.from_embeddings(references + noise, references, same_samples=False)
    scores = scores.assign_attrs(polarity="distance")
    xr.testing.assert_identical(*map(dperf.identification, (scores, scores.compute())))
