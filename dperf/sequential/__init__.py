"""Error-rate tests that stop as soon as the answer is known.

A test counts *units*: a person for FNMR, and an ordered pair of people for FMR. After each unit it
compares its *evidence* with a pass boundary and a fail boundary, and the first crossing decides.

`decide` (`deciding.py`) follows these steps:

1. `options.py` checks the caller's options and gives a `Design` (`design.py`).
2. `logs/` reads a table, a file or scores into `Units` (`units.py`). It knows of no test.
3. The test, found in `registry.py` and written in `methods/`, gives the evidence and the
   boundaries after each unit. `protocols.py` helps it to allow for unequal attempts.
4. `stopping.py` finds the first crossing. If there is none, `remaining.py` estimates how many more
   people are needed.
5. `text.py` words the assumption and the notes of the resulting `Decision` (`decision.py`).

`simulate` (`simulation.py`) and `plan` (`planning.py`) repeat steps 3 and 4 many times (`runs.py`)
on units drawn at random (`populations.py`). `correlations` (`correlations_api.py`) applies the
estimators of `correlation.py` to a log.

To add a test, write one file in `methods/` and list it in `registry.py`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dperf.sequential.correlations_api import correlations
    from dperf.sequential.deciding import decide
    from dperf.sequential.decision import Decision
    from dperf.sequential.planning import plan
    from dperf.sequential.populations import BetaBinomial
    from dperf.sequential.simulation import simulate

# Imported on first use, so that planning does not wait for Dask. No module may have one of these
# names: importing it would replace the function.
_MODULE_OF = {
    "BetaBinomial": "populations",
    "Decision": "decision",
    "correlations": "correlations_api",
    "decide": "deciding",
    "plan": "planning",
    "simulate": "simulation",
}

__all__ = ["BetaBinomial", "Decision", "correlations", "decide", "plan", "simulate"]


def __getattr__(name: str) -> object:
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
