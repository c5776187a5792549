import csv
import json
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pytest
import xarray as xr

import dperf
from dperf._toml import validated
from dperf.prediction.tail_model.pool import TOP_K
from dperf.scan.identification import scan
from dperf.sweep.analyses import KINDS
from dperf.sweep.schema import analysis_model, options_model
from dperf.sweep.sources import GENERATORS
from dperf.sweep.store import cell_results, failure_notes, open_tree

CONFIGS = Path(__file__).parents[2] / "configs"
CONFIG = """
seed = 3
[scores."=007"]
path = "inputs/a.npy"
[scores.toy]
generator = "scores"
separation = 3
sweep.people = [30, 40]
[analyses.evaluate]
[analyses.small]
kind = "study"
iterations = 3
predictors = ["tnorm", {name = "binomial", pool = 50}]
sweep.keep = [5, 10]
"""


@pytest.fixture
def sweep(tmp_path):
    (tmp_path / "inputs").mkdir()
    np.save(tmp_path / "inputs/a.npy", dperf.synthetic(25, separation=3).score.values)

    def run(text=CONFIG):
        (tmp_path / "sweep.toml").write_text(text)
        return dperf.run(tmp_path / "sweep.toml", out=tmp_path / "out")

    return run


def test_cells_are_the_functions_results_in_a_store_that_xarray_opens(sweep, tmp_path):
    tree, store = sweep(), tmp_path / "out/results.zarr"
    scores = dperf.synthetic(40, separation=3, seed=3)
    predictors = ["tnorm", dperf.Predictor("binomial", pool=50)]
    study = dperf.study(scores, keep=10, iterations=3, predictors=predictors, seed=3)
    stored = xr.open_zarr(store, group="small", consolidated=False)
    np.testing.assert_array_equal(stored.rmse.sel(scores="toy people=40", keep=10), study.rmse)
    np.testing.assert_array_equal(stored.people, [np.nan, 30, 40])
    part = xr.open_zarr(store, group="evaluate/verification", consolidated=False)
    assert part.eer.sel(scores="toy people=40") == dperf.verification(scores).eer
    assert (tree.attrs["config"], tree.attrs["seed"]) == (CONFIG, 3)
    assert len(set(tree.attrs["fingerprints"].values())) == 3
    cells = [c.result for c in cell_results(open_tree(store)) if c.labels["scores"].endswith("40")]
    expected = [node.to_dataset() for node in dperf.evaluate(scores).subtree]
    for found, wanted in zip([*cells[:3], cells[-1]], [*expected, study], strict=True):
        xr.testing.assert_identical(found, wanted)


def test_a_swept_option_of_a_source_keeps_its_labels_beside_a_result_of_that_name(sweep):
    source = '[scores.toy]\ngenerator = "scores"\npeople = 20\nsweep.gallery_size = [30, 20]\n'
    result = sweep(source + "[analyses.identification]")["identification"]
    assert result.source_gallery_size.values.tolist() == [30, 20]


def test_a_run_with_no_result_says_that_the_files_are_old(sweep, tmp_path):
    config = '[scores.a]\npath = "inputs/a.npy"\n[analyses.verification]'
    sweep(config)
    (tmp_path / "inputs/a.npy").unlink()
    with pytest.raises(dperf.DperfError, match=r"(?s)an earlier run's.*a\.npy does not exist"):
        sweep(config)
    assert (tmp_path / "out/results.csv").exists()


def test_exports_keep_names_as_text(sweep, tmp_path):
    tree = sweep()
    with (tmp_path / "out/results.csv").open(encoding="utf-8-sig") as file:
        row = next(row for row in csv.DictReader(file) if row["analysis"] == "small")
    assert (row["scores"], float(row["bias"])) == ("'=007", tree["small"].bias[0, 0, 0])
    assert json.loads((tmp_path / "out/results.json").read_text())["results"][0]["scores"] == "=007"


def test_only_what_is_missing_or_changed_runs_again(sweep, tmp_path):
    first = sweep()
    again = sweep()
    assert (first.encoding["reused"], again.encoding["reused"]) == (0, 9)
    xr.testing.assert_identical(first, again)
    assert sweep(CONFIG.replace("[5, 10]", "[5, 7, 10]")).encoding["reused"] == 9
    assert sweep(CONFIG.replace("iterations = 3", "iterations = 2")).encoding["reused"] == 3
    np.save(tmp_path / "inputs/a.npy", dperf.synthetic(25, separation=9).score.values)
    changed = sweep()
    assert changed.encoding["reused"] == 6
    assert changed["evaluate/verification"].eer[0] < first["evaluate/verification"].eer[0]
    for cell in (tmp_path / "out/cells").glob("*.npz"):
        cell.write_bytes(cell.read_bytes()[:200])
    xr.testing.assert_identical(sweep(), changed)


def test_cells_share_scans(sweep, monkeypatch):
    scans = []
    summarise = scan.summarise

    def counted(block, *, top_k, moments):
        scans.append((top_k, moments))
        return summarise(block, top_k=top_k, moments=moments)

    monkeypatch.setattr(scan, "summarise", counted)
    sweep()
    assert scans.count((TOP_K, False)) == 3  # for 3 sources, 2 studies each


def test_a_failed_cell_is_reported_and_the_others_finish(sweep, cli, tmp_path):
    with pytest.raises(dperf.DperfError, match="1 of 9 cells failed") as failure:
        sweep(CONFIG.replace("[5, 10]", "[5, 27]"))
    assert np.isnan(failure.value.results["small"].bias).sum() == 2
    status, out, errors = cli("run", tmp_path / "sweep.toml", "--out", tmp_path / "out")
    assert (status, "toy people=40" in out) == (2, True)
    assert "small scores==007 keep=27: keep is 27" in errors
    _, out, _ = cli("run", tmp_path / "sweep.toml", "--out", tmp_path / "out", "--dry-run")
    assert (out.count("done"), out.count("to run")) == (8, 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("iterations", "iteratoins", r"analyses\.small\.iteratoins: .* Did you mean iterations"),
        ("sweep.keep", "sweep.kep", "Did you mean keep"),
        ("sweep.keep", "swep.keep", "Did you mean sweep"),
        ("path", "pth", r"scores\.=007\.pth: .* Did you mean path"),
        ("seed", "sead", "Did you mean seed"),
        ('"study"', '"studdy"', "Did you mean study"),
        ('"tnorm"', '"tnrom"', "Did you mean tnorm"),
        ("iterations = 3", 'iterations = "many"', "valid integer, not 'many'"),
        ("iterations = 3", 'scores = ["tyo"]', "Did you mean toy"),
        ("iterations = 3", "keep = 3", "also set outside"),
        ("[5, 10]", "[5, 0]", "keep must be at least 1"),
        ("[30, 40]", "[30, 1e8]", "past the limit"),
        ("seed = 3", "seed = ", "line 2"),
        ('a.npy"', 'a.npy"\nformat = "matirx"', "format must be one of"),
        ('"=007"', '"toy people=30"', "two sources are labelled"),
        ("iterations = 3", "scores = []", r"small\.scores: .* at least 1"),
        (".evaluate]", ".predict]\ngallery_sizes = [99]\nsweep.min_rate = [0.5]", "whole list"),
        (".evaluate]", ".simulate]\nlimit = 0.2\nacceptable = 0.1\nruns = 0", "runs must be"),
        (".evaluate]", ".simulate]\nlimit = 0.2\nacceptable = 0.1", "which rate to test"),
    ],
)
def test_a_bad_config_is_refused_before_any_work(sweep, tmp_path, old, new, message):
    with pytest.raises(dperf.DperfError, match=message):
        sweep(CONFIG.replace(old, new))
    assert not (tmp_path / "out").exists()


def test_other_peoples_files_are_not_replaced(sweep, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/results.csv").write_text("mine")
    with pytest.raises(dperf.DperfError, match="not from a dperf sweep"):
        sweep()
    with pytest.raises(dperf.DperfError, match="Cannot write"):
        dperf.run(tmp_path / "sweep.toml", out=tmp_path / "out/results.csv")


def small_bssr1(folder, people=40):
    ids = "".join(f'<signature name="{n}.sim" subject_id="{n}"/>' for n in range(people))
    matrix = dperf.synthetic(people).score.values
    for subset, sets, matchers in [
        ("face_x_face", [""], ["face/C", "face/G"]),
        ("fing_x_fing", ["li", "ri"], ["li/V", "ri/V"]),
    ]:
        for name in [f"{each}/{side}.xml" for each in sets for side in ("users", "enrollees")]:
            file = folder / subset / f"sets/dos/{name}"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"<signature-set>{ids}</signature-set>")
        for matcher in matchers:
            (sims := folder / subset / "sims/dos" / matcher).mkdir(parents=True)
            for n, row in enumerate(matrix):
                (sims / f"{n}.sim").write_text(
                    "\n".join(map(str, ["head", people, *row, "foot\n"]))
                )


SMALLER = {
    r"keep = \d+": "keep = 13\niterations = 2",
    r"(gallery_sizes? = \[?)(2991|517)": r"\g<1>40",
    r"runs = [\d_]+": "runs = 50",
    r"people = 10_000": "people = 100",
    r"people = 600": "people = 100",
    r"gallery_size = 1_000_000": "gallery_size = 10_000",
    r", 1e5, 1e6": "",
}


@pytest.mark.parametrize("config", sorted(CONFIGS.glob("*.toml")), ids=lambda path: path.stem)
def test_every_shipped_config_runs_at_a_small_size(config, sweep, tmp_path):
    text = config.read_text()
    if "bssr1/" in text:
        small_bssr1(tmp_path / "bssr1")
    (tmp_path / "matrices").mkdir()
    dperf.synthetic(40).score.to_pandas().rename(
        index="p{}".format, columns="p{}".format
    ).rename_axis(index=None, columns=None).to_csv(tmp_path / "matrix.csv")
    for name in re.findall(r'"(matrices/.*)"', text):
        shutil.copy(tmp_path / "matrix.csv", tmp_path / name)
    for large, small in SMALLER.items():
        text = re.sub(large, small, text)
    tree = sweep(text)
    assert set(tree.children) == set(re.findall(r"\[analyses\.(.*)\]", text))
    if "scenarios" in tree:
        np.testing.assert_array_equal(
            tree["scenarios"].fixed_size, tree["scenarios"].published_fixed_size
        )


def test_a_misspelt_published_field_is_named(sweep):
    config = '[scores.a]\npath = "inputs/a.npy"\n[analyses.verification]\n'
    config += "cases = [{published = {err = 0.1}}]"
    with pytest.raises(dperf.DperfError, match=r"unknown field 'err'\. Did you mean eer\?"):
        sweep(config)
    assert sweep(config.replace("err", "eer")).encoding["reused"] == 1


def test_the_csv_has_a_column_for_what_a_source_sweeps(sweep, tmp_path):
    sweep()
    with (tmp_path / "out/results.csv").open(encoding="utf-8-sig") as file:
        found = {(row["scores"], row["source_people"]) for row in csv.DictReader(file)}
    assert found == {("'=007", ""), ("toy people=30", "30"), ("toy people=40", "40")}


def test_a_dry_run_fails_if_an_input_is_missing(cli, tmp_path):
    (tmp_path / "sweep.toml").write_text(CONFIG)
    status, out, errors = cli("run", tmp_path / "sweep.toml", "--dry-run")
    assert (status, "does not exist" in out, "3 of 9 cells would fail" in errors) == (2, True, True)


def test_a_source_pools_files_of_the_same_people_only_if_told(sweep, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(",x,y,z\nx,0.9,0.1,0.2\ny,0.3,0.8,0.1\n")
    config = '[analyses.verification]\n[scores.all]\npath = ["a.csv", "b.csv"]\n'
    with pytest.raises(dperf.DperfError, match="shards = true"):
        sweep(config)
    (cell,) = cell_results(sweep(config + "shards = true"))
    assert cell.result.attrs["genuine_pairs"] == 4


def test_a_failure_keeps_its_code_and_its_wording_for_a_report(sweep, tmp_path):
    with pytest.raises(dperf.DperfError):
        sweep(CONFIG.replace("a.npy", "secret.npy"))
    tree = open_tree(tmp_path / "out/results.zarr")
    notes = failure_notes(tree)
    assert notes == tree.attrs["failures"]
    assert [note.code for note in notes.values()] == ["missing-file"] * 3
    assert all("secret" in note and "secret" not in note.for_report for note in notes.values())
    assert "note_details" not in (tmp_path / "out/results.json").read_text()


@pytest.mark.parametrize(
    ("analysis", "keyword"),
    [
        ("[analyses.identification]\ngallery_sizes = [0]", "gallery_size"),  # a bad config
        ("[analyses.study]\nkeep = 25", "keep"),  # a failed cell
    ],
)
def test_errors_name_the_configs_keys_and_not_flags(cli, tmp_path, analysis, keyword):
    config = tmp_path / "sweep.toml"
    config.write_text(f'[scores.toy]\ngenerator = "scores"\npeople = 20\n{analysis}')
    status, _, errors = cli("run", config, "--out", tmp_path / "out")
    assert status == 2
    assert keyword in errors
    assert "--" not in errors


def test_a_config_takes_any_letter_case_and_whole_floats(sweep):
    config = '[scores.toy]\ngenerator = "scores"\npeople = {}\ndependence = "{}"\n'
    config += '[analyses.identification]\nfpir = 0.1\ndecision = "{}"'
    loose = sweep(config.format("2e1", "Linear", "MARGIN"))["identification"]
    exact = sweep(config.format("20", "linear", "margin"))["identification"]
    np.testing.assert_array_equal(loose.fnir, exact.fnir)


def test_the_keys_of_a_config_follow_the_types_of_a_signature():
    def analysis(
        data: "xr.Dataset",
        *,
        rule: Literal["best", "margin"] | None = None,
        sizes: int | Iterable[int] | xr.DataArray = 1,
        columns: Mapping[Literal["probe"], str] | None = None,
    ): ...

    model = analysis_model(analysis)
    table = {"rule": "Best", "sizes": [10, 1e5], "columns": {"Probe": "user"}}
    assert validated(model, table, "here") == table
    for wrong in ({"rule": 1}, {"sizes": "many"}, {"columns": ["user"]}):
        with pytest.raises(dperf.DperfError, match=r"here\.\w+: input should be"):
            validated(model, wrong, "here")


def test_every_option_in_a_config_has_a_type_to_check():
    models = [
        options_model(dperf.load),
        *(options_model(generator) for generator in GENERATORS.values()),
        *(analysis_model(kind.function) for kind in KINDS.values()),
    ]
    fields = [(name, field) for model in models for name, field in model.model_fields.items()]
    assert [name for name, field in fields if field.annotation is Any] == []
