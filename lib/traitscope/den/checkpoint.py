"""The state of training after an epoch, in one file that is replaced whole."""

import json
from dataclasses import dataclass

import torch
from safetensors.torch import load, save
from torch import Tensor

from traitscope.store.location import Location


@dataclass
class Checkpoint:
    weights: dict[str, Tensor]
    best_weights: dict[str, Tensor]
    # Adam's moments, by the number of their parameter.
    moments: dict[int, dict[str, Tensor]]
    history: list[dict[str, float]]

    def write(self, file: Location) -> None:
        groups = {"weights": self.weights, "best": self.best_weights}
        groups |= {str(number): state for number, state in self.moments.items()}
        tensors = {
            f"{group}:{name}": tensor.detach().cpu().clone()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        history = bytearray(json.dumps(self.history).encode())
        file.write_bytes(save(tensors | {"history:": torch.frombuffer(history, dtype=torch.uint8)}))

    @classmethod
    def read(cls, file: Location) -> "Checkpoint":
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in load(file.read_bytes()).items():
            group, _, name = key.partition(":")
            groups.setdefault(group, {})[name] = tensor
        history = json.loads(groups.pop("history")[""].numpy().tobytes())
        weights, best = groups.pop("weights"), groups.pop("best")
        return cls(weights, best, {int(number): state for number, state in groups.items()}, history)
