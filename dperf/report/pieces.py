"""A result in the pieces that read well as tables."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr


def pieces(result: "xr.Dataset") -> list["xr.Dataset"]:
    """A prediction's rates, its other answers and its backtest, so that no table repeats another.

    `max_gallery_size` is in none: a note tells of a predictor that falls short of a size.
    """
    if result.attrs["analysis"] != "predict":
        return [result]
    names = [str(name) for name in result.data_vars if name != "max_gallery_size"]
    rates = [n for n in names if n in ("rate", "low", "high", "extrapolation", "validated")]
    backtest = [name for name in names if name.startswith("backtest")]
    others = [name for name in names if name not in (*rates, *backtest)]
    return [result[some] for some in (rates, others, backtest) if some]


def verdict_record(decision: Any, *without: str) -> dict[str, Any]:
    """A sequential verdict as one row, without its trace, settings and notes."""
    shown = (field.name for field in fields(decision) if field.repr and field.compare)
    return {name: getattr(decision, name) for name in shown if name not in without}
