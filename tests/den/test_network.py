from dataclasses import replace

import numpy as np
import pytest
import torch

from den.edge_lists import reference_outputs
from den.networks import DICTIONARY, USERS, graph_of, network_of, outputs_of
from traitscope.analysis.validation.ablations import variants
from traitscope.den import views
from traitscope.den.features import Features
from traitscope.den.network import Network
from traitscope.lists import Lists
from traitscope.settings.den import DenSettings
from traitscope.text.dictionary import Dictionary

DESIGNS = variants(DenSettings(), []) | {
    "paper": DenSettings(width=0, residual=False, weighted_pooling=False, linear_branch=False),
    "two_interactions": DenSettings(interaction_layers=2, linear_branch=False),
}
# The last two are PyG's own layers, which `test_pyg.py` checks.
del DESIGNS["as_set"], DESIGNS["sage"], DESIGNS["attention"]


@pytest.mark.parametrize("settings", DESIGNS.values(), ids=DESIGNS)
def test_the_network_equals_gcnconv_over_edge_lists(settings):
    network, graphs = network_of(settings), list(map(graph_of, USERS))
    expected = [reference_outputs(network, DICTIONARY, g, torch.tensor(g.vectors)) for g in graphs]
    together = outputs_of(network, graphs, list(map(views.whole, graphs)))[:, 0]
    alone = [outputs_of(network, [graph], [views.whole(graph)])[0, 0] for graph in graphs]
    torch.testing.assert_close(together, torch.stack(expected))
    torch.testing.assert_close(torch.stack(alone), torch.stack(expected))


def test_hundreds_of_words_give_the_references_outputs_and_gradients():
    rng = np.random.default_rng(0)
    dictionary = Dictionary({f"c{n}": map(str, rng.choice(400, 25)) for n in range(30)})
    vectors = rng.normal(size=(len(dictionary.terms), 5))
    network = Network(DESIGNS["network"], vectors, dictionary.membership, 6, 3)
    graphs = [graph_of(["a"] * posts) for posts in (3, 20, 1)]
    for graph in graphs:
        graph.terms = Lists.of([rng.choice(len(vectors), 12) for _ in graph.texts])
    expected = [reference_outputs(network, dictionary, g, torch.tensor(g.vectors)) for g in graphs]
    both = outputs_of(network, graphs, list(map(views.whole, graphs)))[:, 0], torch.stack(expected)
    torch.testing.assert_close(*both)
    gradients = (torch.autograd.grad(each.square().sum(), network.parameters()) for each in both)
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("design", ["network", "paper"])
def test_the_network_whitens_as_the_linear_branch_does(design):
    network, graphs = network_of(DESIGNS[design]), list(map(graph_of, USERS))
    features, shown = (
        Features.fit(graphs, DICTIONARY, 2, 0),
        list(map(views.whole, graphs)),
    )
    whitened = [replace(g, vectors=np.hstack(features.whitened(g.vectors))) for g in graphs]
    torch.testing.assert_close(
        outputs_of(network, graphs, shown, features), outputs_of(network, whitened, shown)
    )


def test_a_view_equals_the_user_without_the_hidden_posts():
    network, graph = network_of(DESIGNS["network"]), graph_of(USERS[0])
    shown = views.whole_and_halves(graph)
    parts = [graph.with_posts(np.flatnonzero(view)) for view in shown.T]
    expected = outputs_of(network, parts, list(map(views.whole, parts)))[:, 0]
    torch.testing.assert_close(outputs_of(network, [graph], [shown])[0], expected)


def test_halves_estimate_the_standard_error_of_a_mean():
    values = np.random.default_rng(0).normal(size=(500, 40))
    shown = views.whole_and_halves(graph_of(["a"] * 40))
    errors = views.standard_error((values @ shown / shown.sum(0))[..., None])
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(40**-0.5, rel=0.05)


def test_samples_share_no_post_and_are_empty_where_posts_run_out():
    shown = views.whole_and_samples(np.full(6, 10), [25, 31], np.random.default_rng(0))
    assert shown.sum(0).tolist() == [6, 3, 3, 0, 0]
    assert not (shown[:, 1] & shown[:, 2]).any()
