"""What the networks minimise. Each loss takes a batch, and outputs over (pilots, cases)."""

import jax
import jax.numpy as jnp

from dperf.prediction.tail_model.auto import logistic_posterior
from dperf.prediction.tail_model.open_set import AlarmOutputs, log_class_ratios, new_alarm_hazard
from training.identities import Array
from training.networks import Batch


def typical_error(batch: Batch) -> Array:
    """A rough error of each predicted rate, so that easy pilots count as much as hard ones."""
    distance = jnp.log(batch["new_per_tested"]).clip(min=0.3)
    drop = (batch["measured_rate"] - batch["true_rate"]).clip(min=0)
    smoothed_drop = (
        drop.mean(axis=1, keepdims=True) * distance / distance.mean(axis=1, keepdims=True)
    )
    return 0.001 + 0.15 * jnp.sqrt(smoothed_drop + 0.004) * (0.25 + 6 / jnp.sqrt(batch["people"]))


@jax.jit
def unbeaten_chance(batch: Batch, shift: Array, below: Array, above: Array) -> Array:
    """The chance that each search stays unbeaten, over (pilots, searches, gallery sizes)."""
    log_rarities, weights = logistic_posterior(batch["log_rarity"], shift, below, above, xp=jnp)
    mean_winners = jnp.exp(-log_rarities)[:, :, None] * batch["new_per_tested"][:, None, :, None]
    return (jnp.exp(-mean_winners.clip(max=50)) * weights[:, :, None]).sum(axis=-1)


def mean_over_searches(batch: Batch, values: Array) -> Array:
    """From (pilots, searches, gallery sizes), undoing the uneven choice of the searches."""
    weights = batch["weight"][..., None]
    return (values * weights).sum(axis=1) / weights.sum(axis=1)


def closed_set_loss(
    batch: Batch, shift: Array, below: Array, above: Array, difficulty: Array
) -> Array:
    """The errors of each pilot's rate, of each search's chance, and of the stated difficulty."""
    chance = unbeaten_chance(batch, shift, below, above).clip(1e-4, 1 - 1e-6)
    true_chance = batch["true_chance"]
    cross_entropy = -(true_chance * jnp.log(chance) + (1 - true_chance) * jnp.log1p(-chance))

    rate = mean_over_searches(batch, chance) * batch["measured_rate"]
    pseudo_huber = jnp.hypot(1, (rate - batch["true_rate"]) / typical_error(batch))

    # The difficulty sets the scale of a Laplace error in the log of the rate's drop. It is judged
    # in the two largest galleries, and must not pull on the rate itself.
    predicted_drop = batch["measured_rate"] - jax.lax.stop_gradient(rate) + 0.03
    true_drop = batch["measured_rate"] - batch["true_rate"] + 0.03
    mean_difficulty = mean_over_searches(batch, difficulty[..., None])
    scale = 0.04 * jnp.log1p(batch["new_per_tested"]) * jnp.exp(mean_difficulty)
    laplace = jnp.log(scale) + jnp.abs(jnp.log(predicted_drop / true_drop)) / scale
    return (
        pseudo_huber.mean()
        + 6 * mean_over_searches(batch, cross_entropy).mean()
        + 0.05 * laplace[:, 2:].mean()
    )


def _log_mean(batch: Batch, outputs: AlarmOutputs) -> Array:
    return batch["log_mean"] + outputs.shift * batch["reach"]


def predicted_fpir(batch: Batch, outputs: AlarmOutputs, log_factor: Array = 0.0) -> Array:
    """Over (pilots, thresholds, gallery sizes), with the hazard of new alarms times a factor."""
    ratios = log_class_ratios(outputs, batch["class_shares"], batch["class_levels"], xp=jnp)
    hazards = new_alarm_hazard(
        (_log_mean(batch, outputs)[..., None] + ratios)[:, :, None],
        batch["new_per_tested"][:, None, :, None],
        outputs.log_shape[..., None, None],
        outputs.skew[..., None, None],
        xp=jnp,
    )
    new_alarm = -jnp.expm1(-hazards * jnp.exp(jnp.asarray(log_factor))[..., None, None])
    not_alarmed = (batch["class_shares"][:, None] - batch["alarmed"]).clip(min=0)
    from_new = (not_alarmed[:, :, None] * new_alarm).sum(axis=-1)
    return (batch["alarmed"].sum(axis=-1, keepdims=True) + from_new).clip(1e-20, 0.9999)


def open_set_loss(batch: Batch, *each_output: Array) -> Array:
    """The errors of FPIR, of the mean alarms, and of how they are shared among the classes."""
    outputs = AlarmOutputs(*each_output)
    # A logistic distribution's scale is 0.55 of its standard deviation.
    scale = 0.55 * jnp.exp(outputs.log_error) * batch["reach"] + 0.02

    def logistic_loss(error: Array, scale: Array) -> Array:
        """The negative log likelihood. Its weight stops the easy cases from deciding the fit."""
        loss = jnp.log(scale) + error / scale + 2 * jax.nn.softplus(-error / scale)
        return loss * jax.lax.stop_gradient(jnp.sqrt(scale.clip(max=0.5)))

    usable = (batch["true_fpir"] < 0.95) & (batch["true_fpir"] > 1e-12)  # and not NaN
    true_hazard = -jnp.log1p(-jnp.where(usable, batch["true_fpir"], 0.5))
    hazard = -jnp.log1p(-predicted_fpir(batch, outputs))
    of_fpir = logistic_loss(jnp.log(true_hazard) - jnp.log(hazard), scale[..., None])

    is_known = batch["true_mean"] > 1e-14
    error = jnp.log(jnp.where(is_known, batch["true_mean"], 1)) - _log_mean(batch, outputs)
    of_mean = logistic_loss(error, jax.lax.stop_gradient(scale) + 0.05)

    # Tweedie's loss with a power of 1.5 is unbiased for a mean, and heeds the quiet classes too.
    shares = batch["class_shares"][:, None]
    true_shares = batch["true_by_class"] / (batch["true_by_class"].sum(-1, keepdims=True) + 1e-30)
    ratios = log_class_ratios(outputs, batch["class_shares"], batch["class_levels"], xp=jnp)
    roots = jnp.exp(ratios.clip(-8, 8) / 2)
    of_classes = 2 * (true_shares / roots + shares * roots).sum(axis=-1)
    return of_fpir.mean(where=usable) + 0.3 * of_mean.mean(where=is_known) + of_classes.mean()
