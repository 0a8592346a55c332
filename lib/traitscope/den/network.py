"""The Dual Enhanced Network.

Nodes are held as nodes x views x width, those of all users together. A view is the user with some
posts hidden, and with them the words that only those posts have: an interval comes from many
views of a user, which share one graph.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from traitscope.den.batch import Batch
from traitscope.den.edges import Cliques, Edges
from traitscope.den.features import Features
from traitscope.encoder.packed import sent_to
from traitscope.settings.den import DenSettings


class Network(nn.Module):
    word_vectors: Tensor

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
        self.register_buffer("word_vectors", torch.tensor(word_vectors).float(), persistent=False)
        is_one_clique = settings.word_edges == "all"
        self.cliques = Cliques(np.ones((len(membership), 1), bool) if is_one_clique else membership)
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

    def forward(self, batch: Batch, features: Features | None = None) -> Tensor:
        """Users x views x outputs. With `features`, the posts' vectors are whitened first."""
        settings = self.settings
        post_shown = batch.shown.unsqueeze(-1)
        frequencies = batch.posts_of_word.sums(post_shown)
        word_shown = frequencies.clamp(max=1)
        word_weights, post_weights = word_shown, post_shown
        if settings.weighted_pooling:
            word_weights = frequencies.log1p()
            post_weights = post_shown * batch.lengths[:, None, None]
        posts = self._short_term(batch.posts, features).unsqueeze(1)
        if not settings.long_term:
            return self.heads(_mean(batch.posts_of_user, posts, post_weights))
        words = self._long_term(batch, word_shown)
        if not settings.short_term:
            return self.heads(_mean(batch.words_of_user, words, word_weights))
        words, posts = self._interact(batch, words, posts, word_shown, post_shown)
        long_term = _mean(batch.words_of_user, words, word_weights)
        return self.heads(self._fuse(long_term, _mean(batch.posts_of_user, posts, post_weights)))

    def _short_term(self, posts: Tensor, features: Features | None) -> Tensor:
        if features is None or not len(features.whitening):
            return self.post_input(posts)
        centre = sent_to(posts.device, features.post_centre)
        whitening = sent_to(posts.device, features.whitening)
        if isinstance(layer := self.post_input, nn.Linear):
            # Whitening the layer's few rows comes to the same as whitening every post.
            parts = layer.weight.unflatten(1, centre.shape).transpose(0, 1)
            weight = (parts @ whitening.mT).transpose(0, 1).flatten(1)
            return F.linear(posts, weight, layer.bias - weight @ centre.flatten())
        parts = (posts.unflatten(1, centre.shape) - centre).transpose(0, 1)
        return (parts @ whitening).transpose(0, 1).flatten(1)

    def _long_term(self, batch: Batch, shown: Tensor) -> Tensor:
        """M' = LeakyReLU(D^-1/2 A D^-1/2 M W), where A joins words that share a category."""
        # Users share most of their words, so each distinct one is projected once.
        terms, places = (sent_to(shown.device, each) for each in _distinct(batch.terms))
        words = F.embedding(places, self.word_input(self.word_vectors[terms])).unsqueeze(1)
        if not self.settings.word_layers:
            return words
        edges = self.cliques.edges(batch.terms, batch.words_per_user, shown.device)
        return self._convolve_words(words, edges, shown)

    def _convolve_words(self, words: Tensor, edges: Edges, shown: Tensor) -> Tensor:
        scale = shown * edges.sums(shown).clamp(min=1).rsqrt()
        for layer in (nn.Identity(), *self.word_layers):
            words = self._update(words, scale * edges.sums(scale * layer(words)))
        return words

    def _interact(
        self, batch: Batch, words: Tensor, posts: Tensor, word_shown: Tensor, post_shown: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The same update over the bipartite graph with self-loops, one side at a time."""
        to_words, to_posts = batch.posts_of_word._replace(weights=None), batch.words_of_post
        word_scale = word_shown * (1 + to_words.sums(post_shown)).rsqrt()
        post_scale = post_shown * (1 + to_posts.sums(word_shown)).rsqrt()
        for layer in self.interaction_layers:
            from_words, from_posts = word_scale * layer(words), post_scale * layer(posts)
            words = self._update(words, word_scale * (from_words + to_words.sums(from_posts)))
            posts = self._update(posts, post_scale * (from_posts + to_posts.sums(from_words)))
        return words, posts

    def _update(self, nodes: Tensor, messages: Tensor) -> Tensor:
        activated = F.leaky_relu(messages, inplace=True)
        return nodes + activated if self.settings.residual else activated

    def _fuse(self, long_term: Tensor, short_term: Tensor) -> Tensor:
        """U = a U_l + (1 - a) U_s, with a = sigmoid([U_l; U_s] W + b)."""
        share: Tensor | float
        if self.settings.gate == "learned":
            share = self.gate(torch.cat([long_term, short_term], -1)).sigmoid()
        else:
            share = self.settings.gate
        return share * long_term + (1 - share) * short_term


def network_of(
    settings: DenSettings,
    word_vectors: np.ndarray,
    membership: np.ndarray,
    post_width: int,
    outputs: int,
) -> Network:
    kind = Network
    if settings.convolution:
        # PyG takes seconds to import, which every worker would pay.
        from traitscope.den.pyg.network import PygNetwork as kind
    return kind(settings, word_vectors, membership, post_width, outputs)


def _distinct(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with its inverse, without sorting."""
    is_there = np.bincount(terms) > 0
    return np.flatnonzero(is_there), (is_there.cumsum() - 1)[terms]


def _square_layers(width: int, number: int) -> nn.ModuleList:
    return nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(number))


def _mean(of_user: Edges, nodes: Tensor, weights: Tensor) -> Tensor:
    """Zero for a user with no such node."""
    return of_user.sums(nodes * weights) / of_user.sums(weights).clamp(min=1e-6)
