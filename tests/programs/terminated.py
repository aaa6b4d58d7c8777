"""A run that waits to be signalled: `python terminated.py KIND FOLDER HANDLER`."""

import signal
import sys

import resumable

HANDLERS = {
    "none": signal.SIG_DFL,
    "interrupt": signal.default_int_handler,
    "exit": lambda number, frame: sys.exit(3),
}

if __name__ == "__main__":
    kind, folder, handler = sys.argv[1:]
    signal.signal(signal.SIGTERM, HANDLERS[handler])
    signal.signal(signal.SIGHUP, HANDLERS[handler])
    resumable.train(kind, folder, lambda metrics: print("epoch", flush=True), 10**6, every=10**6)
