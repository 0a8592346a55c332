from datetime import UTC, datetime

import pytest

from sources.dumps import PUBLIC, event, json_lines, outbox, toot

FOLLOWERS = "https://a.example/users/ann/followers"


def test_only_public_writing_is_kept(reading):
    found = reading(
        outbox(
            toot("public"),
            toot("unlisted", to=[FOLLOWERS], cc=[PUBLIC]),
            toot("followers", to=[FOLLOWERS]),
            toot("direct", to="https://b.example/users/bob"),
            toot("unaddressed", to=[]),
            {"type": "Announce", "to": [PUBLIC], "object": "https://b.example/1"},
        )
    )
    assert found["post_id"] == ["public", "unlisted"]
    assert found.dropped == {"private": 3, "boost": 1}


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<p>a</p><p>b<br>c</p>", "a\n\nb\nc"),
        ('<a href="x">@<span>bob</span></a> <a>#<span>tea</span></a>', "@bob #tea"),
        (
            "<a><span>https://</span><span>a.example/</span><span>x</span></a>",
            "https://a.example/x",
        ),
        ("<p>fish &amp; chips &lt;b&gt; \x08<p>unclosed", "fish & chips <b> \x08\n\nunclosed"),
        ("<blockquote>theirs</blockquote><p>mine</p>", "mine"),
    ],
)
def test_html_becomes_text(reading, content, text):
    assert reading(outbox(toot("1", content)))["text"] == [text]


def test_updates_deletes_and_replays_in_any_order(reading):
    events = [
        event("a", "the first and longer wording"),
        event("a", "second wording", "update", at=5),
        event("b"),
        event("b", operation="delete", at=5),
        event("b", "the same key of another user", did="did:plc:bob"),
        event("c", "first life"),
        event("c", operation="delete", at=1),
        event("c", "second life", at=2),
        event("a", "the first and longer wording"),
    ]
    for order in (events, events[::-1]):
        found = reading(json_lines(*order))
        assert sorted(found["text"]) == [
            "second life",
            "second wording",
            "the same key of another user",
        ]
        assert found.dropped == {"duplicate": 3, "deleted": 1, "delete_notice": 2}


def test_other_events(reading):
    like = event("a")
    like["commit"]["collection"] = "app.bsky.feed.like"
    about = {"did": "did:plc:bob", "time_us": 1}
    found = reading(
        json_lines(
            event("a"),
            like,
            event("b", did="did:plc:bob"),
            {**about, "kind": "identity", "identity": {}},
            {**about, "kind": "account", "account": {"active": False, "status": "deleted"}},
            {"seq": 7, "payload": {}},
        )
    )
    assert found["user_id"] == ["did:plc:ann"]
    assert found.dropped == {"not_a_post": 1, "notice": 2, "deleted_author": 1, "damaged": 1}


@pytest.mark.parametrize("claim", ["2099-01-01T00:00:00Z", "1999-01-01T00:00:00Z", "soon", None])
def test_a_false_time_gives_way_to_the_streams(reading, claim):
    found = reading(json_lines(event("a", createdAt=claim)))
    assert found["created_at"] == [datetime.fromtimestamp(1400000001, UTC)]
