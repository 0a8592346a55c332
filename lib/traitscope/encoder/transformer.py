"""Transformers that read packed posts."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from traitscope.encoder.attention import attend
from traitscope.encoder.choices import Pooling, Precision
from traitscope.encoder.files import CONFIG, STATIC_TYPE, WEIGHTS, is_bert
from traitscope.encoder.linear import DTYPES, Linear, inference_linear
from traitscope.encoder.packed import Packed
from traitscope.encoder.static import StaticTable


class PackedBert(nn.Module):
    """BERT or RoBERTa on the weights of transformers' models, which the tests compare it with."""

    def __init__(self, folder: Path, config: dict[str, Any]) -> None:
        super().__init__()
        self._config = config
        self.width: int = config["hidden_size"]
        # RoBERTa numbers its positions from beyond its padding token.
        self._first_position = config["pad_token_id"] + 1 if config["model_type"] != "bert" else 0
        self._prepared: dict[tuple[str, ...], Linear] = {}
        self.register_load_state_dict_post_hook(lambda module, _: module._prepared.clear())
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

    def train(self, mode: bool = True) -> Self:
        self._prepared.clear()
        return super().train(mode)

    @property
    def is_prepared(self) -> bool:
        """Whether a batch has gone through without gradients since the weights last changed."""
        return bool(self._prepared)

    def forward(self, posts: Packed, pooling: Pooling, precision: Precision) -> Tensor:
        """A vector for each post. For `[CLS]`, the last layer ends with that token alone."""
        config, linear = self._config, partial(self._linear, precision, posts)
        positions = self.weights["embeddings/position_embeddings/weight"][self._first_position :]
        states = (
            F.embedding(posts.ids, self.weights["embeddings/word_embeddings/weight"])
            + F.embedding(posts.positions, positions)
            + self.weights["embeddings/token_type_embeddings/weight"][0]
        )
        states = self._dropout(self._norm(states, "embeddings"))
        layers, heads, middle = config["num_hidden_layers"], config["num_attention_heads"], []
        dropout = config["attention_probs_dropout_prob"] if self.training else 0.0
        for number in range(layers):
            if pooling == "two_layers" and number == layers // 2:
                middle = [posts.means(states)]
            layer = f"encoder/layer/{number}"
            projection = (f"{layer}/attention/self/{part}" for part in ("query", "key", "value"))
            attended = attend(posts, linear(states, *projection), heads, dropout)
            if pooling == "cls" and number == layers - 1:
                states, attended = states[posts.offsets[:-1]], attended[posts.offsets[:-1]]
                linear = partial(self._linear, precision, posts.first_tokens())
            update = linear(attended, f"{layer}/attention/output/dense")
            states = self._norm(states + self._dropout(update), f"{layer}/attention/output")
            widened = linear(states, f"{layer}/intermediate/dense", gelu=True)
            update = linear(widened, f"{layer}/output/dense")
            states = self._norm(states + self._dropout(update), f"{layer}/output")
        return states if pooling == "cls" else torch.cat([*middle, posts.means(states)], 1)

    def _linear(
        self, precision: Precision, posts: Packed, states: Tensor, *names: str, gelu: bool = False
    ) -> Tensor:
        """These layers as one. Without gradients it is prepared once, on its first batch."""
        is_learning = torch.is_grad_enabled()
        if not is_learning and names in self._prepared:
            return self._prepared[names](states, posts, gelu=gelu)
        weight, bias = self._joined(names)
        if is_learning:
            return Linear(weight, bias, DTYPES[precision])(states, posts, gelu=gelu)
        self._prepared[names] = inference_linear(weight, bias, precision, states, posts)
        return self._prepared[names](states, posts, gelu=gelu)

    def _joined(self, names: tuple[str, ...]) -> list[Tensor]:
        parts = ("weight", "bias")
        return [torch.cat([self.weights[f"{name}/{part}"] for name in names]) for part in parts]

    def _norm(self, states: Tensor, name: str) -> Tensor:
        scale, shift = (self.weights[f"{name}/LayerNorm/{part}"] for part in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return F.layer_norm(states, (self.width,), scale, shift, epsilon)

    def _dropout(self, states: Tensor) -> Tensor:
        return F.dropout(states, self._config["hidden_dropout_prob"]) if self.training else states


class OtherTransformer(nn.Module):
    """Any other encoder that transformers has, such as DistilBERT, called once for each run."""

    is_prepared = True

    def __init__(self, folder: Path) -> None:
        from transformers import AutoModel

        super().__init__()
        self.model = AutoModel.from_pretrained(folder, dtype=torch.float32)
        self.model.pooler = None
        self.width: int = self.model.config.hidden_size

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)

    def forward(self, posts: Packed, pooling: Pooling, precision: Precision) -> Tensor:
        with torch.autocast(posts.ids.device.type, torch.bfloat16, precision == "bf16"):
            return torch.cat([self._pool(ids.long(), pooling) for ids in posts.by_run(posts.ids)])

    def _pool(self, ids: Tensor, pooling: Pooling) -> Tensor:
        layers = self.model(input_ids=ids, output_hidden_states=True).hidden_states
        if pooling == "cls":
            return layers[-1][:, 0].float()
        middle = [layers[(len(layers) - 1) // 2]] if pooling == "two_layers" else []
        return torch.cat([*middle, layers[-1]], 2).float().mean(1)


def load_transformer(folder: Path) -> PackedBert | OtherTransformer | StaticTable:
    config = json.loads((folder / CONFIG).read_bytes())
    if config.get("model_type") == STATIC_TYPE:
        return StaticTable.load(folder, config)
    return PackedBert(folder, config) if is_bert(config) else OtherTransformer(folder)


def _modern(name: str) -> str:
    """Google's checkpoints keep the names that they had in TensorFlow."""
    name = re.sub(r"^(ro)?berta?\.", "", name)
    return re.sub(r"\.gamma$", ".weight", re.sub(r"\.beta$", ".bias", name))
