"""A test of fixed size: a part passes if the upper bound on its rate is at most the limit."""

import numpy as np

from dperf._codes import sums
from dperf.certification import scheme_bounds
from dperf.certification.evidence import Evidence, counts_of
from dperf.certification.findings import Finding
from dperf.certification.plan import CertificationPlan
from dperf.certification.subjects import Instances, ranks_of_people
from dperf.logs import NOBODY, Counts
from dperf.measure.bounds import FalseMatches, RateBounds, rate_bounds
from dperf.sequential.units import Pairs


def fixed_finding(plan: CertificationPlan, part: Evidence) -> Finding:
    """The verdict on all of a part's data, by the requirement's own method."""
    requirement = part.requirement
    counts = part.counts
    if not len(counts):
        return Finding("continue", requirement.method)
    robust_bound = robust_bounds(part, requirement.alpha).high
    if requirement.method == "robust":
        bound = robust_bound
    elif requirement.method == "observed":
        bound = counts.rate
    else:
        bound = scheme_bound(plan, part)
    return Finding(
        verdict="pass" if bound <= requirement.limit else "fail",
        bound_method=requirement.method,
        rate=counts.rate,
        bound=bound,
        robust_bound=robust_bound,
        people=counts.subjects,
        errors=int(counts.errors.sum()),
        attempts=int(counts.trials.sum()),
    )


def robust_bounds(part: Evidence, alpha: float) -> RateBounds:
    """The bounds on a part's rate that each miss it with a chance of at most `alpha`."""
    counts = part.counts
    if part.requirement.error != "fmr":
        return rate_bounds(counts.errors, counts.trials, confidence=1 - alpha, sides=1)
    false_matches = FalseMatches.of_pairs(
        counts.probe, counts.reference, counts.errors, counts.trials
    )
    return false_matches.bounds(alpha, part.requirement.assumption)


def _has_both_sides(counts: Counts) -> bool:
    """Whether the log says whom each impostor tried to be."""
    return bool((counts.reference != NOBODY).all())


def scheme_bound(plan: CertificationPlan, part: Evidence) -> float:
    """The `normal` or `bootstrap` bound. Subjects are numbered by id, never by row order."""
    requirement = part.requirement
    if requirement.unit == "instance":
        counts = counts_of(Instances(part.log).as_people(), requirement.error)
        sides = np.array([counts.probe, counts.reference])
    else:
        counts = part.counts
        sides = ranks_of_people(part.log)[np.array([counts.probe, counts.reference])]

    if requirement.error == "fmr" and _has_both_sides(counts):
        order = np.lexsort(sides)
        _, numbers = np.unique(sides[:, order], return_inverse=True)
        pairs = Pairs(*numbers.reshape(2, -1))
        errors = counts.errors[order]
        attempts = counts.trials[order]
    else:
        _, subject = np.unique(sides[0], return_inverse=True)
        pairs = None
        errors = sums(subject, counts.errors)
        attempts = sums(subject, counts.trials)

    if requirement.method == "normal":
        return scheme_bounds.normal_bound(errors, attempts, pairs, requirement.alpha)
    return scheme_bounds.bootstrap_bound(
        errors, attempts, pairs, requirement.alpha, replicates=plan.replicates, seed=plan.seed
    )
