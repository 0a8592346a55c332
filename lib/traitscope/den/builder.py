"""From a user's sampled posts to their graph: the one preprocessing of training and scoring."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np
import pyarrow as pa

from traitscope.den.graph import UserGraph
from traitscope.den.sample import Sample
from traitscope.encoder.model import Encoder
from traitscope.encoder.tokens import Piece
from traitscope.settings.den import DenSettings
from traitscope.text.dictionary import Dictionary
from traitscope.text.masking import clean_for_den
from traitscope.text.words import count_words

# Below this share, a user's "English" posts are likely the language detector's mistakes.
_LEAST_ENGLISH = 0.2

Built = tuple[str, UserGraph | None]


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
        vectors = self.encoder.embed_tokens([ids for graph in graphs for ids in graph.tokens])
        ends = np.cumsum([len(graph.tokens) for graph in graphs], dtype=int)
        for graph, rows in zip(graphs, np.split(vectors.astype(np.float16), ends), strict=False):
            graph.vectors = rows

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
        built: list[Built] = []
        for sample in samples:
            own = {text: words for text, words in islice(posts, len(sample.texts)) if words}
            status = self._status(sample, sum(own.values()))
            built.append((status, self._graph(list(own)) if status == "ok" else None))
        return built

    def _status(self, sample: Sample, words_read: int) -> str:
        is_enough = words_read >= self.settings.min_words
        all_words = sample.english_words + sample.other_words
        if sample.english_words < all_words * (_LEAST_ENGLISH if is_enough else 0.5):
            return "not_english"
        return "ok" if is_enough else "too_little_text"

    def _graph(self, texts: list[str]) -> UserGraph:
        pieces = self._pieces(texts)
        terms = [np.array(self.dictionary.find(piece.text), np.int32) for piece in pieces]
        return UserGraph([piece.text for piece in pieces], [piece.ids for piece in pieces], terms)

    def _pieces(self, texts: list[str]) -> list[Piece]:
        tokenizer = self.encoder.tokenizer
        if self.settings.long_posts == "truncate":
            return tokenizer.truncate(texts)
        # Every text's first piece, then every second one, so that one rant cannot fill the cap.
        in_turn = filter(None, chain.from_iterable(zip_longest(*tokenizer.cut(texts))))
        return list(islice(in_turn, self.settings.max_posts))
