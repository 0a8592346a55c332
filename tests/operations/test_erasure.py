"""Whoever deletes a post, closes an account or opts out is gone: at once, at night, for good."""

import json

import pandas as pd
import pyarrow.parquet as pq
import pytest

import traitscope
from sources.dumps import comment, csv_text, event, json_lines, read, save, submission, tweet_v1
from traitscope.pen.instrument import SHIPPED, WORDS

SECRET = "a made-up secret"
BOB = comment("b", "what a lovely day", "bob")
ANN = [comment("a1", "words that I wrote", "annabel"), comment("a2", "and more of mine", "annabel")]
UNSIGNED = {**ANN[0], "author": "[deleted]"}


def renamed(id, handle, user="11"):
    return tweet_v1(id, user=user) | {"user": {"id_str": user, "screen_name": handle}}


def as_csv(path, *records):
    return save(path, csv_text(list(records[0]), *(record.values() for record in records)))


def as_parquet(path, *records):
    pd.DataFrame(records).to_parquet(path)
    return path


def as_json(path, *records):
    return save(path, json_lines(*records))


def as_plain_table(path, *records):
    return as_csv(path, *({"id": r["id"], "user": r["author"], "text": r["body"]} for r in records))


EACH_LAYOUT = pytest.mark.parametrize("write", [as_json, as_csv, as_parquet, as_plain_table])


@EACH_LAYOUT
@pytest.mark.parametrize("author", ["[deleted]", "annabel", ""])
def test_a_deletion_takes_its_post_in_any_layout(write, author, tmp_path):
    deletion = {**ANN[0], "author": author, "body": "[deleted]"}
    found = read(write(tmp_path / "1", *ANN), write(tmp_path / "2", deletion))
    assert (found["post_id"], found.dropped) == (["a2"], {"deleted": 2})


@EACH_LAYOUT
def test_a_closed_account_takes_all_its_posts(write, tmp_path):
    found = read(write(tmp_path / "1", UNSIGNED), write(tmp_path / "2", *ANN, BOB))
    assert (found["user_id"], found.dropped) == (["bob"], {"deleted_author": 3})


def test_a_link_or_another_date_does_not_show_a_closed_account(tmp_path):
    link = submission("s", author="annabel")
    later = {**UNSIGNED, "created_utc": 1500000000}
    found = read(as_json(tmp_path / "1", link, {**link, "author": "[deleted]"}, *ANN, later))
    assert found["post_id"] == ["a2"]


def test_a_closed_account_spares_its_namesake_on_another_platform(tmp_path):
    closing = {"did": "7", "time_us": 1, "kind": "account", "account": {"status": "deleted"}}
    bluesky = as_json(tmp_path / "1", event("a", did="7"), closing)
    assert read(bluesky, as_json(tmp_path / "2", tweet_v1("1", user="7")))["platform"] == [
        "twitter"
    ]


def test_an_opt_out_follows_the_account_even_from_a_post_that_is_filtered_out(tmp_path):
    later = renamed("2", "NewName") | {"created_at": "Tue May 13 16:53:20 +0000 2020"}
    files = as_json(tmp_path / "1", renamed("1", "OldName"), renamed("3", "Other", "12"))
    listed = str(save(tmp_path / "list", "@newname\n"))
    found = read(files, as_json(tmp_path / "2", later), exclude_users=listed, until="2015")
    assert (found["user_id"], found.dropped) == (["12"], {"excluded_user": 2})


@pytest.mark.parametrize("pseudonymise", [False, True])
def test_an_opt_out_is_matched_by_a_retweet_or_an_identity_event(
    pseudonymise, tmp_path, monkeypatch
):
    monkeypatch.setenv("TRAITSCOPE_PSEUDONYM_KEY", SECRET)
    retweet = renamed("2", "NewName") | {"text": "RT @other: fine words"}
    identity = {
        "did": "did:plc:ann",
        "time_us": 1,
        "kind": "identity",
        "identity": {"handle": "ann.example"},
    }
    files = (
        as_json(tmp_path / "1", renamed("1", "OldName"), retweet),
        as_json(tmp_path / "2", event("a"), identity),
    )
    listed = str(save(tmp_path / "list", "@newname\n@ann.example\n"))
    found = read(
        *files, as_json(tmp_path / "3", BOB), exclude_users=listed, pseudonymise=pseudonymise
    )
    assert (found["platform"], found.dropped["excluded_user"]) == (["reddit"], 2)


class Folder:
    def __init__(self, path, pseudonymise):
        self.inbox, self.out, self.list = path / "inbox", path / "out", path / "opt-outs.txt"
        self.settings = {"input.pseudonymise": pseudonymise, "input.settle_seconds": 0}

    def night(self, name=None, *records, listed=None, file=None, **options):
        settings = dict(self.settings)
        if name:
            as_json(self.inbox / name, *records)
        if listed is not None:
            settings["input.exclude_users"] = save(file or self.list, listed)
        options |= {"incremental": True, "only": "pen", "settings": settings}
        return traitscope.score(self.inbox, self.out, **options)

    def everything(self):
        """All that is stored, as a reader of each file's kind would see it."""
        files = [file for file in self.out.rglob("*") if file.is_file()]
        # The instrument's own vocabulary has common first names, whatever the dump holds.
        shipped = (SHIPPED / WORDS).read_bytes()
        content = (
            pq.read_table(f).to_pandas().to_csv()
            if f.suffix == ".parquet"
            else f.read_text("latin-1")
            for f in files
            if f.read_bytes() != shipped
        )
        return "\n".join([*map(str, files), *content]).lower()


@pytest.fixture(params=[False, True], ids=["plain", "pseudonymised"])
def folder(request, spark, tmp_path, monkeypatch):
    monkeypatch.setenv("TRAITSCOPE_PSEUDONYM_KEY", SECRET)
    return Folder(tmp_path, request.param)


def test_a_closed_account_leaves_earlier_nights_and_stays_out(folder):
    folder.settings["output.text"] = True
    assert len(folder.night("1", *ANN, BOB).users) == 2
    assert folder.night("2", UNSIGNED).posts.text.tolist() == [BOB["body"]]
    results = folder.night("3", comment("a3", "one more of mine", "annabel"))
    assert (len(results.users), results.manifest["counts"]["dropped"]) == (1, {"deleted_author": 1})
    assert not any(word in folder.everything() for word in ("annabel", "of mine", "i wrote"))


def test_an_opt_out_is_remembered_until_it_is_taken_off_on_purpose(folder, tmp_path, capsys):
    folder.night("1", renamed("1", "OldName"), renamed("2", "NewName"), renamed("3", "Other", "12"))
    results = folder.night(listed="@NewName\nnobody\n")
    assert (len(results.posts), results.manifest["opt_outs"]) == (1, {"entries": 2, "matched": 1})
    assert "1 of 2 opt-outs matched" in capsys.readouterr().out

    # The flag is left off, and the account has yet another name.
    results = folder.night("2", renamed("4", "ThirdName"))
    assert (len(results.posts), results.manifest["counts"]["dropped"]) == (1, {"excluded_user": 1})
    assert not any(name in folder.everything() for name in ("oldname", "newname", "nobody"))
    assert (
        len(folder.night(listed="somebody\n", file=tmp_path / "another.txt", backfill=True).posts)
        == 1
    )
    # Taking a user off the list is not enough, as a list may hold only the night's new entries.
    assert len(folder.night("3", renamed("5", "NewName"), listed="nobody\n").posts) == 1
    assert len(folder.night(listed="nobody\n", backfill=True).posts) == 5


def test_pseudonymised_results_do_not_name_their_files(spark, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TRAITSCOPE_PSEUDONYM_KEY", SECRET)
    folder = Folder(tmp_path, True)
    save(folder.inbox / "annabel.jsonl", json_lines(*ANN) + "{damaged\n")
    save(folder.inbox / "README-carla.md", "Notes on the dumps.")
    save(folder.inbox / "doris.jsonl.part", "{")
    folder.night("bobby.jsonl", BOB)
    save(folder.inbox / "edgar.gz", b"\x1f\x8b broken")
    with pytest.raises(traitscope.TraitscopeError, match=r"edgar\.gz"):
        folder.night("bobby.jsonl", BOB, comment("b2", "and a lovely night", "bob"))
    names = ("annabel", "bobby", "carla", "doris", "edgar")
    assert [name for name in names if name in folder.everything()] == []
    assert "annabel.jsonl, line 3" in capsys.readouterr().out

    results = traitscope.Results(folder.out)
    assert len(results.posts) == 4 and results.manifest["incremental"]["new_dumps"] == 1
    # With the key, the dumps are still found.
    assert traitscope.explain(results, results.users.user_id[0]).scores[0].posts_read == 2

    folder.out = tmp_path / "once"
    traitscope.score(folder.inbox / "*.jsonl", folder.out, only="pen", settings=folder.settings)
    assert [name for name in names if name in folder.everything()] == []


def test_nights_keep_their_precision_or_record_the_mixture(spark, den, tmp_path, capsys):
    def night(number, precision):
        as_json(tmp_path / "inbox" / str(number), comment(str(number), author=f"user{number}"))
        settings = {"encoder.precision": precision, "input.settle_seconds": 0}
        options = {"model": den, "only": "den", "incremental": True, "settings": settings}
        traitscope.score(tmp_path / "inbox", tmp_path / "out", backfill=number == 4, **options)
        return json.loads((tmp_path / "out/manifest.json").read_text())["models"]["den"][
            "precisions"
        ]

    assert [night(1, "fp32"), night(2, "auto")] == [["fp32"], ["fp32"]]
    assert night(3, "bf16") == ["bf16", "fp32"]
    assert "has computed in bf16 and fp32" in " ".join(capsys.readouterr().out.split())
    assert night(4, "fp32") == ["fp32"]
