"""Where Dask work runs: on threads, on a local cluster, or on the user's own."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import dask
import dask.local
from dask.callbacks import Callback
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.system import CPU_COUNT
from dask.task_spec import DataNode, Task, TaskRef
from threadpoolctl import ThreadpoolController

from dperf._validation import whole_number
from dperf.errors import DperfError
from dperf.progress import progress_bar

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 5
# By default Dask's workers hand every freed block back to the system, and fault its pages in again.
_REUSE_MEMORY = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
}
_BLAS_LOCK = threading.Lock()
_BLAS_USERS: list[Any] = []
_STOP: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class _KnownByKey:
    """Keys here are unique, which spares a Client hashing every array in the graph, twice."""

    key: Any

    def __dask_tokenize__(self) -> Any:
        return self.key


class _Task(_KnownByKey, Task):
    pass


class _Constant(_KnownByKey, DataNode):
    pass


def task(function: Callable[..., Any], *inputs: Any, **settings: Any) -> Delayed:
    """A lazy call. `inputs` may be other tasks; `settings` are passed unseen by Dask."""
    name = f"{function.__name__.strip('_')}-{uuid4().hex}"
    lazy: list[Any] = [each for each in inputs if isinstance(each, Delayed)]
    arguments = (TaskRef(each.key) if isinstance(each, Delayed) else each for each in inputs)
    node = _Task(name, partial(_call, partial(function, **settings)), *arguments)
    return Delayed(name, HighLevelGraph.from_collections(name, {name: node}, lazy))


def _call(function: Callable[..., Any], *inputs: Any) -> Any:
    with one_blas_thread():  # on a worker too, where more threads would change the last digits
        return function(*inputs)


def constant(value: object) -> Delayed:
    """A value that many tasks share, so that it travels to each worker once."""
    name = f"constant-{uuid4().hex}"
    return Delayed(name, {name: _Constant(name, value)})


def compute(tasks: Sequence[Delayed], label: str) -> list[Any]:
    """The results of `tasks`, in order, from the active Client or else from Dask's threads."""
    if (client := active_client()) is not None:
        return list(client.gather(_finished(client, tasks, label)))
    # A pool of its own, so that no task is still writing once an error has been raised.
    pool = ThreadPoolExecutor(threads := dask.config.get("num_workers", None) or CPU_COUNT)
    with progress_bar(label) as report, one_blas_thread(), pool:

        def after_task(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
            _stop_if_asked()
            done = len(state["finished"])
            report(done, done + sum(len(state[k]) for k in ("ready", "waiting", "running")))

        callbacks = [*Callback.active, Callback(posttask=after_task)._callback]
        on_threads = partial(dask.local.get_async, pool.submit, threads)
        graph = _graph(tasks)
        alone = sum(not isinstance(node, DataNode) for node in graph.values()) == 1
        run = _chosen_scheduler() or (dask.local.get_sync if alone else on_threads)
        return list(run(graph, [each.key for each in tasks], callbacks=callbacks))


def hold(tasks: Sequence[Delayed], label: str) -> list[Delayed]:
    """Run `tasks` and leave their results where they are, as inputs for later tasks."""
    if (client := active_client()) is None:
        return [constant(value) for value in compute(tasks, label)]
    return [Delayed(done.key, {done.key: done}) for done in _finished(client, tasks, label)]


def _finished(client: "Client", tasks: Sequence[Delayed], label: str) -> list[Any]:
    from distributed import KilledWorker

    futures = client.get(_graph(tasks), [each.key for each in tasks], sync=False)
    done: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(done.put)
    try:
        with progress_bar(label) as report:
            for count in range(1, len(futures) + 1):
                if (future := _next(done)).status != "finished":
                    future.result()  # raises the task's error now, not after all the others
                report(count, len(futures))
    except BaseException as error:
        if client.status == "running":
            client.cancel(futures)
        if isinstance(error, KilledWorker):
            raise DperfError(
                "Workers died again and again on one task. They most likely ran out of memory: "
                "give each at least 2 GB a thread."
            ) from error
        if isinstance(error, CancelledError):
            raise DperfError(f"The cluster dropped the work: {error}") from error
        raise
    return list(futures)


def _next(done: "SimpleQueue[Any]") -> Any:
    while True:
        _stop_if_asked()
        with suppress(Empty):
            return done.get(timeout=0.2)


@contextmanager
def stopped_by(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C reaches only the main thread. Work started from another one ends on `stop`."""
    token = _STOP.set(stop)
    try:
        yield
    finally:
        _STOP.reset(token)


def _stop_if_asked() -> None:
    if (stop := _STOP.get()) is not None and stop.is_set():
        raise KeyboardInterrupt


def _graph(tasks: Sequence[Delayed]) -> dict[Any, Any]:
    """One plain graph. Dask's own merge visits a layer again for every task that shares it."""
    layers: dict[Any, Any] = {}
    for each in tasks:
        layers |= getattr(each.dask, "layers", {each.key: each.dask})
    return {key: node for layer in layers.values() for key, node in layer.items()}


def active_client() -> "Client | None":
    """The user's Client, if there is one."""
    if "distributed" not in sys.modules:
        return None
    client = getattr(_chosen_scheduler(), "__self__", None)
    return client if isinstance(client, sys.modules["distributed"].Client) else None


def _chosen_scheduler() -> Any:
    """Asking Dask imports `distributed`, which is slow, so it is asked only if it may have one."""
    possible = "distributed" in sys.modules or dask.config.get("scheduler", None)
    return dask.base.get_scheduler() if possible else None


@contextmanager
def use_cluster(*, workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run the enclosed work on `workers` local processes, or on the cluster at `scheduler`."""
    if workers is None and scheduler is None:
        yield
        return
    if workers is not None and scheduler is not None:
        raise DperfError("Give --workers or --scheduler, not both.")
    from distributed import Client, LocalCluster

    if scheduler is not None:
        try:
            client = Client(scheduler, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise DperfError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
        with client:
            if not client.nthreads():
                print(f"Waiting for workers to join {scheduler}.", file=sys.stderr)
            yield
        return
    with dask.config.set(_REUSE_MEMORY):
        local = LocalCluster(
            n_workers=whole_number(workers, "workers", least=1, most=1024),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # the default listens on every interface
            # Ctrl-C reaches the workers too. They are closed from here, in order.
            preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],
            silence_logs=logging.ERROR,
        )
    with local, Client(local):
        yield


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Dask's threads already fill the cores. The limit holds until the last thread has left."""
    with _BLAS_LOCK:
        limit = _BLAS_USERS[0] if _BLAS_USERS else _thread_pools().limit(limits=1, user_api="blas")
        _BLAS_USERS.append(limit)
    try:
        yield
    finally:
        with _BLAS_LOCK:
            _BLAS_USERS.pop()
            if not _BLAS_USERS:
                limit.restore_original_limits()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
