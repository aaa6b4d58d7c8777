"""What the checks for wrong results and lost work cost: the SDE regression, with and without."""

from contextlib import ExitStack, nullcontext
from unittest import mock

import jax

from benchmarks.timing import race, ratio
from dataloader_nb.examples import sde
from dataloader_nb.train import loop, run


def train():
    return sde.train(1000, progress=False)[0].params


def unchecked():
    """`train` with no look at the weights or for changed variables, and no signal held back."""
    steps = jax.jit(run.train_steps.fn, **run.train_steps.options)

    def without():
        with ExitStack() as stack:
            for module, name, plain in [
                (run, "train_steps", steps),
                (run, "count_not_finite", lambda state: 0),
                (loop, "train_steps", steps),
                (loop, "defer_interrupt", nullcontext),
                (loop, "_what_went_wrong", lambda *_: None),
            ]:
                stack.enter_context(mock.patch.object(module, name, plain))
            return train()

    return without


if __name__ == "__main__":
    runs = {"with": train, "without": unchecked()}
    ratio(
        race("The checks: 1,000 epochs of the SDE regression", runs, rounds=21), "with", "without"
    )
