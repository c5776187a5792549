"""`correlations`: the estimators of `correlation.py`, applied to a log."""

from dataclasses import replace

import numpy as np
import xarray as xr

from dperf.errors import DperfError
from dperf.messages import sequential as messages
from dperf.results import make_result
from dperf.sequential.correlation import effective_size, fit_beta_binomial, pair_correlations
from dperf.sequential.logs.rows import log_of_rate
from dperf.sequential.logs.sources import LogOrScores, read_log
from dperf.sequential.units import ErrorKind


def correlations(
    log: LogOrScores, *, error: ErrorKind | None = None, threshold: float | None = None
) -> xr.Dataset:
    """Estimate how the decisions in a log are correlated, and what that leaves of its size.

    Args:
        log: A DataFrame or a file, as `decide` takes it, or scores.
        error: Which rate to look at. Scores need it, and a log's columns show it.
        threshold: The device's threshold, which turns scores into decisions.

    Returns:
        The log's counts and its `rate`. `rho` is the correlation between two attempts of one person
        or pair, by maximum likelihood: it is the `correlation` that `plan` takes. FMR adds the
        moment estimates `eta`, `omega_1` to `omega_3`, `xi_1` and `xi_2`. `effective_size` is the
        number of independent attempts that would be as precise. A correlation that the log cannot
        show is NaN.

    Raises:
        DperfError: If the log is empty or cannot be read.

    Example:
        Each of these people errs always or never, so their 200 attempts are worth 20.

        >>> import pandas as pd
        >>> import dperf
        >>> log = pd.DataFrame({"subject": range(20), "errors": [10, 0, 0, 0] * 5, "attempts": 10})
        >>> found = dperf.sequential.correlations(log)
        >>> round(float(found.rho), 2), round(float(found.effective_size))
        (1.0, 20)
    """
    source = read_log(log, error=error, threshold=threshold)
    # Nothing is decided here, so those who came back on later days count too.
    rows = log_of_rate(replace(source.decisions, time=None), source.log.error)
    if not len(rows):
        raise DperfError(messages.EMPTY_LOG_HAS_NO_CORRELATION())

    unit_of_row, pairs = rows.units(len(rows))
    errors = np.bincount(unit_of_row, rows.errors).astype(np.int64)
    attempts = np.bincount(unit_of_row, rows.attempts).astype(np.int64)
    rho = fit_beta_binomial(errors, attempts).correlation
    fields: dict[str, float] = {
        "subjects": len(errors) if pairs is None else pairs.people,
        "comparison_pairs": len(errors),
        "attempts": int(attempts.sum()),
        "errors": int(errors.sum()),
        "rate": errors.sum() / attempts.sum(),
        "rho": rho,
    }

    notes = list(rows.notes)
    if pairs is None:
        fields["effective_size"] = effective_size(attempts, rho)
    else:
        fields |= pair_correlations(pairs, rows.errors, rows.attempts)._asdict()
        if rows.attempts.max() > 1 and not np.isnan(fields["xi_1"]):
            notes.append(messages.ATTEMPTS_NOT_NUMBERED())
    if np.isnan(list(fields.values())).any():
        notes.append(messages.CORRELATION_MISSING())

    settings = {"error": rows.error, "threshold": source.threshold}
    return make_result("sequential-correlations", fields, {}, settings=settings, notes=notes)
