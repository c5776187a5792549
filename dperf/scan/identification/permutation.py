"""The same scores with the dependence inside each trial taken away."""

import numpy as np
import xarray as xr

from dperf._typing import FloatArray
from dperf._validation import whole_number
from dperf.cluster import compute
from dperf.scan.identification.blocks import searches
from dperf.scan.identification.scan import join_mated, require_searches, trial_blocks
from dperf.scores.checks import is_distance
from dperf.scores.model import from_trials


def permute_impostors(scores: xr.Dataset, *, seed: int = 0) -> xr.Dataset:
    """The mated searches as trials, with all their impostor scores shuffled across them.

    This is the randomised system of Tulyakov and Govindaraju's table 1: the same genuine and
    impostor distributions, with independent scores.

    Args:
        scores: Scores that form searches.
        seed: The same seed gives the same shuffle.

    Returns:
        A Dataset in the `trials` layout, held in memory.

    Raises:
        DperfError: If the scores form no searches, or hold more than 2^29 impostor scores.

    Example:
        >>> import dperf
        >>> dperf.permute_impostors(dperf.synthetic(50))["impostor"].shape
        (50, 49)
    """
    rng = np.random.default_rng(whole_number(seed, "seed", least=0))
    plan = searches(scores)
    trials = join_mated(*compute(trial_blocks(plan, top_k=plan.width), "Reading scores"))
    require_searches(trials)
    impostors = trials.top[:, : trials.rivals.max()]
    compared = np.arange(impostors.shape[1]) < trials.rivals[:, None]
    impostors[compared] = rng.permutation(impostors[compared])

    def in_own_units(values: FloatArray) -> FloatArray:
        values = np.where(values > -np.inf, values, np.nan)
        return -values if is_distance(plan.scores) else values

    return from_trials(
        in_own_units(trials.genuine),
        in_own_units(impostors),
        probe_subjects=trials.person,
        compared=None if compared.all() else compared,
        polarity=plan.scores.attrs["polarity"],
    )
