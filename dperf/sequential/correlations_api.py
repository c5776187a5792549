"""The correlations in a log, and what they leave of its size."""

from typing import Any

import numpy as np
import xarray as xr

from dperf.errors import DperfError
from dperf.results import make_result
from dperf.sequential.correlation import effective_size, fit_correlation, pair_correlations
from dperf.sequential.sources import as_log


def correlations(
    log: Any, *, error: str | None = None, threshold: float | None = None
) -> xr.Dataset:
    """How the decisions in a log, or of scores at a `threshold`, are correlated.

    `rho` is between two attempts of one person or pair, by maximum likelihood: it is the
    `correlation` that `plan` takes. FMR adds `eta`, `omega_1` to `omega_3`, `xi_1` and `xi_2`.
    `effective_size` is the number of independent attempts that would be as precise.
    """
    source = as_log(log, error=error, threshold=threshold)
    rows = source.log
    if not len(rows):
        raise DperfError("The log is empty, so it shows no correlation.")
    unit, pairs = rows.units(len(rows))
    errors, attempts = (np.bincount(unit, x).astype(np.int64) for x in (rows.errors, rows.attempts))
    rho = fit_correlation(errors, attempts)[1]
    fields: dict[str, Any] = {
        "subjects": len(errors) if pairs is None else int(max(map(np.max, pairs))) + 1,
        "comparison_pairs": len(errors),
        "attempts": int(attempts.sum()),
        "errors": int(errors.sum()),
        "rate": errors.sum() / attempts.sum(),
        "rho": rho,
    }
    notes = []
    if pairs is None:
        fields["effective_size"] = effective_size(attempts, rho)
    else:
        fields |= pair_correlations(*pairs, rows.errors, rows.attempts)._asdict()
        if rows.attempts.max() > 1 and not np.isnan(fields["xi_1"]):
            notes.append(
                "Counts do not number the attempts, so xi_1 and xi_2 are their common mean."
            )
    if np.isnan(list(fields.values())).any():
        notes.append(
            "A correlation is missing where the log has no two such decisions, or no errors."
        )
    settings = {"error": rows.error, "threshold": source.threshold}
    return make_result("sequential-correlations", fields, {}, settings=settings, notes=notes)
