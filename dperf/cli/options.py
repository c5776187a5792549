"""Flags that several verbs share, and decorators that add whole groups of flags to a verb.

Typer makes a verb's flags from its signature. So each decorator wraps the verb in a function that
takes the extra flags, and gives that function a signature which lists them after the verb's own.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.plotting.image_file import checked_image

Verb = Callable[..., None]

# The value of a flag that is a `Literal` in Python. Typer passes on any text, and the function
# checks it in any letter case. So no list of choices is repeated here, or imported for `--help`.
if TYPE_CHECKING:
    Choice = Any
else:
    Choice = str


def repeatable(help: str, *, default: str | None = None) -> Any:
    """A flag that may be given several times. `default` says in words what holds without it."""
    return typer.Option(help=f"{help} Repeat for more.", show_default=default or False)


def _check_plot_file(path: Path | None) -> Path | None:
    return None if path is None else checked_image(path)


# What to compute
Fmr = Annotated[list[float] | None, repeatable("A target FMR.", default="1e-2, 1e-3, 1e-4")]
Fpir = Annotated[list[float] | None, repeatable("A target FPIR.", default="0.1, 0.01")]
Thresholds = Annotated[list[float] | None, repeatable("Give FMR and FNMR at this score.")]
MinRate = Annotated[
    list[float] | None, repeatable("Find the largest gallery that keeps this rate, such as 0.95.")
]
Predictors = Annotated[list[str] | None, repeatable("A method, such as auto or resample:order-2.")]
By = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Break rates down by a probe attribute.")
]
Confidence = Annotated[float, typer.Option(help="The level of the intervals.")]
Sides = Annotated[
    Any,
    typer.Option(
        parser=int,
        metavar="1|2",
        help="2 for measured intervals, or 1 for bounds that are each one-sided.",
    ),
]
Assumption = Annotated[
    Choice, typer.Option(help="How false matches fall on people: typical, uneven or none.")
]
Prior = Annotated[
    list[float] | None, repeatable("Give minDCF for this share of mated pairs, such as 0.01.")
]
MissCost = Annotated[float, typer.Option(help="The cost of a false non-match, in minDCF.")]
FalseMatchCost = Annotated[float, typer.Option(help="The cost of a false match, in minDCF.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result anywhere.")]
Compare = Annotated[
    bool, typer.Option("--compare", help="Each file, or each --score-column, is another matcher.")
]

# What to write
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
Plot = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        callback=_check_plot_file,  # as the flag is read, so that a bad name costs no work
        help="Draw the result: .png, .svg or .pdf.",
    ),
]
Title = Annotated[str | None, typer.Option(help="The report's heading.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an output that exists.")]

# Where to run
_CLUSTER_PANEL = "Where it runs"
Workers = Annotated[
    int | None,
    typer.Option(help="Start this many local worker processes.", rich_help_panel=_CLUSTER_PANEL),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Use this Dask cluster.", rich_help_panel=_CLUSTER_PANEL),
]


def runs_on_dask(verb: Verb) -> Verb:
    """Add --workers and --scheduler to a verb, and run it where they say."""

    def wrapper(workers: Workers = None, scheduler: Scheduler = None, **flags: Any) -> None:
        from dperf.cluster import use_cluster

        with use_cluster(workers=workers, scheduler=scheduler):
            verb(**flags)

    added = _parameters(wrapper)
    del added["flags"]
    return _with_signature(wrapper, verb, [*_parameters(verb).values(), *added.values()])


def takes_scores(verb: Verb) -> Verb:
    """Replace the verb's parameter `source: ScoreFiles` by score files and the flags of `load`."""
    return _with_source_flags(verb, _parameters(ScoreFiles.from_flags))


def takes_log_or_scores(help: str, *, required: bool = True) -> Callable[[Verb], Verb]:
    """`takes_scores` for a verb whose file is usually a log. `help` describes that file."""
    source_flags = _parameters(ScoreFiles.from_flags)
    source_flags["paths"] = source_flags["paths"].replace(
        annotation=Annotated[list[str], typer.Argument(metavar="LOG", help=help)],
        default=inspect.Parameter.empty if required else None,
    )
    return lambda verb: _with_source_flags(verb, source_flags)


def _with_source_flags(verb: Verb, source_flags: dict[str, inspect.Parameter]) -> Verb:
    def wrapper(**flags: Any) -> None:
        for_source = {name: flags.pop(name) for name in source_flags}
        verb(source=ScoreFiles.from_flags(**for_source), **flags)

    own_flags = _parameters(verb)
    del own_flags["source"]
    return _with_signature(wrapper, verb, [*own_flags.values(), *source_flags.values()])


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(function).parameters)


def _with_signature(wrapper: Verb, verb: Verb, parameters: Iterable[inspect.Parameter]) -> Verb:
    """Give `wrapper` the verb's name and help, and these parameters for Typer to read."""
    # As keywords, required parameters may follow optional ones.
    keywords = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    described: Any = wraps(verb)(wrapper)
    described.__signature__ = inspect.Signature(keywords)
    described.__annotations__ = {each.name: each.annotation for each in keywords}
    return wrapper
