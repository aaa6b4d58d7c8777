"""Streaming into `fit`: how well reading overlaps computing, and memory over a 4 GB file."""

import tempfile
import time
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.timing import memory_growth, race, ratio
from dataloader_nb import ArrayDataset, DataLoader, TrainState, fit
from dataloader_nb.sources import DiskSource
from dataloader_nb.transforms import BatchTransform


def autoencoder(weights, x):
    return jnp.tanh(x @ weights[0]) @ weights[1]


def losses(model, batch, mask):
    return jnp.mean((model(batch[0]) - batch[0]) ** 2, axis=1)


def epoch_of(loader, features, width):
    rng = np.random.default_rng(0)
    weights = [0.01 * rng.normal(size=shape) for shape in ((features, width), (width, features))]
    state = TrainState.create(autoencoder, optax.adam(1e-3), weights)
    return lambda: fit(state, loader, losses, progress=False)[0].params


def overlap(steps=100, batch=32, features=1024):
    rows = np.random.default_rng(0).normal(size=(steps * batch, features)).astype(np.float32)
    computing = epoch_of(DataLoader(ArrayDataset(rows), batch_size=batch), features, 1024)
    step_time = min(race("Calibration", {"computing": computing}, rounds=2)["computing"]) / steps

    def read(row):
        if row % batch == 0:
            time.sleep(step_time)
        return (rows[row],)

    slow = DataLoader([DiskSource(len(rows), read, ordering="sequential"), BatchTransform(batch)])
    runs = {
        "computing alone": computing,
        "reading alone": lambda: sum(1 for _ in slow),
        "fit": epoch_of(slow, features, 1024),
    }
    seconds = race("Reads that sleep as long as the steps compute", runs, rounds=15)
    seconds["the longer"] = np.maximum(seconds["computing alone"], seconds["reading alone"])
    ratio(seconds, "fit", "the longer")
    np.testing.assert_allclose(runs["fit"]()[0], computing()[0], atol=1e-4)


def memory(rows=1_000_000, features=1000):
    with tempfile.TemporaryDirectory() as folder:
        path, rng = Path(folder, "rows.npy"), np.random.default_rng(0)
        file = np.lib.format.open_memmap(path, "w+", np.float32, (rows, features))
        for start in range(0, rows, 10_000):
            file[start : start + 10_000] = rng.random((10_000, features), np.float32)
        file.flush()

        def run():
            dataset = ArrayDataset(np.load(path, mmap_mode="r"))
            epoch_of(DataLoader(dataset, batch_size=256, shuffle=True), features, 8)()

        print(f"\n## One shuffled epoch over a memory-mapped file of {file.nbytes / 1e9:.0f} GB\n")
        print(f"- the process's own memory grew by {memory_growth(run) / 1e6:.0f} MB")


if __name__ == "__main__":
    memory()  # First, so that it cannot reuse memory that the other has freed.
    overlap()
