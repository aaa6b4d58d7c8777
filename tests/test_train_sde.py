"""`dataloader-nb train sde`, as a real process, and the simulator under it."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np

from dataloader_nb.examples.sde import draw_epoch, euler_maruyama

COMMAND = Path(sys.executable).with_name("dataloader-nb")


def test_the_default_run_reaches_its_loss_and_can_be_profiled(tmp_path):
    command = [COMMAND, "train", "sde", "--profile", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    printed = re.findall(r"epoch +(\d+) +loss", done.stdout)
    assert printed == [str(epoch) for epoch in range(100, 1001, 100)]
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    # Rounding alone moves this figure several-fold from one processor to the next.
    assert metrics["median_loss"] == np.median(metrics["loss"][900:]) < 5e-5
    assert (tmp_path / "training.png").read_bytes().startswith(b"\x89PNG")

    assert re.search(r"compiling .*\nwaiting for data .*\ncomputing ", done.stdout)
    assert "CACHE MISS" not in done.stderr
    trace = tmp_path / "trace.json.gz"
    assert trace.stat().st_size < 20e6
    assert json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]


def test_an_epoch_is_the_stated_path_and_target():
    key = jax.random.key(1)
    x, y = draw_epoch(key)
    kicks = 0.1 * 0.01**0.5 * np.asarray(jax.random.normal(key, (3200,)), float)
    np.testing.assert_allclose(x[:, 0], np.r_[0, kicks[:-1].cumsum()], atol=1e-5)
    np.testing.assert_allclose(y, np.log(1 + np.exp(-x[:, 0])), atol=1e-6)


def test_the_simulator_follows_a_drift_and_a_diffusion_that_vary():
    # dX = -X dt + t dW from 2 has, at t = 1, the mean 2/e and the variance (1 - 1/e²)/4.
    starts = np.full(20_000, 2)
    t, x = euler_maruyama(jax.random.key(0), lambda t, x: -x, lambda t, x: t, starts, 0.005, 201)
    found = [t[-1], x[-1].mean(), x[-1].var()]
    np.testing.assert_allclose(found, [1, 2 / np.e, (1 - np.e**-2) / 4], rtol=0.04)
