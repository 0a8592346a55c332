"""What the users that a model was trained on are like, so that other users can be compared."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from traitscope.den.graph import UserGraph

MEASURES = ("post_length", "text_length", "dictionary_coverage", "embedding")
USUAL_RANGE = (5, 50, 95)


class _Totals(NamedTuple):
    posts: int
    tokens: int
    terms: int
    vector: np.ndarray
    squares: float

    @classmethod
    def of(cls, graph: UserGraph) -> "_Totals":
        vectors, terms = np.asarray(graph.vectors, float), len(graph.terms.values)
        squares = float(np.vdot(vectors, vectors))
        return cls(len(vectors), len(graph.tokens.values), terms, vectors.sum(0), squares)

    def measures(self, centre: np.ndarray) -> list[float]:
        """`embedding` is the likeness of two of the user's posts, seen from the training centre.

        It grows as the posts move away together, in any direction, and not with their number.
        """
        n, away = self.posts, self.vector - self.posts * centre
        squares = self.squares - 2 * self.vector @ centre + n * centre @ centre
        likeness = (away @ away - squares) / ((n - 1) * squares) if n > 1 else np.nan
        return [self.tokens / n, self.tokens, self.terms / self.tokens, likeness]


class Accuracy(BaseModel):
    """Of validation users, when about this many of their tokens are read."""

    tokens: float
    metric: str
    value: float


class Domain(BaseModel):
    # The mean post's vector.
    centre: list[float]
    # For each of `MEASURES`, the users' percentiles of `USUAL_RANGE`.
    ranges: dict[str, list[float]]
    # Of the labelled users' posts.
    english_share: float = 1
    # By rising amounts of text.
    accuracy: list[Accuracy] = []

    @classmethod
    def of(cls, graphs: Iterable[UserGraph], accuracy: list[Accuracy]) -> "Domain":
        """From users whose graphs have vectors."""
        users = list(map(_Totals.of, graphs))
        centre = np.round(sum(user.vector for user in users) / sum(u.posts for u in users), 4)
        columns = np.transpose([user.measures(centre) for user in users])
        ranges = {
            name: np.nanpercentile(values, USUAL_RANGE).round(5).tolist()
            for name, values in zip(MEASURES, columns, strict=True)
            if np.isfinite(values).any()
        }
        return cls(centre=centre.tolist(), ranges=ranges, accuracy=accuracy)

    def measure(self, graphs: Iterable[UserGraph]) -> np.ndarray:
        """Users x `MEASURES`. `embedding` is discounted where a high value needs no new subject.

        A post's noise falls with its length, so long posts are more alike. And a few posts are
        often alike by chance. Either alone about doubles the upper range of Reddit's own users.
        """
        centre = np.array(self.centre)
        rows = np.reshape([_Totals.of(g).measures(centre) for g in graphs], (-1, len(MEASURES)))
        by_length = rows[:, 0] / self.ranges["post_length"][1]
        by_chance = np.sqrt(self.ranges["text_length"][0] / rows[:, 1])
        rows[:, -1] /= np.maximum(by_length, by_chance).clip(min=1)
        return rows
