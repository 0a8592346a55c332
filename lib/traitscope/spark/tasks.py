"""Tasks that read a table's files themselves, so that no text passes through the JVM."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import RDD, SparkContext

from traitscope.store.location import Location

_JOBS_PER_TASK = 20
# Work is done once for each distinct word of a batch, so batches are as large as memory allows.
_BATCH_ROWS, _BATCH_BYTES = 100_000, 2**24


def task_count(context: SparkContext, jobs: int) -> int:
    """Enough tasks for every core, and few enough that starting them costs little."""
    cores = context.defaultParallelism
    return max(min(jobs, cores * math.ceil(jobs / (cores * _JOBS_PER_TASK))), 1)


def dealt(context: SparkContext, sizes: Sequence[int]) -> list[list[int]]:
    """For each task, the places of its jobs: the largest left goes to the task with least to do."""
    hands: list[list[int]] = [[] for _ in range(task_count(context, len(sizes)))]
    loads = [(0, task) for task in range(len(hands))]
    for place in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        load, task = loads[0]
        hands[task].append(place)
        heapq.heapreplace(loads, (load + sizes[place], task))
    return hands


@dataclass(frozen=True)
class TableFile:
    number: int
    location: Location

    def batches(self, columns: Sequence[str]) -> Iterator[tuple[str, pa.RecordBatch]]:
        """Each batch with a name. Names and rows are the same whichever columns are read."""
        with self.location.open() as source:
            file = pq.ParquetFile(source, coerce_int96_timestamp_unit="us")
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            rows, size = file.metadata.num_rows, sum(group.total_byte_size for group in groups)
            parts = math.ceil(max(rows / _BATCH_ROWS, size / _BATCH_BYTES, 1))
            batches = file.iter_batches(math.ceil(rows / parts) or 1, None, columns, False)
            for number, batch in enumerate(batches):
                yield f"{self.number:06}-{number:04}", batch


def spread(context: SparkContext, files: Sequence[Location]) -> RDD[TableFile]:
    """The files, in tasks of about the same size."""
    hands = dealt(context, [file.info().size for file in files])
    numbered = [[TableFile(place, files[place]) for place in hand] for hand in hands]
    return context.parallelize(numbered, len(hands)).flatMap(iter)
