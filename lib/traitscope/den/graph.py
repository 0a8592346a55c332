"""One user as DEN reads them. Edges are not stored: they follow from the dictionary."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from traitscope.lists import Lists

# Of `to_bytes`, so that a cache in another layout is not read.
GRAPH_FORMAT = 3


@dataclass
class UserGraph:
    """Each field has an entry for each post."""

    texts: list[str]
    tokens: Lists
    # The numbers of the post's dictionary terms, with repeats.
    terms: Lists
    # A hash of each of its words and marks, in order.
    words: Lists
    # From a frozen encoder: posts x width, in half precision.
    vectors: np.ndarray | None = None

    @classmethod
    def together(cls, graphs: Sequence["UserGraph"]) -> "UserGraph":
        """The posts of all, which have their vectors unless one lacks them."""
        numbers = zip(*(graph._numbers for graph in graphs), strict=True)
        tokens, terms, words = map(Lists.together, numbers)
        stored = [graph.vectors for graph in graphs if graph.vectors is not None]
        vectors = np.concatenate(stored) if len(stored) == len(graphs) else None
        return cls([text for g in graphs for text in g.texts], tokens, terms, words, vectors)

    @property
    def lengths(self) -> np.ndarray:
        return self.tokens.lengths

    def with_posts(self, numbers: np.ndarray) -> "UserGraph":
        tokens, terms, words = (of.take(numbers) for of in self._numbers)
        vectors = None if self.vectors is None else self.vectors[numbers]
        return UserGraph([self.texts[n] for n in numbers.tolist()], tokens, terms, words, vectors)

    def between(self, start: int, end: int) -> "UserGraph":
        """The same for a run of posts, of a graph without vectors."""
        tokens, terms, words = (of.between(start, end) for of in self._numbers)
        return UserGraph(self.texts[start:end], tokens, terms, words)

    def to_bytes(self) -> bytes:
        numbers = [[of.values.tobytes(), of.offsets.tobytes()] for of in self._numbers]
        vectors = b"" if self.vectors is None else self.vectors.tobytes()
        return msgspec.msgpack.encode([self.texts, *numbers, vectors])

    @classmethod
    def from_bytes(cls, data: bytes) -> "UserGraph":
        texts, *numbers, stored = msgspec.msgpack.decode(data)
        tokens, terms, words = (
            Lists(np.frombuffer(values, np.int32), np.frombuffer(offsets, np.int64))
            for values, offsets in numbers
        )
        vectors = np.frombuffer(stored, np.float16).reshape(len(texts), -1) if stored else None
        return cls(texts, tokens, terms, words, vectors)

    @property
    def _numbers(self) -> tuple[Lists, Lists, Lists]:
        return self.tokens, self.terms, self.words
