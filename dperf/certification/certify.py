"""`certify`: logs and a plan in, one verdict out."""

import io
import os
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

import xarray as xr

from dperf._files import split_sheet
from dperf.certification.census import census
from dperf.certification.completeness import completed
from dperf.certification.crew import Roster
from dperf.certification.evidence import gather
from dperf.certification.fixed import fixed_finding
from dperf.certification.groups import CrewTable, GroupFinder, read_crew
from dperf.certification.plan import CertificationPlan, PlanSource, read_plan
from dperf.certification.result import certification_result
from dperf.certification.subjects import Instances
from dperf.errors import DperfError
from dperf.logs import LogOrScores, read_logs
from dperf.logs.sources import columns_of_each, listed_sources
from dperf.messages import certification as messages
from dperf.tables.where import Where


def certify(
    logs: "LogOrScores | Sequence[LogOrScores] | None" = None,
    *,
    plan: PlanSource,
    threshold: float | None = None,
    crew: CrewTable | None = None,
    where: Where | None = None,
    columns: Mapping[str, str] | None = None,
) -> xr.Dataset:
    """Judge a device on every requirement of a plan.

    The device passes if every requirement does, in every group and species, and the crew meets
    the plan's rules. It fails if any requirement fails. Otherwise the verdict is "continue": a
    requirement, group or species without data never passes.

    Args:
        logs: Logs of decisions and scores, in any mix: files, sheets ("book.xlsx#Attacks"),
            DataFrames or loaded scores. One id is one person in all of them. Without any, the
            result is the size of the test, as `dperf.size_test` gives it.
        plan: A TOML file, the same keys as a dict, or the name of a preset: "common-criteria",
            "nist-800-63b" or "fido-example". docs/certification.md lists the keys.
        threshold: The device's threshold, which turns scores into decisions.
        crew: A table with a `subject` column and people's attributes, if the logs lack them.
        where: Keeps the rows in which these columns have these values, such as {"device": "a"}.
        columns: The tables' own names for some roles, such as {"subject": "Badge"}. Each applies
            to the logs that have that column, and `subject` to the crew's table too.

    Returns:
        A Dataset whose `attrs["verdict"]` is "pass", "fail" or "continue". Along `requirement` it
        has each one's `rate`, `bound`, `limit` and `verdict`. A requirement that is judged by
        group or by species shows its worst, and each of those follows as a row of its own.

    Raises:
        DperfError: If the plan has an unknown key or an impossible limit, if it names a column
            that no table has, or if a log cannot be read.

    Example:
        >>> import dperf, pandas as pd
        >>> log = pd.DataFrame({"subject": range(174), "error": [1] * 5 + [0] * 169})
        >>> frr = {"error": "fnmr", "limit": 0.05, "method": "normal", "sides": 2}
        >>> result = dperf.certify(log, plan={"confidence": 0.8, "requirements": {"frr": frr}})
        >>> result.attrs["verdict"], round(float(result["bound"].sel(requirement="frr")), 3)
        ('pass', 0.045)
    """
    checked_plan = read_plan(plan)
    if logs is None:
        from dperf.certification.sizing import size_test  # slow to import

        return size_test(plan)
    crew_table = None
    if crew is not None:
        *of_logs, of_crew = columns_of_each([*listed_sources(logs), crew], columns)
        crew_table = read_crew(crew, of_crew.get("subject"))
        columns = {role: name for own in of_logs for role, name in own.items()}
    refuse_repeated_files(logs)
    log = read_logs(logs, threshold=threshold, where=where, columns=columns)
    finder = GroupFinder(log, crew_table)
    _require_columns(checked_plan, finder)

    instances = Instances(log)
    roster = Roster(checked_plan, log, finder, instances)
    counts = census(log, instances)

    parts = gather(checked_plan, log, finder)
    if checked_plan.stop == "early":
        from dperf.certification.early import early_findings  # slow to import

        findings, tested_crew = early_findings(checked_plan, parts, roster)
    else:
        findings = [fixed_finding(checked_plan, part) for part in parts]
        tested_crew = roster.crew()
    by_part = {
        part: completed(finding, part, checked_plan, tested_crew)
        for part, finding in zip(parts, findings, strict=True)
    }
    return certification_result(checked_plan, by_part, tested_crew, counts, log)


def refuse_repeated_files(logs: object) -> None:
    """A log that is given twice, or with a later export of itself, would count twice."""
    sources = logs if isinstance(logs, list | tuple) else []
    paths = [Path(each).expanduser() for each in sources if isinstance(each, str | os.PathLike)]
    tables = [(path, split_sheet(path)) for path in paths if split_sheet(path).file.is_file()]
    tables.sort(key=lambda each: each[1].file.stat().st_size)
    for (first, shorter), (second, longer) in combinations(tables, 2):
        if shorter.sheet == longer.sheet and _begins_with(longer.file, shorter.file):
            raise DperfError(messages.SAME_LOG_TWICE(first=first, second=second))


def _begins_with(file: Path, beginning: Path) -> bool:
    """Whether a file begins with all of another, which has more than a header."""
    line_ends = 0
    with file.open("rb") as whole, beginning.open("rb") as part:
        for block in iter(lambda: part.read(io.DEFAULT_BUFFER_SIZE), b""):
            if whole.read(len(block)) != block:
                return False
            line_ends += block.count(b"\n")
    return line_ends > 1


def _require_columns(plan: CertificationPlan, finder: GroupFinder) -> None:
    for requirement in plan.requirements:
        for attribute in requirement.by:
            finder.require(attribute, f"requirements.{requirement.name}.by")
    for quota in plan.crew.quotas:
        finder.require(quota.attribute, f"crew.quotas.{quota.attribute}")
