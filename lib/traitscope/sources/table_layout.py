"""Tells from a table's header and first rows what it holds."""

from collections.abc import Sequence

from traitscope.settings.input import InputSettings
from traitscope.sources.columns import find_column, find_roles, normal
from traitscope.sources.corpora import (
    Essays,
    KaggleMbti,
    MyPersonality,
    Pandora,
    Sentiment140,
    TweetTable,
)
from traitscope.sources.labels import find_labels, holds_numbers
from traitscope.sources.table import LabelTable, Row, Table

TABLES: dict[str, type[Table]] = {
    table.name: table
    for table in (Table, KaggleMbti, Essays, MyPersonality, Pandora, Sentiment140, TweetTable)
}
_HANDLE = ("screen_name", "user_screen_name", "author_username", "username", "handle", "author")
_RETWEET = ("is_retweet", "retweet", "referenced_tweets.retweeted.id", "retweeted_user_id")
# A post in some tables, and in a table of labels a remark on the user.
_REMARK = "comment"
# Columns that have a role only in some formats.
_OWN_COLUMNS: dict[type[Table], dict[str, tuple[str, ...]]] = {
    Table: {"handle": _HANDLE, "short_text": ("text",)},
    TweetTable: {"handle": _HANDLE, "short_text": ("text",), "retweet": _RETWEET},
    KaggleMbti: {"text": ("posts",)},
    MyPersonality: {"text": ("status",)},
    Pandora: {"title": ("title",), "selftext": ("selftext",)},
}


def table_type(header: Row, settings: InputSettings) -> type[Table] | None:
    """The format that a header suggests, or None if the row is no header that we know."""
    names, roles = set(map(normal, header)), _roles(header, settings)
    if settings.format == "kaggle-mbti" or (names >= {"type", "posts"} and "text" not in roles):
        return KaggleMbti if "posts" in names or "text" in roles else None
    if "user_id" not in roles or len(names - {""}) < 2:
        return None
    if names >= {"authid", "status"}:
        guess: type[Table] = MyPersonality
    elif names >= {"author", "createdutc"} and names & {"body", "selftext"} and "text" not in names:
        guess = Pandora
    elif "text" in roles and any("retweet" in name or "referencedtweets" in name for name in names):
        guess = TweetTable
    elif "text" in roles:
        guess = Essays if names >= {"authid", "cext"} else Table
    else:
        return LabelTable
    return {**TABLES, "reddit": Pandora, "twitter": TweetTable}.get(settings.format, guess)


def lay_out(
    table: type[Table], header: Row, sample: Sequence[Row], settings: InputSettings
) -> Table | None:
    """The reader of such a table, or None if it has neither posts nor labels."""
    roles = _roles(header, settings)
    for role, names in _OWN_COLUMNS.get(table, {}).items():
        place = find_column(header, *names)
        if place is not None and place not in roles.values():
            roles.setdefault(role, place)
    if table is LabelTable:
        return _label_table(roles, header, sample, settings)
    if "text" not in roles and "title" not in roles:
        return None
    return table(roles, find_labels(header, sample, settings.labels), settings)


def may_be_labels(
    table: Table, header: Row, sample: Sequence[Row], settings: InputSettings
) -> bool:
    """Whether it has labels and a row for each user, and its text may be remarks or a score."""
    if type(table) is not Table or not table.label_names or "text" in settings.mapped_columns:
        return False
    text, users = table.roles["text"], {row[table.roles["user_id"]] for row in sample}
    is_of_posts = len(users) < len(sample) or _fills(sample, table.roles, "post_id", "community")
    return not is_of_posts and (normal(header[text]) == _REMARK or holds_numbers(sample, text))


def _roles(header: Row, settings: InputSettings) -> dict[str, int]:
    roles, id_ = find_roles(header, settings), find_column(header, "id")
    has_posts = "user_id" in roles or ("text" in roles and normal(header[roles["text"]]) != _REMARK)
    if not has_posts and id_ is not None and find_labels(header, [], settings.labels):
        others = {role: place for role, place in roles.items() if place != id_ and role != "text"}
        return others | {"user_id": id_}
    return roles


def _label_table(
    roles: dict[str, int], header: Row, sample: Sequence[Row], settings: InputSettings
) -> Table | None:
    key = {role: place for role, place in roles.items() if role in ("user_id", "platform")}
    labels = find_labels(header, sample, settings.labels)
    taken = {*roles.values(), *(column.place for column in labels)}
    others = [place for place, name in enumerate(header) if _is_named(name) and place not in taken]
    # Where other columns hold words, as in PANDORA's profiles, not every number is a label.
    is_all_labels = sample and all(holds_numbers(sample, place) for place in others)
    if is_all_labels and not settings.labels and (labels or not _fills(sample, roles, "post_id")):
        labels = find_labels(header, sample, [header[place] for place in others])
    return LabelTable(key, labels, settings) if labels else None


def _fills(sample: Sequence[Row], roles: dict[str, int], *wanted: str) -> bool:
    """JSON has a column for every role, so only cells tell."""
    return any(row[roles[role]].strip() for role in wanted if role in roles for row in sample)


def _is_named(name: str) -> bool:
    """Whether this is more than the index that pandas saves with a table."""
    return normal(name) not in ("", "unnamed0", "indexlevel0")
