"""Checkpoints of split arrays, from eight simulated devices and from two processes on loopback."""

import shutil
import sys
import warnings

import numpy as np
import pytest

if sys.platform == "win32":
    pytest.skip("needs POSIX limits", allow_module_level=True)

from programs import sharded_checkpoints as program
from programs.processes import launch

from dataloader_nb.train.checkpoints import CheckpointError, CheckpointFolder


@pytest.fixture(scope="module", params=[(8, 1), (2, 2)], ids=["eight devices", "two processes"])
def saved(request, tmp_path_factory):
    """The program's folder, once its own assertions have held in every process."""
    (devices, processes), folder = request.param, tmp_path_factory.mktemp("shards")
    launch(program, devices, processes, folder)
    return folder / "run"


def test_a_checkpoint_opens_on_one_device(saved):
    for folder in (saved / "other_meshes").iterdir():
        [found] = CheckpointFolder(folder).newest_first()
        program.check_fill(found, 3, program.make_tree(0))


def test_orbax_alone_can_open_it(saved):
    import orbax.checkpoint as orbax

    path = saved / "to_damage" / "packed" / "checkpoint-000002"
    as_numpy = {"0": orbax.RestoreArgs(restore_type=np.ndarray)}
    restored = orbax.PyTreeCheckpointer().restore(path, restore_args=as_numpy)
    np.testing.assert_array_equal(restored["0"], 2 * program.WEIGHTS)


@pytest.mark.parametrize("name", ["packed", "[plain]"])
def test_whichever_file_is_cut_changed_or_lost_what_comes_back_is_sound(saved, name):
    folder, fallbacks = CheckpointFolder(saved / "to_damage" / name), 0
    for file in [path for path in (folder.path / "checkpoint-000002").rglob("*") if path.is_file()]:
        whole = file.read_bytes()
        head, tail = whole[: len(whole) // 2], whole[len(whole) // 2 :] or b"\0"
        for damaged in (head, head + bytes([tail[0] ^ 1]) + tail[1:], None):
            file.unlink() if damaged is None else file.write_bytes(damaged)
            with warnings.catch_warnings(record=True, action="always") as caught:
                found = next(folder.newest_first())
            fallbacks += (fell_back := any("is damaged" in str(w.message) for w in caught))
            assert found.notes == {"epoch": 2 - fell_back}
            np.testing.assert_array_equal(found.arrays["w"], (2 - fell_back) * program.WEIGHTS)
            file.write_bytes(whole)
    assert fallbacks >= 9


@pytest.mark.parametrize("name", ["packed", "[plain]"])
def test_a_checkpoint_removed_after_it_was_found_is_an_error_and_not_zeros(saved, name, tmp_path):
    copy = shutil.copytree(saved / "to_damage" / name, tmp_path / "run")
    found = next(CheckpointFolder(copy).newest_first())
    shutil.rmtree(found.path)
    with pytest.raises(CheckpointError, match="Could not read"):
        found.fill({"w": program.WEIGHTS})
