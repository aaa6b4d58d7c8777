"""Each way of choosing rows, over every kind of dataset, at every speed, and in two processes."""

import jax
import numpy as np
import pytest
from programs import rows as program
from programs.processes import launch
from programs.rows import CHOICES, CHOSEN, DATASETS, LABELS, ROWS, WEIGHTS, loader_of, train

from dataloader_nb import CheckpointError, ConcatDataset, DataLoader, Subset, random_split
from dataloader_nb.compilations import record_compilations
from dataloader_nb.samplers import WeightedSampler
from dataloader_nb.sources import DiskSource

every_choice = pytest.mark.parametrize("choice", CHOICES)
every_kind = pytest.mark.parametrize("kind", DATASETS)


def valid(pairs):
    return np.concatenate([np.asarray(batch)[mask] for batch, mask in pairs])


def collect(carry, batch, mask):
    return carry, (batch, mask)


def check_counts(choice, epoch):
    counts = np.bincount(epoch.astype(int), minlength=20)
    if choice == "split":
        assert counts.max() == 1 and (counts[~LABELS].sum(), counts[LABELS].sum()) == (12, 3)
    elif choice == "balanced":
        assert counts[LABELS].sum() == counts[~LABELS].sum() == 5
        assert counts[~LABELS].max() == counts[LABELS].min() == 1
    elif choice == "weighted":
        np.testing.assert_array_equal(counts, WEIGHTS)
    elif choice == "mixed":
        assert (counts[~LABELS].sum(), counts[LABELS].sum()) == (12, 6)
        assert counts[LABELS].min() >= 1 and counts.max() <= 2
    elif choice == "listed":
        assert epoch.tolist() == CHOSEN
    else:
        assert sorted(epoch) == sorted(CHOSEN + [0, 1, 2] * (choice == "joined"))


@every_choice
@every_kind
def test_every_speed_gives_the_expected_rows(choice, kind, tmp_path):
    loader, over_arrays = loader_of(choice, DATASETS[kind](tmp_path)), loader_of(choice, ROWS)
    assert loader.pipeline.reader.on_device == (kind == "arrays" and choice != "listed")
    in_a_jit = jax.jit(lambda loader, state: loader.scan_epoch(state, None, collect))
    for epoch in range(2):
        check_counts(choice, expected := np.concatenate(list(over_arrays)))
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


def descend(choice):
    weight, loader = 0.0, loader_of(choice, ROWS)
    for x in (batch for _ in range(3) for batch in loader):
        weight -= 0.001 * np.mean(2 * (weight * x - x) * x)
    return weight


@every_choice
@every_kind
def test_fit_descends_as_numpy_does_and_resumes(choice, kind, tmp_path, capsys):
    dataset, options = DATASETS[kind](tmp_path), {"checkpoint_dir": tmp_path / "run"}
    train(loader_of(choice, dataset), None, steps=2, **options)
    found = train(loader_of(choice, dataset), 3, **options)
    assert "and 2 steps" in capsys.readouterr().out
    np.testing.assert_allclose(found, descend(choice), rtol=1e-5)


def test_two_processes_train_as_one_does(tmp_path):
    for report in launch(program, devices=1, processes=2, folder=tmp_path):
        for choice in CHOICES:
            found = [report[f"{choice} {kind}"] for kind in DATASETS]
            np.testing.assert_allclose(found, descend(choice), rtol=1e-5)
        for name, expected in program.train_a_zip(ROWS).items():
            found = [report[f"zip {kind}"][name] for kind in DATASETS]
            np.testing.assert_allclose(found, [expected] * 3, rtol=1e-4)


def weighted(weights):
    return DataLoader(ROWS, batch_size=4, sampler=WeightedSampler(weights))


def test_other_weights_compile_nothing_and_are_refused_on_a_resume(tmp_path):
    first, second = weighted(WEIGHTS), weighted(ROWS**4)
    first.next(state := first.init_state())
    with record_compilations() as compiled:
        second.next(state)
    assert not compiled
    train(first, 1, checkpoint_dir=tmp_path)
    with pytest.raises(CheckpointError, match="the sampler"):
        train(second, 2, checkpoint_dir=tmp_path)


def test_a_source_on_disk_is_read_only_where_it_is_chosen():
    read = []
    subset = Subset(DiskSource(20, lambda row: read.append(row) or row), CHOSEN)
    assert np.concatenate(list(DataLoader(subset, batch_size=4))).tolist() == read == CHOSEN


def test_pytorch_gives_the_same_sizes_and_rows():
    torch = pytest.importorskip("torch")
    theirs, dataset = torch.utils.data, torch.utils.data.TensorDataset(torch.arange(23))
    for lengths in [0.5, 0.3, 0.2], [0.34, 0.33, 0.33], [20, 3], [1.0]:
        ours, peers = random_split(dataset, lengths), theirs.random_split(dataset, lengths)
        assert list(map(len, ours)) == list(map(len, peers))
    ours = ConcatDataset([Subset(dataset, [5, -1]), dataset])
    peers = theirs.ConcatDataset([theirs.Subset(dataset, [5, -1]), dataset])
    assert [ours[i] for i in range(-25, 25)] == [peers[i] for i in range(-25, 25)]


@pytest.mark.parametrize(
    "options",
    [{}, {"backend": "pytorch", "num_workers": 1, "multiprocessing_context": "spawn"}],
    ids=["here", "spawned"],
)
def test_a_pytorch_sampler_gives_the_batches_that_it_gives_there(options):
    torch = pytest.importorskip("torch")

    def epochs(make_loader, dataset, **options):
        generator = torch.Generator().manual_seed(0)
        sampler = torch.utils.data.WeightedRandomSampler(WEIGHTS, 10, generator=generator)
        loader = make_loader(dataset, batch_size=4, sampler=sampler, **options)
        return [batch.tolist() for _ in range(2) for batch in loader]

    in_parts = ConcatDataset([ROWS[:7], Subset(list(ROWS), range(7, 20))])
    assert epochs(DataLoader, in_parts, **options) == epochs(torch.utils.data.DataLoader, ROWS)
