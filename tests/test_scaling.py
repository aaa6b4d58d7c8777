"""The same run on one device, on eight simulated ones, and in two real processes on loopback."""

import numpy as np
import pytest
from programs import parallel
from programs.processes import launch


@pytest.fixture(scope="module")
def alone():
    return parallel.train(None, 5, progress=False)[1]


def check_against_one_device(report, alone):
    for name, values in report["history"].items():
        np.testing.assert_allclose(values, alone[name][:3], rtol=1e-5)
    assert report["evaluate"]["id"] == 501  # The mean of 0..1002, which one repeat would move.
    assert report["evaluate"]["loss"] == pytest.approx(alone["eval_loss"][2], rel=1e-5)
    assert (report["counts"], report["iterate"], report["for"]) == ([1], 1003 - 64, 1003)


def test_eight_devices(alone, tmp_path):
    [report] = launch(parallel, devices=8, processes=1, folder=tmp_path)
    check_against_one_device(report, alone)
    assert report["shards"] == [[8, 4]] * 8
    assert len(set(report["compilations"])) == 1
    assert "batch_size=50" in report["indivisible"] and "48 or 56" in report["indivisible"]


def test_two_processes(alone, tmp_path, capsys):
    first, second = launch(parallel, devices=2, processes=2, folder=tmp_path)
    for report in (first, second):
        check_against_one_device(report, alone)
        assert report["shards"] == [[16, 4]] * 2
    assert sorted(first["read"] + second["read"]) == list(range(1003))
    assert "epoch 3/3" in first["stderr"] and "epoch" not in second["stderr"]
    assert len(set(first["compilations"])) == 1 and second["compilations"] == []
    assert first["interrupted at"] == second["interrupted at"] > 0

    _, resumed = parallel.train(None, 5, progress=False, checkpoint_dir=tmp_path / "run")
    assert "after epoch 3" in capsys.readouterr().out
    np.testing.assert_allclose(resumed["loss"], alone["loss"], rtol=1e-5)
