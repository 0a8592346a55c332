"""Made-up records of each format, and a way to read them with no JVM."""

import csv
import io
import json
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass

import pyarrow.parquet as pq

from traitscope.settings.input import InputSettings
from traitscope.sources.audit import damaged_lines
from traitscope.sources.cleaning import Finishing
from traitscope.sources.duplicates import keys_by_bucket, verdicts
from traitscope.sources.parsing import Parsing, Piece
from traitscope.sources.plan import plan_reading
from traitscope.sources.staging import Staging
from traitscope.store.location import Location

PUBLIC = "https://www.w3.org/ns/activitystreams#Public"


@dataclass
class Reading:
    posts: list[dict]
    labels: dict[str, dict[str, float]]
    dropped: dict[str, int]
    damaged: list[dict]
    formats: list[str]
    skipped: list[str]

    def __getitem__(self, column):
        return [post[column] for post in self.posts]


def read(*paths, **settings):
    """The steps that Spark's tasks take, one after another. Posts come in the input's order."""
    plan = plan_reading(list(map(str, paths)), InputSettings(**settings))
    with tempfile.TemporaryDirectory() as folder:
        work = Location.of(folder)
        staging, tallies, damaged = Staging(work / "staged"), [], []
        for index, source in enumerate(plan.sources):
            pieces = [Piece(source, index, *each) for each in enumerate(source.container.spans())]
            found = [Parsing(p, staging, plan.filters, plan.pseudonyms).run() for p in pieces]
            damaged += damaged_lines(source, found, plan.settings)
            tallies += found
        chunks = [chunk for tally in tallies for chunk in tally.chunks]
        keys = [k for each in enumerate(chunks) for _, k in keys_by_bucket(staging, *each, 1)]
        by_place = defaultdict(list, {place: [rows] for place, rows in verdicts(keys, None)})
        formats = [source.format for source in plan.sources]
        closed = frozenset(user for tally in tallies for user in tally.closed_accounts)
        finishing = Finishing(
            staging, formats, plan.pseudonyms, closed, work / "posts", 10**6, None
        )
        counts = [finishing.finish(chunk, by_place[place]) for place, chunk in enumerate(chunks)]
        dropped = sum((*counts, *(tally.dropped for tally in tallies)), Counter())
        posts, labels = _rows(work / "posts"), defaultdict(dict)
        assert dropped.pop("kept", 0) == len(posts)
        for claim in _rows(staging.labels):
            labels[claim["user_id"]][claim["name"]] = claim["value"]
    return Reading(
        posts, labels, dict(dropped), damaged, [f.name for f in formats], list(plan.skipped)
    )


def _rows(folder):
    return pq.read_table(folder.address).to_pylist() if folder.exists() else []


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def csv_text(*rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def comment(id, body="fine words", author="ann", **fields):
    base = {"id": id, "author": author, "body": body, "subreddit": "tea"}
    return {**base, "created_utc": 1400000000, **fields}


def submission(id, title="A title", selftext="", **fields):
    base = {"id": id, "author": "ann", "title": title, "selftext": selftext, "subreddit": "tea"}
    return {**base, "created_utc": 1400000000, **fields}


def tweet_v1(id, text="fine words", user="11", **fields):
    base = {"id": float(id), "id_str": id, "text": text}
    author = {"id_str": user, "screen_name": f"Name{user}"}
    return {**base, "user": author, "created_at": "Tue May 13 16:53:20 +0000 2014", **fields}


def tweet_v2(id, text="fine words", user="11", **fields):
    base = {"id": id, "text": text, "author_id": user}
    return {**base, "created_at": "2014-05-13T16:53:20.000Z", **fields}


def script(name, entries, part=0):
    return f"window.YTD.{name}.part{part} = {json.dumps(entries, indent=2)}"


def toot(id, content="<p>fine words</p>", actor="https://a.example/users/ann", **fields):
    note = {"id": id, "type": "Note", "content": content, "published": "2014-05-13T16:53:20Z"}
    return {"type": "Create", "actor": actor, "object": {**note, "to": [PUBLIC], **fields}}


def outbox(*activities):
    context = {"@context": "https://www.w3.org/ns/activitystreams", "type": "OrderedCollection"}
    return json.dumps({**context, "orderedItems": activities})


def event(rkey, text="fine words", operation="create", at=0, did="did:plc:ann", **record):
    commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": rkey}
    if operation != "delete":
        commit["record"] = {"text": text, "createdAt": "2014-05-13T16:53:20Z", **record}
    return {"did": did, "time_us": 1400000001_000000 + at, "kind": "commit", "commit": commit}
