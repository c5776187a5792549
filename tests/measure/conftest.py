"""Awkward little experiments, and the slow, obvious way to measure them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import dperf


@dataclass
class Experiment:
    """Similarities with ties, failures, gaps, repeated subjects and probes without a mate."""

    matrix: np.ndarray
    compared: np.ndarray
    probes: np.ndarray
    references: np.ndarray
    same_samples: bool

    @classmethod
    def random(cls, seed):
        rng = np.random.default_rng(seed)
        same_samples, repeats, gaps, failures = rng.random(4) < [0.3, 0.6, 0.4, 0.5]
        people = int(rng.integers(5, 12))
        references = np.r_[:people, rng.integers(people, size=6 * (repeats or same_samples))]
        probes = np.r_[:3, rng.integers(people + 3 * (rng.random() < 0.5), size=14)]
        probes = references if same_samples else probes
        mated = probes[:, None] == references
        matrix = rng.normal(size=mated.shape) + rng.choice([1.5, 8]) * mated
        matrix = [matrix.round(), matrix, 1000 + matrix / 100, matrix * 1e-30][rng.integers(4)]
        matrix = matrix.astype(rng.choice(["f4", "f8"]))
        matrix[rng.random(mated.shape) < 0.08 * failures] = np.nan
        compared = (rng.random(mated.shape) >= 0.15 * gaps) | mated
        if same_samples:
            matrix = np.where(np.tri(len(matrix), dtype=bool), matrix, matrix.T)
            compared = compared & compared.T
        return cls(matrix, compared, probes, references, bool(same_samples))

    def pairs(self):
        row, column = np.nonzero(self.compared)
        people = {"probe_subject": self.probes[row], "reference_subject": self.references[column]}
        score = self.matrix[row, column]
        return pd.DataFrame({"probe": row, "reference": column, **people, "score": score})

    def scores(self, form):
        """The same experiment in one of several forms."""
        sign, rng = -1 if "distance" in form else 1, np.random.default_rng(0)
        options = {"same_samples": self.same_samples}
        options["polarity"] = "distance" if sign < 0 else "similarity"
        if "pairs" in form:
            table = self.pairs().sample(frac=1, random_state=0)
            table = table.assign(score=sign * table.score)
            scores = dperf.from_pairs(table, candidates=False, **options)
            return scores.chunk(pair=37) if "chunked" in form else scores
        compared = None if self.compared.all() else self.compared
        subjects = self.probes, self.references
        scores = dperf.from_matrix(sign * self.matrix, *subjects, compared=compared, **options)
        if "shuffled" in form:
            scores = scores.isel({dim: rng.permutation(n) for dim, n in scores.sizes.items()})
        return scores.chunk(probe=4, reference=3) if "chunked" in form else scores

    def genuine_and_impostors(self):
        table = self.pairs()
        table = table[table.probe < table.reference] if self.same_samples else table
        mated = table.probe_subject == table.reference_subject
        return table.score[mated].fillna(-np.inf).values, table.score[~mated].dropna().values

    def searches(self):
        """Each probe's genuine score, or None, and its impostors, best first."""
        table = self.pairs().fillna(-np.inf)
        table = table[table.probe != table.reference] if self.same_samples else table
        for (_, subject), rows in table.groupby(["probe", "probe_subject"]):
            best = rows.groupby("reference_subject").score.max()
            yield best.get(subject), np.sort(best.drop(subject, errors="ignore").values)[::-1]


@pytest.fixture(scope="session")
def experiment():
    return Experiment.random
