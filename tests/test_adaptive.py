"""Sources that are given the model: when they get it, and that a resume is exact."""

import pickle
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

from dataloader_nb import DataLoader, TrainState, evaluate, fit, predict, single_train_step
from dataloader_nb.compilations import record_compilations
from dataloader_nb.sources import GymnaxSource, ResampledSource
from dataloader_nb.transforms import BatchTransform, MapTransform

# The weight counts the steps, so a row that holds it says when it was drawn.
START = TrainState.create(jnp.multiply, optax.sgd(1.0), params=0.0)


def counting(model, batch, mask):
    return -model(jnp.ones(len(mask))), {"drawn at": batch}


def draw(key, model):
    return jnp.full(6, model(1.0))


def drawn(fn=draw):
    return DataLoader([ResampledSource(fn, adaptive=True), BatchTransform(2)])


class Echo:
    """An environment whose reward is the action."""

    def reset(self, key, params):
        return 0.0, 0.0

    def step(self, key, state, action, params):
        return 0.0, state, action, False, False, {"final_observation": 0.0}


def acting():
    def act(obs, policy_state, new_episode, key, model):
        return model(1.0), policy_state

    source = GymnaxSource(Echo(), None, act, None, 6, num_envs=2, adaptive=True)
    return DataLoader([source, MapTransform(lambda row: row["reward"].mean()), BatchTransform(2)])


both_sources = pytest.mark.parametrize("make", [drawn, acting])


@both_sources
def test_fit_gives_the_model_of_the_epochs_start_however_it_is_cut(make, tmp_path):
    loader, options = make(), {"every": 1, "progress": False}
    expected = [0, 0, 0, 3, 3, 3, 6, 6, 6]
    assert fit(START, loader, counting, 3, progress=False)[1]["drawn at"] == [0, 3, 6]
    with record_compilations() as compiled:
        assert fit(START, loader, counting, steps=9, **options)[1]["drawn at"] == expected
    assert not compiled
    middle = pickle.loads(pickle.dumps(fit(START, loader, counting, steps=4, **options)[0]))
    assert fit(middle, loader, counting, steps=5, **options)[1]["drawn at"] == expected[4:]
    options["checkpoint_dir"] = tmp_path
    other = fit(START, loader, counting, steps=2, **options)[0]
    fit(START, loader, counting, steps=5, **options)
    with warnings.catch_warnings(action="error"):
        assert fit(other, make(), counting, steps=7, **options)[1]["drawn at"] == expected


@both_sources
def test_a_loop_of_ones_own_gives_it_too(make):
    loader, state = make(), START.replace(params=jnp.float32(5))
    for call in list, lambda it: it.init_state():
        with pytest.raises(TypeError, match=r"with_model\(state\)"):
            call(loader)
    assert "no model yet" in repr(loader)
    assert evaluate(state, loader, counting)["drawn at"] == 5
    assert predict(state, loader, lambda model, rows: rows).tolist() == [5] * 6

    seen, state = [], START
    for _ in range(2):
        for batch in loader.with_model(state):
            seen.append(batch[0])
            state, _ = single_train_step(state, counting, batch)
    assert seen == [0, 0, 0, 3, 3, 3]

    def epoch(both, _):
        position, state = both
        position, state, rows = loader.with_model(state).scan_epoch(position, state, learn)
        return (position, state), rows

    def learn(state, batch, mask):
        return single_train_step(state, counting, batch, mask)[0], batch[0]

    start = loader.with_model(START).init_state(), START
    assert jax.lax.scan(epoch, start, length=2)[1].ravel().tolist() == seen


def test_each_pass_is_a_new_epoch_and_no_model_is_none():
    def noise(key, model):
        return jax.random.normal(key, (2,)) + (0 if model is None else 100 * model)

    loader = drawn(noise)
    [plain], [first], [second] = loader, loader.with_model(1.0), loader.with_model(1.0)
    assert len(loader) == 1 and abs(plain).max() < 10 < first.min() and (first != second).all()


def test_no_gradient_flows_through_the_draw():
    def total(weight):
        loader = drawn().with_model(START.replace(params=weight))
        return loader.next(loader.init_state())[0].sum()

    assert jax.value_and_grad(total)(jnp.float32(2)) == (4, 0)


def test_a_step_of_ones_own_lends_its_state_and_a_module_is_whole():
    def step_fn(state, batch, mask):
        return {"count": state["count"] + 1}, {"drawn at": batch}

    loader = drawn(lambda key, state: jnp.full(6, state["count"]))
    history = fit({"count": 0.0}, loader, step_fn=step_fn, epochs=2, progress=False)[1]
    assert history["drawn at"] == [0, 3]

    def from_bias(key, model):
        return jnp.zeros((6, model.in_features)) + model.bias[0]

    def loss_fn(model, x, mask):
        return -model(0 * x)[:, 0], {"drawn at": x[:, 0]}

    state = TrainState.create(nnx.Linear(3, 1, rngs=nnx.Rngs(0)), optax.sgd(1.0))
    assert fit(state, drawn(from_bias), loss_fn, 2, progress=False)[1]["drawn at"] == [0, 3]


@both_sources
@pytest.mark.parametrize("other", [np.ones(4), [1.0] * 4], ids=["arrays", "python"])
def test_in_a_zip_it_gets_the_model_at_its_own_epochs_start(make, other):
    def loss_fn(model, batch, mask):
        return {"other": -model(batch["other"])}, {"drawn at": batch["own"]}

    loader = DataLoader.zip({"other": DataLoader(other), "own": make()})
    state, first = fit(START, loader, loss_fn, steps=5, every=1, progress=False)
    _, second = fit(state, loader, loss_fn, steps=3, every=1, progress=False)
    assert first["drawn at"] + second["drawn at"] == [0, 0, 0, 3, 3, 3, 6, 6]


def test_a_frozen_draw_is_refused_once_there_is_a_model():
    loader = drawn(lambda key, model: model(np.random.default_rng().normal(size=6)))
    with pytest.raises(ValueError, match="draws from NumPy"):
        fit(START, loader, counting)
