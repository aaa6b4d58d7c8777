"""The image datasets, on the real files and in a fresh process."""

import gzip
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from dataloader_nb import DataLoader
from dataloader_nb.datasets import FashionMNISTDataset, MNISTDataset
from dataloader_nb.transforms import BatchTransform


@pytest.fixture
def fashion_dir():
    folder = Path("/usr/share/datasets/fashion-mnist")
    if not folder.is_dir():
        pytest.skip("needs Debian's package dataset-fashion-mnist")
    return folder


def plain_read(folder, prefix):
    """The published layout, read with no help from the package."""
    images = gzip.decompress((folder / f"{prefix}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{prefix}-labels-idx1-ubyte.gz").read_bytes())
    return np.frombuffer(images[16:], "u1").reshape(-1, 28, 28, 1), np.frombuffer(labels[8:], "u1")


@pytest.mark.parametrize(
    ("split", "prefix", "total", "drawn"),
    [("train", "train", 60_000, 10_000), ("test", "t10k", 10_000, 2_000)],
)
def test_mnist_and_the_draw_that_its_sample_states(mnist_dir, split, prefix, total, drawn):
    images, labels = plain_read(mnist_dir, prefix)
    rows = np.random.RandomState(0).permutation(total)[:drawn]
    full = MNISTDataset(split, data_dir=mnist_dir).as_array_dict()
    sample = MNISTDataset(split, sample=True).as_array_dict()
    for field, expected in [("image", images), ("label", labels)]:
        assert np.array_equal(full[field], expected)
        assert np.array_equal(sample[field], expected[rows])


@pytest.mark.parametrize(
    ("split", "prefix", "each"), [("train", "train", 6_000), ("test", "t10k", 1_000)]
)
def test_debians_fashion_mnist(fashion_dir, split, prefix, each):
    images, labels = plain_read(fashion_dir, prefix)
    read = FashionMNISTDataset(split, data_dir=fashion_dir).as_array_dict()
    assert np.array_equal(read["image"], images) and np.array_equal(read["label"], labels)
    assert np.bincount(read["label"]).tolist() == [each] * 10


def test_a_disk_source_leaves_the_images_on_disk(fashion_dir, tmp_path):
    tracemalloc.start()
    source = FashionMNISTDataset.make_disk_source(
        data_dir=fashion_dir, cache_dir=tmp_path, ordering="sequential"
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6  # the images take 47 MB
    batch = next(iter(DataLoader([source, BatchTransform(100)])))
    assert np.array_equal(batch["image"], plain_read(fashion_dir, "train")[0][:100])


def run_python(code, *args):
    command = [sys.executable, "-c", textwrap.dedent(code), *args]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_brings_in_nothing_that_only_downloads_need():
    code = """
        import sys, dataloader_nb.datasets
        print(sorted({"pooch", "requests", "tqdm"} & set(sys.modules)))
    """
    assert run_python(code) == "[]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
def test_false_headers_are_refused_under_a_cap_on_memory(tmp_path):
    terabyte = bytes.fromhex("00000802 00100000 00100000")
    three_gigabytes = bytes.fromhex("00000801 c0000000")
    files = {
        "terabyte": terabyte,
        "plain": three_gigabytes,
        "holds-400-MB.gz": gzip.compress(three_gigabytes) + gzip.compress(bytes(10**7)) * 40,
        "forged-size.gz": gzip.compress(three_gigabytes)[:-4] + bytes.fromhex("080000c0"),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    code = """
        import resource, sys
        from dataloader_nb.datasets import read_idx

        with open("/proc/self/statm") as status:
            cap = int(status.read().split()[0]) * resource.getpagesize() + 100 * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for path in sys.argv[1:]:
            try:
                read_idx(path)
            except ValueError as error:
                print(error)
    """
    errors = run_python(code, *(tmp_path / name for name in files)).splitlines()
    assert all(name in error for name, error in zip(files, errors, strict=True))
