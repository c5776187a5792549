"""Which searches a predicted FPIR rests on.

Real searches without a mate are the better evidence. But a stray few, such as people with one
sample, cannot show a tail, so the mated searches join them past the size tested, unless that would
drown a plainly higher rate of alarms.
"""

import numpy as np

from dperf.formatting import counted
from dperf.measure.open_set import fpir_source
from dperf.prediction.question import UNLIMITED
from dperf.prediction.validation import LEAST_GALLERY, LEAST_PEOPLE
from dperf.scan.identification.summary import Trials


def unmated_reach(trials: Trials) -> int:
    """The largest gallery for which the searches without a mate serve alone."""
    if not len(unmated := trials.unmated):
        return 0
    enough = unmated[unmated.rivals - unmated.failed >= LEAST_GALLERY].people >= LEAST_PEOPLE
    if enough or _plainly_louder(unmated, trials.mated):
        return UNLIMITED
    return int(min(trials.mated.rivals.max(), unmated.rivals.min())) + 1


def _plainly_louder(unmated: Trials, mated: Trials) -> bool:
    """Mann and Whitney's test of their best impostors, by person, at three standard errors."""
    rising = np.sort(mated.top[:, 0])
    places = [np.searchsorted(rising, unmated.top[:, 0], side) for side in ("left", "right")]
    error = np.sqrt((1 / unmated.people + 1 / mated.people) / 12)
    return bool(np.mean(places) / len(rising) > 0.5 + 3 * error)


def described_source(trials: Trials, largest_size: int) -> tuple[str, list[str]]:
    """The source in words, and a note if it is mixed."""
    reach = unmated_reach(trials)
    source, mated = fpir_source(mates_taken_out=not reach), fpir_source(mates_taken_out=True)
    if not 0 < reach < largest_size:
        return source, []
    people = counted(trials.unmated.people, "person", "people")
    note = (
        f"{people} searched without a mate, and extrapolating from such searches alone takes "
        f"{LEAST_PEOPLE} people with at least {LEAST_GALLERY} scores each. Past a gallery of "
        f"{reach:,}, FPIR also rests on the {mated}."
    )
    return f"{source} and {mated}", [note]
