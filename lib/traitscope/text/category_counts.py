"""Counts words by a dictionary's categories, in the manner of LIWC."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from traitscope.text.dictionary import Dictionary
from traitscope.text.matches import Matcher, SplitTokens
from traitscope.text.words import remove_links_and_mentions


class CategoryCounter:
    def __init__(self, dictionary: Dictionary) -> None:
        self._matcher = Matcher(dictionary)
        self._membership = csr_array(dictionary.membership, dtype=np.int64)

    def count(self, texts: pa.Array) -> csr_array:
        """A row for each text: its words, then those of each category.

        Each word of a phrase counts. A term without a word, such as `:)`, counts as one.
        """
        tokens = SplitTokens.of(remove_links_and_mentions(texts.fill_null("")))
        terms, goes_on = self._matcher.terms_of(tokens)
        is_word, owners, size = tokens.is_word, tokens.owners, len(texts)
        match = np.cumsum(~goes_on) - 1
        words_of_match = np.bincount(match, is_word).astype(np.int64)
        is_found = ~goes_on & (terms >= 0)
        by_term = csr_array(
            (words_of_match[match[is_found]].clip(min=1), (owners[is_found], terms[is_found])),
            (size, self._membership.shape[0]),
        )
        words = np.bincount(owners[is_word], minlength=size)
        return csr_array(hstack([csr_array(words[:, None]), by_term @ self._membership], "csr"))
