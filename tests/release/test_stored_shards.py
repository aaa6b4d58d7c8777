"""A checkpoint in format 2 opens on one device.

`CheckpointFolder.save` wrote it from eight devices, with the kernel split over a 2 by 4 mesh and
the bias over its second axis. It is never written again.
"""

from pathlib import Path

import jax.numpy as jnp
import numpy as np

from dataloader_nb import load_model

FOLDER = Path(__file__).parents[1] / "fixtures" / "checkpoint_format_2"
PARAMS = {
    "kernel": np.arange(32, dtype=np.float32).reshape(4, 8),
    "bias": np.arange(8).astype(jnp.bfloat16),
    "scale": np.float32(0.5),
}


def model(params, x):
    return params["scale"] * (x @ params["kernel"] + params["bias"])


def test_a_model_saved_in_shards_gives_the_same_outputs():
    blank = {name: np.zeros_like(value) for name, value in PARAMS.items()}
    x = np.eye(4, dtype=np.float32)
    np.testing.assert_array_equal(load_model(FOLDER, model, blank)(x), model(PARAMS, x))
