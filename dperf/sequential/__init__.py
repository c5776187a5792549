"""Error-rate tests that stop as soon as the answer is known."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dperf.sequential.correlations_api import correlations
    from dperf.sequential.decision import Decision, decide
    from dperf.sequential.planning import plan
    from dperf.sequential.populations import BetaBinomial
    from dperf.sequential.simulation import simulate

# Imported on first use, so that planning does not wait for Dask.
_HOMES = {
    "BetaBinomial": "populations",
    "Decision": "decision",
    "correlations": "correlations_api",
    "decide": "decision",
    "plan": "planning",
    "simulate": "simulation",
}

__all__ = ["BetaBinomial", "Decision", "correlations", "decide", "plan", "simulate"]


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
