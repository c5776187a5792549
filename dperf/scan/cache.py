"""Lets several analyses of the same scores share a scan.

A report or a sweep runs its analyses inside `SharedScans(scores).active()`. Each scan passes its
tasks through `shared`, so the analyses themselves need know nothing of this.
"""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import xarray as xr
from dask.delayed import Delayed

from dperf.cluster import hold
from dperf.scores.checks import SCORE_FIELDS


class SharedScans:
    """While it is `active`, each kind of scan of these very scores runs once."""

    def __init__(self, scores: xr.Dataset) -> None:
        self.scores = scores
        self._results: dict[Hashable, list[Delayed]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Share the scans that the calling thread starts inside this context."""
        token = _ACTIVE.set(self)
        try:
            yield
        finally:
            _ACTIVE.reset(token)

    def covers(self, scores: xr.Dataset) -> bool:
        """Whether `scores` hold the same array object, and so are not a selection or a copy."""
        field = SCORE_FIELDS[scores.attrs["layout"]][-1]
        return field in self.scores and self.scores[field].data is scores[field].data

    def results(self, kind: Hashable, make_tasks: Callable[[], list[Delayed]]) -> list[Delayed]:
        """The results of this kind of scan, which runs now if it has not run before."""
        with self._lock:
            if kind not in self._results:
                self._results[kind] = hold(make_tasks(), "Scanning scores")
            return self._results[kind]


_ACTIVE: ContextVar[SharedScans | None] = ContextVar("shared_scans", default=None)


def shared(
    scores: xr.Dataset, kind: Hashable, make_tasks: Callable[[], list[Delayed]]
) -> list[Delayed]:
    """`make_tasks()`, or the results that an earlier scan of this kind left.

    Args:
        scores: What the scan reads.
        kind: The scan's name, and every setting on which its results depend.
        make_tasks: Gives the scan's tasks.
    """
    scans = _ACTIVE.get()
    if scans is not None and scans.covers(scores):
        return scans.results(kind, make_tasks)
    return make_tasks()
