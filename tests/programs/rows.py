"""Each way of choosing rows, over each kind of dataset. As a program, it trains on them all."""

import itertools
import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from programs.processes import set_up

from dataloader_nb import ConcatDataset, DataLoader, Subset, TrainState, fit, random_split
from dataloader_nb.samplers import WeightedSampler, balanced
from dataloader_nb.sources import MixSource, ResampledSource, as_source
from dataloader_nb.transforms import BatchTransform, DevicePutTransform

ROWS = np.arange(20, dtype=np.float32)
LABELS = ROWS >= 16
CHOSEN = [3, 3, 19, 0, 7, 12, 5, 8, 11, 2, 16]
WEIGHTS = np.arange(20) % 3


def mapped(folder):
    np.save(path := Path(folder, f"{jax.process_index()}.npy"), ROWS)
    return np.load(path, mmap_mode="r")


DATASETS = {"arrays": lambda folder: ROWS, "mapped": mapped, "python": lambda folder: list(ROWS)}

# A source, from the dataset of all rows.
CHOICES = {
    "subset": lambda data: as_source(Subset(data, CHOSEN)),
    "joined": lambda data: as_source(ConcatDataset([Subset(data, CHOSEN), ROWS[:3]])),
    "split": lambda data: as_source(random_split(data, [0.75, 0.25], 0, stratify=LABELS)[0]),
    "weighted": lambda data: as_source(data, WeightedSampler(WEIGHTS, 19)),
    "balanced": lambda data: as_source(data, balanced(LABELS, 10)),
    "listed": lambda data: as_source(data, CHOSEN),
    "mixed": lambda data: MixSource([Subset(data, range(16)), ROWS[16:]], [2, 1], length=18),
}


def loader_of(choice, dataset, *stages):
    return DataLoader([CHOICES[choice](dataset), BatchTransform(4), *stages], generator=5)


def train(loader, epochs, **options):
    state = TrainState.create(jnp.multiply, optax.sgd(0.001), params=0.0)
    state, _ = fit(
        state, loader, lambda m, x, mask: (m(x) - x) ** 2, epochs, progress=False, **options
    )
    return float(state.params)


def train_a_zip(dataset, *stages):
    """Beside the dataset go points that depend on the model."""

    def draw(key, model):
        return model(jax.random.uniform(key, (6,)))

    def loss_fn(model, batch, mask):
        return {name: (model(x) - x) ** 2 for name, x in batch.items()}

    drawn = DataLoader([ResampledSource(draw, adaptive=True), BatchTransform(2), *stages])
    loader = DataLoader.zip({"rows": loader_of("subset", dataset, *stages), "drawn": drawn})
    state = TrainState.create(jnp.multiply, optax.sgd(0.001), params=0.0)
    return fit(state, loader, loss_fn, 3, progress=False)[1]


if __name__ == "__main__":
    folder = Path(set_up()).parent
    sharding = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "rows"), jax.P("rows"))
    datasets, found = {kind: make(folder) for kind, make in DATASETS.items()}, {}
    for choice, kind in itertools.product(CHOICES, datasets):
        loader = loader_of(choice, datasets[kind], DevicePutTransform(sharding))
        found[f"{choice} {kind}"] = train(loader, 3)
    for kind, dataset in datasets.items():
        found[f"zip {kind}"] = train_a_zip(dataset, DevicePutTransform(sharding))
    print(json.dumps(found))
