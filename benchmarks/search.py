"""Searching embeddings, beside FAISS's exact search and the bare float32 products.

    python -m benchmarks.search [--quick]

It needs faiss-cpu. With DPERF_TEST_DATA, it also times real faces, repeated with noise.
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import faiss
import numpy as np

import dperf
from benchmarks.harness import seconds
from dperf import cluster

PROBES = 4000
CANDIDATES = 20


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def synthetic(references, dimensions):
    noise = 1.5 * (dimensions / 128) ** 0.5  # so that about one search in ten fails
    made = dperf.synthetic_embeddings(
        PROBES, gallery_size=references, dimensions=dimensions, noise=noise, seed=1
    )
    return unit(made.probe_embedding.values), unit(made.reference_embedding.values)


def real_faces(path, references):
    """Each person's first two samples, repeated. Both samples of a copy move by the same noise."""
    rng = np.random.default_rng(1)
    with np.load(path) as file:
        vectors = unit(file["embeddings"].astype(np.float32))
        _, first, samples = np.unique(file["subjects"], return_index=True, return_counts=True)
    with_probes = np.resize(first[samples > 1], PROBES)
    rows = np.concatenate([with_probes, np.resize(first, references - PROBES)])
    noise = vectors.std(axis=0) * rng.standard_normal((references, vectors.shape[1]), np.float32)
    return unit(vectors[with_probes + 1] + noise[:PROBES]), unit(vectors[rows] + noise)


def faiss_search(probes, references):
    index = faiss.IndexFlatIP(references.shape[1])
    index.add(references)
    return partial(index.search, probes, CANDIDATES)


def bare_products(probes, references):
    def multiply(rows):
        out = np.empty((len(rows), 2000), np.float32)
        for start in range(0, len(references), 2000):
            np.matmul(rows, references[start : start + 2000].T, out=out)

    with cluster.one_blas_thread(), ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(multiply, np.array_split(probes, 2 * os.cpu_count())))


def best(job):
    times = [seconds(job)]
    while len(times) < 3 and sum(times) < 4:
        times.append(seconds(job))
    return min(times)


def compare(name, probes, references, *, with_evaluate):
    def ours(analysis, **options):
        def job():
            return analysis(dperf.from_embeddings(probes, references), **options)

        analysis(dperf.from_embeddings(probes[:1000], references[:20_000]), **options)
        return best(job)

    peer = best(faiss_search(probes, references))
    measured = ours(dperf.identification, ranks=[1, CANDIDATES], fpir=0.01)
    predicted = ours(dperf.predict, gallery_sizes=1e7, fpir=0.01)
    evaluated = ""
    if with_evaluate:
        evaluated = f"{ours(dperf.evaluate) / best(partial(bare_products, probes, references)):.2f}"
    shape = f"{len(references):,} x {references.shape[1]}"
    print(
        f"| {name} | {shape} | {peer:.2f} | {peer / measured:.2f} | {peer / predicted:.2f} "
        f"| {evaluated} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="only the smaller galleries")
    sizes = [200_000] if parser.parse_args().quick else [200_000, 1_000_000]
    print(
        "| Vectors | References | FAISS, s | FAISS over `identification` | FAISS over `predict` "
        "| `evaluate` over the products |\n|---|---|--:|--:|--:|--:|"
    )
    folder = os.environ.get("DPERF_TEST_DATA")
    faces = sorted(Path(folder).glob("people/faces-*.npz")) if folder else []
    for size in sizes:
        smallest = size == sizes[0]
        for dimensions in (128, 512):
            compare("synthetic", *synthetic(size, dimensions), with_evaluate=smallest)
        for path in faces:
            compare(path.stem, *real_faces(path, size), with_evaluate=smallest)


if __name__ == "__main__":
    main()
