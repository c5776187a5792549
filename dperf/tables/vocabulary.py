"""The one vocabulary of score files and logs: what column names and yes/no words mean.

A *role* is what a column is for, such as the probe's subject or the score. Files name the same
role in many ways, and `COLUMN_NAMES` lists them. Names and words are compared in their
`normalised` form, so "Probe Subject" is `probe_subject`.

This module imports nothing but the standard library, so any command can use it at no cost.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal, TypeAlias, TypeVar
from unicodedata import normalize

Meaning = TypeVar("Meaning")
RowClass: TypeAlias = Literal["genuine", "impostor", "attack"]
Outcome: TypeAlias = Literal["ok", "failed", "fta", "fte"]

# Column names

# What may stand before or after a name, to say which side of a comparison it describes.
SIDE_WORDS: Mapping[str, tuple[str, ...]] = {
    "probe": ("probe", "query", "test", "verif", "verify", "verification", "search", "true"),
    "reference": (
        *("reference", "ref", "bio_ref", "gallery", "candidate", "claimed"),
        *("enrol", "enroll", "enrolled", "enrolment", "enrollment"),
    ),
}
_INSTANCE_NAMES = (
    *("instance", "instance_id", "finger", "finger_id", "finger_position", "finger_pos"),
    *("finger_name", "finger_number", "finger_no", "finger_index", "fgp", "frgp"),
    *("eye", "eye_label", "eye_side", "iris", "hand", "palm", "ear", "position"),
    *("instances", "fingers", "eyes", "laterality"),
    *("finger_type", "finger_code", "finger_label", "finger_used", "which_finger", "which_eye"),
)
_SUBJECT_NAMES = ("subject", "subject_id", "person", "person_id", "identity")
_SESSION_NAMES = ("session", "session_id", "session_number", "session_no", "visit", "visit_id")
_SAMPLE_NAMES = tuple(
    f"{noun}{suffix}"
    for noun in ("sample", "impression", "image", "capture", "repetition", "rep", "take", "trial")
    for suffix in ("", "_id", "_no", "_number", "_index")
)
# Any text in one of these reports a failure.
ERROR_MESSAGE_NAMES = (
    *("error_message", "error_msg", "err_msg", "error_text", "error_description"),
    *("error_reason", "exception", "failure_message"),
)
_STATUS_NAMES = ("result_status", "match_status", "comparison_status", "return_status")
_RETURN_CODE_NAMES = ("return_code", "ret_code", "error_code", "rc", "rv")
# These may as well hold the matcher's decisions, so any other name for `mated` comes first.
MATED_OR_DECISION_NAMES = ("is_match", "same", "is_same")
_TEMPLATE_NAMES = (
    "template",
    "template_id",
    "templates",
    "template_ids",
    "tmpl",
    "tmpl_id",
    "templ_id",
    "tid",
)


def on_side(side: str, names: Iterable[str]) -> tuple[str, ...]:
    """Every way to say that one of `names` describes the "probe" or the "reference".

    >>> {"probe_finger", "finger_query"} <= set(on_side("probe", ["finger"]))
    True
    """
    return tuple(
        spelling
        for name in names
        for word in SIDE_WORDS[side]
        for spelling in (f"{word}_{name}", f"{name}_{word}")
    )


# A `user` may also be the operator, so any other name for the subject comes first.
_USER_NAMES = ("user", "user_id")
USER_NAMES: Mapping[str, tuple[str, ...]] = {
    "probe_subject": on_side("probe", _USER_NAMES),
    "reference_subject": on_side("reference", _USER_NAMES),
    "subject": _USER_NAMES,
}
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
        *on_side("probe", _SUBJECT_NAMES),
        *USER_NAMES["probe_subject"],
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
        *on_side("reference", _SUBJECT_NAMES),
        *USER_NAMES["reference_subject"],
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
        "segment",
        "verif_templ",
        "verification_name",
        "search_id",
        *on_side("probe", ["sample", "sample_id", "image", "file", "template", "template_id"]),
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
        "enroll_templ",
        "enrollment_name",
        "candidate",
        "candidate_id",
        "candidate_identifier",
        *on_side("reference", ["sample", "sample_id", "image", "file", "template", "template_id"]),
    ),
    "mated": (
        "mated",
        "is_mated",
        "genuine",
        "is_genuine",
        "target",
        "target_type",
        "label",
        "labels",
        "y_true",
        "asv_label",
        *("is_target", "is_genuine_user", "genuine_user", "same_person", "same_subject"),
        *("same_identity", "same_speaker", "is_same_person"),
        *MATED_OR_DECISION_NAMES,
    ),
    "score": (
        *("score", "scores", "y_score", "similarity", "distance", "llr", "sim_score"),
        *("similarity_score", "match_score", "comparison_score", "candidate_similarity"),
    ),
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
        "volunteer",
        "volunteer_id",
        *USER_NAMES["subject"],
    ),
    # Which finger, eye or hand. A plain `instance` is that of both sides.
    "probe_instance": on_side("probe", _INSTANCE_NAMES),
    "reference_instance": on_side("reference", _INSTANCE_NAMES),
    "instance": _INSTANCE_NAMES,
    # Genuine, impostor or attack: see `CLASS_WORDS`. A `mated` column may hold these words too.
    "class": (
        *("class", "trial_type", "trial_class", "attempt_type", "transaction_type"),
        *("comparison_type", "pair_type", "presentation_type", "presentation", "probe_type"),
        *("ground_truth", "truth", "cm_label", "type", "kind", "category", "key"),
    ),
    # What an attack was made with: see `species_of`.
    "species": (
        *("species", "pai_species", "attack_species", "pai", "pai_type", "attack_type"),
        *("probe_attack_type", "attack_id", "attack_instrument", "spoof_type", "attack"),
        *("is_attack", "spoof", "is_spoof", "probe_species", "probe_pai", "probe_attack"),
        *("probe_is_attack", "probe_is_spoof", "spoofed", "is_fake", "attack_name"),
        *("spoof_material", "attack_material", "pai_material", "pai_name"),
        *("artefact", "artifact", "artefact_type", "artifact_type", "artefact_species"),
        *("artifact_species", "is_artefact", "is_artifact"),
    ),
    # Yes for a bona fide presentation, and no for an attack.
    "bona_fide": ("bona_fide", "is_bona_fide", "live", "is_live", "is_real"),
    # The same as `species`, but bona fide rows have a value too, so it marks no attack.
    "source": ("source", "attack_source", "system_id"),
    # Whether the attempt gave a score or a decision at all: see `outcome_of`.
    "outcome": (
        *("outcome", "return_code", "ret_code", "search_ret_code", "return_value", "rv", "rc"),
        *("error_code", "status_code", "result_code", "exit_code", "acquisition"),
        *("capture_status", "acquisition_status", "failure_type", "status", "result"),
        *("errno", "retval", "err_code", *ERROR_MESSAGE_NAMES, *_STATUS_NAMES),
        *on_side("probe", _RETURN_CODE_NAMES),
        *on_side("reference", _RETURN_CODE_NAMES),
    ),
    # The same, as a column of yes and no for each kind of failure.
    "fta": ("fta", "is_fta", "failure_to_acquire", "failed_to_acquire"),
    "fte": (
        *("fte", "is_fte", "failure_to_enrol", "failure_to_enroll"),
        *("failed_to_enrol", "failed_to_enroll"),
    ),
    "failed": ("failed", "is_failed", "failure", "comparison_failed"),
    # These may report a failure, or else a wrong decision or a match. Their cells must show which.
    "error": ("error", "err", "has_error", "is_error", "failure_reason", "error_type"),
    "succeeded": (
        *("success", "succeeded", "ok", "valid", "is_valid", "acquired", "detected"),
        *("face_detected", "face_found"),
    ),
    "transaction": (
        *("transaction", "transaction_id", "transaction_number", "transaction_no"),
        *("txn", "txn_id", "tx", "tx_id", "trans_id"),
    ),
    # The number of an attempt within its transaction.
    "attempt": ("attempt", "attempt_id", "attempt_number", "attempt_no", "attempt_index", "try"),
    # Embeddings that are pooled into one vector.
    "probe_template": on_side("probe", _TEMPLATE_NAMES),
    "reference_template": on_side("reference", _TEMPLATE_NAMES),
    "template": _TEMPLATE_NAMES,
    "rank": ("rank", "candidate_rank", "cand_rank", "match_rank", "hit_rank", "ranking"),
    # In candidate lists: whether a search is for somebody enrolled, and whether a row is filled.
    "has_mate": (
        *("has_mate", "is_enrolled", "enrolled", "in_gallery", "is_in_gallery", "mated_search"),
        *("is_mated_search", "search_has_mate", "mate_enrolled", "mate_in_gallery", "is_known"),
    ),
    "assigned": ("assigned", "is_assigned"),
    "time": (
        *("time", "timestamp", "date_time", "date", "utc", "time_utc", "created_at"),
        *("capture_time", "capture_date", "start_time", "attempt_time", "logged_at"),
    ),
    "probe_session": on_side("probe", _SESSION_NAMES),
    "reference_session": on_side("reference", _SESSION_NAMES),
    "session": _SESSION_NAMES,
    # Which of a person's samples, where that is not an id with a role above.
    "sample": (
        *_SAMPLE_NAMES,
        *on_side("probe", _SAMPLE_NAMES),
        *on_side("reference", _SAMPLE_NAMES),
    ),
    "matcher": tuple(
        f"{noun}{suffix}"
        for noun in (
            *("matcher", "model", "algorithm", "algo", "system", "method", "engine", "sdk"),
            *("vendor", "backbone", "network", "checkpoint"),
        )
        for suffix in ("", "_name", "_version")
    ),
}
# What tells apart two columns of one name, as in `finger1` and `finger2`. The probe's is first.
_TWIN_MARKS = (("1", "2"), ("a", "b"), ("p", "g"), ("p", "r"), ("q", "g"), ("src", "dst"))
_TWIN_NAMES = {
    "subject": (*_SUBJECT_NAMES, *_USER_NAMES, "speaker", "speaker_id"),
    "instance": tuple(name for name in _INSTANCE_NAMES if name != "position"),
}
# Names for the person whom a search returned, which only candidate lists have.
_BEST_WORDS = ("top1", "top_match", "top_candidate", "best_match", "best_candidate")
_RETURNED_WORDS = ("pred", "predicted", "returned", "retrieved", "identified", "nearest", "rank1")
_PERSON_WORDS = (
    "identity",
    "id",
    "subject",
    "subject_id",
    "person",
    "person_id",
    "name",
    "speaker",
)
RETURNED_NAMES = (
    *(f"{word}_{name}" for word in (*_RETURNED_WORDS, *_BEST_WORDS) for name in _PERSON_WORDS),
    *_BEST_WORDS,
    "identified_as",
)
# Names with other meanings too. They have their role only if their cells are words of that role.
VAGUE_NAMES = frozenset(
    {
        *("class", "type", "kind", "category", "key", "truth", "ground_truth", "presentation"),
        *("probe_type", "pair_type", "comparison_type", "trial_type", "attempt_type"),
        *("transaction_type", "status", "result", "outcome", "acquisition", *_STATUS_NAMES),
    }
)
# The names that mark a row as a header. Those of the other roles may be cells, as "spoof" is.
_HEADER_ROLES = ("probe_subject", "reference_subject", "probe", "reference", "mated", "score")
ALL_COLUMN_NAMES = tuple(
    name for role in (*_HEADER_ROLES, "subject") for name in COLUMN_NAMES[role]
)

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
# For each of `SUBJECT_ROLES`, the names that stand for it in a log before `USER_NAMES` do.
LOG_SUBJECT_NAMES: Mapping[str, tuple[str, ...]] = {
    role: tuple(
        name
        for name in dict.fromkeys(COLUMN_NAMES[role])
        if name not in _AMBIGUOUS_IN_A_LOG and name not in USER_NAMES[role]
    )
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
_ATTACK_WORDS = (
    *("attack", "spoof", "spoofed", "fake", "pa", "pai", "presentation attack"),
    *("artefact", "artifact", "replay", "morph"),
)
# The class of a row: a mated pair, a non-mated pair, or a presentation attack.
CLASS_WORDS: Mapping[str, RowClass] = {
    **{word: "genuine" if mated else "impostor" for word, mated in MATED_WORDS.items()},
    "zero effort": "impostor",
    "zero-effort impostor": "impostor",
    **dict.fromkeys(_ATTACK_WORDS, "attack"),
}
# Those of them that do not show a column of unknown meaning to hold classes.
EVERYDAY_CLASS_WORDS = ("match", "nonmatch", "same", "different", "client", "gen", "pa", "+1", "-1")
# What says that a presentation is no attack, but not whether it is mated.
BONA_FIDE_WORDS = (
    *("bona fide", "real", "live", "authentic", "human", "licit", "no attack", "-", "--"),
    *("skin", "live skin", "real skin", "human skin", "live finger", "real finger"),
)
# The species of an attack whose row names none.
UNNAMED_SPECIES = "attack"
# Whether an attempt gave a result. "failed" is a failure of the comparison, or of no stated kind.
OUTCOME_WORDS: Mapping[str, Outcome] = {
    **dict.fromkeys(["ok", "okay", "success", "successful", "succeeded", "done"], "ok"),
    **dict.fromkeys(["complete", "completed", "acquired", "captured", "valid", "no error"], "ok"),
    **dict.fromkeys(["fta", "ftc", "ftx", "failure to acquire", "failed to acquire"], "fta"),
    **dict.fromkeys(["fail to acquire", "failure to capture", "failed to capture"], "fta"),
    **dict.fromkeys(["failure to extract", "acquisition failure", "acquisition failed"], "fta"),
    **dict.fromkeys(["failed to extract", "failure to detect", "failed to detect"], "fta"),
    **dict.fromkeys(["not acquired", "capture failed", "no face", "no face detected"], "fta"),
    **dict.fromkeys(["no finger", "low quality", "poor quality", "timeout", "timed out"], "fta"),
    **dict.fromkeys(["fte", "failure to enrol", "failure to enroll", "not enrolled"], "fte"),
    **dict.fromkeys(["failed to enrol", "failed to enroll", "fail to enrol"], "fte"),
    **dict.fromkeys(["fail to enroll", "enrolment failure", "enrollment failure"], "fte"),
    **dict.fromkeys(["enrolment failed", "enrollment failed", "enrol failed"], "fte"),
    **dict.fromkeys(["error", "err", "exception", "crash", "invalid", "ftm"], "failed"),
    **dict.fromkeys(["failure to match", "failure to compare", "comparison failed"], "failed"),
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
_TOTAL_WORDS = (
    "total",
    "totals",
    "grandtotal",
    "sum",
    "mean",
    "average",
    "avg",
    "median",
    "all",
    "overall",
)
# A constant of an SDK, such as S_OK, SGFDX_ERROR_NONE or ERR_NO_ERROR.
_SUCCESS_CONSTANT = re.compile(
    r"(?!NOT?_|NON_)([A-Z]+_)+(?<!_NOT_)(OK|SUCCESS|NO_ERROR|ERROR_NONE)"
)


@lru_cache(maxsize=4096)  # every file is searched for some 2,000 names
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


def meaning(cell: str, words: Mapping[str, Meaning]) -> Meaning | None:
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


def is_vague(name: str) -> bool:
    """Whether a column's name is one of `VAGUE_NAMES`."""
    return find_name(name, VAGUE_NAMES) is not None


def species_of(cell: str) -> str:
    """The species of attack that a cell of a `species` column names, or "" if it is bona fide.

    >>> [species_of(cell) for cell in ("print", "", "Bona Fide", "0", "yes")]
    ['print', '', '', '', 'attack']
    """
    written = cell.strip()
    if written.lower() in MISSING_WORDS or find_name(written, BONA_FIDE_WORDS):
        return ""
    says_attack = meaning(written, YES_NO_WORDS)
    if says_attack is not None:
        return UNNAMED_SPECIES if says_attack else ""
    is_other_class = meaning(written, CLASS_WORDS) in ("genuine", "impostor")
    return "" if is_other_class else written


def instance_of(cell: str) -> str:
    """A finger, an eye or the like, in one spelling for all the ways to write it.

    >>> [instance_of(cell) for cell in ("Left_Index", "L index", "R", "02", "NA")]
    ['left index', 'left index', 'right', '2', '']
    """
    written = _without_zero_decimals(normalize("NFKC", cell).strip())
    if written.lower() in MISSING_WORDS:
        return ""
    words = words_of(written)
    sides = {"l": "left", "r": "right"}
    return " ".join(str(int(w)) if w.isdecimal() else sides.get(w, w) for w in words)


def outcome_of(cell: str) -> Outcome | None:
    """What a cell of an `outcome` column says, or None if it is unknown.

    A whole number is a return code, of which only 0 is a success. An empty cell reports no failure.

    >>> [outcome_of(cell) for cell in ("0", "7", "", "FTA", "Failure to enroll", "accept")]
    ['ok', 'failed', 'ok', 'fta', 'fte', None]
    >>> [outcome_of(cell) for cell in ("0x0000", "0x80098008", "S_OK", "NOT_OK")]
    ['ok', 'failed', 'ok', None]
    """
    written = _without_zero_decimals(cell.strip())
    if written.lower() in (*MISSING_WORDS, "-"):
        return "ok"
    if re.fullmatch(r"[-+]?\d+", written):
        return "ok" if int(written) == 0 else "failed"
    if re.fullmatch(r"0[xX][\da-fA-F]+", written):
        return "ok" if int(written, 16) == 0 else "failed"
    if _SUCCESS_CONSTANT.fullmatch(written):
        return "ok"
    return meaning(written, OUTCOME_WORDS)


def failure_in_place_of_score(cell: str) -> Outcome | None:
    """The failure that a word among scores reports, if it reports one.

    >>> [failure_in_place_of_score(cell) for cell in ("FTA", "Failed", "ok", "0,5x")]
    ['fta', 'failed', None, None]
    """
    if meaning(cell, SUCCESS_WORDS) is False:
        return "failed"
    outcome = meaning(cell, OUTCOME_WORDS)
    return None if outcome == "ok" else outcome


def numbered_samples(names: Iterable[str]) -> dict[str, str]:
    """The two columns that name a pair's samples by number or letter, if a table has just two.

    >>> numbered_samples(["img2", "img1", "score"])
    {'probe': 'img1', 'reference': 'img2'}
    """
    noun = "(img|image|file|filename|path|sample|utt|utterance|wav|audio|template)"
    found = [name for name in names if re.fullmatch(rf"{noun}(\d+|[ab])", normalised(name))]
    if len(found) != 2:
        return {}
    return dict(zip(("probe", "reference"), sorted(found, key=normalised), strict=True))


def twin_columns(role: str, names: Iterable[str]) -> list[str]:
    """The columns that have one side's role as one of just two, which a number or a letter marks.

    >>> twin_columns("reference_instance", ["finger1", "finger2", "score"])
    ['finger2']
    >>> twin_columns("reference_instance", ["finger1", "finger2", "finger3"])
    []
    """
    side, _, kind = role.partition("_")
    if side not in SIDE_WORDS or kind not in _TWIN_NAMES:
        return []
    spellings = {normalised(name): name for name in names}
    all_names = " ".join(spellings)
    found = []
    for stem in map(normalised, _TWIN_NAMES[kind]):
        if f"{stem}3" in spellings or f"{stem}c" in spellings or stem not in all_names:
            continue
        for first, second in _TWIN_MARKS:
            for twins in ((stem + first, stem + second), (first + stem, second + stem)):
                if all(twin in spellings for twin in twins):
                    found.append(spellings[twins[0 if side == "probe" else 1]])
    return found


def words_of(name: str) -> list[str]:
    """The words of a name or a cell, in lower case.

    >>> words_of("probeFinger_id")
    ['probe', 'finger', 'id']
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_total(label: str) -> bool:
    """Whether a label says that its row or column holds a spreadsheet's sums or means."""
    return normalised(label) in _TOTAL_WORDS


def _without_zero_decimals(cell: str) -> str:
    """1.00, and the 1.000e+00 of numpy.savetxt, as 1."""
    return re.sub(r"(?<=\d)([.,]0*)?([eE]\+?0+)?$", "", cell)
