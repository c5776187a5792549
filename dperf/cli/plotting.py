"""`--plot FILE`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dperf.cli.output import print_notes
from dperf.plotting.image_file import checked_image


def _checked(path: Path | None) -> Path | None:
    return path and checked_image(path)


# Checked as the flag is read, so that a bad name costs no work.
Plot = Annotated[
    Path | None,
    typer.Option(metavar="FILE", callback=_checked, help="Draw the result: .png, .svg or .pdf."),
]


def save_plot(results: Any, path: Path | None) -> None:
    """Every plot that suits the results, in one file, if one was asked for."""
    if path is None:
        return
    from dperf.plotting.drawing import save
    from dperf.plotting.figures import panels
    from dperf.plotting.inputs import unpacked

    shown, notes = panels(list(unpacked(results)))
    if shown:
        print_notes(notes + save(shown, path))
    else:
        print_notes([f"These results have no plot, so {path} was not written."])
