"""Runs the manual's dask-jobqueue example on a real Slurm, on this machine."""

import os
import re
import subprocess
from pathlib import Path

import psutil
import xarray as xr

import dperf
from deployment import sandbox

MANUAL = Path(__file__).parents[1] / "docs"
SLURM_CONF = """
ClusterName=trial
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES
"""
SWEEP = """
[scores.stored]
path = "scores.zarr"
[scores.vectors]
generator = "embeddings"
people = 1000
gallery_size = 30000
[analyses.evaluate]
[analyses.predict]
gallery_sizes = [1e6]
fpir = 0.01
"""
# The example is for a large cluster. These make it fit one machine, and change nothing else.
SMALLER = {
    '"ib0"': '"lo"',
    "cores=8": "cores=1",
    "processes=8": "processes=1",
    '"16GB"': '"2GB"',
    "jobs=12": "jobs=2",
}


def start_slurm(folder):
    folder.mkdir()
    (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # v2 would need systemd
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    sandbox.run(f"mungekey --create --keyfile {folder}/munge.key")
    files = " ".join(
        f"--{name}-file {folder}/munge.{name}" for name in ("key", "log", "pid", "seed")
    )
    sandbox.run(f"munged --force --socket {folder}/munge.socket {files}")
    for daemon in ("slurmctld", "slurmd"):
        subprocess.Popen([daemon, "-D"], stderr=(folder / f"{daemon}.log").open("w"))

    def is_idle():
        return "idle" in subprocess.run(["sinfo"], capture_output=True, text=True).stdout

    sandbox.wait_until(is_idle, "Slurm's node")


def the_manuals_example():
    pages = "".join(page.read_text() for page in MANUAL.rglob("*.md"))
    (example,) = re.findall(r"```python\n([^`]*SLURMCluster[^`]*)```", pages)
    for large, small in SMALLER.items():
        assert large in example, large
        example = example.replace(large, small)
    return example


def python_listeners():
    """The addresses on which the client, the scheduler and the workers listen."""
    return {
        connection.laddr.ip
        for connection in psutil.net_connections()
        if connection.status == psutil.CONN_LISTEN
        and not psutil.Process(connection.pid).name().startswith("slurm")
    }


def main():
    sandbox.enter("deployment.slurm")
    # Slurm's look-up of addresses needs one beside the loopback's. It leads nowhere.
    sandbox.run("ip link add spare type bridge")
    sandbox.run("ip address add 10.77.0.1/24 dev spare")
    with sandbox.working_folder() as folder:
        start_slurm(Path(folder, "slurm"))
        dperf.save(dperf.synthetic(5000), "scores.zarr")
        Path("sweep.toml").write_text(SWEEP)
        expected = dperf.run("sweep.toml", out="on-threads")
        run = dperf.run

        def checked_run(*arguments, **options):
            client = dperf.cluster.active_client()
            client.wait_for_workers(2, timeout=120)
            print(sandbox.run("squeue"))
            xr.testing.assert_identical(run(*arguments, **options), expected)
            assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
            assert python_listeners() == {"127.0.0.1"}, python_listeners()

        dperf.run = checked_run
        exec(the_manuals_example(), {"dperf": dperf})
        sandbox.wait_until(lambda: not sandbox.run("squeue --noheader"), "the jobs to end")
    print("Slurm's workers gave the results of threads, and listened on one interface only.")


if __name__ == "__main__":
    main()
