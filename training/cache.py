"""Keeps the slow steps' results between runs, for as long as their code stays the same."""

import hashlib
import pickle
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from training.fingerprint import code_hash


class CachedStep:
    """A function of a matcher's seed, whose results are kept under `cache`.

    Their folder is named by a hash of the function's code, its `settings`, the step that it comes
    `after`, and the versions of NumPy and SciPy. It is given the result of that step, if there is
    one, and else the seed.
    """

    def __init__(
        self,
        function: Callable,
        cache: Path,
        *,
        after: "CachedStep | None" = None,
        **settings: int,
    ) -> None:
        self.function = function
        self.cache = cache
        self.after = after
        self.settings = settings
        earlier = after.name if after else ""
        causes = (code_hash(function), settings, earlier, version("numpy"), version("scipy"))
        self.name = f"{function.__name__}-{hashlib.sha256(repr(causes).encode()).hexdigest()[:16]}"

    def __call__(self, seed: int) -> list[Any]:
        path = self.cache / self.name / f"{seed}.pickle"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part")
            unfinished.write_bytes(pickle.dumps(self._make(seed)))
            unfinished.replace(path)
        return pickle.loads(path.read_bytes())

    def _make(self, seed: int) -> list[Any]:
        return list(self.function(self.after(seed) if self.after else seed, **self.settings))
