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

from dperf.cli.fusion import fused_if_asked
from dperf.cli.help import CLUSTER, INTERVALS, OUTPUT
from dperf.cli.inputs import ScoreFiles
from dperf.cli.values import TypedThreshold, parse_rate, parse_size
from dperf.plotting.image_file import checked_image

Verb = Callable[..., None]

# The value of a flag that is a `Literal` in Python. Typer passes on any text, and the function
# checks it in any letter case. So no list of choices is repeated here, or imported for `--help`.
if TYPE_CHECKING:
    Choice = Any
else:
    Choice = str


def flag(metavar: str, help: str, *, group: str | None = None, default: str | None = None) -> Any:
    """A flag with a value, which its help calls `metavar`: a word, or choices such as "fnmr|fmr".

    A SIZE may be typed as 30M, a RATE as 1%, and a THRESHOLD as "above 24". `default` says in words
    what holds without the flag.
    """
    parsers: dict[str, Callable[[str], object]] = {
        "SIZE": parse_size,
        "THRESHOLD": TypedThreshold.parse,
        **dict.fromkeys(["RATE", "SHARE", "RISK", "LEVEL"], parse_rate),
    }
    return typer.Option(
        metavar=metavar,
        help=help,
        parser=parsers.get(metavar),
        rich_help_panel=group,
        show_default=default or True,
    )


def repeatable(
    help: str, metavar: str = "VALUE", *, group: str | None = None, default: str | None = None
) -> Any:
    """A `flag` that may be given several times."""
    return flag(metavar, f"{help} Repeatable.", group=group, default=default)


def switch(name: str, help: str, *, group: str | None = None) -> Any:
    """A flag without a value."""
    return typer.Option(name, help=help, rich_help_panel=group)


def _check_plot_file(path: Path | None) -> Path | None:
    return None if path is None else checked_image(path)


# What to compute
THRESHOLD_SPELLING = 'a number, or words as dperf prints them, such as "above 24"'
_DCF = "Detection cost (minDCF)"

Fmr = Annotated[
    list[float] | None, repeatable("A target FMR.", "RATE", default="0.01, 0.001, 0.0001")
]
Fpir = Annotated[list[float] | None, repeatable("A target FPIR.", "RATE", default="0.1, 0.01")]
Thresholds = Annotated[
    list[TypedThreshold] | None,
    repeatable(f"Give the error rates at this threshold: {THRESHOLD_SPELLING}.", "THRESHOLD"),
]
MinRate = Annotated[
    list[float] | None,
    repeatable("Find the largest gallery that keeps this identification rate.", "RATE"),
]
MaxFnir = Annotated[
    list[float] | None,
    repeatable("Find the largest gallery that keeps this FNIR at each --fpir.", "RATE"),
]
GroupShares = Annotated[
    list[str] | None,
    repeatable("A group's share of the customer's searches, such as north=0.6.", "NAME=SHARE"),
]
ExcludeSuspects = Annotated[
    bool, typer.Option("--exclude-suspects", help="Leave out suspected twins and wrong labels.")
]
TwinShare = Annotated[
    float | None, flag("SHARE", "The share of people with a twin or duplicate enrolled.")
]
PREDICTOR_HELP = (
    "A method: auto, tail, binomial, tnorm, pareto, classex, power-law, log-linear, or a variant "
    "such as resample:order-2."
)
Predictors = Annotated[list[str] | None, repeatable(PREDICTOR_HELP, "NAME", default="auto")]
By = Annotated[str | None, flag("COLUMN", "Break rates down by an attribute of the probes.")]
Confidence = Annotated[float, flag("LEVEL", "The level of the intervals.", group=INTERVALS)]
Sides = Annotated[
    Any,
    typer.Option(
        parser=int,
        metavar="1|2",
        help="2 for measured intervals, or 1 for bounds that are each one-sided.",
        rich_help_panel=INTERVALS,
    ),
]
Assumption = Annotated[
    Choice,
    flag("typical|uneven|none", "How much people's false match rates differ.", group=INTERVALS),
]
Prior = Annotated[
    list[float] | None,
    repeatable("Give minDCF for this share of mated pairs, such as 0.01.", "SHARE", group=_DCF),
]
MissCost = Annotated[float, flag("COST", "The cost of a false non-match.", group=_DCF)]
FalseMatchCost = Annotated[float, flag("COST", "The cost of a false match.", group=_DCF)]
Seed = Annotated[int, flag("N", "The same seed gives the same result anywhere.")]
Compare = Annotated[
    bool, typer.Option("--compare", help="Each file, or each --score-column, is another matcher.")
]

# What to write
Json = Annotated[bool, switch("--json", "Print every field as JSON, not tables.", group=OUTPUT)]
Plot = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        callback=_check_plot_file,  # as the flag is read, so that a bad name costs no work
        help="Draw the result: .png, .svg or .pdf.",
        rich_help_panel=OUTPUT,
    ),
]
Title = Annotated[str | None, flag("TEXT", "The report's heading.", group=OUTPUT)]
Overwrite = Annotated[bool, switch("--overwrite", "Replace an output that exists.", group=OUTPUT)]

# Where to run
Workers = Annotated[int | None, flag("N", "Start this many local worker processes.", group=CLUSTER)]
Scheduler = Annotated[str | None, flag("ADDRESS", "Use this Dask cluster.", group=CLUSTER)]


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
    fusion_flags = _parameters(fused_if_asked)
    del fusion_flags["source"]

    def wrapper(**flags: Any) -> None:
        for_source = {name: flags.pop(name) for name in source_flags}
        for_fusion = {name: flags.pop(name) for name in fusion_flags}
        verb(source=fused_if_asked(ScoreFiles.from_flags(**for_source), **for_fusion), **flags)

    own_flags = _parameters(verb)
    del own_flags["source"]
    return _with_signature(wrapper, verb, (own_flags | source_flags | fusion_flags).values())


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
