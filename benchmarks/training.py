"""One epoch of `fit` on MNIST, against a bare scan and against one `jit` call per step."""

import time
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.timing import full_mnist, race, ratio
from dataloader_nb import DataLoader, TrainState, fit
from dataloader_nb.compilations import record_compilations

KEY, BATCH, OPTIMIZER = jax.random.key(0), 128, optax.adam(1e-3)
SHAPES = {
    "mlp": [(784, 128), (128,), (128, 10), (10,)],
    "cnn": [(3, 3, 1, 16), (3, 3, 16, 32), (7 * 7 * 32, 10)],
}


def random_weights(*shapes):
    rng = np.random.default_rng(0)
    return [jnp.asarray(rng.normal(size=s) / np.sqrt(np.prod(s[:-1])), jnp.float32) for s in shapes]


def mlp(weights, images):
    hidden = jax.nn.relu(images.reshape(len(images), -1) @ weights[0] + weights[1])
    return hidden @ weights[2] + weights[3]


def cnn(weights, images):
    for kernel in weights[:2]:
        layout = ("NHWC", "HWIO", "NHWC")
        images = jax.lax.conv_general_dilated(images, kernel, (2, 2), "SAME", None, None, layout)
        images = jax.nn.relu(images)
    return images.reshape(len(images), -1) @ weights[2]


def losses(model, batch, mask):
    logits = model(batch["image"] / 255)
    return optax.softmax_cross_entropy_with_integer_labels(logits, batch["label"])


def by_hand(network):
    """The same step, written without the library."""

    def step(carry, batch, mask):
        def loss(weights):
            return losses(lambda x: network(weights, x), batch, mask).mean(where=mask)

        value, grads = jax.value_and_grad(loss)(carry[0])
        updates, opt_state = OPTIMIZER.update(grads, carry[1])
        return (optax.apply_updates(carry[0], updates), opt_state), value

    return step


def contestants(network, weights, loader):
    state, step = TrainState.create(network, OPTIMIZER, weights), by_hand(network)
    start, position = (weights, OPTIMIZER.init(weights)), loader.init_state(KEY)
    batches = list(loader.iterate(position))
    stacked = jax.tree.map(lambda *parts: jnp.asarray(np.stack(parts)), *batches)
    scan = jax.jit(lambda carry, stacked: jax.lax.scan(lambda c, b: step(c, *b), carry, stacked))
    compiled_step = jax.jit(step)

    def call_per_step():
        carry = start
        for batch, mask in batches:
            carry, _ = compiled_step(carry, batch, mask)
        return carry[0]

    return {
        "fit": lambda: fit(state, loader, losses, key=KEY, progress=False)[0].params,
        "scan_epoch": lambda: loader.scan_epoch(position, start, step)[1][0],
        "bare scan over ready batches": lambda: scan(start, stacked)[0][0],
        "one jit call per ready batch": call_per_step,
    }


def check_equally_trained(network, runs, data):
    sample = jax.tree.map(lambda column: column[:2000], data)
    weights = (run() for run in runs.values())
    final = [losses(jax.tree_util.Partial(network, w), sample, None).mean() for w in weights]
    np.testing.assert_allclose(final, final[0], rtol=0.2)


def copies_alive(shape=(784, 2000), epochs=3):
    """The most copies of the parameters and Adam's two moments seen alive, looking every 2 ms."""
    weights = random_weights(shape, shape[1:], (shape[1], 10), (10,))
    state = TrainState.create(mlp, OPTIMIZER, weights)
    del weights
    data = jax.tree.map(lambda column: column[:12_800], full_mnist())
    loader, most = DataLoader(data, batch_size=BATCH, shuffle=True), 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(fit, state, loader, losses, epochs, progress=False)
        while not running.done():
            most = max(most, sum(array.shape == shape for array in jax.live_arrays()))
            time.sleep(0.002)
        running.result()
    print(f"\n## Copies of the state alive during `fit`, the caller's included: {most / 3:.1f}")


def main():
    copies_alive()
    data = full_mnist()
    loader = DataLoader(data, batch_size=BATCH, shuffle=True)
    weights = random_weights(*SHAPES["mlp"])
    runs = contestants(mlp, weights, loader)
    seconds = race("One epoch, 784-128-10 network, 60,000 images", runs)
    ratio(seconds, "fit", "bare scan over ready batches")
    check_equally_trained(mlp, runs, data)

    counts, state = [], TrainState.create(mlp, optax.adam(2e-3), weights)
    with record_compilations() as compiled:
        note = lambda metrics: counts.append(len(compiled))  # noqa: E731
        fit(state, loader, losses, epochs=5, eval_loader=loader, on_epoch=note, progress=False)
    print(f"- compilations in epochs 2 to 5: {counts[-1] - counts[0]}")

    data = jax.tree.map(lambda column: column[:12_800], data)
    weights = random_weights(*SHAPES["cnn"])
    runs = contestants(cnn, weights, DataLoader(data, batch_size=BATCH, shuffle=True))
    seconds = race("One epoch, two convolutions, 12,800 images", runs, rounds=5)
    for name in ("fit", "scan_epoch", "bare scan over ready batches"):
        ratio(seconds, name, "one jit call per ready batch")
    check_equally_trained(cnn, runs, data)


if __name__ == "__main__":
    main()
