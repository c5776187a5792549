"""The range in which the default predictor and its intervals were checked against known rates.

The tail model and the report use these limits too, so this module imports no predictor.
"""

import numpy as np

from dperf._typing import BoolArray, FloatArray
from dperf.messages import Note
from dperf.messages import prediction as messages
from dperf.scan.identification.summary import Trials

MAX_EXTRAPOLATION = 1000  # the predicted gallery's size over the tested one's
MIN_PEOPLE = 50  # who searched the tested gallery
MIN_GALLERY = 13  # people enrolled in the tested gallery


def _largest_validated(mated: Trials) -> int:
    """The largest gallery in the range. A test that is too small supports no extrapolation."""
    tested_size = int(mated.rivals.min()) + 1
    if mated.people < MIN_PEOPLE or tested_size < MIN_GALLERY:
        return tested_size
    return tested_size * MAX_EXTRAPOLATION


def is_validated(mated: Trials, gallery_sizes: list[int]) -> BoolArray:
    """Whether each gallery size is in the validated range of a test like this one."""
    return np.array(gallery_sizes) <= _largest_validated(mated)


def validation_notes(
    mated: Trials, gallery_sizes: list[int], largest_galleries: FloatArray | None
) -> list[Note]:
    """A note if a size that was asked for, or was found for a `min_rate`, is outside the range."""
    limit = _largest_validated(mated)
    asked_outside = max(gallery_sizes) > limit
    found_outside = largest_galleries is not None and (largest_galleries > limit).any()
    if not (asked_outside or found_outside):
        return []
    note = messages.NOT_VALIDATED(
        limit=limit,
        max_extrapolation=MAX_EXTRAPOLATION,
        min_gallery=MIN_GALLERY,
        min_people=MIN_PEOPLE,
    )
    return [note]
