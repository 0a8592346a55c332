"""Batches that a processor's cores share out, or that shrink until they fit a GPU's memory."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from traitscope.encoder.cores import map_on_cores

log = logging.getLogger(__name__)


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
