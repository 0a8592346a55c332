"""Exact t-SNE (van der Maaten and Hinton, 2008), for a few hundred points.

scikit-learn's takes longer to import and start than the whole report may.
"""

import numpy as np
from numpy.typing import NDArray

_STEPS, _EARLY_STEPS, _EXAGGERATION = 300, 80, 4
_BISECTIONS = 30


def affinities(points: NDArray[np.float64], perplexity: float) -> NDArray[np.float64]:
    """p_ij = (p_j|i + p_i|j) / 2n, where each point's Gaussian has that perplexity."""
    distances = ((points[:, None] - points) ** 2).sum(axis=-1)
    is_other = ~np.eye(len(points), dtype=bool)
    nearest = distances.min(axis=1, where=is_other, initial=np.inf, keepdims=True)
    distances = (distances - nearest) * is_other
    low, high = np.full((len(points), 1), -20.0), np.full((len(points), 1), 20.0)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        energies = distances * np.exp(middle)
        weights = np.exp(-energies) * is_other
        total = weights.sum(axis=1, keepdims=True)
        entropy = np.log(total) + (weights * energies).sum(axis=1, keepdims=True) / total
        is_wide = entropy > np.log(perplexity)
        low, high = np.where(is_wide, middle, low), np.where(is_wide, high, middle)
    conditional = weights / total
    return (conditional + conditional.T) / (2 * len(points))


def tsne(points: NDArray[np.float64], perplexity: float = 30) -> NDArray[np.float64]:
    """Two coordinates for each point; the same for the same points."""
    wanted = affinities(points, min(perplexity, (len(points) - 1) / 3)).astype(np.float32)
    places = np.random.default_rng(0).normal(0, 1e-2, (len(points), 2)).astype(np.float32)
    velocity, rate = np.zeros_like(places), len(points) / _EXAGGERATION
    for step in range(_STEPS):
        is_early = step < _EARLY_STEPS
        across, up = (np.subtract.outer(axis, axis) for axis in places.T)
        kernel = 1 / (1 + across**2 + up**2)
        np.fill_diagonal(kernel, 0)
        pull = ((_EXAGGERATION if is_early else 1) * wanted - kernel / kernel.sum()) * kernel
        gradient = np.column_stack([np.einsum("ij,ij->i", pull, gap) for gap in (across, up)])
        velocity = (0.5 if is_early else 0.8) * velocity - rate * gradient
        places += velocity
    return places.astype(np.float64)
