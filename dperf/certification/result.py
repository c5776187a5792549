"""The findings of all parts as one verdict, in a Dataset with a row for each requirement."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import xarray as xr

from dperf.certification.census import COUNTED
from dperf.certification.crew import Crew
from dperf.certification.evidence import Evidence
from dperf.certification.findings import WORST_FIRST, Finding, joint_verdict
from dperf.certification.plan import CREW, CertificationPlan, Requirement
from dperf.fields import FIELDS
from dperf.logs import DecisionLog, LogRate
from dperf.logs.times import period
from dperf.messages import Note
from dperf.messages import certification as messages
from dperf.results import Record, make_result

ANALYSIS = "certify"


def certification_result(
    plan: CertificationPlan,
    findings: Mapping[Evidence, Finding],
    crew: Crew,
    counts: Mapping[LogRate, list[float]],
    log: DecisionLog,
) -> xr.Dataset:
    """The requirements' rows come first, then the crew's, and then those of groups and species."""
    rows: dict[str, Record] = {}
    part_rows: dict[str, Record] = {}
    notes: list[Note] = []
    for requirement in plan.requirements:
        own = {part: each for part, each in findings.items() if part.requirement is requirement}
        rows[requirement.name] = _requirement_row(own)
        for part, finding in own.items():
            if part.label != requirement.name:
                part_rows[part.label] = _row(finding, part) | {"part_of": requirement.name}
        notes += _notes(requirement, own)

    crew_finding = crew.finding()
    if crew_finding:
        rows[CREW] = _row(crew_finding, None)
        notes += [messages.OF_ROW(row=CREW, note=note) for note in crew_finding.notes]

    all_rows = [*rows.values(), *part_rows.values()]
    names = [name for name in FIELDS[ANALYSIS] if name in all_rows[0]]
    fields: dict[str, Any] = {name: [row[name] for row in all_rows] for name in names}
    fields |= _crew_fields(crew)
    fields["mated_count"] = counts["fnmr"]
    fields["non_mated_count"] = counts["fmr"]
    fields["attack_count"] = counts["iapar"]
    coords = {
        "requirement": [*rows, *part_rows],
        "crew_group": [f"{each.attribute}: {each.group}" for each in crew.groups],
        "counted": list(COUNTED),
    }
    settings = {
        "verdict": joint_verdict(row["verdict"] for row in rows.values()),
        "stop": plan.stop,
        "threshold": log.threshold,
        "crew_size": crew.people,
        "crew_instances": crew.instances,
        "period": period(log),
        "rows_selected": any(each.reading and each.reading.where for each in log.origins),
        "plan": json.dumps(plan.table),  # as text, which any store can keep
    }
    return make_result(
        ANALYSIS,
        {name: _variable(FIELDS[ANALYSIS][name].dims, values) for name, values in fields.items()},
        {name: _variable((name,), labels) for name, labels in coords.items()},
        settings=settings,
        notes=[*notes, *log.notes],
    )


def _variable(dims: tuple[str, ...], values: list[Any]) -> xr.Variable:  # type: ignore[type-arg, unused-ignore]
    """Without `fastpath`, xarray imports Dask to see whether the values are lazy. That is slow."""
    return xr.Variable(dims, np.asarray(values), fastpath=True)


def _requirement_row(findings: Mapping[Evidence, Finding]) -> Record:
    """That of its worst part, with the most people that any open part still needs."""

    def badness(part: Evidence) -> tuple[int, float]:
        finding = findings[part]
        bound = math.inf if math.isnan(finding.bound) else finding.bound
        return -WORST_FIRST.index(finding.verdict), bound

    worst = max(findings, key=badness)
    finding = findings[worst]
    if finding.verdict == "continue":
        known = [each.more_people for each in findings.values() if each.more_people > 0]
        finding = replace(finding, more_people=max(known, default=math.nan))
    return _row(finding, worst)


def _row(finding: Finding, part: Evidence | None) -> Record:
    """The crew's row has no `part`."""
    row = {
        "error": "",
        "limit": math.nan,
        "confidence": math.nan,
        "sides": math.nan,
        "trial": "",
        "attribute": "",
        "group": "",
        "species": "",
        "part_of": "",
    }
    if part is not None:
        row |= {
            "error": part.requirement.error,
            "limit": part.requirement.limit,
            "confidence": part.requirement.confidence,
            "sides": part.requirement.sides,
            "trial": part.counts.of if len(part.counts) else "",
            "attribute": part.attribute,
            "group": part.group,
            "species": part.species,
        }
    figures = asdict(replace(finding, notes=()))
    del figures["notes"]
    return figures | row


def _notes(requirement: Requirement, findings: Mapping[Evidence, Finding]) -> list[Note]:
    """Each part's notes under its label. A note that all parts share is said once."""
    labels_by_note: dict[Note, list[str]] = {}
    for part, finding in findings.items():
        for note in finding.notes:
            labels_by_note.setdefault(note, []).append(part.label)
    return [
        messages.OF_ROW(
            row=requirement.name if len(labels) == len(findings) else "; ".join(labels), note=note
        )
        for note, labels in labels_by_note.items()
    ]


def _crew_fields(crew: Crew) -> dict[str, list[Any]]:
    quotas = [each.quota for each in crew.groups]
    verdicts = ["continue" if each.misses_quota else "pass" for each in crew.groups]
    return {
        "crew_attribute": [each.attribute for each in crew.groups],
        "crew_people": [each.people for each in crew.groups],
        "crew_share": [each.share for each in crew.groups],
        "quota_least": [quota.least if quota else math.nan for quota in quotas],
        "quota_most": [quota.most if quota else math.nan for quota in quotas],
        "quota_verdict": [
            verdict if quota else "" for verdict, quota in zip(verdicts, quotas, strict=True)
        ],
    }
