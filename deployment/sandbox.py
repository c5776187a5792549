"""A private network and process table, so that nothing started here is reachable or left over."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time

import psutil

_INSIDE = "DPERF_IN_SANDBOX"


def enter(module):
    """Start `module` again inside new namespaces, unless this process is already in them."""
    if not os.environ.get(_INSIDE):
        namespaces = [
            "--net",
            "--mount",
            "--uts",
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
        ]
        command = ["unshare", *namespaces, sys.executable, "-m", module]
        sys.exit(subprocess.run(command, env=os.environ | {_INSIDE: "1"}).returncode)
    run("ip link set lo up")
    run("hostname localhost")


@contextlib.contextmanager
def working_folder():
    """An empty current folder. At the end, all that was started stops, and the folder goes."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        try:
            yield folder
        finally:
            started = psutil.Process().children(recursive=True)
            for process in started:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            psutil.wait_procs(started, timeout=10)


def run(command):
    """The output of a command whose words hold no spaces."""
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE, text=True).stdout


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"Gave up waiting for {what}.")
        time.sleep(0.3)
