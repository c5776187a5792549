"""What a lazy array was made from, so that a scan can go to that source and skip Dask's graph.

The code that makes an array records its source under the array's name. To Dask, that name stands
for the values: a copy keeps it, and every operation, in-place assignment included, gives a new one.
So an array that was changed in any way has no source, and is computed like any other.

A subclass of Dask's array could not do this job, as xarray refuses to compute a Dataset that holds
two types of lazy array.
"""

from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakValueDictionary

import dask.array as da
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode

Source = TypeVar("Source")


@dataclass(frozen=True, eq=False)
class _SourceRecord:
    array_name: str
    source: object

    def __reduce__(self) -> tuple[object, ...]:
        """An array that is unpickled in another process has its source there too."""
        return _register, (self.array_name, self.source)


# A record lasts as long as the graph of some array holds it.
_RECORDS: WeakValueDictionary[str, _SourceRecord] = WeakValueDictionary()


def _register(array_name: str, source: object) -> _SourceRecord:
    return _RECORDS.setdefault(array_name, _SourceRecord(array_name, source))


def with_source(array: da.Array, source: object) -> da.Array:
    """`array`, on record as having exactly the values that `source` gives."""
    key = f"source-of-{array.name}"
    # No task depends on this node, so Dask drops it from what it computes.
    node = DataNode(key, _register(array.name, source))
    graph = HighLevelGraph.merge(array.dask, HighLevelGraph.from_collections(key, {key: node}))
    return da.Array(graph, array.name, array.chunks, meta=array)


def source_of(array: object, kind: type[Source]) -> Source | None:
    """The source of exactly these values, if one of that kind is on record.

    Example:
        >>> ones = with_source(da.ones(3, name="three-ones"), "a source")
        >>> source_of(ones.copy(), str), source_of(ones + 1, str)
        ('a source', None)
    """
    record = _RECORDS.get(array.name) if isinstance(array, da.Array) else None
    if record is not None and isinstance(record.source, kind):
        return record.source
    return None
