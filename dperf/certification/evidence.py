"""The data that each requirement is judged on, cut by group and by species."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dperf._codes import first_occurrences, numbered_together, starts_of_runs, sums, sums_of_runs
from dperf._typing import BoolArray
from dperf.certification.groups import UNKNOWN, GroupFinder, Grouping, named_groups
from dperf.certification.plan import CertificationPlan, RequiredRate, Requirement
from dperf.errors import DperfError
from dperf.logs import NOBODY, Counts, DecisionLog, RowKind, RowOutcome
from dperf.messages import Note
from dperf.messages import certification as messages
from dperf.tables.vocabulary import UNNAMED_SPECIES

EVERYONE = "everyone"
NOT_STATED = "(not stated)"
OTHER_SPECIES = "(further species)"
# A part keeps only the attributes that its counts need, to save memory.
_KEPT_ATTRIBUTES = ("instance", "reference_instance", "session")


@dataclass(frozen=True, eq=False)
class Evidence:
    """One part of a requirement: all its data, or those of one group or species.

    Attributes:
        requirement: What the part must meet.
        log: Its rows, in order of arrival, or their sums if no more is needed. There may be none.
        attribute: What the groups are of, or "".
        group: Its group, or "" for everyone.
        species: Its species of attack, or "".
        obstacle: Why it cannot pass, whatever its rows say.
    """

    requirement: Requirement
    log: DecisionLog
    attribute: str = ""
    group: str = ""
    species: str = ""
    obstacle: Note | None = None

    @cached_property
    def counts(self) -> Counts:
        """The errors and trials of each person, or for FMR of each ordered pair, as they came."""
        return counts_of(self.log, self.requirement.error)

    @property
    def is_of_the_crew(self) -> bool:
        """Schemes make attacks on a few people only, so the crew's rules do not bear on them."""
        return self.requirement.error != "iapar"

    @property
    def label(self) -> str:
        """Such as "frr: age over 50". A requirement of one part has just its own name."""
        words = [self.species] if self.species else []
        if self.group:
            words.append(f"{self.attribute} {self.group}")
        if not words and not self.requirement.by:
            return self.requirement.name
        return f"{self.requirement.name}: {', '.join(words) or EVERYONE}"


def counts_of(log: DecisionLog, error: RequiredRate) -> Counts:
    """The counts behind any rate that a plan can limit."""
    if error == "fta":
        return log.failures_to_acquire()
    if error == "fte":
        return log.failures_to_enrol()
    return log.counts(error)


def gather(plan: CertificationPlan, log: DecisionLog, finder: GroupFinder) -> list[Evidence]:
    """Every part of every requirement, in the plan's order."""
    kept = {name: values for name, values in log.attributes.items() if name in _KEPT_ATTRIBUTES}
    lean_log = replace(log, attributes=kept)
    parts = []
    for requirement in plan.requirements:
        groupings = {
            attribute: _grouping(plan, requirement, attribute, finder)
            for attribute in requirement.by
        }
        for species, rows in _rows_by_species(requirement, log):
            if _needs_only_pair_counts(plan, requirement, log):
                parts.append(Evidence(requirement, _one_row_for_each_pair(lean_log, rows)))
                continue
            whole = Evidence(requirement, lean_log.take(rows), species=species)
            parts.append(whole)
            for attribute, grouping in groupings.items():
                parts += _group_parts(whole, attribute, grouping, rows)
        parts += _missing_species(requirement, parts, lean_log)
    return parts


def _needs_only_pair_counts(
    plan: CertificationPlan, requirement: Requirement, log: DecisionLog
) -> bool:
    is_by_pair = requirement.error == "fmr" and requirement.unit == "person" and not requirement.by
    return is_by_pair and plan.stop == "fixed" and not log.has_transactions


def _one_row_for_each_pair(log: DecisionLog, rows: BoolArray) -> DecisionLog:
    """The counts of some impostor rows. It spares a copy of them, which may be many millions."""
    # A pair's rows mostly come in runs, and to add those up takes no look-up for each row.
    starts = starts_of_runs(log.probe, log.reference, rows)
    is_wanted = rows[starts]
    errors = sums_of_runs(log.errors, starts)[is_wanted]
    attempts = sums_of_runs(log.attempts, starts)[is_wanted]
    starts = starts[is_wanted]
    pair = numbered_together([log.probe[starts], log.reference[starts]])
    return replace(
        log.take(starts[first_occurrences(pair)]),
        errors=sums(pair, errors),
        attempts=sums(pair, attempts),
        one_row_per_attempt=False,
    )


def _grouping(
    plan: CertificationPlan, requirement: Requirement, attribute: str, finder: GroupFinder
) -> Grouping:
    """A group that the plan names, in `groups` or in a quota, is judged even if nobody came."""
    with_quota = [
        quota.group for quota in plan.crew.quotas if quota.attribute == attribute and quota.least
    ]
    grouping = finder.grouping(attribute, requirement.groups or with_quota)
    if grouping.singles_out_people:
        raise DperfError(messages.GROUPS_ARE_PEOPLE(by=attribute, groups=len(grouping.names)))
    return grouping


def _rows_by_species(requirement: Requirement, log: DecisionLog) -> Iterator[tuple[str, BoolArray]]:
    """The rows that bear on a requirement: for each species of attack, or else under ""."""
    rows = _rows_of(log, requirement.error)
    is_attack = log.kind == RowKind.ATTACK
    if requirement.error != "iapar" or not (is_attack.any() or requirement.species):
        yield "", rows
        return
    # A species whose every attack failed to acquire is listed too, and has no data.
    names = list(requirement.species)
    codes = np.full(len(log), UNKNOWN, np.int16)
    if is_attack.any():
        names, codes[is_attack] = named_groups(
            log.attributes["species"][is_attack], "species", names
        )
    for code, name in enumerate(names):
        yield name, rows & (codes == code)
    unnamed = rows & (codes == UNKNOWN)
    if unnamed.any():
        yield NOT_STATED, unnamed


def _rows_of(log: DecisionLog, error: RequiredRate) -> BoolArray:
    if error != "fta" and error != "fte":
        return log.bears_on(error)
    # Impostor rows reuse the genuine captures and enrolments, so they serve only without those.
    rows = log.bears_on("fnmr")
    if not rows.any():
        rows = log.kind != RowKind.ATTACK
    return np.asarray(rows | (log.outcome == RowOutcome.FTE))


def _group_parts(
    whole: Evidence, attribute: str, grouping: Grouping, rows: BoolArray
) -> Iterator[Evidence]:
    """A part for each group, and one for any rows without a group, which cannot pass."""
    of_rows = grouping.of_rows[rows]
    of_references = of_rows
    is_within_groups = whole.requirement.error == "fmr" and whole.requirement.pairs == "within"
    if is_within_groups and grouping.is_personal:
        references = whole.log.reference
        of_references = np.where(references == NOBODY, UNKNOWN, grouping.of_people[references])
    for code, name in enumerate(grouping.names):
        has_probe = of_rows == code
        own_rows = whole.log.take(has_probe & (of_references == code))
        obstacle = None
        if not len(own_rows) and (of_references[has_probe] == UNKNOWN).any():
            obstacle = messages.REFERENCES_WITHOUT_GROUP(by=attribute)
        yield replace(whole, log=own_rows, attribute=attribute, group=name, obstacle=obstacle)

    has_no_group = of_rows == UNKNOWN
    if has_no_group.any():
        yield replace(
            whole,
            log=whole.log.take(has_no_group),
            attribute=attribute,
            group=NOT_STATED,
            obstacle=messages.GROUP_NOT_STATED(by=attribute),
        )


def _missing_species(
    requirement: Requirement, parts: list[Evidence], log: DecisionLog
) -> list[Evidence]:
    """A part without data, if fewer species were tried than the plan asks for."""
    tried = {part.species for part in parts if part.requirement is requirement and len(part.log)}
    if len(tried) > 1:  # attacks of no stated species may be of those that are named
        tried -= {UNNAMED_SPECIES, NOT_STATED}
    if not tried or len(tried) >= requirement.min_species:
        return []
    obstacle = messages.TOO_FEW_SPECIES(found=len(tried), least=requirement.min_species)
    return [Evidence(requirement, log.take(slice(0)), species=OTHER_SPECIES, obstacle=obstacle)]
