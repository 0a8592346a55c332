"""Settles between all that the dumps so far have said of each post: their `schema.CLAIMS`."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, StringType, StructField, StructType

from traitscope.pipeline.nightly.stored_files import FILE
from traitscope.sources.duplicates import (
    DELETED,
    DUPLICATE,
    ID_CONFLICT,
    comparable,
    is_contested,
    reasons_to_drop,
)
from traitscope.sources.erasure import CLOSED, OPTED_OUT, Erased, Erasures, account_hashes
from traitscope.spark.tables import Batches, Table
from traitscope.store.arrow_tables import each_distinct, hashes
from traitscope.store.location import Location
from traitscope.store.manifest import Counts
from traitscope.store.schema import POST_KEY, USER_KEY

KEPT = "kept"
WITHDRAWN, _DELETION, _REPEATED_DELETION = "withdrawn", "deletion", "repeated_deletion"
# Claims that can never count again, and are not stored.
_GONE = [WITHDRAWN, _REPEATED_DELETION, DELETED, CLOSED, OPTED_OUT]
_NAMES = ["user_name", "handle"]


@dataclass(frozen=True)
class Reopened:
    """Selects the stored claims of dumps that are read again, and of newly erased accounts."""

    sources: Collection[str]
    erasures: Erasures

    def __bool__(self) -> bool:
        return bool(self.sources or self.erasures)

    @property
    def columns(self) -> list[str]:
        return ["source", *([*USER_KEY, *_NAMES] if self.erasures else [])]

    def __call__(self, claims: pa.Table) -> NDArray[np.bool_]:
        is_erased = _erasure_reasons(claims, self.erasures).astype(bool)
        return _is_from(claims, self.sources) | is_erased


@dataclass(frozen=True)
class Judge:
    """`order` numbers the dumps as one run would read them. All are named as `source` names them.

    A dump that is read again withdraws its earlier posts, but what it deleted stays deleted.
    """

    order: Mapping[str, int]
    read_again: Collection[str]
    erasures: Erasures

    def all_claims(
        self, stored: DataFrame, new: DataFrame, tasks: int, folder: Location
    ) -> tuple[DataFrame, Erasures]:
        """Each with its `fate`: `KEPT`, or why not. New ones have no `FILE`.

        The erasures that come with them have the accounts that the claims gave away. Those
        accounts' other claims have yet to be judged by that.
        """
        claims = stored.unionByName(new, allowMissingColumns=True)
        added = [StructField(name, StringType()) for name in ("fate", "erased", "loss")]
        schema = StructType([*claims.schema, *added, StructField("was_conflict", BooleanType())])
        judged = claims.repartition(tasks, "post_id").mapInArrow(self._judge_partition, schema)
        judged = Table.of(judged, folder).rows
        erased = judged.where(F.col("erased").isNotNull()).select(*USER_KEY, *_NAMES, "erased")
        if not (found := erased.distinct().collect()):
            return judged, self.erasures
        users = pa.Table.from_pylist([row.asDict() for row in found])
        return judged, self.erasures.with_accounts(self._accounts_of(users))

    def _accounts_of(self, users: pa.Table) -> set[Erased]:
        accounts, reasons = account_hashes(users).to_pylist(), users["erased"].to_pylist()
        found = {Erased("", a) for a, why in zip(accounts, reasons, strict=True) if why == CLOSED}
        return found.union(*(self.erasures.named(users[n].to_pylist(), accounts) for n in _NAMES))

    def _judge_partition(self, batches: Batches) -> Batches:
        if not (received := list(batches)):
            return
        claims = pa.Table.from_batches(received).combine_chunks()
        is_post, is_stored = (np.asarray(claims[name].is_valid()) for name in ("length", FILE))
        was_conflict = is_post & (self._losses(claims, is_stored) == ID_CONFLICT)
        is_withdrawn = is_post & is_stored & _is_from(claims, self.read_again)
        erased = _erasure_reasons(claims, self.erasures)
        erased[~is_post] = None
        # Even a copy that is withdrawn tells whose post has lost its author.
        erased[is_post & (self._losses(claims, np.ones(len(claims), bool)) == CLOSED)] = CLOSED
        is_erased = erased.astype(bool)
        losses = self._losses(claims, ~is_withdrawn & ~is_erased)
        of_all = self._losses(claims, ~is_withdrawn) if is_erased.any() else losses
        outcomes: list[tuple[np.ndarray, Any]] = [
            (is_withdrawn, WITHDRAWN),
            (is_erased, erased),
            (~is_post, np.where(losses == "", _DELETION, _REPEATED_DELETION)),
            (losses != "", losses),
            (np.asarray(claims["has_text"]), KEPT),
        ]
        fates = np.select([when for when, _ in outcomes], [fate for _, fate in outcomes], "empty")
        for name, values in {"fate": fates, "erased": erased, "loss": of_all}.items():
            claims = claims.append_column(name, pa.array(values, pa.string()))
        yield from claims.append_column("was_conflict", pa.array(was_conflict)).to_batches()

    def _losses(self, claims: pa.Table, competes: np.ndarray) -> np.ndarray:
        """Why each of the claims that compete loses to another, or ""."""
        rows = np.flatnonzero(competes)
        rows = rows[is_contested(hashes(claims["post_id"].take(rows)))]
        copies = comparable(claims.take(rows)).set_index(rows)
        in_order = copies.assign(dump=copies.source.map(self.order)).sort_values(["dump", FILE])
        losses = np.full(len(claims), "", object)
        losses[in_order.index] = reasons_to_drop(in_order, POST_KEY)
        return losses


def recount(claims: DataFrame, of_each_dump: Counts) -> tuple[Counts, int]:
    """The new dumps' counts after the judgement, and by how many the id conflicts have grown."""
    posts = claims.where(F.col("length").isNotNull())
    # As in one run, a copy counts as a copy even if its account is erased.
    is_copy = F.col("fate").isin(CLOSED, OPTED_OUT) & F.col("loss").isin(DUPLICATE, DELETED)
    reason = F.when(is_copy, F.col("loss")).otherwise(F.col("fate"))
    groups = posts.groupBy(reason, is_new(), "has_text", "was_conflict").count().collect()
    fates = Counter(of_each_dump.dropped)
    for fate, are_new, have_text, _, number in groups:
        if are_new:
            fates[fate] += number
            fates["empty"] -= 0 if have_text else number
    kept = fates.pop(KEPT, 0)
    conflicts = sum(((fate == ID_CONFLICT) - was) * number for fate, *_, was, number in groups)
    dropped = dict(sorted((+fates).items()))
    return Counts(read=of_each_dump.read, kept=kept, dropped=dropped), conflicts


def _erasure_reasons(claims: pa.Table, erasures: Erasures) -> np.ndarray:
    """For the accounts that are known to be erased, and the names that are listed."""
    reasons = pa.nulls(len(claims), pa.string())
    if erasures.accounts:
        reasons = erasures.reasons(account_hashes(claims))
    for name in _NAMES if erasures.listings else ():
        is_listed = each_distinct(claims[name], erasures.lists, pa.bool_())
        reasons = pc.if_else(is_listed.fill_null(False), OPTED_OUT, reasons)
    return reasons.to_numpy(zero_copy_only=False)


def _is_from(claims: pa.Table, sources: Collection[str]) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(claims["source"], pa.array(sources, pa.string())))


def is_new() -> Column:
    return F.col(FILE).isNull()


def is_gone() -> Column:
    return F.col("fate").isin(_GONE)
