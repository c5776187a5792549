"""The arguments of `load`, as every format's reader gets them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from dperf._typing import Metric, Polarity
from dperf.errors import DperfError
from dperf.messages import readers as messages
from dperf.readers.formats import Format
from dperf.scores.enrolled import EnrolledIds
from dperf.tables.where import RowFilter


class DeclaredOptions(TypedDict):
    """What a user may declare about any scores. The `from_` constructors take these keywords."""

    polarity: Polarity | None
    failed_value: float | None
    same_samples: bool | None


@dataclass(frozen=True)
class LoadRequest:
    """The files to read, which exist, and the options. `load` explains each one."""

    paths: list[Path]
    format: Format | None = None
    polarity: Polarity | None = None
    failed_value: float | None = None
    same_samples: bool | None = None
    score_column: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    impostors: Path | None = None
    key: Path | None = None
    subject_pattern: str | None = None
    metric: Metric | None = None
    references: Path | None = None
    pool_references: bool = False
    probe_subjects: Path | None = None
    reference_subjects: Path | None = None
    enrolled: Path | EnrolledIds | None = None
    candidates: bool | None = None
    scratch: Path | None = None
    where: RowFilter = field(default_factory=lambda: RowFilter(None))
    shards: bool = False

    @property
    def declared(self) -> DeclaredOptions:
        return DeclaredOptions(
            polarity=self.polarity, failed_value=self.failed_value, same_samples=self.same_samples
        )

    @property
    def chosen_columns(self) -> dict[str, str]:
        """The column that the user named for each role, the score's included."""
        chosen = dict(self.columns)
        if self.score_column:
            chosen["score"] = self.score_column
        return chosen

    @property
    def asks_for_lists(self) -> bool:
        """Whether an option says that the files hold candidate lists."""
        return self.enrolled is not None or bool(self.candidates) or self.format == "candidates"

    def only_path(self) -> Path:
        """The one file, for a format that cannot be read in shards."""
        if len(self.paths) > 1:
            raise DperfError(messages.NO_SHARDS(path=self.paths[0]))
        return self.paths[0]

    def require_numeric_order(self) -> None:
        """Refuse shards in a shell's order, which puts part10 before part2.

        It matters where rows have no labels, and so are known by their place.
        """
        names = [str(path) for path in self.paths]
        zero_padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in names]
        if names == sorted(names) and zero_padded != sorted(zero_padded):
            raise DperfError(messages.SHARDS_OUT_OF_ORDER(path=self.paths[0]))
