from pathlib import Path

import pytest


@pytest.fixture
def mnist_dir():
    """The full MNIST files, which are too big for the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data" / "mnist"
    if not folder.is_dir():
        pytest.skip("needs the four MNIST files in ../shared/data/mnist")
    return folder
