"""The order of rows and columns moves no prediction, interval or backtest."""

import numpy as np
import pytest
import xarray as xr

import dperf
from dperf.prediction.registry import METHODS
from dperf.scan.identification.order import _places

PREDICTORS = [*(name for name in METHODS if name != "resample"), "resample:order-2"]


@pytest.mark.parametrize("step", [1e-9, 0.1, 0.5], ids=["continuous", "decimal", "coarse"])
def test_every_predictor_gives_the_same_for_permuted_rows_and_columns(step):
    rng = np.random.default_rng(0)
    probes = np.append(np.arange(40).repeat(2), np.arange(100, 110))
    references = np.arange(60)
    matrix = rng.normal(size=(90, 60)) + 2.5 * (probes[:, None] == references)
    matrix = np.round(matrix / step) * step
    matrix[rng.random(matrix.shape) < 0.01] = np.nan

    def predict(rows, columns):
        scores = dperf.from_matrix(matrix[rows][:, columns], probes[rows], references[columns])
        return dperf.predict(
            scores, gallery_sizes=600, predictors=PREDICTORS, fpir=0.1, backtest=True
        )

    as_given = predict(np.arange(90), np.arange(60))
    assert as_given["low"].notnull().all()
    xr.testing.assert_equal(predict(rng.permutation(90), rng.permutation(60)), as_given)


def test_a_row_s_place_counts_the_rows_that_sort_before_it():
    rows = np.random.default_rng(0).integers(3, size=(80, 4)).tolist()
    expected = [sum(other < row for other in rows) for row in rows]
    assert _places(np.transpose(rows), len(rows)).tolist() == expected
