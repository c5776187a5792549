"""The one vocabulary of score files and logs: what column names and yes/no words mean.

A *role* is what a column is for, such as the probe's subject or the score. Files name the same
role in many ways, and `COLUMN_NAMES` lists them. Names and words are compared in their
`normalised` form, so "Probe Subject" is `probe_subject`.

This module imports nothing but the standard library, so any command can use it at no cost.
"""

import re
from collections.abc import Iterable, Mapping

# Column names

# For each role, the names that stand for it. Where a score file has several, the first one wins.
COLUMN_NAMES: Mapping[str, tuple[str, ...]] = {
    "probe_subject": (
        "probe_subject",
        "probe_subject_id",
        "probe_subjects",
        "probe_reference_id",
        "query_subject",
        "real_id",
        "true_id",
    ),
    "reference_subject": (
        "reference_subject",
        "reference_subject_id",
        "reference_subjects",
        "bio_ref_subject_id",
        "bio_ref_reference_id",
        "gallery_subject",
        "gallery_subject_id",
        "gallery_subjects",
        "claimed_id",
    ),
    "probe": (
        "probe",
        "probe_id",
        "probe_key",
        "probe_template_id",
        "probe_sample",
        "probe_label",
        "query",
        "query_id",
        "test",
        "test_id",
        "segment_id",
    ),
    "reference": (
        "reference",
        "reference_id",
        "bio_ref_template_id",
        "reference_sample",
        "model_id",
        "model",
        "gallery",
        "gallery_id",
        "enrol",
        "enroll",
        "enrol_id",
        "enroll_id",
    ),
    "mated": (
        "mated",
        "is_mated",
        "genuine",
        "is_genuine",
        "is_match",
        "target",
        "target_type",
        "same",
        "label",
        "labels",
        "y_true",
    ),
    "score": ("score", "scores", "y_score", "similarity", "distance"),
    "subject": (
        "subject",
        "subject_id",
        "subjects",
        "person",
        "person_id",
        "identity",
        "speaker",
        "label",
        "labels",
        "id",
        "participant",
        "participant_id",
    ),
}
ALL_COLUMN_NAMES = tuple(name for names in COLUMN_NAMES.values() for name in names)

# The roles whose values are people, as opposed to samples.
SUBJECT_ROLES = ("subject", "probe_subject", "reference_subject")

# In a log, these may number the rows, count people or hold the outcome, so they name nobody.
_AMBIGUOUS_IN_A_LOG = frozenset(
    {
        "id",
        "label",
        "labels",
        "subjects",
        "probe_subjects",
        "reference_subjects",
        "gallery_subjects",
    }
)
# A log that has one of these may use the other names for something else, as when it has
# `subject`, and the `claimed_id` or the `speaker` of each attempt beside it.
_PREFERRED_IN_A_LOG = frozenset(
    {
        *SUBJECT_ROLES,
        "subject_id",
        "person",
        "person_id",
        "participant",
        "participant_id",
        "probe_subject_id",
        "reference_subject_id",
    }
)
# For each of `SUBJECT_ROLES`, the names that stand for it in a log.
LOG_SUBJECT_NAMES: Mapping[str, tuple[str, ...]] = {
    role: tuple(name for name in COLUMN_NAMES[role] if name not in _AMBIGUOUS_IN_A_LOG)
    for role in SUBJECT_ROLES
}

# Words in cells. Look them up with `meaning`.

YES_NO_WORDS: Mapping[str, bool] = {
    "yes": True,
    "no": False,
    "y": True,
    "n": False,
    "true": True,
    "false": False,
    "t": True,
    "f": False,
    "1": True,
    "0": False,
}
# Whether a pair is of one person: the truth, as a score file or its key states it.
MATED_WORDS: Mapping[str, bool] = {
    **YES_NO_WORDS,
    **dict.fromkeys(["+1", "target", "tgt", "genuine", "gen", "client"], True),
    **dict.fromkeys(["mated", "mate", "match", "same"], True),
    **dict.fromkeys(["-1", "nontarget", "impostor", "imposter", "imp"], False),
    **dict.fromkeys(["nonmated", "nonmate", "nonmatch", "different"], False),
}
# Whether the device declared a match, as a log states it.
DECISION_WORDS: Mapping[str, bool] = {
    "accept": True,
    "reject": False,
    "accepted": True,
    "rejected": False,
    "match": True,
    "no match": False,
    "non-match": False,
}
# The same, for mated attempts only: an impostor's "pass" or "success" could mean either.
SUCCESS_WORDS: Mapping[str, bool] = {
    "pass": True,
    "fail": False,
    "passed": True,
    "failed": False,
    "success": True,
    "failure": False,
}
# What stands for a missing number, in lower case.
MISSING_WORDS = ("", "na", "nan", "n/a", "#n/a", "null", "none")
_TOTAL_WORDS = ("total", "totals", "grandtotal", "sum", "mean", "average", "median")


def normalised(name: str) -> str:
    """A name or a word without its letter case, spaces and punctuation.

    >>> normalised("Probe Subject") == normalised("probe_subject")
    True
    """
    return re.sub(r"[\W_]", "", name.lower()) or name


def find_name(name: str, among: Iterable[str]) -> str | None:
    """A file's own spelling of `name`, or None if it has no such name.

    >>> find_name("probe_id", ["Score", "Probe ID"])
    'Probe ID'
    """
    wanted = normalised(name)
    return next((spelling for spelling in among if normalised(spelling) == wanted), None)


def log_subject_columns(columns: Iterable[str]) -> dict[str, str]:
    """The column of a log that has each of `SUBJECT_ROLES`, in the log's own spelling.

    A role goes to the column of its own name, or else to the only column with another of its
    names. If several have other names, the role is left out: to choose would be a guess.

    >>> log_subject_columns(["ID", "Participant", "errors", "attempts"])
    {'subject': 'Participant'}
    >>> log_subject_columns(["true_id", "claimed_id", "error"])
    {'probe_subject': 'true_id', 'reference_subject': 'claimed_id'}
    """
    columns = list(columns)
    preferred = {normalised(name) for name in _PREFERRED_IN_A_LOG}
    candidates = [column for column in columns if normalised(column) in preferred] or columns
    assigned = {}
    for role, names in LOG_SUBJECT_NAMES.items():
        spellings = (find_name(name, candidates) for name in names)
        found = [spelling for spelling in spellings if spelling is not None]
        if len(found) == 1 or find_name(role, found):
            assigned[role] = found[0]
    return assigned


def meaning(cell: str, words: Mapping[str, bool]) -> bool | None:
    """What a cell says according to a table of words, or None if it is not one of them.

    >>> [meaning(cell, YES_NO_WORDS) for cell in ("Yes", "0.0", "-1", "maybe")]
    [True, False, None, None]
    >>> meaning("Non-Target", MATED_WORDS)
    False
    """
    written = _without_zero_decimals(cell.strip())
    if any(map(str.isdigit, written)):
        return words.get(written)  # A number keeps its punctuation: -1 and 0.1 are not 1.
    if written in words:
        return words[written]
    spelling = find_name(written, words)
    return None if spelling is None else words[spelling]


def is_total(label: str) -> bool:
    """Whether a label says that its row or column holds a spreadsheet's sums or means."""
    return normalised(label) in _TOTAL_WORDS


def _without_zero_decimals(cell: str) -> str:
    """1.00, and the 1.000e+00 of numpy.savetxt, as 1."""
    return re.sub(r"(?<=\d)([.,]0*)?([eE]\+?0+)?$", "", cell)
