"""Transformers that read packed posts: all the tokens in one row, with no padding."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from traitscope.encoder.files import CONFIG, WEIGHTS
from traitscope.encoder.settings import Pooling


class Packed(NamedTuple):
    """Posts end to end. Each run is a number of consecutive posts and their common length."""

    ids: Tensor
    runs: list[tuple[int, int]]

    def by_post(self, tokens: Tensor) -> list[Tensor]:
        """Each run's rows of `tokens`, as posts x length x the rest."""
        parts = tokens.split([posts * length for posts, length in self.runs])
        return [part.unflatten(0, run) for part, run in zip(parts, self.runs, strict=True)]

    def means(self, tokens: Tensor) -> Tensor:
        return torch.cat([run.float().mean(1) for run in self.by_post(tokens)])


class PackedBert(nn.Module):
    """BERT on the weights of transformers' `BertModel`, which the tests compare it with."""

    def __init__(self, folder: Path, config: dict[str, Any]) -> None:
        super().__init__()
        self._config = config
        self.width: int = config["hidden_size"]
        stored = {_modern(name): weight for name, weight in load_file(folder / WEIGHTS).items()}
        self.weights = nn.ParameterDict(
            {
                name.replace(".", "/"): weight.float()
                for name, weight in stored.items()
                if name.startswith(("embeddings.", "encoder.")) and weight.is_floating_point()
            }
        )

    def save(self, folder: Path) -> None:
        weights = {name.replace("/", "."): weight.data for name, weight in self.weights.items()}
        save_file(weights, folder / WEIGHTS, metadata={"format": "pt"})
        (folder / CONFIG).write_text(json.dumps(self._config, indent=1), encoding="utf-8")

    def forward(self, posts: Packed, pooling: Pooling) -> Tensor:
        """A vector for each post. For `[CLS]`, the last layer is computed for that token alone."""
        positions = torch.cat([torch.arange(length).repeat(count) for count, length in posts.runs])
        states = (
            F.embedding(posts.ids, self.weights["embeddings/word_embeddings/weight"])
            + F.embedding(
                positions.to(posts.ids.device),
                self.weights["embeddings/position_embeddings/weight"],
            )
            + self.weights["embeddings/token_type_embeddings/weight"][0]
        )
        states = self._dropout(self._norm(states, "embeddings"))
        layers = self._config["num_hidden_layers"]
        middle = []
        for number in range(layers):
            if pooling == "two_layers" and number == layers // 2:
                middle = [posts.means(states)]
            layer = f"encoder/layer/{number}"
            queries = posts.by_post(self._linear(states, f"{layer}/attention/self/query"))
            keys = posts.by_post(self._linear(states, f"{layer}/attention/self/key"))
            values = posts.by_post(self._linear(states, f"{layer}/attention/self/value"))
            if pooling == "cls" and number == layers - 1:
                queries = [run[:, :1] for run in queries]
                states = torch.cat([run[:, 0] for run in posts.by_post(states)])
                posts = Packed(posts.ids, [(count, 1) for count, _ in posts.runs])
            attended = torch.cat(list(map(self._attend, queries, keys, values)))
            states = self._add(states, attended, f"{layer}/attention/output")
            widened = F.gelu(self._linear(states, f"{layer}/intermediate/dense"))
            states = self._add(states, widened, f"{layer}/output")
        return torch.cat([*middle, posts.means(states)], 1)

    def _attend(self, *queries_keys_values: Tensor) -> Tensor:
        heads = self._config["num_attention_heads"]
        query, key, value = (
            part.unflatten(2, (heads, -1)).transpose(1, 2) for part in queries_keys_values
        )
        dropout = self._config["attention_probs_dropout_prob"] if self.training else 0.0
        attended = F.scaled_dot_product_attention(query, key, value, dropout_p=dropout)
        return attended.transpose(1, 2).reshape(-1, self.width)

    def _add(self, states: Tensor, update: Tensor, name: str) -> Tensor:
        return self._norm(states + self._dropout(self._linear(update, f"{name}/dense")), name)

    def _linear(self, states: Tensor, name: str) -> Tensor:
        return F.linear(states, self.weights[f"{name}/weight"], self.weights[f"{name}/bias"])

    def _norm(self, states: Tensor, name: str) -> Tensor:
        scale, shift = (self.weights[f"{name}/LayerNorm/{part}"] for part in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return F.layer_norm(states, (self.width,), scale, shift, epsilon)

    def _dropout(self, states: Tensor) -> Tensor:
        return F.dropout(states, self._config["hidden_dropout_prob"], self.training)


class OtherTransformer(nn.Module):
    """Any other encoder that transformers has, such as RoBERTa, called once for each run."""

    def __init__(self, folder: Path) -> None:
        from transformers import AutoModel

        super().__init__()
        self.model = AutoModel.from_pretrained(folder, dtype=torch.float32)
        self.model.pooler = None
        self.width: int = self.model.config.hidden_size

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)

    def forward(self, posts: Packed, pooling: Pooling) -> Tensor:
        return torch.cat([self._pool(ids, pooling) for ids in posts.by_post(posts.ids)])

    def _pool(self, ids: Tensor, pooling: Pooling) -> Tensor:
        layers = self.model(input_ids=ids, output_hidden_states=True).hidden_states
        if pooling == "cls":
            return layers[-1][:, 0].float()
        middle = [layers[(len(layers) - 1) // 2]] if pooling == "two_layers" else []
        return torch.cat([*middle, layers[-1]], 2).float().mean(1)


def load_transformer(folder: Path) -> PackedBert | OtherTransformer:
    config = json.loads((folder / CONFIG).read_bytes())
    design = (
        config.get("model_type"),
        config.get("hidden_act"),
        config.get("position_embedding_type", "absolute"),
    )
    is_bert = design == ("bert", "gelu", "absolute")
    return PackedBert(folder, config) if is_bert else OtherTransformer(folder)


def _modern(name: str) -> str:
    """Google's checkpoints keep the names that they had in TensorFlow."""
    return re.sub(r"\.gamma$", ".weight", re.sub(r"\.beta$", ".bias", name.removeprefix("bert.")))
