"""Biometric accuracy: measured, predicted for larger galleries, and tested sequentially."""

from importlib import import_module
from typing import TYPE_CHECKING

from dperf.errors import DperfError
from dperf.version import __version__

if TYPE_CHECKING:
    from dperf import cluster, plot, sequential
    from dperf.certification.certify import certify
    from dperf.certification.sizing import size_test
    from dperf.comparison.compare import compare
    from dperf.comparison.fuse import fuse
    from dperf.comparison.subsets import compare_subsets
    from dperf.logs import read_log
    from dperf.measure.evaluate import evaluate
    from dperf.measure.identification import identification
    from dperf.measure.verification import verification
    from dperf.prediction.deduplication import deduplication
    from dperf.prediction.pilot import plan_pilot
    from dperf.prediction.predict import predict
    from dperf.prediction.registry import Predictor
    from dperf.prediction.study import study
    from dperf.prediction.suspect_pairs import suspect_pairs
    from dperf.readers.load import load
    from dperf.report.page import write_report
    from dperf.scan.identification.permutation import permute_impostors
    from dperf.scores.candidate_arrays import from_candidates
    from dperf.scores.embeddings import from_embeddings
    from dperf.scores.model import from_matrix, from_pairs, from_trials
    from dperf.scores.store import save
    from dperf.scores.synthetic import synthetic, synthetic_embeddings
    from dperf.sweep.run import run

# Imported on first use: xarray, Zarr and Dask take seconds to load, and `--help` needs none.
_HOMES = {
    "Predictor": "prediction.registry",
    "certify": "certification.certify",
    "compare": "comparison.compare",
    "compare_subsets": "comparison.subsets",
    "deduplication": "prediction.deduplication",
    "evaluate": "measure.evaluate",
    "from_candidates": "scores.candidate_arrays",
    "from_embeddings": "scores.embeddings",
    "from_matrix": "scores.model",
    "from_pairs": "scores.model",
    "from_trials": "scores.model",
    "fuse": "comparison.fuse",
    "identification": "measure.identification",
    "load": "readers.load",
    "permute_impostors": "scan.identification.permutation",
    "plan_pilot": "prediction.pilot",
    "predict": "prediction.predict",
    "read_log": "logs.sources",
    "run": "sweep.run",
    "save": "scores.store",
    "size_test": "certification.sizing",
    "study": "prediction.study",
    "suspect_pairs": "prediction.suspect_pairs",
    "synthetic": "scores.synthetic",
    "synthetic_embeddings": "scores.synthetic",
    "verification": "measure.verification",
    "write_report": "report.page",
}
_PACKAGES = {"cluster", "plot", "sequential"}

__all__ = [
    "DperfError",
    "Predictor",
    "__version__",
    "certify",
    "cluster",
    "compare",
    "compare_subsets",
    "deduplication",
    "evaluate",
    "from_candidates",
    "from_embeddings",
    "from_matrix",
    "from_pairs",
    "from_trials",
    "fuse",
    "identification",
    "load",
    "permute_impostors",
    "plan_pilot",
    "plot",
    "predict",
    "read_log",
    "run",
    "save",
    "sequential",
    "size_test",
    "study",
    "suspect_pairs",
    "synthetic",
    "synthetic_embeddings",
    "verification",
    "write_report",
]


def __getattr__(name: str) -> object:
    if name in _PACKAGES:
        return import_module(f"dperf.{name}")
    if name in _HOMES:
        return getattr(import_module(f"dperf.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'dperf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
