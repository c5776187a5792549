import datetime
import pickle
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from dperf import DperfError, load, verification
from dperf.tables.table import read_table

PEOPLE = ["007", "7", "Ann Lee", 'Bo "B" Li', "cy"]
MATRIX = (np.random.default_rng(0).normal(size=(5, 5)) + 4 * np.eye(5)).round(9)
PAIRS = pd.DataFrame(
    {"probe_subject": np.repeat(PEOPLE, 5), "reference_subject": PEOPLE * 5, "score": MATRIX.flat}
)


def refusal(path, **options):
    with pytest.raises(DperfError) as caught:
        load(path, **options)
    return caught.value


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(path)
    return path


@pytest.mark.parametrize(
    "options", [{"index": False}, {"startrow": 3, "startcol": 2}, {"index_label": "#"}]
)
def test_pairs_anywhere_in_a_sheet(tmp_path, texts, options):
    PAIRS.to_excel(tmp_path / "a.xlsx", **options)
    scores = load(tmp_path / "a.xlsx")
    np.testing.assert_array_equal(scores["score"], MATRIX.ravel())
    assert texts(scores, "reference_subject") == PEOPLE * 5


def with_attacks(path, name, **columns):
    attacks = PAIRS[PAIRS.probe_subject == PAIRS.reference_subject][:3].assign(score=[1, 2, 3])
    with pd.ExcelWriter(path) as writer:
        PAIRS.assign(**columns).to_excel(writer, sheet_name="Live", index=False)
        attacks.assign(**columns).to_excel(writer, sheet_name=name, index=False)
    return [f"{path}#Live", f"{path}#{name}"]


@pytest.mark.parametrize("name", ["Attacks", "spoof_scores", "Gelatin 2"])
def test_a_sheet_named_for_attacks_holds_attacks(tmp_path, name):
    sheets = with_attacks(tmp_path / "a.xlsx", name)
    counts = verification(load(sheets)).attrs
    assert (counts["genuine_pairs"], counts["attack_pairs"]) == (5, 3)
    assert verification(load(sheets, columns={"species": ""})).attrs["genuine_pairs"] == 8


def test_a_marking_column_overrules_the_name_of_a_sheet(tmp_path):
    sheets = with_attacks(tmp_path / "a.xlsx", "Attacks", attack_type="none")
    assert verification(load(sheets)).attrs["genuine_pairs"] == 8


def test_attacks_that_cannot_be_told_apart_are_refused(tmp_path):
    mixed = with_attacks(tmp_path / "a.xlsx", "Live and spoof")
    assert refusal(mixed).code == "unmarked-sheet-of-attacks"
    lists = workbook(tmp_path / "b.xlsx", Genuine=[[0.9], [0.8]], Spoofs=[[0.5], [0.4]])
    error = refusal(f"{lists}#Genuine", impostors=f"{lists}#Spoofs")
    assert error.code == "unmarked-sheet-of-attacks"


def test_merged_ids_serve_each_of_their_rows(tmp_path, texts):
    PAIRS.set_index(["probe_subject", "reference_subject"]).to_excel(tmp_path / "a.xlsx")
    assert texts(load(tmp_path / "a.xlsx"), "probe_subject") == list(PAIRS.probe_subject)


def test_a_log_with_a_title_dates_and_a_page_of_notes(tmp_path):
    times = [datetime.datetime(2026, 3, 2, hour) for hour in (0, 9)]
    rows = [["Trial, March"], [], ["Subject", "errors", "time"], [7, 1, times[0]], [8, 0, times[1]]]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"], ["Second run"]], Log=rows)
    log = read_table(path, numbers=["errors"], texts=["subject"])
    assert log.index.tolist() == [4, 5]
    assert log["subject"].tolist() == ["7", "8"]
    assert pd.to_datetime(log["time"]).tolist() == times


def test_one_of_several_sheets_is_chosen_by_name(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Face=MATRIX.tolist(), Iris=(2 * MATRIX).tolist())
    assert "a.xlsx#Face" in str(refusal(path))
    np.testing.assert_array_equal(load(f"{path}#iris")["score"], 2 * MATRIX)
    assert refusal(f"{path}#Palm").code == "no-such-sheet"


def test_a_formula_gives_its_saved_value_or_is_refused(tmp_path):
    rows = [["mated", "score"], [True, "=1+2"], [False, 0.5]]
    path = workbook(tmp_path / "a.xlsx", Scores=rows)
    assert "B2" in str(refusal(path))
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            new.writestr(name, content.replace(b"<v></v>", b"<v>3</v>"))
    assert load(tmp_path / "b.xlsx")["score"].values.tolist() == [3, 0.5]


def test_an_error_cell_is_no_score(tmp_path):
    path = workbook(tmp_path / "a.xlsx", S=[["mated", "score"], [1, 3], [0, "#DIV/0!"], [0, 1]])
    assert "line 3" in str(refusal(path))


def test_a_file_that_cannot_be_read_is_called_what_it_is(tmp_path):
    whole = workbook(tmp_path / "a.xlsx", Face=MATRIX.tolist()).read_bytes()
    (tmp_path / "a.xlsx").write_bytes(whole[: len(whole) // 2])
    assert refusal(tmp_path / "a.xlsx").code == "workbook-or-zip"
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(MATRIX))
    assert refusal(tmp_path / "a.pkl").code == "pickle-file"


def test_partitions_are_columns_of_text(tmp_path, texts):
    PAIRS.to_parquet(tmp_path / "a", partition_cols=["probe_subject"])
    (tmp_path / "a" / "_SUCCESS").touch()
    scores = load(tmp_path / "a")
    found = zip(texts(scores, "probe_subject"), scores["score"].values, strict=True)
    assert sorted(found) == sorted(zip(PAIRS.probe_subject, PAIRS.score, strict=True))


def test_parts_are_read_in_the_order_of_their_numbers(tmp_path):
    for part in range(13):
        PAIRS[2 * part : 2 * part + 2].to_parquet(tmp_path / f"part-{part}.parquet", index=False)
    np.testing.assert_array_equal(load(tmp_path)["score"], MATRIX.ravel())
    PAIRS.to_parquet(tmp_path / "iris.parquet")
    assert refusal(tmp_path).code == "parquet-files-named-unlike"


def test_nested_columns_that_are_not_needed(tmp_path):
    boxes = [list(range(row % 3)) for row in range(25)]
    nested = {"box": boxes, "tags": [["a"]] * 25, "pose": [{"yaw": 1}] * 25, "jpeg": b"\xff\xd8"}
    PAIRS.assign(**nested).to_parquet(tmp_path / "a.parquet")
    np.testing.assert_array_equal(load(tmp_path / "a.parquet")["score"], MATRIX.ravel())


@pytest.mark.parametrize(("row", "length"), [(0, 2), (70, 2), (70, 6)])
def test_vectors_of_unequal_length_are_refused_by_row(tmp_path, row, length):
    vectors = np.random.default_rng(0).normal(size=(80, 4)).tolist()
    vectors[row] = [0.5] * length
    table = pd.DataFrame({"subject": np.arange(80) // 2, "embedding": vectors})
    table.to_parquet(tmp_path / "a.parquet")
    error = refusal(tmp_path / "a.parquet", metric="cosine")
    assert f"row {row + 1}," in str(error)
    assert f"has {length} numbers, where others have 4" in str(error)
