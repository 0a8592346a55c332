"""What is settled before sampling: the topics, their seeds, the vocabulary and the beliefs."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from traitscope.errors import TraitscopeError
from traitscope.settings.slda import SldaSettings
from traitscope.slda import seeds as seed_sets
from traitscope.slda.lexicon import Entry, read_lexicon, spare_seeds
from traitscope.slda.seeds import PEN, Seeds
from traitscope.slda.vocabulary import Vocabulary
from traitscope.text.morphology import frequency
from traitscope.text.terms import TermRules, negated

# The chance that a use of a seed belongs to its topic, and its weight against the lexicon's view.
_SEED_EVIDENCE, _SEED_WEIGHT = 0.95, 0.5
# Beside the lexicon, what a corpus adds is often subject or dialect, so it never makes a label.
_CAP_BESIDE_LEXICON = 0.2


@dataclass(frozen=True)
class Design:
    """The arrays have a row for each term.

    `belief` gives the chance that a use of the term belongs to each seeded topic, where
    `is_listed` says that seeds or lexicon have a view. `words` spells each term as it is most used.
    """

    vocabulary: Vocabulary
    words: list[str]
    counts: NDArray[np.int64]
    seeds: dict[str, dict[str, int]]
    vague_seeds: list[str]
    belief: NDArray[np.float64]
    is_listed: NDArray[np.bool_]
    # The most evidence that a word can gain from the corpus alone.
    learning_cap: float

    @cached_property
    def is_seed(self) -> NDArray[np.bool_]:
        """Terms by seeded topics."""
        matrix = np.zeros(self.belief.shape, bool)
        for topic, terms in enumerate(self.seeds.values()):
            matrix[list(terms.values()), topic] = True
        return matrix


class Designer:
    """Checks the seeds when it is made, and needs the corpus only for `design`."""

    def __init__(self, settings: SldaSettings) -> None:
        self.settings = settings
        seeds = seed_sets.read_seeds(settings.seeds)
        if settings.against_rest and settings.against_rest not in seeds:
            raise TraitscopeError(f"slda.against_rest must be one of: {', '.join(seeds)}.")
        if len(seeds) + settings.unseeded_topics < 2:
            raise TraitscopeError("One topic is too few: raise slda.unseeded_topics.")
        self._lexicon = read_lexicon() if settings.lexicon and set(PEN) <= set(seeds) else {}
        # The lexicon may overrule the paper's seeds, but not a user's own.
        neutral = {word for word, entry in self._lexicon.items() if not entry.evidence}
        vague = set() if settings.seeds else neutral
        self._vague = [word for words in seeds.values() for word in words if word in vague]
        self._seeds = {name: [w for w in words if w not in vague] for name, words in seeds.items()}
        self.rules = TermRules(
            seeds=frozenset(word for words in self._seeds.values() for word in words),
            marks={word: entry.mark for word, entry in self._lexicon.items()},
            negation=settings.negation,
        )
        self._terms: dict[str, str] = {}

    def clean_listed_words(self) -> None:
        """The part of `design` that needs no corpus, for a driver that would wait for one."""
        for word in (*self.rules.seeds, *self._lexicon):
            self._term(word)

    def design(self, word_terms: pa.Table) -> Design:
        """`word_terms` has the corpus's words as `vocabulary.with_terms` gives them."""
        found = _term_counts(word_terms)
        spares = spare_seeds().values() if self.settings.seeds_per_topic else ()
        candidates = {
            self._term(word) for words in (*self._seeds.values(), *spares) for word in words
        }
        seeds = self._chosen_seeds(_among(found, candidates)[0])
        beliefs, listed_spellings = self._beliefs(seeds)
        common = found.filter(pc.field("count") >= self.settings.min_count)
        common = common.sort_by([("count", "descending"), ("term", "ascending")])
        terms = sorted({*common["term"][: self.settings.max_terms].to_pylist(), *beliefs})
        vocabulary = Vocabulary.of(terms, self.rules, word_terms, self.settings.min_count)
        counts, commonest = _among(found, terms)
        spellings = listed_spellings | {
            term: _shown(term, word, listed_spellings, vocabulary.frequent)
            for term, word in commonest.items()
        }
        return Design(
            vocabulary,
            words=[spellings[term] for term in terms],
            counts=np.array([counts[term] for term in terms], np.int64),
            seeds={
                topic: {word: vocabulary.index[self._term(word)] for word in words}
                for topic, words in seeds.items()
            },
            vague_seeds=self._vague,
            belief=np.array([[beliefs.get(t, {}).get(k, 0.0) for k in seeds] for t in terms]),
            is_listed=np.array([term in beliefs for term in terms]),
            learning_cap=_CAP_BESIDE_LEXICON if self._lexicon else 1.0,
        )

    def _term(self, word: str) -> str:
        if word not in self._terms:
            self._terms[word] = self.rules.terms(word, is_frequent=True)[0] or word
        return self._terms[word]

    def _chosen_seeds(self, counts: Counter[str]) -> Seeds:
        seeds, settings = self._seeds, self.settings
        if settings.seeds_per_topic:
            seeds = seed_sets.most_frequent(
                seeds, spare_seeds(), settings.seeds_per_topic, self._term, counts.__getitem__
            )
        return (
            seed_sets.against_rest(seeds, settings.against_rest) if settings.against_rest else seeds
        )

    def _beliefs(self, seeds: Seeds) -> tuple[dict[str, dict[str, float]], dict[str, str]]:
        """For each term of the lexicon and the seeds: its evidence by topic, and a spelling."""
        entries: dict[str, list[Entry]] = defaultdict(list)
        spellings: dict[str, str] = {}
        for word, entry in self._lexicon.items():
            entries[term := self._term(word)].append(entry)
            spellings.setdefault(term, word)
        beliefs = {}
        for term, of_term in entries.items():
            deciding = [entry for entry in of_term if entry.is_grouped] or of_term
            beliefs[term] = self._mean([entry.evidence for entry in deciding], seeds)
            if beliefs[term] and self.rules.negation:
                beliefs[negated(term)] = self._mean([entry.negated for entry in deciding], seeds)
                spellings[negated(term)] = f"not {spellings[term]}"
        topics_of: dict[str, set[str]] = defaultdict(set)
        for topic, words in seeds.items():
            for word in words:
                topics_of[term := self._term(word)].add(topic)
                spellings.setdefault(term, word)
        for term, topics in topics_of.items():
            own = dict.fromkeys(topics, _SEED_EVIDENCE / len(topics))
            other = beliefs.get(term) or own
            beliefs[term] = {
                topic: _SEED_WEIGHT * own.get(topic, 0) + (1 - _SEED_WEIGHT) * other.get(topic, 0)
                for topic in seeds
            }
        return beliefs, spellings

    def _mean(self, evidence: list[dict[str, float]], seeds: Seeds) -> dict[str, float]:
        """The mean by topic, where `against_rest` has merged some of the lexicon's topics."""
        mean: dict[str, float] = defaultdict(float)
        for chances in evidence:
            for topic, chance in chances.items():
                name = topic if topic in seeds else f"not_{self.settings.against_rest}"
                mean[name] += chance / len(evidence)
        return mean


def _shown(term: str, spelling: str, listed: dict[str, str], frequent: Collection[str]) -> str:
    """A rare spelling may be somebody's name that was corrected to this term."""
    word = spelling.removeprefix("not ")
    if word in frequent:
        return spelling
    return listed.get(term) or (spelling if frequency(word) else term)


def _term_counts(words: pa.Table) -> pa.Table:
    """Each `term`, its `count`, and its commonest spelling as `word`."""
    words = words.filter(pc.field("term").is_valid())
    words = words.sort_by([("count", "descending"), ("word", "ascending")])
    turning = words.filter(pc.field("negated_term") != pc.field("term"))
    turned = pc.multiply(
        words["negated"], pc.not_equal(words["term"], words["negated_term"]).cast(pa.int64())
    )
    plain = [words["term"], pc.subtract(words["count"], turned), words["word"]]
    negations = pc.binary_join_element_wise("not", turning["word"], " ")
    parts = plain, [turning["negated_term"], turning["negated"], negations]
    uses = pa.concat_tables(pa.table(part, ["term", "count", "word"]) for part in parts)
    by_term = uses.group_by("term", use_threads=False).aggregate(
        [("count", "sum"), ("word", "first")]
    )
    return by_term.select(["term", "count_sum", "word_first"]).rename_columns(uses.column_names)


def _among(found: pa.Table, terms: Collection[str]) -> tuple[Counter[str], dict[str, str]]:
    """The counts and the spellings of those terms."""
    rows = found.filter(pc.is_in(found["term"], pa.array(terms, pa.string()))).to_pydict()
    counts, words = (dict(zip(rows["term"], rows[name], strict=True)) for name in ("count", "word"))
    return Counter(counts), words
