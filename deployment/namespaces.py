"""Runs dperf's commands on workers that share none of the client's files, with stores on S3."""

import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import fsspec
import numpy as np
from distributed import Client, LocalCluster
from moto.server import ThreadedMotoServer

import dperf
from deployment import sandbox

CLIENT = "10.77.0.1"  # in the sandbox's own network
S3_SETTINGS = {
    "AWS_ENDPOINT_URL": f"http://{CLIENT}:9000",
    "AWS_ACCESS_KEY_ID": "trial",
    "AWS_SECRET_ACCESS_KEY": "trial",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_PROXY": CLIENT,
    "no_proxy": CLIENT,
}
SWEEP = """
[scores.stored]
path = "s3://trial/matrix.zarr"
[scores.local]
path = "matrix.npy"
[analyses.identification]
[analyses.study]
keep = 20
iterations = 4
"""


def start_worker(number, scheduler, folder):
    """A worker with an address of its own, to which the client's folder looks empty."""
    name = f"worker{number}"
    address = f"10.77.0.{10 + number}"
    sandbox.run(f"ip netns add {name}")
    sandbox.run(f"ip link add {name} type veth peer name eth0 netns {name}")
    sandbox.run(f"ip link set {name} master hub up")
    sandbox.run(f"ip -netns {name} address add {address}/24 dev eth0")
    sandbox.run(f"ip -netns {name} link set eth0 up")
    sandbox.run(f"ip -netns {name} link set lo up")
    worker = (
        f"-m dask worker {scheduler} --host {address} --nthreads 1 --dashboard-address 127.0.0.1:0"
    )
    script = f'mount -t tmpfs own "$0" && cd "$0" && exec "$1" {worker}'
    command = ["ip", "netns", "exec", name, "sh", "-c", script, folder, sys.executable]
    subprocess.Popen(command, stderr=subprocess.DEVNULL)


def dperf_command(line):
    return subprocess.run(
        [sys.executable, "-m", "dperf", *line.split()], capture_output=True, text=True
    )


def output_of(line):
    done = dperf_command(line)
    assert done.returncode == 0, f"dperf {line}\n{done.stderr}"
    return done.stdout


def write_inputs():
    """Each is large enough to be read in several blocks."""
    matrix = dperf.synthetic(3000).score.values
    np.save("matrix.npy", matrix)
    np.savetxt("matrix.csv", matrix[:2200, :2200], fmt="%.4f", delimiter=",")
    vectors = dperf.synthetic_embeddings(600, gallery_size=70_000)
    np.savez(
        "vectors.npz",
        probes=vectors.probe_embedding.values,
        references=vectors.reference_embedding.values,
    )
    Path("sweep.toml").write_text(SWEEP)


def try_commands(scheduler):
    there = f"--scheduler {scheduler}"
    stores = {"matrix.npy": "matrix", "matrix.csv": "text", "vectors.npz": "vectors"}
    for file, name in stores.items():
        store = f"s3://trial/{name}.zarr"
        output_of(f"import {file} -o {store} {there}")
        for verb in ("evaluate", "predict --gallery-size 1e6 --fpir 0.01"):
            runs = [f"{verb} {file}", f"{verb} {file} {there}", f"{verb} {store} {there}"]
            results = [json.loads(output_of(f"{line} --json"))["results"] for line in runs]
            assert results[0] == results[1] == results[2], runs
        print(f"{file}: the same on threads, sent to the workers, and read by them from S3")

    output_of(f"run sweep.toml --out there {there}")
    output_of("run sweep.toml --out here")
    assert Path("there/results.csv").read_text() == Path("here/results.csv").read_text()
    output_of(f"report s3://trial/vectors.zarr -o report.html {there}")
    print("A sweep and a report run there")

    output_of(f"import matrix.npy -o local.zarr {there}")
    refused = dperf_command(f"evaluate local.zarr {there}")
    assert (refused.returncode, "every worker must see" in refused.stderr) == (2, True)
    print("A store that the workers cannot see is refused, with the cause")


def main():
    sandbox.enter("deployment.namespaces")
    Path("/run/netns").mkdir(exist_ok=True)
    sandbox.run("mount -t tmpfs names /run/netns")
    sandbox.run("ip link add hub type bridge")
    sandbox.run(f"ip address add {CLIENT}/24 dev hub")
    sandbox.run("ip link set hub up")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with sandbox.working_folder() as folder:
        os.environ.update(S3_SETTINGS, TMPDIR=folder)
        ThreadedMotoServer(CLIENT, 9000, verbose=False).start()
        fsspec.filesystem("s3").mkdir("trial")
        write_inputs()
        options = {
            "host": CLIENT,
            "dashboard_address": f"{CLIENT}:0",
            "silence_logs": logging.ERROR,
        }
        with LocalCluster(n_workers=0, **options) as cluster, Client(cluster) as client:
            for number in range(2):
                start_worker(number, cluster.scheduler_address, folder)
            client.wait_for_workers(2, timeout=120)
            assert not any(client.run(os.path.exists, f"{folder}/matrix.npy").values())
            try_commands(cluster.scheduler_address)


if __name__ == "__main__":
    main()
