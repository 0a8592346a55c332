"""Posts as a transformer reads them here: all the tokens in one row, with no padding."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from traitscope.lists import Lists

# oneDNN compiles a kernel for each number of rows, so a processor gets a multiple of this.
_ROWS = 16
# A token lies within its post, opens it or closes it.
ROLES = 3


@dataclass(frozen=True)
class Packed:
    """After the last post there may be a few spare rows, which belong to none."""

    ids: Tensor
    # Each token's place in its post.
    positions: Tensor
    # Where each post starts, and where the last one ends.
    offsets: Tensor
    lengths: list[int]

    @classmethod
    def of(cls, posts: Lists, device: torch.device) -> "Packed":
        lengths, offsets = posts.lengths, posts.offsets.astype(np.int32)
        positions = np.arange(offsets[-1], dtype=np.int32) - np.repeat(offsets[:-1], lengths)
        spare = np.zeros(-offsets[-1] % _ROWS if device.type == "cpu" else 0, np.int32)
        arrays = np.concatenate([posts.values, spare]), np.concatenate([positions, spare]), offsets
        ids, places, starts = (sent_to(device, array) for array in arrays)
        return cls(ids, places, starts, lengths.tolist())

    @cached_property
    def runs(self) -> list[tuple[int, int]]:
        """Each is a number of consecutive posts, and their common length."""
        return [(len(list(run)), length) for length, run in groupby(self.lengths)]

    @cached_property
    def roles(self) -> np.ndarray:
        """For each row, which of the `ROLES` its token has."""
        roles, ends = np.zeros(len(self.ids), np.int64), np.cumsum(self.lengths)
        roles[ends - 1] = 2
        roles[ends - self.lengths] = 1
        return roles

    def first_tokens(self) -> "Packed":
        rows = self.offsets[:-1]
        offsets = torch.arange(len(self.offsets), dtype=torch.int32, device=rows.device)
        return Packed(self.ids[rows], self.positions[rows], offsets, [1] * len(rows))

    def by_run(self, tokens: Tensor) -> list[Tensor]:
        """Each run's rows of `tokens`, as posts x length x the rest."""
        sizes = [posts * length for posts, length in self.runs]
        *parts, _ = tokens.split([*sizes, len(tokens) - sum(sizes)])
        return [part.unflatten(0, run) for part, run in zip(parts, self.runs, strict=True)]

    def means(self, tokens: Tensor) -> Tensor:
        return torch.cat([run.float().mean(1) for run in self.by_run(tokens)])


def sent_to(device: torch.device, array: np.ndarray) -> Tensor:
    """Without waiting for a GPU's queue, so that its next batch is packed while it computes."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
