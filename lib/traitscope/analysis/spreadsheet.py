"""CSV that a spreadsheet opens as it was meant, and runs nothing from."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from traitscope.errors import TraitscopeError
from traitscope.store.location import Location

# Excel's limit is 32,767 units of UTF-16; this leaves room for the marks that are added.
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".json", ".tsv", ".gz", ".zip")
LONGEST_CELL = 32_000
_FORMULA = r"[=+\-@＝＋－＠]"
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?"
)
# What does not start with a letter may be a formula, a number, a date or an error such as #N/A.
_NOT_TAKEN_AS_TEXT = rf"^[^\pL_]|(?i:^(true|false)\s*$|^({_MONTH})[\s./-]*\d[\d\s.,/:-]*$)"
# Where lists are separated by semicolons, Excel ignores these quotes and starts a cell here.
_FORMULA_WITHIN = rf"""([;\t\r\n][\s"]*)({_FORMULA})"""
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"


@dataclass
class Spreadsheet:
    """Writes `target`, and past `most_rows` goes on in `NAME.part2.csv` and so on."""

    target: Location
    most_rows: int
    rows: dict[Location, int] = field(default_factory=dict)
    cells_cut: int = 0

    def write(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
        if self.target.name.lower().endswith(_OTHER_FORMATS):
            raise TraitscopeError(f"{self.target} would hold CSV, so end its name with .csv.")
        names = self._as_text(pa.array(schema.names)).to_pylist()
        header = codecs.BOM_UTF8 + _lines([pa.array([name]) for name in names])
        self._require_replaceable(self.target, header)
        pieces = self._pieces(batches)
        piece = next(pieces, None)
        for file in self._files():
            if self.rows and piece is None:
                # What an earlier and longer export of this table left would pass for a part.
                if not _starts_with(file, header):
                    break
                file.delete()
                continue
            self._require_replaceable(file, header)
            file.parent.make_folder()
            filesystem, path = file.arrow
            self.rows[file] = 0
            with filesystem.open_output_stream(path, compression=None) as stream:
                stream.write(header)
                while piece is not None and self.rows[file] < self.most_rows:
                    stream.write(_lines(list(map(self._cells, piece.columns))))
                    self.rows[file] += len(piece)
                    piece = next(pieces, None)

    def _files(self) -> Iterator[Location]:
        yield self.target
        for number in count(2):
            yield self.target.parent / f"{self.target.name.removesuffix('.csv')}.part{number}.csv"

    def _pieces(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The same rows, cut so that no batch spans two files."""
        written = 0
        for batch in batches:
            while len(batch):
                piece = batch.slice(0, self.most_rows - written % self.most_rows)
                yield piece
                batch, written = batch.slice(len(piece)), written + len(piece)

    def _cells(self, column: pa.Array) -> pa.Array:
        if pa.types.is_timestamp(column.type):
            return column.cast(pa.timestamp("s"), safe=False)
        if pa.types.is_floating(column.type):
            return pc.if_else(pc.is_finite(column), column, None)
        if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
            return column
        return self._as_text(column.cast(pa.string()))

    def _as_text(self, texts: pa.Array) -> pa.Array:
        texts = pc.replace_substring_regex(texts, _CONTROL, "\ufffd")
        texts = pc.replace_substring_regex(texts, _FORMULA_WITHIN, r"\1'\2")
        is_long = pc.greater(pc.binary_length(texts), LONGEST_CELL).fill_null(False)
        if pc.any(is_long).as_py():
            whole = texts.filter(is_long).to_pylist()
            cut = [_start_of(text) for text in whole]
            self.cells_cut += sum(map(str.__ne__, whole, cut))
            texts = pc.replace_with_mask(texts, is_long, pa.array(cut))
        marked = pc.binary_join_element_wise("'", texts, "")
        return pc.if_else(pc.match_substring_regex(texts, _NOT_TAKEN_AS_TEXT), marked, texts)

    @staticmethod
    def _require_replaceable(file: Location, header: bytes) -> None:
        if file.exists() and not _starts_with(file, header):
            raise TraitscopeError(
                f"{file} exists, and is not an earlier export of these columns. Choose "
                "another name."
            )


def _lines(columns: list[pa.Array]) -> bytes:
    sink = pa.BufferOutputStream()
    batch = pa.record_batch(columns, [str(number) for number in range(len(columns))])
    csv.write_csv(batch, sink, csv.WriteOptions(include_header=False))
    return sink.getvalue().to_pybytes()


def _starts_with(file: Location, header: bytes) -> bool:
    if not file.exists() or file.is_folder():
        return False
    with file.open() as stored:
        return bool(stored.read(len(header)) == header)


def _start_of(text: str) -> str:
    return text.encode("utf-16-le")[: 2 * LONGEST_CELL].decode("utf-16-le", "ignore")
