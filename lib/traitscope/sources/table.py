"""A table of posts, of labels, or of both."""

from collections.abc import Iterable, Iterator, Sequence

from traitscope.settings.input import InputSettings
from traitscope.sources.dates import timestamp
from traitscope.sources.labels import LabelColumn
from traitscope.sources.records import Format, Item, Labels, Post, identified, identifier
from traitscope.sources.reddit import DELETED_AUTHOR, GONE, deleted, without_author

Row = Sequence[str]


class Table(Format):
    """One post in each row. `roles` gives the column of `user_id`, `text` and so on."""

    name = "table"
    # What the format says of itself.
    own_platform = ""
    encoding = "utf-8"
    date_order = ""

    def __init__(
        self, roles: dict[str, int], labels: list[LabelColumn], settings: InputSettings
    ) -> None:
        self.roles = roles
        self.platform = self.own_platform or settings.platform
        self.label_names = tuple(name for column in labels for name in column.names)
        self.date_order = settings.date_order or self.date_order
        self._labels = labels

    def columns(self) -> frozenset[int]:
        """The columns that are read."""
        return frozenset((*self.roles.values(), *(column.place for column in self._labels)))

    def read(self, record: Row) -> Iterator[Item]:
        user_id = self.user_of(record)
        if not user_id:
            yield from self.unsigned(record)
            return
        yield from self.posts(record, user_id)
        if self._labels and user_id != DELETED_AUTHOR:
            values = [pair for c in self._labels for pair in c.values(record[c.place])]
            yield Labels(self.platform_of(record), user_id, tuple(values))

    def unsigned(self, row: Row) -> Iterable[Item]:
        """Some tools leave the author of a deleted post empty."""
        is_gone = not GONE.isdisjoint(self.cell(row, role) for role in ("text", "selftext"))
        return self.posts(row, DELETED_AUTHOR) if is_gone else ("no_author",)

    def user_of(self, row: Row) -> str:
        return identifier(row[self.roles["user_id"]])

    def platform_of(self, row: Row) -> str:
        return self.cell(row, "platform") or self.platform

    def posts(self, row: Row, user_id: str) -> Iterable[Item]:
        post = Post(
            self.platform_of(row),
            self.cell(row, "kind") or "post",
            identifier(self.cell(row, "post_id")),
            user_id,
            timestamp(self.cell(row, "created_at"), self.date_order),
            self.text_of(row),
            self.cell(row, "community"),
            self.cell(row, "handle"),
        )
        if post.text in GONE:
            return deleted(post.platform, post.kind, post.post_id)
        if user_id == DELETED_AUTHOR:
            return without_author(
                post.platform, post.kind, post.post_id, post.created_at, post.text
            )
        return (identified(post),)

    def text_of(self, row: Row) -> str:
        """Exports of tweets fill `full_text` only where `text` is cut."""
        return row[self.roles["text"]] or self.cell(row, "short_text") or ""

    def cell(self, row: Row, role: str) -> str | None:
        place = self.roles.get(role)
        return None if place is None else row[place].strip() or None


class LabelTable(Table):
    """One user in each row, whose posts are in another input."""

    name = "labels"

    def posts(self, row: Row, user_id: str) -> Iterable[Item]:
        return ()
