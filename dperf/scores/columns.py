"""New text columns made from those that the scores already have."""

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray
from dperf.scores import ids


def relabelled(column: ids.Coded, labels: AnyArray) -> ids.Coded:
    """The column with a new label, which may repeat, in the place of each old one."""
    table, distinct = pd.factorize(labels)
    take, codes = table.astype(np.int32).take, column.codes
    lazy = isinstance(codes, da.Array)
    new = codes.map_blocks(take, meta=np.empty(0, np.int32)) if lazy else take(codes)
    return ids.Coded(new, np.asarray(distinct, dtype=object))


def with_column(scores: xr.Dataset, name: str, *, by: str, labels: AnyArray) -> xr.Dataset:
    """Add an attribute that has one of `labels` for each label of the column `by`."""
    column = relabelled(ids.column(scores, by), labels)
    if scores.attrs["layout"] != "pairs":
        return scores.assign_coords({name: ("probe", column.labels[column.codes])})
    variables = ids.coded_variables(name, column)
    return scores.drop_vars(list(variables), errors="ignore").assign_coords(variables)
