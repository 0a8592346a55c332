"""Posts as a transformer reads them here: all the tokens in one row, with no padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Packed:
    ids: Tensor
    # Each token's place in its post.
    positions: Tensor
    # Where each post starts, and where the last one ends.
    offsets: Tensor
    lengths: list[int]

    @classmethod
    def of(cls, posts: Sequence[np.ndarray], device: torch.device) -> "Packed":
        lengths = list(map(len, posts))
        offsets = np.cumsum([0, *lengths], dtype=np.int32)
        positions = np.arange(offsets[-1], dtype=np.int32) - np.repeat(offsets[:-1], lengths)
        # Without waiting for the copy, the next batch is packed while a GPU computes this one.
        arrays = map(torch.from_numpy, (np.concatenate(posts), positions, offsets))
        ids, places, starts = (array.to(device, non_blocking=True) for array in arrays)
        return cls(ids, places, starts, lengths)

    @cached_property
    def runs(self) -> list[tuple[int, int]]:
        """Each is a number of consecutive posts, and their common length."""
        return [(len(list(run)), length) for length, run in groupby(self.lengths)]

    def by_run(self, tokens: Tensor) -> list[Tensor]:
        """Each run's rows of `tokens`, as posts x length x the rest."""
        parts = tokens.split([posts * length for posts, length in self.runs])
        return [part.unflatten(0, run) for part, run in zip(parts, self.runs, strict=True)]

    def means(self, tokens: Tensor) -> Tensor:
        return torch.cat([run.float().mean(1) for run in self.by_run(tokens)])
