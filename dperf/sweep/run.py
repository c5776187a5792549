"""`run`: the cells of a config that are not yet done, side by side."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import xarray as xr

from dperf import cluster
from dperf.errors import DperfError
from dperf.progress import progress_bar
from dperf.results import summary_tables
from dperf.scan.cache import SharedScans
from dperf.scores.location import is_url
from dperf.sweep import cell_cache as kept
from dperf.sweep.analyses import analyse
from dperf.sweep.config import Cell, Config, read_config
from dperf.sweep.export import EXPORTS, export
from dperf.sweep.schema import unknown
from dperf.sweep.sources import SweepSource
from dperf.sweep.store import STORE_NAME, as_tree, failure_attrs, results_store, write_tree

MAX_AT_ONCE = 16


class FailedCellsError(DperfError):
    """Some cells failed. The others are written, and are in `results`."""

    results: xr.DataTree


def run(
    config: str | os.PathLike[str], *, out: str | os.PathLike[str] | None = None
) -> xr.DataTree:
    """Run a TOML config, and return its results: a node for each analysis.

    Cells that an earlier run finished in `out`, with the same inputs and settings, are not run
    again. `out` gets results.zarr, results.csv and results.json. If a cell fails the others still
    finish and are written, and then an error lists the failures.
    """
    sweep = read_config(config)
    folder = output_folder(sweep, out)
    with _claimed(folder):
        jobs, fingerprints, failures = _jobs(sweep, folder)
        results = {file: parts for file in jobs if (parts := kept.recall(file)) is not None}
        reused = sum(len(jobs[file]) for file in results)
        failures |= _run_missing({f: job for f, job in jobs.items() if f not in results}, results)
        done = {id(job.cell): results[file] for file in results for job in jobs[file]}
        for cell in sweep.cells:
            if id(cell) in done and (mistake := _unknown_published(cell, done[id(cell)])):
                failures[str(cell)] = mistake
                del done[id(cell)]
        attrs = {
            "config": sweep.text,
            "seed": sweep.seed,
            "versions": kept.versions(),
            "fingerprints": fingerprints,
            **failure_attrs(failures),
        }
        finished = [(cell, done[id(cell)]) for cell in sweep.cells if id(cell) in done]
        tree = as_tree(finished, sweep.cells, attrs)
        if finished:  # a run that achieved nothing leaves earlier results alone
            write_tree(tree, folder)
            export(tree, folder)
    # Not attributes, so that a resumed run equals an undisturbed one.
    tree.encoding.update(source=str(folder), cells=len(sweep.cells), reused=reused)
    if failures:
        listed = "".join(f"\n  {cell}: {message}" for cell, message in failures.items())
        rest = (
            f"The rest are in {folder}, and running again does only these"
            if finished
            else f"Nothing was written, so any results in {folder} are an earlier run's"
        )
        error = FailedCellsError(
            f"{len(failures):,} of {len(sweep.cells):,} cells failed. {rest}:{listed}"
        )
        error.results = tree
        raise error
    return tree


def _as_note(error: BaseException) -> str:
    if isinstance(error, DperfError):
        return error.note
    return str(error) if isinstance(error, OSError) else repr(error)


def _unknown_published(cell: Cell, parts: kept.Parts) -> str | None:
    """Only a result says which fields there are. It stays kept, so the mended config is quick."""
    if not cell.published:
        return None
    tables = (table for part in parts.values() for table in summary_tables(part))
    fields = dict.fromkeys(name for table in tables for row in table[:1] for name in row)
    wrong = next((name for name in cell.published if name not in fields), None)
    return None if wrong is None else f"published: {unknown('field', wrong, fields)}"


def cell_states(
    config: str | os.PathLike[str], *, out: str | os.PathLike[str] | None = None
) -> dict[str, str]:
    """What a run would do with each cell. Nothing is computed or written."""
    sweep = read_config(config)
    jobs, _, failures = _jobs(sweep, output_folder(sweep, out))
    states = {
        str(job.cell): "done" if file.exists() else "to run" for file in jobs for job in jobs[file]
    }
    return {name: states.get(name) or f"fails: {failures[name]}" for name in map(str, sweep.cells)}


def output_folder(sweep: Config, out: str | os.PathLike[str] | None) -> Path:
    if out is not None and is_url(os.fspath(out)):
        raise DperfError(f"{out}: a sweep's output must be a folder, where it can hold a lock.")
    return sweep.out if out is None else Path(out).expanduser()


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """The system drops the lock when its holder dies, so a killed run never blocks the next."""
    foreign = [name for name in (STORE_NAME, *EXPORTS) if (folder / name).exists()]
    if foreign and not (folder / "cells").is_dir() and not results_store(folder):
        raise DperfError(f"{folder / foreign[0]} is not from a dperf sweep. Choose another --out.")
    try:
        (folder / "cells").mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / "cells" / "lock", blocking=False).acquire()
    except filelock.Timeout:
        raise DperfError(f"Another run is writing to {folder}. Wait for it, or stop it.") from None
    except OSError as error:
        raise DperfError(
            f"Cannot write {folder}: {error.strerror}. Choose another --out."
        ) from error
    with lock:
        yield


class _Opened:
    """A source that is loaded once, when a cell first needs it, and whose scans cells share."""

    def __init__(self, source: SweepSource) -> None:
        self.source, self._stamps = source, source.stamps()
        self.fingerprint = source.fingerprint()
        self._lock, self.users = threading.Lock(), 0
        self._loaded: Any = None

    @contextmanager
    def in_use(self) -> Iterator[Any]:
        try:
            with self._lock:
                if self._loaded is None:
                    scores = self.source.open()
                    self._loaded = SharedScans(scores) if self.source.has_scores else scores
            if isinstance(loaded := self._loaded, SharedScans):
                with loaded.active():
                    yield loaded.scores
            else:
                yield loaded
            if self.source.stamps() != self._stamps:
                raise DperfError("Its input changed during the run.")
        finally:
            with self._lock:
                self.users -= 1
                self._loaded = self._loaded if self.users else None


class _Job(NamedTuple):
    cell: Cell
    opened: _Opened


def _jobs(
    sweep: Config, folder: Path
) -> tuple[dict[Path, list[_Job]], dict[str, str], dict[str, str]]:
    """Each file's cells, source by source; the fingerprints; and the cells that lack input."""
    by_source: dict[str, list[Cell]] = {}
    for cell in sweep.cells:
        by_source.setdefault(cell.source.label, []).append(cell)
    jobs: dict[Path, list[_Job]] = {}
    fingerprints: dict[str, str] = {}
    failures: dict[str, str] = {}
    for label, cells in by_source.items():
        try:
            opened = _Opened(cells[0].source)
        except (DperfError, OSError) as error:
            failures |= {str(cell): _as_note(error) for cell in cells}
            continue
        fingerprints[label] = opened.fingerprint
        for cell in cells:
            file = kept.cell_file(folder, cell, opened.fingerprint)
            jobs.setdefault(file, []).append(_Job(cell, opened))
    return jobs, fingerprints, failures


def _run_missing(jobs: dict[Path, list[_Job]], results: dict[Path, kept.Parts]) -> dict[str, str]:
    """Fill in `results`, and return the failures. Threads here only wait for Dask."""
    stop = threading.Event()
    failures: dict[str, str] = {}

    def work(file: Path, job: _Job) -> None:
        with cluster.stopped_by(stop), job.opened.in_use() as scores:
            parts = analyse(job.cell.kind, scores, job.cell.options)
        kept.keep(parts, file)
        results[file] = parts

    for first, *_ in jobs.values():
        first.opened.users += 1
    client = cluster.active_client()
    at_once = 2 if client is None else min(MAX_AT_ONCE, 2 + len(client.nthreads()))
    with progress_bar("Running cells") as report, cluster.one_blas_thread():
        pool = ThreadPoolExecutor(at_once)
        try:
            futures = {pool.submit(work, file, same[0]): same for file, same in jobs.items()}
            for count, future in enumerate(as_completed(futures), start=1):
                if (error := future.exception()) is not None:
                    message = _as_note(error)
                    failures |= {str(job.cell): message for job in futures[future]}
                report(count, len(futures))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    return dict(sorted(failures.items()))
