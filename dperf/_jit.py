"""The decorator for Numba kernels."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from filelock import FileLock
from numba.core.caching import NullCache

from dperf._typing import AnyArray

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile serially, without the GIL, and cache on disk where that is possible.

    The cache misses edits in other files, so a kernel calls only kernels of its own file. Dask
    tasks are plain functions that call kernels: a kernel sent as a task would be compiled again.
    """
    return _compiled(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, which lets them use vector instructions."""
    return _compiled(function, fastmath={"reassoc"})


def read_only(values: Any) -> AnyArray:
    """A contiguous view that cannot be written, so that one compiled kernel serves all arrays."""
    view: AnyArray = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def _compiled(function: Function, *, fastmath: bool | set[str]) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT, for debugging
        return function
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # no folder can be written, as in a cluster's read-only image
        return cast(Function, dispatcher)
    lock = _cache_lock(dispatcher.stats.cache_path)
    compile_unlocked = dispatcher.compile

    def compile_in_turn(signature: object) -> object:
        try:
            with lock:  # workers that fill the cache together can corrupt it
                return compile_unlocked(signature)
        except OSError:  # the cache holds another user's files, or its disk is full
            dispatcher._cache = NullCache()
            return compile_unlocked(signature)

    dispatcher.compile = compile_in_turn
    return cast(Function, dispatcher)


@cache
def _cache_lock(folder: str) -> FileLock:
    return FileLock(Path(folder) / "dperf.lock", is_singleton=True)
