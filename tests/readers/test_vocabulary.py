import subprocess
import sys

import pytest

from dperf.tables import vocabulary


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (["Person ID", "id"], {"subject": "Person ID"}),
        (["person", "Subject"], {"subject": "Subject"}),
        (["person", "participant"], {}),
        (["id", "label", "subjects"], {}),
        (["speaker"], {"subject": "speaker"}),
        (["participant", "speaker", "true_id", "claimed_id"], {"subject": "participant"}),
        (
            ["probe_subject_id", "reference_subject_id"],
            {"probe_subject": "probe_subject_id", "reference_subject": "reference_subject_id"},
        ),
    ],
)
def test_the_columns_that_name_a_logs_people(columns, expected):
    assert vocabulary.log_subject_columns(columns) == expected


def test_yes_and_no_mean_the_same_in_score_files_and_logs():
    for word, value in vocabulary.YES_NO_WORDS.items():
        assert vocabulary.meaning(f" {word.upper()} ", vocabulary.YES_NO_WORDS) is value
        assert vocabulary.meaning(word, vocabulary.MATED_WORDS) is value


def test_numbers_keep_their_signs_and_fractions():
    cells = ["1.000e+00", "0,0", "-1", "0.1", "10", ""]
    yes_no = [vocabulary.meaning(cell, vocabulary.YES_NO_WORDS) for cell in cells]
    mated = [vocabulary.meaning(cell, vocabulary.MATED_WORDS) for cell in cells]
    assert yes_no == [True, False, None, None, None, None]
    assert mated == [True, False, False, None, None, None]


def test_the_vocabulary_imports_nothing_slow():
    code = "import sys, dperf.tables.vocabulary; print({'numpy', 'pyarrow'} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "set()"
