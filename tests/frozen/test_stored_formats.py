"""Stores as each format wrote them. Never rewrite an archive: a new format gets one of its own."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import dperf
from dperf.scores import ids
from dperf.sweep.store import cell_results, failure_notes, open_tree


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    return unpacked("format-1.zip", tmp_path_factory)


@pytest.fixture(scope="module", params=["format-1.zip", "scores-format-2.zip"])
def stores(request, tmp_path_factory):
    return unpacked(request.param, tmp_path_factory)


def unpacked(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    shutil.unpack_archive(Path(__file__).with_name(archive), folder)
    return folder


def column(scores, name):
    codes, labels = ids.column(scores, name)
    return labels[np.asarray(codes)].tolist()


@pytest.mark.parametrize("name", ["matrix", "replaced-at-a-url"])
def test_a_matrix(stores, name):
    scores = dperf.load(stores / f"{name}.zarr")
    np.testing.assert_array_equal(scores.score, [[9, 1, 2, 0.5], [3, 2, np.nan, 1], [0, 4, 8, 2]])
    assert np.argwhere(~scores.compared.values).tolist() == [[2, 1]]
    assert column(scores, "reference_subject") == ["007", "7", "é", "d"]
    assert column(scores, "age group") == ["old", "young", "old"]
    # In a gallery of three, the second probe escapes its one better rival a third of the time.
    assert dperf.identification(scores).rate.item() == pytest.approx((1 + 1 / 3 + 1) / 3)


def test_trials_of_distances(stores):
    scores = dperf.load(stores / "trials.zarr")
    assert scores.genuine.values.tolist() == [1, 5]
    assert scores.impostor.values.tolist() == [[4, 2, 3], [6, 4, 7]]
    assert dperf.identification(scores, ranks=[1, 2]).rate.values.tolist() == [[0.5, 1]]


def test_pairs(stores):
    scores = dperf.load(stores / "pairs.zarr")
    np.testing.assert_array_equal(scores.score, [3, 2, np.nan, 5])
    assert scores.mated.values.tolist() == [True, False, False, True]
    assert column(scores, "reference_subject") == ["007", "7", "007", "7"]
    assert column(scores, "site") == ["n", "n", "s", "s"]
    assert dperf.verification(scores).attrs["failed_impostor"] == 1


def test_embeddings_of_one_set(stores):
    scores = dperf.load(stores / "embeddings.zarr")
    np.testing.assert_allclose(scores.score[0], [0, 3, 4, 5], atol=1e-6)
    result = dperf.verification(scores)
    assert (result.attrs["genuine_pairs"], result.attrs["impostor_pairs"], result.eer) == (2, 4, 0)


@pytest.mark.parametrize("name", ["matrix", "trials", "pairs", "embeddings"])
def test_scores_are_still_written_that_way(stores, tmp_path, name):
    dperf.save(dperf.load(stores / f"{name}.zarr"), tmp_path / f"{name}.zarr")
    old, new = (xr.open_zarr(at / f"{name}.zarr", consolidated=False) for at in (stores, tmp_path))
    xr.testing.assert_equal(old, new)
    assert {n: old[n].dtype for n in old.variables} == {n: new[n].dtype for n in new.variables}
    assert old.attrs | {"store_id": "", "dperf_format": 2} == new.attrs | {"store_id": ""}


def test_a_sweeps_results(frozen, cli, tmp_path):
    cells = {
        (cell.result.analysis, *cell.labels.values()): cell
        for cell in cell_results(open_tree(frozen / "results.zarr"))
    }
    assert len(cells) == 15
    assert ("study", "toy people=30", 35) not in cells  # it failed
    rates = cells["identification", "toy people=40"].result.rate
    assert rates.sel(gallery_size=40, max_rank=[1, 5, 10]).values.tolist() == [0.5, 0.775, 0.9]
    assert cells["predict", "toy people=30", "near"].published == {"rate": 0.5}
    far = cells["predict", "toy people=30", "far"].result
    assert far.gallery_size.values.tolist() == [1000, 100]
    np.testing.assert_allclose(far.rate.squeeze(), [0.352028, 0.547437], atol=1e-6)
    simulated = cells["sequential-simulate", "toy people=30", 0.1].result
    assert (simulated.verdict.values.tolist(), simulated.true_rate) == (["pass"] * 3, 0.1)
    assert cli("report", frozen / "results.zarr", "-o", tmp_path / "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text()
    # The failed cell is named. Its error has no code, so it might hold an id, and is not quoted.
    assert "study scores=toy people=30 keep=35" in page
    assert "keep is 35" not in page


def test_a_failure_without_details_is_an_uncoded_note(frozen):
    (note,) = failure_notes(open_tree(frozen / "results.zarr")).values()
    assert "keep is 35" in note
    assert "35" not in note.for_report


def test_results_are_still_written_that_way(frozen, tmp_path):
    """Fields and attributes may be added."""
    old = open_tree(frozen / "results.zarr")
    (tmp_path / "sweep.toml").write_text(old.attrs["config"])
    with pytest.raises(dperf.DperfError, match="1 of 12 cells failed"):
        dperf.run(tmp_path / "sweep.toml", out=tmp_path)
    new = open_tree(tmp_path / "results.zarr")
    assert old.attrs.keys() <= new.attrs.keys()
    assert new.attrs["dperf_results_format"] == 1
    for group in old.attrs["groups"]:
        for name, field in old[group].variables.items():
            assert new[group][name].dims == field.dims
