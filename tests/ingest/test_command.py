import json
from dataclasses import replace
from unittest.mock import Mock

import psutil
import pyarrow.parquet as pq
import pytest
import zstandard

from sources.dumps import comment, csv_text, json_lines, save, tweet_v1
from traitscope.settings.input import InputSettings
from traitscope.sources import reading
from traitscope.sources.plan import plan_reading
from traitscope.sources.shares import Decompressing, shared_out
from traitscope.sources.tasks import Threads
from traitscope.spark.tables import Table
from traitscope.spark.tasks import SparkTasks
from traitscope.store.location import Location
from traitscope.store.schema import POST_KEY, POSTS


def ordered(result, table="posts", key=POST_KEY):
    return result.table(table).sort_values(key).reset_index(drop=True)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dumps [2024]")
    comments = comment("1", author="11"), comment("1", author="11"), comment("2", "buenos dias")
    save(folder / "reddit", json_lines(*comments) + "secret words\n")
    save(folder / "twitter", json_lines(tweet_v1("1")))
    labels = "reddit,11,INTJ,1\nreddit,11,INTP,1\ntwitter,11,,0.5\nreddit,silent,ENFP,2\n"
    save(folder / "labels", "platform,user_id,mbti,grit.score\n" + labels)
    save(folder / "README", "Collected in May.\n")
    return folder


@pytest.fixture(scope="module")
def ingested(traitscope, mixed):
    return traitscope("ingest", mixed, out=mixed / "out")


def test_formats_mix_and_platforms_keep_users_apart(ingested):
    assert pq.read_table(ingested.folder / "posts").schema == POSTS
    assert ordered(ingested)[["platform", "user_id", "is_english", "n_words"]].values.tolist() == [
        ["reddit", "11", True, 2],
        ["reddit", "ann", False, 2],
        ["twitter", "11", True, 2],
    ]


def test_the_manifest_accounts_for_everything_and_quotes_nothing(ingested, mixed):
    manifest = ingested.manifest
    assert manifest["counts"] == {"read": 5, "kept": 3, "dropped": {"damaged": 1, "duplicate": 1}}
    assert [each["format"] for each in manifest["inputs"]] == ["labels", "reddit", "twitter"]
    assert [(d["file"], d["line"]) for d in manifest["damaged"]] == [(str(mixed / "reddit"), 4)]
    assert manifest["skipped"] == [str(mixed / "README")]
    assert "README" in " ".join(manifest["notes"])
    assert "secret" not in json.dumps(manifest)


def test_labels_are_for_users_with_posts_and_null_where_they_disagree(ingested):
    labels = ordered(ingested, "labels", "platform").fillna(-1)
    assert list(labels)[2:] == ["mbti_e", "mbti_n", "mbti_t", "mbti_j", "grit.score"]
    assert labels.values.tolist() == [
        ["reddit", "11", 0, 1, 1, -1, 1],
        ["twitter", "11", -1, -1, -1, -1, 0.5],
    ]
    assert "disagree" in " ".join(ingested.manifest["notes"])


def test_the_output_is_an_input(traitscope, ingested):
    again = traitscope("ingest", ingested.folder)
    assert ordered(again).equals(ordered(ingested))
    assert ordered(again, "labels", "platform").equals(ordered(ingested, "labels", "platform"))
    assert ordered(traitscope("ingest", ingested.folder / "posts")).equals(ordered(ingested))


def test_an_output_within_the_input_is_not_read(traitscope, ingested, mixed):
    assert traitscope("ingest", mixed).manifest["counts"] == ingested.manifest["counts"]


def test_pseudonyms_leave_no_id_or_key_behind(traitscope, tmp_path, monkeypatch):
    monkeypatch.setenv("TRAITSCOPE_PSEUDONYM_KEY", "a key of my own")
    dump = save(tmp_path / "a", "user_id,post_id,text,mbti\nannabel,p4711,hi,INTJ\n")
    result = traitscope("ingest", dump, "--pseudonymise")
    assert result.table("labels").user_id.tolist() == result.table("posts").user_id.tolist()
    stored = b"".join(file.read_bytes() for file in result.folder.rglob("*") if file.is_file())
    assert not any(secret in stored for secret in (b"annabel", b"p4711", b"a key of my own"))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "is empty"),
        ("user_id,text\n", "holds no posts"),
        ("user_id,mbti\nann,INTJ\n", "no column of text"),
        (json_lines(comment("a", author="[deleted]")), "1 deleted_author"),
        ("user_id,text\n1.2E+18,hi\n", "export ids as text"),
        (("user_id,text\n" + "ann,hello\n" * 50_000 + "ann,café\n").encode("cp1252"), "--encoding"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(refusal, tmp_path, content, said):
    assert said in refusal("ingest", save(tmp_path / "dump", content))


def read(spark, path, work, **settings):
    plan = plan_reading([str(path)], InputSettings(**settings))
    found = reading.read_posts(plan, Location.of(work), SparkTasks(spark.sparkContext))
    return plan, Table(spark, found.files, POSTS).rows, found.audit


@pytest.mark.parametrize("text", ["two\nlines", "x,y,z\n" * 40], ids=["sound cuts", "wrong cuts"])
def test_splitting_a_file_changes_nothing(spark, tmp_path, monkeypatch, text):
    rows = [(n % 150, "ann", f"{text}{n:03}") for n in range(300)]
    dump = save(tmp_path / "dump", csv_text(("id", "user_id", "text"), *rows, ("broken",)))
    monkeypatch.setattr(reading, "_KEYS_PER_BUCKET", 120)
    split_mb = dump.stat().st_size / 2**23
    settings = {"split_mb": split_mb, "columns": ["post_id=id"]}
    plan, posts, audit = read(spark, dump, tmp_path / "work [1]", **settings)
    assert len(plan.sources[0].container.spans()) > 4
    assert sorted(row.text for row in posts.collect()) == [row[2] for row in rows[:150]]
    assert audit.counts.dropped == {"damaged": 1, "duplicate": 150}
    assert [entry["line"] for entry in audit.damaged] == [dump.read_bytes().count(b"\n")]


@pytest.mark.parametrize(
    ("files", "window_log", "free_gib", "tasks", "windows"),
    [
        ("abc", 31, 2, 1, 1),
        ("abc", 31, 16, 3, 3),
        ("a", 31, 4, 2, 1),
        ("a", 31, 16, 2, 1),
        ("abc", 21, 2, 3, 3),
    ],
)
def test_large_windows_wait_for_memory(
    tmp_path, monkeypatch, files, window_log, free_gib, tasks, windows
):
    how = zstandard.ZstdCompressionParameters(window_log=window_log)
    for name in files:
        packer = zstandard.ZstdCompressor(compression_params=how).compressobj()
        content = packer.compress(json_lines(comment(name)).encode())
        save(
            tmp_path / name,
            content + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) + packer.flush(),
        )
    found = plan_reading([str(tmp_path)], InputSettings()).sources
    sources = [replace(source, file=replace(source.file, size=2**33)) for source in found]
    spans = {index: source.file.spans(32, "utf-8") for index, source in enumerate(sources)}
    monkeypatch.setattr(psutil, "virtual_memory", lambda: Mock(available=free_gib * 2**30))
    hands = shared_out(sources, spans, Threads(2), Location.of(tmp_path))
    assert len(hands) == tasks
    assert sum(any(isinstance(share, Decompressing) for share in own) for own in hands) == windows


def test_later_stages_get_work_for_every_core(spark, tmp_path):
    dump = save(tmp_path / "dump", json_lines(*(comment(str(n)) for n in range(1000))))
    assert read(spark, dump, tmp_path / "work")[1].rdd.glom().map(len).collect() == [500, 500]
