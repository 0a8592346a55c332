"""What counts as a link, a mention and a word. The patterns suit both RE2 and `re`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LINK = r"(?i:https?://|\bwww\.|\bpic\.twitter\.com/)\S*"
MENTION = r"\B@[\w.-]*\w(?:@[\w.-]*\w)?|\B/[ur]/[\w-]+|\b[ur]/[\w-]+"
ADDRESS = r"[\w.+-]+@[\w-]+\.[\w.-]*\w"


def remove_links_and_mentions(texts: pa.Array) -> pa.Array:
    """The texts without links, e-mail addresses and the names of accounts and subreddits."""
    return pc.replace_substring_regex(texts, f"{LINK}|{ADDRESS}|{MENTION}", " ")


def count_words(texts: pa.Array) -> pa.Array:
    """For each text, its runs of non-blanks that hold a letter, links and mentions aside."""
    return pa.array(SplitTexts(texts).n_words, mask=texts.is_null().to_numpy(False))


class SplitTexts:
    """Texts cut at blanks, so that a pattern runs once on each distinct piece."""

    def __init__(self, texts: pa.Array) -> None:
        whole = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
        self.texts = whole.fill_null("")
        pieces = pc.ascii_split_whitespace(self.texts)
        coded = pieces.flatten().dictionary_encode()
        self.codes, self.offsets = coded.indices.to_numpy(), pieces.offsets.to_numpy()
        self.as_written = coded.dictionary
        self.distinct = remove_links_and_mentions(coded.dictionary)
        self.words_in_each = pc.count_substring_regex(self.distinct, r"\pL[^\s\pZ]*")
        self.n_words = self.totals(self.words_in_each)

    def totals(self, values: pa.Array) -> np.ndarray:
        """For each text, the sum over its pieces of a value given for each of `distinct`."""
        # Splitting gives even an empty text one piece, which `reduceat` relies on.
        each = values.to_numpy(False).astype(np.int32)[self.codes]
        return np.add.reduceat(each, self.offsets[:-1], dtype=np.int32)
