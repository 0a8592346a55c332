"""Which column of a table holds what."""

import re
from collections.abc import Sequence
from functools import lru_cache

from traitscope.settings.input import InputSettings

# For each role, its usual names. The first that a table has is taken.
_NAMES = {
    "user_id": (
        *("user_id", "author_id", "authid", "user_id_str", "author", "username", "screen_name"),
        *("user_screen_name", "user", "author_name", "handle", "account_id", "uid"),
        "participant_id",
    ),
    "text": (
        *("full_text", "text", "body", "tweet", "tweet_text", "post_text", "comment_text"),
        *("content", "raw_content", "message", "post", "comment", "essay"),
    ),
    "post_id": ("post_id", "tweet_id", "comment_id", "status_id", "message_id", "id_str", "id"),
    "created_at": (
        *("created_at", "created_utc", "timestamp", "datetime", "created", "posted_at"),
        *("published_at", "published", "created_time", "date", "time"),
    ),
    "community": ("community", "subreddit", "forum", "channel"),
    "platform": ("platform",),
    "kind": ("kind",),
}


@lru_cache(4096)
def normal(name: str) -> str:
    """`User ID`, `userId` and `user_id` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def named_columns(settings: InputSettings) -> list[str]:
    """By `--column` and `--label`."""
    return [name for name in (*settings.mapped_columns.values(), *settings.labels) if name]


def find_column(header: Sequence[str], *names: str) -> int | None:
    present = [normal(name) for name in header]
    return next((present.index(name) for name in map(normal, names) if name in present), None)


def find_roles(header: Sequence[str], settings: InputSettings) -> dict[str, int]:
    """The column of each role that the table has. `--column post_id=` says that it has none."""
    mapped = settings.mapped_columns
    roles = {role: find_column(header, name) for role, name in mapped.items() if name}
    free = ["" if index in roles.values() else name for index, name in enumerate(header)]
    for role, names in _NAMES.items():
        if roles.get(role) is None and mapped.get(role) != "":
            roles[role] = find_column(free, *names)
    return {role: index for role, index in roles.items() if index is not None}
