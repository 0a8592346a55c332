"""From a user's posts to their graph: the one preprocessing of training and scoring."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import torch

from traitscope.den.graph import UserGraph
from traitscope.den.sample import Sample
from traitscope.encoder.model import Encoder
from traitscope.lists import Lists, offsets_of
from traitscope.settings.den import DenSettings
from traitscope.strings import Remembered
from traitscope.text.dictionary import Dictionary
from traitscope.text.masking import clean_for_den
from traitscope.text.matches import Matcher, SplitTokens
from traitscope.text.words import count_words

# Below this share, a user's "English" posts are likely the language detector's mistakes.
_LEAST_ENGLISH = 0.2

Built = tuple[str, UserGraph | None]
_hashes = Remembered.each(lambda word: zlib.crc32(word.encode()), pa.uint32())


@dataclass(frozen=True)
class GraphBuilder:
    settings: DenSettings
    dictionary: Dictionary
    encoder: Encoder

    def build(self, samples: Sequence[Sample], *, embed: bool = True) -> Iterator[list[Built]]:
        """Each user's status and, if that is `ok`, their graph; in order, a group at a time."""
        for built in self.encoder.ahead(map(self._build_group, self._groups(samples))):
            if embed:
                self.embed([graph for _, graph in built if graph])
            yield built

    def embed(self, graphs: Sequence[UserGraph]) -> None:
        """Give vectors to the graphs that have none."""
        graphs = [graph for graph in graphs if graph.vectors is None]
        vectors = self.encoder.embed_tokens(Lists.together([graph.tokens for graph in graphs]))
        # numpy converts number by number.
        halves, start = torch.from_numpy(vectors).half().numpy(), 0
        for graph in graphs:
            graph.vectors = halves[start : (start := start + len(graph.tokens))]

    def graph_of(self, texts: list[str], tokens: Lists) -> UserGraph:
        """Of text that is masked and cut already."""
        split = SplitTokens.of(pa.array(texts, pa.string()))
        found, goes_on = self.matcher.terms_of(split)
        terms = Lists(found, split.offsets).keeping((found >= 0) & ~goes_on)
        hashes = np.asarray(_hashes(split.words)).view(np.int32)
        return UserGraph(texts, tokens, terms, Lists(hashes.take(split.ids), split.offsets))

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.dictionary)

    def _groups(self, samples: Sequence[Sample]) -> Iterator[list[Sample]]:
        group: list[Sample] = []
        posts = 0
        for number, sample in enumerate(samples, 1):
            group.append(sample)
            posts += max(len(sample.texts), sample.english_words // 50)
            if posts >= self.encoder.posts_at_once or number == len(samples):
                yield group
                group, posts = [], 0

    def _build_group(self, samples: list[Sample]) -> list[Built]:
        raw = pa.array([text for sample in samples for text in sample.texts], pa.large_string())
        cleaned = clean_for_den(raw, self.settings.masking)
        posts = zip(cleaned.to_pylist(), count_words(cleaned).to_pylist(), strict=True)
        statuses, texts = [], []
        for sample in samples:
            own = {text: words for text, words in islice(posts, len(sample.texts)) if words}
            statuses.append(self._status(sample, sum(own.values())))
            texts.append(list(own) if statuses[-1] == "ok" else [])
        everyone, users = self._graph_of_users(texts)
        ends = pairwise(users.tolist())
        return [
            (status, everyone.between(*own) if status == "ok" else None)
            for status, own in zip(statuses, ends, strict=True)
        ]

    def _status(self, sample: Sample, words_read: int) -> str:
        is_enough = words_read >= self.settings.min_words
        all_words = sample.english_words + sample.other_words
        if sample.english_words < all_words * (_LEAST_ENGLISH if is_enough else 0.5):
            return "not_english"
        return "ok" if is_enough else "too_little_text"

    def _graph_of_users(self, users: list[list[str]]) -> tuple[UserGraph, np.ndarray]:
        """All their posts in one graph, where each user's start, and where the last one's end."""
        tokenizer, is_cut = self.encoder.tokenizer, self.settings.long_posts != "truncate"
        texts = list(chain.from_iterable(users))
        pieces = tokenizer.cut(texts) if is_cut else tokenizer.truncate(texts)
        authors = np.repeat(np.arange(len(users)), list(map(len, users)))[pieces.owners]
        # Every text's first piece, then every second one, so that one rant cannot fill the cap.
        order = np.lexsort((_ranks(pieces.owners), authors))
        order = order[_ranks(authors) < self.settings.max_posts]
        graph = self.graph_of([pieces.texts[n] for n in order.tolist()], pieces.ids.take(order))
        return graph, offsets_of(np.bincount(authors[order], minlength=len(users)))


def _ranks(ordered: np.ndarray) -> np.ndarray:
    """For each number, how many equal ones come before it."""
    return np.arange(len(ordered)) - ordered.searchsorted(ordered)
