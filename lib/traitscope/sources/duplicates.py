"""Settles which copy of a post counts in one run, by `copies.py` and from the keys alone."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from traitscope.sources.staging import Chunk, Staging
from traitscope.store.arrow_tables import hashes, parted
from traitscope.store.schema import POST_KEY

_COLUMNS = [*POST_KEY, "user_id", "created_at", "version", "id_is_made_up", "length"]


def keys_by_bucket(
    staging: Staging, place: int, chunk: Chunk, buckets: int
) -> Iterator[tuple[int, pa.Table]]:
    """A chunk's keys, parted so that all copies of a post meet. `place` orders the chunks."""
    keys = staging.read_posts(chunk, _COLUMNS)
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


def verdicts(
    parts: list[pa.Table], dumps: Sequence[str] | None
) -> Iterator[tuple[int, pd.DataFrame]]:
    """For each chunk's place, the `row`s that are dropped for a `reason`, or are a `repeat`.

    Posts without an id that read the same are repeats within a file, and copies across files.
    With each source's file in `dumps`, those stay apart, for `spark/claims.py` to settle.
    """
    if not parts or not len(contested := _contested(pa.concat_tables(parts))):
        return
    keys = contested.to_pandas().sort_values(["place", "row"])
    keys["repeat"] = keys.groupby([*POST_KEY, "source"]).cumcount().where(keys.id_is_made_up, 0)
    keys["is_deletion"] = keys.length.isna()
    keys = keys.sort_values(PRECEDENCE, ascending=False, kind="stable")
    keys["dump"] = np.unique(dumps, return_inverse=True)[1][keys.source] if dumps else 0
    keys["mark"] = keys.created_at.values.view(np.int64)
    keys["mark"] = keys.mark.where(keys.created_at.notna(), keys.length.fillna(0).astype(np.int64))
    copies = keys.groupby([*POST_KEY, "repeat", "dump"])
    reasons = reasons_to_drop(keys, copies[COMPARED].transform("first"))
    outcomes = {"": copies.cumcount() == 0, **reasons}
    keys["reason"] = np.select(list(outcomes.values()), list(outcomes), DUPLICATE)
    changed = keys[~keys.is_deletion & ((keys.reason != "") | (keys["repeat"] > 0))]
    for place, rows in changed.groupby("place"):
        yield int(place), rows[["row", "reason", "repeat"]]


def _contested(keys: pa.Table) -> pa.Table:
    """Nearly every id occurs once, and sorting hashes is far cheaper than grouping ids."""
    ranked = np.sort(keys["hash"].to_numpy())
    return keys.filter(pc.is_in(keys["hash"], pa.array(ranked[1:][ranked[1:] == ranked[:-1]])))


DUPLICATE, ID_CONFLICT = "duplicate", "id_conflict"
# The highest in each of these wins, and among equals the first in the input.
PRECEDENCE = ["version", "is_deletion", "length"]
COMPARED = ["is_deletion", "user_id", "version", "mark"]


def reasons_to_drop(copy: Any, winner: Any) -> dict[str, Any]:
    """For a copy that lost, the first reason whose condition holds; failing those, `DUPLICATE`.

    Both give a column, of pandas or of Spark, for each name in `COMPARED`.
    """
    is_another_post = (winner["version"] == copy["version"]) & (winner["mark"] != copy["mark"])
    return {
        "deleted": winner["is_deletion"],
        ID_CONFLICT: is_another_post | (winner["user_id"] != copy["user_id"]),
    }
