"""The sequence store against real processes, and against a store that the first release wrote."""

import json
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import psutil
import pytest

from dataloader_nb import DataLoader
from dataloader_nb.sources import RaggedSource
from dataloader_nb.sources.store import SequenceStore, SequenceWriter
from dataloader_nb.transforms import BatchTransform

# Never write these again: every release must open them as they are.
VERSION_1 = Path(__file__).parent / "fixtures" / "sequence_store_v1"
INPUTS = [[[0.5, -1]], [[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 1e6]]]
TARGETS = {"step": [[1], [2, 3, 4], [5, -6]], "sequence": [[0, 1], [2, 3], [4, -5]]}


@pytest.mark.parametrize("per", TARGETS)
def test_a_store_of_version_1_opens(per):
    store = SequenceStore(VERSION_1 / per, verify=True)
    np.testing.assert_equal(list(store), list(zip(INPUTS, TARGETS[per], strict=True)))
    assert (store.inputs.dtype, store.targets.dtype, store.targets_per) == ("f4", "i2", per)


def test_the_files_are_as_documented(tmp_path):
    with SequenceWriter(tmp_path, targets_per="step") as writer:
        for inputs, targets in zip(INPUTS, TARGETS["step"], strict=True):
            writer.append(np.float32(inputs), np.int16(targets))
    header = json.loads((tmp_path / "store.json").read_text())
    assert header == json.loads((VERSION_1 / "step" / "store.json").read_text())
    assert header.pop("crc32") == zlib.crc32(json.dumps(header, sort_keys=True).encode())
    for name, expected in [
        ("inputs", np.concatenate(INPUTS).astype("<f4")),
        ("targets", np.concatenate(TARGETS["step"]).astype("<i2")),
        ("offsets", np.array([0, 1, 4, 6], "<i8")),
    ]:
        assert (tmp_path / f"{name}.bin").read_bytes() == expected.tobytes()
        assert header[name]["crc32"] == zlib.crc32(expected.tobytes())


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not list mapped files")
def test_no_file_stays_mapped_once_its_loader_is_deleted(tmp_path):
    """Windows cannot delete a mapped file, so no cache of compiled code may hold on to one."""

    def mapped():
        return [it.path for it in psutil.Process().memory_maps() if tmp_path.name in it.path]

    with SequenceWriter(tmp_path) as writer:
        for inputs in INPUTS:
            writer.append(np.float32(inputs))
    loader = DataLoader([RaggedSource(SequenceStore(tmp_path)), BatchTransform(2)])
    list(loader)
    loader.next(loader.init_state(0))
    loader.scan_epoch(loader.init_state(0), 0, lambda count, batch, mask: (count + 1, None))
    assert mapped()
    del loader
    assert not mapped()


def python(body, path):
    start = "import sys, numpy as np\nfrom dataloader_nb.sources.store import *\n"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", start + body, path], text=True, **pipes)


KILLED = """
with SequenceWriter(sys.argv[1]) as writer:
    for label in range(5000):
        writer.append(np.ones((20, 4)), label)
    print("written", flush=True)
    input()
"""


def test_a_killed_writer_leaves_no_store(tmp_path):
    with python(KILLED, tmp_path) as process:
        assert process.stdout.readline() == "written\n"
        process.kill()
    assert all(path.stat().st_size for path in tmp_path.iterdir())
    with pytest.raises(ValueError, match=f"{tmp_path.name} cannot be read.*never finished"):
        SequenceStore(tmp_path)
    with pytest.raises(FileExistsError, match="delete it yourself"), SequenceWriter(tmp_path):
        pass


FULL = """
import resource
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
with SequenceWriter(sys.argv[1]) as writer:
    writer.append(np.ones(10))
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        writer.append(np.ones(100_000))
    except OSError:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    writer.append(np.ones(10))
"""


def test_a_failed_write_that_the_caller_ignores_leaves_no_store(tmp_path):
    pytest.importorskip("resource")
    with python(FULL, tmp_path) as process:
        assert "inputs.bin has" in process.communicate()[1]
    assert process.returncode == 1 and list(tmp_path.iterdir()) == []
