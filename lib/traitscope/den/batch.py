"""Several users as the network reads them: all their posts in one table, and all their words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from traitscope.den.edges import Edges
from traitscope.den.graph import UserGraph
from traitscope.encoder.packed import sent_to
from traitscope.lists import Lists


class Batch(NamedTuple):
    posts: Tensor  # posts x the encoder's width
    lengths: Tensor  # each post's tokens
    shown: Tensor  # posts x views: 1 where the view shows the post
    terms: np.ndarray  # each word's number in the dictionary
    words_per_user: np.ndarray
    posts_of_word: Edges  # weighted by how often the post has the word
    words_of_post: Edges
    posts_of_user: Edges
    words_of_user: Edges

    @classmethod
    def of(cls, graphs: Sequence[UserGraph], posts: Tensor, views: Sequence[np.ndarray]) -> "Batch":
        """`posts` has the vectors of each user's posts in turn."""
        posts_per_user = np.array([len(graph.terms) for graph in graphs])
        found = Lists.together([graph.terms for graph in graphs])
        terms, sizes = found.values, found.lengths
        # One number for each mention, which sorts by user, then by term, then by post.
        term_bits, post_bits = int(terms.max(initial=0)).bit_length(), len(found).bit_length()
        users = np.repeat(np.arange(len(graphs)), posts_per_user)
        of_post = users << term_bits + post_bits | np.arange(len(found))
        mentions = np.repeat(of_post, sizes) | terms.astype(np.int64) << post_bits
        mentions, counts = _runs(np.sort(mentions))
        words, degrees = _runs(mentions >> post_bits)
        in_post = mentions & (1 << post_bits) - 1
        word_bits = len(words).bit_length()
        by_post = np.sort(in_post << word_bits | np.repeat(np.arange(len(words)), degrees))
        words_per_post = np.bincount(in_post, minlength=len(found))
        words_per_user = np.bincount(words >> term_bits, minlength=len(graphs))
        device = posts.device
        return cls(
            posts,
            sent_to(device, np.concatenate([graph.lengths for graph in graphs], dtype=np.float32)),
            sent_to(device, np.concatenate(views, dtype=np.float32)),
            words & (1 << term_bits) - 1,
            words_per_user,
            Edges.of(in_post, degrees, device, counts),
            Edges.of(by_post & (1 << word_bits) - 1, words_per_post, device),
            Edges.of(np.arange(len(found)), posts_per_user, device),
            Edges.of(np.arange(len(words)), words_per_user, device),
        )


def _runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct numbers, none of them negative, and how often each occurs."""
    starts = np.flatnonzero(np.diff(ordered, prepend=-1) > 0)
    return ordered[starts], np.diff(starts, append=len(ordered))
