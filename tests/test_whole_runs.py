"""`single_train_step` in `scan_epoch` makes a run that `vmap` and `grad` can transform."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from dataloader_nb import DataLoader, TrainState, fit, single_train_step

ROWS, BATCH, RATE = 23, 5, 0.1  # The last batch is padded, with repeats that must not count.
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(ROWS, 3)).astype(np.float32), RNG.normal(size=ROWS).astype(np.float32)
HELD_X, HELD_Y = RNG.normal(size=(7, 3)), RNG.normal(size=7)


def make_loader(key=0):
    data = {"x": X, "y": Y, "row": np.arange(ROWS)}
    return DataLoader(data, batch_size=BATCH, shuffle=True, generator=key)


def new_state(rate):
    return TrainState.create(lambda params, x: x @ params, optax.sgd(rate), params=jnp.zeros(3))


def loss_fn(model, batch, mask):
    return (model(batch["x"]) - batch["y"]) ** 2 / 2


def train(loader, key, rate, weights):
    """The parameters after an epoch, and the rows in the order of their visit."""

    def weighted(model, batch, mask):
        return weights[batch["row"]] * loss_fn(model, batch, mask)

    def step(state, batch, mask):
        return single_train_step(state, weighted, batch, mask)[0], batch["row"]

    _, state, rows = loader.scan_epoch(loader.init_state(key), new_state(rate), step)
    return state.params, rows.ravel()[:ROWS]


def equations(jaxpr):
    for equation in jaxpr.eqns:
        yield equation
        for inner in equation.params.values():
            if hasattr(inner, "eqns"):
                yield from equations(inner)


def test_an_ensemble_equals_its_members_and_shares_one_copy_of_the_data():
    loader, keys = make_loader(), jax.random.split(jax.random.key(1), 2)
    rates = np.float32([0.1, 0.3])
    arguments = loader, keys, rates, jnp.ones(ROWS)
    ensemble = jax.jit(jax.vmap(train, in_axes=(None, 0, 0, None)))
    members, orders = ensemble(*arguments)

    for member, order, key, rate in zip(members, orders, keys, rates, strict=True):
        alone, _ = fit(new_state(rate), loader, loss_fn, key=key, progress=False)
        np.testing.assert_allclose(member, alone.params, rtol=1e-5, atol=1e-6)
        assert sorted(order.tolist()) == list(range(ROWS))
    assert orders[0].tolist() != orders[1].tolist()

    program = ensemble.trace(*arguments).jaxpr
    assert [value.shape for value in program.in_avals].count(X.shape) == 1
    assert X.shape not in [np.shape(constant) for constant in program.consts]
    made = [value.aval for equation in equations(program) for value in equation.outvars]
    assert (len(keys), BATCH, 3) in [value.shape for value in made]  # The search sees the batches,
    assert not [value for value in made if {ROWS, 3} <= set(value.shape)]  # and no copy of `X`.


def test_the_gradient_through_an_epoch_equals_finite_differences():
    key, weights = jax.random.key(2), np.random.default_rng(1).uniform(0.5, 1.5, ROWS)
    batches = [batch["row"] for batch in make_loader(key)]

    def in_numpy(weights):
        params = np.zeros(3)
        for rows in batches:
            x, y = X[rows].astype(np.float64), Y[rows].astype(np.float64)
            params = params - RATE * (weights[rows] * (x @ params - y)) @ x / len(rows)
        return np.mean((HELD_X @ params - HELD_Y) ** 2)

    def in_jax(weights, loader):
        params, _ = train(loader, key, RATE, weights)
        return jnp.mean((jnp.asarray(HELD_X) @ params - HELD_Y) ** 2)

    loss, gradient = jax.jit(jax.value_and_grad(in_jax))(weights, make_loader())
    nudges = 1e-6 * np.eye(ROWS)
    expected = [(in_numpy(weights + nudge) - in_numpy(weights - nudge)) / 2e-6 for nudge in nudges]
    np.testing.assert_allclose(loss, in_numpy(weights), rtol=1e-5)
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-7)
