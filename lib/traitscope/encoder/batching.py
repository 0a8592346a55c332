"""Batches that a processor's cores share out, or that shrink until they fit a GPU's memory."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

log = logging.getLogger(__name__)
Part = TypeVar("Part")
# More would queue for the interpreter, so from here on each gets several cores.
_MOST_THREADS = 8


@dataclass
class Batches:
    """`limit` is the largest total size of a batch. Once halved, it stays so."""

    limit: int
    on_cores: bool = False

    def map(self, work: Callable[[slice], Tensor], sizes: Sequence[int]) -> Tensor:
        """The results for consecutive slices of items with these sizes, end to end."""
        totals, cuts = np.cumsum([0, *sizes]), [0]
        if self.on_cores:
            while cuts[-1] < len(sizes):
                cuts.append(self._end(totals, cuts[-1]))
            return torch.cat(map_on_cores(work, list(map(slice, cuts, cuts[1:]))))
        results, start = [], 0
        while start < len(sizes):
            end = self._end(totals, start)
            try:
                results.append(work(slice(start, end)))
                start = end
            except torch.OutOfMemoryError:
                if end == start + 1:
                    raise
                self.limit = int(totals[end] - totals[start]) // 2
                log.warning("The GPU is out of memory; its batches are halved to %d", self.limit)
        return torch.cat(results)

    def _end(self, totals: np.ndarray, start: int) -> int:
        return max(start + 1, int(np.searchsorted(totals, totals[start] + self.limit, "right")) - 1)


def map_on_cores(work: Callable[[Part], Tensor], parts: Sequence[Part]) -> list[Tensor]:
    """Each core takes parts of its own, since cores that share one wait for each other."""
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
