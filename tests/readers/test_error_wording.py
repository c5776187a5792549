"""What an error about a file says to a Python caller, in the shell and in a report."""

from typing import get_args

import numpy as np
import pytest

from dperf import DperfError, load
from dperf.readers.formats import FORMATS, Format

HEADER = "probe_subject,reference_subject,score\n"


def refusal(path, **options):
    with pytest.raises(DperfError) as caught:
        load(path, **options)
    return caught.value


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (HEADER + "a,a,0.9\na,b,0.1\nb,a,secret\nb,b,0.8\n", {}),
        (HEADER + "a,a,0.9\na,b,0.1\nsecret,0.2\nb,b,0.8\nb,c,0.3\n", {}),
        ("secret_1,secret_2,score\na,a,0.9\na,b,0.1\n", {}),
        ("score,mated\n0.9,1\n0.1,0\n0.2,secret\n", {}),
        ("probe,reference,score\nsecret,b,0.9\nsecret,c,0.1\n", {"subject_pattern": r"\d"}),
    ],
)
def test_a_report_shows_neither_the_path_nor_the_files_text(write, content, options):
    error = refusal(write(content, "private.csv"), **options)
    assert "secret" in str(error)
    assert str(error).count("private.csv") == 1
    assert "secret" not in error.note.for_report
    assert "private" not in error.note.for_report


def test_an_error_about_a_pair_withholds_its_ids(write):
    scores = write("ann ann_1 0.9\nann bob_1 0.1\n", "scores")
    trials = write("ann ann_1 target\nann bob_1 nontarget\ncy ann_1 imp\ncy bob_1 imp\n", "trials")
    error = refusal(scores, key=trials)
    assert "line 3: the pair of the reference cy and the probe ann_1 has no score" in str(error)
    assert "like 1 more" in error.note.for_report
    assert "ann_1" not in error.note.for_report


def test_the_shell_is_told_flags_and_python_keywords(tmp_path):
    np.savez(tmp_path / "s.npz", scores=np.eye(3, 5), who=["a", "b", "c"])
    error = refusal(tmp_path / "s.npz")
    assert 'columns={"probe_subject": "who"} and reference_subjects=FILE' in str(error)
    assert "--" not in str(error).removeprefix(str(tmp_path))
    assert "--column probe_subject=who --reference-subjects FILE" in error.note.for_shell


def test_the_type_of_format_lists_every_format():
    assert list(get_args(Format)) == list(FORMATS)
