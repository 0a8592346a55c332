"""What the teacher and the student learn from: the vocabulary, answers and plain sentences."""

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pyarrow as pa

from traitscope.pen.building import rewriting
from traitscope.pen.building.corpora import Corpora
from traitscope.pen.building.labels import LABELLED, QUESTIONS, shares_as_answers
from traitscope.pen.building.made_up import made_up_sentences, seed_words
from traitscope.pen.building.rewriting import Rewrite
from traitscope.pen.instrument import TRAITS
from traitscope.pen.sentences import cut
from traitscope.pen.spelling import ORDINARY, Speller
from traitscope.text.morphology import english_words
from traitscope.text.words import remove_links_and_mentions

# A word of fewer users could name one of them.
_FEWEST_USERS = 5
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")
_SIGNS = ["#", ".", ",", ";", ":", '"', "...", "!", "!!", "?", "??"]
_IN_THE_FIRST_ROUND, _OF_EACH_CORPUS = 76_000, 6000
# The teacher reads this many plain sentences, and up to as many tweets, for the student.
_TAUGHT, _LONGEST_TAUGHT = 90_000, 120
_FRAMES = ["{}", "I am so {}", "You are {}", "That was {}.", "What a {}!", "I {} you", "#{}"]
# Raters mind swearing a little even where it is aimed at nobody.
_HOSTILITY_OF_AN_OATH = 0.08


@dataclass(frozen=True)
class Material:
    speller: Speller
    # `text`, and a column for each of the `QUESTIONS`, which is null where it was not asked.
    answers: pd.DataFrame
    # Distinct real sentences in a random order, as a transformer reads them.
    sentences: list[str]
    # Everyday posts, which show feeling far more often than most sentences do.
    tweets: list[str]
    # Texts that the instrument is measured on, by `_key`.
    withheld: Collection[str]

    @classmethod
    def of(
        cls, corpora: Corpora, left_out: Collection[str], withheld: Iterable[str], random: Random
    ) -> "Material":
        labelled = pd.concat([LABELLED[name](corpora) for name in LABELLED if name not in left_out])
        users = [corpora.reddit(), corpora.forum(), corpora.congress()]
        texts = [*labelled["text"], *(text for posts in users for text in posts["text"])]
        writers = [" ".join(own) for posts in users for _, own in posts.groupby("user_id")["text"]]
        tweets = (
            [] if "sentiment140" in left_out else corpora.sentiment140("training.subset")["text"]
        )
        # These corpora do not say who wrote what, but few of their writers have two posts.
        speller = _speller([*writers, *dict.fromkeys([*labelled["text"], *tweets])])
        keys = set(_keys(list(withheld), speller)) - {""}
        allowed = partial(_without, keys, speller)
        prose = dict.fromkeys(cut(pa.array([*texts, *tweets], pa.large_string()), speller).prose())
        sentences = [text for text in prose if text and _key(text) not in keys]
        random.shuffle(sentences)
        seeds = seed_words(speller.swearing)
        made_up = shares_as_answers(*zip(*made_up_sentences(random), *seeds.items(), strict=True))
        labelled, made_up = allowed(labelled), allowed(made_up)
        answers = pd.concat([labelled, made_up, *_rewritten(labelled, made_up, random)])
        answers = allowed(answers).reindex(columns=["text", *QUESTIONS])
        return cls(speller, answers, sentences, list(tweets), keys)

    def harsh_words(self) -> set[str]:
        hostile = (word for word, shares in seed_words(()).items() if shares[0] >= max(shares))
        lists = self.speller.lists
        return {*hostile, *lists["swearing"], *lists["slurs"], *lists["often_masked"]}

    def rounds(self, toxicity: pd.DataFrame, random: Random) -> list[pd.DataFrame]:
        """The teacher's answers: a large draw of all, and then as many from each corpus."""
        answers = pd.concat([self.answers, toxicity])
        first, shuffled = (answers.sample(frac=1, random_state=number) for number in range(2))
        corpora = shuffled[list(QUESTIONS)].notna().to_numpy() @ 2 ** np.arange(len(QUESTIONS))
        even = shuffled.groupby(corpora).head(_OF_EACH_CORPUS)
        coarse = _swearing(self.answers, 0.12, rewriting.in_coarse_words, random)
        second = pd.concat([even, self._allowed(coarse), self._made_up(random, times=1)])
        return [first[:_IN_THE_FIRST_ROUND], second.sample(frac=1, random_state=0)]

    def known_shares(self, random: Random) -> pd.DataFrame:
        """The texts whose shares need no teacher, with more draws of the model-labelled ones."""
        return pd.concat([self.answers.dropna(subset=TRAITS), self._made_up(random, times=4)])

    def _made_up(self, random: Random, times: int) -> pd.DataFrame:
        drawn = made_up_sentences(random, times=times)
        return self._allowed(shares_as_answers(*zip(*drawn, strict=True)))

    def _allowed(self, rows: pd.DataFrame) -> pd.DataFrame:
        return _without(self.withheld, self.speller, rows)

    def to_be_taught(self, random: Random) -> list[str]:
        """Real sentences, and variations that show the student what each word does."""
        vocabulary = self.speller.vocabulary
        telling = [*seed_words(()), *sorted(self.speller.swearing)]
        answered = list(self.answers["text"][self.answers[TRAITS[0]].isna()])
        short = [text for text in self.sentences if len(text) < _LONGEST_TAUGHT][:_TAUGHT]
        tweets = random.sample(self.tweets, min(_TAUGHT, len(self.tweets)))
        framed = [random.choice(_FRAMES).format(word) for word in [*vocabulary, *telling * 4]]
        made_up = [text for text, _ in made_up_sentences(random)]
        originals = [*short, *tweets, *answered, *made_up * 4]
        changed = [
            rewriting.varied(text, random, random.choice([telling, vocabulary]))
            for text in random.choices(originals, k=len(short) // 3)
            if text.strip()
        ]
        changed += [rewriting.in_coarse_words(text, random) for text in short[::12]]
        texts = pa.array([*answered, *tweets, *short, *framed, *changed], pa.large_string())
        prose = dict.fromkeys(cut(texts, self.speller).prose())
        return [text for text in prose if text and _key(text) not in self.withheld]


def _without(withheld: Collection[str], speller: Speller, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[[key not in withheld for key in _keys(rows["text"], speller)]]


def _key(text: str) -> str:
    """The same for texts that differ only in case, blanks and signs."""
    return re.sub("[^a-z]+", "", text.lower())


def _keys(texts: Collection[str], speller: Speller) -> list[str]:
    """Also the same whichever group they name, and however they disguise a word."""
    sentences, keys = cut(pa.array(texts, pa.string()), speller), [""] * len(texts)
    for post, text in zip(sentences.posts, sentences.prose(), strict=True):
        keys[post] += _key(text)
    return keys


def _speller(writers: Sequence[str]) -> Speller:
    """With the words, signs and emoji of enough writers, the most widely used first."""
    listed = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))
    lists = {name: words.split() for name, words in listed.items()}
    # Hashtags stay out, so that they are read by their parts.
    plain, users = Speller([], lists), Counter[str]()
    for text in remove_links_and_mentions(pa.array(writers, pa.large_string())).to_pylist():
        lower = re.sub(r"#\w+", "", text.lower().replace("’", "'"))
        faces = (
            chunk for chunk in set(text.split()) if not (chunk[-1].isalpha() and len(chunk) > 3)
        )
        signs = (t for chunk in faces for t in plain.tokens(chunk) if not t[0].isalpha())
        users.update(sorted({*_WORD.findall(lower), *map(str.lower, signs)}))
    common = [
        word
        for word, count in users.most_common()
        if count >= _FEWEST_USERS and not re.search(r"^<[a-z]|(.)\1\1\1|.{20}", word)
    ]
    known = [*common, *_SIGNS, *sorted(plain.swearing), *seed_words(())]
    speller = Speller(list(dict.fromkeys(known)), lists)
    english = sorted({form for word in english_words() for form in (word, f"{word.rstrip('s')}s")})
    return Speller(
        speller.vocabulary, lists | {ORDINARY: [*filter(speller.would_misread, english)]}
    )


def _rewritten(labelled: pd.DataFrame, made_up: pd.DataFrame, random: Random) -> list[pd.DataFrame]:
    """Copies that keep their answers in another dialect, about a group, or with an oath."""
    swearing = _swearing(pd.concat([labelled, made_up]), 0.12, rewriting.with_an_oath, random)
    return [
        _copies(pd.concat([labelled, made_up]), 0.12, rewriting.in_vernacular, random),
        _copies(labelled, 0.6, rewriting.naming_a_group, random),
        swearing,
    ]


def _swearing(answers: pd.DataFrame, part: float, rewrite: Rewrite, random: Random) -> pd.DataFrame:
    """Copies of that part of the calm texts, which swear and are hardly more hostile for it."""
    copies = _copies(answers[answers[TRAITS[0]] < _HOSTILITY_OF_AN_OATH], part, rewrite, random)
    copies[list(TRAITS)] *= 1 - _HOSTILITY_OF_AN_OATH
    copies[TRAITS[0]] += _HOSTILITY_OF_AN_OATH
    return copies


def _copies(answers: pd.DataFrame, part: float, rewrite: Rewrite, random: Random) -> pd.DataFrame:
    drawn = answers.sample(frac=part, random_state=random.randrange(2**32))
    texts = [rewrite(text, random) for text in drawn["text"]]
    return drawn.assign(text=texts)[drawn["text"].to_numpy() != texts]
