import json

import numpy as np
import pytest
import xarray as xr

import dperf


@pytest.fixture(scope="module")
def scores():
    matrix = dperf.synthetic(90, gallery_size=110, separation=3).score.values
    return dperf.from_matrix(matrix, attributes={"Site": ["north", "south", None] * 30})


def test_it_is_verification_and_identification(scores):
    result = dperf.evaluate(scores.chunk(probe=20))
    xr.testing.assert_identical(result["verification"].to_dataset(), dperf.verification(scores))
    alone = dperf.identification(scores, ranks=[1, 5, 10], fpir=[0.1, 0.01])
    xr.testing.assert_identical(result["identification"].to_dataset(), alone)


def test_groups_share_the_overall_thresholds(scores):
    result = dperf.evaluate(scores, by="site", thresholds=[2.0])
    by_site, overall = result["verification_by_group"], result["verification"]
    assert by_site.group.values.tolist() == ["(missing)", "north", "south"]
    for name in ("false_matches", "false_non_matches", "given_false_matches"):
        np.testing.assert_array_equal(by_site[name].sum("group"), overall[name])
    north = scores.isel(probe=slice(0, None, 3))
    misses = north.score.values[np.arange(30), np.arange(0, 90, 3)] < overall.threshold.values[0]
    assert by_site.fnmr.sel(group="north", fmr_target=0.01) == misses.mean()
    by_site, overall = result["identification_by_group"], result["identification"]
    assert by_site.rate.sel(group="north", max_rank=1) == dperf.identification(north).rate
    for name in ("false_positives", "false_negatives"):
        np.testing.assert_array_equal(by_site[name].sum("group"), overall[name])
    with pytest.raises(dperf.DperfError, match=r"no attribute 'age'.*Site"):
        dperf.evaluate(scores, by="age")


def test_it_says_why_identification_is_left_out():
    table = {
        "probe_subject": list("aaab"),
        "reference_subject": list("abbb"),
        "score": [5, 1, 2, 4],
    }
    result = dperf.evaluate(dperf.from_pairs(table))
    assert list(result.children) == ["verification"]
    assert "Pair 3 repeats a comparison of a with b" in result.attrs["notes"][0]


def test_the_command_prints_thresholds_that_round_trip(scores, cli, tmp_path):
    dperf.save(scores, tmp_path / "s.zarr")
    status, out, _ = cli("evaluate", tmp_path / "s.zarr", "--fmr", "1e-2", "--by", "site", "--json")
    records = json.loads(out)["results"]
    row = next(r for r in records if r["analysis"] == "verification" and "fmr_target" in r)
    assert (status, row["threshold"]) == (0, dperf.verification(scores).threshold[0])
    _, out, errors = cli("evaluate", tmp_path / "s.zarr")
    last_miss = np.nextafter(np.float32(row["threshold"]), np.float32(-np.inf))
    assert f"above {last_miss!s} " in out
    assert "FMR 0.0001 is unresolved" in errors
