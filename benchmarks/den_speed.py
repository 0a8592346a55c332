"""DEN's stage beside the former starter's, and its parts beside the paper's way.

python benchmarks/den_speed.py [stage] [network] [job] [fine_tuning]
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from den_corpora import DATA
from timing import REPEATS, WORK, command, report, seconds, side_by_side
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from traitscope.den import views
from traitscope.den.builder import GraphBuilder
from traitscope.den.corpus import Corpus, Split, in_groups, read_with_arrow
from traitscope.den.epochs import Lesson, run_epochs
from traitscope.den.graph import UserGraph
from traitscope.den.model import DenModel
from traitscope.den.network import Network
from traitscope.den.sample import sample_of, samples_of_posts
from traitscope.den.starter import STARTERS
from traitscope.encoder.files import fetch_encoder
from traitscope.encoder.model import Encoder
from traitscope.settings.den import MINILM
from traitscope.settings.loading import load_settings
from traitscope.store.location import Location

# isort: split
import traitscope.den.pyg  # noqa: F401

# isort: split
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GCNConv, global_mean_pool
from torch_geometric.nn.conv.gcn_conv import gcn_norm

FORUM = STARTERS["starter:forum"]
ENCODER = str(fetch_encoder(MINILM))
TOKENIZER = AutoTokenizer.from_pretrained(ENCODER)
FORUM_USERS = [row.split("|||") for row in pd.read_csv(DATA / "mbti" / "users.csv").posts]
USERS = FORUM_USERS[:160]


class EdgeListDen(nn.Module):
    """The same layers in PyG, over batches of graphs whose edges are listed."""

    def __init__(self, model: DenModel) -> None:
        super().__init__()
        like, post_width = model.network, model.encoder.width
        self.vectors = like.word_vectors
        self.membership = torch.tensor(model.dictionary.membership).float()
        width = like.gate.in_features // 2
        self.posts = nn.Linear(post_width, width) if like.settings.width else nn.Identity()
        self.words = nn.ModuleList(
            GCNConv(inputs, width, normalize=False) for inputs in (self.vectors.shape[1], width)
        )
        self.both = GCNConv(width, width)
        self.gate, self.heads = deepcopy(like.gate), deepcopy(like.heads)

    def forward(self, graphs: list[UserGraph], posts: Tensor) -> Tensor:
        of_words, of_both = (
            Batch.from_data_list(d) for d in zip(*map(self._edges, graphs), strict=True)
        )
        words = self.vectors[of_words.x]
        edges = gcn_norm(of_words.edge_index, num_nodes=len(words))
        for layer in self.words:
            words = nn.functional.leaky_relu(layer(words, *edges))
        nodes = words.new_empty(len(of_both.x), words.shape[1])
        nodes[~of_both.x], nodes[of_both.x] = words, self.posts(posts)
        nodes = nn.functional.leaky_relu(self.both(nodes, of_both.edge_index))
        long, short = (
            global_mean_pool(nodes[s], of_both.batch[s]) for s in (~of_both.x, of_both.x)
        )
        share = self.gate(torch.cat([long, short], 1)).sigmoid()
        return self.heads(share * long + (1 - share) * short)

    def _edges(self, graph: UserGraph) -> tuple[Data, Data]:
        found, sizes = map(torch.tensor, (graph.terms.values, graph.terms.lengths))
        posts = torch.repeat_interleave(sizes)
        terms, rows = found.unique(return_inverse=True)
        counts = torch.zeros(len(terms), len(graph.terms)).index_put_((rows, posts), torch.ones(()))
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


def best_size(work: Callable[[int], object], sizes: Iterable[int]) -> int:
    """The batch size at which a peer is fastest."""
    return min(sizes, key=lambda size: seconds(partial(work, size)))


def stage() -> None:
    """From users' posts to their rows, as one task does it: on one core, with new users each round.

    Each model first scores as many other users, as a worker has done after its first seconds.
    """
    torch.set_num_threads(1)
    os.environ["RAYON_NUM_THREADS"] = "1"
    posts = (
        pd.read_parquet(DATA / "reddit_mbti" / "posts.parquet").groupby("user_id").text.agg(list)
    )
    models = {name: DenModel.load(STARTERS[f"starter:{name}"]) for name in ("fast", "forum")}
    # The slower model gets fewer users, so its time is scaled by their posts.
    sizes = {"fast": 100, "forum": 10}
    for corpus, users in {"Reddit": list(posts), "the forum": FORUM_USERS}.items():
        times: dict[str, list[float]] = {name: [] for name in models}
        for number in range(REPEATS + 1):
            for name, model in models.items():
                some = users[number * sizes["fast"] :][: sizes[name]]
                samples = samples_of_posts(some, model.description.den.max_posts)
                taken = seconds(partial(model.score_samples, samples))
                times[name].append(1000 * taken / sum(map(len, some)))
        peer = f"starter:forum in {models['forum'].encoder.precision}"
        report(f"1,000 posts of {corpus}", peer, times["fast"][1:], times["forum"][1:])


@torch.no_grad()
def network() -> None:
    """From each user's dictionary words and stored vectors to the network's outputs."""
    model = DenModel.load(FORUM)
    graphs = graphs_of(model.builder, 48, embed=True) * 4
    peer = EdgeListDen(model)

    def by_edges(size: int) -> None:
        for group in in_groups(graphs, size):
            peer(group, torch.from_numpy(np.vstack([g.vectors for g in group])).float())

    alone = partial(replace(model, linear=None).outputs, graphs, list(map(views.whole, graphs)))
    alone()
    size = best_size(by_edges, (32, 16, 8, 4, 1))
    side_by_side("Graphs and network", alone, {f"PyG, {size} a batch": partial(by_edges, size)})


@torch.no_grad()
def job() -> None:
    """Start-up is the time of the same command on four users. The peer's time is scaled up."""
    for name, users in {"few": USERS[:4], "many": USERS}.items():
        rows = [(user, text) for user, posts in enumerate(users) for text in posts]
        pd.DataFrame(rows, columns=["user_id", "text"]).to_csv(WORK / f"{name}.csv", index=False)
    encoder, texts = AutoModel.from_pretrained(ENCODER), [t for user in USERS[4:] for t in user]

    def encode(posts: int, size: int) -> None:
        for batch in in_groups(texts[:posts], size):
            padded(encoder, batch)

    size, ours, theirs = best_size(partial(encode, 64), (64, 32, 16, 8)), [], []
    for _ in range(REPEATS):
        # The setting keeps Spark's two workers for the small input too.
        how = "--only", "den", "--model", "starter:forum", "--set", "spark.master=local[2]"
        few, many = (command("score", f"{name}.csv", *how) for name in ("few", "many"))
        ours.append(many.seconds - few.seconds)
        theirs.append(seconds(partial(encode, 256, size)) * len(texts) / 256)
    peer = f"the padded fp32 encoder, {size} a batch"
    report(f"DEN's job on {len(texts):,} posts", peer, ours, theirs)


def fine_tuning() -> None:
    """An epoch by the paper's settings, on MiniLM: a step on four users, and validation.

    Only ours writes a checkpoint. The peer takes a user at a time, which suits the cache best.
    """
    settings, starter = load_settings("paper", ["train.epochs=1"]), DenModel.load(FORUM)
    encoder = Encoder(settings.encoder.model_copy(update={"name": ENCODER}))
    net = Network(
        settings.den, starter.network.word_vectors.numpy(), starter.dictionary.membership, 384, 4
    )
    description = starter.description.model_copy(
        update={"den": settings.den, "train": settings.train}
    )
    model = replace(starter, description=description, encoder=encoder, network=net, linear=None)
    graphs = graphs_of(model.builder, 5, embed=False)
    rows, labels = np.arange(len(graphs)), np.ones((len(graphs), 4))
    file = Location.of(WORK / "graphs.parquet")
    pq.write_table(pa.table({"key": rows, "graph": [g.to_bytes() for g in graphs]}), file.address)
    corpus = Corpus([file], read_with_arrow, rows, rows, starter.traits, labels, rows.astype(str))

    def ours() -> None:
        with tempfile.TemporaryDirectory() as folder:
            split, checkpoint = Split(rows[1:], rows[:1], rows[:0]), Location.of(Path(folder) / "c")
            run_epochs(model, Lesson(corpus, split, labels, labels, 0 * labels, checkpoint))

    bert, peer = AutoModel.from_pretrained(ENCODER), EdgeListDen(model)
    optimiser = torch.optim.Adam([*bert.parameters(), *peer.parameters()], 2e-5, fused=True)

    def papers() -> None:
        bert.train()
        optimiser.zero_grad()
        for graph in graphs[1:]:
            nn.functional.softplus(-peer([graph], padded(bert, graph.texts))).sum().backward()
        optimiser.step()
        with torch.no_grad():
            peer(graphs[:1], padded(bert.eval(), graphs[0].texts))

    ours()
    side_by_side("An epoch of fine-tuning", ours, {"the paper's recipe": papers})


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or ["stage", "network", "job", "fine_tuning"]:
        {"stage": stage, "network": network, "job": job, "fine_tuning": fine_tuning}[name]()
