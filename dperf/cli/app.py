"""The `dperf` command."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from dperf.cli import demo, evaluate, predict, report, run, sequential, study
from dperf.cli import store as import_
from dperf.cli import store as info
from dperf.errors import DperfError
from dperf.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo.demo)
app.command()(evaluate.evaluate)
app.command()(predict.predict)
app.command()(study.study)
app.add_typer(sequential.app, name="sequential")
app.command()(run.run)
app.command()(report.report)
app.command("import")(import_.import_scores)
app.command()(info.info)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"dperf {__version__}")
        raise typer.Exit


@app.callback()
def dperf(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print it and exit."
        ),
    ] = False,
) -> None:
    """Predict biometric accuracy in large galleries, and stop error-rate tests early."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a verb. A mistake that the user can mend exits with status 2 and no traceback."""
    try:
        app(arguments, prog_name="dperf")
    except DperfError as error:
        print(f"Error: {error.note.for_shell}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
