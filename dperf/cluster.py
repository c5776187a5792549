"""Where Dask work runs: on threads, on a local cluster, or on the user's own.

`use_cluster` is for users. The rest is how dperf's own code builds tasks and runs them.
"""

import logging
import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

import dask
from dask.delayed import Delayed
from threadpoolctl import ThreadpoolController

from dperf import _dask
from dperf._validation import whole_number
from dperf.errors import DperfError
from dperf.messages import common as messages
from dperf.progress import progress_bar

if TYPE_CHECKING:
    from distributed import Client, LocalCluster

CONNECT_SECONDS = 5
MAX_LOCAL_WORKERS = 1024
MAX_CONCURRENT_JOBS = 1024
# By default Dask's workers hand every freed block back to the system and fault its pages in again,
# which makes a scan a fifth slower.
_REUSE_MEMORY = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
}
# Nobody watches the dashboard of a cluster that lives for one job, so it need not watch itself.
_LITTLE_MONITORING = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}
# Ctrl-C reaches local workers too, but they are closed from here, in order. A heartbeat that is on
# its way just then finds the scheduler gone, which is no error.
_QUIET_SHUTDOWN = """
import logging, signal
from distributed.comm import CommClosedError

signal.signal(signal.SIGINT, signal.SIG_IGN)
logging.getLogger("distributed.worker").addFilter(
    lambda record: not (record.exc_info and isinstance(record.exc_info[1], CommClosedError))
)
"""
# Ctrl-C reaches only the main thread. Work that other threads wait for ends when this is set.
_INTERRUPTED: ContextVar[threading.Event | None] = ContextVar("interrupted", default=None)

Job = TypeVar("Job", bound=Hashable)


@contextmanager
def use_cluster(*, workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run the enclosed dperf calls on local worker processes, or on a cluster.

    Without it, dperf uses your own active `distributed.Client`, or else threads.

    Args:
        workers: How many local processes to start. They listen on the loopback address only, and
            stop when the block ends.
        scheduler: The address of a running Dask scheduler, in place of `workers`.

    Raises:
        DperfError: If both are given, or the scheduler cannot be reached.

    Example:
        >>> import dperf
        >>> with dperf.cluster.use_cluster(workers=1):
        ...     result = dperf.identification(dperf.synthetic(100))
        >>> result.attrs["tested_gallery_size"]
        100
    """
    if workers is not None and scheduler is not None:
        raise DperfError(messages.WORKERS_AND_SCHEDULER())
    with ExitStack() as stack:
        if scheduler is not None:
            stack.enter_context(_connect(scheduler))
        elif workers is not None:
            from distributed import Client

            count = whole_number(workers, "workers", least=1, most=MAX_LOCAL_WORKERS)
            stack.enter_context(_worker_variables_restored())  # a dead worker is started again
            local = stack.enter_context(_start_local_cluster(count))
            stack.enter_context(Client(local, direct_to_workers=True))
        yield


def _connect(address: str) -> "Client":
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise DperfError(messages.NO_SCHEDULER(address=address, reason=error)) from error
    if not client.nthreads():
        print(messages.WAITING_FOR_WORKERS(address=address), file=sys.stderr)
    return client


def _start_local_cluster(workers: int) -> "LocalCluster":
    from distributed import LocalCluster

    with _worker_variables_restored(), dask.config.set(_REUSE_MEMORY | _LITTLE_MONITORING):
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # the default listens on every interface
            preload=[_QUIET_SHUTDOWN],
            silence_logs=logging.ERROR,
        )


@contextmanager
def _worker_variables_restored() -> Iterator[None]:
    """Dask hands a worker its environment variables by setting them in this process."""
    with dask.config.set(_REUSE_MEMORY):
        names = {*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"}
    before = {name: os.environ[name] for name in names if name in os.environ}
    try:
        yield
    finally:
        for name in names:
            os.environ.pop(name, None)
        os.environ.update(before)


def task(function: Callable[..., Any], *inputs: Any, **settings: Any) -> Delayed:
    """A lazy call. `inputs` may be other tasks; `settings` are passed unseen by Dask."""
    return _lazy_call(function, inputs, settings, on_any_worker=False)


def spread_task(function: Callable[..., Any], *inputs: Any, **settings: Any) -> Delayed:
    """A `task` that is one of many with the same inputs, so that any free worker should take it.

    As plain tasks, they could all queue at the worker that holds those inputs.
    """
    return _lazy_call(function, inputs, settings, on_any_worker=True)


def _lazy_call(
    function: Callable[..., Any],
    inputs: Sequence[Any],
    settings: dict[str, Any],
    *,
    on_any_worker: bool,
) -> Delayed:
    key = f"{function.__name__.strip('_')}-{uuid4().hex}"
    call = partial(_call_with_one_blas_thread, partial(function, **settings))
    return _dask.lazy_call(key, call, inputs, on_any_worker=on_any_worker)


def _call_with_one_blas_thread(function: Callable[..., Any], *inputs: Any) -> Any:
    with one_blas_thread():  # on a worker too, where more threads would change the last digits
        return function(*inputs)


def constant(value: object) -> Delayed:
    """A value that many tasks share, so that it travels to each worker once."""
    return _dask.lazy_value(f"constant-{uuid4().hex}", value)


def compute(tasks: Sequence[Delayed], label: str) -> list[Any]:
    """The results of `tasks`, in order. `label` names the work on its progress bar.

    They run on the active Client, or else on threads. Inside a task of the user's own, they run
    in that task's thread: the worker may have no other, and the user's tasks fill the cluster.
    """
    client = active_client()
    if client is not None:
        return list(client.gather(_run_on_cluster(client, tasks, label)))
    if _inside_a_task() and _dask.needs_data_on_workers(tasks):
        from distributed import worker_client

        with worker_client() as client:  # frees this task's thread while it waits
            return list(client.gather(_run_on_cluster(client, tasks, label)))
    with progress_bar(label) as show_progress, one_blas_thread():

        def on_progress(done: int, total: int) -> None:
            _stop_if_interrupted()
            show_progress(done, total)

        return _dask.run_in_this_process(tasks, on_progress=on_progress, serial=_inside_a_task())


def hold(tasks: Sequence[Delayed], label: str) -> list[Delayed]:
    """Run `tasks` and leave their results where they are, as inputs for later tasks."""
    client = active_client()
    if client is None:
        return [constant(value) for value in compute(tasks, label)]
    return [_dask.lazy_future(future) for future in _run_on_cluster(client, tasks, label)]


def active_client() -> "Client | None":
    """The Client that runs dperf's tasks, or None if they run in this process."""
    return None if _inside_a_task() else _dask.active_client()


def available_threads() -> int:
    """How many tasks can run at once. It may decide how work is cut up, and never a result."""
    client = active_client()
    if client is not None:
        return max(1, sum(client.nthreads().values()))
    return 1 if _inside_a_task() else _dask.local_threads()


def workers_can_see(paths: Iterable[str | os.PathLike[str]]) -> bool:
    """Whether each of these local files or folders is there for every worker too."""
    client = active_client()
    absolute = [Path(path).expanduser().absolute() for path in paths]
    return client is None or all(client.run(_all_exist, absolute).values())


def _all_exist(paths: list[Path]) -> bool:
    return all(path.exists() for path in paths)


def _inside_a_task() -> bool:
    if "distributed" not in sys.modules:
        return False
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True


def _run_on_cluster(client: "Client", tasks: Sequence[Delayed], label: str) -> list[Any]:
    """The finished futures of `tasks`. An error or Ctrl-C cancels those that are left."""
    from distributed import KilledWorker

    futures = client.get(_dask.merged_graph(tasks), [each.key for each in tasks], sync=False)
    ended: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    try:
        with progress_bar(label) as show_progress:
            for count in range(1, len(futures) + 1):
                future = _wait_for_next(ended)
                if future.status != "finished":
                    future.result()  # raises the task's error now, not after all the others
                show_progress(count, len(futures))
    except BaseException as error:
        if client.status == "running":
            client.cancel(futures)
        if isinstance(error, KilledWorker):
            raise DperfError(messages.WORKERS_DIED()) from error
        if isinstance(error, CancelledError):
            raise DperfError(messages.WORK_DROPPED(reason=error)) from error
        raise
    return list(futures)


def _wait_for_next(ended: "SimpleQueue[Any]") -> Any:
    while True:
        _stop_if_interrupted()
        with suppress(Empty):
            return ended.get(timeout=0.2)


def run_concurrently(
    function: Callable[[Job], object], jobs: Iterable[Job], label: str
) -> dict[Job, Exception]:
    """Call `function` on each job, several at a time, and return the errors of those that failed.

    It is for jobs that mostly wait for `compute`: their threads keep Dask supplied with work.
    """
    errors: dict[Job, Exception] = {}

    def attempt(job: Job) -> None:
        try:
            function(job)
        except Exception as error:
            errors[job] = error

    if _inside_a_task():
        for job in jobs:
            attempt(job)
        return errors

    client = active_client()
    workers = 0 if client is None else available_threads()
    interrupted = threading.Event()
    pool = ThreadPoolExecutor(
        min(MAX_CONCURRENT_JOBS, 2 + workers), initializer=_INTERRUPTED.set, initargs=(interrupted,)
    )
    with progress_bar(label) as show_progress, one_blas_thread():
        try:
            futures = [pool.submit(attempt, job) for job in jobs]
            for count, future in enumerate(as_completed(futures), start=1):
                future.result()
                show_progress(count, len(futures))
        finally:
            interrupted.set()
            pool.shutdown(cancel_futures=True)
    return errors


def _stop_if_interrupted() -> None:
    interrupted = _INTERRUPTED.get()
    if interrupted is not None and interrupted.is_set():
        raise KeyboardInterrupt


class _BlasLimit:
    """One BLAS thread from when the first user enters until the last has left."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _thread_pools().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_BLAS_LIMIT = _BlasLimit()


def one_blas_thread() -> _BlasLimit:
    """A context in which BLAS starts no threads: Dask's already fill the cores."""
    return _BLAS_LIMIT


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
