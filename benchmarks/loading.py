"""One shuffled epoch of MNIST with no training, against peers and against a bare NumPy gather."""

import jax_dataloader
import numpy as np

from benchmarks.timing import full_mnist, race, ratio
from dataloader_nb import ArrayDataset, DataLoader

BATCH = 128


def labels_of(batches):
    return np.concatenate([labels for _, labels in batches])


def plain_loops(images, labels):
    order = np.random.default_rng(0).permutation(len(labels))
    cuts = np.split(order, range(BATCH, len(order), BATCH))
    ours = DataLoader(ArrayDataset(images, labels), "jax", BATCH, shuffle=True)
    dataset = jax_dataloader.ArrayDataset(images, labels)
    theirs = jax_dataloader.DataLoader(dataset, "jax", BATCH, shuffle=True)
    runs = {
        "for": lambda: labels_of(ours),
        "jax-dataloader": lambda: labels_of(theirs),
        "NumPy's take": lambda: labels_of((images.take(c, 0), labels.take(c)) for c in cuts),
    }
    seconds = race("A `for` pass over 60,000 images", runs, rounds=21)
    ratio(seconds, "jax-dataloader", "for")
    ratio(seconds, "for", "NumPy's take")
    for run in runs.values():
        np.testing.assert_array_equal(np.sort(run()), np.sort(labels))


def size_of_the_data(steps=500):
    def some_steps(rows):
        loader = DataLoader(np.ones((rows, 4), np.float32), batch_size=BATCH, shuffle=True)
        state = loader.init_state(0)
        return lambda: [batch for batch, _ in loader.iterate(state, steps=steps)][-1]

    runs = {f"{rows:,} rows": some_steps(rows) for rows in (10_000, 10_000_000)}
    ratio(race(f"{steps} shuffled batches from `iterate`", runs), *reversed(runs))


if __name__ == "__main__":
    plain_loops(*full_mnist().values())
    size_of_the_data()
