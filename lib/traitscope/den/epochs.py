"""Gradient descent on the network, in one process or in each of several."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.nn import functional as F

from traitscope.den import views
from traitscope.den.checkpoint import Checkpoint
from traitscope.den.corpus import Corpus, Split, in_groups
from traitscope.den.graph import UserGraph
from traitscope.den.metrics import macro_f1
from traitscope.den.model import DenModel, one_blas_thread
from traitscope.errors import TraitscopeError
from traitscope.settings.den import TrainSettings
from traitscope.store.location import Location

log = logging.getLogger(__name__)

History = list[dict[str, float]]


@dataclass(frozen=True)
class Lesson:
    """What the network has to learn. The arrays are the corpus's users x traits."""

    corpus: Corpus
    split: Split
    targets: np.ndarray
    weights: np.ndarray
    # What the linear branch says of each user without having seen their label.
    offsets: np.ndarray
    checkpoint: Location


def best_epoch(history: History) -> int:
    """Counted from one. Of equals, the first."""
    return 1 + int(np.argmax([epoch["merit"] for epoch in history]))


def restore_best(model: DenModel, lesson: Lesson) -> History:
    state = Checkpoint.read(lesson.checkpoint)
    _trainable(model).load_state_dict(state.best_weights)
    return state.history


def run_epochs(model: DenModel, lesson: Lesson) -> None:
    """Train on from the lesson's checkpoint, if there is one, and leave the result in it.

    Several processes each take a share of every step, and so take the steps that one would.
    """
    settings, trainable = model.description.train, _trainable(model)
    groups = [{"params": model.network.parameters(), "weight_decay": settings.weight_decay}]
    if settings.fine_tune:
        groups += [{"params": model.encoder.parameters(), "lr": settings.encoder_learning_rate}]
    optimiser = torch.optim.AdamW(groups, settings.learning_rate, weight_decay=0, fused=True)
    state = Checkpoint({}, {}, {}, [])
    if lesson.checkpoint.exists():
        state = Checkpoint.read(lesson.checkpoint)
        trainable.load_state_dict(state.weights)
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state.moments})
        log.info("  Resuming after epoch %d", len(state.history))
    for epoch in range(len(state.history) + 1, settings.epochs + 1):
        if state.history and epoch - best_epoch(state.history) > settings.patience:
            break
        trainable.train()
        with one_blas_thread():
            loss = _train_epoch(model, lesson, optimiser, epoch)
            trainable.eval()
            state.history.append({"train_loss": loss, **_validate(model, lesson)})
        state.weights, state.moments = trainable.state_dict(), optimiser.state_dict()["state"]
        if best_epoch(state.history) == epoch:
            state.best_weights = {name: weight.clone() for name, weight in state.weights.items()}
        if _rank() == 0:
            state.write(lesson.checkpoint)
            validation_loss = state.history[-1]["validation_loss"]
            log.info("  Epoch %d: loss %.4f, on validation %.4f", epoch, loss, validation_loss)


def _trainable(model: DenModel) -> nn.Module:
    encoders = [model.encoder] if model.description.train.fine_tune else []
    return nn.ModuleList([model.network, *encoders])


def _train_epoch(
    model: DenModel, lesson: Lesson, optimiser: torch.optim.Optimizer, epoch: int
) -> float:
    settings = model.description.train
    rng = np.random.default_rng([settings.seed, epoch])
    torch.manual_seed(int(rng.integers(2**62)) + _rank())
    total = torch.zeros((), device=model.encoder.device)
    for users in in_groups(lesson.corpus.graphs(lesson.split.train, rng), settings.batch_users):
        thinned = [(row, _drop_posts(graph, settings, rng)) for row, graph in users]
        # Dealt out by size, the users give each process about as much work.
        thinned.sort(key=lambda user: user[1].lengths.sum())
        optimiser.zero_grad()
        for group in in_groups(_own_share(thinned), settings.users_at_once):
            loss = _loss(model, lesson, *_outputs(model, lesson, group))
            (loss / len(users)).backward()
            total += loss.detach()
        _sum_gradients(optimiser)
        optimiser.step()
    if not _sum_over_processes(total).isfinite():
        raise TraitscopeError("Training has diverged. Lower train.learning_rate.")
    return float(total) / len(lesson.split.train)


@torch.no_grad()
def _validate(model: DenModel, lesson: Lesson) -> dict[str, float]:
    settings, rows = model.description.train, lesson.split.validation
    outputs = torch.zeros(len(rows), lesson.targets.shape[1], device=model.encoder.device)
    for group in in_groups(
        lesson.corpus.graphs(np.array(_own_share(rows), int)), settings.users_at_once
    ):
        own_rows, own_outputs = _outputs(model, lesson, group)
        outputs[np.searchsorted(rows, own_rows)] = own_outputs
    loss = float(_loss(model, lesson, rows, _sum_over_processes(outputs))) / len(rows)
    result = {"validation_loss": loss, "merit": -loss}
    scores = [
        macro_f1(labels[known], output[known] >= 0, np.ones((1, known.sum())))[0]
        for trait, labels, output in zip(
            model.description.traits, lesson.targets[rows].T, outputs.cpu().numpy().T, strict=True
        )
        if trait.kind == "class" and (known := np.isfinite(labels)).any()
    ]
    if scores:
        result["validation_macro_f1"] = float(np.mean(scores))
        if settings.stop_on == "macro_f1":
            result["merit"] = result["validation_macro_f1"]
    return result


def _outputs(
    model: DenModel, lesson: Lesson, users: list[tuple[int, UserGraph]]
) -> tuple[np.ndarray, Tensor]:
    rows, graphs = np.array([row for row, _ in users]), [graph for _, graph in users]
    outputs = model.network_outputs(graphs, list(map(views.whole, graphs)))[:, 0]
    return rows, outputs + outputs.new_tensor(lesson.offsets[rows])


def _loss(model: DenModel, lesson: Lesson, rows: np.ndarray, outputs: Tensor) -> Tensor:
    """Cross-entropy for classes and squared error for scores, summed over traits and users."""
    targets = outputs.new_tensor(np.nan_to_num(lesson.targets[rows]))
    is_class = outputs.new_tensor([t.kind == "class" for t in model.description.traits]).bool()
    entropy = F.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
    losses = torch.where(is_class, entropy, (outputs - targets) ** 2 / 2)
    return (losses * outputs.new_tensor(lesson.weights[rows])).sum()


def _drop_posts(graph: UserGraph, settings: TrainSettings, rng: np.random.Generator) -> UserGraph:
    draws = rng.random(len(graph.texts))
    least = max(settings.post_dropout, np.sort(draws)[-settings.step_posts :][0])
    return graph.with_posts(np.flatnonzero(draws >= min(least, draws.max())))


def _rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def _own_share(users: Sequence | np.ndarray) -> list:
    processes = distributed.get_world_size() if distributed.is_initialized() else 1
    return list(users[_rank() :: processes])


def _sum_over_processes(tensor: Tensor) -> Tensor:
    if distributed.is_initialized():
        distributed.all_reduce(tensor)
    return tensor


def _sum_gradients(optimiser: torch.optim.Optimizer) -> None:
    for group in optimiser.param_groups:
        for weight in group["params"]:
            # A process with no user in this step has no gradient, but has to take part.
            gradient = torch.zeros_like(weight) if weight.grad is None else weight.grad
            weight.grad = _sum_over_processes(gradient)
