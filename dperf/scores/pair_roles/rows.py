"""Whether each row is mated, non-mated or set aside, from all that the columns say of it."""

from dataclasses import dataclass

import numpy as np

from dperf._typing import BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import roles as messages
from dperf.messages import scores as score_messages
from dperf.scores.chunks import NumpyOrDask
from dperf.scores.ids import Coded
from dperf.scores.pair_roles.classes import ATTACK, UNSTATED
from dperf.scores.pair_roles.columns import of_each_row
from dperf.scores.roles import OUTCOMES, SetAside
from dperf.scores.rowwise import by_rows


@dataclass(frozen=True)
class RowMeanings:
    """What the columns say of each row. Each is None if no column says."""

    stated: NumpyOrDask | None
    same_person: NumpyOrDask | None
    same_instance: NumpyOrDask | None
    failure_kind: NumpyOrDask | None

    def fields(self, species: Coded | None) -> dict[str, NumpyOrDask]:
        """`mated` and, if any row may be neither mated nor non-mated, `set_aside`."""
        if species is None and self.same_instance is None and self.failure_kind is None:
            return {"mated": by_rows(_mated, self.stated, self.same_person, None, dtype=bool)}
        arrays = (self.stated, self.same_person, self.same_instance, self.failure_kind)
        set_aside = by_rows(_set_aside, *arrays, dtype=np.int8)
        mated = by_rows(_mated, self.stated, self.same_person, set_aside, dtype=bool)
        if species is not None and self.same_person is not None:
            is_untargeted = self._is_untargeted(set_aside == SetAside.ATTACK, species)
            set_aside = np.where(is_untargeted, np.int8(SetAside.UNTARGETED_ATTACK), set_aside)
        return {"mated": mated, "set_aside": set_aside}

    def _is_untargeted(self, is_attack: NumpyOrDask, species: Coded) -> NumpyOrDask:
        """The attacks on other references than the one imitated, which would dilute IAPAR.

        If no attack of a species has its reference's subject, then its probe's subject is the
        attacker and not the person imitated, and all count.
        """
        on_target: NumpyOrDask = self.same_person
        if self.same_instance is not None:
            on_target = on_target & (self.same_instance != 0)
        names_its_target = np.zeros(len(species.labels), bool)
        names_its_target[np.asarray(species.codes[is_attack & on_target])] = True
        return is_attack & np.logical_not(on_target) & of_each_row(species, names_its_target, bool)


def _set_aside(
    stated: IntArray | None,
    same_person: BoolArray | None,
    same_instance: IntArray | None,
    failure_kind: IntArray | None,
) -> IntArray:
    one_person = np.asarray(stated == 1 if same_person is None else same_person)
    reasons = np.zeros(len(one_person), np.int8)
    if same_instance is not None:
        reasons[one_person & (same_instance != 1)] = SetAside.OTHER_INSTANCE
    if stated is not None:
        reasons[stated == ATTACK] = SetAside.ATTACK
    if failure_kind is not None:
        reasons[failure_kind == OUTCOMES.index("fte")] = SetAside.FAILURE_TO_ENROL
    if same_instance is not None and (same_instance[reasons == SetAside.OTHER_INSTANCE] < 0).any():
        raise DperfError(messages.INSTANCE_MISSING())
    return reasons


def _mated(
    stated: IntArray | None, same_person: BoolArray | None, set_aside: IntArray | None
) -> BoolArray:
    """Whether each pair is mated. What the table states must agree with its subjects."""
    counts = True if set_aside is None else set_aside == 0
    if same_person is None:
        if np.any((stated == UNSTATED) & counts):
            raise DperfError(score_messages.MATES_UNKNOWN())
        return np.asarray((stated == 1) & counts)
    if stated is not None:
        contradictions = np.count_nonzero((stated != same_person) & (stated != UNSTATED) & counts)
        if contradictions:
            raise DperfError(score_messages.MATED_CONTRADICTS_SUBJECTS(count=contradictions))
    return same_person if set_aside is None else same_person & counts
