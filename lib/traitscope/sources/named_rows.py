"""Parquet rows and JSON objects as rows of text, so that one reader serves every table."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, pairwise, takewhile
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from traitscope.errors import TraitscopeError
from traitscope.settings.input import MEBIBYTE, InputSettings
from traitscope.sources.columns import normal
from traitscope.sources.files import InputFile, too_long
from traitscope.sources.json_records import NotUtf8
from traitscope.sources.records import Container, Damaged, Refused, Span, as_text

_BATCH_ROWS = 2048
_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class JsonRows:
    """Only the columns in `wanted` are filled."""

    objects: Container
    header: tuple[str, ...]
    wanted: frozenset[int]

    def spans(self) -> list[Span]:
        return self.objects.spans()

    def records(self, span: Span) -> Iterator[tuple[int, Any]]:
        places = {normal(self.header[index]): index for index in self.wanted}
        for number, record in self.objects.records(span):
            # In a platform's dump that is a stray fault, but a table was saved that way.
            if isinstance(record, NotUtf8):
                record = Refused(str(record))
            yield number, self._row(record, places) if type(record) is dict else record

    def _row(self, record: dict[str, Any], places: dict[str, int]) -> list[str] | Damaged:
        row = [""] * len(self.header)
        for key, value in record.items():
            if (index := places.get(normal(key))) is None:
                continue
            if isinstance(value, list | dict):
                return Damaged(f"{self.header[index]} holds a list or an object")
            row[index] = value if type(value) is str else as_text(value)
        return row


@dataclass(frozen=True)
class ParquetRows:
    """Only the columns in `wanted` are filled. A row's number stands in for its line."""

    file: InputFile
    settings: InputSettings
    wanted: frozenset[int] = frozenset()

    def header(self) -> tuple[str, ...]:
        with self._open() as parquet:
            return tuple(self._columns(parquet))

    def flat_columns(self) -> frozenset[int]:
        with self._open() as parquet:
            types = enumerate(self._columns(parquet).values())
            return frozenset(index for index, type_ in types if _has_spelling(type_))

    def spans(self) -> list[Span]:
        cuts, filled = [0], 0
        with self._open() as parquet:
            for group in range(parquet.num_row_groups):
                filled += parquet.metadata.row_group(group).total_byte_size
                if filled >= self.settings.split_mb * MEBIBYTE:
                    cuts.append(group + 1)
                    filled = 0
            return list(pairwise(sorted({*cuts, parquet.num_row_groups}))) or [None]

    def records(self, span: Span) -> Iterator[tuple[int, Any]]:
        first = 1
        with self._open() as parquet:
            header, stored = list(self._columns(parquet)), parquet.schema_arrow.names
            names = [header[index] for index in self.wanted if header[index] in stored]
            constants = self._partition()
            groups = range(*span) if span else None
            for batch in parquet.iter_batches(_BATCH_ROWS, groups, names, use_threads=False):
                texts = {name: self._spelt(batch[name], name) for name in names}
                for text in texts.values():
                    is_over = pc.greater(
                        pc.binary_length(text), self.settings.max_record_mb * MEBIBYTE
                    )
                    if (row := pc.index(is_over, True).as_py()) >= 0:
                        yield first + row, Refused(too_long(self.settings.max_record_mb))
                        return
                columns = [
                    texts[name].to_numpy(zero_copy_only=False)
                    if name in texts
                    else [constants.get(name, "")] * len(batch)
                    for name in header
                ]
                yield from enumerate(zip(*columns, strict=True), first)
                first += len(batch)

    def _columns(self, parquet: pq.ParquetFile) -> dict[str, pa.DataType]:
        stored = {field.name: field.type for field in parquet.schema_arrow}
        return stored | {name: pa.string() for name in self._partition() if name not in stored}

    def _partition(self) -> dict[str, str]:
        """The columns that Spark and Hive keep in folder names, such as `community=tea`."""
        folders = reversed(self.file.location.parent.identity.split("/"))
        pairs = (name.split("=", 1) for name in takewhile(lambda name: "=" in name, folders))
        return {key: "" if value == _NULL_FOLDER else unquote(value) for key, value in pairs}

    def _spelt(self, column: pa.Array, name: str) -> pa.Array:
        if pa.types.is_nested(column.type):
            raise TraitscopeError(f"The column {name} of {self.file} holds lists or objects.")
        if pa.types.is_timestamp(column.type):
            column = column.cast(pa.timestamp("us"), safe=False)
        if pa.types.is_floating(column.type):
            numbers = column.to_pylist()
            return pa.array([as_text(n) if n == n else "" for n in numbers], pa.large_string())
        return column.cast(pa.large_string()).fill_null("")

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            with self.file.location.open() as stored:
                yield pq.ParquetFile(
                    stored, buffer_size=MEBIBYTE, pre_buffer=False, coerce_int96_timestamp_unit="us"
                )
        except (pa.ArrowException, OSError):
            raise TraitscopeError(
                f"{self.file} is not a whole Parquet file. If it is compressed, unpack it first."
            ) from None


@dataclass(frozen=True)
class NumberedRows:
    """Each row with its number, from 0, in one more cell. A damaged row keeps its number."""

    rows: Container

    def spans(self) -> list[Span]:
        return [None]

    def records(self, span: Span) -> Iterator[tuple[int, Any]]:
        numbers = count()
        for line, row in self.rows.records(span):
            number = None if row is None else next(numbers)
            yield line, (*row, str(number)) if isinstance(row, list | tuple) else row


def _has_spelling(type_: pa.DataType) -> bool:
    """Bytes may be a picture, so they are read as text only where a column needs them."""
    return not (pa.types.is_nested(type_) or pa.types.is_binary(type_))
