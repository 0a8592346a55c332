"""JSON records, one on each line or together in a document."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from traitscope.errors import TraitscopeError
from traitscope.settings.input import MEBIBYTE, InputSettings
from traitscope.sources.files import InputFile, too_long, wrong_encoding
from traitscope.sources.records import Damaged, Refused, Span, Spans

_SURROGATE = re.compile("[\ud800-\udfff]")
_ASSIGNMENT = re.compile(rb"\s*(?:window\.YTD\.[\w.]+\s*=\s*)?")
_BLANKS_AND_LINE = re.compile(rb"(\s*)([^\n]*)")
_BLOCK_BYTES = MEBIBYTE
_TOO_DEEP = "the JSON is nested past the limit of 500 levels"


class NotUtf8(Damaged):
    """A sound record but for its encoding."""


@dataclass(frozen=True)
class JsonLines:
    """Decodes only the fields that `shape` has, which is most of the speed of reading."""

    file: InputFile
    settings: InputSettings
    shape: Any = dict

    def spans(self) -> Spans:
        return self.file.spans(self.settings.split_mb, self.settings.encoding or "utf-8")

    def records(self, span: Span) -> Iterator[tuple[int, Any]]:
        decoder = msgspec.json.Decoder(self.shape)
        limit = int(self.settings.max_record_mb * MEBIBYTE)
        size, lines, block = min(_BLOCK_BYTES, limit), 0, b""
        with self.file.open(span, self.settings.encoding or "utf-8") as stream:
            for block in iter(lambda: stream.read(size) + stream.readline(limit), b""):
                first = lines + 1
                lines += _count_lines(block)
                records = _decode_lines(block, first, lines, decoder)
                if len(block) - block.rfind(b"\n", 0, -1) > limit:
                    yield from (each for each in records if each[0] < lines)
                    yield lines, Refused(too_long(self.settings.max_record_mb))
                    return
                yield from records
        if block and not block[block.rfind(b"\n", 0, -1) + 1 :].strip():
            yield lines, None


class _Collection(msgspec.Struct):
    orderedItems: list[msgspec.Raw] | None = None


@dataclass(frozen=True)
class JsonDocument:
    """An array, an ActivityPub collection, indented objects, or a Twitter archive's script.

    A record's number stands in for its line.
    """

    file: InputFile
    settings: InputSettings
    shape: Any = dict

    def spans(self) -> Spans:
        return [None]

    def records(self, span: Span) -> Iterator[tuple[int, Any]]:
        decoder = msgspec.json.Decoder(self.shape)
        for number, item in enumerate(self._items(), 1):
            if len(item) > self.settings.max_record_mb * MEBIBYTE:
                yield number, Refused(too_long(self.settings.max_record_mb))
                return
            yield number, _decode(item, decoder)

    def _items(self) -> list[msgspec.Raw]:
        content = self._content()
        try:
            try:
                return _split(content)
            except msgspec.DecodeError:
                return _split(_mended(content.decode()))
        except RecursionError:
            raise TraitscopeError(f"{self.file}: {_TOO_DEEP}.") from None
        except ValueError as error:
            where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            raise TraitscopeError(f"{self.file} is cut off or not valid JSON{where}.") from None

    def _content(self) -> bytearray:
        content = bytearray()
        with self.file.open(None, self.settings.encoding or "utf-8") as stream:
            while block := stream.read(MEBIBYTE):
                content += block
                if len(content) > self.settings.max_document_mb * MEBIBYTE:
                    raise TraitscopeError(
                        f"{self.file} is one JSON document of over "
                        f"{self.settings.max_document_mb:g} MiB (input.max_document_mb). "
                        "Save it as JSON Lines, which has no limit."
                    )
        if prefix := _ASSIGNMENT.match(content):
            del content[: prefix.end()]
        # A block at a time, since stripping the whole would copy it.
        while content[-1:] in (b";", b" ", b"\r", b"\n"):
            content[-_BLOCK_BYTES:] = content[-_BLOCK_BYTES:].rstrip(b"; \r\n")
        return content


def _split(content: bytes | bytearray) -> list[msgspec.Raw]:
    if content.startswith(b"["):
        return msgspec.json.decode(content, type=list[msgspec.Raw])
    values = msgspec.json.Decoder(msgspec.Raw).decode_lines(content)
    items = msgspec.json.decode(values[0], type=_Collection).orderedItems if values else None
    return values if items is None else items


def _count_lines(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n"))) + 1


def _decode_lines(
    block: bytes, first: int, last: int, decoder: msgspec.json.Decoder[Any]
) -> Iterable[tuple[int, Any]]:
    """The lines that are not blank, numbered: at one go if all are sound, else line by line."""
    with suppress(ValueError, RecursionError):
        records = decoder.decode_lines(block)
        if not records or len(records) == last - first + 1:
            return enumerate(records, first)
    numbered, number = [], first
    for blanks, line in _BLANKS_AND_LINE.findall(block):
        number += blanks.count(b"\n")
        if line:
            numbered.append((number, _decode(line, decoder)))
    return numbered


def _decode(record: bytes | msgspec.Raw, decoder: msgspec.json.Decoder[Any]) -> Any:
    try:
        return decoder.decode(record)
    except (ValueError, RecursionError):
        return _decode_leniently(bytes(record), decoder.type)


def _decode_leniently(line: bytes, shape: Any) -> Any:
    try:
        record = msgspec.json.decode(_mended(line.decode("utf-8-sig", "replace")), type=shape)
        line.decode()
    except UnicodeDecodeError:
        return NotUtf8(wrong_encoding("utf-8"))
    except RecursionError:
        return Damaged(_TOO_DEEP)
    except msgspec.ValidationError:
        return Damaged("not a record of this format")
    except ValueError:
        return Damaged("not valid JSON")
    return record


def _mended(text: str) -> bytes:
    """Strict JSON from what other writers allow: half a surrogate pair, NaN, a raw tab."""
    value = json.loads(text, strict=False, parse_constant=lambda _: None)
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()
