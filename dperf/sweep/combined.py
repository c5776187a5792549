"""Sources that are made of other sources: fused scores, and the matchers of a comparison."""

from dataclasses import dataclass
from typing import Any, Self

from dperf._toml import StrictTable, TomlTable, errors_at, validated
from dperf.comparison.fuse import checked_weights, fuse
from dperf.errors import DperfError
from dperf.messages import comparison as messages
from dperf.sweep.sources import SweepSource, json_digest


class _FusedTable(StrictTable):
    fuse: list[str]
    weights: list[float] | dict[str, float] | None = None


@dataclass(frozen=True)
class SeveralSources(SweepSource):
    """Several matchers, which open as a dict by name, or fused if `options` has `weights`."""

    parts: tuple[SweepSource, ...]

    @classmethod
    def of(cls, parts: list[SweepSource], place: str) -> Self:
        """The data of an analysis that takes several matchers at once."""
        if len(parts) < 2:
            raise DperfError(messages.TOO_FEW_SOURCES(place=place))
        label = ", ".join(part.label for part in parts)
        return cls(label, None, {}, {}, {}, parts[0].seed, tuple(parts))

    @classmethod
    def fused(cls, name: str, table: TomlTable, earlier: dict[str, list[SweepSource]]) -> Self:
        """The source of a `[scores.NAME]` table that has the key `fuse`."""
        place = f"scores.{name}"
        keys = _FusedTable(**validated(_FusedTable, table, place))
        groups = [earlier.get(part, []) for part in dict.fromkeys(keys.fuse)]
        if len(groups) < 2 or not all(len(group) == 1 and group[0].has_scores for group in groups):
            raise DperfError(messages.FUSE_NOT_A_LIST(place=place))
        parts = tuple(group[0] for group in groups)
        if keys.weights is not None:
            with errors_at(place):
                checked_weights(keys.weights, [part.label for part in parts])
        return cls(name, None, {"weights": keys.weights}, {}, {}, parts[0].seed, parts)

    @property
    def files(self) -> list[str]:
        return [file for part in self.parts for file in part.files]

    def open(self) -> Any:
        matchers = {part.label: part.open() for part in self.parts}
        return fuse(matchers, **self.options) if "weights" in self.options else matchers

    def fingerprint(self) -> str:
        return json_digest(
            [self.options, [[part.label, part.fingerprint()] for part in self.parts]]
        )
