import pytest

from sources.dumps import csv_text, save
from traitscope.errors import TraitscopeError
from traitscope.sources.user_lists import read_entries, read_names


@pytest.fixture
def entries(tmp_path):
    return lambda text: read_entries(str(save(tmp_path / "list", text)))


def test_a_plain_list_has_the_spellings_that_nightly_folders_keep_a_digest_of(tmp_path):
    text = (
        '\ufeffu/Ann \r\n\r\n@Bob\n"22"\nuser\nJo Doe\nauth0|7\ncy#12\ndid:plc:x\n@di@a.example\n'
    )
    assert read_names(str(save(tmp_path / "list", text))) == {
        *("u/ann", "ann", "@bob", "bob", "22", "user", "jo doe", "auth0|7", "cy#12", "did:plc:x"),
        *("@di@a.example", "di@a.example"),
    }


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("https://www.reddit.com/user/Ann_1/", "ann_1"),
        ("old.reddit.com/u/ann/comments/?sort=new", "ann"),
        ("/user/ann/", "ann"),
        ("https://twitter.com/Ann?lang=en", "ann"),
        ("<https://x.com/@ann/>", "ann"),
        ("https://mobile.twitter.com/ann/status/5", "ann"),
        ("http://twitter.com/#!/ann", "ann"),
        ("https://x.com/i/user/11", "11"),
        ("https://twitter.com/intent/user?user_id=11", "11"),
        ("https://a.example/@Ann/", "ann@a.example"),
        ("a.example/@ann/1234#top", "ann@a.example"),
        ("https://b.example/deck/@ann@a.example", "ann@a.example"),
        ("https://a.example/users/ann", "ann@a.example"),
        ("http://a.example/users/ann/?x=1", "https://a.example/users/ann"),
        ("https://a.example/ap/users/115/", "https://a.example/ap/users/115"),
        ("acct:ann@a.example", "ann@a.example"),
        ("https://bsky.app/profile/did:plc:ann/post/3k", "did:plc:ann"),
        ("https://bsky.app/profile/ann.bsky.social?ref=1", "ann.bsky.social"),
        ("at://did:plc:ann", "did:plc:ann"),
        ("\u202a@ann\u202c", "ann"),
    ],
)
def test_the_address_of_a_profile_names_its_user(entries, address, name):
    [entry] = entries(address)
    assert name in entry


@pytest.mark.parametrize(
    "text",
    [
        "# Asked by mail, in May\nann  # twice, in fact\n  #gone\n3\t# by id\nann\n",
        "User name\nann\n3\n",
        "ann,\n3,\n,\n",
        "ann,2024-01-05\n3;asked by mail\n",
        "user_id,ticket\nann,1\n# later\n3,2\n",
        "Opt-outs, May\n\nticket;Author;note\n#1;ann;bob\n#2;3;\n",
        'note\thandle\n"one\nbob"\tann # twice\nx\t3.0\n',
        "id,user_id,name\n1,ann,Bob\n2,3,Cy\n",
        "name|when\nann|May\n3|June\n",
    ],
)
def test_only_users_count_among_comments_headers_and_other_columns(entries, text):
    assert entries(text) == [{"ann"}, {"3"}]


@pytest.mark.parametrize("header", ["user_id,screen_name,ticket", "id,username,name"])
def test_an_id_and_a_handle_name_one_user(entries, header):
    assert entries(f"{header}\n11,Ann,1\n,bob,2\n") == [{"11", "ann"}, {"bob"}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3,1\n4,2\n", "line 1 has several cells"),
        ("cy\ndi\nann, bob\n", "line 3 has several cells"),
        ("id,handle\n1,ann\n2,bob\n", "may number the rows"),
        ("user_id,author_id\n1,ann\n", "user_id and author_id could each"),
        ("ticket,user\n1,ann\n2,\n", "line 3 names no user"),
        ("note,user\nby mail, twice,ann\n", "line 2 has more cells"),
        ('user,note\nann,"by mail\nbob,x\n', "line 2 has a stray quotation mark"),
        ("ann\n1.23E+18\n", "line 2 an id was rounded"),
        ("https://www.reddit.com/r/ann/comments/1", "line 1 names no user"),
    ],
)
def test_an_unclear_list_is_refused_without_naming_anybody(entries, text, cause):
    with pytest.raises(TraitscopeError, match=cause) as caught:
        entries(text)
    assert "ann" not in str(caught.value).partition("unclear")[2]


def test_the_number_of_a_ticket_opts_nobody_out(reading, tmp_path):
    listed = save(tmp_path / "list.csv", "user_id,ticket\n3,1\n")
    posts = csv_text(("user_id", "text"), *((user, "fine words") for user in "123"))
    assert reading(posts, exclude_users=str(listed))["user_id"] == ["1", "2"]
