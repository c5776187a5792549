"""Plots of results. Each takes results and an optional Matplotlib Axes, and returns the Axes.

Several matchers share a plot when they come as a dict by name: `det({"ours": a, "theirs": b})`.
The tree from `evaluate` or `run` serves wherever it holds a result of the right kind.
"""

from dperf.plotting.bids import (
    deduplication,
    fnir_by_size,
    pilot,
    predicted_groups,
    predicted_open_set,
)
from dperf.plotting.certification import requirements
from dperf.plotting.comparison import differences, subsets
from dperf.plotting.decisions import error_rates
from dperf.plotting.measured import cmc, det, distributions, groups, open_set
from dperf.plotting.prediction import binomial_effect, gallery, methods
from dperf.plotting.sequential import pass_chance, planned_sizes, stopping_times, trace
from dperf.plotting.sizing import crew_sizes

__all__ = [
    "binomial_effect",
    "cmc",
    "crew_sizes",
    "deduplication",
    "det",
    "differences",
    "distributions",
    "error_rates",
    "fnir_by_size",
    "gallery",
    "groups",
    "methods",
    "open_set",
    "pass_chance",
    "pilot",
    "planned_sizes",
    "predicted_groups",
    "predicted_open_set",
    "requirements",
    "stopping_times",
    "subsets",
    "trace",
]
