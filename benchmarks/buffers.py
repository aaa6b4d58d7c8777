"""A replay buffer in a scan: a small one against a large one, and against Flashbax's."""

import flashbax
import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import race, ratio
from dataloader_nb import DataLoader
from dataloader_nb.sources import ArraySource
from dataloader_nb.transforms import BatchTransform, BufferTransform

# Each step adds BATCH rows, draws BATCH, and sums them. An epoch fills the large buffer twice,
# and includes the one copy that leaves the caller's state intact.
STEPS, BATCH, FEATURES = 64_000, 32, 8
ROWS = jnp.asarray(np.random.default_rng(0).random((STEPS * BATCH, FEATURES), np.float32))


def add_up(total, batch, mask):
    return total + batch.sum(), None


def ours(capacity):
    buffer = BufferTransform(capacity, prefill=BATCH, mode="shuffled")
    loader = DataLoader([ArraySource(ROWS, "sequential"), buffer, BatchTransform(BATCH)])
    state = loader.init_state(0)
    return lambda: loader.scan_epoch(state, jnp.float32(0), add_up)[1]


def theirs(capacity):
    buffer = flashbax.make_item_buffer(capacity, BATCH, BATCH, add_batches=True)

    @jax.jit
    def epoch(state, rows):
        def step(carry, inputs):
            state = buffer.add(carry[0], inputs[0])
            return (state, carry[1] + buffer.sample(state, inputs[1]).experience.sum()), None

        inputs = rows.reshape(STEPS, BATCH, FEATURES), jax.random.split(jax.random.key(0), STEPS)
        return jax.lax.scan(step, (state, 0.0), inputs)[0]

    state = buffer.init(ROWS[0])
    return lambda: epoch(state, ROWS)[1]


def main():
    runs = {
        f"{name}, {capacity:,} rows": make(capacity)
        for name, make in (("ours", ours), ("Flashbax", theirs))
        for capacity in (1000, 1_000_000)
    }
    seconds = race(f"{STEPS:,} steps that add {BATCH} rows and draw {BATCH}", runs, rounds=5)
    ratio(seconds, "ours, 1,000,000 rows", "ours, 1,000 rows")
    for size in ("1,000 rows", "1,000,000 rows"):
        ratio(seconds, f"ours, {size}", f"Flashbax, {size}")
    np.testing.assert_allclose([run() for run in runs.values()], ROWS.sum(), rtol=0.01)


if __name__ == "__main__":
    main()
