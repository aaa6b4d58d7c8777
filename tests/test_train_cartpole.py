"""`dataloader-nb train cartpole`, run as a user runs it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import jax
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
    assert unbroken[0] == 0 and "after epoch 10" in capsys.readouterr().out
    assert weights("--seed", "1")[0] == 1 and "the key is" in capsys.readouterr().err


def test_a_checkpoint_of_the_release_goes_on_as_the_release_did(tmp_path, capsys):
    """The fixture is round 10 of `--rounds 12 --seed 3`, as commit 5bb5ec0 saved it."""
    pytest.importorskip("gymnax")
    from dataloader_nb.examples import cartpole

    folder = shutil.copytree(Path(__file__).parent / "fixtures/cartpole_format_1", tmp_path / "run")
    old = next(CheckpointFolder(folder).newest_first())
    loader, (state, position) = cartpole.begin(12, 3)
    saved = old.fill({"params": state.params, "rest": (state.replace(params=None), position)})
    start = saved["rest"][0].replace(params=saved["params"]), saved["rest"][1]
    (expected, _), done = cartpole.run_rounds(loader, start, 2)

    def run(rounds, seed):
        flags = ["--checkpoint", str(folder), "--out", str(tmp_path), "--seed", seed]
        return main(["train", "cartpole", "--rounds", rounds, *flags])

    assert run("12", "4") == 1 and "the seed is 3 there" in capsys.readouterr().err
    assert run("5", "3") == 1 and "has gone beyond epoch 5" in capsys.readouterr().err
    assert run("12", "3") == 0 and "after epoch 10" in capsys.readouterr().out
    new = next(CheckpointFolder(folder).newest_first())
    found = new.fill({"params": state.params})["params"]
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), found, expected.params)

    lengths = [[] for _ in range(12)]
    for flags in np.concatenate([*old.arrays["done"], *done]).T:
        ends = np.flatnonzero(flags)
        for end, length in zip(ends, np.diff(ends, prepend=-1), strict=True):
            lengths[end // 128].append(length)
    [(_, returns)] = new.notes["history"]["metrics"]
    np.testing.assert_allclose(returns, [np.mean(it or [np.nan]) for it in lengths], rtol=1e-6)


def test_no_rounds_is_refused(tmp_path):
    result = train(tmp_path, "--rounds", "0")
    assert result.returncode and "--rounds: expected a whole number" in result.stderr
