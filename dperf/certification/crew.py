"""Who took part, against the plan's least size and quotas."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dperf._typing import BoolArray, IntArray
from dperf.certification.evidence import NOT_STATED
from dperf.certification.findings import Finding
from dperf.certification.groups import UNKNOWN, GroupFinder, Grouping
from dperf.certification.plan import CertificationPlan, CrewRules, Quota
from dperf.certification.subjects import Instances
from dperf.errors import DperfError
from dperf.logs import DecisionLog
from dperf.messages import Note
from dperf.messages import certification as messages
from dperf.tables.vocabulary import normalised

# What a report says of any crew, and the columns that may hold it. No other column is shown
# unless the plan names it, as it might identify people.
DEMOGRAPHICS = {
    "age": ("age", "age_group", "age_band", "age_range"),
    "gender": ("gender", "sex"),
    "ethnicity": ("ethnicity", "ethnic_group", "ethnic_origin", "race"),
    "skin tone": ("skin_tone",),
}
_DECADES = [*(f"{start}-{start + 9}" for start in range(0, 90, 10)), "90+"]
_MAX_PEOPLE_ADDED = 100_000
_SLACK = 1e-9  # so that a share exactly at its quota is not lost to rounding


@dataclass(frozen=True)
class CrewGroup:
    """The people of one group, and its quota if it has one."""

    attribute: str
    group: str
    people: int
    share: float
    quota: Quota | None

    @property
    def misses_quota(self) -> bool:
        return self.quota is not None and not _is_within(self.share, self.quota)


def _is_within(share: ArrayLike, quota: Quota) -> BoolArray:
    shares = np.asarray(share)
    return np.asarray((quota.least - _SLACK <= shares) & (shares <= quota.most + _SLACK))


@dataclass(frozen=True)
class Crew:
    """The people who made genuine attempts or, if nobody did, those of the other logs.

    After an early stop, they are the people whom the test had seen by then.

    Attributes:
        people: How many they are. Somebody who never enrolled is not among them.
        instances: Their fingers or eyes, up to the plan's most for each person.
        groups: Their groups.
        rules: What the plan asks of them.
    """

    people: int
    instances: int
    groups: list[CrewGroup]
    rules: CrewRules

    @property
    def people_short(self) -> int:
        """How many more people, with as many instances as these, reach the plan's least size."""
        instances_each = self.instances / self.people if self.people else 1
        for_instances = math.ceil((self.rules.min_instances - self.instances) / instances_each)
        return max(self.rules.min_people - self.people, for_instances, 0)

    def finding(self) -> Finding | None:
        """The crew's own row, if the plan has rules for it. More people can mend any breach."""
        rules = self.rules
        if not (rules.min_people or rules.min_instances or rules.quotas):
            return None
        breaches = tuple(self._breaches())
        if not breaches:
            return Finding("pass", "", people=self.people)
        return Finding(
            "continue", "", people=self.people, more_people=self._people_to_add(), notes=breaches
        )

    def _breaches(self) -> Iterator[Note]:
        if self.people < self.rules.min_people:
            yield messages.TOO_FEW_PEOPLE(found=self.people, least=self.rules.min_people)
        if self.instances < self.rules.min_instances:
            yield messages.TOO_FEW_INSTANCES(found=self.instances, least=self.rules.min_instances)
        for each in self.groups:
            if each.quota and each.misses_quota:
                yield messages.QUOTA_MISSED(
                    attribute=each.attribute,
                    group=each.group,
                    share=each.share,
                    least=each.quota.least,
                    most=each.quota.most,
                )

    def _people_to_add(self) -> float:
        """The fewest newcomers, each of the right groups, who meet every rule; NaN if none do."""
        sizes = self.people + np.arange(max(self.people_short, 1), _MAX_PEOPLE_ADDED)
        is_feasible = np.ones(len(sizes), bool)
        for attribute in {quota.attribute for quota in self.rules.quotas}:
            people_needed = np.zeros(len(sizes))
            for each in self.groups:
                if each.attribute != attribute:
                    continue
                quota = each.quota or Quota(attribute, each.group, least=0, most=1)
                needed = np.maximum(each.people, np.ceil(quota.least * sizes - _SLACK))
                is_feasible &= needed <= quota.most * sizes + _SLACK
                people_needed += needed
            is_feasible &= people_needed <= sizes
        return float(sizes[is_feasible][0] - self.people) if is_feasible.any() else math.nan


class Roster:
    """Everybody in a log, with the groups that the plan names and the usual demographics.

    People are given as positions in the log's `people`.
    """

    def __init__(
        self, plan: CertificationPlan, log: DecisionLog, finder: GroupFinder, instances: Instances
    ) -> None:
        self._rules = plan.crew
        self._groupings = _groupings(plan, finder)
        counts = instances.of_each_person(next(iter(log.rates), "fnmr"), "probe", "reference")
        self._members = np.flatnonzero(counts)
        self._instances = np.clip(counts, 1, plan.crew.max_instances_each)

    def crew(self, people: IntArray | None = None) -> Crew:
        """These people as a crew; by default, all who belong to it."""
        members = self._members if people is None else people
        groups = []
        for attribute, grouping in self._groupings.items():
            quotas = {
                each.group: each for each in self._rules.quotas if each.attribute == attribute
            }
            if quotas or (grouping.is_personal and not grouping.singles_out_people):
                groups += _crew_groups(attribute, grouping, members, quotas)
        return Crew(len(members), int(self._instances[members].sum()), groups, self._rules)

    def meets_rules(self, arrivals: IntArray) -> BoolArray:
        """After each of these people, whether they and those before them meet the plan's rules."""
        people = np.arange(1, len(arrivals) + 1)
        meets = people >= self._rules.min_people
        meets &= np.cumsum(self._instances[arrivals]) >= self._rules.min_instances
        for quota in self._rules.quotas:
            grouping = self._groupings[quota.attribute]
            is_in_group = grouping.of_people[arrivals] == grouping.names.index(quota.group)
            meets &= _is_within(np.cumsum(is_in_group) / people, quota)
        return meets


def _groupings(plan: CertificationPlan, finder: GroupFinder) -> dict[str, Grouping]:
    named: dict[str, list[str]] = {}
    for quota in plan.crew.quotas:
        named.setdefault(quota.attribute, []).append(quota.group)
    for requirement in plan.requirements:
        for attribute in requirement.by:
            named.setdefault(attribute, list(requirement.groups))
    groupings = {name: finder.grouping(name, groups) for name, groups in named.items()}

    in_plan = set(map(normalised, named))
    for attribute in (name for names in DEMOGRAPHICS.values() for name in names):
        if finder.has(attribute) and normalised(attribute) not in in_plan:
            try:
                groupings[attribute] = finder.grouping(
                    attribute, _DECADES if attribute == "age" else ()
                )
            except DperfError:  # too many groups to list, of an attribute that nobody asked for
                continue
    return groupings


def _crew_groups(
    attribute: str, grouping: Grouping, members: IntArray, quotas: dict[str, Quota]
) -> list[CrewGroup]:
    codes = grouping.of_people[members]
    code_of_name = {name: code for code, name in enumerate(grouping.names)}
    groups = []
    for name, code in (code_of_name | {NOT_STATED: UNKNOWN}).items():
        people = int(np.count_nonzero(codes == code))
        if people or name in quotas:
            share = people / max(len(codes), 1)
            groups.append(CrewGroup(attribute, name, people, share, quotas.get(name)))
    return groups
