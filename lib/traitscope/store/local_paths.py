"""A local path is any bytes, in any locale. What is stored of it has to be valid text."""

import os
import re
from urllib.parse import quote, unquote_to_bytes

_SCHEME = "file://"


def as_bytes(path: str) -> bytes:
    """As the disk has it. What the locale cannot spell is taken for UTF-8."""
    try:
        return os.fsencode(path)
    except UnicodeEncodeError:
        return path.encode(errors="surrogateescape")


def as_text(path: str) -> str:
    """The path itself if it is UTF-8, and else a `file://` URI with the other bytes escaped."""
    stored = as_bytes(path)
    if _is_utf8(stored):
        return stored.decode()
    text = as_bytes(os.path.abspath(os.path.expanduser(path))).decode(errors="surrogateescape")
    return _SCHEME + re.sub(
        "[%\udc80-\udcff]", lambda m: quote(m[0], errors="surrogateescape"), text
    )


def from_text(text: str) -> str:
    """The path as `os` takes it. In any other `file://` URI, a % stands for itself."""
    path = as_bytes(text.removeprefix(_SCHEME))
    if text.startswith(_SCHEME) and _is_utf8(path) and not _is_utf8(unquote_to_bytes(path)):
        path = unquote_to_bytes(path)
    return os.fsdecode(path)


def _is_utf8(name: bytes) -> bool:
    return name.decode(errors="ignore").encode() == name
