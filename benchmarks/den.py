"""DEN after the encoder, as a whole job and in fine-tuning, each beside the paper's way."""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from pen_labels import DATA
from timing import REPEATS, WORK, command, report, seconds, side_by_side
from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GCNConv, global_mean_pool
from transformers import AutoModel, AutoTokenizer

from traitscope.config import load_settings
from traitscope.den import views
from traitscope.den.builder import GraphBuilder
from traitscope.den.corpus import Corpus, Split, in_groups
from traitscope.den.epochs import Lesson, run_epochs
from traitscope.den.graph import UserGraph, count_by_post
from traitscope.den.model import DenModel
from traitscope.den.network import Network
from traitscope.den.readers import read_with_arrow
from traitscope.den.sample import sample_of
from traitscope.den.starter import STARTER_MODEL
from traitscope.encoder.files import fetch_encoder
from traitscope.encoder.model import Encoder
from traitscope.storage import Location

ENCODER = str(fetch_encoder(load_settings().encoder.name))
TOKENIZER = AutoTokenizer.from_pretrained(ENCODER)
USERS = [row.split("|||") for row in pd.read_csv(DATA / "mbti" / "users.csv", nrows=200).posts]


class EdgeListDen(nn.Module):
    """The same layers in PyG, over batches of graphs whose edges are listed."""

    def __init__(self, like: Network, post_width: int) -> None:
        super().__init__()
        self.vectors, self.membership, width = (
            like.word_vectors,
            like.membership,
            like.gate.in_features // 2,
        )
        self.posts = nn.Linear(post_width, width) if like.settings.width else nn.Identity()
        self.words = nn.ModuleList([GCNConv(self.vectors.shape[1], width), GCNConv(width, width)])
        self.both, self.gate, self.heads = GCNConv(width, width), like.gate, like.heads

    def forward(self, graphs: list[UserGraph], posts: Tensor) -> Tensor:
        of_words, of_both = (
            Batch.from_data_list(d) for d in zip(*map(self._edges, graphs), strict=True)
        )
        words = self.vectors[of_words.x]
        for layer in self.words:
            words = nn.functional.leaky_relu(layer(words, of_words.edge_index))
        nodes = words.new_empty(len(of_both.x), words.shape[1])
        nodes[~of_both.x], nodes[of_both.x] = words, self.posts(posts)
        nodes = nn.functional.leaky_relu(self.both(nodes, of_both.edge_index))
        long, short = (
            global_mean_pool(nodes[s], of_both.batch[s]) for s in (~of_both.x, of_both.x)
        )
        share = self.gate(torch.cat([long, short], 1)).sigmoid()
        return self.heads(share * long + (1 - share) * short)

    def _edges(self, graph: UserGraph) -> tuple[Data, Data]:
        terms, counts = map(torch.from_numpy, count_by_post(graph.terms))
        categories, mentions = self.membership[terms], counts.nonzero().T
        mentions[1] += len(terms)
        is_post = torch.arange(sum(counts.shape)) >= len(terms)
        return (
            Data(terms, (categories @ categories.T).fill_diagonal_(0).nonzero().T),
            Data(is_post, torch.cat([mentions, mentions.flip(0)], 1)),
        )


def padded(encoder: nn.Module, texts: list[str]) -> Tensor:
    how = {"padding": "max_length", "truncation": True, "max_length": 70, "return_tensors": "pt"}
    return encoder(**TOKENIZER(texts, **how)).last_hidden_state[:, 0]


def graphs_of(builder: GraphBuilder, users: int, *, embed: bool) -> list[UserGraph]:
    samples = [sample_of(posts, builder.settings.max_posts) for posts in USERS[:users]]
    return [graph for group in builder.build(samples, embed=embed) for _, graph in group if graph]


@torch.no_grad()
def network() -> None:
    model = DenModel.load(STARTER_MODEL)
    graphs, peer = graphs_of(model.builder, 32, embed=True) * 4, EdgeListDen(model.network, 768)

    def by_edges() -> None:
        for group in in_groups(graphs, 8):
            peer(group, torch.from_numpy(np.vstack([g.vectors for g in group])).float())

    alone = partial(replace(model, linear=None).outputs, graphs, list(map(views.whole, graphs)))
    side_by_side("Graphs and network", alone, {"PyG": by_edges})
    scores = partial(model.score_graphs, graphs)
    side_by_side("With the linear branch and 24 resamples", scores, {"PyG without": by_edges})


@torch.no_grad()
def job() -> None:
    """Start-up is the time of the same command on four users."""
    WORK.mkdir(parents=True, exist_ok=True)
    for name, users in {"few": USERS[:4], "many": USERS}.items():
        rows = [(user, text) for user, posts in enumerate(users) for text in posts]
        pd.DataFrame(rows, columns=["user_id", "text"]).to_csv(WORK / f"{name}.csv", index=False)
    encoder, part, ours, theirs = AutoModel.from_pretrained(ENCODER), USERS[4:14], [], []
    posts = sum(map(len, USERS[4:]))
    for _ in range(REPEATS):
        # The setting keeps Spark's two workers for the small input too.
        how = "--only", "den", "--set", "spark.master=local[2]"
        few, many = (command("score", f"{name}.csv", *how) for name in ("few", "many"))
        ours.append(many.seconds - few.seconds)
        taken = seconds(lambda: [padded(encoder, user) for user in part])
        theirs.append(taken * posts / sum(map(len, part)))
    report(f"DEN's job on {posts:,} posts", "the padded fp32 encoder", ours, theirs)


def fine_tuning() -> None:
    """One epoch of the paper's settings, on MiniLM."""
    settings, starter = load_settings("paper", ["train.epochs=1"]), DenModel.load(STARTER_MODEL)
    encoder = Encoder(settings.encoder.model_copy(update={"name": ENCODER}))
    net = Network(
        settings.den, starter.network.word_vectors.numpy(), starter.dictionary.membership, 384, 4
    )
    description = starter.description.model_copy(
        update={"den": settings.den, "train": settings.train}
    )
    model = replace(starter, description=description, encoder=encoder, network=net, linear=None)
    graphs = graphs_of(model.builder, 9, embed=False)
    rows, labels = np.arange(len(graphs)), np.ones((len(graphs), 4))
    file = Location.of(WORK / "graphs.parquet")
    pq.write_table(pa.table({"key": rows, "graph": [g.to_bytes() for g in graphs]}), file.address)
    corpus = Corpus([file], read_with_arrow, rows, rows, starter.traits, labels)

    def ours() -> None:
        with tempfile.TemporaryDirectory() as folder:
            split, checkpoint = Split(rows[1:], rows[:1], rows[:0]), Location.of(Path(folder) / "c")
            run_epochs(model, Lesson(corpus, split, labels, labels, 0 * labels, checkpoint))

    bert, peer = AutoModel.from_pretrained(ENCODER).train(), EdgeListDen(net, 384)
    optimiser = torch.optim.Adam([*bert.parameters(), *peer.parameters()], 2e-5)

    def papers() -> None:
        optimiser.zero_grad()
        for group in in_groups(graphs[1:], 2):
            outputs = peer(group, padded(bert, [text for g in group for text in g.texts]))
            nn.functional.softplus(-outputs).sum().backward()
        optimiser.step()

    side_by_side("An epoch of fine-tuning", ours, {"the paper's recipe": papers})


if __name__ == "__main__":
    for name in sys.argv[1:] or ["network", "job", "fine_tuning"]:
        {"network": network, "job": job, "fine_tuning": fine_tuning}[name]()
