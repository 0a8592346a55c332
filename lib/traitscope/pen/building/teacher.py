"""Fine-tunes a low-rank adapter on the answers. That is the refined reading, and the teacher."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from traitscope.encoder.adapter import AdaptingBert
from traitscope.encoder.files import fetch_encoder
from traitscope.encoder.model import Encoder
from traitscope.pen.building.labels import QUESTIONS
from traitscope.pen.building.optimising import Descent
from traitscope.pen.instrument import TRAITS, count_swearing
from traitscope.pen.refined import with_emoji_named
from traitscope.pen.sentences import cut
from traitscope.pen.spelling import Speller
from traitscope.settings.den import EncoderSettings

TEACHER = EncoderSettings(
    name="distilbert/distilroberta-base",
    revision="fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b",
    pooling="mean",
    max_tokens=96,
)
_LAYERS, _RANK = 4, 16
_POSTS_IN_A_BATCH, _LEARNING_RATE = 32, 8e-4
# Raters overlook a feeling far more often than they invent one.
_NOTICED = 0.9


class Links(nn.Module):
    """From a post's shares to the chance of a yes to each question."""

    members: Tensor
    counts_swearing: Tensor
    is_free: Tensor

    def __init__(self) -> None:
        super().__init__()
        questions = QUESTIONS.values()
        members = [[k in each.shares for each in questions] for k in range(len(TRAITS))]
        self.register_buffer("members", torch.tensor(members).float())
        self.register_buffer(
            "counts_swearing", torch.tensor([q.counts_swearing for q in questions])
        )
        self.register_buffer("is_free", torch.tensor([name not in TRAITS for name in QUESTIONS]))
        self.slope, self.threshold, self.swearing = (
            nn.Parameter(torch.zeros(len(QUESTIONS))) for _ in range(3)
        )

    def forward(self, shares: Tensor, swears: Tensor) -> Tensor:
        """As log-odds."""
        sums = shares[:, : len(TRAITS)] @ self.members
        swearing = self.swearing * self.counts_swearing * swears[:, None]
        free = sums.logit(1e-5) * self.slope.exp() + self.threshold + swearing
        return torch.where(self.is_free, free, (sums * _NOTICED).logit(1e-5))


def train_adapters(
    rounds: Sequence[pd.DataFrame], speller: Speller, settings: EncoderSettings, device: str
) -> Iterator[dict[str, Tensor]]:
    """The adapter after each round's pass. A post is read as the mean of its sentences."""
    answers = pd.concat(rounds)
    encoder, folder = Encoder(settings, device), fetch_encoder(settings.name, settings.revision)
    encoder.transformer = bert = AdaptingBert(folder, _LAYERS, _RANK, device)
    sentences = cut(pa.array(answers["text"], pa.string()), speller)
    tokens = encoder.tokenizer.ids(with_emoji_named(sentences.prose()))
    starts = np.searchsorted(sentences.posts, np.arange(len(answers) + 1))
    weights, swears, targets = (
        torch.tensor(values, dtype=torch.float32, device=device)
        for values in (
            sentences.weights,
            np.bincount(sentences.posts, count_swearing(sentences, speller)) > 0,
            answers.reindex(columns=list(QUESTIONS)).to_numpy(float),
        )
    )
    head, links = nn.Linear(encoder.width, len(TRAITS) + 1).to(device), Links().to(device)
    adapter = {**bert.adapter, **dict(head.named_parameters())}
    groups = {_LEARNING_RATE: adapter.values(), 10 * _LEARNING_RATE: list(links.parameters())}

    def loss(posts: np.ndarray) -> Tensor:
        rows = np.concatenate([np.arange(*starts[post : post + 2]) for post in posts])
        owners = np.repeat(np.arange(len(posts)), np.diff(starts)[posts])
        chosen, rows_here, owners_here = (torch.tensor(a).to(device) for a in (posts, rows, owners))
        shares = head(F.dropout(encoder(tokens.take(rows)), 0.1)).softmax(1)
        means = shares.new_zeros(len(posts), shares.shape[1]).index_add(
            0, owners_here, shares * weights[rows_here, None]
        )
        wanted = targets[chosen]
        losses = F.binary_cross_entropy_with_logits(
            links(means, swears[chosen]), wanted.nan_to_num(), ~wanted.isnan(), reduction="sum"
        )
        return losses / len(posts)

    for posts in np.split(np.arange(len(answers)), np.cumsum(list(map(len, rounds)))[:-1]):
        batches = np.array_split(posts, -(-len(posts) // _POSTS_IN_A_BATCH))
        descent = Descent("teacher", groups, len(batches))
        for batch in batches:
            descent.step(loss(batch))
        yield {name: values.detach().half().cpu() for name, values in adapter.items()}
