"""Gives each core work of its own. Cores that share one batch wait for each other at every step."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import Tensor

Part = TypeVar("Part")

# More would queue for the interpreter, so from here on each gets several cores.
_MOST_THREADS = 8


def map_on_cores(work: Callable[[Part], Tensor], parts: Sequence[Part]) -> list[Tensor]:
    """On as many cores as torch may use, and without gradients."""
    cores = torch.get_num_threads()
    threads = max(n for n in range(1, _MOST_THREADS + 1) if cores % n == 0)
    if threads == 1 or len(parts) < threads:
        with torch.no_grad():
            return list(map(work, parts))

    def start() -> None:
        # A thread's first look at the number resets it, so that must come first.
        torch.get_num_threads()
        torch.set_num_threads(cores // threads)
        torch.set_grad_enabled(False)

    pool = ThreadPoolExecutor(threads, initializer=start)
    try:
        return list(pool.map(work, parts))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
