"""Small graphs and untrained networks."""

import numpy as np
import torch

from traitscope.den import network
from traitscope.den.batch import Batch
from traitscope.den.graph import UserGraph
from traitscope.lists import Lists
from traitscope.text.dictionary import Dictionary

DICTIONARY = Dictionary({"one": "abcd", "two": "cdef", "three": "g", "four": "hia"})
# The last users have no edge between words, one post, and no dictionary word.
USERS = [["a b c c", "e f a", "z", "g h i d"], ["b b", "f c"], ["g", "b"], ["a e"], ["z", "y x"]]


def graph_of(texts):
    tokens = Lists.of([np.zeros(len(text), np.int32) for text in texts])
    terms = Lists.of([np.array(DICTIONARY.find(text), np.int32) for text in texts])
    vectors = np.random.default_rng(len(texts[0])).normal(size=(len(texts), 6)).astype(np.float32)
    return UserGraph(texts, tokens, terms, terms, vectors)


def network_of(settings):
    torch.manual_seed(0)
    return network.network_of(
        settings, np.random.default_rng(0).normal(size=(9, 5)), DICTIONARY.membership, 6, 3
    )


def outputs_of(network, graphs, shown, features=None):
    posts = torch.tensor(np.vstack([graph.vectors for graph in graphs]))
    return network(Batch.of(graphs, posts, shown), features)
