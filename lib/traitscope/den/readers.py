"""Readers of the graph table. Each gives the (key, graph) rows of one Parquet file."""

import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec

import pyarrow.parquet as pq

from traitscope.errors import TraitscopeError
from traitscope.settings.den import ReaderName
from traitscope.store.location import Location

Reader = Callable[[Location], Iterator[tuple[int, bytes]]]

_COLUMNS = ["key", "graph"]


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
