"""The seeds and sizes of a training run, and the record of how its weights were made."""

import hashlib
import platform
from collections.abc import Collection
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import dperf
from training.pilots import FIRST_VARIANT_SEED, MAX_REFERENCES, MAX_SEARCHES

SeedRanges = tuple[tuple[int, int], ...]  # each is (start, stop), as for `range`
SOURCE_FOLDERS = (Path(dperf.__file__).parent, Path(__file__).parent)


@dataclass(frozen=True)
class EnsembleSize:
    networks: int
    steps: int
    cases: int  # drawn from each pilot in each step


@dataclass(frozen=True)
class Recipe:
    """What a run trains on, and for how long.

    Attributes:
        rate_seeds: The matchers for the closed set.
        alarm_seeds: The matchers for the open set. Only these include close variants of
            identities, which made predicted rates too low.
        max_searches: A limit on the rows of each matcher's score matrix.
        max_references: A limit on its columns.
    """

    rate_seeds: SeedRanges
    alarm_seeds: SeedRanges
    max_searches: int
    max_references: int
    plain: EnsembleSize
    rich: EnsembleSize
    false_alarms: EnsembleSize


FULL = Recipe(
    rate_seeds=((0, 2250),),
    alarm_seeds=((1500, 2250), (FIRST_VARIANT_SEED + 700, FIRST_VARIANT_SEED + 1050)),
    max_searches=MAX_SEARCHES,
    max_references=MAX_REFERENCES,
    plain=EnsembleSize(networks=4, steps=3000, cases=32),
    rich=EnsembleSize(networks=6, steps=6000, cases=40),
    false_alarms=EnsembleSize(networks=3, steps=7000, cases=20),
)
TINY = Recipe(
    rate_seeds=((2, 4),),
    alarm_seeds=((2, 4), (FIRST_VARIANT_SEED, FIRST_VARIANT_SEED + 1)),
    max_searches=300,
    max_references=2001,
    plain=EnsembleSize(networks=1, steps=30, cases=4),
    rich=EnsembleSize(networks=2, steps=30, cases=4),
    false_alarms=EnsembleSize(networks=1, steps=30, cases=4),
)


def seeds_in(ranges: SeedRanges) -> list[int]:
    return [seed for start, stop in ranges for seed in range(start, stop)]


def code_hash(*, without: Collection[str] = ()) -> str:
    """The SHA-256 of the Python files of dperf and of this folder, but for those named."""
    digest = hashlib.sha256()
    for folder in SOURCE_FOLDERS:
        for path in sorted(folder.rglob("*.py")):
            name = path.relative_to(folder.parent).as_posix()
            if name not in without:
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
