"""Fits ensembles of the networks in dperf.prediction.tail_model.networks, with JAX."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatch
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

from dperf.prediction.tail_model.networks import Ensemble, Network, NetworkInputs
from training.examples import Example
from training.identities import Array
from training.recipe import EnsembleRecipe

# The arrays of an `Example` by name, over pilots first, with "case_inputs" and "test_inputs".
Batch = dict[str, Array]

_PILOTS_PER_STEP = 48


class TrainingSet:
    """Examples as arrays over pilots, and arrays over the cases of one pilot after another.

    The features are scaled to their ranges in these examples, or else as `scaled_like` takes them.
    """

    def __init__(self, examples: Sequence[Example], scaled_like: Ensemble | None = None) -> None:
        case_features = _joined([each.features.of_cases for each in examples], np.concatenate)
        test_features = _joined([each.features.of_test for each in examples], np.stack)
        if scaled_like is None:
            self.case_inputs = _inputs_with_ranges(case_features)
            self.test_inputs = _inputs_with_ranges(test_features)
        else:
            self.case_inputs = scaled_like.case_inputs
            self.test_inputs = scaled_like.test_inputs

        self.cases = _joined([each.of_cases for each in examples], np.concatenate)
        self.cases["case_inputs"] = self.case_inputs.bind(case_features)
        self.pilots = _joined([each.of_pilot for each in examples], np.stack)
        self.pilots["test_inputs"] = self.test_inputs.bind(test_features)
        counts = np.array([len(next(iter(each.of_cases.values()))) for each in examples])
        self.pilots["case_count"] = counts
        self.pilots["first_case"] = np.cumsum(counts) - counts

    def __len__(self) -> int:
        return len(self.pilots["case_count"])

    def even_sample(self, cases: int) -> Batch:
        """Every pilot, with so many evenly spaced cases."""
        rows = np.arange(len(self))
        return _batch(self.pilots, self.cases, rows, np.full((len(rows), cases), 0.5))


def _joined(parts: Sequence[Array], join: Callable[[list[Array]], Array]) -> Batch:
    return {name: join([part[name] for part in parts]) for name in parts[0]}


def _inputs_with_ranges(features: Batch) -> NetworkInputs:
    """Each feature's range, without its outliers, and widened so that it is never empty."""
    inputs = NetworkInputs(list(features), low=[], high=[])
    for values in features.values():
        sample = values[:: len(values) // 200_000 + 1]
        low, high = np.quantile(sample, [0.002, 0.998]).tolist()
        inputs.low.append(round(low - 1e-3, 3))
        inputs.high.append(round(high + 1e-3, 3))
    return inputs


def _batch(pilots: Batch, cases: Batch, rows: Array, offsets: Array) -> Batch:
    """The pilots in `rows`, with a stratified sample of their cases.

    `offsets` is over (rows, strata), and says how far into each stratum its case lies.
    """
    batch = {name: values[rows] for name, values in pilots.items()}
    strata = offsets.shape[1]
    count = batch["case_count"][:, None]
    within_pilot = ((np.arange(strata) + offsets) / strata * count).astype(int)
    chosen = batch["first_case"][:, None] + within_pilot.clip(max=count - 1)
    return batch | {name: values[chosen] for name, values in cases.items()}


def mean_outputs(networks: Sequence[Network], batch: Batch) -> Array:
    """The mean of the networks, over (outputs, pilots, cases)."""
    outputs = [each.outputs(batch["case_inputs"], batch["test_inputs"]) for each in networks]
    return np.moveaxis(np.mean(outputs, axis=0), -1, 0)


def fit_ensemble(
    training_set: TrainingSet, loss: Callable[..., Array], recipe: EnsembleRecipe
) -> Ensemble:
    """Each network minimises `loss(batch, *outputs)` with AdamW, from a start of its own."""
    case_names = training_set.case_inputs.names
    test_names = training_set.test_inputs.names
    schedule = optax.warmup_cosine_decay_schedule(0, 6e-3, recipe.steps // 30, recipe.steps)
    optimiser = optax.chain(optax.clip_by_global_norm(3), optax.adamw(schedule, weight_decay=0.1))

    def without_unused(network: Network) -> Network:
        return network._replace(
            case_input=network.case_input * _used_rows(case_names, recipe.features),
            test_input=network.test_input * _used_rows(test_names, recipe.features),
        )

    def batch_loss(network, batch):
        outputs = without_unused(network).outputs(batch["case_inputs"], batch["test_inputs"])
        return loss(batch, *jnp.moveaxis(outputs, -1, 0))

    def step(pilots, cases, state, draws):
        network, moments = state
        batch = _batch(pilots, cases, draws["rows"], draws["offsets"])
        batch["test_inputs"] += recipe.input_noise * draws["noise"]
        change, moments = optimiser.update(jax.grad(batch_loss)(network, batch), moments, network)
        return (optax.apply_updates(network, change), moments), None

    @jax.jit
    def all_steps(pilots, cases, network, draws):
        start = (network, optimiser.init(network))
        (network, _), _ = jax.lax.scan(partial(step, pilots, cases), start, draws)
        return network

    pilots = jax.device_put(training_set.pilots)
    cases = jax.device_put(training_set.cases)
    shape = (recipe.steps, _PILOTS_PER_STEP)
    networks = []
    for seed in range(recipe.networks):
        rng = np.random.default_rng(seed)
        start = _random_network(rng, len(case_names), len(test_names), recipe.outputs)
        draws = {
            "rows": rng.integers(len(training_set), size=shape),
            "offsets": rng.random((*shape, recipe.cases), "f4"),
            "noise": rng.standard_normal((*shape, len(test_names)), "f4"),
        }
        layers = all_steps(pilots, cases, start, draws)
        network = without_unused(Network(*(np.array(layer, float) for layer in layers)))
        networks.append(Network(*(layer.round(3) + 0 for layer in network)))  # + 0 mends -0.0
    return Ensemble(training_set.case_inputs, training_set.test_inputs, networks)


def _used_rows(names: Sequence[str], patterns: Sequence[str]) -> Array:
    """A column that marks the rows of an input layer whose features match, and its biases."""
    is_used = [any(fnmatch(name, pattern) for pattern in patterns) for name in names]
    return np.array([*is_used, True])[:, None]


def _random_network(
    rng: np.random.Generator, case_inputs: int, test_inputs: int, outputs: int
) -> Network:
    def layer(inputs: int, outputs: int) -> Array:
        return rng.normal(0, 0.7 / inputs**0.5, (inputs + 1, outputs))

    return Network(
        test_input=layer(test_inputs, 32),
        test_hidden=layer(32, 32),
        case_input=layer(case_inputs, 32),
        hidden=layer(32, 24),
        output=layer(24, outputs) * 0.1,  # so that it starts with hardly any correction
    )
