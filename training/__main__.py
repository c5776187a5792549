"""Train the tail model's weights on synthetic matchers."""

import argparse
import json
from pathlib import Path

from dperf.prediction.tail_model.networks import WEIGHTS_FILE
from training.recipe import FULL, TINY
from training.train import train


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--out", type=Path, help="where to write; by default, dperf's own weights")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the examples between runs")
    parser.add_argument("--tiny", action="store_true", help="only check that the training runs")
    options = parser.parse_args()
    if options.tiny and options.out is None:
        parser.error("--tiny gives useless weights, so it needs --out to leave dperf's own alone")
    out = options.out or Path(str(WEIGHTS_FILE))
    out.parent.mkdir(parents=True, exist_ok=True)

    weights = train(TINY if options.tiny else FULL, options.cache)
    text = json.dumps(weights, separators=(",", ":"), allow_nan=False)
    out.write_text(text.replace("],", "],\n") + "\n", encoding="utf-8")  # a line for each row


if __name__ == "__main__":
    main()
