"""Notices a table of pairs that holds several matchers, one below the other.

Such a table has every pair once for each value of some column. Pooling them would give the rates of
no matcher at all. `marked` notes the column when the table is read, and an analysis then refuses
the scores unless it measures by that column, or only one of its values is left.
"""

from collections.abc import Iterable, Mapping

import dask.array as da
import numpy as np
import xarray as xr

from dperf.errors import DperfError
from dperf.messages import roles as messages
from dperf.messages.tables import listed
from dperf.scores import ids
from dperf.tables.reading import Reading
from dperf.tables.repeats import repeats_for_each
from dperf.tables.roles import columns_named_for

ATTRIBUTE = "repeated_for"
# Columns with these roles tell the samples or the attempts of one matcher apart.
_ROLES_THAT_MAY_REPEAT = (
    *("probe_instance", "reference_instance", "instance", "sample"),
    *("probe_session", "reference_session", "session", "time", "transaction", "attempt"),
    *("class", "species", "outcome", "rank"),
)
_MAX_MATCHERS = 200
_MAX_SETTINGS = 6  # among the first rows
_MAX_SETTING_LENGTH = 5  # in characters: a measurement, such as a quality, has more
_SAMPLED_IDS = 200  # of each column of ids: the check reads only the pairs among them
_MIN_PAIRS = 9


def may_be_a_setting(first_cells: Iterable[str]) -> bool:
    """Whether a column with fractions could tell matchers apart, as margins of 0.3 and 0.5 do."""
    distinct = set(first_cells)
    return len(distinct) <= _MAX_SETTINGS and max(map(len, distinct)) <= _MAX_SETTING_LENGTH


def marked(scores: xr.Dataset, settings: Mapping[str, ids.Coded]) -> xr.Dataset:
    """Scores in the `pairs` layout, with the column for which they repeat, if any, in the attrs.

    `settings` are columns with fractions. One becomes an attribute only if it is that column.
    """
    with_settings = scores
    for name, column in settings.items():
        with_settings = with_settings.assign_coords(ids.coded_variables(name, column))
    repeated_for = _repeated_for(with_settings)
    if repeated_for is None:
        return scores
    if repeated_for in settings:
        scores = scores.assign_coords(ids.coded_variables(repeated_for, settings[repeated_for]))
    return scores.assign_attrs({ATTRIBUTE: repeated_for})


def _repeated_for(scores: xr.Dataset) -> str | None:
    names = ids.coded_column_names(scores)
    id_names = [name for name in names if name in ids.ID_COLUMNS]
    innocent = {name for role in _ROLES_THAT_MAY_REPEAT for name in columns_named_for(role, names)}
    innocent -= set(columns_named_for("class", names, only_vague=True))
    for columns in Reading.of(scores.attrs).roles.values():  # some got theirs by their cells
        innocent.update(columns.split(" and "))
    suspects = [
        name
        for name in (names if id_names else columns_named_for("matcher", names))
        if name not in (*id_names, *innocent)
        and 1 < len(ids.column(scores, name).labels) <= _MAX_MATCHERS
    ]
    if not suspects:
        return None

    is_sampled = scores["set_aside"].data == 0 if "set_aside" in scores else True
    for name in id_names:
        is_sampled = is_sampled & (ids.column(scores, name).codes < _SAMPLED_IDS)
    rows = slice(None) if is_sampled is True else np.flatnonzero(np.asarray(is_sampled))
    keys = {name: np.asarray(ids.column(scores, name).codes[rows]) for name in id_names}
    keys["mated"] = np.asarray(scores["mated"].data[rows])
    pair = ids.group_numbers(keys)
    pair_count = pair.max(initial=-1) + 1
    if pair_count == len(pair) or (id_names and pair_count < _MIN_PAIRS):
        return None
    matchers = columns_named_for("matcher", suspects)
    people = min((len(np.unique(keys[name])) for name in id_names), default=0)
    for name in suspects:
        codes = np.asarray(ids.column(scores, name).codes[rows])
        if repeats_for_each(pair, codes, names_matchers=name in matchers, people=people):
            return name
    return None


def repeated_values(scores: xr.Dataset) -> list[str]:
    """The values for each of which the pairs are repeated, if there are still several."""
    name = scores.attrs.get(ATTRIBUTE)
    if name is None or not ids.has_column(scores, name):
        return []
    codes, labels = ids.column(scores, name)
    in_use = np.asarray(da.unique(codes) if isinstance(codes, da.Array) else np.unique(codes))
    return labels[in_use].tolist() if len(in_use) > 1 else []


def refuse_repeats(scores: xr.Dataset) -> None:
    """Refuse scores that seem to be those of several matchers."""
    values = repeated_values(scores)
    if values:
        name = scores.attrs[ATTRIBUTE]
        raise DperfError(
            messages.REPEATED_FOR_EACH(name=name, values=listed(values), first=values[0])
        )


def split(scores: xr.Dataset) -> dict[str, xr.Dataset]:
    """The scores of each value for which the pairs are repeated; none if they are not."""
    parts = {}
    for value in repeated_values(scores):
        codes, labels = ids.column(scores, scores.attrs[ATTRIBUTE])
        rows = np.flatnonzero((labels == value)[np.asarray(codes)])
        parts[value] = pooled(scores.isel(pair=rows))
    return parts


def pooled(scores: xr.Dataset, *, by: str | None = None) -> xr.Dataset:
    """The scores, no longer refused for repeats; with `by`, only if that column causes them."""
    name = scores.attrs.get(ATTRIBUTE)
    if name is None or (by is not None and by.strip().lower() != name):
        return scores
    scores = scores.copy()
    del scores.attrs[ATTRIBUTE]
    return scores
