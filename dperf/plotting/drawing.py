"""Renders panels as images. Nothing here uses pyplot, so no backend is chosen or window opened."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from dperf._files import staged
from dperf.messages import Note
from dperf.messages import plotting as messages
from dperf.plotting import axes
from dperf.plotting.figures import Panel
from dperf.plotting.image_file import METADATA, SIGNATURE, checked_image

DOTS_PER_INCH = 150
MAX_HEIGHT_IN_DOTS = 30_000
TITLE_HEIGHT = 0.3  # inches
MAX_COLUMNS = 2

# The same input gives the same bytes, whatever style the user has set.
_STYLE: list[Any] = ["default", {"svg.hashsalt": SIGNATURE, "pdf.fonttype": 42}]
# An SVG keeps its text as text. The browser sets it, and has more scripts than Matplotlib's font.
_SVG_STYLE = [
    *_STYLE,
    {"svg.fonttype": "none", "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"]},
]
# Matplotlib gives these warnings no category of their own.
_MISSING_GLYPH = "Glyph .* missing|Matplotlib currently does not support"


def svg(panel: Panel) -> bytes:
    """One panel without its title, for a page."""
    image = io.BytesIO()
    with style.context(_SVG_STYLE), _missing_glyphs():
        figure = Figure((axes.WIDTH, axes.HEIGHT), layout="constrained")
        figure.set_gid(axes.RESIZABLE)
        panel.draw(panel.results, figure.add_subplot())
        figure.savefig(image, format="svg", metadata=METADATA[".svg"])
    return image.getvalue()


def save(panels: list[Panel], path: Path) -> list[Note]:
    """Write one image of all the panels, and return any notes for the user."""
    suffix = path.suffix.lower()
    is_svg = suffix == ".svg"
    with (
        style.context(_SVG_STYLE if is_svg else _STYLE),
        _missing_glyphs() as missing_glyphs,
        staged(checked_image(path)) as staging_path,
    ):
        figure = _grid_of(panels)
        dpi = min(DOTS_PER_INCH, MAX_HEIGHT_IN_DOTS / figure.get_figheight())
        figure.savefig(staging_path, format=suffix[1:], dpi=dpi, metadata=METADATA[suffix])
    if missing_glyphs and not is_svg:
        return [messages.MISSING_CHARACTERS()]
    return []


def _grid_of(panels: list[Panel]) -> Figure:
    """The titled panels in rows, each as tall as its tallest panel needs."""
    columns = min(len(panels), MAX_COLUMNS)
    rows = math.ceil(len(panels) / columns)
    figure = Figure(layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    row_heights = [0.0] * rows
    for index, panel in enumerate(panels):
        row, column = divmod(index, columns)
        subfigure = figure.add_subfigure(grid[row, column])
        subfigure.suptitle(axes.escaped(panel.title, width=52))
        ax = panel.draw(panel.results, subfigure.add_subplot())
        row_heights[row] = max(row_heights[row], axes.needed_height(ax) + TITLE_HEIGHT)
    grid.set_height_ratios(row_heights)
    figure.set_size_inches(columns * axes.WIDTH, sum(row_heights))
    return figure


@contextmanager
def _missing_glyphs() -> Iterator[list[warnings.WarningMessage]]:
    """Collect Matplotlib's warnings of characters that its font lacks, and pass on any others."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _MISSING_GLYPH)
        yield caught
    for warning in list(caught):
        if not re.match(_MISSING_GLYPH, str(warning.message)):
            caught.remove(warning)
            warnings.warn(warning.message, stacklevel=1)
