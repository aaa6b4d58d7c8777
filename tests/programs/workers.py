"""Reads files through worker processes. A spawned worker must be able to import its dataset."""

import mmap
import sys
from pathlib import Path

import h5py
import numpy as np
import psutil
import torch
import zarr

from dataloader_nb import DataLoader

VALUES = np.arange(40.0).reshape(10, 4)


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


class Stream(torch.utils.data.IterableDataset):
    def __init__(self, array):
        self.array, self.started = array, False

    def start(self, worker):
        self.started = True

    def __iter__(self):
        for row in self.array:
            yield torch.tensor(row, dtype=torch.bfloat16), is_mapped(self.array) and self.started


class Probe:
    """As a `worker_init_fn`, fails unless the worker has this file mapped."""

    def __init__(self, path):
        self.path = str(path.resolve())

    def __call__(self, worker):
        assert self.path in [region.path for region in psutil.Process().memory_maps()]


def main(folder):
    np.save(folder / "x.npy", np.r_[VALUES[:3], VALUES])
    mapped = np.load(folder / "x.npy", mmap_mode="r")[3:]
    with h5py.File(folder / "x.h5", "w") as file:
        data = {
            "mapped": mapped,
            "hdf5": file.create_dataset("x", data=VALUES),
            "zarr": zarr.create_array(folder / "x.zarr", data=VALUES),
        }
        for context in "spawn", "fork":
            options = {"multiprocessing_context": context, "num_workers": 1, "timeout": 240}
            probe = Probe(folder / "x.npy")
            [batch] = DataLoader(data, "pytorch", 10, worker_init_fn=probe, **options)
            np.testing.assert_equal(batch, dict.fromkeys(data, VALUES))

    stream, options = Stream(mapped), options | {"multiprocessing_context": "spawn"}
    [(rows, fine)] = DataLoader(stream, "pytorch", 10, worker_init_fn=stream.start, **options)
    assert rows.tolist() == VALUES.tolist() and fine.all()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
