"""The groups that people and rows belong to, from the logs or from a table of the crew."""

import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.logs import NOBODY, DecisionLog
from dperf.logs.checks import plain_spelling
from dperf.messages import certification as messages
from dperf.messages.tables import listed
from dperf.tables import vocabulary
from dperf.tables.table import read_table

CrewTable: TypeAlias = str | os.PathLike[str] | pd.DataFrame

UNKNOWN = -1  # the code of a person or a row without a group
FEW_GROUPS = 10  # so many may always be named, however small the crew
MAX_SHARE_WITH_SEVERAL = 0.1  # a few birthdays or slips leave an attribute personal
_NUMBER = r"(\d+(?:\.\d+)?)"
_BAND = re.compile(rf"{_NUMBER}\s*(?:(?:-|\N{{EN DASH}}|to)\s*{_NUMBER}|\+)")


@dataclass(frozen=True)
class Grouping:
    """The groups of one attribute. A code is a position in `names`, or UNKNOWN.

    Attributes:
        names: The groups that the plan names, and then any others.
        of_rows: The group of each row's probe.
        of_people: The group of each of the log's people. One with several has none.
        is_personal: Whether hardly anybody has several, as with age and unlike lighting.
    """

    names: list[str]
    of_rows: IntArray
    of_people: IntArray
    is_personal: bool

    @property
    def singles_out_people(self) -> bool:
        """Whether most groups are one person, so that their names may serve as ids."""
        known = self.of_people[self.of_people != UNKNOWN]
        groups = len(np.unique(known))
        return groups > FEW_GROUPS and 2 * groups > len(known)


class GroupFinder:
    """Looks attributes up in the table of the crew, and then in the log."""

    def __init__(self, log: DecisionLog, crew: pd.DataFrame | None) -> None:
        """`crew` is what `read_crew` returns."""
        self._log = log
        self._crew = pd.DataFrame()
        self._untested = pd.DataFrame()  # the people in the table whom no log has
        if crew is not None:
            ids = [plain_spelling(person) for person in log.people]
            if ids and not crew.index.isin(ids).any():
                raise DperfError(messages.CREW_OF_OTHERS(id=log.people[0]))
            self._crew = crew.reindex(ids, fill_value="")
            self._untested = crew[~crew.index.isin(ids)]

    def has(self, attribute: str) -> bool:
        return bool(self._crew_column(attribute) or self._log_column(attribute, "probe"))

    def require(self, attribute: str, place: str) -> None:
        """Refuse an attribute, which the plan names at `place`, unless some column holds it."""
        if not self.has(attribute):
            known = listed([*self._crew.columns, *self._log.attributes]) or "none"
            raise DperfError(messages.NO_SUCH_COLUMN(place=place, name=attribute, known=known))

    def grouping(self, attribute: str, named: Iterable[str] = ()) -> Grouping:
        """The groups of an attribute. A `named` group such as "18-30" takes in those numbers.

        A group in the table of the crew is among them even if none of its people was tested.
        """
        log = self._log
        people, values = self._values(attribute)
        names, codes = named_groups(values, attribute, list(named))

        is_known = (codes != UNKNOWN) & (people != NOBODY)
        of_people = np.full(len(log.people), UNKNOWN, codes.dtype)
        of_people[people[is_known]] = codes[is_known]
        has_several = people[is_known & (codes != of_people[people])]
        of_people[has_several] = UNKNOWN
        with_several = len(np.unique(has_several))
        is_personal = with_several <= MAX_SHARE_WITH_SEVERAL * np.count_nonzero(
            of_people != UNKNOWN
        )

        of_rows = of_people[log.probe]
        if not self._crew_column(attribute):
            own = codes[: len(log)]
            of_rows = np.where(own == UNKNOWN, of_rows, own)
        return Grouping(names, of_rows, of_people, is_personal=bool(is_personal))

    def _values(self, attribute: str) -> tuple[IntArray, pd.Categorical]:
        """People and their values: the crew's, or else each row's probe and then its reference."""
        log = self._log
        in_crew = self._crew_column(attribute)
        if in_crew:
            people = np.append(np.arange(len(log.people)), np.full(len(self._untested), NOBODY))
            return people, pd.Categorical([*self._crew[in_crew], *self._untested[in_crew]])
        of_probes = log.attributes[self._log_column(attribute, "probe") or attribute]
        on_reference = self._log_column(attribute, "reference")
        if on_reference is None:
            return log.probe, of_probes
        both = pd.api.types.union_categoricals([of_probes, log.attributes[on_reference]])
        return np.concatenate([log.probe, log.reference]), both

    def _crew_column(self, attribute: str) -> str | None:
        return vocabulary.find_name(attribute, self._crew.columns)

    def _log_column(self, attribute: str, side: str) -> str | None:
        names = vocabulary.on_side(side, [attribute])
        if side == "probe":
            names = (attribute, *names)
        found = (vocabulary.find_name(name, self._log.attributes) for name in names)
        return next(filter(None, found), None)


def read_crew(source: CrewTable, subject: str | None = None) -> pd.DataFrame:
    """A table of people's attributes as text, indexed by the plain spelling of their ids.

    `subject` is the user's own name for the column of ids.
    """
    if isinstance(source, pd.DataFrame):
        table = source.reset_index(drop=source.index.name is None).rename(columns=str)
        table = table.astype(object).where(table.notna(), "").astype(str)
    else:
        id_names = [subject] if subject else vocabulary.LOG_SUBJECT_NAMES["subject"]
        table = read_table(source, texts=id_names)
    if subject:
        id_column = vocabulary.find_name(subject, table.columns)
    else:
        id_column = vocabulary.log_subject_columns(table.columns).get("subject")
    if id_column is None:
        raise DperfError(messages.CREW_WITHOUT_IDS(found=listed(table.columns)))
    table[id_column] = table[id_column].map(plain_spelling)
    table = table[table[id_column] != ""].drop_duplicates().set_index(id_column)
    if table.index.has_duplicates:
        raise DperfError(messages.CREW_CONFLICT(id=table.index[table.index.duplicated()][0]))
    return table


def named_groups(
    values: pd.Categorical, attribute: str, named: list[str]
) -> tuple[list[str], IntArray]:
    """The names of the groups, those `named` first, and the code of each value."""
    from dperf.scores.attributes import grouped  # slow to import

    labels = [_group_of(str(label), named) for label in values.categories]
    label_codes, distinct = pd.factorize(np.array([*labels, ""], object))  # "" is for code -1
    used = np.unique(label_codes[np.unique(values.codes)])
    used = used[distinct[used] != ""]
    if not len(used):
        return named, np.full(len(values), UNKNOWN, np.int16)

    group_of_used, found = grouped(np.arange(len(used)), distinct[used], attribute)
    names = list(dict.fromkeys([*named, *found]))
    code_of_label = np.full(len(distinct), UNKNOWN, np.int16)
    code_of_label[used] = [names.index(found[group]) for group in group_of_used]
    return names, code_of_label[label_codes][values.codes]


def _group_of(label: str, named: list[str]) -> str:
    """The named group that a cell spells or falls in, or else the cell. It is "" if missing."""
    text = label.strip()
    if text in named:
        return text
    for name in named:
        if plain_spelling(name) == plain_spelling(text) or _is_in_band(text, name):
            return name
    return "" if text.lower() in vocabulary.MISSING_WORDS else text


def _is_in_band(text: str, name: str) -> bool:
    """Whether `name` is a band such as "18-30" or "51+", and `text` a number within it."""
    band = _BAND.fullmatch(name.strip())
    if band is None or not re.fullmatch(_NUMBER, text):
        return False
    return float(band[1]) <= float(text) <= float(band[2] or math.inf)
