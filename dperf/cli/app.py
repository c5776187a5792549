"""The `dperf` command: its list of verbs, and how an error ends it."""

import io
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from dperf.cli import certify, demo, evaluate, predict, report, run, sequential, store, study
from dperf.cli.output import forget_readings
from dperf.errors import DperfError
from dperf.version import __version__

USER_ERROR_STATUS = 2

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

# `--help` lists the verbs in this order, and then the groups of verbs.
app.command("demo")(demo.demo)
app.command("evaluate")(evaluate.evaluate)
app.command("predict")(predict.predict)
app.command("study")(study.study)
app.command("certify")(certify.certify)
app.command("run")(run.run)
app.command("report")(report.report)
app.command("import")(store.import_scores)
app.command("info")(store.info)
app.add_typer(sequential.app, name="sequential")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"dperf {__version__}")
        raise typer.Exit


Version = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Print it and exit."),
]


@app.callback()
def dperf(version: Version = False) -> None:
    """Predict biometric accuracy in large galleries, and stop error-rate tests early."""
    forget_readings()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a verb. A mistake that the user can mend exits with status 2 and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may be one that the terminal cannot show
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="dperf")
    except DperfError as error:
        _exit_with_error(error.note.for_shell)
    except OSError as error:
        _exit_with_error(str(error))


def _exit_with_error(text: str) -> NoReturn:
    print(f"Error: {text}", file=sys.stderr)
    sys.exit(USER_ERROR_STATUS)
