"""Probabilities and their log-odds. Importing SciPy's would add a tenth to a worker's start."""

import numpy as np
from numpy.typing import ArrayLike


@np.errstate(invalid="ignore")  # A user without a score has NaN.
def expit(log_odds: ArrayLike) -> np.ndarray:
    return np.exp(-np.logaddexp(0, np.negative(log_odds)))


def logit(probabilities: ArrayLike) -> np.ndarray:
    return np.log(probabilities) - np.log1p(np.negative(probabilities))
