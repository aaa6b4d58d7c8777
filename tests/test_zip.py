"""`DataLoader.zip`, over every kind of loader, at every speed, and through `fit`."""

import itertools
import pickle
import threading

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from programs.rows import DATASETS, ROWS

from dataloader_nb import CheckpointError, DataLoader, Masked, TrainState, evaluate, fit, predict
from dataloader_nb.compilations import record_compilations
from dataloader_nb.sources import ArraySource, ResampledSource
from dataloader_nb.transforms import BatchTransform, BufferTransform, RandomMapTransform


def first(dataset=ROWS):
    return DataLoader(dataset, batch_size=6, shuffle=True, generator=1)


def noisy(row, key):
    return row + jax.random.uniform(key)


def pipeline(*stages):
    return DataLoader(stages, generator=2)


SEVEN = 100 + ROWS[:7]
SECONDS = {
    "arrays": lambda: DataLoader(SEVEN, batch_size=3, shuffle=True, generator=2),
    "python": lambda: DataLoader(list(SEVEN), batch_size=3, shuffle=True, generator=2),
    "longer": lambda: DataLoader(list(100 + ROWS), batch_size=2, shuffle=True, generator=2),
    "mapped over": lambda: pipeline(
        ArraySource(SEVEN), RandomMapTransform(noisy), BatchTransform(3)
    ),
    "drawn": lambda: pipeline(
        ResampledSource(lambda key: jax.random.normal(key, (7,))), BatchTransform(3)
    ),
    "buffered": lambda: pipeline(
        ArraySource(SEVEN), BufferTransform(5, prefill=1), BatchTransform(3)
    ),
}
PAIRS = [("arrays", second) for second in SECONDS]
PAIRS += [("mapped", "python"), ("python", "drawn"), ("python", "buffered")]
every_pair = pytest.mark.parametrize(("kind", "second"), PAIRS)


def zipped(second, dataset=ROWS):
    return DataLoader.zip({"x": first(dataset), "edge": SECONDS[second]()})


def alone(second, steps):
    """What the two loaders give by themselves."""
    loops = (
        itertools.chain.from_iterable(itertools.repeat(it)) for it in (first(), SECONDS[second]())
    )
    return [{"x": x, "edge": edge} for x, edge in itertools.islice(zip(*loops, strict=True), steps)]


def valid(batch, mask):
    return {name: np.asarray(batch[name])[mask[name]] for name in batch}


def collect(carry, batch, mask):
    return carry, (batch, mask)


def by_scan(scan, loader, state, epochs):
    for _ in range(epochs):
        state, _, stacked = scan(loader, state)
        yield from (valid(*jax.tree.map(lambda a, i=i: a[i], stacked)) for i in range(len(loader)))


def scan(loader, state):
    return loader.scan_epoch(state, None, collect)


@every_pair
def test_every_speed_gives_what_each_loader_gives_alone(kind, second, tmp_path):
    loader, expected = zipped(second, DATASETS[kind](tmp_path)), alone(second, 12)
    start = state = loader.init_state()
    stepped = []
    for _ in range(12):
        batch, state, mask = loader.next(state)
        stepped.append(valid(batch, mask))
    for found in [
        [batch for _ in range(3) for batch in loader],
        stepped,
        [valid(*pair) for pair in loader.iterate(start, steps=12)],
        list(by_scan(scan, loader, start, 3)),
        list(by_scan(jax.jit(scan), loader, start, 3)),
    ]:
        np.testing.assert_equal(found, expected)
    assert not [thread for thread in threading.enumerate() if "dataloader_nb" in thread.name]
    assert jax.tree.map(lambda spec: spec.shape, loader.element_spec())["x"] == (6,)

    after, _, (_, masks) = scan(loader, loader.next(start)[1])
    assert not any(mask[-1].any() for mask in masks.values())
    np.testing.assert_equal(valid(*loader.next(after)[::2]), expected[4])


@pytest.mark.parametrize("second", SECONDS)
def test_a_for_loop_resumes(second):
    loader, again = zipped(second), zipped(second)
    list(loader)
    next(iter(loader))
    again.load_state_dict(pickle.loads(pickle.dumps(loader.state_dict())))
    np.testing.assert_equal([*again, *again], alone(second, 12)[5:])


def test_far_steps_are_those_of_each_loader():
    loader, edges, epoch = zipped("arrays"), SECONDS["arrays"](), 2**30 + 5
    batch = loader.next(loader.init_state().at(epoch, 2))[0]
    expected = edges.next(edges.init_state().at(*divmod(4 * epoch + 2, 3)))[0]
    np.testing.assert_array_equal(batch["edge"], expected)


START = TrainState.create(jnp.multiply, optax.sgd(1e-5), params=0.0)


def two_losses(model, batch, mask):
    return {"x": (model(batch["x"]) - 1) ** 2, "edge": (model(batch["edge"]) - 2) ** 2}


@every_pair
def test_fit_adds_the_losses_as_numpy_does_and_resumes(kind, second, tmp_path):
    weight, errors = 0.0, {"x": [], "edge": []}
    for batch in alone(second, 8):
        misses = {"x": weight * batch["x"] - 1, "edge": weight * batch["edge"] - 2}
        for name, miss in misses.items():
            errors[name].append(miss**2)
            weight -= 1e-5 * np.mean(2 * miss * batch[name])
    options = {"progress": False, "checkpoint_dir": tmp_path / "run"}
    loader = zipped(second, DATASETS[kind](tmp_path))
    fit(START, loader, two_losses, steps=5, every=4, **options)
    with record_compilations() as compiled:
        state, history = fit(START, loader, two_losses, steps=8, every=4, **options)
    assert not [name for name in compiled if "train_steps" in str(name)]
    np.testing.assert_allclose(state.params, weight, rtol=1e-4)
    means = {name: np.concatenate(parts[:4]).mean() for name, parts in errors.items()}
    recorded = {name: values[0] for name, values in history.items()}
    assert recorded == pytest.approx(means | {"loss": sum(means.values())}, rel=1e-5)


def test_metrics_find_their_mask_and_a_step_of_ones_own_works():
    def loss_fn(model, batch, mask):
        metrics = {"mean": batch["edge"], "large": Masked(batch["x"], batch["x"] > 15)}
        return two_losses(model, batch, mask), metrics

    edges = np.concatenate([batch["edge"] for batch in alone("arrays", 4)])
    expected = {"loss": 5, "x": 1, "edge": 4, "mean": edges.mean(), "large": 17.5}
    assert evaluate(START, zipped("arrays"), loss_fn) == pytest.approx(expected)

    def step_fn(total, batch, mask):
        return total + batch["edge"].sum(where=mask["edge"]), {"x": batch["x"], "one": 1.0}

    total, history = fit(0.0, zipped("python"), step_fn=step_fn, progress=False)
    assert total == edges.sum() and history == {"x": [9.5], "one": [1]}


def test_a_zip_inside_a_zip():
    loader = DataLoader.zip({"pair": zipped("python"), "more": DataLoader([7, 8, 9])})
    batches = [batch for batch, _ in loader.iterate(loader.init_state())]
    assert [int(batch["more"][0]) for batch in batches] == [7, 8, 9, 7]
    np.testing.assert_equal([batch["pair"] for batch in loader], alone("python", 4))
    assert "'more': DataLoader: 3 rows" in repr(loader)


def test_what_cannot_work_is_refused(tmp_path):
    twins = DataLoader.zip({"x": first(), "edge": first()})
    with pytest.raises(ValueError, match="which of the masks"):
        evaluate(START, twins, lambda model, batch, mask: batch["x"])
    with pytest.raises(ValueError, match="call none 'loss'"):
        evaluate(START, first(), lambda model, x, mask: {"loss": x, "accuracy": x})
    with pytest.raises(TypeError, match="microbatches= takes one loss"):
        fit(START, twins, two_losses, microbatches=2, progress=False)
    with pytest.raises(TypeError, match="`predict` on each"):
        predict(START, twins)
    fit(START, zipped("arrays"), two_losses, progress=False, checkpoint_dir=tmp_path)
    with pytest.raises(CheckpointError, match="the data size of 'edge' is 7 there and 20 here"):
        fit(START, zipped("longer"), two_losses, 2, progress=False, checkpoint_dir=tmp_path)
