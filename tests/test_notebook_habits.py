"""People change a constant and run a cell again, and build optimizers inside a sweep."""

import gc
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen, nnx

from dataloader_nb import DataLoader, TrainState, evaluate, fit, single_train_step
from dataloader_nb.compilations import record_compilations
from dataloader_nb.runtime import programs
from dataloader_nb.sources import ArraySource, DiskSource, ResampledSource
from dataloader_nb.transforms import BatchTransform, HostCallbackTransform, MapTransform, Transform
from dataloader_nb.tree import pytree

ROWS = np.arange(1, 5, dtype=np.float32)
ONES = DataLoader(np.ones(4, np.float32), batch_size=2)
VALUE = 2


@pytest.fixture
def assign(monkeypatch):
    return lambda value: monkeypatch.setitem(globals(), "VALUE", value)


def towards_value(model, x, mask):
    return (model(x) - VALUE) ** 2


def towards_one(model, x, mask):
    return (model(x).reshape(-1) - 1) ** 2


def scalar(optimizer):
    return TrainState.create(jnp.multiply, optimizer, params=0.0)


def test_a_changed_constant_in_a_loss_is_used_by_every_kind_of_step(assign):
    start = scalar(optax.sgd(0.5))  # One step of this lands on the target.

    def body(state, x, mask):
        return single_train_step(state, towards_value, x, mask)

    for value in 2, 5, 2:
        assign(value)
        assert fit(start, ONES, towards_value, progress=False)[0].params == value
        assert single_train_step(start, towards_value, ROWS**0)[0].params == value
        assert ONES.scan_epoch(ONES.init_state(), start, body)[1].params == value
        assert evaluate(start, ONES, towards_value)["loss"] == value**2


def test_a_change_made_by_on_epoch_counts_from_the_next_epoch():
    config = SimpleNamespace(target=1)
    _, history = fit(
        scalar(optax.sgd(0.0)),
        ONES,
        lambda model, x, mask: (model(x) - config.target) ** 2,
        epochs=3,
        on_epoch=lambda metrics: setattr(config, "target", config.target + 1),
        progress=False,
    )
    assert history["loss"] == [1, 4, 9]


@pytree
class TimesValue(Transform):
    def apply(self, value, mask, key):
        return value * VALUE


def times_value(x):
    return x * VALUE


def at_every_speed(loader):
    state = loader.init_state()
    yield next(iter(loader))
    yield loader.next(state)[0]
    yield next(loader.iterate(state))[0]
    yield loader.scan_epoch(state, None, lambda carry, x, mask: (carry, x))[2][0]


@pytest.mark.parametrize(
    "stages",
    [
        lambda: [ArraySource(ROWS, "sequential"), MapTransform(times_value)],
        lambda: [DiskSource(4, ROWS.__getitem__, ordering="sequential"), TimesValue()],
        lambda: [ResampledSource(lambda key: ROWS * VALUE + 0 * jax.random.uniform(key))],
    ],
    ids=["map", "own transform", "resampled"],
)
def test_a_changed_constant_in_a_stage_is_used_at_every_speed(stages, assign):
    old = DataLoader([*stages(), BatchTransform(4)])
    for value in 2, 5:
        assign(value)
        for loader in DataLoader([*stages(), BatchTransform(4)]), old:
            np.testing.assert_array_equal(list(at_every_speed(loader)), [ROWS * value] * 4)


class NNXScaled(nnx.Module):
    def __init__(self):
        self.weight = nnx.Param(jnp.ones(()))

    def __call__(self, x):
        return self.weight[...] * x * VALUE


class LinenScaled(linen.Module):
    @linen.compact
    def __call__(self, x):
        return self.param("weight", lambda key: jnp.ones(())) * x * VALUE


@pytest.mark.parametrize(
    "model, params",
    [(NNXScaled(), None), (LinenScaled(), {"weight": 1.0}), (lambda w, x: w * x * VALUE, 1.0)],
    ids=["nnx", "linen", "function"],
)
def test_a_changed_constant_in_a_model_is_used(model, params, assign):
    state = TrainState.create(model, optax.sgd(0.0), params)
    for value in 2, 5:
        assign(value)
        assert fit(state, ONES, towards_one, progress=False)[1]["loss"] == [(value - 1) ** 2]


def test_what_a_host_callback_reads_compiles_nothing(assign):
    add = HostCallbackTransform(lambda x, mask: x + VALUE)
    loader = DataLoader([ArraySource(ROWS, "sequential"), BatchTransform(4), add])
    loader.next(state := loader.init_state())
    with record_compilations() as compiled:
        assign(7)
        batch, _, _ = loader.next(state)
    assert compiled == [] and batch.tolist() == (ROWS + 7).tolist()


def one_run(rate, weight):
    loader = DataLoader([ArraySource(ROWS), MapTransform(lambda x: x / 4), BatchTransform(2)])
    state = TrainState.create(nnx.Linear(1, 1, rngs=nnx.Rngs(0)), optax.adam(rate))

    def loss_fn(model, x, mask):
        return weight * towards_one(model, x[:, None], mask)

    trained, _ = fit(state, loader, loss_fn, 2, eval_loader=loader, progress=False)
    assert trained.optimizer is state.optimizer
    return trained.params["kernel"].item()


def test_a_run_built_anew_compiles_nothing():
    first = one_run(1e-2, 1.0)
    with record_compilations() as compiled:
        assert one_run(1e-2, 1.0) == first
    assert compiled == [] and one_run(2e-2, 1.0) != first


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
def test_memory_maps_level_off_in_a_sweep(monkeypatch):

    def maps_after(rates):
        for rate in rates:
            fit(scalar(optax.adam(rate)), ONES, towards_one, progress=False)
        gc.collect()
        return len(Path("/proc/self/maps").read_text().splitlines())

    monkeypatch.setattr(programs, "_cache", programs._Cache(room=4))
    one, full, later = (maps_after(np.arange(*span) / 100) for span in [(1, 2), (2, 6), (6, 16)])
    assert later - full < (full - one) / 2
