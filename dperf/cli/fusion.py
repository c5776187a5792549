"""`--fuse`: the files, or the score columns, as matchers whose scores are fused into one."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

import typer

from dperf.cli.help import READING
from dperf.cli.inputs import ScoreFiles
from dperf.cli.matcher_files import each_matcher
from dperf.cli.output import print_notes
from dperf.errors import DperfError
from dperf.messages import comparison as messages

if TYPE_CHECKING:
    import xarray as xr

    from dperf.comparison.fuse import Fusion


Fuse = Annotated[
    bool,
    typer.Option(
        "--fuse", help="Fuse the files, or each --score-column, into one.", rich_help_panel=READING
    ),
]
WeightFlags = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]W",
        help="For --fuse, once for each matcher.",
        show_default="fitted",
        rich_help_panel=READING,
    ),
]


@dataclass(frozen=True)
class FusedFiles(ScoreFiles):
    """Files of several matchers, which load as their fusion."""

    weights: dict[str, float] | list[float] | None = None

    @cached_property
    def matchers(self) -> dict[str, "xr.Dataset"]:
        """The scores of each, as they were read."""
        return dict(each_matcher(ScoreFiles(self.paths, self.options, self.score_columns)))

    @cached_property
    def fusion(self) -> "Fusion":
        from dperf.comparison.fuse import Fusion

        return Fusion.of(self.matchers, self.weights)

    def load(self, *, scratch: str | None = None) -> "xr.Dataset":
        from dperf.results import notes_of

        scores = self.fusion.scores(list(self.matchers))
        print_notes(notes_of(scores.attrs))
        return scores

    @property
    def has_flags(self) -> bool:
        return True

    @property
    def holds_logs(self) -> bool:
        return False

    def provenance(self, label: str) -> dict[str, str]:
        return super().provenance(label) | {"Fused": ", ".join(self.matchers)}


def fused_if_asked(
    source: ScoreFiles, fuse: Fuse = False, weight: WeightFlags = None
) -> ScoreFiles:
    """The source as these flags change it. They are flags of every verb that reads scores."""
    if not fuse:
        if weight:
            raise DperfError(messages.WEIGHTS_WITHOUT_FUSION())
        return source
    if source.shards:
        raise DperfError(messages.FUSE_WITH_SHARDS())
    weights = _weights(weight) if weight else None
    return FusedFiles(source.paths, source.options, source.score_columns, weights=weights)


def _weights(flags: list[str]) -> dict[str, float] | list[float]:
    """The weights by name if every flag has one, or in order if none has."""
    by_name: dict[str, float] = {}
    in_order = []
    for flag in flags:
        name, _, number = flag.rpartition("=")
        try:
            in_order.append(float(number))
        except ValueError:
            raise DperfError(messages.BAD_WEIGHT_FLAG(text=flag)) from None
        if name in by_name or bool(name) != ("=" in flags[0]):
            raise DperfError(messages.BAD_WEIGHT_FLAG(text=flag))
        if name:
            by_name[name] = in_order[-1]
    return by_name or in_order
