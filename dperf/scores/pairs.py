"""Who and what each row of the `pairs` layout compares."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError
from dperf.scores import ids

MOST_PAIRS = 500_000_000  # their ids are held in memory


@dataclass(frozen=True)
class PairIds:
    """Codes for the people and the samples of some rows. Without subject ids, all are person 0."""

    rows: IntArray
    probe_person: IntArray
    reference_person: IntArray
    probe_sample: IntArray
    reference_sample: IntArray
    people: AnyArray  # the subject id of each person

    @classmethod
    def of(cls, scores: xr.Dataset) -> "PairIds":
        count = scores.sizes["pair"]
        if count > MOST_PAIRS:
            raise DperfError(
                f"{count:,} pairs are past the limit of {MOST_PAIRS:,} for this. Use a matrix."
            )
        people: list[IntArray] = [np.zeros(count, np.int64)] * 2
        labels = np.array([""])
        if ids.has_column(scores, "probe_subject") and ids.has_column(scores, "reference_subject"):
            *people, labels = ids.both_sides(scores)
        if scores.attrs["same_samples"]:
            samples = list(ids.both_sides(scores, "")[:2])
        else:
            samples = [
                np.asarray(ids.column(scores, side).codes if ids.has_column(scores, side) else 0)
                for side in ("probe", "reference")
            ]
        # A sample id such as "1" may be unique only within its subject.
        probe, reference = (
            sample.astype(np.int64) * len(labels) + person
            for sample, person in zip(samples, people, strict=True)
        )
        if scores.attrs["same_samples"] and (probe == reference).all():
            raise DperfError("Every pair compares a sample with itself, so none is left.")
        return cls(np.arange(count), people[0], people[1], probe, reference, labels)

    def has_reverse(self) -> BoolArray:
        """Whether each row's two samples are also compared the other way round."""
        codes, distinct = pd.factorize(np.concatenate([self.probe_sample, self.reference_sample]))
        probe, reference = np.split(codes, 2)
        forward, reverse = probe * len(distinct) + reference, reference * len(distinct) + probe
        return pd.Series(reverse).isin(forward).to_numpy()

    def both_ways(self) -> "PairIds":
        """Whole rows of one set against itself: no self-comparison, and each pair both ways."""
        kept, mirrored = self.probe_sample != self.reference_sample, ~self.has_reverse()

        def joined(side: IntArray, other: IntArray) -> IntArray:
            return np.concatenate([side[kept], other[mirrored]])

        return PairIds(
            joined(self.rows, self.rows),
            joined(self.probe_person, self.reference_person),
            joined(self.reference_person, self.probe_person),
            joined(self.probe_sample, self.reference_sample),
            joined(self.reference_sample, self.probe_sample),
            self.people,
        )
