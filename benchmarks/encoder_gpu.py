"""BERT-base on a GPU, with random weights, beside sentence-transformers' way in half precision.

    python benchmarks/encoder_gpu.py

It needs a checkout, torch and transformers, and no network. Without sentence-transformers, the
peer is written out here as that library runs it: sorted by length, padded, mean-pooled.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from types import SimpleNamespace

import numpy as np
import torch
from timing import seconds, side_by_side
from transformers import AutoTokenizer, BertConfig, BertModel

sys.path.append(str(Path(__file__).parents[1] / "lib"))
from traitscope.encoder.model import Encoder

WORDS = ["".join(letters) for letters in product(ascii_lowercase, repeat=4)][::15][:30_000]


def random_bert(folder: Path, layers: int) -> None:
    BertModel(BertConfig(num_hidden_layers=layers)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *WORDS]))


@torch.no_grad()
def padded(model: BertModel, tokenizer: AutoTokenizer, size: int, texts: list[str]) -> None:
    texts = sorted(texts, key=len)
    for start in range(0, len(texts), size):
        batch = tokenizer(texts[start : start + size], padding=True, return_tensors="pt")
        batch = batch.to(model.device)
        mask = batch["attention_mask"].unsqueeze(-1)
        ((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)).float().cpu()


def peer_of(folder: str, device: str) -> tuple[str, Callable[[int, list[str]], object]]:
    half = torch.float16 if device == "cuda" else torch.bfloat16
    if find_spec("sentence_transformers"):
        from sentence_transformers import SentenceTransformer

        encode = SentenceTransformer(folder, device=device).to(half).encode
        return "sentence-transformers", lambda size, texts: encode(texts, batch_size=size)
    model = BertModel.from_pretrained(folder, dtype=half, use_kernels=False).to(device)
    return "transformers, padded", partial(padded, model, AutoTokenizer.from_pretrained(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=200_000)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--layers", type=int, default=12)
    options, random = parser.parse_args(), np.random.default_rng(0)
    # 32 tokens on average, the special ones included.
    lengths, words = random.integers(4, 57, options.posts), np.array(WORDS)
    texts = [" ".join(words[random.integers(len(words), size=length)]) for length in lengths]
    with tempfile.TemporaryDirectory() as folder:
        random_bert(Path(folder), options.layers)
        # The fields of `EncoderSettings`, which itself needs pydantic.
        settings = SimpleNamespace(
            name=folder, revision="", pooling="mean", max_tokens=70, precision="bf16"
        )
        ours = Encoder(settings, options.device)
        name, peer = peer_of(folder, options.device)
    few = texts[: options.posts // 10]
    ours.embed(few)
    peer(32, few[:64])
    size = min((32, 128, 512, 2048), key=lambda size: seconds(partial(peer, size, few)))
    peers = {f"{name}, {size} a batch": partial(peer, size, texts)}
    taken = side_by_side(f"Encoder on {options.device}", partial(ours.embed, texts), peers)
    print(f"  {options.posts / taken:,.0f} posts a second")


if __name__ == "__main__":
    main()
