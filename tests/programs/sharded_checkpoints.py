"""Saves a tree that is split over devices, and fills it on other meshes. Asserts as it goes."""

import json
import resource
import warnings
from contextlib import ExitStack, nullcontext
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import P
from jax.sharding import AxisType
from programs.processes import set_up

from dataloader_nb.train.checkpoints import CheckpointError, CheckpointFolder
from dataloader_nb.train.shards import StoredArray, needs_all_processes

WEIGHTS = np.random.default_rng(0).normal(size=(256, 128)).astype(np.float32)
ROWS, COLUMNS, BOTH = P(("a", "b")), P(None, "b"), P("b", "a")


def mesh_of(a, kind=AxisType.Auto):
    return jax.make_mesh((a, jax.device_count() // a), ("a", "b"), axis_types=(kind, kind))


def make_tree(scale, mesh=None, spec=None):
    """The first five leaves are split as `spec` says. With no mesh, all are on the host."""

    def put(array, spec=spec):
        if mesh is None:
            return array
        sharding = jax.NamedSharding(mesh, spec)
        return jax.make_array_from_callback(array.shape, sharding, lambda index: array[index])

    words = scale * np.arange(128, dtype=np.uint32).reshape(8, 8, 2)
    return {
        "params": {
            "w": put(scale * WEIGHTS),
            "half": put(scale * WEIGHTS[:8].astype(jnp.bfloat16)),
        },
        "keys": jax.random.wrap_key_data(put(words)),
        "zeros": put(np.zeros((8, 8), bool)),
        "none": put(np.zeros((0, 8), np.float32)),
        "replicated": put(np.complex64([scale, 1j]), P()),
        "step": np.int32(scale),
        "key": jax.random.key(scale),
    }


def numbers(leaf):
    is_key = jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
    return jax.random.key_data(leaf) if is_key else leaf


def check_fill(found, scale, template):
    trees = found.fill(template), make_tree(scale), template
    for got, expected, like in zip(*map(jax.tree.leaves, trees), strict=True):
        assert got.dtype == expected.dtype and got.shape == expected.shape
        if getattr(like, "committed", False):
            assert got.sharding == like.sharding
        for shard in numbers(got).addressable_shards:
            assert np.array_equal(shard.data, np.asarray(numbers(expected))[shard.index])


def watching_reads(sizes):
    def read(self, index, real=StoredArray.__getitem__):
        values = real(self, index)
        if self.shape == WEIGHTS.shape:
            sizes.append(values.size)
        return values

    return mock.patch.object(StoredArray, "__getitem__", read)


def format_of(found):
    record = json.loads((found.path / "_CHECKPOINT_METADATA").read_text())
    return record["custom_metadata"]["format"]


def leading(folder):
    return folder.locked() if jax.process_index() == 0 else nullcontext()


def other_meshes(root):
    layouts = [(mesh_of(2), ROWS), (mesh_of(2, AxisType.Explicit), COLUMNS), (mesh_of(1), BOTH)]
    for name, (mesh, spec) in zip(
        ["run", "hidden=[64, 64]", "50% a?*{b} #é"], layouts, strict=True
    ):
        folder, tree, sizes = CheckpointFolder(root / name), make_tree(3, mesh, spec), []
        assert needs_all_processes(tree) == (jax.process_count() > 1)
        with leading(folder), jax.set_mesh(mesh), watching_reads(sizes):
            folder.save(tree, {"epoch": 3})
            [found] = folder.newest_first()
            check_fill(found, 3, make_tree(0, mesh, spec))
        assert set(sizes) == {tree["params"]["w"].addressable_data(0).size}  # Never more at once.
        assert format_of(found) == 2 and found.notes == {"epoch": 3} and found.arrays["step"] == 3
        for layout in layouts:
            check_fill(found, 3, make_tree(0, *layout))
        check_fill(found, 3, make_tree(0))
        check_fill(found, 3, jax.device_put(make_tree(0), jax.local_devices()[-1]))

    with watching_reads(sizes := []):
        assert "params/w" in found.arrays and len(list(found.arrays)) == 8 and not sizes
        found.fill(make_tree(0, mesh_of(2), ROWS))
    assert sum(sizes) == WEIGHTS.size // jax.process_count()
    with pytest.raises(CheckpointError, match="another model"):
        found.fill({"params": {"w": WEIGHTS[:8]}})


def format_1(root):
    folder, tree = CheckpointFolder(root), make_tree(2, mesh_of(2), P())
    assert not needs_all_processes(tree)
    if jax.process_index() == 0:
        folder.save(tree, {})
    folder.save(make_tree(1, mesh_of(2), ROWS), {})
    newer, older = folder.newest_first()
    assert (format_of(newer), format_of(older)) == (2, 1)
    check_fill(older, 2, make_tree(0, mesh_of(2, AxisType.Explicit), BOTH))


def old_and_bad(root):
    folder, mesh = CheckpointFolder(root), mesh_of(2)
    theirs = root / "checkpoint-000002" / "a.bin"
    if jax.process_index() == 0:
        theirs.parent.mkdir(parents=True)
        theirs.write_text("theirs")
    for epoch in range(1, 6):
        folder.save(make_tree(epoch, mesh, ROWS), {"epoch": epoch}, keep=["checkpoint-000001"])
    assert [found.notes["epoch"] for found in folder.newest_first()] == [5, 4, 3, 1]
    assert theirs.read_text() == "theirs"

    one_nan = WEIGHTS.copy()
    one_nan[-1, -1] = np.nan
    split = jax.make_array_from_callback(
        WEIGHTS.shape, jax.NamedSharding(mesh, ROWS), lambda index: one_nan[index]
    )
    folder.save({"params": split}, {"epoch": 6})
    with pytest.warns(UserWarning, match="its weights have NaNs"):
        assert next(folder.newest_first()).notes == {"epoch": 5}


def full_disk(root):
    """Each process in turn cannot write, and all must hear of it."""
    folder, tree = CheckpointFolder(root), make_tree(1, mesh_of(2), ROWS)
    folder.save(tree, {"epoch": 1})
    roomy = resource.getrlimit(resource.RLIMIT_FSIZE)
    for unlucky in range(jax.process_count()):
        with ExitStack() as stack, pytest.raises(CheckpointError, match="is the disk full"):
            if jax.process_index() == unlucky:
                stack.callback(resource.setrlimit, resource.RLIMIT_FSIZE, roomy)
                resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, roomy[1]))
            folder.save(tree, {"epoch": 2})
        assert [found.notes["epoch"] for found in folder.newest_first()] == [1]
    folder.save(tree, {"epoch": 3})
    assert [found.notes["epoch"] for found in folder.newest_first()] == [3, 1]
    assert len(list(root.iterdir())) == 2


def one_process_only(root):
    """The leader alone saves what is split over its own devices."""
    if jax.process_index() == 0:
        mesh = jax.sharding.Mesh(np.reshape(jax.local_devices(), (1, -1)), ("a", "b"))
        folder, tree = CheckpointFolder(root), make_tree(2, mesh, ROWS)
        assert not needs_all_processes(tree)
        folder.save(tree, {})
        check_fill(next(folder.newest_first()), 2, make_tree(0, mesh, COLUMNS))


def to_damage(root):
    for name in "packed", "[plain]":
        for epoch in 1, 2:
            tree = {"w": make_tree(epoch, mesh_of(2), COLUMNS)["params"]["w"]}
            CheckpointFolder(root / name).save(tree, {"epoch": epoch})


if __name__ == "__main__":
    folder = Path(set_up())
    warnings.simplefilter("error", UserWarning)
    for case in other_meshes, format_1, old_and_bad, full_disk, one_process_only, to_damage:
        case(folder / case.__name__)
    full_disk(folder / "full [plain]")
    print("{}")
