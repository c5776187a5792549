import numpy as np
import pytest

from dperf.scores import ids


def _joined(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def _commas(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


def _quoted(rows):
    return [[f'"{cell}"' for cell in row] for row in rows]


# Ways in which people and spreadsheets save the same rows.
STYLES = {
    "plain": _joined,
    "tabs": lambda rows: _joined(rows, "\t"),
    "bars": lambda rows: _joined(rows, "|"),
    "spaces": lambda rows: _joined(rows, " "),
    "aligned": lambda rows: _joined([[cell.rjust(18) for cell in row] for row in rows], " "),
    "comma and space": lambda rows: _joined(rows, ", "),
    "decimal commas": lambda rows: _joined(_commas(rows), ";"),
    "decimal commas and spaces": lambda rows: _joined(_commas(rows), " "),
    "quoted decimal commas": lambda rows: _joined(_quoted(_commas(rows))),
    "windows": lambda rows: "\ufeff" + _joined(rows, end="\r\n"),
    "old mac": lambda rows: _joined(rows, end="\r"),
    "no last line break": lambda rows: _joined(rows)[:-1],
    "title": lambda rows: "Scores of the second run, 2024\n\n" + _joined(rows),
    "padded title": lambda rows: _joined([["Lab export"] + [""] * (len(rows[0]) - 1), *rows]),
    "comments": lambda rows: "# one\n# two\n" + _joined(rows[:3]) + "# 3\n" + _joined(rows[3:]),
    "empty rows": lambda rows: _joined([[], *rows[:3], [""] * len(rows[0]), *rows[3:], [" "]]),
    "empty columns": lambda rows: _joined([["", *row, "", ""] for row in rows], ";"),
    "separator hint": lambda rows: "sep=;\n" + _joined(rows, ";"),
}


@pytest.fixture(params=STYLES)
def style(request):
    return STYLES[request.param]


@pytest.fixture(scope="session")
def styles():
    return STYLES


@pytest.fixture
def write(tmp_path):
    """Save text, or rows of cells, and return the path."""

    def save(content, name="scores.csv"):
        text = content if isinstance(content, str) else _joined(content)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("dperf.tables.lines.BLOCK_BYTES", 150)


@pytest.fixture
def sample():
    """Probe subjects, reference subjects and a matrix with ties. "007" and "7" are two people."""
    probes = np.array(["7", "007", "21", "7", "30", "99", "8"], object)
    references = np.array(["007", "7", "8", "21", "30", "21", "44", "45", "46"], object)
    values = np.random.default_rng(0).normal(size=(7, 9)).round(1) + 0.03125
    return probes, references, values + 4 * (probes[:, None] == references)


@pytest.fixture
def texts():
    """An id or attribute of each probe or pair, as a list."""

    def column(scores, name):
        codes, labels = ids.column(scores, name)
        return labels[np.asarray(codes)].tolist()

    return column
