"""Sums over each node's neighbours, for the graphs of many users at once."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from traitscope.encoder.packed import sent_to


class Edges(NamedTuple):
    """Node `i` has the neighbours `sources[offsets[i] : offsets[i + 1]]`."""

    sources: Tensor
    offsets: Tensor
    weights: Tensor | None

    @classmethod
    def of(
        cls,
        sources: np.ndarray,
        degrees: np.ndarray,
        device: torch.device,
        weights: np.ndarray | None = None,
    ) -> "Edges":
        """`sources` has the first node's neighbours, then the second's, and so on."""
        return cls(
            sent_to(device, sources),
            sent_to(device, np.append(0, degrees.cumsum())),
            None if weights is None else sent_to(device, weights.astype(np.float32)),
        )

    def listed(self) -> Tensor:
        """PyG's `edge_index`: a row of sources, and a row of targets."""
        return torch.stack([self.sources, torch.repeat_interleave(self.offsets.diff())])

    def sums(self, nodes: Tensor) -> Tensor:
        """Unlike a gather and a scatter, this stores no message for each edge."""
        sums = F.embedding_bag(
            self.sources,
            nodes.flatten(1),
            self.offsets,
            mode="sum",
            per_sample_weights=self.weights,
            include_last_offset=True,
        )
        return sums.unflatten(1, nodes.shape[1:])


class Cliques:
    """Joins the words of a user that share a category, and each word to itself."""

    def __init__(self, membership: np.ndarray) -> None:
        """`membership` is terms x categories, and every term has a category."""
        self._categories = membership.nonzero()[1]
        self._sizes, self._width = membership.sum(1), membership.shape[1]
        self._starts = self._sizes.cumsum() - self._sizes

    def edges(self, terms: np.ndarray, per_user: np.ndarray, device: torch.device) -> Edges:
        """`terms` has each user's in turn. A word's neighbours are a union of sets of bits."""
        if not len(terms):
            return Edges.of(terms, terms, device)
        users, firsts = _owners(per_user)
        words, starts = _owners(sizes := self._sizes[terms])
        places = np.arange(len(words)) + np.repeat(self._starts[terms] - starts, sizes)
        cliques = users[words] * self._width + self._categories[places]
        room = 64 * -(-per_user.max() // 64)
        own = words - firsts[users[words]]
        members = np.zeros(len(per_user) * self._width * room // 8, np.uint8)
        np.add.at(members, (cliques * room + own) >> 3, (128 >> (own & 7)).astype(np.uint8))
        bits = members.view(np.uint64).reshape(-1, room // 64)
        unions = np.bitwise_or.reduceat(bits.take(cliques, 0), starts)
        cells = np.flatnonzero(np.unpackbits(unions.view(np.uint8)).view(bool))
        rows = np.arange(len(terms) + 1) * room
        degrees = np.diff(np.searchsorted(cells, rows))
        cells += np.repeat(firsts[users] - rows[:-1], degrees)
        return Edges.of(cells, degrees, device)


def _owners(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes, end to end: each item's group, and each group's first item."""
    return np.repeat(np.arange(len(sizes)), sizes), sizes.cumsum() - sizes
