"""Fail unless the package is exactly what the notebooks export. Changes nothing in the checkout."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def exported_files(root):
    files = (root / "dataloader_nb").rglob("*.py")
    return {f.relative_to(root): f.read_bytes() for f in files if f.name != "__init__.py"}


def stale_files(root):
    """The modules that differ from a fresh export, are missing, or have lost their notebook."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(root / "nbs", Path(scratch, "nbs"))
        shutil.copy(root / "pyproject.toml", scratch)
        export = Path(sys.executable).with_name("nbdev-export")
        subprocess.run([export], cwd=scratch, check=True)
        fresh, committed = exported_files(Path(scratch)), exported_files(root)
    return sorted(str(f) for f in fresh.keys() | committed if fresh.get(f) != committed.get(f))


if __name__ == "__main__":
    if stale := stale_files(ROOT):
        sys.exit(f"Not what the notebooks export: {', '.join(stale)}. Run `make export`.")
    print("The exports are current.")
