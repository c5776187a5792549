"""Fit the small networks of dperf.prediction.calibration, with JAX."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

from dperf.prediction.tail_model.networks import network, scaled

PILOTS = 48  # in each step


class Lessons:
    """Arrays over pilots, and arrays over the cases of all pilots, one pilot after another."""

    def __init__(self, lessons, seen=None):
        pilots, cases = zip(*lessons, strict=True)
        self.pilots = {key: np.stack([each[key] for each in pilots]) for key in pilots[0]}
        self.cases = {key: np.concatenate([each[key] for each in cases]) for key in cases[0]}
        counts = np.array([len(each["each"]) for each in cases])
        self.pilots |= {"first": np.cumsum(counts) - counts, "count": counts}
        signs = self.cases["each"], self.pilots["common"]
        self.seen = seen or [
            np.quantile(each[:: len(each) // 200_000 + 1], [0.002, 0.998], axis=0)
            .astype(float)
            .round(3)
            + np.array([[-1e-3], [1e-3]])
            for each in signs
        ]
        self.cases["each"], self.pilots["common"] = map(scaled, signs, self.seen)

    def __len__(self):
        return len(self.pilots["count"])

    def evenly(self, count, every=1):
        """Pilots with so many evenly spaced cases."""
        rows = np.arange(0, len(self), every)
        return _batch(self.pilots, self.cases, rows, np.full((len(rows), count), 0.5))


def _batch(pilots, cases, rows, offsets):
    """Some pilots, each with one case from each of several equal runs."""
    batch, runs = {key: values[rows] for key, values in pilots.items()}, offsets.shape[1]
    places = ((np.arange(runs) + offsets) / runs * batch["count"][:, None]).astype(int)
    places = batch["first"][:, None] + places.clip(max=batch["count"][:, None] - 1)
    return batch | {key: values[places] for key, values in cases.items()}


def outputs(networks, batch):
    """The mean of the networks, over (outputs, pilots, cases)."""
    found = [network(layers, batch["each"], batch["common"]) for layers in networks]
    return np.moveaxis(np.mean(found, axis=0), -1, 0)


def fit(lessons, loss, *, cases, networks, steps, blur, shown=(1, 1)):
    """Each network minimises `loss(batch, *outputs)` from a start of its own.

    Blurring the common signs keeps a network from knowing a pilot by heart. `shown` masks the
    signs of each case and the common ones.
    """
    each, common = lessons.cases["each"].shape[1], lessons.pilots["common"].shape[1]
    shapes = (common, 16), (16, 32), (each, 32), (32, 24), (24, 4)
    schedule = optax.warmup_cosine_decay_schedule(0, 6e-3, steps // 30, steps)
    adam = optax.chain(optax.clip_by_global_norm(3), optax.adamw(schedule, weight_decay=0.1))

    def cost(layers, batch):
        found = network(layers, batch["each"] * shown[0], batch["common"] * shown[1])
        return loss(batch, *jnp.moveaxis(found, -1, 0))

    def step(data, state, draws):
        (layers, moments), (rows, offsets, noise) = state, draws
        batch = _batch(*data, rows, offsets)
        batch["common"] += blur * noise
        change, moments = adam.update(jax.grad(cost)(layers, batch), moments, layers)
        return (optax.apply_updates(layers, change), moments), None

    @jax.jit
    def trained(data, layers, draws):
        return jax.lax.scan(partial(step, data), (layers, adam.init(layers)), draws)[0][0]

    data, found = jax.device_put((lessons.pilots, lessons.cases)), []
    for seed in range(networks):
        rng = np.random.default_rng(seed)
        start = [rng.normal(0, 0.7 / rows**0.5, (rows + 1, columns)) for rows, columns in shapes]
        start[-1] *= 0.1
        draws = (
            rng.integers(len(lessons), size=(steps, PILOTS)),
            rng.random((steps, PILOTS, cases), "f4"),
            rng.standard_normal((steps, PILOTS, common), "f4"),
        )
        layers = [np.array(layer, float) for layer in trained(data, start, draws)]
        for layer, mask in zip((layers[2], layers[0]), shown, strict=True):
            layer[:-1] *= np.reshape(mask, (-1, 1))
        found.append([layer.round(3) + 0 for layer in layers])
    return found
