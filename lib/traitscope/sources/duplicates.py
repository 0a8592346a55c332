"""Which copy of a post counts, judged from the keys alone, within a run and across nights.

A copy has a `user_id`, a `version`, a `length` unless it is a deletion, and a `mark`: its date in
microseconds, or without a date its length, which is then all that can tell two posts apart.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from traitscope.sources.erasure import CLOSED
from traitscope.sources.records import AUTHOR_LEFT
from traitscope.sources.staging import Chunk, Staging
from traitscope.store.arrow_tables import hashes, parted
from traitscope.store.schema import POST_KEY

DELETED, DUPLICATE, ID_CONFLICT = "deleted", "duplicate", "id_conflict"

_COMPARED = ["user_id", "version", "length", "mark"]
# The highest in each of these wins, and among equals the first in the input.
_PRECEDENCE = ["version", "is_deletion", "length"]
# No post is dated a microsecond before 1970.
_NO_MARK = -1


def reasons_to_drop(copies: pd.DataFrame, key: list[str]) -> pd.Series:
    """For copies from `comparable`, in the input's order: why each loses. A winner has "".

    Copies with the same `key` compete.
    """
    ranked = copies.sort_values(_PRECEDENCE, ascending=False, kind="stable")
    rivals = ranked.groupby(key)
    winner = rivals[["is_deletion", "user_id", "version", "mark"]].transform("first")
    has_same_mark = winner.mark == ranked.mark
    is_another_post = (winner.version == ranked.version) & ~has_same_mark
    outcomes = {
        "": rivals.cumcount() == 0,
        # A date that differs shows an id that is not unique, and must not erase a stranger.
        CLOSED: (winner.version == AUTHOR_LEFT) & (has_same_mark | (winner.mark == _NO_MARK)),
        DELETED: winner.is_deletion,
        ID_CONFLICT: is_another_post | (winner.user_id != ranked.user_id),
    }
    reasons = np.select(list(outcomes.values()), list(outcomes), DUPLICATE)
    return pd.Series(reasons, ranked.index, dtype=object).reindex(copies.index)


def comparable(copies: pa.Table) -> pd.DataFrame:
    """As `reasons_to_drop` takes them. A null would turn the marks into rounded floats."""
    marks = copies["mark"].fill_null(_NO_MARK).to_numpy()
    return copies.to_pandas().assign(mark=marks, is_deletion=lambda rows: rows.length.isna())


def is_contested(hashed_ids: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Nearly every id occurs once, and sorting hashes is far cheaper than grouping ids."""
    ranked = np.sort(hashed_ids)
    repeated = ranked[1:][ranked[1:] == ranked[:-1]]
    return np.asarray(pc.is_in(pa.array(hashed_ids), pa.array(repeated)), bool)


def keys_by_bucket(
    staging: Staging, place: int, chunk: Chunk, buckets: int
) -> Iterator[tuple[int, pa.Table]]:
    """A chunk's keys, parted so that all copies of a post meet. `place` orders the chunks."""
    keys = staging.read_posts(chunk, [*POST_KEY, *_COMPARED, "id_is_made_up"])
    hashed = hashes(keys["post_id"])
    added = {
        "hash": hashed,
        "source": np.full(len(keys), chunk.source, np.int32),
        "place": np.full(len(keys), place, np.int32),
        "row": np.arange(len(keys), dtype=np.int32),
    }
    for name, values in added.items():
        keys = keys.append_column(name, pa.array(values))
    return parted(keys, hashed % buckets)


def verdicts(keys: pa.Table, dumps: Sequence[str] | None) -> pd.DataFrame:
    """Those of a bucket's posts that are dropped for a `reason`, or are a `repeat`.

    Posts without an id that read the same are repeats within a file, and copies across files.
    With each source's file in `dumps`, files do not compete here: the night compares them later.
    """
    contested = keys.filter(is_contested(keys["hash"].to_numpy()))
    copies = comparable(contested).sort_values(["place", "row"])
    repeats = copies.groupby([*POST_KEY, "source"]).cumcount()
    copies["repeat"] = repeats.where(copies.id_is_made_up, 0)
    copies["dump"] = np.unique(dumps, return_inverse=True)[1][copies.source] if dumps else 0
    copies["reason"] = reasons_to_drop(copies, [*POST_KEY, "repeat", "dump"])
    return copies[~copies.is_deletion & ((copies.reason != "") | (copies["repeat"] > 0))]
