"""The post encoder beside sentence-transformers, and as a share of the matrix-multiply ceiling."""

import sys
from functools import partial
from itertools import islice

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from timing import seconds, side_by_side
from tweets import tweets

from traitscope.encoder.files import fetch_encoder
from traitscope.encoder.linear import DTYPES, inference_linear
from traitscope.encoder.model import Encoder
from traitscope.encoder.packed import Packed
from traitscope.settings.den import MINILM, EncoderSettings

POSTS = 1500


def ceiling(precision: str) -> float:
    """Operations a second in a large product, by the fastest kernel that we have."""
    rows = torch.randn(2048, 2048).to(DTYPES[precision])
    posts = Packed.of([np.zeros(64, np.int32)] * 32, rows.device)
    layer = inference_linear(torch.randn(2048, 2048), torch.zeros(2048), precision, rows, posts)
    return 2 * 2048**3 / min(seconds(partial(layer, rows, posts)) for _ in range(20))


def main(precision: str = "auto") -> None:
    # Two tweets make a post of about 40 tokens, as on a forum.
    stream = tweets(2 * POSTS)
    texts = [" ".join(islice(stream, 2)) for _ in range(POSTS)]
    settings = EncoderSettings(name=MINILM, precision=precision)
    ours, peers = Encoder(settings), {}
    ours.embed(texts)
    for dtype in {torch.float32, DTYPES[ours.precision]}:
        model = SentenceTransformer(str(fetch_encoder(settings.name)), device="cpu").to(dtype)
        model.max_seq_length = settings.max_tokens
        sizes = {size: partial(model.encode, batch_size=size) for size in (16, 32, 64)}
        sizes[32](texts[:64])
        size = min(sizes, key=lambda size: seconds(partial(sizes[size], texts[:256])))
        peers[f"sentence-transformers in {dtype}, {size} a batch"] = partial(sizes[size], texts)
    taken = side_by_side(f"Encoder in {ours.precision}", partial(ours.embed, texts), peers)
    tokens = sum(len(piece.ids) for piece in ours.tokenizer.truncate(texts))
    weights = sum(w.numel() for name, w in ours.transformer.weights.items() if "/layer/" in name)
    most = ceiling(ours.precision)
    print(
        f"  {POSTS / taken:.0f} posts and {tokens / taken:.0f} tokens a second: "
        f"{2 * weights * tokens / taken / most:.0%} of a ceiling of {most / 1e9:.0f} G operations"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
