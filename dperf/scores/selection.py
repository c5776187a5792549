"""`where` on scores that have been read already, as those of a store or a matrix have."""

import numpy as np
import xarray as xr

from dperf.scores import attributes, ids
from dperf.tables.reading import Reading
from dperf.tables.where import RowFilter


def chosen_rows(scores: xr.Dataset, row_filter: RowFilter) -> xr.Dataset:
    """The probes, or the pairs, whose ids and attributes have the values that were asked for."""
    if not row_filter:
        return scores
    names = attributes.attribute_names(scores)
    if "mated" in scores:
        names.append("mated")
    # A column that has a role is also known by the name that it had in its file.
    role_of = {name: role for role, name in Reading.of(scores.attrs).roles.items() if role in names}
    known = role_of | {name: name for name in names}

    conditions = []
    for name, spelling in row_filter.columns_among(known).items():
        codes, labels = ids.column(scores, known[spelling])
        conditions.append(row_filter.keeps(name, labels)[np.asarray(codes)])
    is_kept = row_filter.all_of(conditions)
    row_filter.finish()
    return attributes.select(scores, np.flatnonzero(is_kept))
