"""A straight line from outputs to a trait."""

import numpy as np

from traitscope.den.traits import Trait, expit


def fit_line(
    trait: Trait,
    terms: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray,
    strength: np.ndarray,
) -> np.ndarray:
    """Logistic regression for a class and least squares for a score, with a normal prior."""
    from scipy.optimize import minimize  # Scoring starts sooner without SciPy.

    known = np.isfinite(targets)
    terms, targets, weights = terms[known], targets[known], weights[known]

    def cost(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        line, away = terms @ coefficients, coefficients - prior
        if trait.kind == "class":
            losses, errors = np.logaddexp(0, line) - targets * line, expit(line) - targets
        else:
            losses, errors = (line - targets) ** 2 / 2, line - targets
        gradient = terms.T @ (weights * errors) + strength * away
        return weights @ losses + strength @ away**2 / 2, gradient

    return minimize(cost, prior, jac=True, method="BFGS").x
