"""Batches that shrink until they fit a GPU's memory."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

log = logging.getLogger(__name__)


@dataclass
class Batches:
    """`limit` is the largest total size of a batch. Once halved, it stays so."""

    limit: int

    def map(self, work: Callable[[slice], Tensor], sizes: Sequence[int]) -> Tensor:
        """The results for consecutive slices of items with these sizes, end to end."""
        ends, results, start = np.cumsum(sizes), [], 0
        while start < len(sizes):
            before = ends[start] - sizes[start]
            end = max(start + 1, int(np.searchsorted(ends, before + self.limit, "right")))
            try:
                results.append(work(slice(start, end)))
                start = end
            except torch.OutOfMemoryError:
                if end == start + 1:
                    raise
                self.limit = int(ends[end - 1] - before) // 2
                log.warning("The GPU is out of memory; its batches are halved to %d", self.limit)
        return torch.cat(results)
