"""Which comparisons failed, from return codes, flags, error messages and placeholder scores."""

import re
from functools import reduce

import numpy as np

from dperf.errors import DperfError
from dperf.messages import roles as messages
from dperf.messages.tables import listed, quoted
from dperf.scores import placeholders
from dperf.scores.chunks import NumpyOrDask
from dperf.scores.pair_roles.classes import class_columns
from dperf.scores.pair_roles.columns import (
    OTHER_ROLES,
    RoleColumns,
    choice_of,
    of_each_row,
    yes_or_no,
)
from dperf.scores.roles import OUTCOMES
from dperf.tables import telling_words, vocabulary
from dperf.tables.roles import columns_named_for
from dperf.tables.vocabulary import CLASS_WORDS, Outcome, find_name, meaning

_MIN_PLACEHOLDERS = 3
_HTTP_STATUS = re.compile(r"[245]\d\d")


def failure_kinds(table: RoleColumns, score: NumpyOrDask) -> NumpyOrDask | None:
    """Each row's position in `OUTCOMES`. Where columns differ, the later in that list holds."""
    kinds = []
    for name in table.named_for("outcome"):
        outcomes = _outcomes_of_labels(table, name)
        if outcomes is None:
            continue
        kind = of_each_row(table.take("outcome", name), map(OUTCOMES.index, outcomes))
        share = float((kind == OUTCOMES.index("failed")).mean())
        if share > 0.5 and "outcome" not in table.chosen:
            raise DperfError(messages.MOSTLY_FAILURES(share=share, **_outcome_remedies(name)))
        kinds.append(kind)
    kinds += _failures_under_doubtful_names(table, score)
    # "FTA" may stand in the place of a class, or in a column of any name.
    others = table.without_role("outcome")
    marking = [name for name, labels in others.items() if telling_words.marks_failures(labels)]
    for name in dict.fromkeys([*class_columns(table), *marking]):
        said = [meaning(label, vocabulary.OUTCOME_WORDS) for label in table.columns[name].labels]
        if any(said):
            positions = [OUTCOMES.index(outcome or "ok") for outcome in said]
            kinds.append(of_each_row(table.take("outcome", name), positions))
    for role in OUTCOMES[1:]:
        for name in table.named_for(role):
            column = table.take(role, name)
            has_failed = [bool(yes_or_no(label, name, role)) for label in column.labels]
            kinds.append(of_each_row(column, np.where(has_failed, OUTCOMES.index(role), 0)))
    kinds += _failures_by_their_scores(table, score, kinds)
    return reduce(np.maximum, kinds) if kinds else None


def _failures_by_their_scores(
    table: RoleColumns, score: NumpyOrDask, known_kinds: list[NumpyOrDask]
) -> list[NumpyOrDask]:
    """What a column of any name reports, if some of its values go with one constant score.

    Codes beside a 0 or an "ok" are failures. Any other values may as well be decisions or groups.
    """
    columns = table.without_role("outcome")
    other_roles = [role for role in (*OTHER_ROLES, "mated") if role != "outcome"]
    explained = {name for role in other_roles for name in columns_named_for(role, columns)}
    names = [
        name
        for name, labels in columns.items()
        if name not in explained and 1 < len(labels) <= placeholders.MAX_LABELS
    ]
    if not names:
        return []
    rows = placeholders.rows_to_examine(len(score))
    some_scores = np.array(score[rows], float)
    for kind in known_kinds:
        some_scores[np.asarray(kind[rows]) != 0] = np.nan
    if "probe" in table.columns and "reference" in table.columns:
        sides = (table.columns["probe"], table.columns["reference"])
        probe, reference = (side.labels[np.asarray(side.codes[rows])] for side in sides)
        some_scores[probe == reference] = np.nan  # a sample against itself has a constant score too
    for name in names:
        codes, labels = table.columns[name]
        some_codes = np.asarray(codes[rows])
        found = placeholders.find_placeholder(some_scores, some_codes, len(labels))
        if found is None:
            continue
        outcomes = [vocabulary.outcome_of(label) for label in labels]
        is_failure = np.array([outcome != "ok" for outcome in outcomes])
        is_seen = np.bincount(some_codes[~np.isnan(some_scores)], minlength=len(labels)) > 0
        are_flags = all(meaning(label, vocabulary.YES_NO_WORDS) is not None for label in labels)
        if are_flags or (is_failure != found.is_marked)[is_seen].any():
            raise DperfError(
                messages.CONSTANT_SCORE_FOR_VALUES(
                    name=name,
                    values=listed(labels[found.is_marked]),
                    score=found.score,
                    as_nothing=choice_of("outcome", ""),
                )
            )
        positions = [OUTCOMES.index(outcome or "failed") for outcome in outcomes]
        return [of_each_row(table.take("outcome", name), positions)]
    return []


def _failures_under_doubtful_names(table: RoleColumns, score: NumpyOrDask) -> list[NumpyOrDask]:
    """What columns such as `error` and `success` report, unless they are about decisions.

    Flags are failures if the few rows that they mark all have one score, which is a placeholder.
    """
    kinds = []
    columns = table.without_role("outcome")
    for role in ("error", "succeeded"):
        for name in columns_named_for(role, columns):
            outcomes = [_doubtful_outcome(label, role) for label in columns[name]]
            kind = of_each_row(table.columns[name], map(OUTCOMES.index, outcomes))
            share = float((kind != 0).mean())
            are_messages = role == "error" and telling_words.are_error_messages(columns[name])
            if are_messages and share > 0.5:
                raise DperfError(messages.MOSTLY_FAILURES(share=share, **_outcome_remedies(name)))
            if are_messages or (0 < share < 0.5 and _is_placeholder(score, kind != 0)):
                table.take("outcome", name)
                kinds.append(kind)
    return kinds


def _doubtful_outcome(label: str, role: str) -> Outcome:
    says_yes = meaning(label, vocabulary.YES_NO_WORDS)
    if role == "succeeded":
        return "failed" if says_yes is False else "ok"
    return "ok" if says_yes is False else vocabulary.outcome_of(label) or "failed"


def _is_placeholder(score: NumpyOrDask, is_marked: NumpyOrDask) -> bool:
    """Whether several marked rows all have one score, which no other row has."""
    marked = np.asarray(score[is_marked])
    values = np.unique(marked[~np.isnan(marked)])
    if len(values) != 1 or len(marked) < _MIN_PLACEHOLDERS:
        return False
    return not ((score == values[0]) & ~is_marked).any()


def _outcomes_of_labels(table: RoleColumns, name: str) -> list[Outcome] | None:
    """What each label of a column says, or None if it turns out to be no column of outcomes."""
    labels = table.columns[name].labels
    if "200" in labels and all(_HTTP_STATUS.fullmatch(label) for label in labels):
        return ["ok" if label.startswith("2") else "failed" for label in labels]
    outcomes = [vocabulary.outcome_of(label) for label in labels]
    if not table.is_doubtful("outcome", name):
        return [outcome or "failed" for outcome in outcomes]

    # A column called "result" or "status" may as well hold the matcher's decisions.
    decisions = {**vocabulary.DECISION_WORDS, **CLASS_WORDS}
    if name != "status":
        decisions |= vocabulary.SUCCESS_WORDS
    says_ok = find_name("ok", labels) is not None
    has_other_codes = any(meaning(label, decisions) is None for label in labels if label.isdigit())
    settled: list[Outcome] = []
    unknown = []
    for label, outcome in zip(labels, outcomes, strict=True):
        if says_ok and meaning(label, vocabulary.SUCCESS_WORDS) is False:
            settled.append("failed")
        elif name == "status" and label == "1" and not has_other_codes:
            unknown.append(label)
        elif meaning(label, decisions) is not None and not (has_other_codes and label.isdigit()):
            settled.append("ok")
        elif outcome is None:
            unknown.append(label)
        else:
            settled.append(outcome)
    has_failures = any(outcome != "ok" for outcome in settled)
    if unknown and (has_failures or "ok" in outcomes):
        raise DperfError(
            messages.UNKNOWN_OUTCOME(label=quoted(unknown[0]), **_outcome_remedies(name))
        )
    return settled if has_failures else None


def _outcome_remedies(name: str) -> dict[str, str]:
    return {
        "name": name,
        "as_outcome": choice_of("outcome", name),
        "as_nothing": choice_of("outcome", ""),
    }
