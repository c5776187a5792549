"""The names that give arrays their roles. They extend those of columns in `vocabulary`."""

from collections import Counter
from collections.abc import Iterable, Mapping

from dperf.tables.vocabulary import COLUMN_NAMES, SIDE_WORDS, find_name, on_side

_VECTOR_WORDS = (
    *("embeddings", "embedding", "embs", "emb", "features", "feature", "feats", "feat"),
    *("vectors", "descriptors", "encodings", "templates"),
)
_SUBJECT_WORDS = ("subjects", "subject_ids", "person_ids", "identities", "speakers", "pids", "pid")
_LABEL_WORDS = ("labels", "label")
_ID_WORDS = ("ids", "id", "names")
_INITIALS = {"probe": "q", "reference": "g"}  # for query and gallery, in re-identification
_GROUPS_OF_SIDES = (*SIDE_WORDS["probe"], *SIDE_WORDS["reference"], "probes", "references")


def _of_side(side: str, words: Iterable[str]) -> tuple[str, ...]:
    words = tuple(words)
    prefixed = (f"{prefix}_{word}" for prefix in (f"{side}s", _INITIALS[side]) for word in words)
    return (*on_side(side, words), *prefixed)


def _scores_of(kinds: Iterable[str]) -> tuple[str, ...]:
    endings = ("", "_score", "_scores", "_distance", "_distances")
    return tuple(kind + ending for kind in kinds for ending in endings)


# The roles of two-dimensional arrays.
MATRIX_NAMES: Mapping[str, tuple[str, ...]] = {
    "score": (
        *COLUMN_NAMES["score"],
        *("score_matrix", "similarities", "similarity_matrix", "distances", "distance_matrix"),
        "distmat",
    ),
    "probes": (
        *("probes", "probe", "query", "queries", "xq"),
        *_of_side("probe", [*_VECTOR_WORDS, "f", "x"]),
    ),
    "references": (
        *("references", "reference", "gallery", "enrolled", "xb"),
        *_of_side("reference", [*_VECTOR_WORDS, "f", "x"]),
    ),
    "embeddings": _VECTOR_WORDS,
    "compared": ("compared",),
}
# Two lists of scores, as arrays or as columns.
LIST_NAMES: Mapping[str, tuple[str, ...]] = {
    "genuine": _scores_of(["genuine", "genuines", "gen", "mated", "target", "client"]),
    "impostors": _scores_of(
        ["impostor", "impostors", "imposter", "imposters", "imp", "non_mated", "non_target"]
    ),
}
# The roles of arrays with a value for each row or each column. Each has tiers of names: labels are
# the subjects only if nothing is called so, and ids, which may be samples', only if no labels are.
ID_NAMES: Mapping[str, list[tuple[str, ...]]] = {
    **{
        f"{side}_subject": [
            (*COLUMN_NAMES[f"{side}_subject"], *_of_side(side, _SUBJECT_WORDS)),
            _of_side(side, [*_LABEL_WORDS, "y"]),
            _of_side(side, _ID_WORDS),
        ]
        for side in SIDE_WORDS
    },
    "subject": [
        tuple(
            name
            for name in (*COLUMN_NAMES["subject"], *_SUBJECT_WORDS)
            if name not in (*_LABEL_WORDS, *_ID_WORDS)
        ),
        _LABEL_WORDS,
        ("id", "ids"),
    ],
    **{role: [COLUMN_NAMES[role]] for role in ("probe_template", "reference_template", "template")},
}


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Each array's name without the groups that only hold it, if no other is then called so.

    >>> list(short_names(["data/scores", "data/query/labels", "a/ids", "b/ids"]).values())
    ['scores', 'query/labels', 'a/ids', 'b/ids']
    """
    shortened = {name: without_groups(name) for name in names}
    counts = Counter(shortened.values())
    return {name: short if counts[short] == 1 else name for name, short in shortened.items()}


def without_groups(name: str) -> str:
    """The last part of GROUP/NAME, and any group before it that names a side."""
    *groups, last = name.split("/")
    return "/".join([*(group for group in groups if find_name(group, _GROUPS_OF_SIDES)), last])
