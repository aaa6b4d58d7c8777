"""Data on disk stays there, in PyTorch's worker processes too."""

import subprocess
import sys
from pathlib import Path

import pytest


def test_spawned_and_forked_workers_open_the_files_themselves(tmp_path):
    pytest.importorskip("torch")
    program = Path(__file__).parent / "programs" / "workers.py"
    done = subprocess.run(
        [sys.executable, program, tmp_path], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
