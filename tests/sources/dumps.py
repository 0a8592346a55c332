"""Made-up records of each format, and a way to read them with no JVM."""

import csv
import io
import json
import tempfile
from collections import defaultdict
from dataclasses import dataclass

import pyarrow.parquet as pq

from traitscope.settings.input import InputSettings
from traitscope.sources.audit import notes_on
from traitscope.sources.plan import plan_reading
from traitscope.sources.reading import read_posts
from traitscope.sources.tasks import Tasks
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
    notes: list[str]

    def __getitem__(self, column):
        return [post[column] for post in self.posts]


def read(*paths, tasks=None, **settings):
    """What ingest makes of the files, in this process. Posts come in the input's order."""
    plan = plan_reading(list(map(str, paths)), InputSettings(**settings))
    with tempfile.TemporaryDirectory() as folder:
        reading = read_posts(plan, Location.of(folder) / "work", tasks or Tasks())
        posts, labels = _rows(reading.files), defaultdict(dict)
        for claim in _rows(reading.label_files):
            labels[claim["user_id"]][claim["name"]] = claim["value"]
    audit, formats = reading.audit, [source.format.name for source in plan.sources]
    assert audit.counts.kept == len(posts)
    dropped, notes = audit.counts.dropped, notes_on(audit.inputs)
    return Reading(posts, labels, dropped, audit.damaged, formats, list(plan.skipped), notes)


def _rows(files):
    return [row for file in files for row in pq.read_table(file.address).to_pylist()]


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
