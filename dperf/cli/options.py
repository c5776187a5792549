"""Flags that several verbs share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from dperf.cli.inputs import ScoreFiles


def many(help: str, default: str | bool = False) -> Any:
    """A flag that may be repeated."""
    return typer.Option(help=f"{help} Repeat for more.", show_default=default)


Fmr = Annotated[list[float] | None, many("A target FMR.", "1e-2, 1e-3, 1e-4")]
Thresholds = Annotated[list[float] | None, many("Give FMR and FNMR at this score.")]
Fpir = Annotated[list[float] | None, many("A target FPIR.", "0.1, 0.01")]
By = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Break rates down by a probe attribute.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result anywhere.")]
Confidence = Annotated[float, typer.Option(help="The level of the two-sided intervals.")]
MinRate = Annotated[
    list[float] | None, many("Find the largest gallery that keeps this rate, such as 0.95.")
]
Predictors = Annotated[list[str] | None, many("A method, such as auto or resample:order-2.")]
Title = Annotated[str | None, typer.Option(help="The report's heading.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an output that exists.")]

Verb = Callable[..., None]


def takes_scores(verb: Verb) -> Verb:
    """Replace the verb's parameter `source: ScoreFiles` by the score files and `load`'s flags."""
    flags = inspect.signature(ScoreFiles.from_flags).parameters

    def run(**given: Any) -> None:
        source = ScoreFiles.from_flags(**{name: given.pop(name) for name in flags})
        verb(source=source, **given)

    return _with_flags(run, verb, list(flags.values()), without="source")


def runs_on_dask(verb: Verb) -> Verb:
    """Add --workers and --scheduler, and run the verb there."""
    panel = "Where it runs"

    def run(
        workers: Annotated[
            int | None,
            typer.Option(help="Start this many local worker processes.", rich_help_panel=panel),
        ] = None,
        scheduler: Annotated[
            str | None,
            typer.Option(metavar="ADDRESS", help="Use this Dask cluster.", rich_help_panel=panel),
        ] = None,
        **given: Any,
    ) -> None:
        from dperf.cluster import use_cluster

        with use_cluster(workers=workers, scheduler=scheduler):
            verb(**given)

    return _with_flags(run, verb, list(inspect.signature(run).parameters.values())[:-1])


def _with_flags(run: Verb, verb: Verb, flags: list[inspect.Parameter], without: str = "") -> Verb:
    own = [p for p in inspect.signature(verb).parameters.values() if p.name != without]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *flags)]
    wrapped: Any = wraps(verb)(run)
    wrapped.__signature__ = inspect.Signature(parameters)
    wrapped.__annotations__ = {p.name: p.annotation for p in parameters}
    return run
