"""Any list of posts, written in any format, comes back the same."""

import bz2
import gzip
import html
import io
import json
import lzma
import re
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from sources import dumps

COLUMNS = ("post_id", "user_id", "created_at", "text")
TWITTER_TIME = "%a %b %d %H:%M:%S +0000 %Y"

awkward = st.sampled_from([*"\"',;|\t\n\\<>&*_{}[] \u2028😀", "&amp;", "null", "\r\n", "user_id"])
letters = st.characters(exclude_categories=["Cs", "Cc"])
texts = st.lists(awkward | letters, min_size=1).map("".join).map(str.strip).filter(bool)
moments = st.integers(1_140_000_000, 1_900_000_000).map(lambda s: datetime.fromtimestamp(s, UTC))
digits = st.text("0123456789", min_size=1, max_size=19)
post_lists = st.lists(
    st.tuples(digits, digits, moments, texts), min_size=1, max_size=6, unique_by=lambda p: p[0]
)


def objects(posts):
    return [dict(zip(COLUMNS, (i, u, t.isoformat(), x), strict=True)) for i, u, t, x in posts]


def parquet(posts):
    table = pa.table(list(map(list, zip(*posts, strict=True))), COLUMNS)
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


def markdown(text):
    return html.escape(re.sub(r"([*_~`>#^\[\]()|+!\\-])", r"\\\1", text), quote=False)


def bluesky(id, user, time, text):
    event = dumps.event(id, text, did=user, createdAt=time.isoformat())
    return {**event, "time_us": int(time.timestamp()) * 10**6}


def lines(record):
    return lambda posts: dumps.json_lines(*(record(*post) for post in posts))


WRITERS = {
    "csv": lambda posts: dumps.csv_text(COLUMNS, *posts),
    "semicolons": lambda posts: dumps.csv_text(COLUMNS, *posts, delimiter=";"),
    "tsv": lambda posts: dumps.csv_text(COLUMNS, *posts, delimiter="\t"),
    "json lines": lambda posts: dumps.json_lines(*objects(posts)),
    "json array": lambda posts: json.dumps(objects(posts), ensure_ascii=False),
    "parquet": parquet,
    "reddit": lines(lambda i, u, t, x: dumps.comment(i, markdown(x), u, created_utc=t.timestamp())),
    "pandora": lambda posts: dumps.csv_text(
        ("id", "author", "created_utc", "body"),
        *((i, u, t.timestamp(), markdown(x)) for i, u, t, x in posts),
    ),
    "twitter v1": lines(
        lambda i, u, t, x: dumps.tweet_v1(i, html.escape(x), u, created_at=f"{t:{TWITTER_TIME}}")
    ),
    "twitter v2": lambda posts: dumps.json_lines(
        {"data": [dumps.tweet_v2(i, html.escape(x), u, created_at=str(t)) for i, u, t, x in posts]}
    ),
    "sentiment140": lambda posts: dumps.csv_text(
        *(
            (0, i, f"{t:{TWITTER_TIME}}".replace("+0000", "UTC"), "NO_QUERY", u, html.escape(x))
            for i, u, t, x in posts
        )
    ).encode("utf-8-sig"),
    "mastodon": lambda posts: dumps.outbox(
        *(
            dumps.toot(i, html.escape(x).replace("\r", "&#13;"), u, published=t.isoformat())
            for i, u, t, x in posts
        )
    ),
    "bluesky": lines(bluesky),
}
compressors = st.sampled_from(
    [bytes, gzip.compress, bz2.compress, lzma.compress, zstandard.compress]
)


def read_back(content, compress=bytes):
    with tempfile.TemporaryDirectory() as folder:
        stored = compress(content.encode() if isinstance(content, str) else content)
        found = dumps.read(dumps.save(Path(folder) / "dump", stored))
    assert found.dropped == {}
    return found


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=25)
@given(posts=post_lists, compress=compressors)
def test_formats_with_ids(format, posts, compress):
    found = read_back(WRITERS[format](posts), bytes if format == "parquet" else compress)
    ids = [post_id.rpartition("/")[2] for post_id in found["post_id"]]
    assert list(zip(ids, *(found[name] for name in COLUMNS[1:]), strict=True)) == posts


@given(users=st.lists(st.lists(texts.filter(lambda t: "|" not in t), min_size=1), min_size=1))
def test_kaggle(users):
    rows = [("INTP", f"'{'|||'.join(posts)}'") for posts in users]
    found = read_back(dumps.csv_text(("type", "posts"), *rows))
    expected = [(str(number), text) for number, posts in enumerate(users) for text in posts]
    assert list(zip(found["user_id"], found["text"], strict=True)) == expected


@pytest.mark.parametrize("column", ["STATUS", "TEXT"])
@given(posts=post_lists)
def test_mypersonality_and_essays(column, posts):
    rows = [(user, text, "y") for _, user, _, text in posts]
    found = read_back("\ufeff" + dumps.csv_text(("#AUTHID", column, "cEXT"), *rows))
    assert list(zip(found["user_id"], found["text"], strict=True)) == [row[:2] for row in rows]
