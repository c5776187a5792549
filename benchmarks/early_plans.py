"""How many people a plan takes when it stops early, and how often a device at one limit passes it.

    python -m benchmarks.early_plans sizes [--runs 100]
    python -m benchmarks.early_plans risks [--runs 200] [--only TEXT] [--max-people 1000]

Each run is of a crew that grows until there is a verdict. Reading its logs would take most of the
time, so the plan's tests are run on the counts, and each device's first run is held against
`dperf.certify`. The plan is at 80% with the default beta: a device at a limit may pass 20% of the
time, and an acceptable one may fail 10% of the time. Real people are used if DPERF_TEST_DATA names
their folder.
"""

import argparse
import os
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import dperf
from dperf.certification.early_risks import design_of
from dperf.certification.findings import joint_verdict
from dperf.certification.plan import read_plan
from dperf.sequential.stopping import VERDICTS, run_test
from dperf.sequential.units import ORDER_UNKNOWN, Outcomes, Pairs, Units

FRR_LIMIT = 0.05
FAR_LIMIT = 1e-4
TRANSACTIONS = 10  # of each finger
CREW_SIZES = (100, 260, 550, 1000, 1600, 2400)
# The share of an impostor score's variance that is due to each of the two people.
PERSON_SHARE = 0.19


class Device(NamedTuple):
    """A device with its users. Each function gives the log of a crew that a seed decides.

    The log of a larger crew begins with that of a smaller one.
    """

    name: str
    genuine: Callable[[int, int], pd.DataFrame]
    impostors: Callable[[int, int], pd.DataFrame]
    frr_limit: float = FRR_LIMIT
    far_limit: float = FAR_LIMIT


def stream(seed, number):
    return np.random.default_rng([seed, number])


def counts_log(errors, attempts):
    return pd.DataFrame({"subject": range(len(errors)), "errors": errors, "attempts": attempts})


def pairs_log(probe, reference, errors, attempts):
    people = {"probe_subject": probe, "reference_subject": reference}
    return pd.DataFrame({**people, "errors": errors, "attempts": attempts})


# Model crews


def model_genuine(rate, people, seed, *, fingers=1, correlation=0.05):
    """Each person has one beta-distributed rate, which all their fingers share."""
    attempts = fingers * TRANSACTIONS
    if not rate:
        return counts_log(np.zeros(people, int), attempts)
    concentration = 1 / correlation - 1
    own_rates = stream(seed, 0).beta(rate * concentration, (1 - rate) * concentration, people)
    return counts_log(stream(seed, 1).binomial(attempts, own_rates), attempts)


def model_impostors(rate, people, seed, *, fingers=1, pair_share=0.0):
    """Normal scores of a symmetric matcher, so each pair of people is logged one way.

    All of a person's fingers share that person's effect. `pair_share` of the variance is shared by
    all the pairs of fingers of two people, and the rest is each pair of fingers' own.
    """
    newcomer, earlier = np.tril_indices(people, -1)
    if not rate:
        return pairs_log(newcomer, earlier, 0, fingers**2)
    person_effect = PERSON_SHARE**0.5 * stream(seed, 2).normal(size=people)
    shared = person_effect[newcomer] + person_effect[earlier]
    if pair_share:
        shared += pair_share**0.5 * stream(seed, 3).normal(size=len(shared))
    own_share = 1 - 2 * PERSON_SHARE - pair_share
    chance = ndtr((shared + ndtri(rate)) / own_share**0.5)
    return pairs_log(newcomer, earlier, stream(seed, 4).binomial(fingers**2, chance), fingers**2)


def model_device(name, frr, far, fingers):
    genuine = partial(model_genuine, frr, fingers=fingers)
    impostors = partial(model_impostors, far, fingers=fingers)
    return Device(name, genuine, impostors)


def devices_to_size():
    for fingers in (1, 2):
        yield model_device(f"flawless, {fingers}", 0, 0, fingers)
        yield model_device(f"twice the FRR limit, {fingers}", 2 * FRR_LIMIT, 0, fingers)
        yield model_device(f"a tenth of both limits, {fingers}", 0.005, 1e-5, fingers)
        yield model_device(f"acceptable, {fingers}", FRR_LIMIT / 2, FAR_LIMIT / 2, fingers)


# Devices at one limit. They are flawless on the other requirement, which is the worst case.

NO_REJECTS = partial(model_genuine, 0)
NO_FALSE_MATCHES = partial(model_impostors, 0)
LENIENT_FAR = 0.01  # where FAR is not at issue: it then settles with 81 people


def at_frr_limit(name, genuine, limit=FRR_LIMIT):
    return Device(f"FRR: {name}", genuine, NO_FALSE_MATCHES, limit, LENIENT_FAR)


def at_far_limit(name, impostors, limit):
    return Device(f"FAR {limit:.1g}: {name}", NO_REJECTS, impostors, FRR_LIMIT, limit)


def model_devices_at_a_limit():
    for correlation in (0.05, 0.5, 0.99):
        genuine = partial(model_genuine, FRR_LIMIT, fingers=2, correlation=correlation)
        yield at_frr_limit(f"two fingers, correlation {correlation}", genuine)
    for limit in (1e-3, 1e-4):
        for kind, pair_share in (("two fingers", 0.3), ("two fingers that match as one", 0.619)):
            impostors = partial(model_impostors, limit, fingers=2, pair_share=pair_share)
            yield at_far_limit(kind, impostors, limit)


def drawn(population, people, seed):
    return (stream(seed, 5).random(people) * population).astype(int)


def real_genuine(errors, attempts, people, seed):
    crew = drawn(len(errors), people, seed)
    return counts_log(errors[crew], attempts)


def real_impostors(errors, attempts, people, seed, *, both_ways):
    """Each newcomer is a probe against all who came before. Someone drawn twice never matches."""
    crew = drawn(len(errors), people, seed)
    probe, reference = np.tril_indices(people, -1)
    if both_ways:
        probe, reference = np.c_[probe, reference].ravel(), np.c_[reference, probe].ravel()
    return pairs_log(probe, reference, errors[crew[probe], crew[reference]], attempts)


def real_at_frr_limit(name, missed):
    """`missed` is over (people, attempts)."""
    genuine = partial(real_genuine, missed.sum(axis=1), missed.shape[1])
    return at_frr_limit(name, genuine, float(missed.mean()))


def real_at_far_limit(name, matrices, far, *, both_ways=False):
    """Each matrix has the scores of one finger or face, of the same people."""
    impostor = ~np.eye(len(matrices[0]), dtype=bool)
    matches = [impostor & (each > np.quantile(each[impostor], 1 - far)) for each in matrices]
    errors = np.sum(matches, axis=0)
    impostors = partial(real_impostors, errors, len(matrices), both_ways=both_ways)
    return at_far_limit(name, impostors, float(errors.mean() / len(matrices)))


def real_matrices(data):
    """Each real matcher's scores, over (people, people)."""
    matrices = {
        f"BSSR1 {path.stem}": pd.read_csv(path, index_col=0).to_numpy()
        for path in sorted(data.glob("bssr1-set1/*.csv"))
    }
    for path in sorted(data.glob("people/*.npz")):
        samples = np.load(path)
        first_of_each = np.unique(samples["subjects"], return_index=True)[1][:2000]
        vectors = samples["embeddings"][first_of_each].astype("f4")
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        matrices[path.stem] = vectors @ vectors.T
    return matrices


def real_devices_at_a_limit(data):
    real = real_matrices(data)
    fingers = [real["BSSR1 finger-left"], real["BSSR1 finger-right"]]
    genuine = np.transpose([each.diagonal() for each in fingers])
    yield real_at_frr_limit("BSSR1, two fingers", genuine < np.quantile(genuine, FRR_LIMIT, axis=0))
    mated = pd.read_csv(data / "xm2vts/scores.csv").query("probe_subject == reference_subject")
    genuine = np.stack(mated.groupby("probe_subject").matcher_2.agg(list))
    yield real_at_frr_limit("XM2VTS", genuine < np.quantile(genuine, FRR_LIMIT))

    matrices = {"BSSR1, two fingers": fingers}
    matrices |= {name: [scores] for name, scores in real.items() if "finger" not in name}
    for far in (1e-3, 1e-4):
        for name, scores in matrices.items():
            yield real_at_far_limit(name, scores, far)
        face_c = matrices["BSSR1 face-C"]  # its two directions seldom match together
        yield real_at_far_limit("BSSR1 face-C, both ways", face_c, far, both_ways=True)


def stops_of_certify(logs, plan):
    result = dperf.certify(logs, plan=plan)
    return list(zip(result["verdict"].values, result["stopped_at"].values, strict=True))


def stops_of_tests(logs, plan):
    """Each requirement's verdict and people, from one row of counts for each person or pair."""
    checked = read_plan(plan)
    found = []
    for log, requirement in zip(logs, checked.requirements, strict=True):
        attempts = int(log.attempts[0])
        errors = np.arange(attempts + 1)
        outcomes = Outcomes(errors, np.full_like(errors, attempts), errors * 0 + ORDER_UNKNOWN)
        pairs = None
        subjects = np.arange(1, len(log) + 1)
        if requirement.error == "fmr":
            pairs = Pairs(np.array(log.probe_subject), np.array(log.reference_subject))
            subjects = np.maximum(*pairs) + 1
        units = Units(outcomes, np.array(log.errors)[None], subjects, pairs)
        design = replace(design_of(checked, requirement, share=1), protocol="planned")
        stops, _ = run_test(units, design)
        found.append((VERDICTS[stops.verdict[0]], subjects[stops.units_used[0] - 1]))
    return found


def run_to_verdict(device, seed, max_people, stops_of=stops_of_tests):
    """The plan's verdict, and the people by which it came."""
    requirements = {
        "frr": {"error": "fnmr", "limit": device.frr_limit},
        "far": {"error": "fmr", "limit": device.far_limit},
    }
    plan = {"confidence": 0.8, "stop": "early", "requirements": requirements}
    for people in [size for size in CREW_SIZES if size <= max_people]:
        stops = stops_of([device.genuine(people, seed), device.impostors(people, seed)], plan)
        verdict = joint_verdict(each for each, _ in stops)
        if verdict != "continue":
            deciding = [size for each, size in stops if each == verdict]
            return verdict, max(deciding) if verdict == "pass" else min(deciding)
    return verdict, np.inf


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=["sizes", "risks"])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", action="append", help="devices whose name has this text")
    parser.add_argument("--max-people", type=int, default=2400, choices=CREW_SIZES[2:])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    devices = list(devices_to_size() if args.table == "sizes" else model_devices_at_a_limit())
    folder = os.environ.get("DPERF_TEST_DATA")
    if folder and args.table == "risks":
        devices += real_devices_at_a_limit(Path(folder))

    print("| Device | Passed % | Failed % | Undecided % | Median people |\n|---|---|---|---|---|")
    for device in devices:
        if args.only and not any(text in device.name for text in args.only):
            continue
        runs = 1 if device.name.startswith("flawless") else args.runs
        seeds = stream(args.seed, zlib.crc32(device.name.encode())).integers(2**62, size=runs)
        first_run = partial(run_to_verdict, device, seeds[0], args.max_people)
        assert first_run() == first_run(stops_of_certify), device.name
        verdicts, people = zip(
            *(run_to_verdict(device, seed, args.max_people) for seed in seeds), strict=True
        )
        shares = [100 * verdicts.count(each) / runs for each in ("pass", "fail", "continue")]
        cells = " | ".join(f"{share:.1f}" for share in shares)
        print(f"| {device.name} | {cells} | {np.median(people):.0f} |", flush=True)


if __name__ == "__main__":
    main()
