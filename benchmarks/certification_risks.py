"""How often a device that is exactly at one limit passes a plan of fixed size.

    python -m benchmarks.certification_risks [--runs 200] [--only REGEX] [--confidence 0.8]

The device is flawless on the plan's other requirement, which is the worst case. `robust` is the
share of tests in which the whole plan passes: at most 1 - confidence is allowed. The other columns
are the share in which that method passes the requirement, which is one less its coverage. With
fingers, "by finger" counts each as a subject. Real people are used if DPERF_TEST_DATA names their
folder. Crews are drawn from them with replacement, and nobody is compared with their own copy.
"""

import argparse
import os
import re
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import dperf
from dperf.certification.evidence import gather
from dperf.certification.fixed import scheme_bound
from dperf.certification.groups import GroupFinder
from dperf.certification.plan import read_plan
from dperf.logs import read_log, read_logs

CREW = 245
CREW_WITH_FINGERS = 123
FRR = 0.05
FARS = (1e-4, 1e-3)
IAPAR = 0.15
METHODS = {
    "normal": {"method": "normal"},
    "bootstrap": {"method": "bootstrap"},
    "bootstrap by finger": {"method": "bootstrap", "unit": "instance"},
}


class DeviceAtLimit(NamedTuple):
    name: str
    error: str
    true_rate: float
    draw_log: Callable[[np.random.Generator], pd.DataFrame]


def genuine_log(errors, attempts):
    """From counts over (people, fingers)."""
    subject, finger = np.indices(errors.shape).reshape(2, -1)
    attempts = np.broadcast_to(attempts, errors.shape).ravel()
    columns = {"subject": subject, "finger": finger, "errors": errors.ravel(), "attempts": attempts}
    return pd.DataFrame(columns)


def impostor_log(matches, is_compared):
    """From matches over (fingers, people, people). A finger is compared with the same finger."""
    finger, probe, reference = np.nonzero(np.broadcast_to(is_compared, matches.shape))
    columns = {"probe_subject": probe, "reference_subject": reference, "finger": finger}
    return pd.DataFrame(columns | {"error": matches[finger, probe, reference]})


# Simulated crews. A score is normal, and each share is that of its variance.


def _miss_chances(rng, rate, shape, *, person_share, finger_share):
    own = np.sqrt(person_share) * rng.normal(size=(shape[0], 1))
    own = own + np.sqrt(finger_share) * rng.normal(size=shape)
    return ndtr((ndtri(rate) - own) / np.sqrt(1 - person_share - finger_share))


def simulated_rejects(rng, *, people, fingers, **shares):
    chances = _miss_chances(rng, FRR, (people, fingers), **shares)
    return genuine_log(rng.binomial(10, chances), 10)


def some_always_fail(rng, *, share):
    always_fails = rng.random((CREW_WITH_FINGERS, 1)) < share
    chances = np.where(always_fails, 1, (FRR - share) / (1 - share))
    return genuine_log(rng.binomial(10, chances, (CREW_WITH_FINGERS, 2)), 10)


def simulated_matches(rng, *, rate, people, fingers, person_share, finger_share, pair_share):
    """Two people who look alike do so in both directions, and with every finger."""
    own = np.sqrt(person_share) * rng.normal(size=people)
    own = own + np.sqrt(finger_share) * rng.normal(size=(fingers, people))
    likeness = np.triu(rng.normal(size=(people, people)), 1)
    noise_share = 1 - 2 * (person_share + finger_share) - pair_share
    scores = own[:, :, None] + own[:, None, :] + np.sqrt(pair_share) * (likeness + likeness.T)
    scores += np.sqrt(noise_share) * rng.normal(size=scores.shape)
    return impostor_log(scores > -ndtri(rate), ~np.eye(people, dtype=bool))


def simulated_attacks(rng, *, person_share):
    """Fifteen people and ten attacks of each of three species, of which one ever gets in."""
    chances = _miss_chances(rng, IAPAR, (15, 1), person_share=person_share, finger_share=0)
    log = genuine_log(rng.binomial(10, chances * [1, 0, 0]), 10)
    return log.assign(species=np.array(["latex", "print", "wax"])[log.pop("finger")])


def simulated():
    for people, fingers in ((CREW, 1), (CREW_WITH_FINGERS, 2), (CREW_WITH_FINGERS, 4)):
        crew = {"people": people, "fingers": fingers}
        draw = partial(simulated_rejects, **crew, person_share=0.45, finger_share=0.15)
        yield DeviceAtLimit(f"simulated, {people} x {fingers} fingers", "fnmr", FRR, draw)
    draw = partial(some_always_fail, share=0.03)
    yield DeviceAtLimit("simulated, 3% always fail, 123 x 2 fingers", "fnmr", FRR, draw)
    shares = {"person_share": 0.12, "finger_share": 0.05, "pair_share": 0.25}
    for rate in FARS:
        for people, fingers in ((CREW, 1), (CREW_WITH_FINGERS, 2), (CREW_WITH_FINGERS, 4)):
            draw = partial(simulated_matches, rate=rate, people=people, fingers=fingers, **shares)
            yield DeviceAtLimit(f"simulated, {people} x {fingers} fingers", "fmr", rate, draw)
    draw = partial(simulated_attacks, person_share=0.4)
    yield DeviceAtLimit("simulated, 15 people", "iapar", IAPAR, draw)


# Real people


def real_rejects(name, scores, people=CREW):
    """From genuine scores over (people, fingers, attempts), with NaN for no attempt."""
    errors = (scores < np.nanquantile(scores, FRR)).sum(axis=2)
    attempts = np.isfinite(scores).sum(axis=2)

    def draw(rng):
        crew = rng.integers(len(scores), size=people)
        return genuine_log(errors[crew], attempts[crew])

    return DeviceAtLimit(name, "fnmr", errors.sum() / attempts.sum(), draw)


def real_matches(name, scores, people=CREW):
    """From scores over (fingers, people, people)."""
    is_impostor = ~np.eye(scores.shape[1], dtype=bool)

    def draw(rng, matches):
        crew = rng.integers(scores.shape[1], size=people)
        return impostor_log(matches[:, crew][:, :, crew], crew[:, None] != crew)

    for rate in FARS:
        matches = scores > np.quantile(scores[:, is_impostor], 1 - rate)
        true_rate = matches[:, is_impostor].mean()
        yield DeviceAtLimit(name, "fmr", true_rate, partial(draw, matches=matches))


def _embedded_people(path):
    """Each first sample against up to ten more, and all second samples against all firsts."""
    with np.load(path) as file:
        vectors = file["embeddings"].astype("f4")
        subjects = file["subjects"]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    _, first, samples = np.unique(subjects, return_index=True, return_counts=True)
    first = first[samples > 1]
    samples = samples[samples > 1]
    genuine = np.full((len(first), 1, 10), np.nan)
    for attempt in range(10):
        made_it = samples > attempt + 1
        rows = first[made_it]
        genuine[made_it, 0, attempt] = (vectors[rows] * vectors[rows + attempt + 1]).sum(axis=1)
    return genuine, (vectors[first + 1] @ vectors[first].T)[None]


def real(folder):
    bssr1 = {
        path.stem: pd.read_csv(path, index_col=0).to_numpy(float)
        for path in sorted(folder.glob("bssr1-set1/*.csv"))
    }
    for name in ("face-C", "face-G"):
        yield from real_matches(f"BSSR1 {name}", bssr1[name][None])
    fingers = np.array([bssr1["finger-left"], bssr1["finger-right"]])
    name = "BSSR1, 123 x 2 fingers"
    yield real_rejects(name, fingers.diagonal(axis1=1, axis2=2).T[:, :, None], CREW_WITH_FINGERS)
    yield from real_matches(name, fingers, CREW_WITH_FINGERS)
    for path in sorted(folder.glob("people/*.npz")):
        genuine, matrix = _embedded_people(path)
        yield real_rejects(path.stem, genuine)
        yield from real_matches(path.stem, matrix)


def pass_shares(device, runs, confidence):
    """The share of tests that pass: the whole plan under `robust`, and by each other method."""
    rng = np.random.default_rng(zlib.crc32(f"{device.name} {device.error}".encode()))
    at_limit = {"error": device.error, "limit": float(device.true_rate)}
    if device.error == "fmr":
        flawless = read_log(genuine_log(np.zeros((CREW, 1), int), 10))
        other = {"error": "fnmr", "limit": FRR}
    else:
        no_matches = np.zeros((1, CREW, CREW), bool)
        flawless = read_log(impostor_log(no_matches, np.tri(CREW, k=-1, dtype=bool)))
        other = {"error": "fmr", "limit": 1e-2}
    plan = {"confidence": confidence, "requirements": {"robust": at_limit, "other": other}}
    by_method = {name: at_limit | keys for name, keys in METHODS.items()}
    others = read_plan({"confidence": confidence, "replicates": 1000, "requirements": by_method})

    passes = []
    for _ in range(runs):
        log = read_log(device.draw_log(rng))
        whole = dperf.certify(read_logs([log, flawless]), plan=plan)
        assert whole["verdict"].sel(requirement="other") == "pass"
        # Through `certify`, each of these would work out the robust bound again.
        bounds = dict.fromkeys(METHODS, 0.0)
        for part in gather(others, log, GroupFinder(log, None)):
            name = part.requirement.name
            bounds[name] = max(bounds[name], scheme_bound(others, part))
        bounds["observed"] = float(whole["rate"].sel(requirement="robust"))
        by_others = [bound <= device.true_rate for bound in bounds.values()]
        passes.append([whole.attrs["verdict"] == "pass", *by_others])
    return np.mean(passes, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="only the rows that match this")
    parser.add_argument("--confidence", type=float, default=0.8)
    arguments = parser.parse_args()
    devices = list(simulated())
    if os.environ.get("DPERF_TEST_DATA"):
        devices += real(Path(os.environ["DPERF_TEST_DATA"]))

    print(f"| Rate | Limit | People | robust | {' | '.join(METHODS)} | observed |")
    print("|---|--:|---|" + "--:|" * (2 + len(METHODS)))
    for device in sorted(devices, key=lambda each: (each.error, round(np.log10(each.true_rate)))):
        row = f"| {device.error.upper()} | {device.true_rate:.2g} | {device.name} |"
        if re.search(arguments.only, row):
            shares = pass_shares(device, arguments.runs, arguments.confidence)
            print(row, " | ".join(f"{share:.0%}" for share in shares), "|", flush=True)


if __name__ == "__main__":
    main()
