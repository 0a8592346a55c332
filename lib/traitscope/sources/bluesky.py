"""A capture of Bluesky's Jetstream."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from traitscope.sources.dates import timestamp
from traitscope.sources.records import (
    FINAL,
    Alias,
    ClosedAccount,
    Damaged,
    Format,
    Item,
    Post,
    Refused,
    deletion,
)

_POSTS = "app.bsky.feed.post"
_DAY = 86_400_000_000


class _Record(msgspec.Struct):
    text: Any = None
    createdAt: Any = None


class _Commit(msgspec.Struct):
    operation: str
    collection: str
    rkey: str
    record: _Record | None = None


class _Account(msgspec.Struct):
    status: str | None = None


class _Identity(msgspec.Struct):
    handle: str | None = None


class Event(msgspec.Struct):
    did: str
    time_us: Annotated[int, msgspec.Meta(ge=0, lt=FINAL)]
    kind: str
    commit: _Commit | None = None
    account: _Account | None = None
    identity: _Identity | None = None


class Bluesky(Format):
    name = platform = "bluesky"
    shape = Event

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return record.keys() >= {"did", "time_us", "kind"}

    def read(self, record: Event) -> Iterable[Item]:
        commit = record.commit
        if record.account and record.account.status == "deleted":
            return ("notice", ClosedAccount("bluesky", record.did))
        if record.identity:
            return ("notice", Alias("bluesky", record.did, record.identity.handle))
        if record.kind in ("identity", "account", "sync"):
            return ("notice",)
        if not commit:
            raise Damaged("not a known Jetstream event")
        if commit.collection != _POSTS:
            return ("not_a_post",)
        # A record key is unique only within one account.
        uri = f"at://{record.did}/{_POSTS}/{commit.rkey}"
        if commit.operation == "delete":
            return ("delete_notice", deletion("bluesky", "post", uri, record.time_us))
        if not commit.record or not isinstance(text := commit.record.text, str):
            raise Damaged("a post has no text")
        created_at = _created_at(commit.record.createdAt, record.time_us, commit.operation)
        return (Post("bluesky", "post", uri, record.did, created_at, text, version=record.time_us),)


def _created_at(claimed: Any, seen: int, operation: str) -> int:
    """The client's time if it is believable, else the time that the stream saw the event."""
    try:
        moment = timestamp(claimed) if isinstance(claimed, str) else None
    except (Damaged, Refused):
        return seen
    earliest = seen - (30 if operation == "create" else 3650) * _DAY
    return moment if moment and earliest <= moment <= seen + _DAY else seen
