"""The seeds and sizes of a training run, and the record of how its weights were made."""

import hashlib
import platform
from collections.abc import Collection
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import dperf

# The code that decides the weights.
SOURCE_FOLDERS = (Path(dperf.__file__).parent / "prediction" / "tail_model", Path(__file__).parent)
# These only put the model's results together.
_NOT_BEHIND_WEIGHTS = ("tail_model/__init__.py", "tail_model/queries.py", "tail_model/searches.py")


@dataclass(frozen=True)
class EnsembleSize:
    networks: int
    outputs: int
    steps: int
    cases: int  # drawn from each pilot in each step


@dataclass(frozen=True)
class Recipe:
    """What a run trains on, and for how long.

    Attributes:
        enumerated_matchers: How many matchers have their truth counted. Their seeds start at 0.
        integrated_matchers: How many have it integrated. Their seeds start at 0 too.
        held_out_every: One matcher in so many fits the intervals, and trains no network.
        searches: The rows of an enumerated matcher's score matrix.
        references: Its columns.
        tall_from_seed: The enumerated matchers from this seed on have twice the rows.
    """

    enumerated_matchers: int
    integrated_matchers: int
    held_out_every: int
    searches: int
    references: int
    tall_from_seed: int
    rates: EnsembleSize
    false_alarms: EnsembleSize

    def is_held_out(self, seed: int) -> bool:
        return seed % self.held_out_every == 0


FULL = Recipe(
    enumerated_matchers=1800,
    integrated_matchers=1800,
    held_out_every=10,
    searches=1600,
    references=16_001,
    tall_from_seed=1500,
    rates=EnsembleSize(networks=4, outputs=4, steps=9000, cases=32),
    false_alarms=EnsembleSize(networks=2, outputs=6, steps=10_000, cases=8),
)
TINY = Recipe(
    enumerated_matchers=2,
    integrated_matchers=4,
    held_out_every=2,
    searches=300,
    references=2001,
    tall_from_seed=1,
    rates=EnsembleSize(networks=2, outputs=4, steps=30, cases=4),
    false_alarms=EnsembleSize(networks=1, outputs=6, steps=30, cases=4),
)


def code_hash(*, without: Collection[str] = ()) -> str:
    """The SHA-256 of the Python files of the tail model and of this folder, but for those named."""
    digest = hashlib.sha256()
    for folder in SOURCE_FOLDERS:
        for path in sorted(folder.rglob("*.py")):
            name = path.relative_to(folder.parent).as_posix()
            if name not in (*without, *_NOT_BEHIND_WEIGHTS):
                digest.update(f"{name}\0{path.read_text(encoding='utf-8')}\0".encode())
    return digest.hexdigest()


def provenance(recipe: Recipe) -> dict[str, Any]:
    """What is stored with the weights. The ith network of an ensemble starts from seed i."""
    libraries = {name: version(name) for name in ("jax", "jaxlib", "numpy", "optax", "scipy")}
    return {
        "code_sha256": code_hash(),
        "libraries": {"python": platform.python_version(), **libraries},
        "recipe": asdict(recipe),
    }
