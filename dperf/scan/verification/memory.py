"""The memory that genuine scores take. More than it can hold are refused before any scan."""

import sys
from collections.abc import Callable, Iterator

from dperf.cluster import active_client, available_threads
from dperf.errors import DperfError
from dperf.messages import scan as messages

# The bytes of one genuine pair, at the peak. Of the caller's, 48 are the result's DET curve.
BYTES_IN_THE_CALLER = 100
BYTES_IN_A_WORKER = 60
BYTES_IN_A_THREAD = 4  # more, for each thread that counts
_RESERVED_BYTES = 2**28  # for blocks, kernels and all else that does not grow with the pairs
ALWAYS_FIT = 2**20  # pairs, for which asking the system would cost more than it could save


def require_room(comparisons: int, count_genuine: Callable[[], int]) -> None:
    """Refuse genuine pairs that would not fit in this process, or in a worker.

    Args:
        comparisons: How many there are, mated or not.
        count_genuine: Counts the mated ones.
    """
    pairs = count_genuine() if comparisons > ALWAYS_FIT else comparisons
    if pairs <= ALWAYS_FIT:
        return
    for place, free, bytes_a_pair in _places():
        limit = max(ALWAYS_FIT, (free - _RESERVED_BYTES) // bytes_a_pair)
        if pairs > limit:
            raise DperfError(
                messages.TOO_MANY_GENUINE_PAIRS(
                    pairs=pairs,
                    needed=(pairs * bytes_a_pair + _RESERVED_BYTES) / 1e9,
                    place=place,
                    free=max(free, 0) / 1e9,
                    limit=limit,
                )
            )


def release_freed_memory(genuine_pairs: int) -> None:
    """Hand freed memory back to the system. The C library keeps small pieces, however many."""
    if genuine_pairs > ALWAYS_FIT:
        import pyarrow

        pyarrow.system_memory_pool().release_unused()


def _places() -> Iterator[tuple[str, int, int]]:
    """Each kind of process that holds the pairs: its name, its free bytes, and those of a pair."""
    client = active_client()
    own_threads = available_threads() if client is None else 0
    yield "this process", free_memory(), BYTES_IN_THE_CALLER + own_threads * BYTES_IN_A_THREAD
    if client is not None:
        for worker in client.scheduler_info()["workers"].values():
            if worker["memory_limit"]:
                bytes_a_pair = BYTES_IN_A_WORKER + worker["nthreads"] * BYTES_IN_A_THREAD
                yield "a worker", worker["memory_limit"], bytes_a_pair


def free_memory() -> int:
    """The bytes that this process may still take, under the limits of its cgroup and `ulimit`."""
    import psutil
    from distributed.system import memory_limit

    used = psutil.Process().memory_info()
    unused_on_machine = psutil.virtual_memory().available + psutil.swap_memory().free
    free = [memory_limit() - used.rss, unused_on_machine]
    if sys.platform == "linux":  # Dask knows neither `ulimit -v` nor `ulimit -d`
        import resource

        for kind, taken in [(resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)]:
            cap, _ = resource.getrlimit(kind)
            if cap != resource.RLIM_INFINITY:
                free.append(cap - taken)
    return int(min(free))
