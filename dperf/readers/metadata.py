"""Joining a table of attributes, such as demographic groups, to the probes or their subjects."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from dperf.errors import DperfError
from dperf.messages import readers as messages
from dperf.messages.tables import listed, quoted
from dperf.scores import ids
from dperf.tables.roles import assign_roles, attribute_name
from dperf.tables.table import read_table
from dperf.tables.vocabulary import ALL_COLUMN_NAMES


def with_attributes(scores: xr.Dataset, path: Path) -> xr.Dataset:
    """The scores with the table's columns as attributes. An id that it lacks gets ""."""
    table = read_table(path, texts=ALL_COLUMN_NAMES).drop_duplicates()
    id_name, id_column = _join_key(scores, list(table.columns), path)
    table_ids = pd.Index(table.pop(id_column))
    if table_ids.has_duplicates:
        row = int(table_ids.duplicated().argmax())
        repeated = quoted(table_ids[row])
        raise DperfError(
            messages.CONFLICTING_ATTRIBUTES(path=path, line=table.index[row], id=repeated)
        )
    score_ids = ids.as_text(ids.column(scores, id_name).labels)
    rows = table_ids.get_indexer(pd.Index(score_ids))
    if (rows < 0).all():
        raise DperfError(messages.ATTRIBUTES_OF_OTHERS(path=path, id=quoted(score_ids[0])))
    for column in table.columns:
        name = attribute_name(column)
        if name:
            values = np.array([*table[column], ""], object)  # Row -1, for no row, is the "".
            scores = ids.with_column(scores, name, by=id_name, labels=values[rows])
    return scores


def _join_key(scores: xr.Dataset, columns: list[str], path: Path) -> tuple[str, str]:
    """The id to join by, as the scores name it and as the table does. Probes come first."""
    roles = assign_roles(columns, ["probe_subject", "subject", "probe"], {}, path)
    candidates = {
        "probe": roles.get("probe"),
        "probe_subject": roles.get("subject") or roles.get("probe_subject"),
    }
    for id_name, column in candidates.items():
        if column is not None and ids.has_column(scores, id_name):
            return id_name, column
    raise DperfError(messages.ATTRIBUTES_WITHOUT_IDS(path=path, columns=listed(columns)))
