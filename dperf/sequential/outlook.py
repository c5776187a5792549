"""A rough estimate of how many more people an undecided test needs."""

import math

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.sequential.design import Design
from dperf.sequential.robust import binomial_evidence
from dperf.sequential.units import Course


def more_subjects(course: Course, subjects: IntArray, design: Design) -> int:
    """If the evidence keeps its pace; for a test with few looks, to the next look."""
    information = np.arange(1.0, len(subjects) + 1)
    information = information if course.information is None else course.information.ravel()
    if math.isfinite(course.full_information):
        sizes = np.array(design.looks) * course.full_information
        more = sizes[sizes > information.max()][0] - information[-1]
    else:
        bounds = float(course.fail_boundary), float(course.pass_boundary)
        more = _time_to_leave(course.evidence.ravel(), information[-1], *bounds, design)
    # Information grows as the number of people, or as its square while pairs hardly correlate.
    half = max(int(np.searchsorted(subjects, subjects[-1] // 2, side="right")) - 1, 0)
    power = 1.0
    if subjects[half] < subjects[-1]:
        power = math.log(information[-1] / information[half], subjects[-1] / subjects[half])
    growth = (1 + more / information[-1]) ** (1 / min(max(power, 1), 2))
    return max(1, math.ceil(subjects[-1] * (growth - 1)))


def _time_to_leave(
    evidence: FloatArray, information: float, low: float, high: float, design: Design
) -> float:
    """The mean time for a Brownian motion like the evidence so far to reach a boundary."""
    # A short log says little: add as many trials of an acceptable device as hold one error.
    imagined = 1 / design.acceptable
    right, typical, wrong = binomial_evidence(np.array([0, design.acceptable, 1]), design)
    steps, now = np.diff(evidence, prepend=0), float(evidence[-1])
    drift = (now + imagined * typical) / (information + imagined)
    variance = (steps @ steps + (wrong - right) ** 2) / (information + imagined)
    pull = min(max(2 * drift / variance, -10), 10)
    if abs(pull) < 1e-6:
        return float((high - now) * (now - low) / variance)
    passes = math.expm1(-pull * (now - low)) / math.expm1(-pull * (high - low))
    return float((low + passes * (high - low) - now) / drift)
