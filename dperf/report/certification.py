"""The report of a certification: the verdict and its table, and then what an assessor asks for.

The items are those that the Common Criteria biometric PP-Module's Supporting Document lists.
`certification.html.jinja` prints what `laid_out` returns.
"""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import xarray as xr

from dperf.certification.crew import DEMOGRAPHICS
from dperf.certification.plan import REPORT_ITEMS, CertificationPlan, Requirement, read_plan
from dperf.certification.wording import (
    has_other_method,
    how_to_read,
    judged_rows,
    row_name,
    verdict_summary,
    whole_or_none,
)
from dperf.formatting import MISSING, cell, counted, exact_percent, percent
from dperf.measure.assumptions import ASSUMED_UNEVENNESS, GUARDED_SHARE
from dperf.messages import Note
from dperf.messages import certification as messages
from dperf.messages.message import WITHHELD
from dperf.plotting.inputs import NamedResult
from dperf.report import notes
from dperf.report.answers.rows import TableCell, TableColumn, beside_limit
from dperf.report.opening import AnswerTable
from dperf.results import Record, tables
from dperf.tables.vocabulary import find_name

# The names of the rates, where they count attempts and where they count transactions.
_RATE_NAMES = {
    "fnmr": ("FNMR", "FRR"),
    "fmr": ("FMR", "FAR"),
    "iapar": ("IAPAR", "IAPAR"),
    "fta": ("FTA", "FTA"),
    "fte": ("FTE", "FTE"),
}
_RATE_MEANINGS = {
    "fnmr": "The share of genuine {trials} that were not accepted. One that acquired no sample is "
    "a reject.",
    "fmr": "The share of impostor {trials} that were accepted. Failures to acquire are left out, "
    "as are comparisons between two fingers or eyes of one person.",
    "iapar": "For each species, the share of attack {trials} that were accepted. Failures to "
    "acquire are left out.",
    "fta": "The share of bona fide attempts that gave no decision.",
    "fte": "The share of the people, fingers or eyes tried that never enrolled.",
}
_METHODS = {
    "robust": "a beta quantile that allows for errors which cluster in a few people",
    "normal": "the rate plus a normal quantile times its standard error over {units}, and at least "
    "the rule of 3 on all comparisons",
    "bootstrap": "a percentile of {replicates:,} replicates (seed {seed}) that resample {units} "
    "and then their attempts, and at least the rule of 3 on {units} or their pairs",
}
_COUNT_COLUMNS = {
    "mated_count": "Genuine",
    "non_mated_count": "Impostor",
    "attack_count": "Attack",
}
_COLUMN_MEANINGS = {
    "Rate": "as seen",
    "Mean rate": "over people or pairs",
    "Bound": "on the true rate",
    "Limit": "of the plan",
    "More people": "estimated need",
}
_REQUIRED_DEMOGRAPHICS = ("age", "gender", "ethnicity")


@dataclass(frozen=True)
class AssessorSection:
    """A heading, and then whichever of these it has."""

    heading: str
    paragraphs: Sequence[str] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    table: AnswerTable | None = None
    bullets: Sequence[str] = ()


@dataclass(frozen=True)
class CertificationPages:
    name: str
    verdict: str
    summary: str
    requirements: AnswerTable
    cautions: list[str]
    parts: AnswerTable
    sections: list[AssessorSection]


def laid_out(named: NamedResult) -> CertificationPages:
    """Every text and table of one certification."""
    result = named.result
    plan = read_plan(json.loads(result.attrs["plan"]))
    rows, crew_rows, count_rows = tables(result)
    row_notes = [note for note in named.notes if messages.OF_ROW.matches(note)]
    summary = verdict_summary(result)
    if plan.name:
        summary += f" The plan is “{plan.name}”."
    return CertificationPages(
        name=named.name,
        verdict=result.attrs["verdict"],
        summary=summary,
        requirements=_findings_table([row for row in rows if not row["part_of"]]),
        cautions=[*_about_the_bounds(plan, rows), *how_to_read(rows), *notes.shown(row_notes)],
        parts=_findings_table([row for row in rows if row["part_of"]]),
        sections=[
            _what_was_tested(plan, result),
            _methods(plan, rows),
            _counts(count_rows, [note for note in named.notes if note not in row_notes]),
            _crew(plan, result, crew_rows),
            _after_the_stop(plan, rows),
            _not_supplied(plan, result, crew_rows, count_rows),
        ],
    )


def _about_the_bounds(plan: CertificationPlan, rows: list[Record]) -> Iterator[str]:
    """What the first table cannot be read without. `_methods` has the details."""
    bounded = [each for each in plan.requirements if each.method != "observed"]
    sides = {1: "one-sided", 2: "two-sided"}
    levels = [f"{sides[each.sides]} {exact_percent(each.confidence)}" for each in bounded]
    if levels:
        yield f"A bound is the top of a {' or '.join(dict.fromkeys(levels))} confidence interval."
    if plan.stop == "early" and any(row["verdict"] == "pass" for row in rows):
        yield (
            "Each requirement stops as soon as it can pass, so its bound is usually just under "
            "the limit, however good the device. Its row counts the data up to that stop."
        )


def _table(rows: list[Record], columns: Mapping[str, Callable[[Record], str]]) -> AnswerTable:
    """The columns that say something in some row."""
    cells = {heading: [text_of(row) for row in rows] for heading, text_of in columns.items()}
    shown = {heading: texts for heading, texts in cells.items() if set(texts) - {MISSING}}
    headings = [TableColumn(heading, _COLUMN_MEANINGS.get(heading, "")) for heading in shown]
    by_row = [list(map(TableCell, row)) for row in zip(*shown.values(), strict=True)]
    return AnswerTable("", headings, by_row)


def _count(value: float) -> str:
    return cell("count", whole_or_none(value))


def _bound(row: Record) -> str:
    """An observed rate is held against the limit as it is, and bounds nothing."""
    if row["bound_method"] == "observed":
        return MISSING
    return beside_limit(row["bound"], row["limit"])


def _findings_table(rows: list[Record]) -> AnswerTable:
    def errors(row: Record) -> str:
        return f"{row['errors']:,} of {row['attempts']:,}" if row["attempts"] else MISSING

    is_sequential = any(row["bound_method"] == "sequential" for row in rows)
    rate_heading = "Mean rate" if is_sequential else "Rate"
    columns: dict[str, Callable[[Record], str]] = {
        "Requirement": row_name,
        "Verdict": lambda row: row["verdict"],
        rate_heading: lambda row: beside_limit(row["rate"], row["limit"]),
        "Bound": _bound,
        "Limit": lambda row: exact_percent(row["limit"]) if row["error"] else MISSING,
        "Method": lambda row: row["bound_method"] or MISSING,
        "Robust bound": lambda row: beside_limit(row["robust_bound"], row["limit"]),
        "Errors": errors,
        "People": lambda row: _count(row["people"]),
        "More people": lambda row: _count(row["more_people"] or math.nan),
    }
    if not has_other_method(rows):
        del columns["Robust bound"]
    return _table(rows, columns)


def _supplied(plan: CertificationPlan, result: xr.Dataset) -> dict[str, str]:
    """The plan's items for the report, with what the logs themselves show of them."""
    from_logs = {}
    if "threshold" in result.attrs:
        from_logs["threshold"] = f"{result.attrs['threshold']!r} was applied to the scores"
    if "period" in result.attrs:
        from_logs["period"] = f"the logs run from {result.attrs['period']}"
    if result.attrs["rows_selected"]:
        from_logs["exclusions"] = "a filter kept only some rows of the files"
    items = {}
    for key in REPORT_ITEMS:
        texts = [source[key] for source in (plan.report, from_logs) if key in source]
        if texts:
            items[key] = "; ".join(texts)
    return items


def _what_was_tested(plan: CertificationPlan, result: xr.Dataset) -> AssessorSection:
    supplied = _supplied(plan, result)
    facts = {
        label: supplied.get(key, "Not supplied")
        for key, label in REPORT_ITEMS.items()
        if key != "rationale"
    }
    return AssessorSection("What was tested, and how", facts=facts)


def _methods(plan: CertificationPlan, rows: list[Record]) -> AssessorSection:
    if plan.stop == "fixed":
        design = "The test's size is fixed. A requirement is met if its bound is within its limit."
    else:
        design = (
            "The test may stop early, and its bounds allow for that. A device that is acceptable "
            f"on every requirement fails at most {exact_percent(plan.beta)} of the time."
        )
    paragraphs = [
        f"{design} A requirement that is judged by group or by species must be met in each, and "
        "its row shows the worst. A transaction is accepted if any of its attempts is.",
        "The figures hold for people, devices and conditions like those in the test. This report "
        "claims no conformance with ISO/IEC 19795 or 30107.",
    ]
    facts = {
        requirement.name: " ".join(_method_sentences(requirement, plan, rows))
        for requirement in plan.requirements
    }
    if plan.source:
        facts["Source of the plan"] = plan.source
    facts[REPORT_ITEMS["rationale"]] = plan.report.get("rationale", "Not supplied")
    return AssessorSection("Rates and their bounds", paragraphs, facts)


def _method_sentences(
    requirement: Requirement, plan: CertificationPlan, rows: list[Record]
) -> Iterator[str]:
    own = [row for row in rows if requirement.name in (row["requirement"], row["part_of"])]
    of_transactions = any(row["trial"] == "transactions" for row in own)
    yield f"{_RATE_NAMES[requirement.error][of_transactions]}."
    trials = "transactions" if of_transactions else "attempts"
    yield _RATE_MEANINGS[requirement.error].format(trials=trials)

    method = own[0]["bound_method"]
    level = exact_percent(requirement.confidence)
    bound = f"The one-sided {level} bound"
    if requirement.sides == 2:
        bound = f"The top of the two-sided {level} interval"
    if method == "observed":
        yield "The rate itself is held against the limit."
    elif plan.stop == "early":
        acceptable = exact_percent(requirement.acceptable)
        yield f"{bound} is that of a sequential test, whose acceptable rate is {acceptable}."
    else:
        units = "people" if requirement.unit == "person" else "fingers or eyes"
        how = _METHODS[method].format(units=units, replicates=plan.replicates, seed=plan.seed)
        yield f"{bound} is {how}."
    if method not in ("observed", "normal", "bootstrap"):
        risk = exact_percent(requirement.alpha)
        yield f"By design, a device at the limit passes at most {risk} of the time."
    if requirement.error == "fmr" and method in ("robust", "sequential"):
        yield from _assumption(requirement, plan, "The bound")
    elif requirement.error == "fmr" and has_other_method(own):
        yield from _assumption(requirement, plan, "The robust bound")


def _assumption(requirement: Requirement, plan: CertificationPlan, bound: str) -> Iterator[str]:
    if requirement.assumption == "none":
        yield f"{bound} assumes nothing of how false matches fall on people."
        return
    yield (
        f"{bound} assumes that people differ in their false match rates "
        f"{ASSUMED_UNEVENNESS[requirement.assumption]} (“{requirement.assumption}”)."
    )
    if plan.stop == "fixed":  # a note gives the size of group for a test that stopped early
        yield (
            f"It allows for a group of {exact_percent(GUARDED_SHARE)} of people or more who match "
            "many others."
        )


def _counts(count_rows: list[Record], log_notes: list[Note]) -> AssessorSection:
    def column(name: str) -> Callable[[Record], str]:
        return lambda row: _count(row[name])

    columns = {"": lambda row: row["counted"].capitalize()}
    columns |= {heading: column(name) for name, heading in _COUNT_COLUMNS.items()}
    explanation = (
        "These count all rows of the logs. Templates are the enrolled people, fingers or eyes that "
        "were compared with. Errors are of transactions where there are any. A dash stands where "
        "the logs do not say."
    )
    # A note that names the lab's own columns or files says nothing once those are withheld.
    bullets = [text for text in notes.shown(log_notes) if WITHHELD not in text]
    table = _table(count_rows, columns)
    return AssessorSection("Counts", [explanation], table=table, bullets=bullets)


def _crew(plan: CertificationPlan, result: xr.Dataset, crew_rows: list[Record]) -> AssessorSection:
    def quota(row: Record) -> str:
        if not row["quota_verdict"]:
            return MISSING
        return f"{exact_percent(row['quota_least'])} to {exact_percent(row['quota_most'])}"

    people = result.attrs["crew_size"]
    text = f"The crew is {counted(people, 'person', 'people')}"
    if result.attrs["crew_instances"] > people:
        text += f", with {result.attrs['crew_instances']:,} fingers or eyes that count"
    sentences = [f"{text}."]
    if plan.crew.min_people:
        sentences.append(f"The plan asks for {plan.crew.min_people:,} people.")
    if plan.crew.min_instances:
        sentences.append(f"The plan asks for {plan.crew.min_instances:,} fingers or eyes.")
    columns: dict[str, Callable[[Record], str]] = {
        "Group": lambda row: row["crew_group"],
        "People": lambda row: _count(row["crew_people"]),
        "Share": lambda row: percent(row["crew_share"]),
        "Quota": quota,
        "Verdict": lambda row: row["quota_verdict"] or MISSING,
    }
    return AssessorSection("The crew", [" ".join(sentences)], table=_table(crew_rows, columns))


def _after_the_stop(plan: CertificationPlan, rows: list[Record]) -> AssessorSection:
    heading = "Data after the stop"
    if plan.stop == "fixed":
        return AssessorSection(heading, ["None. A test of fixed size is judged on all its data."])
    stopped = [row for row in judged_rows(rows) if row["stopped_at"] > 0]
    if not stopped:
        return AssessorSection(heading, ["None. No requirement has stopped."])
    columns: dict[str, Callable[[Record], str]] = {
        "Requirement": lambda row: row["requirement"],
        "People at the stop": lambda row: _count(row["stopped_at"]),
        "Later people": lambda row: _count(row["later_people"]),
        "Later attempts": lambda row: _count(row["later_attempts"]),
        "Later errors": lambda row: _count(row["later_errors"]),
    }
    explanation = "A requirement's verdict, rate and bound rest on the data up to its stop."
    return AssessorSection(heading, [explanation], table=_table(stopped, columns))


def _not_supplied(
    plan: CertificationPlan, result: xr.Dataset, crew_rows: list[Record], count_rows: list[Record]
) -> AssessorSection:
    supplied = _supplied(plan, result)
    attributes = {row["crew_attribute"] for row in crew_rows}
    samples = next(row for row in count_rows if row["counted"] == "samples")
    rows = judged_rows(tables(result)[0])
    lacking = {
        "In the plan": [REPORT_ITEMS[key].lower() for key in REPORT_ITEMS if key not in supplied],
        "Of the crew": [
            name
            for name in _REQUIRED_DEMOGRAPHICS
            if not any(find_name(column, attributes) for column in DEMOGRAPHICS[name])
        ],
        "Any data for": [row["requirement"] for row in rows if not row["attempts"]],
    }
    if all(math.isnan(samples[name]) for name in _COUNT_COLUMNS):
        lacking["In the logs"] = ["ids of samples, by which to count them"]
    bullets = [f"{where}: {'; '.join(items)}." for where, items in lacking.items() if items]
    return AssessorSection(
        "Not supplied", [] if bullets else ["Everything was supplied."], bullets=bullets
    )
