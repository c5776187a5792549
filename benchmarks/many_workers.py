"""A simulation of 200 workers on 10^12 comparisons, and what the client and the scheduler cost.

    python -m benchmarks.many_workers [overhead | simulation ...]

In the simulation the scheduler, the workers and the tasks are real. But no score is made: each task
sleeps for as long as its blocks were measured to take, and returns a token. So it shows neither the
speed of storage nor that of a network.
"""

import argparse
import asyncio
import multiprocessing
import tempfile
import time
from functools import partial
from pathlib import Path

import dask
import psutil
from distributed import Client, LocalCluster, Worker

import dperf
from benchmarks.scale import worker_processes
from dperf import cluster
from dperf.scan.engine import combined
from dperf.scan.identification.blocks import searches
from dperf.scan.verification.layouts import comparisons
from dperf.scores.chunks import BLOCK_SCORES

WORKERS = 200
PROCESSES = 4  # that hold the simulated workers
PEOPLE = 1_000_000
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
ANALYSES = {
    "identification": dperf.identification,
    "predict": partial(dperf.predict, gallery_sizes=1e7),
    "evaluate": dperf.evaluate,
}


def wide_store(folder, probes, references):
    path = folder / f"{probes}x{references}.zarr"
    dperf.save(dperf.synthetic(probes, gallery_size=references), path)
    return dperf.load(path)


def cpu_seconds(job, processes):
    """The least of three runs, for each process."""
    runs = []
    for _ in range(3):
        before = [sum(each.cpu_times()[:2]) for each in processes]
        job()
        runs.append(
            [sum(each.cpu_times()[:2]) - at for each, at in zip(processes, before, strict=True)]
        )
    return [min(times) for times in zip(*runs, strict=True)]


def overhead(folder):
    """What more scores add to the client and the scheduler, over what they add to the workers."""
    stores = [wide_store(folder, 4000, references) for references in (50_000, 500_000)]
    with cluster.use_cluster(workers=2):
        processes = [psutil.Process(), *worker_processes()]  # the scheduler is in this process
        (idle,) = cpu_seconds(partial(time.sleep, 1), processes[:1])
        for name, analysis in ANALYSES.items():
            analysis(stores[0])
            small, large = (cpu_seconds(partial(analysis, each), processes) for each in stores)
            here, there = large[0] - small[0], sum(large[1:]) - sum(small[1:])
            print(f"{name}: {here:.3f} s here for {there:.2f} s on the workers: {here / there:.1%}")
        print(f"An idle client and scheduler use {idle:.1%} of a core.")


def seconds_a_block(job, scores):
    with dask.config.set(num_workers=1):
        job(scores)
        start = time.process_time()
        job(scores)
    return (time.process_time() - start) * BLOCK_SCORES / scores["score"].size


def hold_workers(address, count):
    async def serve():
        options = {"nthreads": 1, "memory_limit": 0, "heartbeat_interval": "5s", **LOOPBACK}
        workers = [Worker(address, silence_logs=50, **options) for _ in range(count)]
        await asyncio.gather(*workers)
        await asyncio.gather(*(worker.finished() for worker in workers))

    quiet = {
        "distributed.admin.system-monitor.interval": "60s",
        "distributed.admin.system-monitor.gil.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.worker.profile.enabled": False,
    }
    with dask.config.set(quiet):  # or watching 200 workers would fill both cores
        asyncio.run(serve())


def sleep(blocks, *, seconds):
    time.sleep(seconds)


def simulation(folder):
    measured = wide_store(folder, 1000, PEOPLE)
    costs = {
        "identification": (searches, seconds_a_block(dperf.identification, measured)),
        "verification": (comparisons, seconds_a_block(dperf.verification, measured)),
    }
    with LocalCluster(n_workers=0, silence_logs=50, **LOOPBACK) as local, Client(local) as client:
        spawn = multiprocessing.get_context("spawn")
        arguments = (local.scheduler_address, WORKERS // PROCESSES)
        holders = [spawn.Process(target=hold_workers, args=arguments) for _ in range(PROCESSES)]
        try:
            for holder in holders:
                holder.start()
            client.wait_for_workers(WORKERS, timeout=120)
            run_scan(searches, dperf.synthetic(50_000), 0)  # the workers import dperf
            for name, (plan, cost) in costs.items():
                scores = dperf.synthetic(PEOPLE)
                before = time.process_time()  # the scheduler is in this process
                tasks, planning, running, asleep = run_scan(plan, scores, cost)
                here = time.process_time() - before
                print(
                    f"{name}: {1000 * cost:.1f} ms a block, {tasks:,} tasks, planned in "
                    f"{planning:.2f} s, run in {running:.1f} s; the workers were "
                    f"{asleep / WORKERS / running:.0%} busy; the client and the scheduler cost "
                    f"{here / asleep:.2%} of the workers' time"
                )
        finally:
            for holder in holders:
                holder.kill()


def run_scan(make_plan, scores, cost):
    """The tasks, and the seconds of planning, of running up to the result, and of all sleep."""
    row_cost = cost * scores.sizes["reference"] / BLOCK_SCORES
    start = time.perf_counter()
    tasks = make_plan(scores).map(
        sleep, by_rows=lambda rows: {"seconds": row_cost * (rows.stop - rows.start)}
    )
    joined = tasks if make_plan is searches else combined(tasks, len)  # as the real scans do
    planned = time.perf_counter()
    cluster.compute(joined, "Simulating")
    running = time.perf_counter() - planned
    return len(tasks), planned - start, running, row_cost * scores.sizes["probe"]


if __name__ == "__main__":
    parts = {"overhead": overhead, "simulation": simulation}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    for part in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
