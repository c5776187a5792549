"""The table of sequential tests.

To add a test, write a file in `methods/` that defines a `SequentialTest`, and give it a line in
`TESTS` and its name in `TestName`. `decide`, `simulate` and `plan` then offer it: no other code
asks which test it has.
"""

from collections.abc import Mapping
from typing import Literal

from dperf.sequential.methods import beta_binomial, lan_demets, robust
from dperf.sequential.methods.interface import SequentialTest

TESTS: Mapping[str, SequentialTest] = {
    "robust": robust.TEST,
    "beta-binomial": beta_binomial.TEST,
    "lan-demets": lan_demets.TEST,
}

# The same names, for callers' type checkers.
TestName = Literal["robust", "beta-binomial", "lan-demets"]
