"""A sampler and a wrapper that a user writes work wherever the package's own do."""

import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from dataloader_nb import CheckpointError, DataLoader, TrainState, evaluate, fit
from dataloader_nb.compilations import record_compilations
from dataloader_nb.samplers import Sampler, Shuffled
from dataloader_nb.sources import (
    ArraySource,
    DiskSource,
    RaggedSource,
    ResampledSource,
    Source,
    WindowSource,
)
from dataloader_nb.transforms import BatchTransform
from dataloader_nb.tree import pytree

VALUES = np.arange(20, dtype=np.float32) / 10
CHOSEN = np.array([3, 3, 19, 0, 7, 12, 5, 8, 11, 2, 16])  # One twice, and some not at all.


@pytree
class Rotated(Sampler):
    """The chosen rows, beginning one further on in each epoch."""

    chosen: np.ndarray

    def __len__(self):
        return len(self.chosen)

    def rows(self, words, epoch, positions):
        return self.chosen[(positions + epoch) % len(self)]


@pytree
class Subset(Source):
    source: Source
    chosen: np.ndarray

    def __len__(self):
        return len(self.chosen)

    def read(self, rows):
        return self.source.read(self.chosen[rows])


@pytest.fixture(params=["arrays", "mapped", "disk"])
def make_source(request, tmp_path):
    if request.param == "disk":
        for row, value in enumerate(VALUES):
            np.save(tmp_path / f"{row}.npy", value)
        return lambda **how: DiskSource(20, lambda row: np.load(tmp_path / f"{row}.npy"), **how)
    np.save(tmp_path / "all.npy", VALUES)
    data = np.load(tmp_path / "all.npy", mmap_mode="r" if request.param == "mapped" else None)
    return lambda **how: ArraySource(data, **how)


@pytest.fixture(params=["sampler", "wrapper"])
def case(request, make_source):
    """A loader, and the values of its first three epochs by NumPy's indexing."""
    if request.param == "sampler":
        source = make_source(ordering=Rotated(CHOSEN))
        epochs = [VALUES[np.roll(CHOSEN, -epoch)] for epoch in range(3)]
    else:
        source = Subset(make_source(), CHOSEN)
        whole = DataLoader(VALUES[CHOSEN], batch_size=99, shuffle=True, generator=5)
        epochs = [batch for _ in range(3) for batch in whole]
    return DataLoader([source, BatchTransform(4)], generator=5), epochs


def valid(pairs):
    return np.concatenate([np.asarray(batch)[mask] for batch, mask in pairs])


def collect(carry, batch, mask):
    return carry, (batch, mask)


def test_every_speed_gives_the_same_rows(case):
    loader, epochs = case
    in_a_jit = jax.jit(lambda loader, state: loader.scan_epoch(state, None, collect))
    assert len(loader) == 3 and loader.element_spec().shape == (4,)
    for epoch, expected in enumerate(epochs):
        start = state = loader.init_state().at(epoch)
        stepped = []
        for _ in range(len(loader)):
            batch, state, mask = loader.next(state)
            stepped.append((batch, mask))
        found = [
            np.concatenate(list(loader)),
            valid(stepped),
            valid(loader.iterate(start)),
            valid(zip(*loader.scan_epoch(start, None, collect)[2], strict=True)),
            valid(zip(*in_a_jit(loader, start)[2], strict=True)),
        ]
        np.testing.assert_array_equal(found, [expected] * 5)


def squared_error(model, x, mask):
    return (model(x) - 2 * x) ** 2


START = TrainState.create(jnp.multiply, optax.sgd(0.1), params=0.0)


def test_fit_descends_as_numpy_does_and_resumes(case, tmp_path):
    loader, epochs = case
    weight = 0.0
    for x in (batch for values in epochs for batch in np.split(values, [4, 8])):
        weight -= 0.1 * np.mean(2 * (weight * x - 2 * x) * x)
    for count in (1, 3):
        folder = tmp_path / "run"
        state, _ = fit(START, loader, squared_error, count, progress=False, checkpoint_dir=folder)
    np.testing.assert_allclose(state.params, weight, rtol=1e-5)
    loss = evaluate(START, loader, squared_error)["loss"]
    np.testing.assert_allclose(loss, np.mean(4 * VALUES[CHOSEN] ** 2), rtol=1e-6)


@pytree
class Larger(Source):
    first: Source
    second: Source
    ordering: Sampler

    def __len__(self):
        return len(self.first)

    def read(self, rows):
        return jnp.maximum(self.first.read(rows), self.second.read(rows))


def test_a_wrapper_may_join_sources_use_jax_and_take_a_sampler(make_source):
    source = Larger(make_source(), ArraySource(VALUES[::-1]), Rotated(CHOSEN))
    loader = DataLoader([source, BatchTransform(len(CHOSEN))])
    start, [by_for] = loader.init_state(), list(loader)
    found = by_for, loader.next(start)[0], jax.jit(loader.next)(start)[0]
    np.testing.assert_array_equal(found, [np.maximum(VALUES, VALUES[::-1])[CHOSEN]] * 3)


def with_sampler(chosen):
    return DataLoader([ArraySource(VALUES, Rotated(chosen)), BatchTransform(4)])


def test_what_was_saved_under_one_sampler_is_refused_under_another(tmp_path):
    options = {"progress": False, "checkpoint_dir": tmp_path}
    fit(START, with_sampler(CHOSEN), squared_error, **options)
    with pytest.raises(CheckpointError, match="the sampler is Rotated"):
        fit(START, with_sampler(CHOSEN[::-1]), squared_error, 2, **options)
    with pytest.raises(ValueError, match="the sampler is Rotated"):
        with_sampler(CHOSEN[::-1]).load_state_dict(with_sampler(CHOSEN).state_dict())


def test_a_sampler_with_new_values_compiles_nothing():
    fit(START, with_sampler(CHOSEN), squared_error, progress=False)
    with record_compilations() as compiled:
        fit(START, with_sampler(CHOSEN[::-1]), squared_error, progress=False)
    assert compiled == [] and "ordered by Rotated" in repr(with_sampler(CHOSEN))


def test_the_other_sources_take_a_sampler_too():
    backwards = Rotated(np.array([2, 1, 0]))
    sequences = [np.full(2, number) for number in range(3)]
    sources = {
        WindowSource(np.arange(5), 2, 1, ordering=backwards): lambda it: it["context"][:, 0],
        RaggedSource(sequences, packed=False, ordering=backwards): lambda it: it["inputs"][:, 0],
        ResampledSource(lambda key: (jnp.arange(3), jax.random.bits(key, (3,))), backwards): (
            lambda it: it[0]
        ),
    }
    for source, numbers in sources.items():
        loader = DataLoader([source, BatchTransform(3)])
        batches = next(iter(loader)), loader.next(loader.init_state())[0]
        assert [numbers(batch).tolist() for batch in batches] == [[2, 1, 0]] * 2
    with pytest.raises(ValueError, match="Packed sequences"):
        RaggedSource(sequences, ordering=Shuffled(3))


def test_a_sampler_that_leaves_the_source_is_refused():
    for chosen, message in ([0, 20], "gives row 20"), ([-1], "gives row -1"), ([0.5], "integer"):
        with pytest.raises((ValueError, TypeError), match=message):
            with_sampler(np.array(chosen))


def test_a_source_without_numbered_rows_says_that_it_cannot_be_wrapped():
    drawn = ResampledSource(lambda key: jax.random.normal(key, (20,)))
    for source in drawn, RaggedSource([np.ones(2)] * 20):
        with pytest.raises(NotImplementedError, match="through a wrapper"):
            list(DataLoader([Subset(source, CHOSEN), BatchTransform(4)]))


USERS_PROGRAM = """
import jax
import numpy as np
from dataloader_nb import DataLoader
from dataloader_nb.order import Counter, Mask, Rows, Words
from dataloader_nb.samplers import Sampler
from dataloader_nb.sources import ArraySource, DiskSource
from dataloader_nb.transforms import BatchTransform, BufferTransform
from dataloader_nb.tree import pytree, static

@pytree
class Backwards(Sampler):
    length: int = static()

    def __len__(self) -> int:
        return self.length

    def rows(self, words: Words, epoch: Counter, positions: Rows) -> Rows:
        return self.length - 1 - positions

@pytree
class Unfinished(Sampler):
    def __len__(self) -> int:
        return 3

def add(total: jax.Array, batch: jax.Array, mask: jax.Array) -> tuple[jax.Array, None]:
    return total + batch.sum(where=mask), None

def forgets_the_mask(total: jax.Array, batch: jax.Array) -> tuple[jax.Array, None]:
    return total, None

data = np.arange(3)
loader = DataLoader([ArraySource(data, ordering=Backwards(3)), BatchTransform(2)])
state = loader.init_state(jax.random.key(0))
loader.scan_epoch(state.at(1), 0, add)
DiskSource(3, float, ordering="sequential")
mask: Mask = data > 0

ArraySource(data, ordering="shufle")  # wrong
DiskSource(3, float, ordering=True)  # wrong
ArraySource(data, ordering=Unfinished())  # wrong
BufferTransform(4, 2, mode="shuffle")  # wrong
loader.init_state("seed")  # wrong
loader.init_state(0.5)  # wrong
loader.next(0)  # wrong
state.at(1.5)  # wrong
loader.scan_epoch(state, 0, forgets_the_mask)  # wrong
ArraySource(data).read([0, 1])  # wrong
rows: Rows = mask  # wrong
"""


def test_mypy_catches_each_mistake_in_a_users_program_and_nothing_else(tmp_path):
    (program := tmp_path / "program.py").write_text(USERS_PROGRAM)
    root = Path(__file__).parents[1]
    run = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", program],
        cwd=root,
        capture_output=True,
        text=True,
    )
    errors = [line for line in run.stdout.splitlines() if ": error:" in line]
    found = {int(line.split(": error:")[0].rpartition(":")[2]) for line in errors}
    lines = enumerate(USERS_PROGRAM.splitlines(), start=1)
    assert found == {number for number, line in lines if line.endswith("# wrong")}, run.stdout
