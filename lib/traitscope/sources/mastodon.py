"""`outbox.json` of a Mastodon export."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from traitscope.sources.dates import timestamp
from traitscope.sources.markup import from_html
from traitscope.sources.profiles import fediverse_handle
from traitscope.sources.records import Damaged, Format, Item, Post, deletion

_PUBLIC = frozenset(("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"))
_NUMBERED_ACCOUNT = re.compile(r"ap/users/\d+/?")


class _Addressed(msgspec.Struct):
    id: str | None = None
    published: str | None = None
    to: list[str] | str | None = None
    cc: list[str] | str | None = None

    def audience(self) -> list[str]:
        fields = (self.to or [], self.cc or [])
        return [name for field in fields for name in ([field] if isinstance(field, str) else field)]


class _Note(_Addressed):
    content: str | None = None
    attributedTo: str | None = None
    url: Any = None


class Activity(_Addressed):
    type: str = ""
    actor: str | None = None
    object: _Note | str | None = None


class Mastodon(Format):
    name = platform = "mastodon"
    shape = Activity

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return "object" in record and record.get("type") in ("Create", "Announce", "Delete")

    def read(self, record: Activity) -> Iterable[Item]:
        note = record.object
        if record.type == "Announce":
            return ("boost",)
        if record.type == "Delete" and note:
            post_id = note if isinstance(note, str) else note.id
            return ("delete_notice", deletion("mastodon", "post", post_id or ""))
        if record.type and record.type != "Create":
            return ("not_a_post",)
        if not isinstance(note, _Note) or not (post_id := note.id or record.id):
            raise Damaged("not an activity with a post")
        if _PUBLIC.isdisjoint(note.audience() or record.audience()):
            return ("private",)
        if not (author := record.actor or note.attributedTo):
            return ("no_author",)
        created_at = timestamp(note.published or record.published)
        text = from_html(note.content or "")
        handle = _handle(author, note.url)
        return (Post("mastodon", "post", post_id, author, created_at, text, None, handle),)


def _handle(actor: str, page: Any) -> str | None:
    """`name@server`. Where an account's address has a number, its posts' pages have the name."""
    server, path = _server_and_path(actor)
    if not _NUMBERED_ACCOUNT.fullmatch(path):
        return f"{path.rstrip('/').rpartition('/')[2].lstrip('@')}@{server}"
    if not isinstance(page, str):
        return None
    return fediverse_handle(server, f"/{_server_and_path(page)[1]}")


def _server_and_path(address: str) -> tuple[str, str]:
    server, _, path = address.partition("://")[2].partition("/")
    return server, path
