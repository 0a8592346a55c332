"""All that scorers need of users' posts, in a form that merges in any order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from traitscope.scorers.base import USER_COUNTS
from traitscope.store.arrow_tables import hashes
from traitscope.store.exact_sums import add_up, pack, unpack
from traitscope.text.sampling import samples

# The columns that follow the key when states are stored.
STATE = pa.schema(
    [
        *((name, pa.int64()) for name in USER_COUNTS),
        ("sums", pa.binary()),
        ("texts", pa.list_(pa.string())),
    ]
)


@dataclass(frozen=True)
class States:
    """A row for each key: a user, or a user in a period. Keys may repeat until they are merged."""

    keys: pa.Table
    counts: NDArray[np.int64]
    sums: csr_array
    texts: pa.ListArray

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def none(cls, key: pa.Schema, n_sums: int) -> Self:
        counts, sums = (
            np.zeros((0, len(USER_COUNTS)), np.int64),
            csr_array((0, n_sums), dtype=np.int64),
        )
        return cls(key.empty_table(), counts, sums, pa.array([], STATE.field("texts").type))

    @classmethod
    def together(cls, parts: Iterable[Self]) -> Self:
        keys, counts, sums, texts = zip(
            *((p.keys, p.counts, p.sums, p.texts) for p in parts), strict=True
        )
        return cls(
            pa.concat_tables(keys).combine_chunks(),
            np.vstack(counts),
            csr_array(vstack(sums, "csr")),
            pa.concat_arrays(texts),
        )

    def merged(self, sample_size: int) -> Self:
        """One row for each key, in the order in which the keys first come."""
        parts = [column.cast(pa.string()) for column in self.keys.columns]
        coded = pc.binary_join_element_wise(*parts, "\0").combine_chunks().dictionary_encode()
        groups, n_groups = coded.indices.to_numpy(), len(coded.dictionary)
        first = np.empty(n_groups, np.int64)
        first[groups[::-1]] = np.arange(len(groups))[::-1]
        counts = [np.bincount(groups, column, n_groups) for column in self.counts.T]
        owners = np.repeat(groups, self.texts.value_lengths().to_numpy())
        return type(self)(
            self.keys.take(first),
            np.column_stack(counts).astype(np.int64),
            add_up(self.sums, groups, n_groups),
            samples(self.texts.flatten(), owners, n_groups, sample_size),
        )

    def take(self, rows: NDArray[np.integer]) -> Self:
        return type(self)(
            self.keys.take(rows), self.counts[rows], self.sums[rows], self.texts.take(rows)
        )

    def by_bucket(self, buckets: int) -> Iterator[tuple[int, Self]]:
        """Parted so that all rows of a user meet."""
        of_rows = hashes(self.keys["user_id"]) % buckets
        for bucket, rows in pd.Series(of_rows).groupby(of_rows).indices.items():
            yield int(bucket), self.take(rows)

    def to_arrow(self) -> pa.Table:
        columns = [*np.ascontiguousarray(self.counts.T), pack(self.sums), self.texts]
        return pa.table(
            [*self.keys.columns, *columns], pa.schema([*self.keys.schema, *STATE]).names
        )

    @classmethod
    def from_arrow(cls, rows: pa.RecordBatch, n_sums: int) -> Self:
        key = [name for name in rows.schema.names if name not in STATE.names]
        return cls(
            pa.table({name: rows[name] for name in key}),
            np.column_stack([rows[name].to_numpy() for name in USER_COUNTS]),
            unpack(rows["sums"], n_sums),
            rows["texts"].cast(STATE.field("texts").type),
        )
