"""How a plan's two risks are shared among its sequential tests.

A plan passes only if every test passes. So a device at any one limit passes no more often than
that one test allows, and each test keeps the whole of alpha. A plan fails if any test fails, so
the tests' betas add up to at most the plan's.

The requirements get equal shares of beta. Within one, so do the test of everyone and each attribute
in `by`. Groups and species cannot: one that first comes tomorrow must not change the share of
another today. So with K expected, the k-th to appear gets K / ((K + k - 1) (K + k)), and these add
up to 1.
"""

from dperf.certification.plan import CertificationPlan, Requirement
from dperf.sequential.design import MIN_RATE, Design
from dperf.sequential.options import checked_design

# Where the plan does not say how many there are.
USUAL_GROUPS = 2


def expected_groups(plan: CertificationPlan, requirement: Requirement, attribute: str) -> int:
    """How many groups of an attribute the plan foresees."""
    with_quota = sum(quota.attribute == attribute for quota in plan.crew.quotas)
    return max(len(requirement.groups), with_quota) or USUAL_GROUPS


def expected_species(requirement: Requirement) -> int:
    """How many species the plan foresees."""
    return max(len(requirement.species), requirement.min_species, 1)


def share_of_test(
    plan: CertificationPlan,
    requirement: Requirement,
    *,
    earlier_species: int,
    attribute: str,
    earlier_groups: int,
) -> float:
    """One test's share of its requirement's beta. The test of everyone has no `attribute`."""
    share = 1 / (1 + len(requirement.by))
    if requirement.error == "iapar":
        share *= _share_of_arrival(earlier_species, expected_species(requirement))
    if attribute:
        share *= _share_of_arrival(earlier_groups, expected_groups(plan, requirement, attribute))
    return share


def _share_of_arrival(earlier: int, expected: int) -> float:
    """The share of the group or species that comes after `earlier` others."""
    return expected / ((expected + earlier) * (expected + earlier + 1))


def design_of(plan: CertificationPlan, requirement: Requirement, share: float) -> Design:
    """The sequential test that has `share` of a requirement's beta."""
    return checked_design(
        limit=requirement.limit,
        acceptable=max(requirement.acceptable, MIN_RATE),
        alpha=requirement.alpha,
        beta=max(plan.beta * share / len(plan.requirements), MIN_RATE),
        assumption=requirement.assumption,
    )
