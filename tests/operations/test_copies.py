"""Copies of a post get the same fate whether they lie in one run's dumps or are judged apart."""

import json
from collections import Counter

import pyarrow.parquet as pq
from pyspark.sql import functions as F

from operations.nights import deliver
from sources.dumps import comment, event, json_lines, read, save
from traitscope.settings.input import InputSettings
from traitscope.sources.inbox import Inbox
from traitscope.spark.claims import KEPT, claims_of, judge, recount
from traitscope.spark.ingest import ingest
from traitscope.spark.tables import FILE
from traitscope.store.location import Location

# A post's id says what its second copy is.
SECOND_COPIES = {
    "same": {},
    "longer": {"body": "fine words, and more"},
    "edited": {"body": "less", "edited": 1500000000, "created_utc": 1400000009},
    "redated": {"created_utc": 1400000009},
    "undated": {"created_utc": None},
    "anothers": {"author": "bob"},
    "removed": {"body": "[removed]"},
    "blank": {"body": " "},
}
CLOSING = {"did": "did:plc:ann", "time_us": 1, "kind": "account", "account": {"status": "deleted"}}


def test_each_kind_of_copy_has_one_fate(spark, tmp_path):
    dumps = {
        "1": json_lines(*map(comment, SECOND_COPIES)),
        "2": json_lines(*(comment(id, **fields) for id, fields in SECOND_COPIES.items())),
        "3": "id,user_id,text\nlength,ann,one\nequal,ann,one\n",
        "4": "id,user_id,text\nlength,ann,another\nequal,ann,one\n",
        "5": json_lines(event("closed")),
        "6": json_lines(event("closed")),
        "7": json_lines(CLOSING),
    }
    for name, content in dumps.items():
        save(tmp_path / "inbox" / name, content)
    inbox = Inbox.at([str(tmp_path / "inbox")], InputSettings(settle_seconds=0))
    closing = {str(tmp_path / "inbox" / "7")}
    earlier, apart = (
        ingest(spark, inbox.plan(paths), Location.of(tmp_path / f"night-{night}"))
        for night, paths in enumerate([closing, inbox.stamps.keys() - closing])
    )
    stored = claims_of(earlier.posts).withColumn(FILE, F.lit("a file"))
    claims = judge(stored, claims_of(apart.posts), (), ())
    (counts, conflicts), together = recount(claims, apart.counts), read(tmp_path / "inbox")

    expected = {"duplicate": 6, "id_conflict": 4, "deleted": 2, "deleted_author": 1}
    assert (counts.dropped, conflicts) == (expected, 4)
    assert together.dropped == expected | {"notice": 1}
    rows = claims.toPandas()
    kept = rows[rows.fate == KEPT]
    assert Counter(zip(kept.post_id, kept.user_id, kept.length, strict=True)) == Counter(
        (post["post_id"], post["user_id"], len(post["text"])) for post in together.posts
    )
    assert rows[(rows.platform == "bluesky") & rows.has_text].is_gone.tolist() == [True, True]


def test_claims_stored_without_marks_still_count(traitscope, tmp_path, capsys):
    command = ["score", tmp_path / "inbox", "--incremental", "--only", "pen"]
    deliver(tmp_path / "inbox" / "1", [comment("a"), comment("b")])
    first = traitscope(*command, out=tmp_path / "out")
    for file in (first.folder / "state" / "claims").glob("*.parquet"):
        pq.write_table(pq.read_table(file).drop_columns("mark"), file)
    manifest = first.manifest
    del manifest["incremental"]["id_conflicts"]
    (first.folder / "manifest.json").write_text(json.dumps(manifest))

    deliver(tmp_path / "inbox" / "2", [comment("a"), comment("c")])
    deliver(tmp_path / "inbox" / "3", [comment("c", created_utc=1400000009)])
    second = traitscope(*command, out=tmp_path / "out")

    assert second.manifest["counts"]["dropped"] == {"duplicate": 1, "id_conflict": 1}
    assert sorted(second.table("posts").post_id) == ["a", "b", "c"]
    assert second.table("state/claims").mark.isna().value_counts().to_dict() == {False: 3, True: 2}
    assert "--column post_id=" in capsys.readouterr().out
