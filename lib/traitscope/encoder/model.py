"""Turns posts into vectors."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np
import torch
from torch import Tensor, nn

from traitscope.encoder.batching import Batches
from traitscope.encoder.files import fetch_encoder, suits_int8
from traitscope.encoder.linear import choose_precision
from traitscope.encoder.packed import Packed, sent_to
from traitscope.encoder.static import StaticTable
from traitscope.encoder.tokens import PostTokenizer
from traitscope.encoder.transformer import load_transformer
from traitscope.lists import Lists
from traitscope.performance import prefetched

if TYPE_CHECKING:
    from traitscope.settings.den import EncoderSettings  # A bare GPU machine has no pydantic.

# A processor is fastest while a batch fits its cache; a GPU needs many times more to be busy.
_TOKENS_IN_A_BATCH = {"cpu": 2048, "cuda": 65536}
# Enough to fill the batches with posts of equal lengths, and few enough for memory.
# By whether the encoder is a quick one: a static table, or on a GPU.
_POSTS_AT_ONCE = {False: 4096, True: 16384}
# Made-up posts. int8 takes its scales from them, so that those depend on no dump and no batch.
_TYPICAL_POSTS = Path(__file__).with_name("typical_posts.txt")

Item = TypeVar("Item")


class Encoder(nn.Module):
    """A transformer, or a static table in its place, and the tokenizer."""

    def __init__(self, settings: "EncoderSettings", device: str = "cpu") -> None:
        super().__init__()
        folder = fetch_encoder(settings.name, settings.revision)
        self.tokenizer = PostTokenizer(folder, settings.max_tokens)
        self.transformer = load_transformer(folder)
        self.is_static = isinstance(self.transformer, StaticTable)
        # A vector is made of this many equal parts, one from each pooled layer.
        self.parts = 2 if settings.pooling == "two_layers" and not self.is_static else 1
        self.width = self.parts * self.transformer.width
        self.device = torch.device(device)
        wanted = "fp32" if self.is_static else settings.precision
        self.precision = choose_precision(wanted, device, suits_int8(folder))
        self._pooling = settings.pooling
        self.posts_at_once = _POSTS_AT_ONCE[self.device.type == "cuda" or self.is_static]
        self._batches = Batches(_TOKENS_IN_A_BATCH[self.device.type], self.device.type == "cpu")
        self.to(self.device).eval()

    def save(self, folder: Path) -> None:
        """Write a folder that can serve as `settings.name`."""
        folder.mkdir(parents=True, exist_ok=True)
        self.transformer.save(folder)
        self.tokenizer.save(folder)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A float32 row for each text, from its first `max_tokens` tokens."""
        (distinct, rows), step = _distinct(texts), self.posts_at_once
        parts = (distinct[at : at + step] for at in range(0, len(distinct), step))
        return self._embed_groups(self.ahead(map(self.tokenizer.ids, parts)), rows)

    def ahead(self, groups: Iterator[Item]) -> Iterator[Item]:
        """The same groups. For a GPU, the processor prepares the next while it encodes this one."""
        if self.device.type == "cpu":
            return groups
        return cast(Iterator[Item], prefetched(lambda: next(groups, None), 1))

    def last_layer(self, vectors: np.ndarray) -> np.ndarray:
        return vectors[:, -self.transformer.width :]

    def embed_tokens(self, posts: Lists) -> np.ndarray:
        """The same from token ids. A repeated post is encoded once."""
        distinct, rows = posts.distinct()
        return self._embed_groups([distinct], rows.tolist())

    @torch.no_grad()
    def _embed_groups(self, groups: Iterable[Lists], rows: list[int]) -> np.ndarray:
        """These rows of the groups' vectors. A GPU is waited for only after the last group."""
        vectors = [self(posts).to("cpu", non_blocking=True) for posts in groups]
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        joined = torch.cat([torch.empty(0, self.width), *vectors])
        return (joined if len(joined) == len(rows) else joined[rows]).numpy()

    def forward(self, posts: Lists) -> Tensor:
        """A vector for each post, which does not depend on the other posts."""
        if not posts:
            return torch.empty(0, self.width, device=self.device)
        if self.is_static:
            return self._encode(posts)
        by_length = posts.lengths.argsort(kind="stable")
        posts = posts.take(by_length)

        # Training keeps every activation anyway, and pays for a whole gradient for each batch.
        vectors = self._encode(posts) if torch.is_grad_enabled() else self._infer(posts)
        return vectors[sent_to(self.device, by_length.argsort())]

    def _infer(self, posts: Lists) -> Tensor:
        if not self.transformer.is_prepared:
            self._prepare()
        return self._batches.map(
            lambda batch: self._encode(posts.between(batch.start, batch.stop)),
            posts.lengths.tolist(),
        )

    def _prepare(self) -> None:
        """Lays out the weights, before any thread needs them."""
        is_calibrated = self.precision == "int8"
        texts = _TYPICAL_POSTS.read_text("utf-8").splitlines() if is_calibrated else [""]
        posts = self.tokenizer.ids(texts)
        self._encode(posts.take(posts.lengths.argsort(kind="stable")))

    def _encode(self, posts: Lists) -> Tensor:
        return self.transformer(Packed.of(posts, self.device), self._pooling, self.precision)


def _distinct(items: Iterable[Item]) -> tuple[list[Item], list[int]]:
    """The items without repeats, and the place of each among those."""
    places: dict[Item, int] = {}
    rows = [places.setdefault(item, len(places)) for item in items]
    return list(places), rows
