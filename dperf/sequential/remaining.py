"""A rough estimate of how many more people an undecided test needs. No verdict rests on it."""

import math

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.sequential.design import Design, fixed_size, people_for_pairs
from dperf.sequential.methods.interface import Trajectory
from dperf.sequential.methods.robust import binomial_evidence
from dperf.sequential.units import ErrorKind

MAX_EXPONENT = 10  # keeps the exponentials of a steep drift finite
NEGLIGIBLE_EXPONENT = 1e-6


def subjects_at_start(design: Design, error: ErrorKind) -> int:
    """With no data to go by: the size of a fixed test with one attempt a unit."""
    units = fixed_size(design, attempts=1, correlation=0)
    people = units if error == "fnmr" else people_for_pairs(units)
    return _within_maximum(people, 0, design)


def more_subjects(trajectory: Trajectory, subjects: IntArray, design: Design) -> int:
    """The people to a verdict if the evidence keeps its pace, or to the next of a few looks.

    Args:
        trajectory: One run that has not ended.
        subjects: The people seen after each unit.
        design: The test's settings.
    """
    information: FloatArray
    if trajectory.information is None:
        information = np.arange(1.0, len(subjects) + 1)
    else:
        information = trajectory.information.ravel()

    if math.isfinite(trajectory.full_information):
        at_looks = np.array(design.looks) * trajectory.full_information
        at_next_look = at_looks[at_looks > information.max()][0]
        more_information = at_next_look - information[-1]
    else:
        more_information = _expected_time_to_boundary(trajectory, information[-1], design)

    information_growth = 1 + more_information / information[-1]
    people_growth = information_growth ** (1 / _growth_exponent(information, subjects))
    more = max(1, math.ceil(subjects[-1] * (people_growth - 1)))
    return _within_maximum(more, int(subjects[-1]), design)


def _within_maximum(more: int, seen: int, design: Design) -> int:
    if design.max_subjects is None:
        return more
    return min(more, design.max_subjects - seen)


def _growth_exponent(information: FloatArray, subjects: IntArray) -> float:
    """The k in information ~ people^k, since half of the people had come.

    It is 1 for independent people, and up to 2 while their pairs hardly correlate.
    """
    halfway = max(int(np.searchsorted(subjects, subjects[-1] // 2, side="right")) - 1, 0)
    if subjects[halfway] >= subjects[-1]:
        return 1.0
    exponent = math.log(information[-1] / information[halfway], subjects[-1] / subjects[halfway])
    return min(max(exponent, 1), 2)


def _expected_time_to_boundary(trajectory: Trajectory, information: float, design: Design) -> float:
    """The mean information until a Brownian motion like the evidence so far meets a boundary.

    From x between the boundaries b < a, with drift mu, variance s^2 and h = 2 mu / s^2:

        P(pass) = (exp(-h (x - b)) - 1) / (exp(-h (a - b)) - 1)
        E[time] = (b + P(pass) (a - b) - x) / mu,  or (a - x) (x - b) / s^2 without drift.
    """
    evidence = trajectory.evidence.ravel()
    current = float(evidence[-1])
    pass_at = float(trajectory.pass_boundary)
    fail_at = float(trajectory.fail_boundary)

    # A short log says little: add as many trials of an acceptable device as hold one error.
    prior_trials = 1 / design.acceptable
    if_correct, on_average, if_error = binomial_evidence(
        np.array([0, design.acceptable, 1]), design
    )
    steps = np.diff(evidence, prepend=0)
    drift = (current + prior_trials * on_average) / (information + prior_trials)
    variance = (steps @ steps + (if_error - if_correct) ** 2) / (information + prior_trials)

    exponent = min(max(2 * drift / variance, -MAX_EXPONENT), MAX_EXPONENT)
    if abs(exponent) < NEGLIGIBLE_EXPONENT:
        return float((pass_at - current) * (current - fail_at) / variance)
    width = pass_at - fail_at
    pass_chance = math.expm1(-exponent * (current - fail_at)) / math.expm1(-exponent * width)
    return float((fail_at + pass_chance * width - current) / drift)
