"""The range in which the default predictor and its intervals were checked against known rates."""

import numpy as np

from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.scan.identification.summary import Trials

MAX_TIMES = 1000
MIN_PEOPLE = 50
MIN_GALLERY = 13


def _largest_validated(mated: Trials) -> int:
    tested = int(mated.rivals.min()) + 1
    enough = mated.people >= MIN_PEOPLE and tested >= MIN_GALLERY
    return tested * MAX_TIMES if enough else tested


def validated(mated: Trials, sizes: IntArray) -> BoolArray:
    return np.asarray(sizes <= _largest_validated(mated))


def validation_notes(mated: Trials, sizes: list[int], largest: FloatArray | None) -> list[str]:
    """`largest` holds the answers to the reverse question, if it was asked."""
    most = _largest_validated(mated)
    if max(sizes) <= most and not (largest is not None and (largest > most).any()):
        return []
    return [
        f"Galleries past {most:,} are outside the validated range: up to {MAX_TIMES:,} times a "
        f"tested gallery of at least {MIN_GALLERY}, searched by at least {MIN_PEOPLE} people. "
        "Their intervals may be too narrow."
    ]
