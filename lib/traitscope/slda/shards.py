"""The corpus in shards: files of flat arrays that any executor can read."""

import hashlib
import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from traitscope.slda.documents import Documents
from traitscope.store.location import Location

Integers = NDArray[np.int64]
# Runs a task for each shard's number, wherever it likes, and adds up the results.
Runner = Callable[[Callable[[int], Integers], int], Integers]

# A token costs several times as much among many topics.
_FEW_TOPICS, _TOKENS_WITH_FEW, _TOKENS_WITH_MANY = 16, 2_000_000, 500_000


def default_shard_count(n_tokens: int, n_topics: int) -> int:
    """Follows from the corpus alone, so that a result does not depend on the machine."""
    in_a_shard = _TOKENS_WITH_FEW if n_topics <= _FEW_TOPICS else _TOKENS_WITH_MANY
    return max(math.ceil(n_tokens / in_a_shard), 1)


def write_arrays(file: Location, **arrays: Any) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    file.write_bytes(buffer.getvalue())


def read_arrays(file: Location) -> dict[str, NDArray[Any]]:
    return dict(np.load(io.BytesIO(file.read_bytes())))


def write_shard(folder: Location, number: int, documents: Documents) -> str:
    """Store a shard, and return a digest of it."""
    write_arrays(folder / f"{number}.npz", terms=documents.terms, offsets=documents.offsets)
    return hashlib.sha256(documents.terms.tobytes() + documents.offsets.tobytes()).hexdigest()


@dataclass(frozen=True)
class Shards:
    """`digests` has an entry for each shard that holds a post."""

    folder: Location
    digests: dict[int, str]
    runner: Runner

    def total(self, task: Callable[[int, Documents], Integers]) -> Integers:
        """The sum of a task over the shards. Integers make it the same in any order."""
        folder, numbers = self.folder, sorted(self.digests)
        if not numbers:
            return task(0, Documents(np.zeros(0, np.int32), np.zeros(1, np.int64)))

        def run(index: int) -> Integers:
            number = numbers[index]
            stored = read_arrays(folder / f"{number}.npz")
            return task(number, Documents(stored["terms"], stored["offsets"]))

        return self.runner(run, len(numbers))
