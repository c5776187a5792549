"""What a verdict says about itself."""

from typing import Any

from dperf.formatting import cell, counted
from dperf.sequential.design import Design
from dperf.sequential.log import Visits
from dperf.sequential.methods.effective_size import assumed_unevenness

FIRST_VISITS = (
    "Only the first visit of each person or pair is evidence ({}). If those rows belong to the "
    "first visit, put them beside it."
)
UNEQUAL = (
    "each error bought at most one more attempt, or everyone was planned the same number, or worse "
    "people did not make fewer."
)


def left_out(later: Visits) -> str:
    """What the visits that a test does not use hold, if there are any."""
    visits, (errors, attempts) = len(later.unit), (int(each.sum()) for each in later.outcomes[:2])
    return (
        f"left out: {counted(visits, 'later visit')}, with {counted(errors, 'error')} "
        f"in {counted(attempts, 'attempt')}"
    ) * bool(visits)


def assumption(design: Design, error: str, tested: str = "") -> str:
    """What the stated risks rest on."""
    if tested != "unequal attempts":
        return _of_people(design, error)
    people = _of_people(design, error)
    if people.startswith("none"):
        return f"unequal attempts: people arrive at random, and {UNEQUAL}"
    return f"{people} Also, {UNEQUAL}"


def _of_people(design: Design, error: str) -> str:
    if design.test == "beta-binomial":
        independent = "people" if error == "fnmr" else "pairs, even those that share a person,"
        return (
            f"beta-binomial: {independent} are independent and their rates follow a beta "
            "distribution. Real data can break this, and then bad devices pass too often."
        )
    if error == "fnmr" and design.test == "lan-demets":
        return "normal: people arrive at random, and enough of them for a normal approximation."
    if error == "fnmr":
        return "none: the risks hold for any population from which people arrive at random."
    if design.assumption == "none":
        return "none: only pairs with no person in common count, so any population will do."
    spread = assumed_unevenness(design.assumption, design.limit) ** 0.5
    return (
        f"{design.assumption}: people's own false match rates have a standard deviation of about "
        f"{spread:.1f} times their mean, or the log shows more. A rare group that matches many "
        "others and has not yet appeared would break this."
    )


def decision_notes(
    design: Design,
    *,
    tested: str = "",
    truncated_as: str = "",
    left_out: str = "",
    waiting: bool = False,
) -> tuple[str, ...]:
    if_planned = "If their number was set before their outcomes, --protocol planned is quicker."
    notes = {
        "The device had not passed by the maximum size, so it fails. That keeps the risk of a "
        "wrong pass, but an acceptable device fails this way more often than beta.": truncated_as
        == "fail",
        "The last look is over, and the unequal attempts left it without a verdict. More people "
        "will not change that.": truncated_as == "continue",
        f"Attempts differ, so the first attempts are tested. {if_planned}": (
            tested == "first attempts" and design.protocol == "unknown"
        ),
        "Attempts differ and the counts do not say why, so the test allows for retries and for "
        f"stopping after an error. {if_planned}": tested == "unequal attempts",
        FIRST_VISITS.format(left_out): bool(left_out),
        "The last person or pair counts once another starts, or with --complete "
        "(complete=True).": waiting,
    }
    return tuple(note for note, applies in notes.items() if applies)


def in_words(result: Any) -> str:
    """A `Decision` for people."""
    settings, rate = result.settings, cell("rate", result.rate)
    headline = {
        "pass": "PASS",
        "fail": "FAIL at the maximum size" if result.truncated else "FAIL",
        "continue": "NO VERDICT"
        if result.truncated
        else f"CONTINUE for about {result.more_subjects:,} more people",
    }[result.verdict]
    if result.low is not None:
        rate += (
            f" ({100 * settings['confidence']:g}% two-sided interval {cell('low', result.low)} to "
            f"{cell('high', result.high)}, valid after stopping)"
        )
    pairs = f", {result.comparison_pairs:,} ordered pairs" if settings["error"] == "fmr" else ""
    people = counted(result.subjects, "person", "people")
    errors, attempts = counted(result.errors, "error"), counted(result.attempts, "attempt")
    lines = {
        "seen": f"{people}{pairs}; {errors} in {attempts}, up to row {result.row:,}",
        settings["error"].upper(): f"{rate}, on {result.tested}",
        "test": f"{settings['test']}; limit {settings['limit']:g} (alpha {settings['alpha']:g}), "
        f"acceptable {settings['acceptable']:g} (beta {settings['beta']:g})",
        "assumption": result.assumption,
    }
    return "\n".join([headline, *(f"  {name:<10}  {text}" for name, text in lines.items())])
