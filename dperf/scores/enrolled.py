"""The gallery that candidate lists were drawn from: who was enrolled, or only how many.

Ten million ids as Python strings would take a gigabyte, so each becomes a 64-bit *key*. A whole
number is its own key, and any other id is hashed. In a gallery of that size, two ids share a key
about three times in a million, which would make it one person smaller.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from dperf._typing import AnyArray, BoolArray, IntArray
from dperf._validation import whole_number
from dperf.errors import DperfError
from dperf.messages import candidates as messages
from dperf.messages.tables import quoted
from dperf.scores.ids import as_text
from dperf.tables.vocabulary import MISSING_WORDS

EnrolledIds: TypeAlias = int | Iterable[str | int]

NOBODY = -1  # the key of a missing id, and FAISS's index for no candidate
_IDS_AT_ONCE = 2**18  # as Python strings
# 7 and 7.0 are one id, as pandas writes the latter beside a gap. 007 is another.
_WHOLE_NUMBER = r"^-?(0|[1-9]\d{0,17})(\.0*)?$"


def id_keys(ids: AnyArray) -> IntArray:
    """The key of each id, which is `NOBODY` for a missing one.

    >>> id_keys(np.array(["7", "7.0", "", "NA"])).tolist()
    [7, 7, -1, -1]
    """
    if ids.dtype.kind in "iu":
        return ids.astype(np.int64, copy=False)
    keys = np.empty(len(ids), np.int64)
    for start in range(0, len(ids), _IDS_AT_ONCE):
        some = slice(start, start + _IDS_AT_ONCE)
        keys[some] = _text_keys(as_text(ids[some]))
    return keys


def _text_keys(texts: AnyArray) -> IntArray:
    import pyarrow as pa  # slow to import
    import pyarrow.compute as pc

    cells = pa.array(texts, pa.string(), from_pandas=True).fill_null("")
    is_number = np.asarray(pc.match_substring_regex(cells, _WHOLE_NUMBER))
    is_missing = np.asarray(pc.is_in(pc.ascii_lower(cells), pa.array([*MISSING_WORDS, "<na>"])))
    is_name = ~is_number & ~is_missing
    digits = pc.list_element(pc.split_pattern(cells.filter(is_number), "."), 0)
    keys = np.full(len(texts), NOBODY, np.int64)
    keys[is_number] = pc.cast(digits, pa.int64())
    keys[is_name] = pd.util.hash_array(texts[is_name], categorize=False).view(np.int64)
    return keys


def distinct_keys(keys: IntArray) -> IntArray:
    """The keys of somebody, once each and ascending. It needs less memory than `np.unique`."""
    ascending = np.sort(keys)
    is_wanted = ascending != NOBODY
    is_wanted[1:] &= ascending[1:] != ascending[:-1]
    return ascending if is_wanted.all() else ascending[is_wanted]


def find_keys(keys: IntArray, *, among: IntArray) -> IntArray:
    """The position of each key among ascending ones, or -1."""
    if not len(among):
        return np.full(len(keys), -1)
    order = np.argsort(keys)  # sorted keys are found much faster
    positions = np.empty(len(keys), np.int64)
    positions[order] = np.searchsorted(among, keys[order]).clip(max=len(among) - 1)
    return np.where(among[positions] == keys, positions, -1)


@dataclass(frozen=True)
class Enrolled:
    """The people in a gallery.

    Attributes:
        size: How many they are.
        people: Their keys in ascending order, if those are known.
        references: The ascending keys of their references, if lists name those and not people.
        person_of_reference: The key of the person of each of `references`.
    """

    size: int
    people: IntArray | None = None
    references: IntArray | None = None
    person_of_reference: IntArray | None = None

    def __post_init__(self) -> None:
        if self.size < 2:
            raise DperfError(messages.BAD_GALLERY_SIZE(size=self.size))

    @classmethod
    def of(cls, enrolled: "EnrolledIds | Self") -> Self:
        """From the user's number of people, or their ids, which may repeat."""
        if isinstance(enrolled, cls):
            return enrolled
        if isinstance(enrolled, Real):
            return cls(whole_number(enrolled, "enrolled", least=0))
        if isinstance(enrolled, str) or not isinstance(enrolled, Iterable):
            raise DperfError(messages.ENROLLED_NOT_IDS())
        if isinstance(enrolled, range):
            return cls.of_keys(np.arange(enrolled.start, enrolled.stop, enrolled.step))
        ids = np.asarray(enrolled if hasattr(enrolled, "__array__") else pd.Index(list(enrolled)))
        if ids.size not in ids.shape:
            raise DperfError(messages.ENROLLED_NOT_IDS())
        return cls.of_keys(id_keys(ids.ravel()))

    @classmethod
    def of_keys(cls, person: IntArray, reference: IntArray | None = None) -> Self:
        """From the person of each reference, and perhaps the reference's own key."""
        people = distinct_keys(person)
        if reference is None:
            return cls(len(people), people)
        order = np.argsort(reference)
        return cls(len(people), people, reference[order], person[order])

    def has(self, person: IntArray) -> BoolArray | None:
        """Whether each person is enrolled, or None if only the size is known."""
        return None if self.people is None else find_keys(person, among=self.people) >= 0

    def people_named(self, candidates: AnyArray) -> IntArray:
        """The person of each candidate's id. One who is not enrolled is refused."""
        keys = id_keys(candidates)
        if self.references is not None and self.person_of_reference is not None:
            position = find_keys(keys, among=self.references)
            keys = np.where(position >= 0, self.person_of_reference[position], keys)
        is_enrolled = self.has(keys)
        if is_enrolled is not None:
            strangers = candidates[~is_enrolled & (keys != NOBODY)]
            if len(strangers):
                raise DperfError(messages.NOT_ENROLLED(id=quoted(str(strangers[0]))))
        return keys
