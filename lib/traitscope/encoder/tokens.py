"""From text to the encoder's token ids, without torch."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from traitscope.encoder.alignment import Alignment
from traitscope.encoder.vocabulary import Vocabulary
from traitscope.lists import Lists
from traitscope.performance import compiled


class Pieces(NamedTuple):
    """Stretches of text that the encoder can read whole. `ids` include the special tokens."""

    texts: list[str]
    ids: Lists
    # The number of the text that each is from.
    owners: np.ndarray


class PostTokenizer:
    def __init__(self, folder: Path, max_tokens: int) -> None:
        self._vocabulary = Vocabulary(folder)
        self._special = np.array(self._vocabulary.special_ids, np.int32)
        self._room = max_tokens - len(self._special)

    def save(self, folder: Path) -> None:
        self._vocabulary.save(folder)

    def ids(self, texts: Sequence[str]) -> Lists:
        """The ids of `truncate`, without working out where in the text each token lies."""
        ids = self._vocabulary.encode(texts)
        starts = ids.offsets[:-1]
        return self._closed(ids.values, starts, starts + np.minimum(ids.lengths, self._room))

    def each_token(self) -> Lists:
        """A post for each id of the vocabulary, which has that token alone."""
        ids = np.arange(max(self._vocabulary.tokens().values()) + 1)
        return self._closed(ids.astype(np.int32), ids, ids + 1)

    def truncate(self, texts: Sequence[str]) -> Pieces:
        """The start of each text."""
        ids = self._vocabulary.encode(texts)
        cuts = ids.offsets[:-1][ids.lengths > self._room] + self._room
        pieces = self._pieces(texts, ids, cuts)
        numbers = np.arange(len(texts))
        firsts = pieces.owners.searchsorted(numbers)
        return Pieces([pieces.texts[n] for n in firsts.tolist()], pieces.ids.take(firsts), numbers)

    def cut(self, texts: Sequence[str]) -> Pieces:
        """All of each text, in as few pieces as fit."""
        ids = self._vocabulary.encode(texts)
        cuts = _cuts(ids.values, ids.offsets, self._alignment.starts_word, self._room)
        return self._pieces(texts, ids, cuts)

    @cached_property
    def _alignment(self) -> Alignment:
        return Alignment(self._vocabulary)

    def _pieces(self, texts: Sequence[str], ids: Lists, cuts: np.ndarray) -> Pieces:
        """`cuts` are places among all the `ids`, none at a text's start."""
        after = ids.offsets.searchsorted(cuts)
        characters = self._alignment.offsets(texts, ids, cuts) if len(cuts) else cuts
        bounds = np.insert(ids.offsets, after, cuts)
        owners = np.insert(np.arange(len(texts)), after, after - 1)
        starts = np.insert(np.zeros(len(texts), int), after, characters)
        ends = np.insert(np.fromiter(map(len, texts), int, len(texts)), after - 1, characters)
        stretches = zip(owners.tolist(), starts.tolist(), ends.tolist(), strict=True)
        return Pieces(
            [texts[owner][start:end].strip() for owner, start, end in stretches],
            self._closed(ids.values, bounds[:-1], bounds[1:]),
            owners,
        )

    def _closed(self, ids: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Lists:
        """Those stretches of the ids, each between the special tokens."""
        return Lists(*_between(ids, starts, ends, self._special))


@compiled
def _cuts(ids: np.ndarray, offsets: np.ndarray, starts_word: np.ndarray, room: int) -> np.ndarray:
    """Pieces are about equally long, and end between words where they can."""
    cuts, found = np.empty(len(ids), np.int64), 0
    for text in range(len(offsets) - 1):
        last, end = offsets[text], offsets[text + 1]
        while end - last > room:
            pieces = -((last - end) // room)
            at = even = last - (last - end) // pieces
            while at > last and not starts_word[ids[at]]:
                at -= 1
            cuts[found] = last = at if at > last else even
            found += 1
    return cuts[:found].copy()


@compiled
def _between(
    ids: np.ndarray, starts: np.ndarray, ends: np.ndarray, special: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first of `special` opens a piece, and the others close it."""
    closed = np.empty(len(ids) + len(starts) * len(special), np.int32)
    bounds = np.zeros(len(starts) + 1, np.int64)
    for piece in range(len(starts)):
        first, length = bounds[piece], ends[piece] - starts[piece]
        for at in range(length):
            closed[first + 1 + at] = ids[starts[piece] + at]
        for at in range(len(special)):
            closed[first + at + length * (at > 0)] = special[at]
        bounds[piece + 1] = first + length + len(special)
    return closed[: bounds[-1]], bounds
