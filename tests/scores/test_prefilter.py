"""The 8-bit pre-filter changes no summary, on any vectors and any processor."""

import os
import subprocess
import sys

import dask
import numpy as np
import onnx.parser
import pytest

import dperf
from dperf.scan.embeddings import matmul
from dperf.scan.embeddings import scan as embedding_scan
from dperf.scan.embeddings.products import rounding_error
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import searches

DIMENSIONS = 48
AWKWARD = {
    "plain": lambda vectors, rng: vectors,
    "uneven lengths": lambda vectors, rng: vectors * rng.lognormal(0, 3, (len(vectors), 1)),
    "dominant dimensions": lambda vectors, rng: vectors * np.r_[300, 100, np.ones(DIMENSIONS - 2)],
    "one dominant dimension": lambda vectors, rng: vectors * np.r_[1000, np.ones(DIMENSIONS - 1)],
    "a common mean": lambda vectors, rng: vectors + 5,
    "a huge common mean": lambda vectors, rng: vectors + 1e6,
    "duplicates": lambda vectors, rng: vectors[np.arange(len(vectors)) % 700],
    "signs": lambda vectors, rng: np.sign(vectors),  # every code is at the end of its range
    "some failed": lambda vectors, rng: np.where(
        rng.random((len(vectors), 1)) < 0.02, np.nan, vectors
    ),
}


@pytest.fixture
def int8_products(monkeypatch):
    """The pre-filter runs on small inputs too. Each 8-bit product adds its size to this list."""
    sizes, multiply = [], matmul.int8_products

    def counted(left, right):
        sizes.append(len(left) * right.shape[1])
        return multiply(left, right)

    matmul.right_levels()
    monkeypatch.setattr(matmul, "int8_products", counted)
    monkeypatch.setattr(embedding_scan, "_MIN_INT8_MULTIPLICATIONS", 0)
    monkeypatch.setattr("dperf.scan.embeddings.prefilter._TILE_SCORES", 2**14)
    monkeypatch.setattr("dperf.scores.chunks.BLOCK_SCORES", 2**17)
    return sizes


def awkward_scores(kind, metric, noise=0.7):
    rng = np.random.default_rng(len(kind))
    references = rng.normal(size=(6000, DIMENSIONS))
    probes = references[:80] + noise * rng.normal(size=(80, DIMENSIONS))
    sides = (AWKWARD[kind](side, rng).astype("f4") for side in (probes, references))
    return dperf.from_embeddings(*sides, metric=metric, same_samples=False)


def assert_exact(scores):
    found, expected = (
        scan.all_trials(searches(each), top_k=5) for each in (scores, scores.compute())
    )
    np.testing.assert_equal(vars(found), vars(expected))


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean"])
@pytest.mark.parametrize("kind", AWKWARD)
def test_summaries_are_exact(int8_products, kind, metric):
    assert_exact(awkward_scores(kind, metric))
    assert int8_products


@pytest.mark.parametrize("threads", [1, 7])
def test_shards_of_the_gallery_change_nothing(int8_products, threads):
    with dask.config.set(num_workers=threads):
        assert_exact(awkward_scores("duplicates", "cosine"))


@pytest.mark.parametrize(
    ("kind", "least", "most"),
    [
        ("plain", 0.95, 1),
        ("a common mean", 0.9, 1),
        ("some failed", 0.9, 1),
        ("one dominant dimension", 0, 0.5),
    ],
)
def test_it_steps_aside_only_where_it_does_not_pay(int8_products, kind, least, most):
    with dask.config.set(num_workers=1):
        dperf.identification(awkward_scores(kind, "cosine", noise=1.0))
    assert least <= sum(int8_products) / (80 * 6000) <= most


def test_a_processor_whose_sums_saturate(int8_products, monkeypatch):
    def without_vnni(left, right):
        terms = left.astype(np.int32)[:, :, None] * right
        pairs = np.clip(terms[:, ::2] + terms[:, 1::2], -(2**15), 2**15 - 1)
        return (pairs.sum(axis=1) - matmul.ZERO_POINT * right.sum(axis=0)).astype(np.int32)

    monkeypatch.setattr(matmul, "int8_products", without_vnni)
    monkeypatch.setattr(matmul, "right_levels", matmul.right_levels.__wrapped__)
    assert matmul.right_levels() == 63
    assert_exact(awkward_scores("signs", "cosine"))


@pytest.mark.parametrize("rows", [1, 2, 13, 300])
def test_products_are_exact_on_this_processor(rows):
    rng, levels = np.random.default_rng(rows), matmul.right_levels()
    left = rng.choice([1, 255], (rows, 129)).astype(np.uint8)
    right = rng.choice([-levels, levels], (129, 37)).astype(np.int8)
    np.testing.assert_array_equal(
        matmul.int8_products(left, right), (left.astype(int) - 128) @ right
    )


@pytest.mark.parametrize("dimensions", [1, 7, 128, 3000])
def test_float32_products_keep_their_error_bound(dimensions):
    vectors = 1 + np.random.default_rng(0).normal(size=(70, dimensions))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    left, right = np.split(vectors, [23])
    products = matmul.float32_products(left.astype("f4"), right.astype("f4"))
    assert abs(products - left @ right.T).max() <= rounding_error(dimensions)


@pytest.mark.parametrize("model", [matmul.INT8_MODEL, matmul.FLOAT32_MODEL])
def test_each_model_is_its_text(model):
    assert onnx.load_from_string(bytes.fromhex(model.encoded)) == onnx.parser.parse_model(
        model.text
    )


def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    """With telemetry on, it writes a device id and a queue of events under the home folder."""
    program = (
        "import os; from dperf.scan.embeddings import matmul; matmul.right_levels();"
        "assert 'ORT_DISABLE_TELEMETRY' not in os.environ"
    )
    left_out = ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI")
    environment = {name: value for name, value in os.environ.items() if name not in left_out}
    environment["HOME"] = str(tmp_path)
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert list(tmp_path.rglob("*onnxruntime*")) == []
