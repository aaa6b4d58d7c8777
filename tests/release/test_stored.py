"""What the release saved in the middle of an epoch opens, and goes on as it did there.

The files, and what followed from them, were recorded from commit 5bb5ec0. They are never written
again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import optax
import pytest
from flax import nnx

from dataloader_nb import DataLoader, TrainState, fit, load_model
from dataloader_nb.sources import ArraySource, DiskSource
from dataloader_nb.transforms import BatchTransform, BufferTransform

FIXTURES = Path(__file__).parents[1] / "fixtures"
STATE_DICT = FIXTURES / "state_dict_format_1"
CHECKPOINT = FIXTURES / "checkpoint_format_1_mid_epoch"


def went_on_to(folder):
    return json.loads((folder / "went_on_to.json").read_text())


def buffered(source):
    buffer = BufferTransform(12, 4, mode="shuffled", write_mode="reservoir")
    return DataLoader([source, buffer, BatchTransform(4)], generator=7)


def numbered_loader():
    """The `state_dict` is this loader's, after an epoch of six batches and two batches more."""
    return buffered(ArraySource({"row": np.arange(22, dtype=np.int32)}))


def rows_of(loader, passes):
    return [batch["row"].tolist() for _ in range(passes) for batch in loader]


def test_a_state_dict_from_mid_epoch_goes_on_to_the_same_batches():
    saved = json.loads((STATE_DICT / "state_dict.json").read_text())
    with np.load(STATE_DICT / "memory.npz") as memory:
        saved["memory"] = dict(memory)
    loader = numbered_loader()
    loader.load_state_dict(saved)
    assert rows_of(loader, 2) == went_on_to(STATE_DICT) == rows_of(numbered_loader(), 3)[8:]


POINTS = np.sin(np.arange(60, dtype=np.float32)).reshape(30, 2)


def make_model():
    rngs = nnx.Rngs(0)
    linear = nnx.Linear(2, 2, kernel_init=nnx.initializers.ones, rngs=rngs)
    return nnx.Sequential(linear, nnx.Dropout(0.25, rngs=rngs))


def loss_fn(model, batch, mask):
    return ((model(batch) - batch) ** 2).sum(axis=1)


def train(folder, read=POINTS.__getitem__):
    """The checkpoint is this run's, stopped by Ctrl-C in its second epoch."""
    start = TrainState.create(make_model(), optax.sgd(0.02, momentum=0.9))
    loader = buffered(DiskSource(len(POINTS), read))
    state, history = fit(start, loader, loss_fn, 3, progress=False, checkpoint_dir=folder)
    outputs = state.model(POINTS[:2]).ravel().tolist()
    return {"step": int(state.step), "loss": history["loss"], "outputs": outputs}


def close(numbers):
    """Loose enough for another processor's rounding, but not for another row or Dropout mask."""
    return pytest.approx(numbers, rel=1e-3)


def test_a_checkpoint_from_mid_epoch_goes_on_to_the_same_losses(tmp_path, capsys):
    recorded = went_on_to(CHECKPOINT)
    folder = shutil.copytree(CHECKPOINT / "run", tmp_path / "run")
    saved_outputs = load_model(folder, make_model())(POINTS[:2]).ravel().tolist()
    assert saved_outputs == close(recorded["saved outputs"])
    resumed = train(folder)
    assert "after epoch 1 and 3 steps" in capsys.readouterr().out
    for run in (resumed, train(None)):
        assert run["step"] == recorded["step"]
        assert run["loss"] == close(recorded["loss"])
        assert run["outputs"] == close(recorded["outputs"])
