"""What a comparison or a table of subsets rests on, for the terminal and the report."""

import xarray as xr

from dperf.formatting import counted, exact_percent


def describe(result: xr.Dataset) -> str:
    """The lines that go with the tables of `compare` or `compare_subsets`."""
    attrs = result.attrs
    if "people" in attrs:
        shared = counted(attrs["people"], "person", "people")
    else:
        shared = counted(attrs["genuine_pairs"], "mated pair")
    if attrs["analysis"] == "compare":
        lines = [f"Paired differences, the first matcher less the second, on the same {shared}."]
    else:
        lines = [f"Each subset fused, on the same {shared}."]
    if "confidence" in attrs:
        lines.append(f"Intervals: {exact_percent(attrs['confidence'])}, {attrs['interval']}.")
    return "\n".join(lines)
