"""PyG's layers in the network, and users as PyG's data, against plain lists of edges."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.functional import leaky_relu

from den.edge_lists import pyg
from den.made_up import labelled_posts
from den.networks import DICTIONARY, USERS, graph_of, network_of, outputs_of
from traitscope import DENModel, TraitscopeError
from traitscope.den import views
from traitscope.settings.den import DenSettings

LAYERS = ["GCNConv", "SAGEConv", "GATv2Conv"]


def by_edge_lists(network, graph):
    """One user, through PyG's own layers with the network's weights."""
    terms = sorted(set(graph.terms.values.tolist()))
    categories = DICTIONARY.membership[terms]
    links = [(a, b) for a, b in permutations(range(len(terms)), 2) if categories[a] @ categories[b]]
    mentions = [
        edge
        for post, held in enumerate(graph.terms, len(terms))
        for word in map(terms.index, set(held.tolist()))
        for edge in ((word, post), (post, word))
    ]

    def convolve(layers, nodes, edges):
        index = torch.tensor([*edges, *((n, n) for n in range(len(nodes)))], dtype=int)
        for ours in layers:
            theirs = getattr(pyg, network.settings.convolution)(32, 32)
            assert isinstance(ours, type(theirs))
            theirs.load_state_dict(ours.state_dict())
            nodes = nodes + leaky_relu(theirs(nodes, index.reshape(-1, 2).T))
        return nodes

    words = convolve(network.word_layers, network.word_input(network.word_vectors[terms]), links)
    nodes = torch.cat([words, network.post_input(torch.tensor(graph.vectors))])
    nodes = convolve(network.interaction_layers, nodes, mentions)
    return network.heads(
        (nodes[: len(terms)].mean(0).nan_to_num() + nodes[len(terms) :].mean(0)) / 2
    )


def network_with(layer):
    settings = DenSettings(convolution=layer, linear_branch=False, weighted_pooling=False, gate=0.5)
    return network_of(settings)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_named_layer_gives_what_pygs_own_does_and_learns(layer):
    network, graphs = network_with(layer), list(map(graph_of, USERS))
    outputs = outputs_of(network, graphs, list(map(views.whole, graphs)))[:, 0]
    torch.testing.assert_close(outputs, torch.stack([by_edge_lists(network, g) for g in graphs]))
    alone = outputs_of(network, graphs[-1:], [views.whole(graphs[-1])])
    torch.testing.assert_close(alone[0, 0], outputs[-1])
    outputs.square().sum().backward()
    assert all(weight.grad.abs().max() > 0 for weight in network.word_layers.parameters())


@pytest.mark.parametrize("layer", LAYERS)
def test_a_view_equals_the_user_without_the_hidden_posts(layer):
    network, graph = network_with(layer), graph_of(USERS[0])
    shown = views.whole_and_halves(graph)[:, :4]
    parts = [graph.with_posts(np.flatnonzero(view)) for view in shown.T]
    expected = outputs_of(network, parts, list(map(views.whole, parts)))[:, 0]
    torch.testing.assert_close(outputs_of(network, [graph], [shown])[0], expected)


def test_a_user_opens_as_hetero_data():
    model = DENModel.starter().setParams(settings={"den.min_words": 3})
    data = model.graph(["the dog and the cat", "my dog is with the lawyer"])
    assert data.validate() and data["post"].num_nodes == 2

    def edges(kind):
        return data[kind].edge_index.T.tolist()

    dog, cat, lawyer, the = map(data["word"].term.index, ["dog", "cat", "lawyer", "the"])
    assert [sum(word == each for _, word in edges("has")) for each in (dog, cat)] == [2, 1]
    assert data["has"].count[data["has"].edge_index[1] == the].sum() == 3
    assert [dog, cat] in edges("shares_category") and [cat, lawyer] not in edges("shares_category")
    with pytest.raises(TraitscopeError, match="too_little_text"):
        model.graph([])


def test_labelled_users_open_as_a_dataset_that_pyg_can_batch():
    from torch_geometric.loader import DataLoader

    labelled = labelled_posts(5)
    posts = pd.concat([pd.DataFrame({"user_id": ["brief"], "text": ["Hello there"]}), labelled])
    (batch,) = DataLoader(DENModel.starter().dataset(posts), batch_size=9)
    expected = labelled.groupby("user_id")[["mbti_e", "mbti_t"]].first()
    assert batch.user_id == list(expected.index) and batch.y.tolist() == expected.values.tolist()
    assert batch["post"].batch.bincount().tolist() == [12] * 5
