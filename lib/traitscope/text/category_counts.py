"""Counts words by a dictionary's categories, in the manner of LIWC."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from traitscope.performance import compiled
from traitscope.text.dictionary import Dictionary
from traitscope.text.matches import Matcher, SplitTokens


class CategoryCounter:
    def __init__(self, dictionary: Dictionary) -> None:
        self._matcher = Matcher(dictionary)
        self._categories = dictionary.categories.offsets, dictionary.categories.values
        self._width = 1 + len(dictionary.members)

    def count(self, texts: pa.Array) -> csr_array:
        """A row for each text: its words, then those of each category.

        Each word of a phrase counts. A term without a word, such as `:)`, counts as one.
        """
        tokens = SplitTokens.of(texts, is_bare=True)
        terms, goes_on = self._matcher.terms_of(tokens)
        rows = _rows(terms, goes_on, tokens.is_word, tokens.offsets, *self._categories, self._width)
        return csr_array(rows, (len(texts), self._width))


@compiled
def _rows(
    terms: np.ndarray,
    goes_on: np.ndarray,
    is_word: np.ndarray,
    starts: np.ndarray,
    first_category: np.ndarray,
    categories: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values, columns and offsets of a sparse matrix."""
    most = len(starts)
    for term in terms:
        most += first_category[term + 1] - first_category[term] if term >= 0 else 0
    values, columns = np.empty(most, np.int64), np.empty(most, np.int64)
    offsets, counts, filled = np.zeros(len(starts), np.int64), np.zeros(width, np.int64), 0
    for text in range(len(starts) - 1):
        columns[filled], in_match = 0, 0
        filled += 1
        for at in range(starts[text], starts[text + 1]):
            counts[0] += is_word[at]
            in_match = in_match * goes_on[at] + is_word[at]
            if terms[at] < 0 or (at + 1 < len(terms) and goes_on[at + 1]):
                continue
            for place in range(first_category[terms[at]], first_category[terms[at] + 1]):
                columns[filled] = column = 1 + categories[place]
                filled += counts[column] == 0
                counts[column] += max(in_match, 1)
        for place in range(offsets[text], filled):
            values[place], counts[columns[place]] = counts[columns[place]], 0
        offsets[text + 1] = filled
    return values[:filled], columns[:filled], offsets
