"""A public model's verdicts on insults and threats, which the teacher learns from too."""

import json
import re
from collections.abc import Sequence, Set
from itertools import islice

import pandas as pd
import torch
from safetensors import safe_open
from torch.nn import functional as F

from traitscope.encoder.files import CONFIG, WEIGHTS, fetch_encoder
from traitscope.encoder.model import Encoder
from traitscope.settings.den import EncoderSettings

TOXIC_BERT = EncoderSettings(
    name="unitary/toxic-bert", revision="4d6c22e74ba2fdd26bc4f7238f50766b045a0d94", pooling="cls"
)
# Its other heads, `toxic` and `obscene`, answer to any swearing.
_HEADS = ("insult", "threat", "identity_hate")
# It takes blaming oneself for an insult.
_OF_ONESELF = re.compile(r"\b(i'?m|i am|i was|i feel|myself)\b", re.I)
_MOST_ASKED, _MOST_OF_A_KIND, _LONGEST = 12_000, 1500, 110


@torch.no_grad()
def toxicity_answers(sentences: Sequence[str], harsh: Set[str], device: str) -> pd.DataFrame:
    """Of those with a `harsh` word: some that it finds hostile, merely coarse, and neither."""
    folder = fetch_encoder(TOXIC_BERT.name, TOXIC_BERT.revision)
    short = (text for text in sentences if len(text) < _LONGEST and not _OF_ONESELF.search(text))
    likely = (text for text in short if not harsh.isdisjoint(re.findall(r"\w+", text.lower())))
    texts = list(islice(likely, _MOST_ASKED))
    values = torch.from_numpy(Encoder(TOXIC_BERT, device).embed(texts))
    with safe_open(folder / WEIGHTS, "pt") as stored:
        for layer, activation in (("bert.pooler.dense", torch.tanh), ("classifier", torch.sigmoid)):
            weight, bias = (stored.get_tensor(f"{layer}.{part}") for part in ("weight", "bias"))
            values = activation(F.linear(values, weight.float(), bias.float()))
    names = json.loads((folder / CONFIG).read_bytes())["id2label"]
    verdicts = pd.DataFrame(values.numpy(), columns=[names[str(n)] for n in range(len(names))])
    answers = pd.DataFrame({"text": texts, "toxic": verdicts[list(_HEADS)].max(axis=1)})
    kinds = (answers["toxic"] > 0.3).astype(int) + (verdicts["toxic"] > 0.3)
    return answers.groupby(kinds).head(_MOST_OF_A_KIND)
