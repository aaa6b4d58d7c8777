"""`dataloader-nb train cartpole`, run as a user runs it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from dataloader_nb.cli import main
from dataloader_nb.train.checkpoints import CheckpointFolder

COMMAND = [shutil.which("dataloader-nb", path=Path(sys.executable).parent), "train", "cartpole"]


def train(folder, *flags):
    return subprocess.run([*COMMAND, *flags], cwd=folder, capture_output=True, text=True)


def test_the_defaults_balance_the_pole(tmp_path):
    pytest.importorskip("gymnax")
    result, out = train(tmp_path), tmp_path / "runs" / "cartpole"
    assert result.returncode == 0, result.stderr
    metrics = json.loads((out / "metrics.json").read_text())
    assert metrics["episodes"] == 100 and 475 <= metrics["mean_return"] <= 500
    assert f"Mean return: {metrics['mean_return']:.1f}" in result.stdout
    assert plt.imread(out / "returns.png").std() > 0.05


def test_the_flags_count_and_one_round_is_not_enough(tmp_path):
    pytest.importorskip("gymnax")
    result = train(tmp_path, "--rounds", "1", "--seed", "7", "--out", "out")
    assert result.returncode == 0, result.stderr
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert (metrics["seed"], metrics["environment_steps"]) == (7, 128 * 32)
    assert metrics["mean_return"] < 200


def test_a_checkpointed_run_resumes_to_the_same_policy(tmp_path, capsys):
    pytest.importorskip("gymnax")

    def weights(*flags):
        common = ["--rounds", "20", "--checkpoint", str(tmp_path / "run"), "--out", str(tmp_path)]
        status = main(["train", "cartpole", *common, *flags])
        return status, next(CheckpointFolder(tmp_path / "run").newest_first()).arrays

    unbroken = weights()
    shutil.rmtree(tmp_path / "run" / "checkpoint-000002")
    np.testing.assert_equal(weights(), unbroken)
    assert unbroken[0] == 0 and "after round 10" in capsys.readouterr().out
    assert weights("--seed", "1")[0] == 1 and "the seed is 0 there" in capsys.readouterr().err


def test_no_rounds_is_refused(tmp_path):
    result = train(tmp_path, "--rounds", "0")
    assert result.returncode and "--rounds: expected a whole number" in result.stderr
