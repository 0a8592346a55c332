"""Users' graphs as PyG's data."""

from collections.abc import Sequence

import numpy as np
import torch
from torch_geometric.data import HeteroData, InMemoryDataset

from traitscope.den import views
from traitscope.den.batch import Batch
from traitscope.den.graph import UserGraph
from traitscope.den.model import DenModel


def hetero_data(model: DenModel, graph: UserGraph) -> HeteroData:
    """The nodes and edges that the model's network reads of a user, without self-loops."""
    batch = Batch.of([graph], torch.tensor(graph.vectors).float(), [views.whole(graph)])
    data = HeteroData()
    data["post"].x, data["post"].length = batch.posts, batch.lengths
    data["word"].x = model.network.word_vectors.cpu()[batch.terms]
    data["word"].term = [model.dictionary.terms[number] for number in batch.terms]
    mentions, counts = batch.posts_of_word.listed(), batch.posts_of_word.weights
    data["post", "has", "word"].update({"edge_index": mentions, "count": counts})
    data["word", "in", "post"].update({"edge_index": mentions.flip(0), "count": counts})
    links = model.network.cliques.edges(
        batch.terms, batch.words_per_user, torch.device("cpu")
    ).listed()
    data["word", "shares_category", "word"].edge_index = links[:, links[0] != links[1]]
    return data


class UserDataset(InMemoryDataset):
    """A graph for each user, with their `user_id`, and as `y` their row of `labels`."""

    def __init__(
        self, model: DenModel, users: Sequence[str], graphs: Sequence[UserGraph], labels: np.ndarray
    ) -> None:
        super().__init__()
        items = [hetero_data(model, graph) for graph in graphs]
        for item, user, row in zip(items, users, labels, strict=True):
            item.user_id, item.y = user, torch.tensor(row[None], dtype=torch.float32)
        self.data, self.slices = self.collate(items)
