import numpy as np
import pytest

import dperf
from dperf.scores.attributes import groups, spelling_notes


def with_sites(sites, layout):
    count = len(sites)
    if layout == "matrix":
        return dperf.from_matrix(np.eye(count, count + 1), attributes={"site": sites})
    return dperf.from_pairs({"score": np.ones(count), "mated": [True] * count, "site": sites})


@pytest.mark.parametrize("layout", ["matrix", "pairs"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_group_has_its_commonest_spelling_in_any_order(layout, step):
    scores = with_sites(["SOUTH", "South", "north", "South", "North", "south."][::step], layout)
    group, names = groups(scores, "site")
    assert (group[::step].tolist(), names) == ([1, 1, 0, 1, 0, 1], ["North", "South"])
    (note,) = spelling_notes(scores, "site")
    assert note.for_report == (
        "In site, 'North' and 'north' count as one group, as do 'South' and 'SOUTH' and 'south.'."
    )


def test_short_codes_keep_their_case():
    scores = with_sites(["CDe", "cDE", "O"], "matrix")
    assert groups(scores, "site")[1] == ["CDe", "O", "cDE"]
    (note,) = spelling_notes(scores, "site")
    assert "'CDe' and 'cDE' are separate groups" in note


def test_a_result_says_which_spellings_were_joined():
    result = dperf.evaluate(with_sites(["South", "south", "North", "North"], "matrix"), by="site")
    assert any("'South' and 'south' count as one" in note for note in result.attrs["notes"])
