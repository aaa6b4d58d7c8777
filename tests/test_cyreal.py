"""Programs written for cyreal 0.2.1 run here with the import changed.

Its README and tutorials are read from the installed package, and are not part of this project.
"""

import ast
import importlib
import inspect
import re
import shutil
from importlib.metadata import metadata
from importlib.resources import files

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dataloader_nb.compilations import record_compilations
from dataloader_nb.datasets import MNISTDataset
from dataloader_nb.loader import DataLoader
from dataloader_nb.pipeline import LoaderState
from dataloader_nb.sources import ArraySource
from dataloader_nb.transforms import BatchTransform, DevicePutTransform
from dataloader_nb.tree import describe

IMAGES = "{'image': uint8[128,28,28,1], 'label': int32[128]}"


def test_the_calls_of_a_quick_start_work_on_the_sample():
    digits = MNISTDataset(split="test", sample=True).as_array_dict()
    stages = [ArraySource(digits, ordering="shuffle"), BatchTransform(batch_size=128)]
    loader = DataLoader([*stages, DevicePutTransform()])
    first, state, mask = jax.jit(loader.next)(loader.init_state(jax.random.key(0)))
    assert describe(first) == IMAGES

    labels = [first["label"]]
    with record_compilations() as compiled:
        for _ in range(loader.steps_per_epoch - 1):
            batch, state, mask = jax.jit(loader.next)(state)
            labels.append(np.asarray(batch["label"])[np.asarray(mask)])
    assert compiled == []
    np.testing.assert_array_equal(np.sort(np.concatenate(labels)), np.sort(digits["label"]))

    def add_labels(total, batch, mask):
        return total + batch["label"].sum(where=mask), None

    state, total, _ = loader.scan_epoch(state, jnp.array(0), add_labels)
    assert total == digits["label"].sum() and state.epoch == 2


@pytest.fixture
def cyreal():
    return pytest.importorskip("cyreal")


@pytest.fixture
def cached_mnist(mnist_dir, tmp_path, monkeypatch):
    """A cache that has MNIST already, so that nothing is downloaded."""
    (tmp_path / "mnist").mkdir()
    for file in mnist_dir.glob("*.gz"):
        shutil.copyfile(file, tmp_path / "mnist" / file.name)
    monkeypatch.setenv("DATALOADER_NB_CACHE", str(tmp_path))


def run_ported(text):
    """Run the Python blocks of `text` on our package, and return their variables."""
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.S))
    code = re.sub(r"^from cyreal\.", "from dataloader_nb.", code, flags=re.M)
    assert "dataloader_nb" in code and "cyreal" not in code
    exec(code, scope := {})
    return scope


def run_tutorial(name):
    source = (files("cyreal") / "tutorials" / f"{name}.py").read_text()
    return run_ported(ast.get_docstring(ast.parse(source)))


def test_every_tutorial_has_a_test(cyreal):
    names = {file.name[:-3] for file in (files("cyreal") / "tutorials").iterdir()}
    assert all(f"test_{name}" in globals() for name in names if not name.startswith("_"))


def test_the_readme(cyreal, cached_mnist):
    result = run_ported(metadata("cyreal").json["description"])
    assert describe(result["batch"]) == IMAGES and result["mask"].sum() == 60_000 % 128
    assert result["model_state"]["params"] == 2 * 469 and result["state"].epoch == 4


def test_mnist_quickstart(cyreal, cached_mnist):
    result = run_tutorial("mnist_quickstart")
    assert describe(result["batch"]) == IMAGES and result["mask"].sum() == 60_000 % 128
    assert (result["state"].epoch, result["state"].step) == (1, 0)


def test_scan_and_jit(cyreal, cached_mnist):
    result = run_tutorial("scan_and_jit")
    assert result["model_state"]["params"] == 79 and result["loader_state"].epoch == 1


def test_disk_stream(cyreal, cached_mnist):
    result = run_tutorial("disk_stream")
    in_memory = DataLoader([ArraySource(MNISTDataset().as_array_dict()), BatchTransform(128)])
    batch, _, mask = in_memory.next(result["state"].at(0, 468))
    np.testing.assert_equal(*jax.device_get([(result["batch"], result["mask"]), (batch, mask)]))


# These two unpack `next` as (batch, mask, state), so their last two names are swapped, with
# cyreal's own loader as with ours.


def test_host_callback(cyreal, cached_mnist, capsys):
    result = run_tutorial("host_callback")
    assert describe(result["sample"]) == IMAGES
    assert isinstance(result["mask"], LoaderState) and result["state"].all()
    [line] = capsys.readouterr().out.splitlines()
    images, labels = jax.device_get((result["sample"]["image"], result["sample"]["label"]))
    expected = np.mean((images.mean(axis=(1, 2, 3)) - labels) ** 2)
    assert float(line.split()[-1]) == pytest.approx(expected, rel=1e-4)


def test_buffer_quickstart(cyreal, cached_mnist):
    result = run_tutorial("buffer_quickstart")
    assert describe(result["sample"]) == "{'image': uint8[8,16,28,28,1], 'label': int32[8,16]}"
    state, mask = result["mask"], result["loader_state"]
    assert mask.sum(axis=1).tolist() == [1] * 8  # Before `prefill`, each row passes through once.
    *_, (_, mask) = result["loader"].iterate(state, steps=2)
    assert mask.all()


def test_rl_quickstart(cyreal):
    pytest.importorskip("gymnax")
    result = run_tutorial("rl_quickstart")
    assert result["batch"]["state"].shape == (16, 4) and result["mask"].all()
    assert result["state"].epoch == 2
    np.testing.assert_array_equal(result["state"].memory[0].policy_state["params"], np.ones((4, 2)))


# The same pipeline in both libraries, on arrays in memory.

ROWS = {
    "image": np.random.default_rng(0).integers(0, 256, (10, 3, 3, 1), np.uint8),
    "label": np.arange(10, dtype=np.int32),
}


def add_one(batch, mask):
    return {**batch, "label": batch["label"] + 1}


PIPELINES = {
    "batch": lambda t: [t.BatchTransform(batch_size=4)],
    "drop_last": lambda t: [t.BatchTransform(batch_size=4, drop_last=True)],
    "no batch": lambda t: [],
    "device": lambda t: [t.BatchTransform(batch_size=5), t.DevicePutTransform()],
    "map": lambda t: [t.BatchTransform(batch_size=4), t.MapTransform(fn=add_one)],
    "callback": lambda t: [t.BatchTransform(batch_size=4), t.HostCallbackTransform(fn=add_one)],
    "normalize": lambda t: [t.BatchTransform(batch_size=4), t.NormalizeImageTransform()],
    "flatten": lambda t: [t.BatchTransform(batch_size=4), t.FlattenTransform(data_key="image")],
    "rename": lambda t: [t.RenameTransform({"label": "y"}), t.BatchTransform(batch_size=4)],
    "fifo": lambda t: [t.BufferTransform(capacity=4, prefill=2), t.BatchTransform(batch_size=1)],
}


def modules(package):
    return [importlib.import_module(f"{package}.{m}") for m in ("loader", "sources", "transforms")]


def first_epoch(package, stages):
    loading, sources, transforms = modules(package)
    source = sources.ArraySource(ROWS, ordering="sequential")
    loader = loading.DataLoader(pipeline=[source, *stages(transforms)])
    return jax.device_get(list(loader.iterate(loader.init_state(jax.random.key(0)))))


@pytest.mark.parametrize("name", PIPELINES)
def test_the_first_epoch_has_cyreals_shapes_and_rows(cyreal, name):
    ours, theirs = (first_epoch(p, PIPELINES[name]) for p in ("dataloader_nb", "cyreal"))
    assert describe(ours) == describe(theirs)
    assert sum(mask.sum() for _, mask in ours) == min(10, sum(mask.size for _, mask in ours))
    for (batch, mask), (their_batch, their_mask) in zip(ours, theirs, strict=True):
        assert their_mask.all()  # It fills a short batch from the next epoch, where we mask.
        for field in batch:
            np.testing.assert_allclose(batch[field][mask], their_batch[field][mask], rtol=1e-6)


def test_a_buffers_draws_have_cyreals_shapes(cyreal):
    def stages(t):
        return [t.BufferTransform(8, 4, 3, "shuffled", "reservoir"), t.BatchTransform(5)]

    ours, theirs = (first_epoch(package, stages) for package in ("dataloader_nb", "cyreal"))
    assert [describe(batch) for batch, _ in ours] == [describe(batch) for batch, _ in theirs]


def test_a_source_alone_steps_as_cyreals_does(cyreal):
    """cyreal predates gymnax 1.1, so it gets the five values of the older `step`."""
    env, env_params = pytest.importorskip("gymnax").make("CartPole-v1")

    class Older:
        reset = env.reset

        def step(self, *arguments):
            obs, state, reward, terminated, truncated, info = env.step(*arguments)
            return obs, state, reward, terminated | truncated, info

    def lean(obs, side, new_episode, key):
        return side, side

    results = []
    for package, its_env in [("dataloader_nb", env), ("cyreal", Older())]:
        source = modules(package)[1].GymnaxSource(its_env, env_params, lean, jnp.int32(0), 8)
        setter = importlib.import_module(f"{package}.rl").set_source_policy_state
        row, mask, state = source.next(setter(source.init_state(jax.random.key(0)), jnp.int32(1)))
        assert mask and row["action"] == 1 and not state.new_episode
        results.append(row)
    ours, theirs = results
    assert describe({field: ours[field] for field in theirs}) == describe(theirs)


class Counter:
    """An environment of five values, which does not reset itself."""

    def reset(self, key, params):
        return jnp.zeros(1), jnp.zeros(())

    def step(self, key, state, action, params):
        return (state + action)[None], state + action, -state, state + action >= 3, {}


def test_an_environment_of_five_values_gives_cyreals_rows(cyreal):
    def act(obs, pace, new_episode, key):
        return pace + new_episode, pace

    results = []
    for package in "dataloader_nb", "cyreal":
        _, sources, transforms = modules(package)
        source = sources.GymnaxSource(Counter(), None, act, jnp.ones(()), 16)
        chain, rl = transforms.BatchTransform(8)(source), importlib.import_module(f"{package}.rl")
        loader = modules(package)[0].DataLoader(pipeline=chain)
        state = rl.set_loader_policy_state(loader.init_state(jax.random.key(0)), jnp.ones(()))
        results.append(jax.device_get(loader.next(state)[0]))
    np.testing.assert_equal(*results)
    assert results[0]["next_state"].ravel().tolist() == [2, 3] * 4


@pytest.mark.parametrize("mode", ["batched", "packed"])
def test_stages_that_are_composed_by_calling_step_as_cyreals_do(cyreal, mode):
    data = {"context": jnp.arange(48.0).reshape(4, 3, 2, 2), "target": jnp.arange(4)}
    results = []
    for package in "dataloader_nb", "cyreal":
        _, sources, transforms = modules(package)
        source = sources.ArraySource(data, "sequential")
        batched = transforms.BatchTransform(2, element_spec_override=source.element_spec())(source)
        chain = transforms.TimeSeriesBatchTransform(mode=mode)(batched)
        state = chain.next(chain.init_state(jax.random.key(0)))[2]
        specs = describe((source.element_spec(), chain.element_spec()))
        results.append((jax.device_get(chain.next(state)[:2]), specs, chain.steps_per_epoch))
    np.testing.assert_equal(*results)


MISSING = {
    "sources": set(),
    "rl": set(),
    "loader": set(),
    "transforms": {"SourceTransform"},
    "datasets": {"CelebADataset", "EMNISTDataset"},
}


@pytest.mark.parametrize("module", MISSING)
def test_only_these_classes_and_functions_are_missing(cyreal, module):
    ours, theirs = (importlib.import_module(f"{p}.{module}") for p in ("dataloader_nb", "cyreal"))
    public = {
        name
        for name, value in vars(theirs).items()
        if (inspect.isclass(value) or inspect.isfunction(value))
        and value.__module__.startswith(theirs.__name__)
        and not name.startswith("_")
    }
    assert public - set(vars(ours)) == MISSING[module]
