"""Words, wildcards and phrases that match as they were typed, among SLDA's tokens."""

import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa

from traitscope.text.dictionary import WILDCARD, Dictionary
from traitscope.text.matches import Matcher, SplitTokens
from traitscope.text.tokens import Tokens, split_chunk, tokenise

# In a token that a pattern matched, it stands between what was written and that pattern.
MATCHED_BY = "\t"
# Posts lose these between and before words, so a pattern may too.
_JOINERS = r"[\s#/&'’\-‐‑–\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\u200d]"


def pattern_of(typed: str) -> str | None:
    """Its tokens with spaces between them, or None if they would say less than was typed."""
    lowered = typed.lower().strip()
    stem = lowered.removesuffix(WILDCARD)
    tokens = [token for chunk in stem.split() for token in split_chunk(chunk, numbers=True)]
    kept, given = (set(re.sub(_JOINERS, "", text)) for text in ("".join(tokens), stem))
    is_whole = tokens and kept >= given and not re.search(r"\*(?!\w)|(?<!\w)\*|\w\?\w", stem)
    if not is_whole or (stem != lowered and not stem[-1].isalnum()):
        return None
    return " ".join(tokens) + WILDCARD * (stem != lowered)


class Patterns:
    """Where several match, the longest phrase wins, then the word, then the longest wildcard."""

    def __init__(self, patterns: Iterable[str]) -> None:
        """From `pattern_of`."""
        self._dictionary = Dictionary({"": patterns}, str.split)
        self.patterns = self._dictionary.terms

    def within(self, text: str) -> list[str]:
        """Those that match in a word, or in another pattern."""
        return [self.patterns[number] for number in self._dictionary.find(text)]

    def tokenise(self, texts: pa.Array) -> Tokens:
        """Each match becomes one token: what was written, `MATCHED_BY`, and the pattern."""
        tokens = tokenise(texts, numbers=True)
        found, goes_on = self._matcher.terms_of(
            SplitTokens(tokens.words, tokens.ids, tokens.offsets)
        )
        starts = np.flatnonzero(~goes_on)
        is_match, ends = found[starts] >= 0, np.append(starts[1:], len(goes_on))
        words, ids = tokens.words.to_pylist(), tokens.ids[starts]
        # Only a pattern's last word can vary, so the two tell all that was written.
        pairs = found[starts[is_match]] * len(words) + tokens.ids[ends[is_match] - 1]
        distinct, numbers = np.unique(pairs, return_inverse=True)
        ids[is_match] = len(words) + numbers
        matches = []
        for number, last in (divmod(pair, len(words)) for pair in distinct.tolist()):
            pattern = self.patterns[number]
            matches.append(" ".join([*pattern.split()[:-1], words[last]]) + MATCHED_BY + pattern)
        return Tokens(
            pa.array([*words, *matches], pa.string()),
            ids,
            np.searchsorted(starts, tokens.offsets),
            tokens.is_negated[starts],
        )

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._dictionary)
