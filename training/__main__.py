"""Train the tail model's weights on synthetic matchers."""

import argparse
import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dperf.prediction.tail_model.networks import WEIGHTS_FILE
from training.fingerprint import code_hash
from training.recipe import FULL, TINY, Recipe
from training.train import train


def provenance(recipe: Recipe) -> dict[str, Any]:
    """The record of how the weights were made."""
    libraries = {name: version(name) for name in ("jax", "jaxlib", "numpy", "optax", "scipy")}
    return {
        "code_sha256": code_hash(train),
        "libraries": {"python": platform.python_version(), **libraries},
        "recipe": asdict(recipe),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--out", type=Path, help="where to write; by default, dperf's own weights")
    parser.add_argument("--cache", type=Path, help="a folder that keeps pilots and examples")
    parser.add_argument("--tiny", action="store_true", help="only check that the training runs")
    options = parser.parse_args()
    if options.tiny and options.out is None:
        parser.error("--tiny gives useless weights, so it needs --out to leave dperf's own alone")
    out = options.out or Path(str(WEIGHTS_FILE))
    out.parent.mkdir(parents=True, exist_ok=True)

    recipe = TINY if options.tiny else FULL
    made_by = provenance(recipe)  # now, in case the code is edited during a long run
    with TemporaryDirectory() as for_this_run:
        weights = train(recipe, options.cache or Path(for_this_run))
    text = json.dumps({"provenance": made_by, **weights}, separators=(",", ":"), allow_nan=False)
    out.write_text(text.replace("],", "],\n") + "\n", encoding="utf-8")  # a line for each row


if __name__ == "__main__":
    main()
