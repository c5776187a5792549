"""Kernels run where their cache cannot be used. Root ignores permissions, so paths are blocked."""

import os
import subprocess
import sys

import pytest

MODULE = """
from dperf._jit import kernel

@kernel
def double(number):
    return 2 * number
"""


def run_kernel(folder, **variables):
    if not (folder / "example.py").exists():
        (folder / "example.py").write_text(MODULE)
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    program = (
        f"import sys; sys.path.append({str(folder)!r}); import example as e; print(e.double(4))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment | variables, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("8\n", "")


def test_a_read_only_install_without_a_home(tmp_path):
    (tmp_path / "__pycache__").touch()
    no_folder = str(tmp_path / "__pycache__" / "home")
    run_kernel(tmp_path, HOME=no_folder, XDG_CACHE_HOME=no_folder)


@pytest.mark.parametrize("pattern", ["dperf.lock", "*.nbi"])
def test_a_cache_whose_files_cannot_be_opened(tmp_path, pattern):
    run_kernel(tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    (folder,) = (tmp_path / "cache").iterdir()
    blocked = next(folder.glob(pattern), folder / pattern)
    blocked.unlink(missing_ok=True)
    blocked.mkdir()
    run_kernel(tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
