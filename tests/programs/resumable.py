"""A small run to be killed and resumed: `python resumable.py KIND FOLDER`. Prints a digest."""

import hashlib
import random
import signal
import subprocess
import sys
import time

import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from dataloader_nb import DataLoader, TrainState, fit
from dataloader_nb.runtime.serialization import named_arrays
from dataloader_nb.sources import ArraySource, DiskSource, RaggedSource
from dataloader_nb.transforms import BatchTransform, BufferTransform

KINDS = ("array", "disk", "packed", "buffer")
EPOCHS = 30


def make_loader(kind):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(103, 3)).astype(np.float32)
    sequences = [rows[:length] for length in rng.integers(2, 30, size=40)]
    stages = {
        "array": [ArraySource(rows)],
        "disk": [DiskSource(len(rows), rows.__getitem__)],
        "packed": [RaggedSource(sequences, steps=8)],
        "buffer": [ArraySource(rows), BufferTransform(50, 8, 1, "shuffled", "reservoir")],
    }
    return DataLoader([*stages[kind], BatchTransform(8)])


def loss_fn(model, batch, mask):
    return (model(batch).sum(axis=-1) - batch[..., 0]) ** 2


def recurrent_loss_fn(model, batch, mask, carry):
    losses = loss_fn(lambda x: model(x + carry[:, None]), batch["inputs"], mask)
    return losses, {}, jnp.tanh(model(batch["inputs"][:, -1]))


def train(kind, folder=None, on_epoch=None, epochs=EPOCHS, every=1):
    """A digest of everything that the run ends with."""
    rngs = nnx.Rngs(0)
    layers = nnx.Linear(3, 3, rngs=rngs), nnx.BatchNorm(3, rngs=rngs), nnx.Dropout(0.2, rngs=rngs)
    state, history = fit(
        TrainState.create(nnx.Sequential(*layers), optax.adam(0.01)),
        make_loader(kind),
        recurrent_loss_fn if kind == "packed" else loss_fn,
        epochs,
        key=0,
        progress=False,
        on_epoch=on_epoch,
        carry=jnp.zeros(3) if kind == "packed" else None,
        checkpoint_dir=folder,
        checkpoint_every=folder and every,
    )
    arrays = named_arrays((state, history.loader_state, dict(history), history.epochs))
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays.values())).hexdigest()


def kill_once(kind, folder, rng: random.Random):
    """Start the run, and kill it within 0.3 s of its first new epoch. False if it had ended."""
    command = [sys.executable, __file__, kind, str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        next((line for line in process.stdout if line.startswith("epoch")), None)
        time.sleep(rng.uniform(0, 0.3))
        process.kill()
    return process.returncode == -signal.SIGKILL


if __name__ == "__main__":
    print(train(*sys.argv[1:], lambda metrics: print("epoch", metrics["epoch"], flush=True)))
