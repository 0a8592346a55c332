"""The tables that the stages hand to each other."""

from dataclasses import dataclass

import pyarrow as pa

USER_KEY = ["platform", "user_id"]
POST_KEY = ["platform", "kind", "post_id"]

POSTS = pa.schema(
    [
        ("platform", pa.string()),
        ("kind", pa.string()),
        ("post_id", pa.string()),
        ("user_id", pa.string()),
        ("created_at", pa.timestamp("us", tz="UTC")),
        ("community", pa.string()),
        ("is_english", pa.bool_()),
        ("n_words", pa.int32()),
        ("text", pa.string()),
    ]
)

# What one dump says of a post: a version of it or, with no `length`, its deletion. `user_name` and
# `handle` are as a list of opt-outs would give them.
CLAIM_FIELDS = [
    ("source", pa.string()),
    ("version", pa.int64()),
    ("length", pa.int32()),
    ("user_name", pa.string()),
    ("handle", pa.string()),
]
# Dumps that are kept apart. A deletion and a post that turned out empty have no text.
ARRIVALS = pa.schema([*POSTS, *CLAIM_FIELDS])


@dataclass(frozen=True)
class Counts:
    """What became of the input. The unit is a post, or a record that holds none."""

    read: int
    kept: int
    dropped: dict[str, int]
