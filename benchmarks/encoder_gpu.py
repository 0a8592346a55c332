"""BERT-base on a GPU, with random weights, beside sentence-transformers' way in half precision.

It needs torch, transformers and pydantic:    PYTHONPATH=lib python benchmarks/encoder_gpu.py
The peer is written out here as that library runs it: sorted by length, padded, mean-pooled.
"""

import argparse
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import torch
from timing import seconds, side_by_side
from transformers import AutoTokenizer, BertConfig, BertModel

from traitscope.encoder.model import Encoder
from traitscope.encoder.settings import EncoderSettings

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
        ours = Encoder(EncoderSettings(name=folder, pooling="mean"), options.device)
        half = torch.float16 if options.device == "cuda" else torch.bfloat16
        model = BertModel.from_pretrained(folder, dtype=half).to(options.device)
        peer = partial(padded, model, AutoTokenizer.from_pretrained(folder))
    few = texts[: options.posts // 10]
    ours.embed(few)
    size = min((32, 128, 512, 2048), key=lambda size: seconds(partial(peer, size, few)))
    peers = {f"padded batches of {size}": partial(peer, size, texts)}
    taken = side_by_side(f"Encoder on {options.device}", partial(ours.embed, texts), peers)
    print(f"  {options.posts / taken:,.0f} posts a second")


if __name__ == "__main__":
    main()
