"""What scorers do to a batch of posts or of users, on Spark or without it.

    posts -- score_posts --> scored posts -- states_of --> states -- merge, finish --> users

Commands, nights, periods, the estimators and the MLflow models all score by these steps.
"""

import re
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack

from traitscope.errors import TraitscopeError, brief
from traitscope.pipeline.states import States
from traitscope.scorers.base import USER_COUNTS, Scorer, post_columns, user_counts
from traitscope.store.arrow_tables import with_columns
from traitscope.store.exact_sums import UNITS, exact_rows, pack, unpack
from traitscope.store.schema import POSTS, USER_KEY
from traitscope.text.language import describe_texts
from traitscope.text.sampling import readable_texts

USERS = "users"
# Until its table is written a period is its first day, counted from 1970. These two are no days.
PERIOD, UNDATED, ALL_TIME = "first_day", -(2**31), 2**31 - 1

_MERGED_AT_ONCE = 500_000
_LEADING = pa.schema([("n_posts", pa.int64()), ("n_words", pa.int64()), ("status", pa.string())])


@dataclass(frozen=True)
class Scoring:
    """With a `window`, there is a state for each user and period, and one of `ALL_TIME`."""

    scorers: Sequence[Scorer]
    window: str = ""

    def require_distinct_columns(self, kept: Iterable[str] = ()) -> None:
        posts = [*POSTS.names, "source", *kept, *self.post_schema.names]
        for names in (posts, *(self.row_schema(table).names for table in self.tables)):
            name, times = Counter(map(str.lower, names)).most_common(1)[0]
            if times > 1:
                raise TraitscopeError(
                    f"Two columns would be called {name} (upper and lower case count as the "
                    "same). Rename that category, label or score."
                )

    def rehearse(self) -> None:
        """Score two made-up posts, so that a scorer's mistake shows before any work is done."""
        posts = posts_of(["What a fine day this is!", "Shall we go out?"], np.zeros(2, int))
        dates = pa.array([1_700_000_000_000_000] * 2, POSTS.field("created_at").type)
        posts = with_columns(posts, {"created_at": dates, "community": pa.repeat("made_up", 2)})
        for table in self.tables if self.scorers else ():
            try:
                self._users_of(posts, table)
            except TraitscopeError:
                raise
            except Exception as error:
                where = traceback.extract_tb(error.__traceback__)
                own = [
                    f for f in where if not re.search(r"(site-packages|traitscope)/", f.filename)
                ]
                place = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
                raise TraitscopeError(
                    f"Your scorer fails on two made-up posts{place}: "
                    f"{type(error).__name__}: {brief(error)}"
                ) from error

    # Its shape

    @property
    def tables(self) -> list[str]:
        """Those with a row for each user."""
        return list(dict.fromkeys([USERS, *(scorer.table for scorer in self.scorers)]))

    def scorers_of(self, table: str) -> list[Scorer]:
        return [scorer for scorer in self.scorers if scorer.table == table]

    def period_table_of(self, table: str) -> str | None:
        """The table that has the same columns for each user and period, if there is one."""
        own = ["periods"] if table == USERS else [s.period_table for s in self.scorers_of(table)]
        return next(filter(None, own), None) if self.window else None

    @property
    def post_schema(self) -> pa.Schema:
        """The columns that posts gain."""
        return pa.schema(field for scorer in self.scorers for field in scorer.post_schema)

    @property
    def count_schema(self) -> pa.Schema:
        """The counts that `score_posts` adds too, since they cannot be made without the text."""
        return pa.schema((_counts_of(s), pa.binary()) for s in self.scorers if s.counts_text)

    @property
    def key_schema(self) -> pa.Schema:
        period = [(PERIOD, pa.int32())] if self.window else []
        return pa.schema([*((name, pa.string()) for name in USER_KEY), *period])

    def schema_of(self, table: str) -> pa.Schema:
        """The columns that `finish` gives: those of the table, and then the diagnostics."""
        scorers = self.scorers_of(table)
        own = [field for scorer in scorers for field in scorer.user_schema]
        diagnostics = [(name, pa.float64()) for name in self.diagnostics_of(table)]
        return pa.schema([*(_LEADING if table == USERS else ()), *own, *diagnostics])

    def row_schema(self, table: str) -> pa.Schema:
        return pa.schema([*self.key_schema, *self.schema_of(table)])

    def stored_schema(self, table: str) -> pa.Schema:
        hidden = {PERIOD, *self.diagnostics_of(table)}
        own = [field for field in self.row_schema(table) if field.name not in hidden]
        return pa.schema([*own, *((name, pa.string()) for name in self.versions_of(table))])

    def diagnostics_of(self, table: str) -> list[str]:
        return [name for scorer in self.scorers_of(table) for name in scorer.diagnostics]

    def versions_of(self, table: str) -> dict[str, str]:
        """The columns that say what scored a user."""
        return {f"{s.name}_version": s.version for s in self.scorers_of(USERS) if table == USERS}

    @property
    def sample_size(self) -> int:
        return max((scorer.sample_size for scorer in self.scorers), default=0)

    @cached_property
    def n_sums(self) -> int:
        return sum(len(scorer.sums) for scorer in self.scorers)

    # Its steps

    def score_posts(self, posts: pa.RecordBatch) -> pa.RecordBatch:
        """With `post_schema` and `count_schema`. A scorer whose columns they have is not asked."""
        for scorer in self.scorers:
            if not set(scorer.post_schema.names) <= set(posts.schema.names):
                posts = with_columns(posts, post_columns(scorer, posts))
            if scorer.counts_text and _counts_of(scorer) not in posts.schema.names:
                posts = with_columns(posts, {_counts_of(scorer): pack(_count(scorer, posts))})
        return posts

    def states_of(self, scored: pa.RecordBatch) -> States:
        """Of the posts' authors, as far as these posts go. Only sampled texts need to be there."""
        keys = {name: scored[name] for name in USER_KEY}
        if self.window:
            keys[PERIOD] = first_days(scored["created_at"], self.window)
        sums = [
            unpack(scored[_counts_of(s)], len(s.sums)) if s.counts_text else _count(s, scored)
            for s in self.scorers
            if s.sums
        ] or [csr_array((len(scored), 0), dtype=np.int64)]
        texts = readable_texts(scored) if self.sample_size else pa.nulls(len(scored), pa.string())
        offsets = np.append(0, np.asarray(texts.is_valid(), bool).cumsum()).astype(np.int32)
        of_posts = States(
            pa.table(keys).cast(self.key_schema),
            user_counts(scored),
            sums[0] if len(sums) == 1 else csr_array(hstack(sums, "csr")),
            pa.ListArray.from_arrays(offsets, texts.drop_null().cast(pa.string())),
        )
        return of_posts.merged(self.sample_size)

    def merge(self, parts: Iterable[States]) -> States:
        """The states of whole users, from all their parts."""
        waiting = [States.none(self.key_schema, self.n_sums)]
        for part in parts:
            waiting.append(part)
            # Merging as they come keeps a prolific user's texts from piling up.
            if sum(map(_size, waiting[1:])) > max(_size(waiting[0]), _MERGED_AT_ONCE):
                waiting = [States.together(waiting).merged(self.sample_size)]
        states = States.together(waiting).merged(self.sample_size)
        if not self.window:
            return states
        all_time = pa.repeat(pa.scalar(ALL_TIME, pa.int32()), len(states))
        keys = states.keys.set_column(len(USER_KEY), PERIOD, all_time)
        return States.together([states, replace(states, keys=keys).merged(self.sample_size)])

    def finish(self, states: pd.DataFrame, table: str = USERS) -> pd.DataFrame:
        """A table's columns, as `schema_of` has them, from the columns of merged states."""
        has_words = np.where(states["n_words"] > 0, "not_english", "too_little_text")
        # A rate needs a word, which a post of emoji or links lacks.
        needed = "words" if any(scorer.weighs_by_words for scorer in self.scorers) else "posts"
        status = np.where(states[f"english_{needed}"] > 0, "ok", has_words).astype(object)
        columns = {"n_posts": states["n_posts"], "n_words": states["n_words"], "status": status}
        for scorer, users in self.inputs(states, self.scorers_of(table)):
            columns |= dict(scorer.finish(users).items())
        names = self.schema_of(table).names
        if lacking := [name for name in names if name not in columns]:
            raise TraitscopeError(f"A scorer's `finish` did not give its column {lacking[0]}.")
        return pd.DataFrame({name: columns[name] for name in names}, states.index, copy=False)

    def inputs(
        self, states: pd.DataFrame, wanted: Sequence[Scorer]
    ) -> Iterator[tuple[Scorer, pd.DataFrame]]:
        """Each of those scorers, with what its `finish` gets."""
        sums, start = unpack(pa.array(states["sums"], pa.large_binary()), self.n_sums), 0
        for scorer in self.scorers:
            own = slice(start, start := start + len(scorer.sums))
            if any(scorer is each for each in wanted):
                counted = sums[:, own].astype(float)
                counted.data /= UNITS
                # Column by column, as pandas keeps them.
                totals = pd.DataFrame(counted.toarray("F"), states.index, scorer.sums, copy=False)
                users = pd.concat([states[USER_COUNTS], totals], axis=1, copy=False)
                if scorer.sample_size:
                    users["texts"] = states["texts"].map(lambda texts: texts[: scorer.sample_size])  # noqa: B023
                yield scorer, users

    # All steps at once, in this process

    def posts_here(self, texts: Sequence[str | None]) -> pd.DataFrame:
        """A row of `post_schema` for each text."""
        scored = self.score_posts(posts_of(texts, np.arange(len(texts))))
        return pa.table(scored).select(self.post_schema.names).to_pandas()

    def users_here(self, texts: Sequence[Sequence[str | None]], table: str = USERS) -> pd.DataFrame:
        """A row of the table for each user's texts."""
        # A user without a post is one whose only post has no text.
        filled = [own if len(own) else [None] for own in texts]
        authors = np.repeat(np.arange(len(filled)), list(map(len, filled)))
        return self._users_of(posts_of([text for own in filled for text in own], authors), table)

    def _users_of(self, posts: pa.RecordBatch, table: str) -> pd.DataFrame:
        states = self.merge([self.states_of(self.score_posts(posts))])
        rows = self.finish(states.to_arrow().to_pandas(), table)
        return rows.drop(columns=self.diagnostics_of(table))


def posts_of(texts: Sequence[str | None], authors: np.ndarray) -> pa.RecordBatch:
    """Bare texts as rows of the posts table. Each has the number of its author."""
    text = pa.array(texts, pa.string(), from_pandas=True).fill_null("")
    columns = {name: pa.nulls(len(text), POSTS.field(name).type) for name in POSTS.names}
    columns |= {
        "platform": pa.repeat("", len(text)),
        "post_id": pa.array(np.arange(len(text))).cast(pa.string()),
        "user_id": pa.array(authors, pa.int64()).cast(pa.string()),
        "text": text,
    }
    return pa.RecordBatch.from_pydict(columns | describe_texts(text), POSTS)


def _counts_of(scorer: Scorer) -> str:
    return f"counts_{scorer.name}"


def _count(scorer: Scorer, posts: pa.RecordBatch) -> csr_array:
    # Later nights lack the text, so a scorer that reads it unannounced must fail from the start.
    given = [name for name in posts.schema.names if name != "text" or scorer.counts_text]
    try:
        counts = scorer.count(posts.select(given))
    except KeyError as error:
        if "text" in given or not re.search(r"\btext\b", str(error)):
            raise
        raise TraitscopeError(
            f"`count` of {scorer.name} reads the text, so its class needs `counts_text = True`."
        ) from error
    if isinstance(counts, Mapping):
        counts = np.array([counts[name] for name in scorer.sums if name in counts], float).T
    if np.shape(counts) != (len(posts), len(scorer.sums)):
        raise TraitscopeError(
            f"`count` of {scorer.name} must give a row for each post, and a column for each of "
            f"its {len(scorer.sums)} `sums`."
        )
    return exact_rows(counts)


def _size(states: States) -> int:
    return len(states) + len(states.texts.values)


def first_days(times: pa.Array, window: str) -> pa.Array:
    in_utc = times.cast(pa.timestamp("us"))
    starts = pc.floor_temporal(in_utc, unit=window, week_starts_monday=True)
    return starts.cast(pa.date32()).cast(pa.int32()).fill_null(UNDATED)
