"""Labelled users for training. Their graphs stay on disk, and are streamed a file at a time."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow.parquet as pq

from traitscope.den.graph import UserGraph
from traitscope.errors import TraitscopeError
from traitscope.settings.den import ReaderName
from traitscope.store.location import Location

Item = TypeVar("Item")
Reader = Callable[[Location], Iterator[tuple[int, bytes]]]
_COLUMNS = ["key", "graph"]


class Split(NamedTuple):
    """Rows of a corpus."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Corpus:
    """Each array has a row for each user. `labels` has a column for each trait, NaN if unknown."""

    files: list[Location]
    reader: Reader
    keys: np.ndarray
    marks: np.ndarray
    traits: list[str]
    labels: np.ndarray
    platforms: np.ndarray
    # The users of platforms that have none of these labels. Only their language is of use.
    unlabelled: "Corpus | None" = None

    def graphs(
        self, rows: np.ndarray, shuffle: np.random.Generator | None = None
    ) -> Iterator[tuple[int, UserGraph]]:
        """These users with their rows, in an order that does not depend on the reader."""
        wanted = dict(zip(self.keys[rows].tolist(), rows.tolist(), strict=True))
        files = list(self.files)
        if shuffle:
            shuffle.shuffle(files)
        for file in files:
            users = sorted(user for user in self.reader(file) if user[0] in wanted)
            if shuffle:
                shuffle.shuffle(users)
            yield from ((wanted[key], UserGraph.from_bytes(graph)) for key, graph in users)

    def groups(self, rows: np.ndarray) -> Iterator[tuple[list[int], list[UserGraph]]]:
        """The same, a few dozen users at a time."""
        for users in in_groups(self.graphs(rows), 64):
            yield [row for row, _ in users], [graph for _, graph in users]

    def strata(self) -> np.ndarray:
        """A number for each combination of classes, such as an MBTI type, on each platform."""
        classes = np.nan_to_num(self.labels[:, is_class(self.traits, self.labels)], nan=-1)
        platforms = np.unique(self.platforms, return_inverse=True)[1]
        return np.unique(np.column_stack([platforms, classes]), axis=0, return_inverse=True)[
            1
        ].ravel()

    def split(
        self, validation_share: float, test_share: float, seed: int, rows: np.ndarray | None = None
    ) -> Split:
        """Deal users into three parts with the same mix of classes."""
        rows = np.arange(len(self.keys)) if rows is None else rows
        rows = np.random.default_rng(seed).permutation(rows)
        rows = rows[np.argsort(self.strata()[rows], kind="stable")]
        test, rest = _every_so_often(rows, test_share)
        validation, train = _every_so_often(rest, validation_share / (1 - test_share))
        return Split(np.sort(train), np.sort(validation), np.sort(test))


def is_class(traits: list[str], labels: np.ndarray) -> np.ndarray:
    """For each trait, whether it is a class and not a score."""
    is_binary = (np.isin(labels, (0, 1)) | np.isnan(labels)).all(0)
    return is_binary & np.array([not name.endswith("_score") for name in traits], bool)


def in_groups(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    stream = iter(items)
    while group := list(islice(stream, size)):
        yield group


def _every_so_often(rows: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    is_taken = np.diff(np.ceil(np.arange(len(rows) + 1) * share - 1e-9)) > 0
    return rows[is_taken], rows[~is_taken]


def choose_reader(name: ReaderName) -> Reader:
    has_petastorm = find_spec("petastorm") is not None
    if name == "petastorm" and not has_petastorm:
        raise TraitscopeError(
            "Petastorm is not installed. It needs an environment of its own, with Spark 3.5: "
            "pip install 'traitscope[petastorm]'"
        )
    return read_with_petastorm if has_petastorm and name != "arrow" else read_with_arrow


def read_with_arrow(file: Location) -> Iterator[tuple[int, bytes]]:
    with file.open() as source:
        for batch in pq.ParquetFile(source).iter_batches(64, columns=_COLUMNS):
            yield from zip(*(batch[name].to_pylist() for name in _COLUMNS), strict=True)


def read_with_petastorm(file: Location) -> Iterator[tuple[int, bytes]]:
    with warnings.catch_warnings():
        # It uses parts of pyarrow that later releases have removed.
        warnings.simplefilter("ignore", FutureWarning)
        from petastorm import make_batch_reader

        with make_batch_reader(
            [file.spark_path], _COLUMNS, workers_count=1, shuffle_row_groups=False
        ) as batches:
            rows = [row for batch in batches for row in zip(batch.key, batch.graph, strict=True)]
    return ((int(key), bytes(graph)) for key, graph in rows)
