"""Today's package against the release's, in turn: `python -m benchmarks.release [word ...]`.

Each piece of work is one whose time stands in a ratio of docs/performance.md. The words choose some
of them. Both versions run it in processes of their own, started afresh several times, since a
process keeps its luck with the layout of memory.
"""

import compileall
import io
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import jax
import numpy as np

from benchmarks import contestants, jobs, rows, streaming, training
from benchmarks.timing import full_mnist, ratio
from dataloader_nb import DataLoader
from dataloader_nb.examples import sde

RELEASE, ROOT = "5bb5ec0", Path(__file__).parents[1]
STARTS, SECONDS = 6, 2  # For each start, rounds go on for about this long.


def loading(contestant, job, augment=False):
    mnist = full_mnist()
    data = {"image": np.array(mnist["image"]), "tag": mnist["label"]}
    return contestant(data, job(), augment)


def many_rows(run):
    loader = DataLoader(np.ones((30_000_000, 4), np.float32), batch_size=128, shuffle=True)
    return rows.contestant(loader, run)


def network(name, way):
    data = jax.tree.map(lambda column: column[: 60_000 if name == "mlp" else 12_800], full_mnist())
    loader = DataLoader(data, batch_size=training.BATCH, shuffle=True)
    weights = training.random_weights(*training.SHAPES[name])
    return training.contestants(getattr(training, name), weights, loader)[way]


def buffer():
    from benchmarks import buffers

    return buffers.ours(1_000_000)


def mapped_file():
    data = np.memmap(tempfile.TemporaryFile(), np.float32, "w+", shape=(100_000, 256))  # noqa: SIM115
    data[:] = 1
    return streaming.epoch_of(DataLoader((data,), batch_size=128, shuffle=True), 256, 8)


SPEEDS = {
    "for": contestants.our_for,
    "iterate": contestants.our_iterate,
    "scan_epoch": contestants.our_scan,
}
WORK = {
    **{f"loading, {k}": partial(loading, v, jobs.Checksum) for k, v in SPEEDS.items()},
    **{f"crop and flip, {k}": partial(loading, v, jobs.Checksum, True) for k, v in SPEEDS.items()},
    **{f"with training, {k}": partial(loading, v, jobs.Training) for k, v in SPEEDS.items()},
    "30 million rows, next": partial(many_rows, rows.by_next),
    "30 million rows, iterate": partial(many_rows, rows.by_iterate),
    "dense network, fit": partial(network, "mlp", "fit"),
    "convolutions, fit": partial(network, "cnn", "fit"),
    "convolutions, scan_epoch": partial(network, "cnn", "scan_epoch"),
    "SDE regression, fit": lambda: lambda: sde.train(1000, progress=False)[0].params,
    "mapped file, fit": mapped_file,
    "buffer, scan_epoch": buffer,
}


def serve(name):
    """Run the work once for each line of input, and answer with the seconds."""
    run = WORK[name]()
    for _ in sys.stdin:
        began = time.perf_counter()
        jax.block_until_ready(run())
        print(time.perf_counter() - began, flush=True)


def start(folder, name):
    program = (
        f"import sys; sys.path.insert(0, {str(folder)!r}); import dataloader_nb; "
        f"assert dataloader_nb.__file__.startswith({str(folder)!r}); "
        f"from benchmarks.release import serve; serve({name!r})"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, text=True, **pipes)


def seconds_of(process):
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def compare(name, folders):
    seconds = {version: [] for version in folders}
    for turn in range(STARTS):
        # Whichever starts first can be a tenth slower, even against itself, so they take turns.
        versions = reversed(folders) if turn % 2 else folders
        with ExitStack() as stack:
            running = [(v, stack.enter_context(start(folders[v], name))) for v in versions]
            for _, process in running:
                seconds_of(process)  # It compiles.
            until = time.perf_counter() + SECONDS
            while time.perf_counter() < until:
                for version, process in running + running[::-1]:
                    seconds[version].append(seconds_of(process))
    ratio({name: seconds["today"], "the release": seconds["release"]}, name, "the release")


if __name__ == "__main__":
    archive = subprocess.check_output(["git", "archive", RELEASE, "dataloader_nb"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        compileall.compile_dir(folder, quiet=1)
        print("\n## Today's time / the release's\n")
        for name in WORK:
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                compare(name, {"today": ROOT, "release": folder})
