from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

import dperf

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
UNSET = "PATH = None"


def read(path):
    return nbformat.read(path, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook, folder, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def test_there_are_six_without_outputs():
    assert len(NOTEBOOKS) == 6
    for cells in (code_cells(read(path)) for path in NOTEBOOKS):
        assert not any(cell.outputs or cell.execution_count for cell in cells)
        assert sum(cell.source.count(UNSET) for cell in cells) == 1


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_each_runs_as_it_stands_and_shows_every_plot(path, tmp_path, monkeypatch):
    notebook = read(path)
    shown = outputs(notebook, tmp_path, monkeypatch)
    plots = sum(cell.source.count("dperf.plot.") for cell in code_cells(notebook))
    assert sum("image/png" in output.get("data", {}) for output in shown) == plots
    assert not [output.text for output in shown if "Warning" in output.get("text", "")]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_each_takes_a_file_by_its_path(path, tmp_path, monkeypatch):
    """The cells up to the first result, in this process: a kernel takes seconds to start."""
    monkeypatch.chdir(tmp_path)
    if "stopping" in path.stem:
        pd.DataFrame({"subject": range(77), "errors": 0, "attempts": 1}).to_csv("own.csv")
    else:
        np.savetxt("own.csv", dperf.synthetic(77)["score"].values, delimiter=",")
    names = {}
    exec(code_cells(read(path))[0].source.replace(UNSET, 'PATH = "own.csv"'), names)
    if "certification" in path.stem:
        assert names["workbook"] == "own.csv"
        assert not list(tmp_path.glob("*.xlsx"))
    elif "stopping" in path.stem:
        assert dperf.sequential.decide(names["log"], **names["DESIGN"]).subjects == 77
    elif "sweep" in path.stem:
        results = dperf.run(names["config"])
        assert results["evaluate/identification"]["gallery_size"].values.tolist() == [77]
    else:
        scores = names["matchers"]["own"] if "paper" in path.stem else names["scores"]
        assert scores.sizes["probe"] == 77
