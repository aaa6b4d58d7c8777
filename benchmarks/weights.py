"""A weighted epoch against PyTorch's, and what a weighted batch costs late and from many rows."""

import numpy as np
import torch

from benchmarks.rows import STEPS, by_next
from benchmarks.timing import race, ratio
from dataloader_nb import DataLoader
from dataloader_nb.samplers import WeightedSampler

rng = np.random.default_rng(0)


def epoch_of(loader):
    def run():
        assert sum(len(batch[0]) for batch in loader) == 60_000

    return run


def steps_from(rows, step):
    sampler = WeightedSampler(rng.lognormal(size=rows))
    loader = DataLoader(np.ones((rows, 4), np.float32), batch_size=128, sampler=sampler)
    # New rows each time, lest the same few stay in the processor's cache.
    states = (loader.init_state(seed).at(*divmod(step, len(loader))) for seed in range(1000))
    return lambda: by_next(loader, next(states))


if __name__ == "__main__":
    data, weights = rng.random((60_000, 64), np.float32), rng.lognormal(size=60_000)
    theirs = torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(torch.from_numpy(data)),
        batch_size=128,
        sampler=torch.utils.data.WeightedRandomSampler(weights, 60_000),
    )
    loaders = {
        "PyTorch": theirs,
        "weighted": DataLoader((data,), batch_size=128, sampler=WeightedSampler(weights)),
        "shuffled": DataLoader((data,), batch_size=128, shuffle=True),
    }
    runs = {name: epoch_of(loader) for name, loader in loaders.items()}
    seconds = race("An epoch of 60,000 rows of 64 floats, by `for`", runs, rounds=21)
    ratio(seconds, "PyTorch", "weighted")
    ratio(seconds, "weighted", "shuffled")
    runs = {
        "step 1,000,000 of 1e7 rows": steps_from(10**7, 10**6),
        "step 1 of 1e5 rows": steps_from(10**5, 1),
    }
    ratio(race(f"{STEPS} weighted batches from `next`", runs, rounds=21), *runs)
