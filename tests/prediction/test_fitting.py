"""A model that is fitted in many tasks is the one that is fitted in a single task."""

import numpy as np
import pytest
import xarray as xr

import dperf
from dperf.prediction import fitting


def pilot(*, without_mate):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(1500, 150)).astype("f4") + rng.normal(0, 0.3, (1500, 1))
    people = np.arange(1500) % (150 + without_mate)
    mated = np.flatnonzero(people < 150)
    matrix[mated, people[mated]] += 4
    matrix[:3, 100] = [12, 13, 14]  # suspected twins
    return dperf.from_matrix(matrix, people, np.arange(150))


@pytest.mark.parametrize("without_mate", [0, 60])
def test_spreading_changes_no_digit(monkeypatch, without_mate):
    monkeypatch.setattr("dperf.prediction.tail_model.features._ROWS_AT_ONCE", 64)
    monkeypatch.setattr("dperf.prediction.tail_model.features.SAMPLE_SIZE", 100)
    scores = pilot(without_mate=without_mate)

    def analyse():
        return [
            dperf.predict(scores, gallery_sizes=[100, 1e5], ranks=[1, 5], fpir=0.05),
            dperf.deduplication(scores, population=1e4, duplicate_rate=0.01, fpir=0.05),
        ]

    expected = analyse()
    parts = []
    posterior = fitting.corrected_by_pool

    def counted(description, searches):
        parts.append(len(searches))
        return posterior(description, searches)

    monkeypatch.setattr(fitting, "corrected_by_pool", counted)
    monkeypatch.setattr(fitting, "SEARCHES_PER_TASK", 200)
    monkeypatch.setattr("dperf.prediction.tasks.SEARCHES_PER_TASK", 200)
    for found, right in zip(analyse(), expected, strict=True):
        xr.testing.assert_identical(found, right)
    assert len(parts) >= 2 * 4
