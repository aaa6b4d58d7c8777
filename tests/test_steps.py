"""Training by steps, the generator of reports, and the best model."""

import itertools
import shutil

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

from dataloader_nb import (
    CheckpointError,
    DataLoader,
    TrainState,
    evaluate,
    fit,
    load_model,
    resume_fit,
    training,
)
from dataloader_nb.compilations import record_compilations
from dataloader_nb.runtime.serialization import named_arrays
from dataloader_nb.sources import ArraySource, DiskSource
from dataloader_nb.train.checkpoints import CheckpointFolder
from dataloader_nb.transforms import BatchTransform, BufferTransform

ROWS = np.random.default_rng(0).normal(size=(103, 3)).astype(np.float32)


class Stream:
    def __iter__(self):
        return iter(ROWS)


LOADERS = {
    "array": lambda: DataLoader(ROWS, batch_size=8, shuffle=True),
    "disk": lambda: DataLoader([DiskSource(103, ROWS.__getitem__), BatchTransform(8)]),
    "stream": lambda: DataLoader(Stream(), batch_size=8),
    "buffer": lambda: DataLoader(
        [ArraySource(ROWS), BufferTransform(50, 30, 1, "shuffled"), BatchTransform(8)]
    ),
}


def network():
    rngs = nnx.Rngs(0)
    layers = nnx.Linear(3, 3, rngs=rngs), nnx.BatchNorm(3, rngs=rngs), nnx.Dropout(0.2, rngs=rngs)
    return nnx.Sequential(*layers)


START = TrainState.create(network(), optax.adam(0.01))


def loss_fn(model, x, mask):
    return (model(x).sum(axis=1) - x[:, 0]) ** 2


def assert_same(a, b):
    np.testing.assert_equal(named_arrays(a), named_arrays(b))


@pytest.mark.parametrize("kind", LOADERS)
def test_500_steps_have_the_same_bits_however_they_are_cut(kind, tmp_path):
    def train(state, steps, **options):
        return fit(state, LOADERS[kind](), loss_fn, steps=steps, key=1, progress=False, **options)

    whole, history = train(START, 500)
    assert history.steps[-1] == 500
    with record_compilations() as compiled:
        for first in 300, 299:  # The second is an epoch's end.
            assert_same(train(train(START, first)[0], 500 - first)[0], whole)
        for every in 7, 100, 1000:
            state, history = train(START, 500, every=every)
            assert history.steps == [*range(every, 500, every), 500]
            assert_same(state, whole)
    assert "jit(train_steps)" not in compiled
    for _ in range(2):
        state, _ = train(START, 300, every=100, checkpoint_dir=tmp_path)
        state, history = train(state, 200, every=100, checkpoint_dir=tmp_path)
        assert_same(state, whole)
        assert history == train(START, 500, every=100)[1]


def test_steps_that_fill_whole_epochs_are_those_epochs():
    loader = LOADERS["array"]()
    by_steps, by_epochs = (
        fit(START, loader, loss_fn, progress=False, **length)
        for length in ({"steps": 39}, {"epochs": 3})
    )
    assert_same(by_steps[0], by_epochs[0])
    assert by_steps[1] == by_epochs[1] and by_epochs[1].steps == [13, 26, 39]
    assert [it[1].plot()[0].get_xlabel() for it in (by_steps, by_epochs)] == ["step", "epoch"]


def test_a_hidden_state_goes_on_across_calls_and_reports():
    def recurrent(model, x, mask, carry):
        return loss_fn(model, x + carry, mask), {}, jnp.tanh(carry + x)

    options = {"carry": jnp.zeros(3), "progress": False}
    loader = LOADERS["array"]()
    half, _ = fit(START, loader, recurrent, steps=17, every=4, **options)
    both, _ = fit(half, loader, recurrent, steps=13, **options)
    assert_same(both, fit(START, loader, recurrent, steps=30, **options)[0])


def test_each_report_has_a_state_that_lasts_and_goes_on():
    loader = LOADERS["buffer"]()
    found = list(training(START, loader, loss_fn, steps=50, every=20, eval_loader=loader))
    assert [(report.step, report.epoch) for report in found] == [(20, 2), (40, 4), (50, 4)]
    for report in found:
        assert report.metrics["eval_loss"] == evaluate(report.state, loader, loss_fn)["loss"]
        state, _ = fit(report.state, loader, loss_fn, steps=50 - report.step, progress=False)
        assert_same(state, found[-1].state)


def test_leaving_the_generator_saves_and_frees_the_folder(tmp_path):
    loader, options = LOADERS["disk"](), {"steps": 60, "every": 5, "checkpoint_dir": tmp_path}
    for report in training(START, loader, loss_fn, **options):
        if report.step == 20:
            break
    with pytest.raises(KeyError):
        for report in training(START, loader, loss_fn, **options):
            {25: 0, 30: 0}[report.step]
    rest = list(training(START, loader, loss_fn, **options))
    assert [report.step for report in rest] == [40, 45, 50, 55, 60]
    assert_same(rest[-1].state, fit(START, loader, loss_fn, steps=60, progress=False)[0])


def test_checkpoints_are_made_within_an_epoch(tmp_path):
    options = {"every": 2, "checkpoint_every": 2, "checkpoint_dir": tmp_path, "progress": False}
    fit(START, LOADERS["array"](), loss_fn, steps=11, **options)
    kept = CheckpointFolder(tmp_path).newest_first()
    assert [found.notes["reached"] for found in kept] == [[0, 11], [0, 8], [0, 4]]
    with pytest.raises(CheckpointError, match="beyond step 5"):
        fit(START, LOADERS["array"](), loss_fn, steps=5, **options)


def test_the_bar_counts_steps(capsys):
    fit(START, LOADERS["stream"](), loss_fn, steps=30, every=10)
    assert "30/30" in capsys.readouterr().err


def overshoot(**options):
    """The weight rises by 1 in each step, and the held-out loss is least at 7."""
    state = TrainState.create(jnp.multiply, optax.sgd(1.0), params=0.0)
    rising, held_out = (DataLoader(np.full(6, x), batch_size=2) for x in (0.0, 1.0))

    def loss_fn(model, x, mask):
        return jnp.where(x == 0, -model(1.0), abs(model(x) - 7)), {"near": -abs(model(x) - 7)}

    options = {"steps": 40, "every": 1, "keep_best": "eval_loss", "progress": False} | options
    return fit(state, rising, loss_fn, eval_loader=held_out, **options)


@pytest.mark.parametrize("keep_best", ["eval_loss", ("eval_near", "max")])
def test_the_best_state_is_kept_and_patience_counts_reports(keep_best):
    state, history = overshoot(keep_best=keep_best, patience=3)
    assert (history.best.params, history.best.step, state.params) == (7, 7, 10)
    assert overshoot(keep_best=keep_best)[1].best.params == 7


@pytest.mark.parametrize("lost_at", [5, 9])
def test_the_best_and_the_patience_survive_a_kill(lost_at, tmp_path):
    def snapshot(metrics):  # What a kill at this moment would leave on disk.
        if metrics["step"] == lost_at + 1:
            shutil.copytree(tmp_path / "run", tmp_path / "killed")

    options = {"patience": 3, "checkpoint_every": 1}
    expected, whole = overshoot(checkpoint_dir=tmp_path / "run", on_epoch=snapshot, **options)
    for steps in 40, 40, 80:
        state, history = overshoot(checkpoint_dir=tmp_path / "killed", steps=steps, **options)
        assert_same((state, history.best), (expected, whole.best))
        assert history == whole
    assert load_model(tmp_path / "killed", jnp.multiply, 0.0, best=True)(1.0) == 7
    assert load_model(tmp_path / "killed", jnp.multiply, 0.0)(1.0) == 10


def test_more_patience_goes_on_with_a_run_that_had_run_out(tmp_path):
    overshoot(patience=3, checkpoint_dir=tmp_path)
    state, history = overshoot(patience=5, checkpoint_dir=tmp_path)
    assert (state.params, history.best.params) == (12, 7) and history == overshoot(patience=5)[1]


def test_the_best_survives_an_error():
    calls = itertools.count(1)
    with pytest.raises(ZeroDivisionError) as caught:
        overshoot(patience=3, on_epoch=lambda metrics: 1 / (next(calls) - 8))
    number = int(caught.value.__notes__[0].split("resume_fit(")[1].split(")")[0])
    state, history = resume_fit(number)
    assert caught.value.history.best.params == history.best.params == 7 and state.params == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 5, "epochs": 2}, r"(?s)not both.*steps=min"),
        ({"steps": 5, "epochs": 1}, "not both"),
        ({"every": 0}, "every must be at least 1"),
        ({"keep_best": "lost"}, r"none of \['loss'\]"),
        ({"keep_best": "eval_loss"}, "Give an eval_loader"),
        ({"patience": 2}, "keep_best="),
        ({"step_fn": print}, "takes the place of a loss"),
        ({"loss_fn": None}, "Give a loss"),
    ],
)
def test_bad_arguments_show_the_fix(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(START, LOADERS["array"](), **{"loss_fn": loss_fn, "progress": False} | options)
