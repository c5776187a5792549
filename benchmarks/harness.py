"""What a speed case is. Each module in cases/ has `cases(folder)`, which yields them.

`folder` is scratch space for input files. Inputs are built in the generator, outside the timing.
"""

import os
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace


@dataclass
class Case:
    name: str  # the function or verb, and the input
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]] = field(default_factory=dict)
    # When a peer is too slow to do the whole job: how many of its calls equal one of ours.
    peer_calls: float = 1
    repeats: int = 3


class Seconds(float):
    """Returned by a job that timed itself, such as a peer in another environment."""


def seconds(job):
    start = time.perf_counter()
    result = job()
    return float(result) if isinstance(result, Seconds) else time.perf_counter() - start


def command(*arguments, **options):
    """A job that runs the command line in a process of its own."""
    words = [sys.executable, "-m", "dperf", *map(str, arguments)]
    return lambda: subprocess.run(words, check=True, capture_output=True, **options)


def baseline(name):
    """A plain NumPy or SciPy version from the folder that DPERF_BASELINES names, or None."""
    folder = os.environ.get("DPERF_BASELINES")
    return folder and SimpleNamespace(**runpy.run_path(str(Path(folder) / f"{name}.py")))
