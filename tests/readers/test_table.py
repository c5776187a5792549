import bz2
import contextlib
import gzip
import lzma
import os

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dperf import DperfError
from dperf.tables.table import read_table

HEADER = "subject,errors,attempts\n"
LOG = [["Subject", "ERRORS", "attempts"]] + [[f"00{n}", f"{n}.5", "10"] for n in range(30)]


def read_log(path):
    return read_table(path, numbers=["errors", "attempts"], texts=["subject"])


@pytest.mark.usefixtures("small_blocks")
def test_every_style_gives_the_same_table(write, style):
    table = read_log(write(style(LOG)))
    assert table.to_dict("list") == {
        "subject": [f"00{n}" for n in range(30)],
        "errors": [n + 0.5 for n in range(30)],
        "attempts": [10] * 30,
    }


def test_a_header_alone_is_an_empty_table(write, style):
    table = read_log(write(style(LOG[:1])))
    assert (list(table), len(table)) == (["subject", "errors", "attempts"], 0)


def test_the_index_holds_line_numbers(write):
    table = read_log(write(f'Title\n\n{HEADER}a,0,1\n,,\n"b\nc",1,1\n{HEADER}d,0,1\n'))
    assert table.index.tolist() == [4, 6, 9]


def test_two_columns_of_counts_are_not_a_decimal_number(write):
    assert read_log(write("errors,attempts\n0,10\n1,12\n"))["attempts"].tolist() == [10, 12]


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed_text(write, tmp_path, suffix, pack):
    plain, packed = write(LOG), tmp_path / f"log.csv.{suffix}"
    packed.write_bytes(pack(plain.read_bytes()))
    pd.testing.assert_frame_equal(read_log(packed), read_log(plain))
    packed.write_bytes(packed.read_bytes()[:-12])
    with pytest.raises(DperfError, match="damaged or cut short"):
        read_log(packed)


def test_parquet(tmp_path):
    frame = pd.DataFrame({"Subject": [7, None, 9], "errors": [0, 1, 2], "attempts": ["3", "4", ""]})
    frame.to_parquet(tmp_path / "log.parquet")
    table = read_log(tmp_path / "log.parquet")
    assert table["subject"].tolist() == ["7", "", "9"]
    np.testing.assert_array_equal(table[["errors", "attempts"]], [[0, 3], [1, 4], [2, np.nan]])


@pytest.mark.parametrize("cells", [("1,234.5", "7.5"), ("1.234,5", "7,5"), ("1\xa0234,5", "7,5")])
def test_thousands_marks_that_cannot_be_mistaken(write, cells):
    table = read_log(write("subject;errors\n" + "".join(f"a;{cell}\n" for cell in cells)))
    assert table["errors"].tolist() == [1234.5, 7.5]


def test_ids_in_another_encoding_stay_apart(tmp_path):
    (tmp_path / "log.csv").write_bytes(f"{HEADER}Müller,0,1\nMöller,0,1\n".encode("cp1252"))
    assert read_log(tmp_path / "log.csv")["subject"].nunique() == 2


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a,0x5,1", r'line 42, column errors: "0x5" is not a number'),
        ("a,1", r'line 42: "a,1" has 2 cells where the table has 3'),
        ("a,0,5,1", r"line 42: .* has 4 cells"),
        ('"a,0,1', r"line 42: a quotation mark"),
    ],
)
def test_a_bad_line_is_named(write, line, message):
    with pytest.raises(DperfError, match=r"scores\.csv, " + message):
        read_log(write(HEADER + "a,0,10\n" * 40 + line + "\n" + "a,0,10\n" * 40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("a,1,2\nb,1,3\n", "line 1: a header"),
        ("subject,errors,Errors\na,1,1\n", 'line 1: the column "Errors" occurs twice'),
        ("subject;errors;attempts\na;1;987\nb;2;1,234\n", "line 3.*thousands or decimals"),
        ("subject;errors;attempts\na;0.5;9\nb;1,5;9\n", "line 3.*mixes commas and points"),
        (HEADER + "a,0,5,10\nb,1,5,10\n", "line 2.*4 cells"),
        (HEADER + "a,1,10\nb,1", "line 3.*cut short"),
        (HEADER + "a,1,10\nb,1,", "line 3.*cut short"),
        (HEADER + "a,0.125,0.125\n" * 30 + "b,0.125,0.1", "line 32.*cut short"),
        ("s\0u\0b\0", "UTF-16"),
        ("PK\x03\x04", "workbook"),
    ],
)
def test_a_bad_file_is_explained(write, content, message):
    with pytest.raises(DperfError, match=message):
        read_log(write(content))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_refused_before_it_is_drained(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(DperfError, match="pipe"):
        read_log(tmp_path / "pipe")


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(st.from_regex(r"[0-9a-zé_-]{1,6}", fullmatch=True), st.floats(-1e30, 1e30)),
        min_size=3,
        max_size=70,
    ),
    data=st.data(),
)
def test_ids_and_floats_come_back_exactly(tmp_path_factory, styles, rows, data):
    style = styles[data.draw(st.sampled_from(sorted(set(styles) - {"aligned"})))]
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    cells = [["subject", "errors"], *([name, f"{value:.16e}"] for name, value in rows)]
    path.write_bytes(style(cells).encode())
    assert list(read_log(path).itertuples(index=False, name=None)) == rows


@settings(max_examples=300)
@given(st.text(',;\t "\n\r#.-e01a', max_size=60), st.sampled_from(["", HEADER]))
def test_any_text_gives_a_table_or_an_explanation(tmp_path_factory, text, header):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes((header + text).encode())
    with contextlib.suppress(DperfError):
        assert read_log(path).index.is_unique
