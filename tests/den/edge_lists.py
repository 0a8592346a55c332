"""DEN as the paper writes it: one user at a time, with PyG's `GCNConv` over lists of edges."""

from itertools import combinations

import torch
from torch.nn.functional import leaky_relu

from traitscope.den.pyg.network import pyg


def reference_outputs(network, dictionary, graph, vectors):
    settings = network.settings
    terms = sorted({int(term) for post in graph.terms for term in post})
    categories = [
        {name for name, members in dictionary.members.items() if dictionary.terms[term] in members}
        for term in terms
    ]
    word_edges = [
        (a, b)
        for a, b in combinations(range(len(terms)), 2)
        if settings.word_edges == "all" or categories[a] & categories[b]
    ]
    mentions = [
        (node, len(terms) + post)
        for node, term in enumerate(terms)
        for post, held in enumerate(graph.terms)
        if term in held
    ]

    def convolve(linear, nodes, edges, skip):
        layer = pyg.GCNConv(linear.in_features, linear.out_features, bias=False)
        layer.lin.weight = linear.weight
        both_ways = torch.tensor([*edges, *((b, a) for a, b in edges)], dtype=torch.long)
        return leaky_relu(layer(nodes, both_ways.reshape(-1, 2).T)) + settings.residual * skip

    glove, posts = network.word_vectors[terms], network.post_input(vectors)
    words = network.word_input(glove)
    if settings.word_layers:
        words = convolve(network.word_input, glove, word_edges, words)
    for linear in network.word_layers:
        words = convolve(linear, words, word_edges, words)
    if settings.short_term and settings.long_term:
        for linear in network.interaction_layers:
            nodes = torch.cat([words, posts])
            words, posts = convolve(linear, nodes, mentions, nodes).split([len(words), len(posts)])

    word_weights, post_weights = torch.ones(len(words)), torch.ones(len(posts))
    if settings.weighted_pooling:
        uses = [sum(list(post).count(term) for post in graph.terms) for term in terms]
        word_weights = torch.tensor(uses, dtype=torch.float).log1p()
        post_weights = torch.tensor([float(len(ids)) for ids in graph.tokens])
    long_term = word_weights @ words / (word_weights.sum() if terms else 1)
    short_term = post_weights @ posts / post_weights.sum()
    share = settings.gate
    if not (settings.short_term and settings.long_term):
        share = float(settings.long_term)
    elif share == "learned":
        share = network.gate(torch.cat([long_term, short_term])).sigmoid()
    return network.heads(share * long_term + (1 - share) * short_term)
