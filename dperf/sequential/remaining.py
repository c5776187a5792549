"""A rough estimate of how many more people an undecided test needs. No verdict rests on it."""

import math

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.sequential.design import Design, fixed_size, people_for_pairs
from dperf.sequential.methods import effective_size, rare_groups
from dperf.sequential.methods.interface import Trajectory
from dperf.sequential.methods.likelihood_ratio import evidence_per_trial
from dperf.sequential.registry import TESTS
from dperf.sequential.units import ErrorKind, Units

MAX_EXPONENT = 10  # keeps the exponentials of a steep drift finite
NEGLIGIBLE_EXPONENT = 1e-6
# With this share of all ordered pairs, everyone is taken to meet everyone, at least one way.
MIN_SHARE_OF_ALL_PAIRS = 0.4


def subjects_at_start(design: Design, error: ErrorKind) -> int:
    """With no data to go by: the size of a fixed test with one attempt a unit."""
    units = fixed_size(design, attempts=1, correlation=0)
    people = units if error == "fnmr" else people_for_pairs(units)
    if TESTS[design.test].is_guarded(design, error):
        people = max(people, math.ceil(rare_groups.people_needed(design.guard, design.alpha)))
    return _within_maximum(people, 0, design)


def more_subjects(trajectory: Trajectory, units: Units, design: Design) -> int:
    """The people to a verdict if the evidence keeps its pace, or to the next of a few looks.

    Args:
        trajectory: One run that has not ended.
        units: What it was run on.
        design: The test's settings.
    """
    subjects = units.subjects
    evidence = float(trajectory.evidence[0, -1])
    information: FloatArray
    if trajectory.information is None:
        information = np.arange(1.0, len(subjects) + 1)
    else:
        information = trajectory.information.ravel()

    if math.isfinite(trajectory.full_information):
        at_looks = np.array(design.looks) * trajectory.full_information
        at_next_look = at_looks[at_looks > information.max()][0]
        more_information = at_next_look - information[-1]
    elif evidence >= trajectory.pass_boundary:
        more_information = 0
    elif evidence > 0 and not units.error_rates.any():
        more_information = information[-1] * (trajectory.pass_boundary / evidence - 1)
    else:
        more_information = _expected_time_to_boundary(trajectory, information[-1], design)

    growth = _people_growth(1 + more_information / information[-1], information, units, design)
    more = max(1, subjects[-1] * (growth - 1))
    if units.pairs is not None and TESTS[design.test].is_guarded(design, "fmr") and evidence >= 0:
        more = max(more, rare_groups.people_lacking(units.pairs, design))
    return _within_maximum(math.ceil(more), int(subjects[-1]), design)


def _people_growth(
    information_growth: float, information: FloatArray, units: Units, design: Design
) -> float:
    """By what factor the people must grow, for the information to grow by the given one."""
    people = float(units.subjects[-1])
    all_compared = len(units.subjects) >= MIN_SHARE_OF_ALL_PAIRS * people * (people - 1)
    if units.pairs is not None and TESTS[design.test].is_guarded(design, "fmr") and all_compared:
        trials_now = effective_size.trials_for_people(np.array(people), design)
        later = effective_size.people_for_trials(information_growth * trials_now, design)
        return float(later) / people
    return float(information_growth ** (1 / _growth_exponent(information, units.subjects)))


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
    if_correct, on_average, if_error = evidence_per_trial(
        np.array([0, design.acceptable, 1]), design.acceptable, design.limit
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
