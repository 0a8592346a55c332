"""The Dual Enhanced Network, on dense and padded graphs.

Nodes are held as users x nodes x views x width. A view is the user with some posts hidden, and
with them the words that only those posts have: an interval comes from many views of a user,
which share one adjacency matrix.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from traitscope.den.graph import UserGraph, count_by_post
from traitscope.den.settings import DenSettings


class Batch(NamedTuple):
    """Several users, padded with zeros."""

    posts: Tensor  # users x posts x the encoder's width
    lengths: Tensor  # users x posts: their tokens
    shown: Tensor  # users x posts x views: 1 where the view shows the post
    words: Tensor  # users x words: their numbers in the dictionary
    counts: Tensor  # users x words x posts: how often the post has the word

    @classmethod
    def of(
        cls, graphs: Sequence[UserGraph], vectors: Sequence[Tensor], views: Sequence[np.ndarray]
    ) -> "Batch":
        posts = pad_sequence(list(vectors), batch_first=True)
        words, counts = zip(*(count_by_post(graph.terms) for graph in graphs), strict=True)
        tables = (
            _stack([graph.lengths for graph in graphs], np.float32),
            _stack(views, np.float32),
            _stack(words, np.int64),
            _stack(counts, np.float32),
        )
        return cls(posts, *(table.to(posts.device) for table in tables))


class Network(nn.Module):
    word_vectors: Tensor
    membership: Tensor

    def __init__(
        self,
        settings: DenSettings,
        word_vectors: np.ndarray,
        membership: np.ndarray,
        post_width: int,
        outputs: int,
    ) -> None:
        super().__init__()
        self.settings = settings
        for name, table in {"word_vectors": word_vectors, "membership": membership}.items():
            self.register_buffer(name, torch.tensor(table, dtype=torch.float32), persistent=False)
        width = settings.width or post_width
        self.post_input = nn.Linear(post_width, width) if settings.width else nn.Identity()
        # The first GCN layer's weights, or with no such layer a plain projection.
        self.word_input = nn.Linear(word_vectors.shape[1], width, bias=False)
        self.word_layers = _square_layers(width, settings.word_layers - 1)
        self.interaction_layers = _square_layers(width, settings.interaction_layers)
        self.gate = nn.Linear(2 * width, 1)
        # A softmax over two classes is a sigmoid of one logit.
        self.heads = nn.Linear(width, outputs)
        if settings.linear_branch:
            # Training starts from what the linear branch says, and learns what that misses.
            nn.init.zeros_(self.heads.weight)
            nn.init.zeros_(self.heads.bias)

    def forward(self, batch: Batch) -> Tensor:
        """Users x views x outputs."""
        settings = self.settings
        frequencies = (batch.counts @ batch.shown).unsqueeze(-1)
        word_shown, post_shown = (frequencies > 0).float(), batch.shown.unsqueeze(-1)
        word_weights, post_weights = word_shown, post_shown
        if settings.weighted_pooling:
            word_weights = frequencies.log1p()
            post_weights = post_shown * batch.lengths[:, :, None, None]
        posts = self.post_input(batch.posts).unsqueeze(2)
        if not settings.long_term:
            return self.heads(_mean(posts, post_weights))
        words = self._long_term(batch.words, word_shown)
        if not settings.short_term:
            return self.heads(_mean(words, word_weights))
        words, posts = self._interact(words, posts, batch.counts, word_shown, post_shown)
        return self.heads(self._fuse(_mean(words, word_weights), _mean(posts, post_weights)))

    def _long_term(self, numbers: Tensor, shown: Tensor) -> Tensor:
        """M' = LeakyReLU(D^-1/2 A D^-1/2 M W), where A joins words that share a category."""
        words = self.word_input(self.word_vectors[numbers]).unsqueeze(2)
        if not self.settings.word_layers:
            return words
        categories = self.membership[numbers]
        adjacency = (categories @ categories.mT).clamp_(max=1)
        if self.settings.word_edges == "all":
            adjacency.fill_(1)
        scale = shown * _spread(adjacency, shown).clamp(min=1).rsqrt()
        for layer in (nn.Identity(), *self.word_layers):
            words = self._update(words, scale * _spread(adjacency, scale * layer(words)))
        return words

    def _interact(
        self, words: Tensor, posts: Tensor, counts: Tensor, word_shown: Tensor, post_shown: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The same update over the bipartite graph with self-loops, one side at a time."""
        edges = counts.clamp(max=1)
        word_scale = word_shown * (1 + _spread(edges, post_shown)).rsqrt()
        post_scale = post_shown * (1 + _spread(edges.mT, word_shown)).rsqrt()
        for layer in self.interaction_layers:
            from_words, from_posts = word_scale * layer(words), post_scale * layer(posts)
            words = self._update(words, word_scale * (from_words + _spread(edges, from_posts)))
            posts = self._update(posts, post_scale * (from_posts + _spread(edges.mT, from_words)))
        return words, posts

    def _update(self, nodes: Tensor, messages: Tensor) -> Tensor:
        return nodes + F.leaky_relu(messages) if self.settings.residual else F.leaky_relu(messages)

    def _fuse(self, long_term: Tensor, short_term: Tensor) -> Tensor:
        """U = a U_l + (1 - a) U_s, with a = sigmoid([U_l; U_s] W + b)."""
        share: Tensor | float
        if self.settings.gate == "learned":
            share = self.gate(torch.cat([long_term, short_term], -1)).sigmoid()
        else:
            share = self.settings.gate
        return share * long_term + (1 - share) * short_term


def _stack(arrays: Sequence[np.ndarray], dtype: type) -> Tensor:
    """Padded to one shape, with room for one word even if nobody has any."""
    shape = np.max([array.shape for array in arrays], axis=0).clip(min=1)
    stacked = np.zeros((len(arrays), *shape), dtype)
    for place, array in zip(stacked, arrays, strict=True):
        place[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(stacked)


def _square_layers(width: int, number: int) -> nn.ModuleList:
    return nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(number))


def _spread(adjacency: Tensor, nodes: Tensor) -> Tensor:
    """Each node's sum over its neighbours, in all views by one product."""
    return (adjacency @ nodes.flatten(2)).unflatten(2, nodes.shape[2:])


def _mean(nodes: Tensor, weights: Tensor) -> Tensor:
    """Zero for a user with no such node."""
    return (nodes * weights).sum(1) / weights.sum(1).clamp(min=1e-6)
