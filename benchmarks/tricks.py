"""What each speed-up that makes the code harder to read gains: the same run, with and without."""

from unittest import mock

import numpy as np

from benchmarks import jobs
from benchmarks.contestants import our_scan
from benchmarks.timing import full_mnist, race, ratio
from dataloader_nb.examples import sde


def compiled_both_ways(title, target, plain, job, augment, rounds):
    mnist = full_mnist()
    data = {"image": np.array(mnist["image"]), "tag": mnist["label"]}
    with mock.patch(target, plain):
        without = our_scan(data, job, augment)
        without()
    runs = {"with": our_scan(data, job, augment), "without": without}
    ratio(race(f"{title}: {type(job).__name__}", runs, rounds), "without", "with")


def several_epochs():
    def train():
        return sde.train(1000, progress=False)[0].params

    one_by_one = mock.patch("dataloader_nb.train.loop.can_run_ahead", lambda *_: False)(train)
    runs = {"with": train, "without": one_by_one}
    ratio(race("Several epochs to a call: the SDE regression", runs, rounds=5), "without", "with")


if __name__ == "__main__":
    pages = "Large pages", "dataloader_nb.sources.array.in_large_pages", lambda array: array
    kernels = "Unfused crop and flip", "dataloader_nb.transforms.images._unfused"
    for job, rounds in (jobs.Checksum(), 101), (jobs.Training(), 11):
        compiled_both_ways(*pages, job, False, rounds)
        compiled_both_ways(*kernels, lambda fn, *arrays: fn(*arrays), job, True, rounds)
    several_epochs()
