"""A table of facts about the probes or their subjects, such as demographic groups."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from dperf.errors import DperfError
from dperf.scores import ids
from dperf.scores.ids import with_column
from dperf.tables.names import KNOWN, assign, attribute_name, listed
from dperf.tables.table import read_table
from dperf.tables.text import problem, quoted


def with_attributes(scores: xr.Dataset, path: Path) -> xr.Dataset:
    """Join the table's other columns by its column of subjects, or else of probes."""
    table = read_table(path, texts=KNOWN)
    roles = assign(table.columns, ["probe_subject", "subject", "probe"], {}, path)
    keys = {"probe" if role == "probe" else "probe_subject": name for role, name in roles.items()}
    usable = [key for key in ("probe", "probe_subject") if key in keys]
    if not (key := next((key for key in usable if ids.has_column(scores, key)), None)):
        raise DperfError(
            f"{path} needs a column named subject or probe, with ids that the scores have too. "
            f"Its columns are {listed(table.columns)}."
        )
    table = table.drop_duplicates()
    own = pd.Index(table.pop(keys[key]))
    if own.has_duplicates:
        at = int(own.duplicated().argmax())
        raise problem(path, table.index[at], f"{quoted(own[at])} occurs again, with other values.")
    wanted = ids.as_text(ids.column(scores, key).labels)
    rows = own.get_indexer(pd.Index(wanted))
    if (rows < 0).all():
        raise DperfError(f"{path} has none of the ids in the scores, such as {quoted(wanted[0])}.")
    for column in table.columns:
        if name := attribute_name(column):
            values = np.array([*table[column], ""], object)[rows]
            scores = with_column(scores, name, by=key, labels=values)
    return scores
