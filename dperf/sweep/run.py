"""`dperf.run`: compute the cells of a config that are not yet done, and write all results."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import filelock
import xarray as xr

from dperf import cluster
from dperf._toml import unknown_name
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import sweep as messages
from dperf.messages.toml import in_config_spelling
from dperf.results import summary_tables
from dperf.scan.cache import SharedScans
from dperf.scores.location import is_url, listing, refuse_other_files, root_attributes
from dperf.sweep.analyses import ResultParts, analyse
from dperf.sweep.cell_cache import CACHE_FOLDER, cell_file, read_cell, versions, write_cell
from dperf.sweep.config import Cell, SweepConfig, read_config
from dperf.sweep.export import CSV_NAME, JSON_NAME, export, is_export
from dperf.sweep.sources import SweepSource
from dperf.sweep.store import STORE_NAME, as_tree, failure_attrs, results_store, write_tree

_SMALL_SOURCE_BYTES = 2**23  # Dask warns of a task that carries much more
_MAX_LARGE_SOURCES = 16  # in memory at once
_MAX_BYTES_IN_ONE_TASK = 2**30  # of scores to go through, which takes a second or two


class FailedCellsError(DperfError):
    """Some cells failed. The others are written, and are in `results`."""

    results: xr.DataTree


def run(
    config: str | os.PathLike[str], *, out: str | os.PathLike[str] | None = None
) -> xr.DataTree:
    """Run the sweep of analyses that a TOML file describes.

    A cell is one analysis of one source of scores, with one value of each swept option. Cells that
    an earlier run finished in the same folder, with the same inputs, options and code, are not
    computed again. docs/sweeps-and-clusters.md lists the keys of a config.

    Args:
        config: The TOML file. Paths in it are relative to it.
        out: The folder that gets results.zarr, results.csv and results.json. By default it is the
            config's own `out`, or else CONFIG-results in the current folder.

    Returns:
        A tree with a node for each analysis. Each field has the sweep's dimensions (`scores`,
        `case`, then each swept option) before its own. The tree's `encoding` has the output folder
        (`source`), the number of `cells`, and how many of them were `reused`.

    Raises:
        DperfError: Before any work, if the config has a mistake or the folder cannot be used. If a
            cell fails, the others still finish and are written. The error then lists the failures,
            and its `results` holds the tree.

    Example:
        >>> import pathlib, tempfile
        >>> import dperf
        >>> text = '''
        ... [scores.toy]
        ... generator = "scores"
        ... sweep.people = [20, 30]
        ... [analyses.verification]
        ... '''
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     config = pathlib.Path(folder, "sweep.toml")
        ...     _ = config.write_text(text)
        ...     results = dperf.run(config, out=folder)
        >>> results["verification"].eer.scores.values.tolist()
        ['toy people=20', 'toy people=30']
    """
    sweep = read_config(config)
    folder = _output_folder(sweep, out)
    with _locked(folder):
        work = _plan_work(sweep, folder)
        reused = _recall_finished(work)
        _compute_missing(work)
        _check_published_fields(work)
        results = {cell: work.results[cell] for cell in sweep.cells if cell in work.results}
        attrs = {
            "config": sweep.text,
            "seed": sweep.seed,
            "versions": versions(),
            "fingerprints": work.fingerprints,
            **failure_attrs(work.failures),
        }
        tree = as_tree(results, sweep.cells, attrs)
        if results:  # a run that achieved nothing leaves earlier results alone
            _refuse_others_files(folder)  # something may have appeared meanwhile
            write_tree(tree, folder)
            export(tree, folder)
    # These are not attributes, so that a resumed run equals an undisturbed one.
    tree.encoding.update(source=str(folder), cells=len(sweep.cells), reused=reused)
    if work.failures:
        error = FailedCellsError(_failure_summary(work, len(sweep.cells), folder))
        error.results = tree
        raise error
    return tree


@dataclass(frozen=True)
class CellStatus:
    """What a run would do with one cell. `failure` says why, if it would fail."""

    name: str
    state: Literal["done", "to run", "fails"]
    failure: Note | None = None


def dry_run(
    config: str | os.PathLike[str], *, out: str | os.PathLike[str] | None = None
) -> list[CellStatus]:
    """What `run` would do with each cell. Nothing is computed or written."""
    sweep = read_config(config)
    work = _plan_work(sweep, _output_folder(sweep, out))
    done = {cell for job in work.jobs if job.file.exists() for cell in job.cells}
    statuses = []
    for cell in sweep.cells:
        if cell.name in work.failures:
            statuses.append(CellStatus(cell.name, "fails", work.failures[cell.name]))
        else:
            statuses.append(CellStatus(cell.name, "done" if cell in done else "to run"))
    return statuses


def _output_folder(sweep: SweepConfig, out: str | os.PathLike[str] | None) -> Path:
    if out is None:
        return sweep.out
    if is_url(os.fspath(out)):
        raise DperfError(messages.OUT_IS_URL(out=out))
    return Path(out).expanduser()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The system frees the lock of a run that is killed."""
    _refuse_others_files(folder)
    cache = folder / CACHE_FOLDER
    try:
        cache.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(cache / "lock", blocking=False).acquire()
    except filelock.Timeout:
        raise DperfError(messages.OUT_IN_USE(folder=folder)) from None
    except OSError as error:
        raise DperfError(messages.OUT_NOT_WRITABLE(folder=folder, reason=error.strerror)) from error
    with lock:
        yield


def _refuse_others_files(folder: Path) -> None:
    """Only what an earlier sweep wrote may be replaced."""
    for name in (CSV_NAME, JSON_NAME):
        if (folder / name).exists() and not is_export(folder / name):
            raise DperfError(messages.OUT_HOLDS_OTHER_FILES(path=folder / name))
    store = folder / STORE_NAME
    if store.exists():
        if results_store(store) != store:
            raise DperfError(messages.OUT_HOLDS_OTHER_FILES(path=store))
        location = str(store)
        refuse_other_files(location, listing(location), root_attributes(location)["groups"])


class _SharedSource:
    """A source that is loaded when the first job needs it, and freed when the last has finished.

    In between, its jobs share the scans that they have in common.
    """

    def __init__(self, source: SweepSource, slots: threading.Semaphore) -> None:
        self._source = source
        self._slots = slots  # one for each large source that may be in memory at once
        self._holds_slot = False
        self._initial_stamps = source.file_stamps()
        self.fingerprint = source.fingerprint()
        self.jobs_left = 0
        self._lock = threading.Lock()
        self._loaded: Any = None

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """The data, for the length of one job. The job fails if its files change meanwhile."""
        try:
            loaded = self._load_once()
            if isinstance(loaded, SharedScans):
                with loaded.active():
                    yield loaded.scores
            else:
                yield loaded
            if self._source.file_stamps() != self._initial_stamps:
                raise DperfError(messages.INPUT_CHANGED())
        finally:
            with self._lock:
                self.jobs_left -= 1
                if self.jobs_left == 0:
                    self._loaded = None
                    self._release_slot()

    def _release_slot(self) -> None:
        if self._holds_slot:
            self._holds_slot = False
            self._slots.release()

    def _load_once(self) -> Any:
        with self._lock:
            if self._loaded is None:
                if not self._holds_slot:  # it does if an earlier job failed to load it
                    self._slots.acquire()
                    self._holds_slot = True
                data = self._source.open()
                if _bytes_in_memory(data) <= _SMALL_SOURCE_BYTES:
                    self._release_slot()
                self._loaded = SharedScans(data) if isinstance(data, xr.Dataset) else data
            return self._loaded


@dataclass(frozen=True, eq=False)
class _Job:
    """One result to compute, the file that keeps it, and all the cells that ask for it."""

    file: Path
    source: _SharedSource
    cells: list[Cell]


@dataclass
class _SweepWork:
    """The state of one run. Each cell ends up in either `results` or `failures`."""

    jobs: list[_Job] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)  # by the source's label
    results: dict[Cell, ResultParts] = field(default_factory=dict)
    failures: dict[str, Note] = field(default_factory=dict)  # by the cell's name

    def record_result(self, job: _Job, parts: ResultParts) -> None:
        for cell in job.cells:
            self.results[cell] = parts


def _plan_work(sweep: SweepConfig, folder: Path) -> _SweepWork:
    """The jobs of a config. A cell whose input cannot be read gets a failure in place of a job."""
    # Jobs are listed source by source, so that few sources are in memory at once.
    cells_by_source: dict[str, list[Cell]] = {}
    for cell in sweep.cells:
        cells_by_source.setdefault(cell.source.label, []).append(cell)

    work = _SweepWork()
    slots = threading.Semaphore(_MAX_LARGE_SOURCES)
    jobs_by_file: dict[Path, _Job] = {}
    for label, cells in cells_by_source.items():
        try:
            source = _SharedSource(cells[0].source, slots)
        except (DperfError, OSError) as error:
            work.failures |= {cell.name: _failure_note(error) for cell in cells}
            continue
        work.fingerprints[label] = source.fingerprint
        for cell in cells:
            file = cell_file(folder, cell, source.fingerprint)
            job = jobs_by_file.setdefault(file, _Job(file, source, cells=[]))
            job.cells.append(cell)
    work.jobs = list(jobs_by_file.values())
    return work


def _recall_finished(work: _SweepWork) -> int:
    """Take up the results that earlier runs kept, and return the number of cells that they fill."""
    for job in work.jobs:
        parts = read_cell(job.file)
        if parts is not None:
            work.record_result(job, parts)
    return len(work.results)


def _compute_missing(work: _SweepWork) -> None:
    """Run the jobs that have no result yet, several at once, and keep each as it finishes."""
    missing = [job for job in work.jobs if job.cells[0] not in work.results]
    for job in missing:
        job.source.jobs_left += 1

    # One client cannot keep many workers busy with the short tasks of small cells. Where there
    # are cells enough, each small one is a single task.
    fills_cluster = cluster.active_client() and len(missing) >= cluster.available_threads()

    def compute(job: _Job) -> None:
        cell = job.cells[0]
        with job.source.opened() as data:
            if fills_cluster and _suits_one_task(data):
                whole = cluster.spread_task(
                    analyse, kind=cell.kind, data=data, options=cell.options
                )
                (parts,) = cluster.compute([whole], "Running a cell")
            else:
                parts = analyse(cell.kind, data, cell.options)
        write_cell(parts, job.file)
        work.record_result(job, parts)

    errors = cluster.run_concurrently(compute, missing, "Running cells")
    failures = {
        cell.name: _failure_note(error) for job, error in errors.items() for cell in job.cells
    }
    # Sorted, as the order in which jobs finish varies from run to run.
    work.failures.update(sorted(failures.items()))


def _bytes_in_memory(data: object) -> int:
    """Of scores. A lazy array holds none, and a log or a model counts as small."""
    if isinstance(data, dict):
        return sum(map(_bytes_in_memory, data.values()))
    if not isinstance(data, xr.Dataset):
        return 0
    return sum(each.nbytes for each in data.variables.values() if each.chunks is None)


def _suits_one_task(data: object) -> bool:
    """Whether the data is quick both to send to a worker and to analyse there."""
    if isinstance(data, dict):
        return False
    if not isinstance(data, xr.Dataset):
        return True
    return _bytes_in_memory(data) <= _SMALL_SOURCE_BYTES and data.nbytes <= _MAX_BYTES_IN_ONE_TASK


def _check_published_fields(work: _SweepWork) -> None:
    """Fail each cell whose `published` names something that is no column of its result.

    Only a result says which columns there are. It stays in the cache, so a mended config is quick.
    """
    cells = [cell for job in work.jobs for cell in job.cells]
    for cell in cells:
        if not cell.published or cell not in work.results:
            continue
        columns = _column_names(work.results[cell])
        unknown = [name for name in cell.published if name not in columns]
        if unknown:
            problem = unknown_name("field", unknown[0], columns)
            work.failures[cell.name] = messages.UNKNOWN_PUBLISHED_FIELD(problem=problem)
            del work.results[cell]


def _column_names(parts: ResultParts) -> list[str]:
    tables = [table for part in parts.values() for table in summary_tables(part) if table]
    return list(dict.fromkeys(name for table in tables for name in table[0]))


def _failure_note(error: BaseException) -> Note:
    if isinstance(error, DperfError):
        return in_config_spelling(error.note)
    return messages.UNEXPECTED_ERROR(kind=type(error).__name__, text=str(error))


def _failure_summary(work: _SweepWork, cell_count: int, folder: Path) -> Note:
    message = messages.SOME_CELLS_FAILED if work.results else messages.ALL_CELLS_FAILED
    failures = [
        messages.CELL_FAILED(cell=name, problem=note) for name, note in work.failures.items()
    ]
    return message(failed=len(failures), cells=cell_count, folder=folder, failures=failures)
