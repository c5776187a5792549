"""What the networks minimise. Each loss takes a batch, and four outputs over (pilots, cases)."""

import jax
import jax.numpy as jnp

from dperf.prediction.tail_model.auto import logistic_posterior
from dperf.prediction.tail_model.open_set import new_alarm_hazard
from training.identities import Array
from training.networks import Batch


def typical_error(batch: Batch) -> Array:
    """A rough error of each predicted rate, so that easy pilots count as much as hard ones."""
    distance = jnp.log(batch["new_per_tested"]).clip(min=0.3)
    drop = (batch["measured_rate"] - batch["true_rate"]).clip(min=0)
    smoothed_drop = (
        drop.mean(axis=1, keepdims=True) * distance / distance.mean(axis=1, keepdims=True)
    )
    return 0.003 + 0.15 * jnp.sqrt(smoothed_drop + 0.01) * (0.25 + 6 / jnp.sqrt(batch["people"]))


@jax.jit
def unbeaten_chance(batch: Batch, shift: Array, below: Array, above: Array) -> Array:
    """The chance that each search stays unbeaten, over (pilots, searches, gallery sizes)."""
    log_rarities, weights = logistic_posterior(batch["log_rarity"], shift, below, above, xp=jnp)
    mean_winners = jnp.exp(-log_rarities)[:, :, None] * batch["new_per_tested"][:, None, :, None]
    return (jnp.exp(-mean_winners.clip(max=50)) * weights[:, :, None]).sum(axis=-1)


def closed_set_loss(
    batch: Batch, shift: Array, below: Array, above: Array, difficulty: Array
) -> Array:
    """The errors of each pilot's rate, of each search's chance, and of the stated difficulty."""
    chance = unbeaten_chance(batch, shift, below, above).clip(1e-4, 1 - 1e-4)
    true_chance = batch["true_chance"]
    cross_entropy = -(true_chance * jnp.log(chance) + (1 - true_chance) * jnp.log1p(-chance))

    rate = chance.mean(axis=1) * batch["measured_rate"]
    pseudo_huber = jnp.hypot(1, (rate - batch["true_rate"]) / typical_error(batch))

    # The difficulty sets the scale of a Laplace error in the log of the rate's drop. It is judged
    # in the two largest galleries, and must not pull on the rate itself.
    predicted_drop = batch["measured_rate"] - jax.lax.stop_gradient(rate) + 0.03
    true_drop = batch["measured_rate"] - batch["true_rate"] + 0.03
    mean_difficulty = difficulty.mean(axis=1, keepdims=True)
    scale = 0.04 * jnp.log1p(batch["new_per_tested"]) * jnp.exp(mean_difficulty)
    laplace = jnp.log(scale) + jnp.abs(jnp.log(predicted_drop / true_drop)) / scale
    return pseudo_huber.mean() + 6 * cross_entropy.mean() + 0.05 * laplace[:, 2:].mean()


def alarm_hazards(batch: Batch, shift: Array, log_shape: Array, skew: Array) -> tuple[Array, Array]:
    """-ln P(no alarm) among the tested rivals, and among new ones.

    Both broadcast over (pilots, thresholds, gallery sizes).
    """
    tested = -jnp.log1p(-batch["measured_fpir"].clip(max=0.999))
    log_mean = batch["log_expected_alarms"] + shift
    new_per_tested = batch["new_per_tested"][:, None]
    new = new_alarm_hazard(
        log_mean[..., None], new_per_tested, log_shape[..., None], skew[..., None], xp=jnp
    )
    return tested[..., None], new + 1e-20


def open_set_loss(
    batch: Batch, shift: Array, log_shape: Array, skew: Array, log_error: Array
) -> Array:
    """The negative log likelihood of a logistic error in the log hazard of an alarm.

    The distribution is truncated below, as no example has a threshold past the strictest.
    """
    usable = batch["true_fpir"] < 0.95  # and not NaN
    true_log_hazard = jnp.log(-jnp.log1p(-jnp.where(usable, batch["true_fpir"], 0.5)))
    tested, new = alarm_hazards(batch, shift, log_shape, skew)
    centre = jnp.log(tested + new)
    scale = 0.55 * jnp.exp(log_error)[..., None] + 0.02  # a logistic's scale is 0.55 of its std
    error = (true_log_hazard - centre) / scale
    untruncated = jnp.log(scale) + error + 2 * jax.nn.softplus(-error)

    log_floor = jnp.log(jnp.nan_to_num(batch["fpir_floor"], nan=1e-9))[:, None]
    log_chance_above_floor = -jax.nn.softplus((log_floor - centre) / scale)
    return jnp.mean(untruncated + log_chance_above_floor, where=usable)
