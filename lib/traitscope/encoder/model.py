"""Turns posts into vectors."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from traitscope.encoder.batching import Batches
from traitscope.encoder.files import fetch_encoder
from traitscope.encoder.settings import EncoderSettings, Precision
from traitscope.encoder.tokens import PostTokenizer
from traitscope.encoder.transformer import Packed, load_transformer

# A processor is fastest while a batch fits its cache; a GPU needs many times more to be busy.
_TOKENS_IN_A_BATCH = {"cpu": 1024, "cuda": 65536}


def choose_precision(wanted: Precision, device: str) -> Precision:
    if wanted != "auto":
        return wanted
    if device.startswith("cuda"):
        has_units = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_units = torch.cpu._is_avx512_bf16_supported()
    return "bf16" if has_units else "fp32"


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
        self._batches = Batches(_TOKENS_IN_A_BATCH[self.device.type])
        self.to(self.device).eval()

    def save(self, folder: Path) -> None:
        """Write a folder that can serve as `settings.name`."""
        folder.mkdir(parents=True, exist_ok=True)
        self.transformer.save(folder)
        self.tokenizer.save(folder)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A float32 row for each text, from its first `max_tokens` tokens."""
        return self.embed_tokens([piece.ids for piece in self.tokenizer.truncate(texts)])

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
            return self.transformer(self._pack(posts[batch]), self._pooling)

        with torch.autocast(self.device.type, torch.bfloat16, self.precision == "bf16"):
            # Training keeps every activation anyway, and pays for a gradient for each batch.
            if self.training:
                vectors = encode(slice(None))
            else:
                vectors = self._batches.map(encode, list(map(len, posts)))
        return vectors[torch.from_numpy(by_length.argsort())]

    def _pack(self, posts: Sequence[np.ndarray]) -> Packed:
        runs = [(len(list(run)), length) for length, run in groupby(posts, len)]
        return Packed(torch.from_numpy(np.concatenate(posts)).long().to(self.device), runs)
