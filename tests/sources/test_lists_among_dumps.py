import pytest

from sources.dumps import comment, json_lines, read, save
from traitscope.settings.input import InputSettings
from traitscope.sources.inbox import Inbox


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path / "in/dump", json_lines(comment("a"), comment("b", author="cy"))).parent


def night(*inputs, **settings):
    """The names of the files that would be read, and of those that are broken."""
    inbox = Inbox.at(list(map(str, inputs)), InputSettings(settle_seconds=0, **settings))
    names = [source.file.name for source in inbox.plan(inbox.stamps).sources]
    return names, [path.rpartition("/")[2] for path in inbox.failures.broken]


@pytest.mark.parametrize("flag", ["users", "exclude_users", "bots"])
def test_the_list_that_a_flag_names_is_no_dump_whatever_it_holds(folder, flag):
    listed = save(folder / "list.csv", "user_id,text\nann,please leave me out\n")
    assert night(folder, **{flag: str(listed)}) == (["dump"], [])
    for inputs in ([folder], folder.iterdir()):
        assert read(*inputs, **{flag: str(listed)}).skipped == [str(listed)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "# Since May\nann\n@bob # by mail\nhttps://x.com/cy?s=1\n"),
        ("a.txt", "# Nobody yet\n"),
        ("a.csv", "User name\nann\n"),
        ("a.csv", "user_id,ticket\n3,1\n"),
        ("a.csv", "id;handle;Requested at;Reason\n11;ann;2024-01-05;asked by mail\n"),
        ("opt-outs.csv", "user_id,comment,batch\nann,asked by mail,1\n"),
        ("opt-outs.txt", "Jo Doe\n"),
    ],
)
def test_a_list_is_known_without_its_flag(folder, name, content):
    save(folder / name, content)
    assert night(folder) == night(*folder.iterdir()) == (["dump"], [])
    assert night(folder, format="reddit") == (["dump"], [])
    found = read(folder)
    assert (found.formats, found.labels) == (["reddit"], {})


@pytest.mark.parametrize(
    "content", ["user_id,answer\nann,fine words\n", "ann,fine words\n", "Bad gateway\n", '{"id']
)
def test_a_dump_that_cannot_be_read_is_still_broken(folder, content):
    save(folder / "other", content)
    assert night(folder) == (["dump"], ["other"])


def test_posts_and_labels_are_not_taken_for_a_list(folder):
    save(folder / "opt-outs.csv", "user_id,text\nann,I opted out\n")
    save(folder / "scores.csv", "user_id,age\nann,30\n")
    assert read(folder).formats == ["reddit", "table", "labels"]
    why = save(folder / "why.csv", "user_id,reason\nann,I like tea\n")
    assert read(why, columns=["text=reason"])["text"] == ["I like tea"]
