"""Fit the false alarm networks on synthetic matchers, and write alarm_networks.json.

    python -m benchmarks.alarms [--cache FOLDER]

It needs JAX and Optax. Most of the time goes on the matchers; `--cache` keeps what they teach.
"""

import argparse
import json
import pickle
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from benchmarks.alarms.lessons import open_set
from benchmarks.alarms.networks import Lessons, fit, outputs
from benchmarks.alarms.pilots import VARIANTS, random_pilots
from dperf.measure.intervals import share_interval
from dperf.prediction import alarm_networks
from dperf.prediction.false_alarms import added_alarms, widened
from dperf.prediction.hazard import DEPTH

SEEDS = *range(1500, 2250), *range(VARIANTS + 700, VARIANTS + 1050)
LEVEL = 0.95


def lessons(seeds, cache):
    """Of each pilot of each matcher."""
    for seed in seeds:
        path = cache and cache / f"{seed}.pickle"
        if path and path.exists():
            yield from pickle.loads(path.read_bytes())
            continue
        usable = (each for each in random_pilots(seed, DEPTH) if (each.beaten_by == 0).mean() > 0.1)
        found = [single(open_set(pilot)) for pilot in usable]
        if path:
            path.write_bytes(pickle.dumps(found))
        yield from found


def single(lesson):
    return tuple({key: np.asarray(part[key], "f4") for key in part} for part in lesson)


def hazards(batch, shift, log_shape, tilt):
    """-ln P(no alarm) among the tested rivals and new ones, over (pilots, thresholds, sizes)."""
    log_mean, new = (batch["expected"] + shift)[..., None], batch["new"][:, None]
    added = added_alarms(log_mean, new, log_shape[..., None], tilt[..., None], jnp)
    return -jnp.log1p(-batch["measured"].clip(max=0.999))[..., None], added + 1e-20


def alarm_loss(batch, shift, log_shape, tilt, log_spread):
    """The likelihood of a logistic error, given that a threshold is no rarer than the rarest."""
    known = batch["true"] < 0.95
    centre = jnp.log(sum(hazards(batch, shift, log_shape, tilt)))
    scale = 0.55 * jnp.exp(log_spread)[..., None] + 0.02
    error = (jnp.log(-jnp.log1p(-jnp.where(known, batch["true"], 0.5))) - centre) / scale
    cut_off = jax.nn.softplus(
        (jnp.log(jnp.nan_to_num(batch["rarest"], nan=1e-9))[:, None] - centre) / scale
    )
    return jnp.mean(jnp.log(scale) + error + 2 * jax.nn.softplus(-error) - cut_off, where=known)


def fit_alarm_error(batch, shift, log_shape, tilt, log_spread):
    """The factor on the networks' spread at which the intervals cover as they should."""
    known = (batch["true"] > 1e-3) & (batch["true"] < 0.9)
    parts = *hazards(batch, shift, log_shape, tilt), np.exp(log_spread)[..., None]
    measured, added, spread, people, true = (
        np.broadcast_to(each, known.shape)[known].astype(float)
        for each in (*parts, batch["people"][:, None], batch["true"])
    )
    rate = -np.expm1(-measured - added)
    sampling = share_interval(rate, people, LEVEL)

    def missed(factor):
        errors = ndtri((1 + LEVEL) / 2) * factor * spread
        model = [-np.expm1(-measured - added * np.exp(each)) for each in (-errors, errors)]
        low, high = widened(rate, sampling, model)
        return np.mean((true < low) | (true > high))

    print(f"FPIR: mean |ln ratio| {np.abs(np.log(rate / true)).mean():.3f}")
    return round(brentq(lambda factor: missed(factor) - (1 - LEVEL), 0.1, 5, xtol=1e-4), 2)


def listed(taught, networks):
    return {
        "seen": [each.round(3).tolist() for each in taught.seen],
        "networks": [[layer.tolist() for layer in layers] for layers in networks],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cache", type=Path)
    cache = parser.parse_args().cache
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
    taught = Lessons(list(lessons(SEEDS, cache)))
    taught.pilots["rarest"] = 0.8 * taught.cases["true"][taught.pilots["first"]]
    networks = fit(taught, alarm_loss, cases=20, networks=3, steps=7000, blur=0.25)
    batch = taught.evenly(40)
    error = fit_alarm_error(batch, *outputs(networks, batch))
    constants = listed(taught, networks) | {"error": error}
    text = json.dumps(constants, separators=(",", ":")).replace("],", "],\n")
    Path(alarm_networks.__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
