"""What `load` was asked for, as every reader sees it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dperf.errors import DperfError


@dataclass(frozen=True)
class LoadRequest:
    paths: list[Path]
    format: str | None = None
    polarity: str | None = None
    failed_value: float | None = None
    same_samples: bool | None = None
    score_column: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    impostors: Path | None = None
    key: Path | None = None
    subject_pattern: str | None = None
    metric: str | None = None
    references: Path | None = None
    probe_subjects: Path | None = None
    reference_subjects: Path | None = None
    scratch: Path | None = None  # a folder for long arrays, which otherwise stay in memory

    @property
    def declared(self) -> dict[str, Any]:
        """The options that every constructor takes."""
        return {
            "polarity": self.polarity,
            "failed_value": self.failed_value,
            "same_samples": self.same_samples,
        }

    @property
    def chosen_columns(self) -> dict[str, str]:
        return {**self.columns, **({"score": self.score_column} if self.score_column else {})}

    def require_numeric_order(self) -> None:
        """Rows without labels are known by their place, and a shell lists part10 before part2."""
        names = [str(path) for path in self.paths]
        padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in names]
        if names == sorted(names) and padded != sorted(padded):
            raise DperfError(
                f"The shards, from {names[0]}, are in alphabetical order and not in that of their "
                "numbers, and their rows have no labels. List them in the order of their rows."
            )

    @property
    def only_path(self) -> Path:
        if len(self.paths) > 1:
            raise DperfError(f"{self.paths[0]} is in a format that cannot be read in shards.")
        return self.paths[0]
