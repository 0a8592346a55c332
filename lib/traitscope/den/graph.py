"""One user as DEN reads them. Edges are not stored: they follow from the dictionary."""

from dataclasses import dataclass

import msgspec
import numpy as np


@dataclass
class UserGraph:
    """Each list has an entry for each post."""

    texts: list[str]
    tokens: list[np.ndarray]
    # The numbers of the post's dictionary terms, with repeats.
    terms: list[np.ndarray]
    # From a frozen encoder: posts x width, in half precision.
    vectors: np.ndarray | None = None

    @property
    def lengths(self) -> np.ndarray:
        return np.fromiter(map(len, self.tokens), int, len(self.tokens))

    def with_posts(self, numbers: np.ndarray) -> "UserGraph":
        texts = [self.texts[number] for number in numbers]
        tokens, terms = ([of[number] for number in numbers] for of in (self.tokens, self.terms))
        vectors = None if self.vectors is None else self.vectors[numbers]
        return UserGraph(texts, tokens, terms, vectors)

    def to_bytes(self) -> bytes:
        numbers = [[array.tobytes() for array in arrays] for arrays in (self.tokens, self.terms)]
        vectors = b"" if self.vectors is None else self.vectors.tobytes()
        return msgspec.msgpack.encode([self.texts, *numbers, vectors])

    @classmethod
    def from_bytes(cls, data: bytes) -> "UserGraph":
        texts, tokens, terms, vectors = msgspec.msgpack.decode(data)
        return cls(
            texts,
            [np.frombuffer(post, np.int32) for post in tokens],
            [np.frombuffer(post, np.int32) for post in terms],
            np.frombuffer(vectors, np.float16).reshape(len(texts), -1) if vectors else None,
        )


def count_by_post(posts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct numbers in the posts, and their counts as numbers x posts."""
    distinct, rows = np.unique(np.concatenate(posts), return_inverse=True)
    columns = np.repeat(np.arange(len(posts)), [len(post) for post in posts])
    counts = np.bincount(rows * len(posts) + columns, minlength=len(distinct) * len(posts))
    return distinct, counts.reshape(len(distinct), len(posts)).astype(np.float32)
