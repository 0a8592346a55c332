"""What counts as a link, a mention and a word. The patterns suit both RE2 and `re`."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LINK = r"(?i:https?://|\bwww\.|\bpic\.twitter\.com/)\S*"
MENTION = r"\B@[\w.-]*\w(?:@[\w.-]*\w)?|\B/[ur]/[\w-]+|\b[ur]/[\w-]+"
_ADDRESS = r"[\w.+-]+@[\w-]+\.[\w.-]*\w"


def remove_links(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, LINK, " ")


def remove_links_and_mentions(texts: pa.Array) -> pa.Array:
    """The texts without links, e-mail addresses and the names of accounts and subreddits."""
    return pc.replace_substring_regex(texts, f"{LINK}|{_ADDRESS}|{MENTION}", " ")


def count_words(texts: pa.Array) -> pa.Array:
    """For each text, its runs of non-blanks that hold a letter, links and mentions aside."""
    return pc.count_substring_regex(remove_links_and_mentions(texts), r"\pL\S*")


def sum_over_tokens(texts: pa.Array, measure: Callable[[pa.Array], pa.Array]) -> np.ndarray:
    """For each text, the sum of a measure that is worked out once for each distinct token."""
    tokens = pc.ascii_split_whitespace(texts)
    coded = tokens.flatten().dictionary_encode()
    values = measure(coded.dictionary).to_numpy(zero_copy_only=False)
    totals = np.concatenate([[0], np.cumsum(values[coded.indices.to_numpy()])])
    return np.diff(totals[tokens.offsets.to_numpy()])
