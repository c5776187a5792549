"""How far the threshold for a target FPIR, and FNIR there, land from what a large gallery shows.

    python -m benchmarks.threshold_accuracy people|strong|speed [--repeats N] [--seed N]

`people` uses real people's embeddings, from the folder `people` of DPERF_TEST_DATA. `strong` uses
synthetic embeddings that are not among the training's. `speed` times the model alone.
"""

import argparse
import os
import resource
import time
from pathlib import Path

import numpy as np
import pandas as pd

import dperf
from benchmarks.populations import gauss
from dperf.prediction.method import Question
from dperf.prediction.tail_model.auto import AUTO
from dperf.prediction.tail_model.queries import Extras, answer
from dperf.prediction.tail_model.searches import SearchModel
from dperf.scan.identification.summary import LISTED_IMPOSTORS, Trials
from training.identities import unit

STRONG_PROBES = 5000
STRONG_GALLERY = 100_000


def best_impostors(probes, references):
    """Each probe's best cosine with anyone else. The mate of probe i is reference i."""
    best = np.empty(len(probes), "f4")
    for start in range(0, len(probes), 500):
        scores = probes[start : start + 500] @ references.T
        np.fill_diagonal(scores[:, start:], -1)
        best[start : start + 500] = scores.max(axis=1)
    return best


def judge(rng, probes, references, *, pilot_size, targets, repeats):
    """Yield a record for each pilot of so many people, all against all, and each target."""
    genuine = (probes * references[: len(probes)]).sum(axis=1)
    best = best_impostors(probes, references)
    true_rate = np.mean(genuine > best)
    least = 0.5 / len(probes)  # in place of a true rate of 0
    for _ in range(repeats):
        chosen = rng.choice(len(probes), pilot_size, replace=False)
        scores = dperf.from_matrix(probes[chosen] @ references[chosen].T)
        result = dperf.predict(scores, gallery_sizes=len(references), fpir=targets).squeeze()
        for target in targets:
            predicted = result.sel(fpir_target=target)
            found = (genuine > best) & (genuine > np.quantile(best, 1 - target))
            truths = {"fpir": np.mean(best >= predicted.threshold.item()), "fnir": 1 - found.mean()}
            record = {"target": target, "true fnir": truths["fnir"]}
            for name, true in truths.items():
                low, high = predicted[f"{name}_low"].item(), predicted[f"{name}_high"].item()
                error = np.log(max(predicted[name].item(), least) / max(true, least))
                record[f"{name} error"] = abs(error)
                record[f"{name} bias"] = error
                record[f"{name} covered"] = low <= true <= high
            record["rank-1 error"] = abs(result.rate.item() - true_rate)
            record["rank-1 covered"] = result.low.item() <= true_rate <= result.high.item()
            yield record


def real_people():
    """Yield (name, probes, references): everyone's first sample is enrolled, and seconds search."""
    sets = {}
    for path in sorted(Path(os.environ["DPERF_TEST_DATA"]).glob("people/*.npz")):
        with np.load(path) as file:
            vectors = unit(file["embeddings"].astype("f4"))
            _, first, samples = np.unique(file["subjects"], return_index=True, return_counts=True)
        searchers = first[samples > 1]
        sets[path.stem] = (vectors[searchers + 1], vectors[[*searchers, *first[samples == 1]]])
    # Another matcher of the same faces: both embeddings, centred and joined.
    faces = [sets[name] for name in sets if name.startswith("faces")]
    sets["both faces, fused"] = [
        unit(np.hstack([unit(each[side] - each[1].mean(axis=0)) for each in faces]))
        for side in (0, 1)
    ]
    for name, (probes, references) in sets.items():
        yield name, probes, references


def strong_matchers(rng, gallery=STRONG_GALLERY):
    """Yield (name, probes, references) of matchers that miss few of their mates."""

    def sampled(people, noise):
        def sample(identities, noise):
            own_noise = noise * np.exp(0.35 * gauss(rng, len(identities), 1))
            return unit(identities + own_noise * unit(gauss(rng, *identities.shape)))

        people = unit(people)
        return sample(people[:STRONG_PROBES], noise), sample(people, noise / 3)

    yield "even, 192 dimensions", *sampled(gauss(rng, gallery, 192), 0.8)

    spectrum = np.arange(3, 259, dtype="f4") ** -0.4
    yield "falling spectrum, 256", *sampled(gauss(rng, gallery, 256) * spectrum, 0.6)

    # Age and ancestry place people on a curved surface, whose neighbourhoods are look-alikes.
    place = gauss(rng, gallery, 3) @ gauss(rng, 3, 256)
    looks = np.cos(place + rng.uniform(0, 7, 256).astype("f4"))
    yield "smooth demographics, 256", *sampled(0.6 * looks + gauss(rng, gallery, 256), 0.7)

    rectified = gauss(rng, gallery, 96) @ gauss(rng, 96, 256)
    rectified = rectified.clip(min=0)
    yield "rectified, 256", *sampled(rectified - rectified.mean(axis=0), 0.6)


def accuracy(rng, populations, **design):
    runs = pd.DataFrame(
        {"matcher": name} | record
        for name, probes, references in populations
        for record in judge(rng, probes, references, **design)
    )
    runs = pd.concat([runs, runs.assign(matcher="all")])
    print("Errors are |ln(predicted / true)|, and biases ln(predicted / true).")
    print("The rank-1 error is |predicted - true|, and is the same for each target.")
    print(runs.groupby(["matcher", "target"], sort=False).mean().round(3).to_string())


def speed(rng):
    """The CPU time from the scan's summaries to a rate, a threshold, FPIR, FNIR and intervals."""
    rivals = 10_000
    question = Question(np.array([10**6]), np.array([1]), (0,))
    extras = Extras(0.95, [0.01], [], [])
    for searches in (100, 4000, 4000, 1_000_000):  # the first compiles
        rarest = rng.standard_exponential((searches, LISTED_IMPOSTORS), "f4").cumsum(axis=1)
        top = np.sqrt(-2 * np.log(rarest.clip(min=1e-9) / rivals)) + 0.2 * gauss(rng, searches, 1)
        genuine = 7 + gauss(rng, searches)
        counts = np.zeros((3, searches), int)
        counts[0] = (top >= genuine[:, None]).sum(axis=1)
        trials = Trials.of(genuine, top, np.full(searches, rivals), counts, np.arange(searches))
        start = time.process_time()
        answer(SearchModel.fit(trials, AUTO.forecast, rng), question=question, extras=extras)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{searches:,} searches: {time.process_time() - start:.3f} s, peak {peak:.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=["people", "strong", "speed"])
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    if options.study == "people":
        accuracy(rng, real_people(), pilot_size=500, targets=[0.1, 0.02], repeats=options.repeats)
    elif options.study == "strong":
        matchers = strong_matchers(rng)
        accuracy(rng, matchers, pilot_size=1000, targets=[0.1, 0.01], repeats=options.repeats)
    else:
        speed(rng)


if __name__ == "__main__":
    main()
