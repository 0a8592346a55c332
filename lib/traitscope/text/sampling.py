"""A sample of each user's texts: the distinct ones with the lowest MD5 hashes, in that order.

So the sample of two samples is the sample of all their texts, whatever the order of the posts.
"""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# More than the encoder reads of one user at the default settings.
LONGEST_TEXT = 100_000


def readable_texts(posts: pa.Table | pa.RecordBatch) -> pa.Array:
    """Each post's text, or null unless it has English words."""
    texts = pc.if_else(
        pc.and_(posts["is_english"], pc.greater(posts["n_words"], 0)), posts["text"], None
    )
    if (pc.max(pc.binary_length(texts)).as_py() or 0) > LONGEST_TEXT:
        texts = pc.utf8_slice_codeunits(texts, 0, LONGEST_TEXT)
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def text_hashes(texts: pa.Array) -> pa.Array:
    """In hexadecimal; null where the text is."""
    encoded = texts.cast(pa.large_binary()).to_pylist()
    md5 = hashlib.md5
    found = [
        None if text is None else md5(text, usedforsecurity=False).hexdigest() for text in encoded
    ]
    return pa.array(found, pa.string())


def samples(texts: pa.Array, owners: NDArray[np.integer], n_owners: int, size: int) -> pa.ListArray:
    """A list of at most `size` texts for each owner, numbered from 0. Null texts are left out."""
    rows = pa.table({"owner": owners, "hash": text_hashes(texts), "row": np.arange(len(texts))})
    rows = rows.drop_null().sort_by([("owner", "ascending"), ("hash", "ascending")])
    owner, hashed = rows["owner"].to_numpy(), rows["hash"]
    is_new = np.ones(len(rows), bool)
    is_new[1:] = (owner[1:] != owner[:-1]) | np.asarray(pc.not_equal(hashed[1:], hashed[:-1]), bool)
    owner, row = owner[is_new], rows["row"].to_numpy()[is_new]
    is_kept = np.arange(len(owner)) - np.searchsorted(owner, owner) < size
    offsets = np.searchsorted(owner[is_kept], np.arange(n_owners + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, texts.take(row[is_kept]).cast(pa.string()))
