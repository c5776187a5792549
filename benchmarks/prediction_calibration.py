"""Fit the default predictor's constants on synthetic matchers, and write calibration.json.

    python -m benchmarks.prediction_calibration [--cache FOLDER]

It needs the `calibration` extra. The matchers take most of the time; `--cache` keeps their lessons.
"""

import argparse
import json
import pickle
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import ndtri

from benchmarks.matchers import is_simple
from benchmarks.pilots import VARIANTS, random_pilots
from benchmarks.prediction_lessons import closed_set, open_set, sign_masks
from benchmarks.prediction_networks import Lessons, fit, outputs
from dperf.measure.intervals import share_interval
from dperf.prediction.tail_model import networks as calibration
from dperf.prediction.tail_model.auto import belief
from dperf.prediction.tail_model.closed_set import loss_bounds
from dperf.prediction.tail_model.hazard import DEPTH
from dperf.prediction.tail_model.open_set import added_alarms, widened

# The matchers' seeds. Close variants teach false alarms only: they made rates too gloomy.
FOR_RATES = range(2250)
FOR_ALARMS = *range(1500, 2250), *range(VARIANTS + 700, VARIANTS + 1050)
PLAIN_SIGNS = (
    [
        "depth",
        "disagreement",
        "margin",
        "lead in the pool",
        "rarity",
        "exposure",
        "steady exposure",
    ],
    [
        "searches",
        "shape",
        "frailty",
        "steady frailty",
        "levels",
        "stretch",
        "outliers",
        "slope",
        "losses",
        "near misses",
    ],
)
LEVEL = 0.95


def lessons(seeds, cache):
    """(closed set, open set) of each pilot of each matcher."""
    for seed in seeds:
        path = cache and cache / f"{seed}.pickle"
        if path and path.exists():
            yield from pickle.loads(path.read_bytes())
            continue
        usable = (each for each in random_pilots(seed, DEPTH) if (each.beaten_by == 0).mean() > 0.1)
        found = [(single(closed_set(pilot)), single(open_set(pilot))) for pilot in usable]
        if path:
            path.write_bytes(pickle.dumps(found))
        yield from found


def single(lesson):
    return tuple({key: np.asarray(part[key], "f4") for key in part} for part in lesson)


def usual_error(batch):
    """Roughly, so that easy pilots count as much as hard ones."""
    far = jnp.log(batch["new"]).clip(min=0.3)
    loss = (batch["measured"] - batch["own"]).clip(min=0).mean(axis=1, keepdims=True)
    loss = loss * far / far.mean(axis=1, keepdims=True)
    return 0.003 + 0.15 * jnp.sqrt(loss + 0.01) * (0.25 + 6 / jnp.sqrt(batch["people"]))


@jax.jit
def holds(batch, *corrections):
    """The chance that each search stays unbeaten, over (pilots, searches, sizes)."""
    depths, weights = belief(batch["depth"], *corrections, xp=jnp)
    rivals = jnp.exp(-depths)[:, :, None] * batch["new"][:, None, :, None]
    return (jnp.exp(-rivals.clip(max=50)) * weights[:, :, None]).sum(axis=-1)


def depth_loss(batch, shift, below, above, doubt):
    """The error of each pilot's rate, of each search's chance, and of the doubt about the rate."""
    chance, true = holds(batch, shift, below, above).clip(1e-4, 1 - 1e-4), batch["holds"]
    surprise = -(true * jnp.log(chance) + (1 - true) * jnp.log1p(-chance))
    rate = chance.mean(axis=1) * batch["measured"]
    error = (rate - batch["own"]) / usual_error(batch)
    lost = [batch["measured"] - each + 0.03 for each in (jax.lax.stop_gradient(rate), batch["own"])]
    spread = 0.04 * jnp.log1p(batch["new"]) * jnp.exp(doubt.mean(axis=1, keepdims=True))
    doubted = jnp.log(spread) + jnp.abs(jnp.log(lost[0] / lost[1])) / spread
    return jnp.hypot(1, error).mean() + 6 * surprise.mean() + 0.05 * doubted[:, 2:].mean()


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


def fit_rate_error(batch, rate, doubt):
    """Minimise the interval score, with the price of a miss raised until few enough are missed."""
    rate, true = np.array(rate, float).clip(0, 1), batch["population"]
    scale, (low, high) = np.array(usual_error(batch)), share_interval(rate, batch["people"], LEVEL)
    tested = np.log1p(batch["new"]), batch["people"], batch["rivals"], doubt

    def bounds(error):
        least, most = loss_bounds(batch["measured"], rate, *tested, error, LEVEL)
        return rate - np.hypot(rate - low, rate - least), rate + np.hypot(high - rate, most - rate)

    def score(error, price):
        least, most = bounds(error)
        outside = (least - true).clip(min=0) + (true - most).clip(min=0)
        return np.mean((most - least + price * np.minimum(outside, 3 * scale)) / scale)

    error = np.array([-3, 1, 0, -0.2, -0.2, 0, 0.5 * np.any(doubt)])
    for price in 25 * 1.15 ** np.arange(24):
        simplex = error + 0.2 * np.eye(len(error) + 1, len(error), -1)
        options = {"maxfev": 500, "initial_simplex": simplex}
        error = minimize(score, error, (price,), "Nelder-Mead", options=options).x
        least, most = bounds(error)
        if (missed := np.mean((true < least) | (true > most))) <= 1 - LEVEL:
            break
    print(f"rates: mean absolute error {np.abs(rate - batch['own']).mean():.4f},", end=" ")
    print(f"intervals miss {missed:.3f}, half-width {np.mean(most - least) / 2:.4f}")
    return error.round(3).tolist()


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
    taught = Lessons([closed for closed, _ in lessons(FOR_RATES, cache)])
    simple = Lessons(
        [closed for closed, _ in lessons(filter(is_simple, FOR_RATES), cache)], taught.seen
    )
    shown = sign_masks(PLAIN_SIGNS)
    committees = {
        "plain": fit(simple, depth_loss, cases=32, networks=4, steps=3000, blur=0.25, shown=shown),
        "rich": fit(taught, depth_loss, cases=40, networks=6, steps=6000, blur=0.25),
    }
    constants = {name: listed(taught, networks) for name, networks in committees.items()}
    batch = taught.evenly(48, every=3)
    found = np.array([outputs(networks, batch) for networks in committees.values()])
    rate = np.mean([holds(batch, *each[:3]) for each in found], axis=(0, 2)) * batch["measured"]
    errors = {
        "auto": fit_rate_error(batch, rate, found[:, 3].mean(axis=(0, 2))[:, None]),
        "tail": fit_rate_error(batch, batch["tail"], 0),
    }
    taught = Lessons([opened for _, opened in lessons(FOR_ALARMS, cache)])
    taught.pilots["rarest"] = 0.8 * taught.cases["true"][taught.pilots["first"]]
    networks = fit(taught, alarm_loss, cases=20, networks=3, steps=7000, blur=0.25)
    batch = taught.evenly(40)
    errors["alarms"] = fit_alarm_error(batch, *outputs(networks, batch))
    constants |= {"alarms": listed(taught, networks), "errors": errors}
    text = json.dumps(constants, separators=(",", ":")).replace("],", "],\n")
    Path(calibration.__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
