"""Notes on searches that did not all meet the whole gallery."""

import numpy as np

from dperf.scan.identification.summary import Trials


def coverage_notes(mated: Trials, enrolled: int) -> list[str]:
    met, notes = np.sort(mated.rivals) + 1, []
    least, usual, most = met[[0, len(met) // 2, -1]].tolist()
    if most > least:
        notes.append(
            f"Searches met from {least:,} to {most:,} people, and half met at least {usual:,}. The "
            f"tested gallery is the {least:,} that all reach: leave out the shortest to enlarge it."
        )
    if 2 * usual < enrolled:
        notes.append(
            f"A typical search met {usual:,} of the {enrolled:,} people enrolled, who are taken as "
            "a random sample. If they are its best candidates instead, these results are wrong: "
            "give a whole matrix, with NaN for the pairs not listed."
        )
    return notes
