"""Measurements in words, for the command line and the report."""

import xarray as xr


def describe(result: xr.Dataset) -> str:
    """What a measurement rests on."""
    facts = result.attrs
    if "by" in facts:
        what = facts["analysis"].split("_")[0].capitalize()
        return f"{what} by {facts['by']}, at the thresholds chosen for all groups together."
    if facts["analysis"] == "verification":
        people = f" from {facts['people']:,} people" if "people" in facts else ""
        text = (
            f"Verification: {facts['genuine_pairs']:,} mated pairs{people}, and "
            f"{facts['impostor_pairs']:,} non-mated. A pair matches at or "
            f"{'below' if facts['polarity'] == 'distance' else 'above'} the threshold."
        )
    else:
        text = (
            f"Identification: {facts['searches']:,} mated searches by {facts['people']:,} people, "
            f"in a gallery of {facts['tested_gallery_size']:,}. A tie loses."
        )
    text += failures(result)
    if facts.get("not_compared"):
        text += f"\nNever compared: {facts['not_compared']:,} pairs."
    if facts.get("same_samples"):
        text += "\nOne set against itself: each pair counts once, and self-comparisons never."
    if "confidence" in facts:
        text += f"\nIntervals: {100 * facts['confidence']:g}%, {facts['interval']}."
    return text


def failures(result: xr.Dataset) -> str:
    """A further line for a heading, if any comparison failed."""
    mated, others = result.attrs["failed_genuine"], result.attrs["failed_impostor"]
    return (
        f"\nFailed comparisons: {mated:,} mated, which are misses, and {others:,} non-mated, which "
        "match nothing."
    ) * bool(mated or others)
