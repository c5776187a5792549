"""Panels as image files. Nothing here uses pyplot, so no backend is chosen and no window opens."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from dperf._files import staged
from dperf.plotting import axes as canvas
from dperf.plotting.figures import Panel
from dperf.plotting.image_file import FORMATS, MARK, checked_image

DOTS_PER_INCH, MAX_DOTS = 150, 30_000
TITLE_HEIGHT = 0.3
# The same input gives the same bytes, whatever style the user has set.
_LOOK: Any = ["default", {"svg.hashsalt": MARK, "pdf.fonttype": 42}]
_TEXT_AS_TEXT = {"svg.fonttype": "none", "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"]}


@contextmanager
def _missing_glyphs() -> Iterator[list[warnings.WarningMessage]]:
    """Collect Matplotlib's warnings of characters that its font lacks, and pass on any others."""
    pattern = "Glyph .* missing|Matplotlib currently does not support"
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", pattern)
        yield caught
    for each in [each for each in caught if not re.match(pattern, str(each.message))]:
        caught.remove(each)
        warnings.warn(each.message, stacklevel=1)


def svg(panel: Panel) -> bytes:
    """For a page. The browser sets the text, and has more scripts than Matplotlib's font."""
    with style.context([*_LOOK, _TEXT_AS_TEXT]), _missing_glyphs():
        figure = Figure(canvas.SIZE, layout="constrained")
        figure.set_gid(canvas.OURS)
        panel.draw(panel.series, figure.add_subplot())
        figure.savefig(image := io.BytesIO(), format="svg", metadata=FORMATS[".svg"])
    return image.getvalue()


def save(panels: list[Panel], path: Path) -> list[str]:
    """One image of all the panels, two abreast. Returns notes."""
    columns, suffix = min(len(panels), 2), path.suffix.lower()
    heights = [0.0] * -(-len(panels) // columns)
    look = [*_LOOK, _TEXT_AS_TEXT] if suffix == ".svg" else _LOOK
    with style.context(look), _missing_glyphs() as missing, staged(checked_image(path)) as beside:
        figure = Figure(layout="constrained")
        grid = figure.add_gridspec(len(heights), columns)
        for index, panel in enumerate(panels):
            row, column = divmod(index, columns)
            part = figure.add_subfigure(grid[row, column])
            part.suptitle(canvas.literal(panel.title, 52))
            ax = panel.draw(panel.series, part.add_subplot())
            heights[row] = max(heights[row], canvas.needed_height(ax) + TITLE_HEIGHT)
        grid.set_height_ratios(heights)
        figure.set_size_inches(columns * canvas.SIZE[0], sum(heights))
        dpi = min(DOTS_PER_INCH, MAX_DOTS / sum(heights))
        figure.savefig(beside, format=suffix[1:], dpi=dpi, metadata=FORMATS[suffix])
    if missing and suffix != ".svg":
        return ["The plot's font lacks some characters of the names. An .svg file shows them."]
    return []
