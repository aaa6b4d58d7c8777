"""Starting a program on several simulated devices, or in several processes on loopback."""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import jax

TESTS = Path(__file__).parents[1]


def launch(program, devices, processes, folder):
    """Each process's report, with its terminal output under "stderr"."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    logs = [(folder / f"{index}.out", folder / f"{index}.err") for index in range(processes)]
    with ExitStack() as stack:
        running = []
        for index, log in enumerate(logs):
            arguments = map(str, (devices, processes, index, port, folder / "run"))
            out, err = (stack.enter_context(path.open("w")) for path in log)
            command = [sys.executable, "-m", program.__name__, *arguments]
            running.append(
                subprocess.Popen(command, stdout=out, stderr=err, env=environment, cwd=TESTS)
            )
            stack.callback(running[-1].kill)
        deadline = time.monotonic() + 900
        # If one fails, the others would wait for it.
        while None in (codes := [it.poll() for it in running]) and not any(codes):
            assert time.monotonic() < deadline, "A process hangs."
            time.sleep(0.1)
    assert not any(codes), [err.read_text()[-3000:] for _, err in logs]
    return [
        json.loads(out.read_text().splitlines()[-1]) | {"stderr": err.read_text()}
        for out, err in logs
    ]


def set_up():
    """In the program: join the other processes. Returns the folder to work in."""
    parser = argparse.ArgumentParser()
    for name in ("devices", "processes", "index", "port"):
        parser.add_argument(name, type=int)
    parser.add_argument("folder")
    given = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", given.devices)
    if given.processes > 1:
        address = f"127.0.0.1:{given.port}"
        jax.distributed.initialize(
            address, given.processes, given.index, coordinator_bind_address=address
        )
    return given.folder
