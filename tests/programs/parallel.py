"""One run on any number of devices and processes. Prints what the tests compare, as JSON."""

import json
import os
import signal

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from programs.processes import set_up

from dataloader_nb import DataLoader, TrainingInterrupted, TrainState, evaluate, fit
from dataloader_nb.compilations import record_compilations
from dataloader_nb.sources import ArraySource, DiskSource
from dataloader_nb.transforms import BatchTransform, DevicePutTransform, RandomMapTransform

ROWS, BATCH = 1003, 64
X = np.random.default_rng(0).normal(size=(ROWS, 4)).astype(np.float32)
DATA = {"x": X, "y": np.sin(X).sum(axis=1), "id": np.arange(ROWS)}


class Network(nnx.Module):
    def __init__(self, rngs):
        self.first, self.last = nnx.Linear(4, 16, rngs=rngs), nnx.Linear(16, 1, rngs=rngs)
        self.norm, self.dropout = nnx.BatchNorm(16, rngs=rngs), nnx.Dropout(0.1, rngs=rngs)

    def __call__(self, x, mask):
        hidden = self.norm(self.first(x), mask=mask[:, None])
        return self.last(self.dropout(jnp.tanh(hidden)))[:, 0]


def loss_fn(model, batch, mask):
    return (model(batch["x"], mask) - batch["y"]) ** 2, {"id": batch["id"]}


def jitter(row, key):
    return {**row, "x": row["x"] + 0.01 * jax.random.normal(key, (4,))}


def make_loader(source, sharding):
    stages = RandomMapTransform(jitter), BatchTransform(BATCH), DevicePutTransform(sharding)
    return DataLoader([source, *stages])


def train(sharding, epochs, source=None, **options):
    loader = make_loader(source or ArraySource(DATA), sharding)
    state = TrainState.create(Network(nnx.Rngs(0)), optax.sgd(0.02, momentum=0.9))
    state, history = fit(state, loader, loss_fn, epochs, key=0, eval_loader=loader, **options)
    return state, dict(history)


def count_rows(counts, batch, mask):
    return counts.at[batch["id"]].add(mask), None


def survey(sharding, folder):
    report, read, compilations = {}, [], []

    def read_row(row):
        read.append(row)
        return jax.tree.map(lambda column: column[row], DATA)

    with record_compilations() as compiled:
        note = lambda metrics: compilations.append(len(compiled))  # noqa: E731
        state, report["history"] = train(sharding, 3, on_epoch=note, checkpoint_dir=folder)
    report["compilations"] = compilations
    disk = make_loader(DiskSource(ROWS, read_row), sharding)
    report["evaluate"] = evaluate(state, disk, loss_fn)
    report["read"] = list(read)

    loader = make_loader(ArraySource(DATA), sharding)
    batch, middle, _ = loader.next(loader.init_state(0))
    report["shards"] = [shard.data.shape for shard in batch["x"].addressable_shards]
    counts = loader.scan_epoch(loader.init_state(0), np.zeros(ROWS, np.int32), count_rows)[1]
    report["counts"] = sorted(set(np.asarray(counts).tolist()))
    report["iterate"] = sum(int(mask.sum()) for _, mask in loader.iterate(middle))
    report["for"] = sum(int(b["mask"].sum()) if "mask" in b else len(b["id"]) for b in loader)
    try:
        DataLoader([ArraySource(DATA), BatchTransform(50), DevicePutTransform(sharding)])
    except ValueError as error:
        report["indivisible"] = str(error)

    def interrupt_the_last_process(row):
        read.append(row)
        if jax.process_index() == jax.process_count() - 1 and len(read) == 1500:
            os.kill(os.getpid(), signal.SIGINT)
        return jax.tree.map(lambda column: column[row], DATA)

    try:
        train(sharding, 99, DiskSource(ROWS, interrupt_the_last_process), progress=False)
    except TrainingInterrupted as stop:
        report["interrupted at"] = int(stop.state.step)
    return report


if __name__ == "__main__":
    folder = set_up()
    mesh = jax.make_mesh((jax.device_count(),), ("data",))
    print(json.dumps(survey(jax.NamedSharding(mesh, jax.P("data")), folder)))
