"""An input file's content, whatever it is compressed or zipped with."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import IO, Any

import pyarrow as pa

from traitscope.errors import TraitscopeError, brief
from traitscope.settings.input import MEBIBYTE
from traitscope.sources.records import Span, Spans
from traitscope.sources.stretches import Blocks, StartsRecord, Stream, Stretch, first_cut
from traitscope.store.location import Location

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Reddit's dumps need a window of 2 GiB.
_WINDOW_LOG = 31
_USUAL_RATIO = 15
_ZSTD = rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _WINDOW_LOG}
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    _ZSTD: lambda f: zstd.open(f, options=_ZSTD_OPTIONS),
}
_UNREADABLE = (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, zstd.ZstdError)
_BUFFER = MEBIBYTE // 4


@dataclass(frozen=True, order=True)
class InputFile:
    """A file, or with `member`, one inside a zip. Each `sheet` of a workbook counts as a file."""

    location: Location
    size: int
    member: str = ""
    sheet: str = ""

    def __str__(self) -> str:
        return self._within(str(self.location))

    @property
    def identity(self) -> str:
        return self._within(self.location.identity)

    @property
    def address(self) -> str:
        return self._within(self.location.address)

    @property
    def name(self) -> str:
        return self.address.rpartition("/")[2]

    def _within(self, place: str) -> str:
        return "/".join(filter(None, (place, self.member, self.sheet)))

    def without_sheet(self) -> "InputFile":
        return replace(self, sheet="")

    def likely_size(self) -> int:
        """Once decompressed, going by the file's name: it is only for tuning."""
        is_packed = self.name.lower().endswith((".gz", ".bz2", ".xz", ".zst", ".parquet"))
        return self.size * (_USUAL_RATIO if is_packed else 1)

    def memory_to_decompress(self) -> int:
        """About how many bytes zstd's window may come to hold; other compression needs few."""
        with self.location.open() as stored:
            header = stored.read(6)
        if not re.match(_ZSTD, header):
            return 0
        # RFC 8878: a frame names its window, unless it is a skippable one or a single segment.
        is_named = len(header) == 6 and header[0] == 0x28 and not header[4] & 0x20
        window_log = 10 + (header[5] >> 3) if is_named else _WINDOW_LOG
        return min(2**window_log, self.size * _USUAL_RATIO)

    def members(self) -> list["InputFile"] | None:
        """The files inside, if this is a zip."""
        with self._explaining_failure(), self.location.open() as stored:
            if self.member or stored.read(4) != b"PK\x03\x04":
                return None
            entries = [entry for entry in zipfile.ZipFile(stored).infolist() if not entry.is_dir()]
        if any(entry.flag_bits & 1 for entry in entries):
            raise TraitscopeError(f"{self} is locked with a password. Unpack it first.")
        return [replace(self, member=entry.filename, size=entry.file_size) for entry in entries]

    def siblings(self, name: str) -> list["InputFile"]:
        """The files of the same folder whose names match a regular expression."""
        if self.member:
            files = InputFile(self.location, 0).members() or []
        else:
            places = [at for at in self.location.parent.children() if re.fullmatch(name, at.name)]
            files = [InputFile(at, at.info().size) for at in places]
        path = re.escape(self.address.removesuffix(self.name)) + name
        return [file for file in files if re.fullmatch(path, file.address)]

    @contextmanager
    def open(self, span: Span = None, encoding: str = "utf-8") -> Iterator[IO[bytes]]:
        """The content, decompressed and as UTF-8, after any byte-order mark."""
        with self._explaining_failure(), self._explaining_encoding(encoding), ExitStack() as opened:
            if isinstance(span, Stretch):
                yield io.BufferedReader(span, _BUFFER)
            elif span:
                start, end = span
                part = opened.enter_context(self.location.open()).get_stream(start, end - start)
                yield _as_utf8(io.BufferedReader(part, _BUFFER), encoding)
            else:
                yield _as_utf8(_decompressed(self._stored(opened), opened), encoding)

    def _blocks(self, encoding: str, size: int) -> Blocks:
        with self._explaining_failure(), self._explaining_encoding(encoding), ExitStack() as opened:
            stored = self._stored(opened)
            content = _as_utf8(_decompressed(stored, opened), encoding)
            while block := content.read(size):
                yield block, stored.tell()

    def _stored(self, opened: ExitStack) -> Any:
        file = opened.enter_context(self.location.open())
        return (
            opened.enter_context(zipfile.ZipFile(file).open(self.member)) if self.member else file
        )

    def starts_with(self, span: Span) -> bool:
        return span.number == 0 if isinstance(span, Stretch) else not span or span[0] == 0

    def ends_with(self, span: Span) -> bool:
        return span.is_last() if isinstance(span, Stretch) else not span or span[1] >= self.size

    def spans(self, megabytes: float, encoding: str, starts_record: StartsRecord = bool) -> Spans:
        """Parts of about that size, each from the start of a line that begins a record."""
        step = max(1, int(megabytes * MEBIBYTE))
        if self.likely_size() <= step:
            return [None]
        stream = Stream(partial(self._blocks, encoding), step, starts_record)
        if self.member or encoding not in ("utf-8", "iso8859-1", "cp1252"):
            return stream
        cuts = {0, self.size}
        with self.location.open() as stored:
            start = stored.read(10)
            if _decompressor(start) or (encoding != "utf-8" and start.startswith(codecs.BOM_UTF8)):
                return stream
            for offset in range(step, self.size, step):
                ahead = stored.read_at(min(_BUFFER, self.size - offset), offset)
                if cut := first_cut(ahead, starts_record):
                    cuts.add(offset + cut)
        return list(pairwise(sorted(cuts)))

    @contextmanager
    def _explaining_encoding(self, encoding: str) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise TraitscopeError(f"{self}: {wrong_encoding(encoding)}.") from None

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            raise TraitscopeError(f"You have no permission to read {self}.") from None
        except FileNotFoundError:
            raise TraitscopeError(
                f"{self} is gone. On a cluster, every executor must find it at that path."
            ) from None
        except _UNREADABLE as error:
            raise TraitscopeError(
                f"{self} is cut off or corrupt ({brief(error)}). Copy or download it again."
            ) from None


def wrong_encoding(encoding: str) -> str:
    return (
        f"the text is not {encoding.upper()}. Name its encoding, "
        "as in --encoding cp1252 (Excel's CSV) or --encoding utf-16"
    )


def too_long(megabytes: float) -> str:
    return f"a record is over the limit of {megabytes:g} MiB (input.max_record_mb)"


def _as_utf8(stream: io.BufferedReader, encoding: str) -> io.BufferedReader:
    if encoding != "utf-8" and not stream.peek(3).startswith(codecs.BOM_UTF8):
        recoded = pa.transcoding_input_stream(pa.input_stream(stream), encoding, "utf-8")
        stream = io.BufferedReader(recoded, _BUFFER)
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        stream.read(3)
    return stream


def _decompressed(stored: Any, opened: ExitStack) -> io.BufferedReader:
    stream = io.BufferedReader(stored, _BUFFER)
    if decompress := _decompressor(stream.peek(10)):
        return io.BufferedReader(opened.enter_context(decompress(stream)), _BUFFER)
    return stream


def _decompressor(start: bytes) -> Callable[[Any], Any] | None:
    return next((open_ for magic, open_ in _DECOMPRESSORS.items() if re.match(magic, start)), None)
