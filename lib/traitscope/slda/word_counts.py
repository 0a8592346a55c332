"""How often a corpus has each word, and whether enough users write it.

For a threshold of k users, a word keeps the k lowest hashes of its users. Such lists merge to the
same result in any order, and their length is the exact number of users, up to k.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from traitscope.lists import Lists, offsets_of
from traitscope.performance import compiled
from traitscope.store.arrow_tables import hashes
from traitscope.store.schema import USER_KEY
from traitscope.text.patterns import MATCHED_BY
from traitscope.text.terms import TermRules
from traitscope.text.tokens import Tokens

Numbers = NDArray[np.int32]

_NOBODY = 2**31 - 1
_USERS = pa.list_(pa.uint64())
# `negated` and `negated_users` are the part of `count` and `users` that is under a negation.
WORD_COUNTS = pa.schema(
    {
        "word": pa.string(),
        "count": pa.int64(),
        "negated": pa.int64(),
        "users": _USERS,
        "negated_users": _USERS,
    }
)
WORD_TERMS = pa.schema([*WORD_COUNTS, ("term", pa.string()), ("negated_term", pa.string())])


def user_hashes(posts: pa.RecordBatch) -> NDArray[np.uint64]:
    """A number for each post's `platform` and `user_id`."""
    return hashes(pc.binary_join_element_wise(*posts.select(USER_KEY).columns, "\n"))


def count_tokens(tokens: Tokens, authors: NDArray[np.uint64], min_users: int) -> pa.RecordBatch:
    """A row for each distinct token. `authors` are the posts' `user_hashes`."""
    users, of_posts = np.unique(authors, return_inverse=True)
    ranks, n_words = (
        np.repeat(of_posts.astype(np.int32), np.diff(tokens.offsets)),
        len(tokens.words),
    )
    parts = (tokens.ids, ranks), (tokens.ids[tokens.is_negated], ranks[tokens.is_negated])
    counts = [np.bincount(ids, minlength=n_words) for ids, _ in parts]
    lists = [_lowest_users(*part, users, n_words, min_users) for part in parts]
    return pa.record_batch([tokens.words, *counts, *lists], schema=WORD_COUNTS)


def add_up(counts: pa.Table, min_users: int) -> pa.Table:
    """A row for each value of the first column, with the others' sums and merged users."""
    keys = counts.column(0).dictionary_encode().combine_chunks()
    groups, n_groups = keys.indices.to_numpy(), len(keys.dictionary)

    def total(column: pa.Array) -> pa.Array:
        if column.type != _USERS:
            return pa.array(np.bincount(groups, column.to_numpy(), n_groups).astype(np.int64))
        owners = np.repeat(groups, pc.list_value_length(column).to_numpy())
        users, ranks = np.unique(column.flatten().to_numpy(), return_inverse=True)
        return _lowest_users(owners, ranks.astype(np.int32), users, n_groups, min_users)

    totals = [total(column.combine_chunks()) for column in counts.columns[1:]]
    return pa.table([keys.dictionary, *totals], schema=counts.schema)


def has_enough_users(counts: pa.Table | pa.RecordBatch, min_users: int) -> NDArray[np.bool_]:
    return np.asarray(pc.list_value_length(counts["users"])) >= min_users


def with_terms(counts: pa.RecordBatch, rules: TermRules, min_users: int) -> pa.RecordBatch:
    """Adds each word's terms to its counts over the whole corpus."""
    is_frequent = has_enough_users(counts, min_users).tolist()
    words = zip(counts["word"].to_pylist(), is_frequent, strict=True)
    terms = [rules.terms(word, is_frequent=is_frequent) for word, is_frequent in words]
    columns = [[pair[side] for pair in terms] for side in (0, 1)]
    return pa.record_batch([*counts.columns, *columns], schema=WORD_TERMS)


def words_of(posts: pa.RecordBatch, rules: TermRules, min_users: int) -> pa.Table:
    """`with_terms` for a corpus that fits in memory."""
    counts = count_tokens(rules.tokenise(posts["text"]), user_hashes(posts), min_users)
    return pa.table(with_terms(counts, rules, min_users))


def spellings_of_terms(words: pa.Table) -> pa.Table:
    """From `with_terms`: a `term`, `count`, `users` and `word` for each way a term is written."""
    words = words.filter(pc.field("term").is_valid())
    written = pc.list_element(pc.split_pattern(words["word"], MATCHED_BY), 0)
    words = words.set_column(0, "word", written)
    turns = pc.not_equal(words["term"], words["negated_term"])
    plain_count = pc.subtract(words["count"], pc.if_else(turns, words["negated"], 0))
    plain = [words["term"], plain_count, words["users"], words["word"]]
    turning = words.filter(turns)
    negated = [
        *turning.select(["negated_term", "negated", "negated_users"]).columns,
        pc.binary_join_element_wise("not", turning["word"], " "),
    ]
    names = ["term", "count", "users", "word"]
    return pa.concat_tables(pa.table(part, names) for part in (plain, negated))


def _lowest_users(
    groups: Numbers,
    ranks: Numbers,
    users: NDArray[np.uint64],
    n_groups: int,
    most: int,
) -> pa.ListArray:
    """For each group, its lowest distinct users. Entry i is of `groups[i]` by `users[ranks[i]]`."""
    room = offsets_of(np.bincount(groups, minlength=n_groups).clip(max=most))
    lowest = Lists(_lowest(groups, ranks, room), room)
    kept = lowest.keeping(lowest.values != _NOBODY)
    return pa.ListArray.from_arrays(kept.offsets.astype(np.int32), users[kept.values])


@compiled
def _lowest(groups: Numbers, ranks: Numbers, room: NDArray[np.int64]) -> Numbers:
    """An insertion sort of each group's distinct ranks, in its own stretch of the room."""
    lowest = np.full(room[-1], _NOBODY, np.int32)
    for entry in range(len(groups)):
        start, last, rank = room[groups[entry]], room[groups[entry] + 1] - 1, ranks[entry]
        if rank < lowest[last]:
            place = start
            while lowest[place] < rank:
                place += 1
            if lowest[place] > rank:
                for at in range(last, place, -1):
                    lowest[at] = lowest[at - 1]
                lowest[place] = rank
    return lowest
