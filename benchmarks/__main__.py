"""Run the benchmarks, each in a process of its own: `python -m benchmarks [name ...]`."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import jax

HERE = Path(__file__).parent
known = sorted(path.stem for path in HERE.glob("[!_]*.py") if path.stem != "timing")
names = sys.argv[1:] or known
if unknown := set(names) - set(known):
    sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from {', '.join(known)}.")

print(f"{platform.machine()}, {os.cpu_count()} cores, JAX {jax.__version__}", flush=True)
for name in names:
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=HERE.parent, check=True)
