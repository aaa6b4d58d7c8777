"""Uneven sequences: the share of padding, and the memory of one epoch over a store on disk.

`python -m benchmarks.sequences 300` makes the larger store 300 MB instead of 3,000.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import optax
from flax import nnx

from benchmarks.timing import memory_growth
from dataloader_nb import DataLoader, TrainState, fit
from dataloader_nb.compilations import record_compilations
from dataloader_nb.examples.sequences import Recurrent, squared_loss
from dataloader_nb.sources import RaggedSource, SequenceStore, SequenceWriter
from dataloader_nb.transforms import BatchTransform

LANES, STEPS, INPUTS, TARGETS, HIDDEN = 32, 64, 120, 8, 16


def draw_length(rng):
    return int(np.clip(rng.lognormal(5, 1), 10, 2000))


def padding():
    rng = np.random.default_rng(0)
    sequences = [np.zeros(draw_length(rng), bool) for _ in range(2000)]
    print("\n## Padding, for 2,000 log-normal lengths from 10 to 2,000\n")
    for name, options in {"packed": {"steps": STEPS}, "padded": {"packed": False}}.items():
        loader = DataLoader([RaggedSource(sequences, **options), BatchTransform(LANES)])
        masks = np.stack([batch["mask"] for batch in loader])
        assert masks.sum() == sum(map(len, sequences))
        print(f"- {name}: {1 - masks.mean():.1%}, in {len(masks)} batches of {masks.shape[1:]}")


def write_store(folder, megabytes):
    rng, left = np.random.default_rng(0), 1e6 * megabytes
    with SequenceWriter(folder, targets_per="step") as writer:
        while left > 0:
            inputs = rng.random((draw_length(rng), INPUTS), np.float32)
            targets = (inputs[:, :TARGETS] + np.roll(inputs[:, :TARGETS], 1, axis=0)) / 2
            writer.append(inputs, targets)
            left -= inputs.nbytes + targets.nbytes


def one_epoch(folder):
    """Open the store and train a GRU on it for an epoch. This runs in a process of its own."""
    scales = (np.repeat([[0.5], [0.25]], size, axis=1) for size in (INPUTS, TARGETS))
    state = TrainState.create(Recurrent(*scales, HIDDEN, nnx.Rngs(0)), optax.adam(3e-3))
    results, before_epoch = {}, {}

    def run():
        store = SequenceStore(folder)
        loader = DataLoader([RaggedSource(store, steps=STEPS), BatchTransform(LANES)])
        with record_compilations() as compiled:
            source = loader.pipeline.source
            read = source.one_batch

            def counting(schedule, words, epoch, step):
                # The reader is about 12 batches ahead, so by now the first few have been run.
                if step == 16:
                    before_epoch.update(compiled=len(compiled), began=time.perf_counter())
                batch, mask = read(schedule, words, epoch, step)
                results["steps"] = results.get("steps", 0) + int(mask.sum())
                return batch, mask

            source.one_batch = counting
            carry = np.zeros(HIDDEN, np.float32)
            trained, history = fit(state, loader, squared_loss, carry=carry, progress=False)
        assert results["steps"] == len(store.inputs) and trained.step == len(loader)
        assert np.isfinite(history["loss"][0])
        results["sequences"] = len(store)
        results["late"] = len(compiled) - before_epoch["compiled"]
        results["seconds"] = time.perf_counter() - before_epoch["began"]

    growth = memory_growth(run)
    print(json.dumps(results | {"growth": growth}))


def memory(megabytes):
    print(f"\n## One epoch of a GRU over a store, in {LANES} lanes of {STEPS} steps\n")
    print("| Store, MB | Sequences | Own memory grew, MB | Late compilations | Seconds |")
    print("|--:|--:|--:|--:|--:|", flush=True)
    for size in (megabytes // 10, megabytes):
        with tempfile.TemporaryDirectory() as folder:
            write_store(folder, size)
            command = [sys.executable, "-m", "benchmarks.sequences", "--epoch", folder]
            found = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))
        cells = f"{found['growth'] / 1e6:.0f} | {found['late']} | {found['seconds']:.1f}"
        print(f"| {size:,} | {found['sequences']:,} | {cells} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--epoch"]:
        one_epoch(sys.argv[2])
    else:
        padding()
        memory(int(sys.argv[1]) if sys.argv[1:] else 3000)
