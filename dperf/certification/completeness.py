"""What else a verdict needs beside its bound: data at all, and as much as the plan asks for."""

import math
from collections.abc import Iterator
from dataclasses import replace

from dperf.certification.crew import Crew
from dperf.certification.evidence import Evidence
from dperf.certification.findings import Finding
from dperf.certification.fixed import robust_bounds
from dperf.certification.plan import CertificationPlan
from dperf.messages import Note
from dperf.messages import certification as messages

# A fixed test that is not finished fails only if its rate is over the limit at this risk.
RISK_OF_FAILING_UNFINISHED = 0.01
_DATA_OF_RATE = {
    "fnmr": "genuine attempts",
    "fmr": "impostor attempts",
    "iapar": "attacks",
    "fta": "attempts",
    "fte": "enrolments",
}


def completed(finding: Finding, part: Evidence, plan: CertificationPlan, crew: Crew) -> Finding:
    """The finding, held back to "continue" while its part lacks something, and with its notes."""
    requirement = part.requirement
    if not len(part.counts):
        reason = part.obstacle or messages.NO_DATA(data=_DATA_OF_RATE[requirement.error])
        return replace(finding, verdict="continue", notes=(reason,))

    gaps = list(_gaps(part, crew))
    is_unfinished = bool(gaps) or (plan.stop == "fixed" and _waits_for_crew(part, crew))
    if is_unfinished and not _failure_stands(finding, part, plan):
        short_by = _least_people(part, crew) - part.counts.subjects
        if _waits_for_crew(part, crew):
            short_by = max(short_by, crew.people_short)
            gaps = gaps or [messages.WAITS_FOR_CREW()]
        known = [people for people in (short_by, finding.more_people) if people > 0]
        finding = replace(finding, verdict="continue", more_people=max(known, default=math.nan))
    return replace(finding, notes=(*finding.notes, *gaps, *_remarks(finding, part, plan)))


def _waits_for_crew(part: Evidence, crew: Crew) -> bool:
    return part.is_of_the_crew and crew.people_short > 0


def _least_people(part: Evidence, crew: Crew) -> int:
    if part.group or not part.is_of_the_crew:
        return part.requirement.min_people
    return max(part.requirement.min_people, crew.rules.min_people)


def _gaps(part: Evidence, crew: Crew) -> Iterator[Note]:
    if part.obstacle:
        yield part.obstacle
    if part.counts.subjects < _least_people(part, crew):
        yield messages.TOO_FEW_PEOPLE(found=part.counts.subjects, least=_least_people(part, crew))
    trials = int(part.counts.trials.sum())
    if trials < part.requirement.min_attempts:
        least = part.requirement.min_attempts
        yield messages.TOO_FEW_ATTEMPTS(found=trials, trials=part.counts.of, least=least)


def _failure_stands(finding: Finding, part: Evidence, plan: CertificationPlan) -> bool:
    if finding.verdict != "fail":
        return False
    if plan.stop == "early":
        return True
    return robust_bounds(part, RISK_OF_FAILING_UNFINISHED).low > part.requirement.limit


def _remarks(finding: Finding, part: Evidence, plan: CertificationPlan) -> Iterator[Note]:
    requirement = part.requirement
    if finding.bound_method in ("bootstrap", "normal", "observed"):
        yield messages.GUARANTEES_NO_CONFIDENCE(method=finding.bound_method)
        if finding.verdict == "pass" and finding.robust_bound > requirement.limit:
            yield messages.ROBUST_BOUND_OVER_LIMIT(
                bound=finding.robust_bound, limit=requirement.limit
            )
    if plan.stop == "fixed" and finding.verdict == "fail" and finding.rate <= requirement.limit:
        yield messages.NOT_SHOWN_UNDER_LIMIT()
    if requirement.error == "fmr" and requirement.by and requirement.pairs == "within":
        yield messages.PAIRS_WITHIN_GROUPS()
    if requirement.error in ("fta", "fte") and not part.group and not part.counts.errors.any():
        yield messages.NO_FAILURE_LOGGED(rate=requirement.error.upper())
