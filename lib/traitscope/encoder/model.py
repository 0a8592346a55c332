"""Turns posts into vectors."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from traitscope.encoder.batching import Batches
from traitscope.encoder.files import fetch_encoder
from traitscope.encoder.linear import choose_precision
from traitscope.encoder.packed import Packed
from traitscope.encoder.settings import EncoderSettings
from traitscope.encoder.tokens import PostTokenizer
from traitscope.encoder.transformer import load_transformer
from traitscope.prefetch import prefetched

# A processor is fastest while a batch fits its cache; a GPU needs many times more to be busy.
_TOKENS_IN_A_BATCH = {"cpu": 2048, "cuda": 65536}
# Enough to fill the batches with posts of equal lengths, and few enough for memory.
_POSTS_AT_ONCE = {"cpu": 4096, "cuda": 16384}

Item = TypeVar("Item")


class Encoder(nn.Module):
    """A transformer and its tokenizer. `settings.name` is a folder or a name on the hub."""

    def __init__(self, settings: EncoderSettings, device: str = "cpu") -> None:
        super().__init__()
        folder = fetch_encoder(settings.name, settings.revision)
        self.tokenizer = PostTokenizer(folder, settings.max_tokens)
        self.transformer = load_transformer(folder)
        # A vector is made of this many equal parts, one from each pooled layer.
        self.parts = 2 if settings.pooling == "two_layers" else 1
        self.width = self.parts * self.transformer.width
        self.device = torch.device(device)
        self.precision = choose_precision(settings.precision, device)
        self._pooling = settings.pooling
        self.posts_at_once = _POSTS_AT_ONCE[self.device.type]
        self._batches = Batches(_TOKENS_IN_A_BATCH[self.device.type])
        self.to(self.device).eval()

    def save(self, folder: Path) -> None:
        """Write a folder that can serve as `settings.name`."""
        folder.mkdir(parents=True, exist_ok=True)
        self.transformer.save(folder)
        self.tokenizer.save(folder)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A float32 row for each text, from its first `max_tokens` tokens."""
        step = self.posts_at_once
        groups = (self.tokenizer.ids(texts[at : at + step]) for at in range(0, len(texts), step))
        return np.vstack([*map(self.embed_tokens, self.ahead(groups))] or [self.embed_tokens([])])

    def ahead(self, groups: Iterator[list[Item]]) -> Iterator[list[Item]]:
        """The same groups. For a GPU, the processor prepares the next while it encodes this one."""
        return groups if self.device.type == "cpu" else prefetched(lambda: next(groups, []), 1)

    def last_layer(self, vectors: np.ndarray) -> np.ndarray:
        return vectors[:, -self.transformer.width :]

    @torch.no_grad()
    def embed_tokens(self, posts: Sequence[np.ndarray]) -> np.ndarray:
        """The same from token ids. A repeated post is encoded once."""
        rows: dict[bytes, int] = {}
        order = [rows.setdefault(ids.tobytes(), len(rows)) for ids in posts]
        distinct = [np.frombuffer(ids, np.int32) for ids in rows]
        return self(distinct).cpu().numpy()[order]

    def forward(self, posts: Sequence[np.ndarray]) -> Tensor:
        """A vector for each post, which does not depend on the other posts."""
        if not posts:
            return torch.empty(0, self.width, device=self.device)
        by_length = np.argsort([len(ids) for ids in posts], kind="stable")
        posts = [posts[index] for index in by_length]

        def encode(batch: slice) -> Tensor:
            packed = Packed.of(posts[batch], self.device)
            return self.transformer(packed, self._pooling, self.precision)

        # Training keeps every activation anyway, and pays for a whole gradient for each batch.
        if self.training:
            vectors = encode(slice(None))
        else:
            vectors = self._batches.map(encode, list(map(len, posts)))
        return vectors[torch.from_numpy(by_length.argsort())]
