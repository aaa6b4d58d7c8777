"""Ctrl-C at thousands of random instants of reading ahead. Prints each kind of error that comes."""

import itertools
import random
import signal

from dataloader_nb.runtime.prefetch import Prefetcher

if __name__ == "__main__":
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    kinds = set()
    for _ in range(5000):
        items = Prefetcher(itertools.count(), depth=2)
        try:
            signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 1e-3))
            for _ in items:
                pass
        except BaseException as error:
            kinds.add(type(error).__name__)
        items.close()
    print(*kinds)
