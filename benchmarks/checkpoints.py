"""What checkpoints cost, and whether 50 kills at random moments change any result."""

import contextlib
import itertools
import random
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import optax

from benchmarks import training
from benchmarks.timing import full_mnist, race, ratio
from dataloader_nb import DataLoader, TrainState, fit
from dataloader_nb.examples import sde
from tests.programs import resumable


def cost(title, train):
    def saving():
        with tempfile.TemporaryDirectory() as folder:
            return train(checkpoint_dir=folder)

    seconds = race(title, {"with checkpoints": saving, "without": train}, rounds=2)
    ratio(seconds, "with checkpoints", "without")


def mnist(epochs=90):
    weights = training.random_weights(*training.SHAPES["mlp"])
    state = TrainState.create(training.mlp, optax.adam(1e-4), weights)
    loader = DataLoader(full_mnist(), batch_size=128, shuffle=True)
    arguments = state, loader, training.losses, epochs
    cost(f"{epochs} epochs of MNIST", lambda **kw: fit(*arguments, progress=False, **kw)[0].params)


def regression():
    # The command's 1,000 epochs take only a few seconds, so a longer run of them is timed too.
    for epochs in (1000, 6000):
        cost(
            f"{epochs:,} epochs of the SDE regression",
            lambda epochs=epochs, **kw: sde.train(epochs, progress=False, **kw)[0].params,
        )


def jumping():
    loader = DataLoader(np.zeros(4_000_000, np.uint8), batch_size=2, shuffle=True)
    start = loader.state_dict()

    def resume_at(step):
        for _ in range(50):
            loader.load_state_dict(start | {"step": step})
            batch = next(iter(loader))
        return batch

    runs = {f"step {n:,}": jax.tree_util.Partial(resume_at, n) for n in (1, 1_000_000)}
    ratio(race("50 times, resume a `for` loop and take a batch", runs), *reversed(runs))


def kills(wanted=50):
    rng, killed, in_mid_save, same = random.Random(0), 0, 0, []
    unbroken = {kind: resumable.train(kind) for kind in resumable.KINDS}
    for kind in itertools.cycle(resumable.KINDS):
        with tempfile.TemporaryDirectory() as folder:
            for _ in range(4):
                if killed < wanted and resumable.kill_once(kind, folder, rng):
                    killed += 1
                    in_mid_save += any(Path(folder).glob("checkpoint-*.*"))
            with contextlib.redirect_stdout(None):
                same.append(resumable.train(kind, folder) == unbroken[kind])
        if killed == wanted:
            break
    print(f"\n## {killed} kills, {in_mid_save} of them in mid-save\n")
    print(f"- runs identical to the unbroken one: {sum(same)} of {len(same)}")
    assert all(same)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["mnist", "regression", "jumping", "kills"]:
        globals()[part]()
