"""Downloads, against a server on the loopback address."""

import gzip
import hashlib
import io
import socket
import tarfile
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import numpy as np
import pytest

from dataloader_nb import DataLoader, datasets
from dataloader_nb.cli import main
from dataloader_nb.datasets import download as downloads
from dataloader_nb.datasets.download import download
from dataloader_nb.transforms import BatchTransform

CONTENT = bytes(range(256)) * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()
SETS = {
    "mnist": datasets.MNISTDataset,
    "fashion_mnist": datasets.FashionMNISTDataset,
    "kmnist": datasets.KMNISTDataset,
    "cifar10": datasets.CIFAR10Dataset,
    "cifar100": datasets.CIFAR100Dataset,
}


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`, after acting out `server.faults`, one for each request."""

    def do_GET(self):
        self.server.requests.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "endless redirect":
            self.send_response(302)
            self.send_header("Location", self.path)
            self.end_headers()
        if fault in ("silent", "endless redirect"):
            self.server.finished.wait()
            return
        if fault == "missing":
            self.send_error(404)
            return
        body = b"<html>Sign in</html>" if fault == "page" else self.server.files[self.path[1:]]
        self.send_response(200)
        if self.server.encoding:
            self.send_header("Content-Encoding", self.server.encoding)
        if fault != "no length":
            self.send_header("Content-Length", str(2**40 if fault == "huge" else len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault in ("cut", "stall") else body)
        if fault == "stall":
            self.server.finished.wait()

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requests = {"data.bin": CONTENT}, [], []
        server.address = f"http://127.0.0.1:{server.server_port}/"
        server.finished, server.encoding = threading.Event(), None
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.finished.set()
        server.shutdown()
        thread.join()


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """Point every set at a closed port, so that no test can reach a real address."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{held.getsockname()[1]}/"
    for dataset in SETS.values():
        monkeypatch.setattr(dataset, "mirrors", [address])
    monkeypatch.setenv("DATALOADER_NB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return address


@pytest.fixture
def fetch(server, tmp_path):
    return lambda: download("data.bin", [server.address], SHA256, tmp_path)


def test_a_file_is_downloaded_once_with_progress(fetch, server, tmp_path, capsys):
    assert fetch() == fetch() == tmp_path / "data.bin"
    assert fetch().read_bytes() == CONTENT and len(server.requests) == 1
    assert "data.bin: 100%" in capsys.readouterr().err


def test_a_transfer_cut_short_is_done_again(fetch, server):
    server.faults = ["cut"]
    assert fetch().read_bytes() == CONTENT and len(server.requests) == 2


def test_a_cut_that_no_length_reveals_is_caught_by_the_hash(fetch, server):
    server.files["data.bin"], server.faults = CONTENT[:1000], ["no length"]
    with pytest.raises(OSError, match="does not match the known hash"):
        fetch()


def test_a_cached_file_cut_short_is_downloaded_again(fetch):
    fetch().write_bytes(CONTENT[:1000])
    assert fetch().read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("faults", "reason"),
    [
        (["cut", "cut"], "cut short"),
        (["page"], "does not match the known hash"),
        (["missing"], "404"),
        (["huge"], "more than the limit"),
    ],
)
def test_a_failure_says_why_and_leaves_nothing_to_trust(fetch, server, tmp_path, faults, reason):
    server.faults = list(faults)
    with pytest.raises(OSError, match=f"{server.address}data.bin: .*{reason}"):
        fetch()
    assert not list(tmp_path.iterdir())
    assert fetch().read_bytes() == CONTENT


@pytest.mark.parametrize("fault", ["silent", "stall"])
def test_a_silent_server_is_given_up(fetch, server, monkeypatch, fault):
    monkeypatch.setattr(downloads, "TIMEOUTS", (5, 0.1))
    server.faults = [fault]
    with pytest.raises(OSError, match=r"no answer \(ReadTimeout"):
        fetch()


def test_the_limit_holds_when_no_length_is_declared(fetch, server, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_DOWNLOAD_BYTES", 100_000)
    server.faults = ["no length"]
    with pytest.raises(OSError, match="more than the limit of 100,000 bytes"):
        fetch()


@pytest.mark.parametrize("encoding", ["x-gzip", "gzip", "GZIP", "UTF-8"])
def test_a_gzipped_file_that_is_labelled_as_encoded_is_kept_as_sent(server, tmp_path, encoding):
    packed = gzip.compress(CONTENT)
    server.files["data.gz"], server.encoding = packed, encoding
    sha256 = hashlib.sha256(packed).hexdigest()
    assert download("data.gz", [server.address], sha256, tmp_path).read_bytes() == packed


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("x-gzip", gzip.compress), ("gzip", gzip.compress), ("deflate", zlib.compress)],
)
def test_a_file_that_was_compressed_on_its_way_is_decoded(fetch, server, encoding, compress):
    server.files["data.bin"], server.encoding = compress(CONTENT), encoding
    assert fetch().read_bytes() == CONTENT and len(server.requests) == 1


def test_decoding_keeps_to_the_limit_and_the_hash(fetch, server, monkeypatch, tmp_path):
    monkeypatch.setattr(downloads, "MAX_DOWNLOAD_BYTES", 100_000)
    server.encoding = "gzip"
    for body, reason in [
        (gzip.compress(CONTENT), "more than the limit"),
        (gzip.compress(b"other"), "does not match"),
        (b"other", "does not match"),
    ]:
        server.files["data.bin"] = body
        with pytest.raises(OSError, match=reason):
            fetch()
        assert not list(tmp_path.iterdir())


def test_mirrors_are_tried_in_order(server, offline, tmp_path):
    server.files |= {f"{folder}/data.bin": CONTENT for folder in "abcd"}
    server.faults = ["missing", "page"]
    mirrors = [offline, *(f"{server.address}{folder}/" for folder in "abcd")]
    assert download("data.bin", mirrors, SHA256, tmp_path).read_bytes() == CONTENT
    assert server.requests == ["/a/data.bin", "/b/data.bin", "/c/data.bin"]


def test_a_redirect_is_followed_without_reading_its_body(fetch, server, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUTS", (5, 5))
    server.faults = ["endless redirect"]
    assert fetch().read_bytes() == CONTENT and len(server.requests) == 2


def test_the_command_says_what_to_do_when_its_download_fails(server, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(SETS["mnist"], "mirrors", [server.address])
    server.faults = ["missing"]
    assert main(["train", "mnist", "--full", "--out", str(tmp_path / "out")]) == 1
    message = capsys.readouterr().err
    assert "dataloader-nb: error: could not download train-images-idx3-ubyte.gz" in message
    assert f"{server.address}train-images-idx3-ubyte.gz: 404" in message
    assert "--data DIR, or leave out --full" in message


@pytest.mark.parametrize("name", SETS)
def test_offline_the_error_names_both_ways_out(name, offline):
    for read in [SETS[name], SETS[name].make_disk_source]:
        with pytest.raises(OSError, match=f"(?s)data_dir=.*sample=True.*{offline}.*no answer"):
            read()


def published(name):
    """Small files in a set's real layout, and the arrays of each split."""
    if "mnist" in name:
        sample = files("dataloader_nb.datasets") / "samples" / "mnist"
        arrays = {s: SETS["mnist"](s, sample=True).as_array_dict() for s in ["train", "test"]}
        return {file: (sample / file).read_bytes() for file in SETS[name].published}, arrays
    if name == "cifar10":
        archive, top, labels = "cifar-10-binary.tar.gz", "cifar-10-batches-bin", {"label": 10}
        members = {"train": [f"data_batch_{i}.bin" for i in "12345"], "test": ["test_batch.bin"]}
    else:
        archive, top = "cifar-100-binary.tar.gz", "cifar-100-binary"
        labels = {"coarse_label": 20, "label": 100}
        members = {"train": ["train.bin"], "test": ["test.bin"]}
    rng, buffer, arrays = np.random.default_rng(0), io.BytesIO(), {}
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for split, names in members.items():
            images = rng.integers(0, 256, (20, 32, 32, 3), np.uint8)
            columns = {label: rng.integers(0, n, 20, np.int32) for label, n in labels.items()}
            arrays[split] = {"image": images, **columns}
            planes = [images[..., colour].reshape(20, -1) for colour in range(3)]
            records = np.column_stack([*columns.values(), *planes]).astype(np.uint8)
            for member, part in zip(names, np.split(records, len(names)), strict=True):
                info = tarfile.TarInfo(f"{top}/{member}")
                info.size = part.size
                tar.addfile(info, io.BytesIO(part.tobytes()))
    return {archive: gzip.compress(buffer.getvalue())}, arrays


@pytest.fixture
def serve(server, monkeypatch):
    def publish(name):
        server.files, arrays = published(name)
        assert tuple(server.files) == SETS[name].published
        hashes = [hashlib.sha256(data).hexdigest() for data in server.files.values()]
        monkeypatch.setattr(SETS[name], "mirrors", [server.address])
        monkeypatch.setattr(SETS[name], "sha256", hashes)
        return arrays

    return publish


def assert_same(actual, expected):
    assert actual.keys() == expected.keys()
    for field in expected:
        np.testing.assert_array_equal(actual[field], expected[field], strict=True)


def streamed(name, rows):
    source = SETS[name].make_disk_source(split="test", ordering="sequential", prefetch_size=8)
    (batch,) = DataLoader([source, BatchTransform(rows)])
    return batch


@pytest.mark.parametrize("name", SETS)
def test_each_set_is_downloaded_once_then_read_or_streamed(name, serve, server, tmp_path):
    arrays = serve(name)
    for split in ["train", "test"]:
        assert_same(SETS[name](split=split).as_array_dict(), arrays[split])
    assert_same(streamed(name, len(arrays["test"]["label"])), arrays["test"])
    assert len(server.requests) == len(server.files)
    assert {f.name for f in (tmp_path / "cache" / name).iterdir()} == {*server.files, "unpacked"}


@pytest.mark.parametrize("name", ["mnist", "cifar100"])
def test_an_unpacking_cut_short_is_done_again(name, serve, tmp_path):
    expected = serve(name)["test"]
    SETS[name].make_disk_source(split="test")
    (copy,) = (tmp_path / "cache" / name / "unpacked").iterdir()
    copy.write_bytes(copy.read_bytes()[:5000])
    assert_same(streamed(name, len(expected["label"])), expected)


def test_cache_dir_comes_before_the_environment(serve, tmp_path):
    serve("kmnist")
    datasets.KMNISTDataset("test", tmp_path / "mine")
    assert (tmp_path / "mine" / "kmnist" / "t10k-labels-idx1-ubyte.gz").is_file()
    assert not (tmp_path / "cache").exists()


def test_the_real_mnist_files_pass_the_catalogues_hashes(server, mnist_dir, monkeypatch):
    server.files = {file.name: file.read_bytes() for file in mnist_dir.glob("*.gz")}
    monkeypatch.setattr(SETS["mnist"], "mirrors", [server.address])
    assert [len(datasets.MNISTDataset(split)) for split in ["train", "test"]] == [60_000, 10_000]
