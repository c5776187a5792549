"""Kaldi's scores, `enrol test score`, joined by id with its trials, `enrol test target`.

VoxCeleb's lists put the label first: `1 enrol test`.
"""

import numpy as np
import xarray as xr

from dperf.readers.formats import keyed, pairs
from dperf.readers.request import LoadRequest
from dperf.tables.table import Table, cells_at, wrong_width
from dperf.tables.text import problem


def read(request: LoadRequest) -> xr.Dataset:
    key = keyed.open_key(request)
    scores, trials = keyed.read_both(request, ("reference", "probe"), key, _key_positions(key))
    score_keys, trial_keys = scores.keys, trials.keys
    by_score, by_trial = (np.argsort(keys, kind="stable") for keys in (score_keys, trial_keys))
    score_keys, trial_keys = score_keys[by_score], trial_keys[by_trial]
    unsorted = np.empty_like(by_trial)
    unsorted[by_trial] = np.arange(len(by_trial))
    start, end = (np.searchsorted(score_keys, trial_keys, side) for side in ("left", "right"))
    trials.refuse(
        (start == end)[unsorted],
        f"has no score in {request.paths[0]}",
        "That file may be cut short, or have its ids in another order. For a comparison that "
        "failed, write the score nan.",
    )
    first = np.searchsorted(trial_keys, trial_keys)
    mated = trials.values[by_trial]
    trials.refuse((mated != mated[first])[unsorted], "has two labels", "Keep the right one.")
    # A repeated trial takes its scores in turn, or the one score each time.
    chosen = by_score[np.minimum(start + np.arange(len(first)) - first, end - 1)][unsorted]
    unused = np.ones(len(score_keys), bool)
    unused[chosen] = False
    scores.refuse(
        unused,
        f"has a score but no trial of its own in {key.path}",
        "That file may be cut short. If not, remove the extra scores.",
    )
    columns = {"probe": trials.probe, "reference": trials.reference}
    return pairs.build(pairs.PairColumns(scores.values[chosen], trials.values, columns), request)


def _key_positions(key: Table) -> pairs.Positions:
    if named := keyed.header_positions(key, ["probe", "reference", "mated"]):
        return named
    if key.width != 3:
        raise wrong_width(key, "enrol test target")
    first, last = (sum(pairs.mark(cell) is not None for cell in cells_at(key, at)) for at in (0, 2))
    if not first and not last:
        raise problem(
            key.path,
            key.rows[0].line,
            "no column holds labels such as target and nontarget. The scores come first, and "
            "--key names the trials.",
        )
    if first > last:
        return {"mated": 0, "reference": 1, "probe": 2}
    return {"reference": 0, "probe": 1, "mated": 2}
