"""A key gives the rows and the draws that it gave in the release, at every speed.

The batches were recorded from commit 5bb5ec0, and are never written again. They hold only
integers, so that no version of JAX may round them otherwise.
"""

import json
import math
import zlib
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dataloader_nb import ArrayDataset, DataLoader
from dataloader_nb.sources import (
    ArraySource,
    DiskSource,
    GymnaxSource,
    HostSource,
    RaggedSource,
    ResampledSource,
    Source,
    WindowSource,
)
from dataloader_nb.transforms import (
    BatchTransform,
    BufferTransform,
    MapTransform,
    RandomCropTransform,
    RandomFlipTransform,
    RandomMapTransform,
    StatefulTransform,
    Transform,
)
from dataloader_nb.tree import pytree, static

RECORDED = Path(__file__).parents[1] / "fixtures" / "release_batches.json"
SEED, EPOCHS = 7, 2
ROWS = np.arange(10, dtype=np.int32)


def draw(key, shape=()):
    """Numbers straight from the key, since `jax.random` takes a second to compile each time."""
    assert jax.random.key_impl(key) == "threefry2x32"  # With the words, this fixes every draw.
    return draw_from_words(jax.random.key_data(key), shape)


def draw_from_words(words, shape=()):
    counts = jnp.arange(1, math.prod(shape) + 1, dtype=jnp.uint32).reshape(shape)
    return ((words[0] * counts + words[1]) % 1000).astype(jnp.int32)


def with_draw(value, key):
    return {"row": value, "draw": draw(key, value.shape)}


@pytree
class Pairs(Source):
    points: jax.Array
    ordering: str = static(default="shuffle")

    def __len__(self):
        return len(self.points) ** 2

    def read(self, rows):
        first, second = divmod(rows, len(self.points))
        return self.points[first], self.points[second]


@pytree
class Squares(HostSource):
    length: int = static()

    def __len__(self):
        return self.length

    def load(self, rows):
        return np.asarray(rows, np.int32) ** 2


@pytree
class Jitter(Transform):
    spacing: int

    def apply(self, value, mask, key):
        return self.spacing * value + draw(key, value.shape)


@pytree
class RunningSum(StatefulTransform):
    def init_memory(self, batch):
        return jnp.int32(0)

    def step(self, memory, batch, mask, words):
        memory += draw_from_words(words)
        return memory, batch + 10 * memory, mask


class Indexed:
    def __len__(self):
        return 10

    def __getitem__(self, index):
        return {"row": np.int32(index)}


class Stream:
    def __iter__(self):
        return iter(ROWS)


def short(dataset, batch_size=4, shuffle=True, **options):
    return DataLoader(dataset, batch_size=batch_size, shuffle=shuffle, generator=SEED, **options)


def stages(*stages):
    return DataLoader(list(stages), generator=SEED)


def in_fours(*before):
    return stages(*before, BatchTransform(4))


def mapped(folder):
    np.save(folder / "rows.npy", ROWS)
    return short(np.load(folder / "rows.npy", mmap_mode="r"))


def ragged(**options):
    """A step's value is ten times its sequence's number, plus its place in the sequence."""
    sequences = [10 * number + ROWS[:length] for number, length in enumerate([3, 1, 4, 2, 5, 2, 3])]
    return stages(RaggedSource(sequences, **options), BatchTransform(3))


def images():
    return ArraySource({"image": np.arange(1, 41, dtype=np.int32).reshape(10, 2, 2)})


def buffered(**options):
    return in_fours(ArraySource(ROWS), BufferTransform(6, 3, **options))


def catch(num_envs):
    """The actions are the policy's draws, and where the ball starts is the environment's."""
    env, params = pytest.importorskip("gymnax").make("Catch-bsuite")

    def act(obs, policy_state, new_episode, key):
        return draw(key) % 3, policy_state

    def whole_numbers(row):
        cells = row["state"].reshape(*row["action"].shape, -1)
        return {"action": row["action"], "ball": cells.argmax(-1), "done": row["done"]}

    source = GymnaxSource(env, params, act, steps_per_epoch=14, num_envs=num_envs)
    return stages(source, BatchTransform(8), MapTransform(whole_numbers))


CASES = {
    "arrays": lambda _: short(ROWS),
    # The shuffle is of one kind up to 256 rows and of another above, and long ones go in blocks.
    "arrays-256": lambda _: short(np.arange(256), 100),
    "arrays-257": lambda _: short(np.arange(257), 100),
    "arrays-70001": lambda _: short(np.arange(70_001), 30_000),
    "arrays-sequential": lambda _: short(ROWS, shuffle=False),
    "arrays-drop-last": lambda _: short(ROWS, drop_last=True),
    "arrays-unbatched": lambda _: stages(ArraySource(ROWS[:5])),
    "array-dataset": lambda _: short(ArrayDataset(ROWS, -ROWS)),
    "memory-mapped": mapped,
    "disk": lambda _: in_fours(DiskSource(10, np.int32)),
    "python-dataset": lambda _: short(Indexed()),
    "stream": lambda _: short(Stream()),
    "stream-small-buffer": lambda _: short(Stream(), shuffle_buffer=4),
    "resampled": lambda _: in_fours(ResampledSource(lambda key: draw(key, (10,)))),
    "resampled-shuffled": lambda _: in_fours(ResampledSource(lambda k: draw(k, (10,)), "shuffle")),
    "windows": lambda _: in_fours(WindowSource(np.arange(15), context=2, horizon=1, stride=2)),
    "ragged-packed": lambda _: ragged(steps=4),
    "ragged-sequential": lambda _: ragged(steps=4, ordering="sequential"),
    "ragged-time-major": lambda _: ragged(steps=4, time_major=True),
    "ragged-unpacked": lambda _: ragged(packed=False),
    "gymnax": lambda _: catch(None),
    "gymnax-side-by-side": lambda _: catch(2),
    "own-source": lambda _: in_fours(Pairs(np.array([1, 2, 3]))),
    "own-host-source": lambda _: in_fours(Squares(10)),
    "random-map-before-batch": lambda _: in_fours(ArraySource(ROWS), RandomMapTransform(with_draw)),
    "random-map-after-batch": lambda _: stages(
        ArraySource(ROWS), BatchTransform(4), RandomMapTransform(with_draw)
    ),
    # A stage's number is part of its key.
    "random-map-third": lambda _: in_fours(
        ArraySource(ROWS), MapTransform(abs), MapTransform(abs), RandomMapTransform(with_draw)
    ),
    "random-map-on-disk": lambda _: in_fours(
        DiskSource(10, np.int32), RandomMapTransform(with_draw)
    ),
    "crop": lambda _: in_fours(images(), RandomCropTransform(2, padding=1)),
    "flip-after-batch": lambda _: stages(images(), BatchTransform(4), RandomFlipTransform()),
    "buffer-sequential-fifo": lambda _: buffered(),
    "buffer-sequential-reservoir": lambda _: buffered(write_mode="reservoir"),
    "buffer-shuffled-fifo": lambda _: buffered(mode="shuffled"),
    "buffer-shuffled-reservoir": lambda _: buffered(mode="shuffled", write_mode="reservoir"),
    "buffer-two-draws": lambda _: in_fours(
        ArraySource({"row": ROWS}), BufferTransform(6, 3, sample_size=2, mode="shuffled")
    ),
    "own-transform": lambda _: stages(
        ArraySource(ROWS), Jitter(1000), BatchTransform(4), Jitter(1000)
    ),
    "own-stateful-transform": lambda _: in_fours(ArraySource(ROWS), RunningSum()),
}


def plain(batch, mask=True):
    """A batch as JSON, without its padding. Where that cannot be cut off, it is -1."""
    mask = np.asarray(mask)

    def numbers(array):
        array = np.asarray(array).astype(np.int64, casting="safe")
        if mask.ndim == 1:
            array = array[mask]
        else:
            array[~mask] = -1
        if array.size > 100:
            return {"begins": array[:8].tolist(), "crc32": zlib.crc32(array.astype("<i8"))}
        return array.tolist()

    return json.loads(json.dumps(jax.tree.map(numbers, batch)))


def by_for(loader):
    for _ in range(EPOCHS):
        yield [plain(b, b.pop("mask", True) if isinstance(b, dict) else True) for b in loader]


def by_next(loader):
    state = loader.init_state(jax.random.key(SEED))
    for _ in range(EPOCHS):
        epoch = []
        for _ in range(loader.steps_per_epoch):
            batch, state, mask = loader.next(state)
            epoch.append(plain(batch, mask))
        yield epoch


def by_iterate(loader):
    state = loader.init_state(SEED)
    for _ in range(EPOCHS):
        batches = loader.iterate(state)
        yield [plain(batch, mask) for batch, mask in batches]
        state = batches.state


def keep(carry, batch, mask):
    return carry, (batch, mask)


def by_scan_epoch(loader):
    state = loader.init_state()
    for _ in range(EPOCHS):
        state, _, stacked = loader.scan_epoch(state, None, keep)
        leaves, structure = jax.tree.flatten(jax.device_get(stacked))
        yield [plain(*structure.unflatten(step)) for step in zip(*leaves, strict=True)]


@pytest.mark.parametrize("case", CASES)
def test_every_speed_gives_the_batches_of_the_release(case, tmp_path):
    recorded = json.loads(RECORDED.read_text())[case]
    loader = CASES[case](tmp_path)
    # A stream has no steps to jump to, so only `for` reads it.
    compiled = [] if case.startswith("stream") else [by_next, by_iterate, by_scan_epoch]
    for speed in (by_for, *compiled):
        assert list(speed(loader)) == recorded, speed.__name__


def test_no_recorded_case_is_left_out():
    assert list(json.loads(RECORDED.read_text())) == list(CASES)
