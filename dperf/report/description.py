"""What a measurement rests on, in lines that head its tables in the terminal and the report."""

import xarray as xr

_GROUPED_ANALYSES = {
    "verification_by_group": "Verification",
    "identification_by_group": "Identification",
}
_LOG_ANALYSES = {"decisions": "Decisions", "failures": "Failures to acquire and to enrol"}
_TRANSACTION_RATES = {"fnmr": "FRR", "fmr": "FAR", "iapar": "IAPAR"}
_ROLE_COUNTS = {
    "attempts_in_transactions": "Each pair is a transaction, which succeeds if any of its "
    "attempts does: {count} attempts in all.",
    "failures_to_acquire": "Failures to acquire: {count}, which count as failed comparisons.",
    "failures_to_enrol": "Failures to enrol: {count} rows, which are left out.",
    "other_instance_pairs": "Other instances of one person: {count} pairs, which are left out.",
    "attack_pairs": "Attacks: {count}, which are in neither FMR nor FNMR.",
    "failed_attacks": "Attacks without a score: {count}, which are left out of IAPAR.",
    "untargeted_attacks": "Attacks on people whom they do not imitate: {count}, left out.",
}


def describe(result: xr.Dataset, *, thresholds_in_words: bool = False) -> str:
    """The counts, conventions and intervals of a verification or an identification.

    Beside thresholds in words, such as "above 24", it does not say which scores match.
    """
    attrs = result.attrs
    if attrs["analysis"] in _GROUPED_ANALYSES:
        analysis = _GROUPED_ANALYSES[attrs["analysis"]]
        return f"{analysis} by {attrs['by']}, at the thresholds chosen for all groups together."

    if attrs["analysis"].removesuffix("_by_group") in _LOG_ANALYSES:
        return _decisions(result)

    text = _pairs(result) if attrs["analysis"] == "verification" else _searches(result)
    if attrs["analysis"] == "verification" and not thresholds_in_words:
        side = "below" if attrs["polarity"] == "distance" else "above"
        text += f" A pair matches at or {side} the threshold."
    text += failures(result)
    if attrs.get("not_compared"):
        text += f"\nNever compared: {attrs['not_compared']:,} pairs."
    for name, sentence in _ROLE_COUNTS.items():
        if name in attrs:
            text += "\n" + sentence.format(count=f"{attrs[name]:,}")
    if attrs.get("same_samples"):
        text += "\nOne set against itself: each pair counts once, and self-comparisons never."
    text += _intervals(result)
    if "miss_cost" in attrs:
        text += (
            f"\nminDCF: a false non-match costs {attrs['miss_cost']:g}, and a false match "
            f"{attrs['false_match_cost']:g}."
        )
    return text


def _intervals(result: xr.Dataset) -> str:
    attrs = result.attrs
    text = ""
    if "confidence" in attrs:
        text += f"\nIntervals: {100 * attrs['confidence']:g}%, {attrs['interval']}."
    if "assumption" in attrs:
        text += f"\nAssumption on how false matches fall on people: {attrs['assumption']}."
    return text


def _decisions(result: xr.Dataset) -> str:
    attrs = result.attrs
    text = _LOG_ANALYSES[attrs["analysis"].removesuffix("_by_group")]
    if "by" in attrs:
        return f"{text} by {attrs['by']}."
    text += f" of {attrs['people']:,} people." if "people" in attrs else "."
    for rate, name in _TRANSACTION_RATES.items():
        if attrs.get(f"{rate}_of") == "transactions":
            text += f" {rate.upper()} is the {name} of transactions."
        elif f"{rate}_of" in attrs:
            text += f" {rate.upper()} is of attempts."
    return text + _intervals(result)


def _pairs(verification: xr.Dataset) -> str:
    attrs = verification.attrs
    people = f" from {attrs['people']:,} people" if "people" in attrs else ""
    return (
        f"Verification: {attrs['genuine_pairs']:,} mated pairs{people}, and "
        f"{attrs['impostor_pairs']:,} non-mated."
    )


def _searches(identification: xr.Dataset) -> str:
    attrs = identification.attrs
    return (
        f"Identification: {attrs['searches']:,} mated searches by {attrs['people']:,} people, "
        f"in a gallery of {attrs['tested_gallery_size']:,}. A tie loses."
    )


def failures(result: xr.Dataset) -> str:
    """A further line to append to a heading, or nothing if no comparison failed."""
    mated = result.attrs["failed_genuine"]
    non_mated = result.attrs["failed_impostor"]
    if not mated and not non_mated:
        return ""
    return (
        f"\nFailed comparisons: {mated:,} mated, which are misses, and {non_mated:,} non-mated, "
        "which match nothing."
    )
