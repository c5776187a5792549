"""The `dperf` command: its list of verbs, and how an error ends it."""

import io
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from dperf.cli import (
    certify,
    dedup,
    demo,
    evaluate,
    pilot,
    predict,
    report,
    run,
    sequential,
    store,
    study,
)
from dperf.cli.help import VerbHelp, VerbListHelp
from dperf.cli.options import Verb
from dperf.cli.output import forget_readings
from dperf.cli.text import DEFAULT_WIDTH, wrapped
from dperf.errors import DperfError
from dperf.messages.common import OUT_OF_MEMORY
from dperf.version import __version__

USER_ERROR_STATUS = 2

_CERTIFY = "Test a device against error limits"

# `--help` lists the verbs under their jobs, in this order.
VERBS: dict[str, dict[str, Verb]] = {
    "Start here": {"demo": demo.demo, "info": store.info},
    "Measure and compare matchers": {"evaluate": evaluate.evaluate},
    "Predict a larger gallery": {
        "predict": predict.predict,
        "dedup": dedup.dedup,
        "pilot": pilot.pilot,
        "study": study.study,
    },
    _CERTIFY: {"certify": certify.certify},
    "Reports and large jobs": {
        "report": report.report,
        "run": run.run,
        "import": store.import_scores,
    },
}

app = typer.Typer(
    cls=VerbListHelp,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": DEFAULT_WIDTH},
)
for job, verbs in VERBS.items():
    for name, verb in verbs.items():
        app.command(name, cls=VerbHelp, rich_help_panel=job)(verb)
app.add_typer(sequential.app, name="sequential", rich_help_panel=_CERTIFY)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"dperf {__version__}")
        raise typer.Exit


Version = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version."),
]


@app.callback()
def dperf(version: Version = False) -> None:
    """Predict biometric accuracy in large galleries, and stop error-rate tests early.

    Example:
        dperf demo
    """
    forget_readings()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a verb. A mistake that the user can mend exits with status 2 and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may be one that the terminal cannot show
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="dperf")
    except DperfError as error:
        _exit_with_error(error.note.for_shell)
    except MemoryError:
        _exit_with_error(OUT_OF_MEMORY().for_shell)
    except OSError as error:
        _exit_with_error(str(error))


def _exit_with_error(text: str) -> NoReturn:
    text = f"Error: {text}"
    # In a log, an error stays on one line, where a search finds all of it.
    print(wrapped(text, indent="       ") if sys.stderr.isatty() else text, file=sys.stderr)
    sys.exit(USER_ERROR_STATUS)
