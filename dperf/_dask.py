"""The only module that relies on how Dask works inside. Check it first when Dask changes.

Each use of an internal stands here because the public way was measured to be slower.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import dask
import dask.local
import dask.threaded
from dask.callbacks import Callback
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.system import CPU_COUNT
from dask.task_spec import DataNode, Task, TaskRef

if TYPE_CHECKING:
    from distributed import Client


class _KnownByKey:
    """A graph node whose unique key is its token.

    A Client otherwise hashes every array in the graph, which slows a scan of scores that are in
    memory by a third.
    """

    key: Any

    def __dask_tokenize__(self) -> Any:
        return self.key


class _CallNode(_KnownByKey, Task):
    pass


class _ValueNode(_KnownByKey, DataNode):
    pass


def lazy_call(
    key: str, function: Callable[..., Any], inputs: Sequence[Any], *, on_any_worker: bool
) -> Delayed:
    """Like `dask.delayed(function)(*inputs)`, but Dask looks inside none of the inputs.

    The scheduler gives a task to a worker that holds one of its inputs, unless the task is marked
    as a producer of data. It queues those for whichever worker is free.
    """
    dependencies: list[Any] = [each for each in inputs if isinstance(each, Delayed)]
    arguments = [TaskRef(each.key) if isinstance(each, Delayed) else each for each in inputs]
    layer: dict[Any, Any] = {
        key: _CallNode(key, function, *arguments, _data_producer=on_any_worker)
    }
    return Delayed(key, HighLevelGraph.from_collections(key, layer, dependencies))


def lazy_value(key: str, value: object) -> Delayed:
    """Like `dask.delayed(value)`, but Dask does not look inside the value."""
    return Delayed(key, {key: _ValueNode(key, value)})


def lazy_future(future: Any) -> Delayed:
    """A finished task's result, which stays on its worker, as an input for later tasks."""
    return Delayed(future.key, {future.key: future})


def merged_graph(tasks: Sequence[Delayed]) -> dict[Any, Any]:
    """All that `tasks` need, with none of Dask's optimisations, which would fuse shared reads."""
    return HighLevelGraph.merge(*(each.dask for each in tasks)).to_dict()


def needs_data_on_workers(tasks: Sequence[Delayed]) -> bool:
    """Whether they use an array that was persisted on a cluster, which a graph only refers to."""
    graph = merged_graph(tasks)
    needed = {each.key for each in tasks}
    for node in graph.values():
        needed.update(getattr(node, "dependencies", ()))
    return any(key not in graph or isinstance(graph[key], TaskRef) for key in needed)


def run_in_this_process(
    tasks: Sequence[Delayed], *, on_progress: Callable[[int, int], None], serial: bool
) -> list[Any]:
    """The results of `tasks`. After each step, `on_progress` gets how many are done, and the total.

    Unless `serial`, they run on the scheduler that Dask's config names, or else on threads.
    """

    def after_task(key: Any, result: Any, graph: Any, state: Mapping[str, Any], _: Any) -> None:
        done = len(state["finished"])
        left = len(state["ready"]) + len(state["waiting"]) + len(state["running"])
        on_progress(done, done + left)

    graph = merged_graph(tasks)
    keys = [each.key for each in tasks]
    # `with Callback(...)` would also report the work of other threads.
    callbacks = [*Callback.active, (None, None, None, after_task, None)]
    if not serial and (configured := _configured_scheduler()):
        return list(configured(graph, keys, callbacks=callbacks))
    # For one task, starting a thread would add half to the time of a small measurement.
    if serial or sum(not isinstance(node, DataNode) for node in graph.values()) == 1:
        return list(dask.local.get_sync(graph, keys, callbacks=callbacks))
    # A pool of its own, so that no task is still writing once an error has been raised.
    with ThreadPoolExecutor(local_threads()) as pool:
        return list(dask.threaded.get(graph, keys, pool=pool, callbacks=callbacks))


def local_threads() -> int:
    """How many threads Dask uses when there is no cluster."""
    return int(dask.config.get("num_workers", None) or CPU_COUNT)


def active_client() -> "Client | None":
    """The Client to which Dask would send work now, if there is one."""
    if "distributed" not in sys.modules:
        return None
    client = getattr(_configured_scheduler(), "__self__", None)  # the scheduler is `client.get`
    return client if isinstance(client, sys.modules["distributed"].Client) else None


def _configured_scheduler() -> Any:
    """Asking Dask imports `distributed`, which is slow, so it is asked only if it may have one."""
    if "distributed" in sys.modules or dask.config.get("scheduler", None):
        return dask.base.get_scheduler()
    return None
