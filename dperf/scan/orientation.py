"""Scores as scans and estimators hold them: larger is better, so distances are negated."""

import numpy as np

from dperf._typing import FloatArray


def oriented(scores: FloatArray, negate: bool) -> FloatArray:
    """A copy in which larger is better. The arithmetic with 0 turns -0.0 into 0.0."""
    return np.asarray(0 - scores if negate else 0 + scores)


def as_genuine(scores: FloatArray, negate: bool) -> FloatArray:
    """An oriented copy, with -inf where the comparison failed: a miss at any threshold."""
    return np.asarray(np.fmax(oriented(scores, negate), -np.inf))
