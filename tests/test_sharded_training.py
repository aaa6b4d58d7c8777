"""Sharded parameters stay sharded, on eight simulated devices and in two real processes."""

import numpy as np
import pytest
from programs import sharded
from programs.processes import launch


@pytest.mark.parametrize(("devices", "processes"), [(8, 1), (2, 2)])
def test_each_device_keeps_its_share_and_the_loss_is_that_of_one(devices, processes, tmp_path):
    _, alone = sharded.train(sharded.start(), sharded.make_loader(), steps=60)
    for report in launch(sharded, devices, processes, tmp_path):
        for name, case in report["cases"].items():
            assert case["shares"] == [1 / (devices * processes)], name
            assert case["same sharding"] and not case["compiled late"], name
            for metric, values in case["history"].items():
                np.testing.assert_allclose(values, alone[metric][:4], rtol=1e-5, err_msg=name)
            for loss in case["evaluate"], case["predict"]:
                assert loss == pytest.approx(alone["eval_loss"][3], rel=1e-5), name
        np.testing.assert_allclose(report["on another mesh"]["loss"], alone["loss"][:5], rtol=1e-5)
    folder = tmp_path / "run" / "explicit"
    _, resumed = sharded.train(sharded.start(), sharded.make_loader(), 60, checkpoint_dir=folder)
    np.testing.assert_allclose(resumed["loss"], alone["loss"], rtol=1e-5)
