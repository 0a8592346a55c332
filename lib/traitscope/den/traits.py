"""A trait that a model predicts, and how the network's output becomes its score."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

COLUMN_ENDINGS = ("", "_low", "_high", "_percentile")


class Trait(BaseModel):
    """A `class` is scored as a probability, and a `score` in the units of its labels."""

    name: str
    kind: Literal["class", "score"]
    # Of the training labels; for a class, the mean is its share.
    mean: float
    deviation: float
    # The coefficients of `calibration_terms`.
    calibration: list[float] = [0, 1, 0, 0]
    # The median tokens of a training user.
    typical_tokens: float = 1
    # How much wider an interval has to be than halves of the posts suggest.
    spread: float = 1
    # The probability from which the class is the better guess, by macro-F1.
    threshold: float = 0.5
    # The calibrated outputs of held-out users, at each percentile from 0 to 100.
    norms: list[float] = []

    def target(self, labels: np.ndarray) -> np.ndarray:
        """What the network learns."""
        return labels if self.kind == "class" else (labels - self.mean) / self.deviation

    def calibration_terms(self, outputs: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """With less text than the training users had, an output says less."""
        shortfall = 1 - np.sqrt(np.minimum(tokens / self.typical_tokens, 1))
        return np.stack([np.ones_like(outputs), outputs, shortfall, shortfall * outputs], -1)

    def calibrated(self, outputs: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        return self.calibration_terms(outputs, tokens) @ np.array(self.calibration)

    def score(self, calibrated: np.ndarray, population: float | None = None) -> np.ndarray:
        """`population` is the class's share of the users scored, if that is not the training's."""
        if self.kind == "score":
            return self.mean + self.deviation * calibrated
        return expit(calibrated + (logit(population) - logit(self.mean) if population else 0))

    def for_population(self, share: float | None) -> "Trait":
        """With a threshold that guesses the same users, once `score` has shifted them."""
        if share is None:
            return self
        return self.model_copy(
            update={"threshold": float(self.score(logit(self.threshold), share))}
        )

    def percentile(self, calibrated: np.ndarray) -> np.ndarray:
        return np.interp(calibrated, self.norms, np.linspace(0, 100, len(self.norms)))


@np.errstate(invalid="ignore")  # A user without a score has NaN.
def expit(log_odds: ArrayLike) -> np.ndarray:
    return np.exp(-np.logaddexp(0, np.negative(log_odds)))


def logit(probabilities: ArrayLike) -> np.ndarray:
    return np.log(probabilities) - np.log1p(np.negative(probabilities))
