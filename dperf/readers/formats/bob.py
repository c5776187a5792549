"""bob's score files: `claimed_id [model] real_id probe_label score`, with no header."""

import xarray as xr

from dperf.readers.formats import pairs
from dperf.readers.request import LoadRequest
from dperf.tables.table import Table, cells_at, wrong_width

LAYOUTS = {
    4: ["reference_subject", "probe_subject", "probe", "score"],
    5: ["reference_subject", "reference", "probe_subject", "probe", "score"],
}


def read(request: LoadRequest) -> xr.Dataset:
    return pairs.build(pairs.collect(pairs.tables(request, _positions), request), request)


def _positions(table: Table, request: LoadRequest) -> pairs.Positions:
    if table.width > 5 and table.header:  # bob's CSV
        return pairs.named_positions(table, request)
    pasted = table.width == 5 and len(table.rows) > 2 and cells_at(table, 3) == cells_at(table, 4)
    if table.width not in LAYOUTS or pasted:
        raise wrong_width(table, "claimed_id [model] real_id probe_label score")
    return {role: at for at, role in enumerate(LAYOUTS[table.width])}
