"""A plan with `stop = "early"`, and the size of a test that has no logs yet."""

import xarray as xr

from dperf.certification.evidence import Evidence
from dperf.certification.findings import Finding
from dperf.certification.plan import CertificationPlan
from dperf.errors import DperfError
from dperf.messages import certification as messages


def early_findings(plan: CertificationPlan, parts: list[Evidence]) -> list[Finding]:
    """A finding for each part, in the same order. Some parts may have no rows."""
    raise DperfError(messages.ONLY_FIXED_TESTS())


def size_of_test(plan: CertificationPlan) -> xr.Dataset:
    """How many people the plan needs."""
    raise DperfError(messages.ONLY_FIXED_TESTS())
