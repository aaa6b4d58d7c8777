"""A run whose parameters are sharded. Prints what the tests compare, as JSON."""

import contextlib
import json

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax.sharding import AxisType
from programs import parallel
from programs.processes import set_up

from dataloader_nb import DataLoader, TrainState, evaluate, fit, load_model, predict, training
from dataloader_nb.compilations import record_compilations
from dataloader_nb.sources import ArraySource
from dataloader_nb.transforms import BatchTransform, DevicePutTransform

WIDTH = 32


class Network(nnx.Module):
    def __init__(self, mesh=None, names_outputs=False):
        rngs = nnx.Rngs(0)
        self.first, self.last = nnx.Linear(4, WIDTH, rngs=rngs), nnx.Linear(WIDTH, 1, rngs=rngs)
        self.names_outputs = names_outputs
        if mesh:
            axes = mesh.axis_names
            for layer, spec in (self.first, jax.P(None, axes)), (self.last, jax.P(axes)):
                whole = np.asarray(layer.kernel[...].addressable_data(0))
                layer.kernel = nnx.Param(jax.device_put(whole, jax.NamedSharding(mesh, spec)))

    def __call__(self, x):
        options = {"out_sharding": jax.P("data")} if self.names_outputs else {}
        return self.last(jnp.tanh(self.first(x, **options)), **options)[:, 0]


def loss_fn(model, batch, mask):
    return (model(batch["x"]) - batch["y"]) ** 2


def make_loader(mesh=None, ordering="shuffle"):
    put = [DevicePutTransform(jax.NamedSharding(mesh, jax.P("data")))] if mesh else []
    return DataLoader([ArraySource(parallel.DATA, ordering), BatchTransform(64), *put])


def start(mesh=None, **options):
    return TrainState.create(Network(mesh, **options), optax.adam(0.01))


def train(state, loader, steps=40, **options):
    options |= {"every": 10, "eval_loader": loader, "keep_best": "eval_loss", "progress": False}
    return fit(state, loader, loss_fn, steps=steps, **options)


def shares(tree):
    """The part of each kernel, and of each of its moments, that one device holds."""
    arrays = [a for a in jax.tree.leaves(tree) if a.shape in ((4, WIDTH), (WIDTH, 1))]
    return sorted({a.addressable_data(0).size / a.size for a in arrays if not a.is_deleted()})


def survey(mesh, folder, split_batches=True, **options):
    state, loader = start(mesh, **options), make_loader(mesh if split_batches else None)
    seen, counts = [], []
    with record_compilations() as compiled:
        for report in training(state, loader, loss_fn, steps=20, every=10, eval_loader=loader):
            counts.append(len(compiled))
            seen += shares(report.state)
    train(state, loader, steps=20, checkpoint_dir=folder)
    end, history = train(state, loader, checkpoint_dir=folder)
    loaded = load_model(folder, Network(mesh), best=True)
    scores = predict(end, make_loader(None, "sequential"), lambda model, batch: model(batch["x"]))
    given, kept = (it.params["first"]["kernel"].sharding for it in (state, end))
    return {
        "history": dict(history),
        "evaluate": evaluate(end, loader, loss_fn)["loss"],
        "predict": float(np.mean((scores - parallel.DATA["y"]) ** 2)),
        "shares": sorted({*seen, *shares((end, history.best, nnx.state(loaded)))}),
        "same sharding": given == kept,
        "compiled late": counts[-1] - counts[0],
    }


if __name__ == "__main__":
    folder, reports = set_up(), {}
    count = jax.device_count()
    explicit = jax.make_mesh((count,), ("data",))
    cases = {"explicit": (explicit, False, {})}
    if jax.process_count() == 1:
        automatic = jax.make_mesh((2, count // 2), ("data", "model"), (AxisType.Auto,) * 2)
        cases |= {
            "automatic": (automatic, False, {"split_batches": False}),
            "automatic, set": (automatic, True, {}),
            "explicit, set": (explicit, True, {}),
            "out_sharding": (explicit, True, {"names_outputs": True}),
        }
    for name, (mesh, is_set, options) in cases.items():
        with jax.set_mesh(mesh) if is_set else contextlib.nullcontext():
            reports[name] = survey(mesh, f"{folder}/{name}", **options)
    other = jax.make_mesh((count // 2, 2), ("data", "model"))
    _, moved = train(start(other), make_loader(other), 50, checkpoint_dir=f"{folder}/explicit")
    print(json.dumps({"cases": reports, "on another mesh": dict(moved)}))
