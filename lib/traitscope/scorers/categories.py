"""Category rates: the percentage of a user's words in each category of a dictionary."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from traitscope.errors import TraitscopeError
from traitscope.scorers.base import Request, Scorer
from traitscope.store.checkpoints import lasting_digest
from traitscope.store.manifest import Facts
from traitscope.store.saved_models import read_description, write_description
from traitscope.store.schema import CATEGORY_PREFIX, PERIOD_CATEGORIES
from traitscope.text.dictionary import Dictionary
from traitscope.text.liwc import load_dictionary

if TYPE_CHECKING:
    from traitscope.spark.tables import Table
    from traitscope.spark.workspace import Workspace
    from traitscope.text.category_counts import CategoryCounter
    from traitscope.tracking.registry import ResolvedModel

_FORMAT_VERSION = 1


@dataclass
class Categories(Scorer):
    dictionary: Dictionary
    # Whether posts get rates too.
    of_posts: bool = False
    period_table: str | None = None

    name = table = "categories"
    title = "Categories"
    counts_text = True

    @classmethod
    def requested(cls, request: Request) -> Categories | None:
        wanted, encoding = request.settings.score, request.settings.den.dictionary_encoding
        if not wanted.has_categories:
            return None
        of_posts, of_periods = (each in wanted.categories_by for each in ("post", "period"))
        if of_periods and not wanted.window:
            raise TraitscopeError("--categories-by period needs a --window, such as month.")
        dictionary = load_dictionary(wanted.dictionary, encoding)
        return cls(dictionary, of_posts, PERIOD_CATEGORIES if of_periods else None)

    @property
    def post_schema(self) -> pa.Schema:
        names = self.dictionary.members if self.of_posts else ()
        return pa.schema((CATEGORY_PREFIX + name, pa.float32()) for name in names)

    def score_posts(self, posts: pa.RecordBatch) -> dict[str, np.ndarray]:
        words, *counts = self.count(posts).astype(np.float32).T.toarray()
        per_word = 100 / np.where(words > 0, words, np.nan)
        return dict(zip(self.post_schema.names, (own * per_word for own in counts), strict=True))

    @property
    def user_schema(self) -> pa.Schema:
        rates = [(name, pa.float64()) for name in self.dictionary.members]
        return pa.schema([("word_count", pa.int64()), *rates])

    @property
    def sums(self) -> list[str]:
        """Numbered, since a category may have any name. The first is of all words."""
        return [f"words_{number}" for number in range(len(self.dictionary.members) + 1)]

    def count(self, posts: pa.RecordBatch) -> Any:
        return self._counter.count(pc.if_else(posts["is_english"], posts["text"], None))

    def finish(self, users: pd.DataFrame) -> pd.DataFrame:
        counts = users[self.sums].to_numpy()
        words, rates = counts[:, 0], 100 * counts[:, 1:]
        rates /= np.where(words > 0, words, np.nan)[:, None]
        table = pd.DataFrame(rates, users.index, list(self.dictionary.members), copy=False)
        table.insert(0, "word_count", words.astype(np.int64), allow_duplicates=True)
        return table

    def review(self, posts: Table, users: Table, space: Workspace) -> Facts:
        number = len(self.dictionary.members)
        space.note(f"The categories table has {number:,} rates for each user.")
        return Facts(categories={"dictionary": self.version, "categories": number})

    @property
    def version(self) -> str:
        return lasting_digest(self.dictionary.members)

    def save(self, folder: Path) -> None:
        write_description(folder, self.name, _FORMAT_VERSION, members=self.dictionary.members)

    @classmethod
    def load(cls, saved: ResolvedModel) -> Categories:
        return cls(Dictionary(read_description(saved.folder, _FORMAT_VERSION)["members"]))

    @cached_property
    def _counter(self) -> CategoryCounter:
        from traitscope.text.category_counts import CategoryCounter

        return CategoryCounter(self.dictionary)
