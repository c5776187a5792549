"""Columns that show their role by their cells, whatever they are called.

No list of names is complete, and a column of "live" and "spoof" that got no role would put attacks
among the genuine attempts. Each test here asks for words that mean one thing only.
"""

import re
from collections.abc import Collection, Mapping
from typing import Literal

from dperf.tables import vocabulary
from dperf.tables.vocabulary import OUTCOME_WORDS, find_name, meaning, words_of

MAX_LABELS = 200  # a column with more different cells is not searched for words

# In a name, these say that the column holds what the device concluded, and not the truth.
_CONCLUSION_WORDS = frozenset(
    {
        *("pred", "predicted", "prediction", "decision", "decided", "result", "output"),
        *("outcome", "verdict", "response", "detected", "classified", "classification", "status"),
    }
)
_SURE_ATTACK_WORDS = frozenset({"attack", "spoof", "spoofed", "fake"})
# Beside a word for bona fide, or beside each other, these name what an attack was made with.
_MATERIAL_WORDS = frozenset(
    {
        *("print", "printed", "replay", "mask", "morph", "deepfake", "artefact", "tts"),
        *("gelatin", "gelatine", "silicone", "latex", "playdoh", "ecoflex", "glue"),
        *("doh", "woodglue", "dragonskin", "plasticine", "putty", "alginate", "pva", "printout"),
    }
)
# These do so only under one of `_MATERIAL_NAMES`.
_EVERYDAY_MATERIAL_WORDS = frozenset(
    {"paper", "photo", "video", "wax", "clay", "resin", "rubber", "graphite", "silicon", "dragon"}
)
# Usual names for the species, which may also describe a sensor or a glove.
_MATERIAL_NAMES = (
    *("material", "materials", "material_type", "material_name", "finger_material"),
    *("fake_material", "artefact_material", "artifact_material", "instrument", "recipe"),
)
_NO_ATTACK_WORDS = ("bona fide", "real", "live", "authentic", "genuine")
_IMPOSTOR_WORDS = ("impostor", "imposter", "nontarget", "nonmated", "zero effort")
# In the name of a sheet, "prints" are fingerprints and "masks" may be worn by anybody.
_ATTACK_TITLE_WORDS = (
    _SURE_ATTACK_WORDS | _MATERIAL_WORDS | {"spoofing", "pai", "iapar", "artifact"}
) - {"print", "printed", "mask"}
# With a word for attacks, these make up a name for the truth, such as `probe_spoof_label`.
_TRUTH_WORDS = frozenset(
    {
        *("is", "was", "presentation", "probe", "query", "sample", "label", "truth", "gt", "true"),
        *("type", "category", "class", "kind", "name", "id", "method", "species", "instrument"),
    }
)
_NEGATING_WORDS = frozenset({"no", "non", "not", "without", "excluding", "anti", "removed"})
_MIXING_WORDS = frozenset(
    {
        *("bona", "bonafide", "real", "live", "genuine", "impostor", "imposter", "target"),
        *("with", "including", "incl", "vs", "test", "detection"),
    }
)
_FINGER_WORDS = frozenset({"thumb", "index", "middle", "ring", "little", "pinky"})
_BESIDE_FINGER_WORDS = frozenset({"left", "right", "finger"})
_FAILURE_TO = re.compile(r"ft[ae]|fail(ure|ed)?to\w+")
_DECISION_ERROR = re.compile(
    r"f[arpnm]r?|fnmr?|t[arpn]|correct|wrong|miss|false(accept|reject|match|nonmatch|pos|neg|alarm)\w*"
)


def is_conclusion(name: str) -> bool:
    """Whether a column's name says that it holds what the device concluded.

    >>> is_conclusion("PAD result"), is_conclusion("Expected result")
    (True, False)
    """
    words = words_of(name)
    return "expected" not in words and not _CONCLUSION_WORDS.isdisjoint(words)


def marks_attacks(name: str, labels: Collection[str]) -> bool:
    """Whether a column tells attacks from bona fide presentations.

    >>> marks_attacks("material", ["live", "gelatin"]), marks_attacks("cover", ["none", "mask"])
    (True, False)
    >>> marks_attacks("Material", ["Wood glue"]), marks_attacks("gloves", ["latex", "nitrile"])
    (True, False)
    """
    if len(labels) > MAX_LABELS or is_conclusion(name):
        return False
    if _is_named_for_attacks(name) and any(map(vocabulary.species_of, labels)):
        return True
    # Under an unknown name, a "yes" could mean anything.
    in_words = [label for label in labels if meaning(label, vocabulary.YES_NO_WORDS) is None]
    species = {vocabulary.species_of(label).lower() for label in in_words} - {""}
    if species and species <= _SURE_ATTACK_WORDS:
        return True
    words = {word for label in species for word in words_of(label)}
    if is_named_for_materials(name) and words & (_MATERIAL_WORDS | _EVERYDAY_MATERIAL_WORDS):
        return True
    last_words = {word for label in species for word in words_of(label)[-1:]}
    if len(last_words) > 1 and last_words <= _MATERIAL_WORDS:
        return True
    names_an_attack = bool(words & _SURE_ATTACK_WORDS or last_words & _MATERIAL_WORDS)
    return names_an_attack and any(find_name(label, _NO_ATTACK_WORDS) for label in labels)


def _is_named_for_attacks(name: str) -> bool:
    words = set(words_of(name))
    telling = words - _TRUTH_WORDS
    return len(telling) == 1 and (telling <= _SURE_ATTACK_WORDS or words == {"is", "pa"})


def mentions_attacks(name: str, labels: Collection[str]) -> bool:
    """Whether some cell says "spoof" or the like, whatever the others mean."""
    if len(labels) > MAX_LABELS or is_conclusion(name):
        return False
    return any(vocabulary.normalised(label) in _SURE_ATTACK_WORDS for label in labels)


def share_of_attacks(title: str) -> Literal["none", "some", "all"]:
    """How many of a table's rows are attacks, going by a title such as a sheet's name.

    >>> [share_of_attacks(title) for title in ("Spoofs 2", "Live and fake", "No attacks")]
    ['all', 'some', 'none']
    """
    words = {re.sub(r"s?\d*$", "", word) for word in words_of(title)} | set(words_of(title))
    if words.isdisjoint(_ATTACK_TITLE_WORDS) or not words.isdisjoint(_NEGATING_WORDS):
        return "none"
    return "all" if words.isdisjoint(_MIXING_WORDS) else "some"


def is_named_for_materials(name: str) -> bool:
    """Whether a column's name is one that labs give to what an attack was made with."""
    return find_name(name, _MATERIAL_NAMES) is not None


def marks_impostors(name: str, labels: Collection[str]) -> bool:
    """Whether a column says that some attempts are those of impostors."""
    if len(labels) > MAX_LABELS or is_conclusion(name):
        return False
    # In lower case, "far" is a distance.
    return any(find_name(label, _IMPOSTOR_WORDS) or label in ("FAR", "FMR") for label in labels)


def marks_failures(labels: Collection[str]) -> bool:
    """Whether a column reports failures: as FTA or FTE, or in a word beside "ok".

    >>> marks_failures(["", "FTA", "glasses"]), marks_failures(["ok", "low quality"])
    (True, False)
    """
    if len(labels) > MAX_LABELS:
        return False
    failures = [label for label in labels if meaning(label, OUTCOME_WORDS) not in (None, "ok")]
    if any(_FAILURE_TO.fullmatch(vocabulary.normalised(label)) for label in failures):
        return True
    has_error = any(meaning(label, OUTCOME_WORDS) == "failed" for label in failures)
    return has_error and find_name("ok", labels) is not None


def are_error_messages(labels: Collection[str]) -> bool:
    """Whether a column called `error` says what went wrong, and not that a decision was wrong.

    >>> are_error_messages(["", "no face found"]), are_error_messages(["", "false reject"])
    (True, False)
    """
    reports = [label for label in labels if vocabulary.outcome_of(label) != "ok"]
    if any(_DECISION_ERROR.fullmatch(vocabulary.normalised(label)) for label in reports):
        return False
    are_flags = any(meaning(label, vocabulary.YES_NO_WORDS) is not None for label in reports)
    has_words = any(label[:1].isalpha() for label in reports)
    return has_words and not are_flags


def names_fingers(labels: Collection[str]) -> bool:
    """Whether every cell names a finger.

    >>> names_fingers(["R index", "left_thumb"]), names_fingers(["middle", "little", "old"])
    (True, False)
    """
    if len(labels) > MAX_LABELS:
        return False
    words = {word for label in labels for word in vocabulary.instance_of(label).split()}
    has_sure_word = not words.isdisjoint({"thumb", "index"})
    return has_sure_word and words <= _FINGER_WORDS | _BESIDE_FINGER_WORDS


def finger_columns(role: str, labels: Mapping[str, Collection[str]]) -> list[str]:
    """The column that has a role of instances as its cells name fingers, if there is just one."""
    found = [
        name for name in labels if _instance_role(name) == role and names_fingers(labels[name])
    ]
    return found if len(found) == 1 else []


def _instance_role(name: str) -> str:
    """The role of a column of fingers, by the side that its name mentions."""
    for side, side_words in vocabulary.SIDE_WORDS.items():
        if not set(words_of(name)).isdisjoint(side_words):
            return f"{side}_instance"
    return "instance"
