"""Scans that several analyses of the same scores share."""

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
        self._held: dict[Hashable, list[Delayed]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _ACTIVE.set(self)
        try:
            yield
        finally:
            _ACTIVE.reset(token)

    def of(self, kind: Hashable, tasks: Callable[[], list[Delayed]]) -> list[Delayed]:
        with self._lock:
            if kind not in self._held:
                self._held[kind] = hold(tasks(), "Scanning scores")
            return self._held[kind]


_ACTIVE: ContextVar[SharedScans | None] = ContextVar("shared_scans", default=None)


def shared(scores: xr.Dataset, kind: Hashable, tasks: Callable[[], list[Delayed]]) -> list[Delayed]:
    """`tasks()`, or the results that an earlier scan of this kind left."""
    scans = sharer(scores)
    return tasks() if scans is None else scans.of(kind, tasks)


def sharer(scores: xr.Dataset) -> SharedScans | None:
    """The active scans, if they are of these very scores."""
    scans, field = _ACTIVE.get(), SCORE_FIELDS[scores.attrs["layout"]][-1]
    same = scans and field in scans.scores and scans.scores[field].data is scores[field].data
    return scans if same else None
