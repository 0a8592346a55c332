"""The research corpora, each a table with ways of its own."""

import re
from collections.abc import Iterable, Iterator

import pyarrow as pa

from traitscope.settings.input import InputSettings
from traitscope.sources.dates import MISSING
from traitscope.sources.labels import LabelColumn
from traitscope.sources.markup import from_markdown, unescape
from traitscope.sources.records import Alias, Item, Post, identified
from traitscope.sources.reddit import DELETED_AUTHOR, Reddit, Thing
from traitscope.sources.table import Row, Table

_NOT_MARKED = MISSING | {"false", "0"}


class KaggleMbti(Table):
    """One user in each row, known only by its number, which `NumberedRows` adds to it."""

    name = own_platform = "kaggle-mbti"
    # What tells this file's users from another's.
    prefix = ""

    def user_of(self, row: Row) -> str:
        if "user_id" in self.roles:
            return super().user_of(row)
        return f"{self.prefix}{row[-1]}"

    def posts(self, row: Row, user_id: str) -> Iterator[Item]:
        if user_id == DELETED_AUTHOR:
            yield "deleted_author"
            return
        joined = row[self.roles["text"]].strip()
        if len(joined) > 1 and joined[0] == joined[-1] == "'":
            joined = joined[1:-1]
        for number, text in enumerate(joined.split("|||")):
            post_id = "" if "user_id" in self.roles else f"{user_id}-{number}"
            yield identified(Post(self.platform, "post", post_id, user_id, None, text.strip()))


class Essays(Table):
    name = own_platform = "essays"


class MyPersonality(Table):
    name = own_platform = "mypersonality"
    encoding = "cp1252"
    date_order = "month-first"


class TweetTable(Table):
    """Tweets as twarc, rtweet and scrapers export them."""

    name = "tweet-table"
    own_platform = "twitter"

    def posts(self, row: Row, user_id: str) -> Iterable[Item]:
        mark = self.cell(row, "retweet")
        is_marked = mark is not None and mark.lower() not in _NOT_MARKED
        is_retweet = is_marked or self.text_of(row).startswith("RT @")
        if is_retweet:
            return "retweet", Alias(self.platform_of(row), user_id, self.cell(row, "handle"))
        return super().posts(row, user_id)

    def plain_text(self, texts: pa.Array) -> pa.Array:
        return unescape(texts)


class Sentiment140(TweetTable):
    """Its first column is sentiment, which is no label of the user."""

    name = "sentiment140"
    encoding = "iso8859-1"
    HEADER = ("polarity", "id", "date", "query", "user", "text")

    @staticmethod
    def recognises(row: Row) -> bool:
        start = r"[024],\d+,\w{3} \w{3} \d\d \d\d:\d\d:\d\d [A-Z]+ \d{4}"
        return len(row) >= 6 and bool(re.fullmatch(start, ",".join(c.strip() for c in row[:3])))


class Pandora(Table):
    """PANDORA's comments, and any other table with Reddit's own columns."""

    name = "pandora"
    own_platform = "reddit"

    def __init__(
        self, roles: dict[str, int], labels: list[LabelColumn], settings: InputSettings
    ) -> None:
        super().__init__(roles, labels, settings)
        self._reddit = Reddit(settings)

    def posts(self, row: Row, user_id: str) -> Iterable[Item]:
        cell = self.cell
        thing = Thing(
            cell(row, "post_id"), user_id, cell(row, "created_at"), cell(row, "community")
        )
        thing.title, thing.selftext = cell(row, "title"), cell(row, "selftext")
        # A title beside a body may be the thread's, and so another's words.
        if thing.title is None or (cell(row, "text") and not thing.selftext):
            thing.body = cell(row, "text") or ""
        return self._reddit.read(thing)

    def plain_text(self, texts: pa.Array) -> pa.Array:
        return from_markdown(texts)
