"""IAPAR: how often presentation attacks of each species are accepted."""

from typing import Any

import numpy as np

from dperf._typing import AnyArray, FloatArray
from dperf.fields import FIELDS, with_interval
from dperf.measure.bounds import Tally
from dperf.measure.interval_options import IntervalOptions
from dperf.measure.threshold_doubt import widened_fields
from dperf.measure.verification_intervals import VerificationIntervals
from dperf.scores.roles import Attacks


def attack_fields(
    attacks: Attacks,
    thresholds: FloatArray,
    target_count: int,
    intervals: VerificationIntervals | None,
) -> dict[str, Any]:
    """The fields of `verification` that run over the species.

    Args:
        attacks: Their scores and species.
        thresholds: That of the EER, then those for the targets, then those that were given.
        target_count: How many targets there are.
        intervals: Those of the verification, if any. At a target, IAPAR's cover the doubt about
            the threshold, as FNMR's do.
    """
    options = intervals.options if intervals else None
    fields: dict[str, Any] = {"attacks": np.bincount(attacks.species)}
    at_targets, at_given = np.split(thresholds[1:], [target_count])
    if len(at_targets):
        fields |= _rates(attacks, at_targets, options)
        if intervals:
            ends = intervals.plausible_thresholds()
            at_ends = [_rates(attacks, end, None)["iapar"] for end in ends]
            fields |= widened_fields(fields, "iapar", at_ends)
    if len(at_given):
        for name, values in _rates(attacks, at_given, options).items():
            fields[str(FIELDS["verification"][name].at_given_threshold)] = values
    return fields


def _rates(
    attacks: Attacks, thresholds: FloatArray, options: IntervalOptions | None
) -> dict[str, Any]:
    """The fields over (threshold, species). The people attacked are the independent units.

    IAPAR = attacks of the species that reach the threshold / its attacks that have a score
    """
    accepted = np.empty((len(thresholds), len(attacks.names)), np.int64)
    bounds: AnyArray = np.empty((2, *accepted.shape))
    for species in range(len(attacks.names)):
        is_of_species = attacks.species == species
        people = None if attacks.person is None else attacks.person[is_of_species]
        for point, threshold in enumerate(thresholds):
            is_accepted = attacks.score[is_of_species] >= threshold
            accepted[point, species] = is_accepted.sum()
            if options:
                tally = Tally.of_attempts(is_accepted, people)
                bounds[:, point, species] = tally.bounds(options.risk)
    iapar = accepted / np.bincount(attacks.species)
    return {
        **with_interval("iapar", iapar, bounds if options else None),
        "attacks_accepted": accepted,
    }
