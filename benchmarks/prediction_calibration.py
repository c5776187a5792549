"""Fit the default predictor's constants on synthetic matchers, and write calibration.json.

    python -m benchmarks.prediction_calibration [--cache FOLDER]

Matchers take about a second each; `--cache` keeps their pilots for the next run.
"""

import argparse
import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.pilots import random_pilots
from dperf.measure.intervals import share_interval
from dperf.prediction import auto, calibration, tail
from dperf.prediction.calibration import Correction, side_by_side
from dperf.prediction.forecast import loss_bounds, unbeaten
from dperf.prediction.hazard import Tails

MATCHERS = 1200
SEARCHES = 48  # stand for all of a pilot's, evenly spaced in depth
NETWORKS, UNITS, STEPS, RIDGE = 6, 10, 2500, 3e-4
LEVEL = 0.95


def pilots(count, cache):
    for seed in range(count):
        path = cache and cache / f"{seed}.pickle"
        if path and path.exists():
            found = pickle.loads(path.read_bytes())
        else:
            found = list(random_pilots(seed, depth=32))
            if path:
                path.write_bytes(pickle.dumps(found))
        yield from (pilot for pilot in found if (pilot.beaten_by == 0).mean() > 0.1)


def spaced(values):
    return np.argsort(values)[((np.arange(SEARCHES) + 0.5) / SEARCHES * len(values)).astype(int)]


def closed_set(pilot):
    """What the fit needs of one pilot."""
    trials = pilot.trials()
    tails = Tails.fit(trials.top, trials.rivals, trials.genuine, np.random.default_rng(0))
    depth, signs = auto.signs(trials, tails)
    ahead = unbeaten(trials)
    rows = np.flatnonzero(ahead)[spaced(depth[ahead])]
    new = (pilot.sizes - 1) / pilot.rivals - 1
    uncalibrated = np.exp(-new[:, None, None] * np.exp(-tail.posterior(trials, tails)[0][ahead]))
    return list(signs), {
        "depth": depth[rows],
        "signs": side_by_side(signs)[rows],
        "new": new,
        "measured": [ahead.mean()],
        "people": [len(trials)],
        "rivals": [pilot.rivals],
        "own": pilot.own[:, 0],
        "population": pilot.population[:, 0],
        "tail": uncalibrated.mean(axis=(1, 2)) * ahead.mean(),
    }


def stacked(results, join):
    names, parts = zip(*results, strict=True)
    return names[0], {key: join([part[key] for part in parts]).astype("f4") for key in parts[0]}


def fit_correction(data, gradient, *, outputs, batch):
    """The mean of several small networks, each fitted by Adam to a smooth absolute error.

    `gradient(some of data, *outputs)` is that error's, with the outputs on its last axis.
    """
    low, high = np.quantile(data["signs"].reshape(-1, data["signs"].shape[-1]), [0.002, 0.998], 0)
    count, rng = len(low) + 1, np.random.default_rng(0)
    blank = Correction(low, high, np.zeros(0), np.zeros(0))
    inputs, fitted = blank.inputs(data["signs"]).astype("f4"), []
    for _ in range(NETWORKS):
        weights = [
            rng.normal(0, 1.5 / count**0.5, (count, UNITS)),
            np.zeros((count + UNITS, outputs)),
        ]
        weights = [each.astype("f4") for each in weights]
        network, moments = Correction(low, high, *weights), [[0, 0], [0, 0]]
        for step in range(STEPS):
            rows = rng.integers(len(inputs), size=batch)
            terms = network.terms(inputs[rows])
            found = np.moveaxis(terms @ network.outer, -1, 0)
            slope = gradient({key: data[key][rows] for key in data}, *found).reshape(-1, outputs)
            terms = terms.reshape(len(slope), -1)
            inner = slope @ network.outer[count:].T * (1 - terms[:, count:] ** 2)
            slopes = terms[:, :count].T @ inner, terms.T @ slope
            for each, moment, change in zip(weights, moments, slopes, strict=True):
                change = change + RIDGE * each
                moment[:] = 0.9 * moment[0] + 0.1 * change, 0.99 * moment[1] + 0.01 * change**2
                size = np.sqrt(moment[1] / (1 - 0.99 ** (step + 1))) + 1e-8
                each -= 0.015 * (1 - step / STEPS) * moment[0] / size
        fitted.append(network)
    outer = [sum(each.outer[:count] for each in fitted), *(each.outer[count:] for each in fitted)]
    inner = np.hstack([each.inner for each in fitted])
    return replace(blank, inner=inner, outer=np.vstack(outer) / NETWORKS)


def smooth_slope(error, scale):
    """Of the mean of sqrt(1 + (error / scale)^2)."""
    return error / np.hypot(scale, error) / scale / error.size


def predicted(data, shift, log_scale):
    """Rates over (pilots, sizes), and their derivatives by each search's two corrections."""
    depths, weights = auto.belief(data["depth"], shift, log_scale)
    counts, new = np.exp(-depths.clip(max=30)), data["new"][:, None]
    offsets = np.exp(log_scale.clip(-4, 3))[..., None] * auto.NODES.astype("f4")
    moments = np.stack([weights, weights * counts, weights * counts * offsets], axis=-2)
    held = moments @ np.exp(-(counts[..., None] * new[:, None]).clip(max=60))
    slopes = (
        held[..., 1:, :] * (1 + new[:, None]) - held[..., :1, :] * moments.sum(-1)[..., 1:, None]
    )
    slopes[..., 0, :] *= 1 + data["depth"].clip(min=0)[..., None] / 4
    share = data["measured"] / SEARCHES
    return held[..., 0, :].sum(axis=1) * share, slopes * share[..., None, None]


def usual_error(data):
    """Roughly, so that easy pilots count as much as hard ones."""
    far = np.log(data["new"]).clip(min=0.3)
    loss = (data["measured"] - data["own"]).clip(min=0).mean(axis=1, keepdims=True)
    loss = loss * far / far.mean(axis=1, keepdims=True)
    return 0.003 + 0.15 * np.sqrt(loss + 0.01) * (0.25 + 6 / np.sqrt(data["people"]))


def depth_gradient(data, shift, log_scale):
    rate, slopes = predicted(data, shift, log_scale)
    return np.einsum("ps,pnks->pnk", smooth_slope(rate - data["own"], usual_error(data)), slopes)


def fit_interval(bounds, truth, scale, start):
    """Minimise the interval score, with the price of a miss raised until few enough are missed."""

    def score(constants, price):
        low, high = bounds(constants)
        outside = (low - truth).clip(min=0) + (truth - high).clip(min=0)
        return np.mean((high - low + price * np.minimum(outside, 3 * scale)) / scale)

    for price in 20 * 1.15 ** np.arange(24):
        start = minimize(
            score,
            start,
            (price,),
            "Nelder-Mead",
            options={
                "maxfev": 600,
                "initial_simplex": start + 0.2 * np.eye(len(start) + 1, len(start)),
            },
        ).x
        low, high = bounds(start)
        if (missed := np.mean((truth < low) | (truth > high))) <= 1 - LEVEL:
            break
    print(f"intervals miss {missed:.3f}, half-width {np.mean(high - low) / 2:.4f}")
    return tuple(start.round(3).tolist())


def fit_rate_error(data, rate):
    rate, far = rate.astype("f8").clip(0, 1), np.log1p(data["new"])
    low, high = share_interval(rate, data["people"], LEVEL)

    def bounds(error):
        tested = far, data["people"], data["rivals"]
        least, most = loss_bounds(data["measured"], rate, *tested, error, LEVEL)
        return rate - np.hypot(rate - low, rate - least), rate + np.hypot(high - rate, most - rate)

    print(f"mean absolute error {np.abs(rate - data['own']).mean():.4f}")
    return fit_interval(bounds, data["population"], usual_error(data), [-3, 1, 0, -0.2, -0.2, 0])


def listed(correction, names):
    parts = {name: part.astype(float).round(4).tolist() for name, part in vars(correction).items()}
    return {"signs": names, **parts}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--matchers", type=int, default=MATCHERS)
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    found = list(pilots(options.matchers, options.cache))
    names, data = stacked(map(closed_set, found), np.stack)
    depth = fit_correction(data, depth_gradient, outputs=2, batch=40)
    errors = {
        "auto": fit_rate_error(data, predicted(data, *depth(data["signs"]))[0]),
        "tail": fit_rate_error(data, data["tail"]),
    }
    constants = {"depth": listed(depth, names), "errors": errors}
    text = json.dumps(constants).replace(', "', ',\n "').replace("], [", "],\n  [")
    Path(calibration.__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
