"""The regression of lesson 6, on a new path in each epoch: `fit` against loops written by hand."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.timing import race, ratio
from dataloader_nb.examples.sde import ADAM, draw_epoch, epoch_keys, init_mlp, mlp, train

EPOCHS = 1000
keys, params = epoch_keys(0, EPOCHS), init_mlp(jax.random.key(0))
start = params, ADAM.init(params)
losses = {}


@jax.jit
def step(carry, batch):
    (params, moments), (x, y) = carry, batch
    loss, grads = jax.value_and_grad(lambda p: jnp.mean((mlp(p, x) - y) ** 2))(params)
    updates, moments = ADAM.update(grads, moments)
    return (optax.apply_updates(params, updates), moments), loss


@jax.jit
def draw_batches(key):
    x, y = draw_epoch(key)
    return x.reshape(-1, 32, 1), y.reshape(-1, 32)


def call_per_step():
    # As fast as such a loop gets: no loader, and the losses are fetched once for each epoch.
    carry, means = start, []
    for key in keys:
        epoch = []
        for batch in zip(*jax.device_get(draw_batches(key)), strict=True):
            carry, loss = step(carry, batch)
            epoch.append(loss)
        means.append(np.mean(epoch))
    return means


@jax.jit
def scan_run(carry, keys):
    def epoch(carry, key):
        carry, steps = jax.lax.scan(step, carry, draw_batches(key))
        return carry, steps.mean()

    return jax.lax.scan(epoch, carry, keys)[1]


def keeping_losses(name, run):
    return lambda: losses.update({name: np.asarray(run())})


if __name__ == "__main__":
    runs = {
        "one jit call per step": call_per_step,
        "hand-written scan": lambda: scan_run(start, keys),
        "fit": lambda: train(EPOCHS, progress=False)[1]["loss"],
    }
    # The two that are close need many rounds to tell apart.
    pairs = {("fit", "hand-written scan"): 41, ("one jit call per step", "fit"): 3}
    for pair, rounds in pairs.items():
        title = f"{EPOCHS:,} epochs of 100 steps, a new path in each"
        ratio(race(title, {name: keeping_losses(name, runs[name]) for name in pair}, rounds), *pair)
    for name, values in losses.items():
        # Differences in rounding grow with training, so only the early losses can agree closely.
        np.testing.assert_allclose(values[:20], losses["fit"][:20], rtol=1e-2)
        assert len(values) == EPOCHS
        print(f"- {name}, median loss of the last 100 epochs: {np.median(values[-100:]):.1e}")
