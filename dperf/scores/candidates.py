"""Candidate lists: each search's best few scores, in a gallery that may be far larger.

The layout `candidates` has a row for each search, whatever the size of the gallery:

    genuine(probe)          the mate's score, or NaN if the mate is not listed
    impostor(probe, rival)  the best score of each other person listed, best first, and then NaN
    has_mate(probe)         whether the person searched for was enrolled
    failed(probe)           whether the search failed, and so lists nobody
    cut_short(probe)        whether the list is shorter than the longest, as a threshold leaves it
    rivals(probe)           how many people other than the mate the search met, listed or not

`attrs["enrolled"]` is the size of the gallery, and `attrs["cutoff"]` the worst score in any list.

Arrays (`candidate_arrays`) and tables (`candidate_tables`) both become `ListedSearches` and
`ListedRows`, from which `from_listed_rows` makes the layout.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray, Polarity
from dperf.errors import DperfError
from dperf.messages import candidates as messages
from dperf.messages.tables import quoted
from dperf.scores import ids
from dperf.scores.checks import declare
from dperf.scores.enrolled import NOBODY, Enrolled, distinct_keys, find_keys, id_keys
from dperf.scores.partial_searches import NEARLY_ALL

# Lists of very unequal length are cut down to the best few, so that memory follows the rows.
_MAX_CELLS_PER_ROW = 4
_MIN_CELLS = 2**24
_PERFECT_SCORE_SPREAD = 0.01  # of the scores of samples against themselves, over that of the others


@dataclass(frozen=True)
class ListedSearches:
    """What is known of each search. One with no rows has an empty list.

    Attributes:
        names: Its id.
        subjects: The id of the person searched for. A missing one is somebody with no mate.
        has_mate: Whether that person is enrolled, if the input says so.
        failed: Whether it failed.
        attributes: Its groups.
    """

    names: AnyArray
    subjects: AnyArray
    has_mate: BoolArray | None
    failed: BoolArray
    attributes: dict[str, AnyArray] = field(default_factory=dict)

    def quoted_name(self, search: int) -> str:
        return quoted(str(self.names[search]))


@dataclass(frozen=True)
class ListedRows:
    """The candidates of all searches, in any order.

    Attributes:
        search: The position of its search.
        person: The key of its person, or `NOBODY` in a row that holds no candidate.
        score: Its score.
        rank: Its place in the list, counted from any number, if that is known.
        is_self: Whether it is the very sample that was searched with, if that is known.
        is_other_instance: Whether it is, say, another finger than the probe's, if that is known.
    """

    search: IntArray
    person: IntArray
    score: FloatArray
    rank: FloatArray | None = None
    is_self: BoolArray | None = None
    is_other_instance: BoolArray | None = None

    def __getitem__(self, rows: IntArray | BoolArray) -> "ListedRows":
        if rows.dtype == bool and rows.all():
            return self
        columns: list[Any] = [None if each is None else each[rows] for each in vars(self).values()]
        return ListedRows(*columns)

    @property
    def follows_in_list(self) -> BoolArray:
        """Whether each row but the first is of the same search as the one before it."""
        return np.asarray(self.search[1:] == self.search[:-1])

    def places(self) -> IntArray:
        """Each row's place in its list, from 0. The rows must be in the order of their searches."""
        lengths = np.bincount(self.search)
        starts = (np.cumsum(lengths) - lengths).astype(np.int32)
        return np.asarray(np.arange(len(self.search), dtype=np.int32) - starts[self.search])


def is_candidate_lists(scores: xr.Dataset) -> bool:
    """Whether the scores are only the best of each search."""
    return bool(scores.attrs["layout"] == "candidates")


def require_as_stored(scores: xr.Dataset, **declared: object) -> None:
    """Refuse an option of `load` that would change lists which have been ranked already."""
    for option, value in declared.items():
        if value is not None and value != scores.attrs.get(option):
            raise DperfError(messages.DECLARED_TOO_LATE())


def from_listed_rows(
    searches: ListedSearches,
    rows: ListedRows,
    gallery: Enrolled,
    *,
    polarity: Polarity | None,
    failed_value: float | None,
    same_samples: bool | None,
) -> xr.Dataset:
    """The layout `candidates`, once the lists have been checked."""
    count = len(searches.names)
    subject = id_keys(searches.subjects)
    rows = rows[(rows.person != NOBODY) & ~searches.failed[rows.search]]
    rows = replace(rows, score=rows.score.astype(np.result_type(rows.score, "f4"), copy=False))
    has_mate = _which_have_a_mate(searches, subject, rows, gallery)

    distance = str(polarity).lower() == "distance"
    if rows.rank is not None:
        rows = _without_mates_past_the_end(searches, rows, subject)
    lengths: IntArray = np.bincount(rows.search, minlength=count)
    rows = rows[~np.isnan(rows.score) & (rows.score != failed_value)]
    has_no_score = np.bincount(rows.search, minlength=count) == 0
    failed = searches.failed | (has_no_score & (lengths > 0))
    if rows.rank is not None and _ranks_show_polarity(searches, rows, distance=distance):
        polarity = polarity or "similarity"
    rows = _best_first(rows, distance=distance)
    rows, lengths = _without_appended_mates(rows, lengths, subject, has_mate & ~failed)
    rows, lengths = _cut_to_fit(rows, lengths)
    cutoff = float(rows.score.max(initial=-np.inf) if distance else rows.score.min(initial=np.inf))

    rivals = gallery.size - has_mate.astype(np.int64)
    if same_samples:  # A person with only the one sample is enrolled, and yet has no mate.
        has_mate = has_mate & pd.Index(subject).duplicated(keep=False)
    rows = _without_own_samples(rows, subject, same_samples)
    genuine, impostor = _best_of_each_person(rows, subject)
    if np.isnan(genuine).all():
        example = quoted(str(searches.subjects[has_mate.argmax()]))
        raise DperfError(messages.NO_MATE_LISTED(subject=example))

    fields = {
        "genuine": ("probe", genuine),
        "impostor": (("probe", "rival"), impostor),
        "has_mate": ("probe", has_mate),
        "failed": ("probe", failed),
        "cut_short": ("probe", ~failed & (lengths < lengths.max())),
        "rivals": ("probe", rivals),
    }
    coords = {
        **{name: ("probe", each) for name, each in searches.attributes.items()},
        "probe": searches.names,
        "probe_subject": ("probe", _with_strangers_named(searches, subject)),
    }
    coords = {name: column for name, column in coords.items() if name not in fields}
    attrs = {"layout": "candidates", "enrolled": gallery.size, "cutoff": cutoff}
    scores = xr.Dataset(fields, coords, attrs)
    # The checks of trials serve lists too, and settle the polarity.
    as_trials = scores[["genuine", "impostor"]].assign(compared=scores["impostor"].notnull())
    checked = declare(
        as_trials.assign_attrs(layout="trials"), polarity=polarity, failed_value=failed_value
    )
    return scores.assign_attrs(polarity=checked.attrs["polarity"], same_samples=bool(same_samples))


def _which_have_a_mate(
    searches: ListedSearches, subject: IntArray, rows: ListedRows, gallery: Enrolled
) -> BoolArray:
    """From the gallery's ids, or else from what the input states. Both must agree."""
    stated = searches.has_mate
    has_mate = gallery.has(subject)
    if has_mate is None:
        listed_people = distinct_keys(rows.person)
        if len(listed_people) > gallery.size:
            raise DperfError(
                messages.MORE_CANDIDATES_THAN_ENROLLED(count=len(listed_people), size=gallery.size)
            )
        has_mate = find_keys(subject, among=listed_people) >= 0
        if stated is not None:
            has_mate |= stated
        elif (subject == NOBODY).any():  # those who are named are the ones with a mate
            has_mate = subject != NOBODY
        elif not has_mate.all() and len(listed_people) < gallery.size:
            unknown = quoted(str(searches.subjects[has_mate.argmin()]))
            raise DperfError(messages.SIZE_IS_NOT_ENOUGH(subject=unknown))
    if stated is not None and (stated != has_mate).any():
        search = (stated != has_mate).argmax()
        raise DperfError(
            messages.MATE_CONTRADICTED(
                subject=quoted(str(searches.subjects[search])),
                stated="a mate" if stated[search] else "no mate",
            )
        )
    return has_mate


def _without_mates_past_the_end(
    searches: ListedSearches, rows: ListedRows, subject: IntArray
) -> ListedRows:
    """The rows in the order of their ranks. Only a mate added after its list may skip some."""
    assert rows.rank is not None
    if not _is_sorted(rows, rows.rank):
        rows = rows[np.lexsort((rows.rank, rows.search))]
    assert rows.rank is not None
    places = rows.places()
    skips = rows.rank - rows.rank.min(initial=np.inf) > places
    if not skips.any():
        return rows
    is_rival = rows.person != subject[rows.search]
    if (skips & is_rival).any():
        row = (skips & is_rival).argmax()
        search = searches.quoted_name(rows.search[row])
        raise DperfError(messages.RANKS_SKIP(search=search, rank=float(rows.rank[row])))
    # A mate whose rank is the very next was added too, if no list has a rival so far down.
    return rows[~skips & (places <= places[is_rival].max(initial=0))]


def _ranks_show_polarity(searches: ListedSearches, rows: ListedRows, *, distance: bool) -> bool:
    """Whether the scores worsen down the lists. If they ever improve, they are refused."""
    assert rows.rank is not None
    rises = rows.follows_in_list & (rows.score[1:] > rows.score[:-1])
    falls = rows.follows_in_list & (rows.score[1:] < rows.score[:-1])
    is_same_rank = rows.rank[1:] == rows.rank[:-1]
    shared_ranks = is_same_rank & (rises | falls)
    if shared_ranks.any():
        search = searches.quoted_name(rows.search[shared_ranks.argmax()])
        raise DperfError(messages.SEVERAL_SEARCHES_OF_ONE_ID(search=search))
    improves = falls if distance else rises
    worsens = rises if distance else falls
    if improves.any() and not worsens.any():
        raise DperfError(messages.LISTS_FALL() if distance else messages.LISTS_RISE())
    if improves.any():
        search = searches.quoted_name(rows.search[improves.argmax()])
        raise DperfError(messages.RANKS_AGAINST_SCORES(search=search))
    return bool(worsens.any())


def _is_sorted(rows: ListedRows, key: AnyArray) -> bool:
    """Whether the rows are in the order of their searches, and of `key` within each."""
    in_order = (rows.search[1:] > rows.search[:-1]) | (rows.follows_in_list & (key[1:] >= key[:-1]))
    return bool(in_order.all())


def _best_first(rows: ListedRows, *, distance: bool) -> ListedRows:
    rows = replace(rows, rank=None)
    badness = rows.score if distance else -rows.score
    return rows if _is_sorted(rows, badness) else rows[np.lexsort((badness, rows.search))]


def _without_appended_mates(
    rows: ListedRows, lengths: IntArray, subject: IntArray, expects_mate: BoolArray
) -> tuple[ListedRows, IntArray]:
    """Some systems add the mate to a list that lacks it. Its place there is not its rank.

    Then no mate is missing, and they pile up in the last place. The lists end just before that.
    """
    mate_rows = np.flatnonzero(rows.person == subject[rows.search])
    found, first = np.unique(rows.search[mate_rows], return_index=True)
    last_place = lengths.max() - 1
    if len(found) < expects_mate.sum() or last_place < 1:
        return rows, lengths
    places = rows.places()
    mates_at = np.bincount(places[mate_rows[first]], minlength=last_place + 1)
    if mates_at[last_place] <= 2 * mates_at[last_place - 1] + 1:
        return rows, lengths
    return rows[places < last_place], lengths.clip(max=last_place)


def _cut_to_fit(rows: ListedRows, lengths: IntArray) -> tuple[ListedRows, IntArray]:
    longest = max(_MIN_CELLS, _MAX_CELLS_PER_ROW * len(rows.search)) // len(lengths)
    if lengths.max() <= longest:
        return rows, lengths
    return rows[rows.places() < longest], lengths.clip(max=longest)


def _without_own_samples(
    rows: ListedRows, subject: IntArray, same_samples: bool | None
) -> ListedRows:
    """Without the probe itself, and without its person's other instances, which are no mates."""
    is_own = rows.person == subject[rows.search]
    is_dropped = np.zeros(len(is_own), bool)
    if rows.is_other_instance is not None:
        is_dropped |= is_own & rows.is_other_instance
    if rows.is_self is not None:
        is_self = is_own & rows.is_self
        if same_samples:
            is_dropped |= is_self
        elif same_samples is None and is_self.sum() >= max(3, NEARLY_ALL * len(subject)):
            spread = rows.score[is_self].std(dtype=float)
            if not is_self.all() and spread < _PERFECT_SCORE_SPREAD * rows.score[~is_self].std():
                raise DperfError(messages.FINDS_ITSELF())
    return rows[~is_dropped]


def _best_of_each_person(rows: ListedRows, subject: IntArray) -> tuple[FloatArray, FloatArray]:
    """Each search's genuine score and row of impostor scores, from rows that are best first."""
    is_mate = rows.person == subject[rows.search]
    found, first = np.unique(rows.search[is_mate], return_index=True)
    genuine = np.full(len(subject), np.nan, rows.score.dtype)
    genuine[found] = rows.score[is_mate][first]

    places = rows.places()
    shape = (len(subject), int(places.max(initial=0)) + 1)
    person = np.full(shape, NOBODY)
    person[rows.search, places] = rows.person
    is_rival = _is_first_in_row(person) & (person != NOBODY) & (person != subject[:, None])
    del person  # it is as large as all the lists

    listed = is_rival.sum(axis=1)
    impostor = np.full((len(subject), max(1, listed.max())), np.nan, rows.score.dtype)
    is_filled = np.arange(impostor.shape[1]) < listed[:, None]
    impostor[is_filled] = rows.score[is_rival[rows.search, places]]
    return genuine, impostor


def _is_first_in_row(values: IntArray) -> BoolArray:
    """Whether each value is the first of its kind in its row."""
    is_first = np.ones(values.shape, bool)
    ascending = np.sort(values, axis=1)
    repeats = ascending[:, 1:] == ascending[:, :-1]
    rows = np.flatnonzero((repeats & (ascending[:, 1:] != NOBODY)).any(axis=1))
    del ascending
    order = np.argsort(values[rows], axis=1, kind="stable")
    is_first[rows[:, None], order[:, 1:]] = ~repeats[rows]
    return is_first


def _with_strangers_named(searches: ListedSearches, subject: IntArray) -> AnyArray:
    """The subjects. Each search for nobody in particular counts as another person's."""
    is_unnamed = subject == NOBODY
    if not is_unnamed.any():
        return searches.subjects
    subjects = ids.as_text(searches.subjects).copy()
    subjects[is_unnamed] = [f"stranger in search {name}" for name in searches.names[is_unnamed]]
    return subjects
