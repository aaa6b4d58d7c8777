"""Whatever ends `fit` early, what was finished can be reached, and goes on exactly."""

import dataclasses
import itertools
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from programs import resumable

from dataloader_nb import (
    CheckpointError,
    DataLoader,
    TrainingDiverged,
    TrainState,
    fit,
    resume_fit,
)
from dataloader_nb.runtime.serialization import named_arrays
from dataloader_nb.sources import DiskSource
from dataloader_nb.train.checkpoints import CheckpointFolder
from dataloader_nb.transforms import BatchTransform, BufferTransform

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and modes")
ROWS = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)
START = TrainState.create(jnp.dot, optax.adam(0.05), np.zeros(3, np.float32))


def loss_fn(model, batch, mask):
    return (model(batch.T) - batch[:, 0]) ** 2


def failing(fn, error, *calls):
    """`fn`, but these calls of it raise."""
    count = itertools.count(1)

    def wrapped(argument):
        if next(count) in calls:
            raise error
        return fn(argument)

    return wrapped


def buffered(read=ROWS.__getitem__):
    stages = DiskSource(20, read), BufferTransform(12, 4, mode="shuffled"), BatchTransform(4)
    return DataLoader(stages)


def train(state=START, epochs=6, **options):
    options = {"loader": buffered(), "eval_loader": buffered()} | options
    return fit(state, loss_fn=loss_fn, epochs=epochs, key=3, progress=False, **options)


def assert_unbroken(state, history):
    expected, whole = train()
    np.testing.assert_equal(named_arrays(state), named_arrays(expected))
    np.testing.assert_equal(named_arrays(history.loader_state), named_arrays(whole.loader_state))
    assert history == whole and history.epochs == whole.epochs


def paste(error):
    """Run the line that the error's message gives, in an empty namespace."""
    text = "\n".join([str(error), *getattr(error, "__notes__", [])])
    names = {}
    exec([line.strip() for line in text.splitlines() if "resume_fit(" in line][-1], names)
    return names["state"], names["history"]


def breaking(where, error):
    return {
        "read": {"loader": buffered(failing(ROWS.__getitem__, error, 71))},
        "evaluation": {"eval_loader": buffered(failing(ROWS.__getitem__, error, 71))},
        "on_epoch": {"on_epoch": failing(len, error, 3)},
    }[where]


@pytest.mark.parametrize("kind", [KeyboardInterrupt, RuntimeError, SystemExit])
@pytest.mark.parametrize("where", ["read", "evaluation", "on_epoch"])
def test_each_way_to_go_on_is_exact(where, kind, tmp_path):
    with pytest.raises(kind) as caught:
        train(checkpoint_dir=tmp_path, **breaking(where, kind()))
    error = caught.value
    assert error.history.epochs == [1, 2, 3]
    assert_unbroken(*train(checkpoint_dir=shutil.copytree(tmp_path, tmp_path / "copy")))
    state, _ = train(error.state, epochs=3)
    np.testing.assert_array_equal(state.params, train()[0].params)
    assert_unbroken(*paste(error))


def test_the_line_works_with_no_folder_after_other_errors_and_twice():
    with pytest.raises(KeyboardInterrupt) as caught:
        train(loader=buffered(failing(ROWS.__getitem__, KeyboardInterrupt, 31, 71)))
    for _ in range(5):  # These did no work, and displace nothing.
        with pytest.raises(ValueError, match="Leave the mean out"):
            fit(START, buffered(), lambda *arguments: loss_fn(*arguments).mean(), progress=False)
    with pytest.raises(KeyboardInterrupt):
        paste(caught.value)
    assert_unbroken(*paste(caught.value))
    assert_unbroken(*paste(pickle.loads(pickle.dumps(caught.value))))


def number_of(error):
    return int("".join(error.__notes__).split("resume_fit(")[1].split(")")[0])


def test_a_mended_argument_can_be_given():
    with pytest.raises(KeyError) as caught:
        train(on_epoch=lambda metrics: metrics["typo"])
    number = number_of(caught.value)
    with pytest.raises(TypeError, match="cannot change key"):
        resume_fit(number, key=1)
    with pytest.raises(ValueError, match="cannot go on from the same step"):
        resume_fit(number, loader=DataLoader(ROWS, batch_size=5))
    assert_unbroken(*resume_fit(number, on_epoch=None, loader=buffered()))


def test_an_error_keeps_what_is_its_own():
    @dataclasses.dataclass
    class Closed(Exception):
        state: str

    with pytest.raises(Closed) as caught:
        train(on_epoch=failing(len, Closed("Ohio"), 2))
    assert caught.value.state == "Ohio"
    assert_unbroken(*paste(caught.value))


def test_a_failed_save_does_not_hide_the_error_and_another_folder_can_take_it(tmp_path):
    def lose_the_folder(metrics):
        if metrics["epoch"] == 6:
            shutil.rmtree(tmp_path / "run")
            (tmp_path / "run").touch()
            raise KeyError

    with pytest.raises(KeyError) as caught:
        train(checkpoint_dir=tmp_path / "run", on_epoch=lose_the_folder)
    assert "Saving failed" in caught.value.__notes__[0]
    resume_fit(number_of(caught.value), checkpoint_dir=tmp_path / "other")
    assert_unbroken(*train(checkpoint_dir=tmp_path / "other", on_epoch=pytest.fail))


def test_a_run_that_diverges_saves_its_last_good_state(tmp_path):
    def rate(step):
        return jnp.where(step == 14, np.inf, 0.01)  # The last step of epoch 3.

    with pytest.raises(TrainingDiverged, match="epoch 3") as caught:
        train(TrainState.create(jnp.dot, optax.sgd(rate), START.params), checkpoint_dir=tmp_path)
    [found] = CheckpointFolder(tmp_path).newest_first()
    assert found.notes["reached"] == [2, 0] and np.isfinite(found.arrays["params"]).all()
    np.testing.assert_array_equal(found.arrays["params"], caught.value.state.params)


@posix
@pytest.mark.parametrize(
    ("kind", "number", "handler", "status"),
    [
        ("array", "SIGTERM", "none", -15),
        ("buffer", "SIGHUP", "none", -1),
        ("array", "SIGTERM", "interrupt", -2),
        ("disk", "SIGTERM", "exit", 3),
    ],
)
def test_a_signal_gives_a_checkpoint_and_then_the_usual_exit(
    kind, number, handler, status, tmp_path
):
    program = Path(resumable.__file__).with_name("terminated.py")
    command = [sys.executable, program, kind, tmp_path, handler]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.1)
        process.send_signal(getattr(signal, number))
        _, errors = process.communicate(timeout=120)
    # Python ends by SIGINT for a plain KeyboardInterrupt, and with 1 for a subclass of it.
    assert process.returncode in (status, 1 if handler == "interrupt" else status), errors
    [found] = CheckpointFolder(tmp_path).newest_first()
    epochs = found.notes["reached"][0] + 2
    resumed = resumable.train(kind, tmp_path, epochs=epochs)
    assert resumed == resumable.train(kind, epochs=epochs)


@posix
def test_an_interrupt_at_any_instant_of_reading_ahead_neither_hangs_nor_changes_its_type():
    program = Path(resumable.__file__).with_name("interrupted_reads.py")
    printed = subprocess.check_output([sys.executable, program], text=True, timeout=120)
    assert printed.split() == ["KeyboardInterrupt"]


@posix
def test_a_read_only_folder_is_refused_before_training(tmp_path):
    (folder := tmp_path / "run").mkdir(mode=0o555)
    # Modes do not bind root, but nobody can make a folder in /proc.
    folder = "/proc/run" if os.access(folder, os.W_OK) else folder
    with pytest.raises(CheckpointError, match="cannot be saved in"):
        train(checkpoint_dir=folder, on_epoch=pytest.fail)
