"""Gradient descent as both the teacher and the student use it."""

import logging
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor

log = logging.getLogger(__name__)
_WARM_UP = 0.05


class Descent:
    """AdamW, at rates that rise briefly and then fall to zero. `groups` are keyed by their rate."""

    def __init__(self, title: str, groups: Mapping[float, Iterable[Tensor]], steps: int) -> None:
        self._title, self._steps = title, steps
        listed = {rate: list(tensors) for rate, tensors in groups.items()}
        self._tensors = [tensor for tensors in listed.values() for tensor in tensors]
        self._optimiser = torch.optim.AdamW(
            [{"params": tensors, "lr": rate} for rate, tensors in listed.items()], fused=True
        )
        self._rates = torch.optim.lr_scheduler.LambdaLR(
            self._optimiser, lambda step: min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
        )
        self._losses: list[Tensor] = []

    def step(self, loss: Tensor) -> None:
        self._optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._tensors, 1.0)
        self._optimiser.step()
        self._rates.step()
        self._losses.append(loss.detach())
        if len(self._losses) > self._steps / 10:
            done, mean = self._rates.last_epoch, torch.stack(self._losses).mean()
            log.info("The %s: step %d of %d, loss %.4f", self._title, done, self._steps, mean)
            self._losses.clear()
