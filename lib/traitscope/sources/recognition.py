"""Tells a file's format from its content."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from traitscope.errors import TraitscopeError
from traitscope.settings.input import ROLES, InputSettings
from traitscope.sources.bluesky import Bluesky
from traitscope.sources.columns import find_roles, normal
from traitscope.sources.corpora import Sentiment140
from traitscope.sources.csv_rows import DELIMITERS, CsvRows, end_of_blank_lines, first_rows
from traitscope.sources.files import InputFile, wrong_encoding
from traitscope.sources.json_records import JsonDocument, JsonLines
from traitscope.sources.late_keys import with_late_keys
from traitscope.sources.list_layout import is_list_of_users
from traitscope.sources.mastodon import Mastodon
from traitscope.sources.named_rows import JsonRows, ParquetRows
from traitscope.sources.records import Container, Format
from traitscope.sources.reddit import Reddit
from traitscope.sources.sample import first_records, telling_rows
from traitscope.sources.table import Row, Table
from traitscope.sources.table_layout import TABLES, lay_out, may_be_labels, table_type
from traitscope.sources.twitter import Twitter
from traitscope.sources.twitter_archive import TWEETS_SCRIPT, TwitterArchive

_PLATFORMS: dict[str, Any] = {each.name: each for each in (Bluesky, Mastodon, Reddit, Twitter)}
_HEAD_BYTES = 100_000
_LINES_ABOVE_HEADER = 50
# An array, indented objects, an ActivityPub collection, or lines that end in a lone CR.
_JSON_DOCUMENT = re.compile(r'\s*(\[\s*[{\]]|\{[ \t]*\r?\n|\{.*?("orderedItems"\s*:\s*\[|\}\r\{))')
_NO_COLUMNS = (
    "it is no dump that traitscope knows, nor a table with columns user_id and text.\n"
    "Name other columns as in --column user_id=NAME --column text=NAME"
)


class Unrecognised(TraitscopeError):
    """A file that holds no posts or labels. In a folder it is passed over, with a note."""

    def __init__(self, file: InputFile, why: str = _NO_COLUMNS) -> None:
        super().__init__(f"Cannot read {file}: {why}.")


class Empty(Unrecognised):
    def __init__(self, file: InputFile) -> None:
        super().__init__(file, "it is empty")


class ListOfUsers(Unrecognised):
    def __init__(self, file: InputFile) -> None:
        super().__init__(file, "it is a list of users, as --users and --exclude-users take")


@dataclass(frozen=True)
class Source:
    """A file with all that it takes to read it."""

    file: InputFile
    container: Container
    format: Format
    # For a table: its header, and the platforms that its first rows name.
    header: Row = ()
    platforms: frozenset[str] = field(default_factory=frozenset)
    # Whether its text looks like remarks in a table of labels. The other inputs decide.
    may_be_labels: bool = False


def recognise(file: InputFile, settings: InputSettings) -> Source:
    start, head = _beginning(file, settings)
    if re.match(rb"PAR1[\x00-\x1f]", start):
        return _parquet(file, settings)
    if start[257:262] == b"ustar":
        raise Unrecognised(file, "it is a tar archive. Unpack it first")
    if not head.strip():
        raise Empty(file)
    if TWEETS_SCRIPT.match(head):
        archive = TwitterArchive(file, settings)
        return Source(file, JsonDocument(file, settings, archive.shape), archive)
    if _JSON_DOCUMENT.match(head):
        return _json(JsonDocument(file, settings), settings)
    if not head.lstrip().startswith("{"):
        if is_list_of_users(head, file.name, settings):
            raise ListOfUsers(file)
        if table := _csv(file, head, settings):
            return table
    if settings.format in _PLATFORMS or re.search(r'(?m)^[^\S\n]*\{\s*"', head):
        return _json(JsonLines(file, settings), settings)
    if not settings.encoding and re.match(rb"(?s)\xff\xfe|\xfe\xff|\0?(?:[ -~]\0){8}", start):
        raise TraitscopeError(f"{file}: {wrong_encoding('utf-8')}.")
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise Unrecognised(
            file, "it is a workbook or a zip within a zip. Save it as CSV, or unpack it"
        )
    raise Unrecognised(file)


def opens_as_dump(file: InputFile, settings: InputSettings) -> bool:
    """Whether it is a dump from its first line on, unlike a page or script that shows one."""
    try:
        container = recognise(file, settings.model_copy(update={"format": "auto"})).container
    except TraitscopeError:
        return False
    if isinstance(container, CsvRows):
        return container.header_line <= 1
    return _beginning(file, settings)[1].lstrip().startswith(("{", "[", "PAR1"))


def _beginning(file: InputFile, settings: InputSettings) -> tuple[bytes, str]:
    """The first bytes, and the first text after however many blank lines."""
    with file.open() as stream:
        start = stream.read(_HEAD_BYTES)
        head = _decoded(start, settings)
        while len(head.lstrip()) < _HEAD_BYTES // 8 and (more := stream.read(_HEAD_BYTES)):
            head = head[end_of_blank_lines(head) :][-_HEAD_BYTES:] + _decoded(more, settings)
    return start, head[end_of_blank_lines(head) :]


def _decoded(start: bytes, settings: InputSettings) -> str:
    return start.decode(settings.encoding or "utf-8", "replace").lstrip("\ufeff")


def _json(objects: JsonLines | JsonDocument, settings: InputSettings) -> Source:
    file = objects.file
    records = first_records(objects, file)
    name: str = settings.format
    if name == "auto":
        votes = Counter(_guess(record, settings) for record in records)
        name = next((name for name, _ in votes.most_common() if name), "table")
    if platform := _PLATFORMS.get(name):
        reader = Reddit(settings) if platform is Reddit else platform()
        # A table of the same run may need --encoding, which would garble a platform's UTF-8.
        if not settings.encoding.startswith(("utf-16", "utf-32")):
            objects = replace(objects, settings=settings.model_copy(update={"encoding": ""}))
        return Source(file, replace(objects, shape=platform.shape), reader)
    if not records and isinstance(objects, JsonDocument):
        raise Empty(file)
    first = tuple({normal(key): key for record in records for key in record}.values())
    keys, watched = with_late_keys(objects, first, settings)
    # Past the search, a role's own name is still read.
    unseen = set(ROLES) - {"user_id", "text", *find_roles(keys, settings)}
    header = (*keys, *sorted(unseen))
    flat = frozenset(
        place
        for place, key in enumerate(header)
        if not any(isinstance(record.get(key), list | dict) for record in records)
    )
    rows = JsonRows(watched, header, flat)
    source = _table(file, rows, header, table_type(header, settings), settings)
    return _reading_less(source, rows)


def _guess(record: dict[str, Any], settings: InputSettings) -> str | None:
    names, mapped = set(map(normal, record)), settings.mapped_columns.values()
    if names >= {"userid", "text"} or any(name and normal(name) in names for name in mapped):
        return "table"
    if name := next((name for name, each in _PLATFORMS.items() if each.recognises(record)), None):
        return name
    return "table" if table_type(list(record), settings) else None


def _parquet(file: InputFile, settings: InputSettings) -> Source:
    rows = ParquetRows(file, settings)
    header = rows.header()
    rows = replace(rows, wanted=rows.flat_columns())
    return _reading_less(_table(file, rows, header, table_type(header, settings), settings), rows)


def _reading_less(source: Source, rows: JsonRows | ParquetRows) -> Source:
    assert isinstance(source.format, Table)
    return replace(source, container=replace(rows, wanted=source.format.columns()))


def _csv(file: InputFile, head: str, settings: InputSettings) -> Source | None:
    # A title may look like the header of a table of labels, so later candidates get their turn.
    for line, delimiter, header, table in sorted(_headers(head, settings), key=_likeliest_first):
        encoding = settings.encoding or table.encoding
        rows = CsvRows(file, settings, encoding, delimiter, tuple(header), line)
        try:
            return _table(file, rows, header, table, settings)
        except Unrecognised:
            continue
    return None


def _likeliest_first(candidate: tuple[int, str, Row, type[Table]]) -> tuple[bool, bool, int, int]:
    line, _, header, table = candidate
    return table is not Sentiment140, table.name == "labels", line, -len(header)


def _headers(head: str, settings: InputSettings) -> Iterator[tuple[int, str, Row, type[Table]]]:
    """Rows that could be the header, each with its line, its delimiter and its format."""
    for delimiter in DELIMITERS:
        for line, row in first_rows(head, delimiter, _LINES_ABOVE_HEADER):
            is_forced = settings.format == "sentiment140" and len(row) == len(Sentiment140.HEADER)
            if table := table_type(row, settings):
                yield line, delimiter, row, table
            elif is_forced or (settings.format == "auto" and Sentiment140.recognises(row)):
                yield line - 1, delimiter, Sentiment140.HEADER, Sentiment140
                break


def _table(
    file: InputFile,
    rows: Container,
    header: Row,
    table: type[Table] | None,
    settings: InputSettings,
) -> Source:
    sample = telling_rows(rows, file, header, settings) if table else []
    reader = lay_out(table, header, sample, settings) if table else None
    if reader is None:
        if settings.format != "auto" and settings.format in TABLES:
            raise Unrecognised(file, f"it does not have the columns of {settings.format}")
        raise Unrecognised(file)
    names = Counter(map(normal, header))
    for place in reader.columns():
        if names[normal(header[place])] > 1:
            raise TraitscopeError(f"{file} has two columns called {header[place].strip()}.")
    platforms = frozenset(map(reader.platform_of, sample))
    is_doubtful = may_be_labels(reader, header, sample, settings)
    return Source(file, rows, reader, header, platforms, is_doubtful)
