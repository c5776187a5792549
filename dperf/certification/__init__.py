"""Certifying a device: one plan, any logs or scores, and one verdict.

`certify.py` runs these steps:

1. `plan` checks the plan whole. `presets` has those that come with dperf.
2. `dperf.logs` reads every log and score file into one log of decisions.
3. `groups` finds each person's and each row's groups, in the logs or in a table of the crew.
4. `evidence` cuts the log into parts: one for each requirement, group and species.
5. Each part gets a `findings.Finding`: from `fixed`, with the schemes' own rules in
   `scheme_bounds`, or from `early` if the test stops early, at one of the `looks`.
6. `crew` holds the people against the plan's least size and quotas.
7. `result` joins the findings into one verdict, with the counts of `census` for the report.

Without logs, `sizing` finds how many people the plan needs. It simulates the early stops, and takes
the fixed tests from `fixed_size`.
"""

from dperf.certification.presets import preset_text

__all__ = ["preset_text"]
