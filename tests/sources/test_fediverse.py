import pytest

from sources.dumps import outbox, save, toot

NUMBERED = "https://a.example/ap/users/115"
LINK = '<a href="https://b.example/@bob/1"><span>https://</span><span>b.example/@bob/1</span></a>'


@pytest.mark.parametrize("entry", ["@Ann@a.example", "https://a.example/@ann/", NUMBERED])
def test_an_account_with_a_numbered_address_can_opt_out(reading, tmp_path, entry):
    content = outbox(
        toot("1", actor=NUMBERED, url="https://a.example/@Ann/1"),
        toot("2", actor=f"{NUMBERED}6", url="https://a.example/@bob/2"),
        toot("3", actor=f"{NUMBERED}7", url={"type": "Link"}),
    )
    found = reading(content, exclude_users=str(save(tmp_path / "list", entry)))
    assert (found["post_id"], found.dropped) == (["2", "3"], {"excluded_user": 1})


@pytest.mark.parametrize(
    "content",
    [
        f'<p class="quote-inline">RE: {LINK}</p><p>So true</p>',
        f'<p>So true<span class="quote-inline"><br/><br/>RE: {LINK}</span></p>',
        f'<p>So true<span class="quote-inline"><br/>QT: {LINK}</span>'
        f'<span class="reference-link-inline"> {LINK}</span></p>',
        f"<p><span>So true<br><br>RE: </span>{LINK}</p>",
        f"<p>RE: {LINK}</p><p>So true</p>",
    ],
)
def test_the_link_to_a_quoted_post_is_not_the_users_writing(reading, content):
    assert reading(outbox(toot("1", content)))["text"] == ["So true"]


def test_a_users_own_re_stays_and_a_bare_quote_is_counted(reading):
    own = toot("1", f"<p>RE: cats/dogs</p><p>RE: {LINK} is wrong</p>")
    found = reading(outbox(own, toot("2", f'<p class="quote-inline">RE: {LINK}</p>')))
    assert found["text"] == ["RE: cats/dogs\n\nRE: https://b.example/@bob/1 is wrong"]
    assert found.dropped == {"empty": 1}
