"""`dataloader-nb train pinn`, as a real process, and the same network on another process."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dataloader_nb.examples import pinn

COMMAND = Path(sys.executable).with_name("dataloader-nb")


def test_the_default_run_solves_the_equation(tmp_path):
    done = subprocess.run([COMMAND, "train", "pinn", "--out", tmp_path], capture_output=True)
    assert done.returncode == 0, done.stderr
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert abs(metrics["u00"] - metrics["u00_quadrature"]) <= metrics["max_error"] + 1e-6 <= 0.005
    assert metrics["u00_quadrature"] == pytest.approx(0.73169, abs=5e-6)
    assert abs(metrics["u00_monte_carlo"] - 0.73169) < 4 * metrics["monte_carlo_standard_error"]
    for name in ("solution.png", "error.png"):
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")


def test_another_process_is_solved_and_training_never_sees_the_reference(monkeypatch):
    monkeypatch.delattr(pinn, "reference")
    process = pinn.Process(lambda t, x: -0.05 * x, lambda t, x: 0.1)
    state, _ = pinn.train(500, process=process, progress=False)

    t, x = (axis[..., None] for axis in pinn.GRID)
    z, decay = np.linspace(-8, 8, 201), np.exp(-0.05 * (32 - t))
    ends = x * decay + 0.1 * np.sqrt((1 - decay**2) / 0.1) * z
    exact = np.average(np.logaddexp(0, -ends), axis=-1, weights=np.exp(-(z**2) / 2))
    assert np.abs(state.model(*pinn.GRID) - exact).max() < 0.01
