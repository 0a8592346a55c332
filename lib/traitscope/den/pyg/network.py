"""The network with one of PyG's layers over both of its graphs."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric import nn as pyg

from traitscope.den.batch import Batch
from traitscope.den.edges import Edges
from traitscope.den.network import Network
from traitscope.settings.den import DenSettings


# PyG finds a layer's arguments by its class's name, so these must not have their parents' names.
class _Gcn(pyg.GCNConv):
    def __init__(self, width: int) -> None:
        super().__init__(width, width, add_self_loops=False)

    def message_and_aggregate(self, adj_t: Tensor, x: Tensor) -> Tensor:
        return Edges(adj_t.col_indices(), adj_t.crow_indices(), adj_t.values()).sums(x)


class _Sage(pyg.SAGEConv):
    def __init__(self, width: int) -> None:
        super().__init__(width, width)

    def message_and_aggregate(self, adj_t: Tensor, x: tuple[Tensor, Tensor]) -> Tensor:
        edges = Edges(adj_t.col_indices(), adj_t.crow_indices(), None)
        return edges.sums(x[0]) / edges.offsets.diff().clamp(min=1)[:, None]


class _Gat(pyg.GATv2Conv):
    """Attention needs a message for each edge, so it keeps PyG's own aggregation."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, add_self_loops=False)


_LAYERS: dict[str, Callable[[int], nn.Module]] = {
    "GCNConv": _Gcn,
    "SAGEConv": _Sage,
    "GATv2Conv": _Gat,
}


class PygNetwork(Network):
    """Every node is its own neighbour. A view is a graph of its own."""

    def __init__(
        self,
        settings: DenSettings,
        word_vectors: np.ndarray,
        membership: np.ndarray,
        post_width: int,
        outputs: int,
    ) -> None:
        super().__init__(settings, word_vectors, membership, post_width, outputs)
        layer, width = _LAYERS[settings.convolution], self.heads.in_features
        self.word_layers, self.interaction_layers = (
            nn.ModuleList(layer(width) for _ in range(number))
            for number in (settings.word_layers, settings.interaction_layers)
        )

    def _convolve_words(self, words: Tensor, edges: Edges, shown: Tensor) -> Tensor:
        return self._convolve(self.word_layers, words, edges.listed(), shown)

    def _interact(
        self, batch: Batch, words: Tensor, posts: Tensor, word_shown: Tensor, post_shown: Tensor
    ) -> tuple[Tensor, Tensor]:
        shown = torch.cat([word_shown, post_shown])
        nodes = torch.cat([each.expand(-1, shown.shape[1], -1) for each in (words, posts)])
        post, word = batch.posts_of_word.listed()
        post, own = post + len(words), torch.arange(len(nodes), device=nodes.device)
        sources, targets = torch.cat([post, word, own]), torch.cat([word, post, own])
        index = torch.stack([sources, targets])[:, (targets * len(nodes) + sources).argsort()]
        nodes = self._convolve(self.interaction_layers, nodes, index, shown)
        return nodes[: len(words)], nodes[len(words) :]

    def _convolve(
        self, layers: nn.ModuleList, nodes: Tensor, index: Tensor, shown: Tensor
    ) -> Tensor:
        """`index` has the edges' sources and targets, in the order of the targets."""
        results = []
        views = zip(nodes.expand(-1, shown.shape[1], -1).unbind(1), shown.unbind(1), strict=True)
        for own, is_shown in views:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
                adjacency = _adjacency(index[:, is_shown[:, 0].bool()[index].all(0)], len(own))
                for layer in layers:
                    own = self._update(own, layer(own, adjacency))
            results.append(own)
        return torch.stack(results, 1)


def _adjacency(index: Tensor, nodes: int) -> Tensor:
    """Given a sparse matrix, PyG's layers call `message_and_aggregate` if they have it."""
    sources, targets = index
    offsets = torch.searchsorted(targets, torch.arange(nodes + 1, device=index.device))
    ones = torch.ones(len(sources), device=index.device)
    return torch.sparse_csr_tensor(offsets, sources, ones, (nodes, nodes))
