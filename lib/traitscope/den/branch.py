"""The linear branch: what ridge regression says of each trait, alone and in combination."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from traitscope.den.class_combinations import ClassCombinations
from traitscope.den.features import Profile
from traitscope.den.platforms import Platforms
from traitscope.den.regression import fit_line
from traitscope.den.ridge import Ridge, fit_ridge
from traitscope.den.traits import Trait

# Just enough to keep the slopes finite where the classes can be told apart without error.
_BLEND_PRIOR = np.array([1e-3, 1e-2, 1e-2])

Profiles = Callable[[np.ndarray], Iterator[tuple[int, Profile]]]


@dataclass(frozen=True)
class LinearBranch:
    # Has a column for each trait, and then for each of the joint's combinations.
    ridge: Ridge
    joint: ClassCombinations
    # For each trait: an intercept, and the weights of its own column and of the joint's view.
    blend: np.ndarray

    def __call__(self, profile: Profile) -> np.ndarray:
        """Views x traits, for each user in turn, on the scale of the network's outputs."""
        return (_terms(self.ridge(profile), self.joint) * self.blend).sum(2)


def fit_linear_branch(
    traits: Sequence[Trait],
    profiles: Profiles,
    fitted: np.ndarray,
    predicted: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    vocabulary: int,
    platforms: Platforms,
    contrasts: Sequence[Profile],
    device: torch.device,
) -> tuple[LinearBranch, np.ndarray]:
    """Fit to the `fitted` rows of `targets`, which the `predicted` rows include.

    Also returns what the branch says of the `predicted` users when their own label is left out.
    """
    joint = ClassCombinations.of(
        targets[fitted], np.array([trait.kind == "class" for trait in traits])
    )
    columns = platforms.centred(np.hstack([targets, joint.targets(targets)]))
    ridge, own_share = fit_ridge(
        profiles(fitted), len(fitted), columns, vocabulary, contrasts, device
    )
    scores = -own_share
    for row, profile in profiles(predicted):
        scores[row] += ridge(profile)[0]
    joint = joint.fitted(scores[fitted, len(traits) :], targets[fitted])
    terms = _terms(scores, joint)
    blend = np.array(
        [
            _blend(trait, terms[fitted, number], targets[fitted, number], weights[fitted, number])
            for number, trait in enumerate(traits)
        ]
    )
    return LinearBranch(ridge.in_bytes(), joint, blend), (terms * blend).sum(2)


def _terms(scores: np.ndarray, joint: ClassCombinations) -> np.ndarray:
    own, of_combinations = np.hsplit(scores, [joint.combinations.shape[1]])
    return np.stack([np.ones_like(own), own, joint(of_combinations)], 2)


def _blend(trait: Trait, terms: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """No weight is negative: where the text says nothing, a left-out label points away from it."""
    is_used = np.ones(len(_BLEND_PRIOR), bool)
    while True:
        line = fit_line(trait, terms * is_used, targets, weights, 0 * _BLEND_PRIOR, _BLEND_PRIOR)
        if (line[1:] >= 0).all():
            return line
        is_used[1 + line[1:].argmin()] = False
