"""`size_test`: how many people a plan needs, before anyone is tested.

Each requirement, group and species is a test of its own, and they are taken to be independent. The
sequential ones are simulated (`dperf.sequential.planning`), and the fixed ones are worked out
(`fixed_size.py`).
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dperf._typing import FloatArray
from dperf._validation import whole_number, whole_numbers
from dperf.certification import early_risks
from dperf.certification.fixed_size import FixedTest, ModelCrew, fewest_people
from dperf.certification.plan import CertificationPlan, PlanSource, Requirement, read_plan
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import early as messages
from dperf.results import make_result
from dperf.sequential.design import Design, people_for_pairs
from dperf.sequential.planning import planned_runs
from dperf.sequential.populations import MAX_MODEL_ATTEMPTS, BetaBinomial
from dperf.sequential.runs import QUANTILES, SUBJECT_QUANTILE_FIELDS, RunResults
from dperf.sequential.stopping import CONTINUE, FAIL, PASS
from dperf.sequential.units import ErrorKind

if TYPE_CHECKING:
    import xarray as xr

ANALYSIS = "certification-size"
WHOLE_PLAN = "whole plan"
FLAWLESS = "flawless"
ACCEPTABLE = "acceptable"
GIVEN = "given"

CHANCE_DECIMALS = 3  # the model of a fixed test supports no more
MAX_INSTANCES = 10
MAX_TRANSACTIONS = MAX_MODEL_ATTEMPTS // MAX_INSTANCES
MAX_RUNS = 10_000
MAX_TESTS = 200  # the groups and species of one requirement

# A device's true rate for each requirement, by the requirement's name.
Device = Mapping[str, float]


class _SingleTest(NamedTuple):
    """The test of one group or species, or of a requirement that has neither."""

    design: Design
    crew_per_person: int  # for each person in the group, the people in the whole crew


class _FixedSizes(NamedTuple):
    fixed_subjects: float
    zero_error_subjects: float


def size_test(
    plan: PlanSource,
    *,
    instances: int | Iterable[int] = (1, 2, 4),
    transactions: int = 10,
    correlation: float = 0.05,
    true_rates: Mapping[str, float] | None = None,
    runs: int = 1000,
    seed: int = 0,
) -> "xr.Dataset":
    """Find how many people a plan needs, stopping early or not, and how often devices pass it.

    Everyone is compared with everyone for FMR. `dperf.certify` gives this result without logs.

    Args:
        plan: A preset's name, a TOML file, or the same keys as a dict.
        instances: The fingers or eyes that each person gives, or several numbers to compare.
        transactions: The genuine transactions of each finger, and a person's attacks by a species.
        correlation: The correlation between two of one person's transactions, on any fingers:
            `rho` of `dperf.sequential.correlations`.
        true_rates: The rates of a device of your own, by the requirements' names. It is acceptable
            on any that are left out.
        runs: How many times to simulate each sequential test.
        seed: The same seed gives the same result.

    Returns:
        Fields over `instances`, `requirement` (each, and the "whole plan") and `device`. Stopping
        early gives `pass_rate` and quantiles of the people, such as `subjects_50`. A fixed test
        that keeps the same risks takes `fixed_subjects`, of which the median run spares `saving`.
        The smallest that a flawless device passes takes `zero_error_subjects`. Their chances of a
        pass are `fixed_pass_rate` and `zero_error_pass_rate`.

    Raises:
        DperfError: If the plan is not valid, or an option is out of range.

    Example:
        >>> import dperf
        >>> plan = {"confidence": 0.8, "requirements": {"far": {"error": "fmr", "limit": 1e-4}}}
        >>> sizes = dperf.size_test(plan, instances=1, runs=20)
        >>> sizes.subjects_50.sel(requirement="whole plan", device="flawless").item()
        240.0
    """
    checked = read_plan(plan)
    counts = whole_numbers(instances, "instances", least=1, most=MAX_INSTANCES)
    transactions = whole_number(transactions, "transactions", least=1, most=MAX_TRANSACTIONS)
    BetaBinomial(0, correlation)  # checks the correlation
    runs = whole_number(runs, "runs", least=1, most=MAX_RUNS)
    seed = whole_number(seed, "seed", least=0)
    devices = _devices(checked, true_rates or {})
    names = [requirement.name for requirement in checked.requirements]
    if WHOLE_PLAN in names:
        raise DperfError(messages.NAME_OF_WHOLE_PLAN(name=WHOLE_PLAN))

    fields = defaultdict(list)
    for count in counts:
        sizer = _Sizer(checked, ModelCrew(count, transactions, float(correlation)), runs, seed)
        for name, values in sizer.fields(list(devices.values())).items():
            fields[name].append(values)
    arrays = {name: np.array(values, float) for name, values in fields.items()}
    rates = [[device[name] for device in devices.values()] for name in names]

    settings = {
        "plan": checked.name,
        "stop": checked.stop,
        "beta": checked.beta,
        "transactions": transactions,
        "correlation": correlation,
        "runs": runs,
        "seed": seed,
    }
    return make_result(
        ANALYSIS,
        {"true_rate": np.array([*rates, [math.nan] * len(devices)]), **arrays},
        {"instances": counts, "requirement": [*names, WHOLE_PLAN], "device": list(devices)},
        settings=settings,
        notes=_notes(checked, counts, is_whole=not np.isnan(arrays["subjects_97_5"]).any()),
    )


def _devices(plan: CertificationPlan, true_rates: Mapping[str, float]) -> dict[str, Device]:
    """The devices to try, from the best to the worst, and then the caller's."""

    def at(multiple: float) -> Device:
        return {each.name: min(multiple * each.limit, 1) for each in plan.requirements}

    acceptable = {each.name: each.acceptable for each in plan.requirements}
    for name, rate in true_rates.items():
        if name not in acceptable:
            raise DperfError(messages.NO_SUCH_REQUIREMENT(name=name, known=", ".join(acceptable)))
        if not isinstance(rate, Real) or not 0 <= rate <= 1:
            raise DperfError(messages.BAD_TRUE_RATE(name=name, value=rate))
    devices = {
        FLAWLESS: at(0),
        "0.1 x limit": at(0.1),
        "0.25 x limit": at(0.25),
        ACCEPTABLE: acceptable,
        "at the limit": at(1),
        "2 x limit": at(2),
    }
    if true_rates:
        devices[GIVEN] = acceptable | dict(true_rates)
    return devices


def _single_tests(plan: CertificationPlan, requirement: Requirement) -> list[_SingleTest]:
    """The tests that the plan foresees. The groups of an attribute are taken to be of one size."""
    species = early_risks.expected_species(requirement)
    groups_by_attribute = {"": 1} | {
        attribute: early_risks.expected_groups(plan, requirement, attribute)
        for attribute in requirement.by
    }
    if species * sum(groups_by_attribute.values()) > MAX_TESTS:
        raise DperfError(messages.TOO_MANY_TESTS(name=requirement.name, most=MAX_TESTS))

    tests = []
    for attribute, groups in groups_by_attribute.items():
        for earlier_species, earlier_groups in product(range(species), range(groups)):
            share = early_risks.share_of_test(
                plan,
                requirement,
                earlier_species=earlier_species,
                attribute=attribute,
                earlier_groups=earlier_groups,
            )
            tests.append(_SingleTest(early_risks.design_of(plan, requirement, share), groups))
    return tests


class _Sizer:
    """The sizes of one plan, with one kind of crew."""

    def __init__(self, plan: CertificationPlan, crew: ModelCrew, runs: int, seed: int) -> None:
        self.plan = plan
        self.crew = crew
        self.runs = runs
        self.seed = seed
        self.tests = {each.name: _single_tests(plan, each) for each in plan.requirements}

    def fields(self, devices: Sequence[Device]) -> dict[str, ArrayLike]:
        """Each field over (requirement, device), or over requirements. The whole plan is last."""
        requirements = self.plan.requirements
        results = [[self._runs(each, device) for device in devices] for each in requirements]
        least_crew = self._least_crew()
        results.append([_all_needed(each, least_crew) for each in zip(*results, strict=True)])
        quantiles = np.array([[each.quantiles(each.subjects) for each in row] for row in results])

        fixed, zero_error = np.transpose([self._fixed_sizes(each) for each in requirements])
        fixed = np.append(fixed, np.max([*fixed, least_crew]))
        zero_error = np.append(zero_error, np.max([*zero_error, least_crew]))
        return {
            "pass_rate": [[_pass_rate(each) for each in row] for row in results],
            **dict(zip(SUBJECT_QUANTILE_FIELDS, np.moveaxis(quantiles, -1, 0), strict=True)),
            "saving": 1 - quantiles[..., 0] / fixed[:, None],
            "fixed_subjects": fixed,
            "fixed_pass_rate": self._fixed_pass_rates(fixed, devices),
            "zero_error_subjects": zero_error,
            "zero_error_pass_rate": self._fixed_pass_rates(zero_error, devices),
        }

    def _least_crew(self) -> int:
        """The fewest people that the plan's `[crew]` allows."""
        rules = self.plan.crew
        counted_each = min(self.crew.instances, rules.max_instances_each or self.crew.instances)
        return max(rules.min_people, math.ceil(rules.min_instances / counted_each))

    def _least_people(self, requirement: Requirement) -> int:
        """The fewest people that a requirement allows in each group or species."""
        for_attempts = requirement.min_attempts / self.crew.trials_each(requirement)
        if requirement.error == "fmr":
            for_attempts = people_for_pairs(for_attempts)
        return max(requirement.min_people, math.ceil(for_attempts))

    # Stopping early

    def _runs(self, requirement: Requirement, device: Device) -> RunResults:
        rate = device[requirement.name]
        trials = self.crew.trials_each(requirement)
        error: ErrorKind = "fmr" if requirement.error == "fmr" else "fnmr"
        model = BetaBinomial(rate, 0 if error == "fmr" else self.crew.correlation, trials)
        position = self.plan.requirements.index(requirement)

        parts = []
        for number, test in enumerate(self.tests[requirement.name]):
            seed = (self.seed, position, number)
            results = planned_runs(test.design, model, error, self.runs, seed, comparisons=trials)
            if results is None:
                nothing = np.zeros(self.runs)
                return RunResults(np.full(self.runs, CONTINUE), nothing, nothing, nothing > 0)
            results = _all_needed([results], self._least_people(requirement))
            parts.append(results._replace(subjects=results.subjects * test.crew_per_person))
        return _all_needed(parts, least_people=0)

    # Fixed tests

    def _fixed_sizes(self, requirement: Requirement) -> _FixedSizes:
        tests = self.tests[requirement.name]
        beta = self.plan.beta / len(self.plan.requirements) / len(tests)
        in_each_group = [
            fewest_people(requirement, self.crew, lambda test: test.passes_acceptable(beta)),
            fewest_people(requirement, self.crew, lambda test: test.passes(0)),
        ]
        crew_per_person = max(test.crew_per_person for test in tests)
        sizes = np.maximum(in_each_group, self._least_people(requirement)) * crew_per_person
        return _FixedSizes(*sizes)

    def _fixed_pass_rates(self, sizes: FloatArray, devices: Sequence[Device]) -> FloatArray:
        """Over (requirement, device), for crews of `sizes`. The whole plan is last in both."""
        alone = []
        in_whole_plan = []
        for requirement, own_size in zip(self.plan.requirements, sizes[:-1], strict=True):
            # Attacks have a crew of their own. All other requirements use everyone.
            shared_size = own_size if requirement.error == "iapar" else sizes[-1]
            alone.append(self._fixed_pass_rate(requirement, own_size, devices))
            in_whole_plan.append(self._fixed_pass_rate(requirement, shared_size, devices))
        return np.round([*alone, np.prod(in_whole_plan, axis=0)], CHANCE_DECIMALS)

    def _fixed_pass_rate(
        self, requirement: Requirement, people: float, devices: Sequence[Device]
    ) -> FloatArray:
        if math.isnan(people):
            return np.full(len(devices), math.nan)
        chances = np.ones(len(devices))
        tests_by_groups = Counter(test.crew_per_person for test in self.tests[requirement.name])
        for groups, tests in tests_by_groups.items():
            test = FixedTest(requirement, self.crew, int(people) // groups)
            most_errors = test.most_errors()
            each = [test.pass_chance(device[requirement.name], most_errors) for device in devices]
            chances *= np.power(each, tests)
        return chances


def _all_needed(parts: Sequence[RunResults], least_people: int) -> RunResults:
    """Runs that end at the first fail of any part, or else once all have passed."""
    verdicts = np.array([part.verdict for part in parts])
    people = np.array([part.subjects for part in parts], float)
    first_fail = np.where(verdicts == FAIL, people, np.inf).min(axis=0)
    last_pass = np.maximum(people.max(axis=0), least_people)
    failed = np.isfinite(first_fail)
    verdict = np.select([failed, (verdicts == PASS).all(axis=0)], [FAIL, PASS], CONTINUE)
    subjects = np.where(failed, first_fail, last_pass)
    return RunResults(verdict, units=subjects, subjects=subjects, ended=verdict != CONTINUE)


def _pass_rate(results: RunResults) -> float:
    """NaN if so many runs were cut off that it is unknown."""
    if results.ended.mean() < QUANTILES[-1]:
        return math.nan
    return float(np.mean(results.verdict == PASS))


def _notes(plan: CertificationPlan, instances: list[int], *, is_whole: bool) -> list[Note]:
    notes = []
    has_fmr = any(each.error == "fmr" for each in plan.requirements)
    if has_fmr and max(instances) > 1:
        notes.append(messages.FINGERS_ARE_NOT_PEOPLE())
    if any(each.by for each in plan.requirements):
        notes.append(messages.GROUPS_OF_ONE_SIZE(usual=early_risks.USUAL_GROUPS))
    if any(each.method != "robust" for each in plan.requirements):
        notes.append(messages.FIXED_METHOD_PROMISES_NO_RISK())
    if not is_whole:
        notes.append(messages.SIZES_MISSING())
    return notes
