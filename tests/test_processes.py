"""What only a fresh process shows: imports, memory, the terminal and Ctrl-C."""

import signal
import subprocess
import sys
import warnings

import pytest


def python(program):
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run


def test_loading_imports_only_jax_and_numpy_and_changes_no_setting():
    python("""
import sys
import jax, numpy as np

def packages():
    return {name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names

jax.jit(lambda x: x + 1)(1)
before, settings = packages(), dict(jax.config.values)
import dataloader_nb, dataloader_nb.datasets, dataloader_nb.rl, dataloader_nb.sources
from dataloader_nb.transforms import BatchTransform, NormalizeImageTransform
assert "jax.extend" not in sys.modules

data = {"image": np.zeros((20, 4, 4), np.uint8)}
stages = [dataloader_nb.sources.ArraySource(data), NormalizeImageTransform(), BatchTransform(8)]
loader = dataloader_nb.DataLoader(stages)
next(iter(loader)), loader.next(loader.init_state(0))
assert packages() - before == {"dataloader_nb"}, packages() - before
assert {name: jax.config.values[name] for name in settings} == settings
""")


def test_without_the_frameworks_a_backend_names_its_extra():
    run = python("""
import sys
sys.modules.update(torch=None, tensorflow=None, datasets=None)  # As if they were not installed.
from dataloader_nb import DataLoader, Dataset, get_backend_compatibilities

assert len(list(DataLoader(range(5), "jax", batch_size=2))) == 3
assert get_backend_compatibilities()["pytorch"] == [Dataset]
for backend in ("pytorch", "tensorflow"):
    try:
        DataLoader(range(5), backend)
    except ModuleNotFoundError as error:
        print(error)
""")
    assert "dataloader-nb[torch]" in run.stdout and "dataloader-nb[tensorflow]" in run.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's memory figures")
def test_a_gigabyte_array_is_copied_once_at_most_and_stays_out_of_the_program():
    python("""
import jax, numpy as np
from dataloader_nb import DataLoader

def peak():
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])

def run(rows):
    loader = DataLoader(rows, batch_size=64, shuffle=True)
    next(iter(loader))
    _, state, _ = loader.next(loader.init_state(0))
    loader.scan_epoch(state, 0.0, lambda total, batch, mask: (total + batch.sum(), None))[1].item()
    return len(jax.jit(lambda loader, state: loader.next(state)).lower(loader, state).as_text())

small = run(np.ones((1000, 25, 40), np.float32))
rows = np.ones((250_000, 25, 40), np.float32)
before = peak()
assert run(rows) < 1.1 * small
assert peak() - before < 1.15 * rows.nbytes, peak() - before
""")


LONG_EPOCH = """
import signal
import jax.numpy as jnp, numpy as np, optax
from dataloader_nb import DataLoader, TrainingInterrupted, TrainState, fit

signal.signal(signal.SIGINT, signal.default_int_handler)
model = lambda w, x: jnp.tanh(x[:, None, None] * w) @ w
state = TrainState.create(model, optax.sgd(1e-6), np.eye(200))
loader = DataLoader(np.ones(10**7, np.float32), batch_size=8)
try:
    fit(state, loader, lambda model, batch, mask: model(batch).mean(axis=(1, 2)))
except KeyboardInterrupt as stop:
    print(type(stop) is TrainingInterrupted, stop.state.step, stop.history)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_the_bar_moves_and_ctrl_c_stops_an_epoch_that_would_take_an_hour():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", LONG_EPOCH], text=True, **pipes) as process:
        try:
            bars = (line for line in process.stderr if "epoch 1/1" in line)
            assert all("/1250000" in next(bars) for _ in range(3))
            process.send_signal(signal.SIGINT)
            caught, steps, history = process.communicate(timeout=60)[0].split(maxsplit=2)
        finally:
            process.kill()
    assert caught == "True" and 0 < int(steps) < 1_250_000 and history == "{'loss': []}\n"


@pytest.mark.parametrize("module", ["dataloader_nb.loader", "__main__"])
def test_a_deprecation_that_our_code_causes_fails_the_tests_here_and_in_other_processes(module):
    warn = f"warnings.warn_explicit('old', DeprecationWarning, 'file', 1, module={module!r})"
    run = subprocess.run([sys.executable, "-c", f"import warnings; {warn}"], capture_output=True)
    assert run.returncode == 1 and b"DeprecationWarning: old" in run.stderr
    with pytest.raises(DeprecationWarning):
        warnings.warn_explicit("old", DeprecationWarning, "file", 1, module="dataloader_nb.loader")
