"""`dataloader-nb train sequences`, run as a user runs it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from dataloader_nb.sources import SequenceWriter

COMMAND = [shutil.which("dataloader-nb", path=Path(sys.executable).parent), "train", "sequences"]


def train(folder, *flags):
    return subprocess.run([*COMMAND, *flags], cwd=folder, capture_output=True, text=True)


def metrics_of(result, folder):
    assert result.returncode == 0, result.stderr
    out = folder / "runs" / "sequences"
    for name in ("learning_curves.png", "predictions.png"):
        assert plt.imread(out / name).std() > 0.05
    return json.loads((out / "metrics.json").read_text())


@pytest.fixture
def store(tmp_path):
    """Each target is an input from two steps earlier, in other units, so it takes a memory."""
    rng = np.random.default_rng(0)
    with SequenceWriter(tmp_path / "store", targets_per="step") as writer:
        for length in rng.integers(5, 300, 200):
            inputs = rng.normal(size=(length, 3))
            writer.append(inputs, 500 + 20 * np.pad(inputs[:-2, :2], [(2, 0), (0, 0)]))
    return writer.path


def test_the_default_is_japanese_vowels(tmp_path):
    result = train(tmp_path)
    metrics = metrics_of(result, tmp_path)
    assert f"Test accuracy: {metrics['test_accuracy']:.2%}" in result.stdout
    assert (metrics["train_examples"], metrics["test_examples"]) == (270, 370)
    assert metrics["test_accuracy"] >= 0.92
    assert 370 * metrics["test_accuracy"] == pytest.approx(round(370 * metrics["test_accuracy"]))


def test_a_store_is_learned_many_to_many(tmp_path, store):
    metrics = metrics_of(train(tmp_path, "--data", store, "--steps", "20"), tmp_path)
    assert (metrics["train_examples"], metrics["test_examples"], metrics["steps"]) == (180, 20, 20)
    assert metrics["test_baseline_mse"] == pytest.approx(20**2, rel=0.1)
    assert metrics["test_mse"] < 0.05 * metrics["test_baseline_mse"]


@pytest.mark.parametrize(
    ("folder", "named"),
    [("missing", "no sequence store at missing"), ("store", "inputs.bin is damaged")],
)
def test_a_mistake_gets_one_message(tmp_path, store, folder, named):
    with (store / "inputs.bin").open("r+b") as file:
        file.write(b"changed")
    result = train(tmp_path, "--data", folder)
    assert result.returncode == 1 and not result.stdout
    assert result.stderr.count("\n") == 1 and named in result.stderr
