"""`fit` by steps, and with a step of one's own, against a hand-written scan."""

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks import training as dense
from benchmarks.timing import full_mnist, race, ratio
from dataloader_nb import DataLoader, TrainState, fit, training
from dataloader_nb.compilations import record_compilations

STEPS, EVERY, KEY = 2000, 250, dense.KEY


def contestants(data):
    loader = DataLoader(data, batch_size=dense.BATCH, shuffle=True)
    weights, step = dense.random_weights(*dense.SHAPES["mlp"]), dense.by_hand(dense.mlp)
    state = TrainState.create(dense.mlp, dense.OPTIMIZER, weights)
    start = weights, dense.OPTIMIZER.init(weights)

    # The scan is given its rows, so that it pays for no shuffle.
    numbers = DataLoader(np.arange(len(data["label"])), batch_size=dense.BATCH, shuffle=True)
    steps = zip(*numbers.iterate(numbers.init_state(KEY), steps=STEPS), strict=True)
    rows, masks = (jnp.asarray(np.stack(part)) for part in steps)
    on_device = jax.device_put(data)

    @jax.jit
    def scan(carry, data, rows, masks):
        def body(carry, inputs):
            return step(carry, jax.tree.map(lambda column: column[inputs[0]], data), inputs[1])

        return jax.lax.scan(body, carry, (rows, masks))

    options = {"steps": STEPS, "every": EVERY, "key": KEY, "progress": False}
    for arguments, more in (
        ((state, loader, dense.losses), {}),
        ((start, loader), {"step_fn": step}),
    ):
        with record_compilations() as compiled:
            counts = [len(compiled) for _ in training(*arguments, **more, **options)]
        print(f"- compilations after the first report: {counts[-1] - counts[0]}")
    return {
        "hand-written scan": lambda: scan(start, on_device, rows, masks)[0][0],
        "steps=": lambda: fit(state, loader, dense.losses, **options)[0].params,
        "step_fn=": lambda: fit(start, loader, step_fn=step, **options)[0][0],
    }


if __name__ == "__main__":
    runs = contestants(data := full_mnist())
    seconds = race(f"{STEPS:,} steps of a 784-128-10 network, a report every {EVERY}", runs, 41)
    for name in "steps=", "step_fn=":
        ratio(seconds, name, "hand-written scan")
    dense.check_equally_trained(dense.mlp, runs, data)
