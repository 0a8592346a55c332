"""The posts that the user asked for, by date, community and author."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from traitscope.errors import TraitscopeError
from traitscope.settings.input import InputSettings
from traitscope.sources.periods import first_and_last
from traitscope.sources.user_lists import bare_name, read_names
from traitscope.store.arrow_tables import each_distinct


class Filters:
    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._users = read_names(settings.users)
        self._since = first_and_last(settings.since)[0] if settings.since else None
        self._until = first_and_last(settings.until)[1] if settings.until else None
        if self._since is not None and self._until is not None and self._since > self._until:
            raise TraitscopeError(f"--since {settings.since} is after --until {settings.until}.")

    def apply(self, posts: pa.Table, dropped: Counter[str]) -> pa.Table:
        """The rows that pass. Deletions always do: they name no author or community."""
        is_kept = pa.repeat(True, len(posts))
        is_post = posts["text"].is_valid().combine_chunks()
        for reason, fails in self._tests(posts):
            is_dropped = pc.and_(pc.and_(is_kept, is_post), fails)
            dropped[reason] += pc.sum(is_dropped).as_py() or 0
            is_kept = pc.and_not(is_kept, is_dropped)
        return posts if pc.all(is_kept).as_py() else posts.filter(is_kept)

    def _tests(self, posts: pa.Table) -> Iterator[tuple[str, pa.Array]]:
        settings, dates = self._settings, posts["created_at"]
        if settings.users:
            yield "other_user", pc.invert(_is_listed(posts, self._users))
        if settings.exclude_communities:
            yield "excluded_community", _is_in(posts, settings.exclude_communities)
        if settings.communities:
            yield "other_community", pc.invert(_is_in(posts, settings.communities))
        for bound, is_outside in ((self._since, pc.less), (self._until, pc.greater)):
            if bound is not None:
                yield "no_date", dates.is_null()
                yield (
                    "outside_dates",
                    is_outside(dates, pa.scalar(bound, dates.type)).fill_null(False),
                )
        if settings.sample < 1:
            yield "not_sampled", _passing(posts["user_id"], self._is_left_out_of_sample)

    def _is_left_out_of_sample(self, user_id: str) -> bool:
        drawn = hashlib.blake2b(f"{self._settings.sample_seed} {user_id}".encode(), digest_size=8)
        return int.from_bytes(drawn.digest()) >= self._settings.sample * 2**64


def _is_listed(posts: pa.Table, names: frozenset[str]) -> pa.Array:
    def is_named(name: str) -> bool:
        return name.lower() in names or bare_name(name) in names

    return pc.or_(*(_passing(posts[column], is_named) for column in ("user_id", "handle")))


def _is_in(posts: pa.Table, communities: list[str]) -> pa.Array:
    names = {bare_name(name) for entry in communities for name in entry.split(",")}
    return _passing(posts["community"], lambda name: bare_name(name) in names)


def _passing(column: pa.ChunkedArray, test: Callable[[str], bool]) -> pa.Array:
    return each_distinct(column, test, pa.bool_()).fill_null(False)
