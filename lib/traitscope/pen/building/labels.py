"""Turns each corpus's labels into answers to questions about the shares."""

import json
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from traitscope.pen.building.corpora import EMOTIONS, Corpora
from traitscope.pen.instrument import TRAITS


class Question(NamedTuple):
    """Its answer, from 0 to 1, rises with the sum of these shares.

    Corpora draw their lines in different places, so the teacher learns a slope and a threshold for
    each question. Only the traits' own questions ask for the share itself, which sets the scale.
    """

    shares: tuple[int, ...]
    # Its raters counted any swearing as a yes, which must not be put down to the share.
    counts_swearing: bool = False


_HOSTILE, _GLAD, _LOW, _NEGATIVE = (0,), (1,), (2,), (0, 2)
QUESTIONS = {
    **{trait: Question((number,)) for number, trait in enumerate(TRAITS)},
    "offensive": Question(_HOSTILE, counts_swearing=True),
    "toxic": Question(_HOSTILE, counts_swearing=True),
    "tweet_anger": Question(_HOSTILE, counts_swearing=True),
    "tweet_joy": Question(_GLAD),
    "tweet_sadness": Question(_LOW),
    "tweet_positive": Question(_GLAD),
    "tweet_negative": Question(_NEGATIVE),
    "smiley": Question(_GLAD),
    "frown": Question(_NEGATIVE),
    "review_positive": Question(_GLAD),
    "review_negative": Question(_NEGATIVE),
    "story_anger": Question(_HOSTILE),
    "story_joy": Question(_GLAD),
    "story_distress": Question(_LOW),
}


def shares_as_answers(texts: Collection[str], shares: Collection) -> pd.DataFrame:
    return pd.DataFrame(np.array(list(shares), float), columns=TRAITS).assign(text=list(texts))


def _goemotions(corpora: Corpora) -> pd.DataFrame:
    posts = corpora.goemotions(held_out=False)
    shares = np.array(
        [[max(of.get(name, 0) for name in names) for of in EMOTIONS] for names in posts["emotions"]]
    )
    return shares_as_answers(posts["text"], shares / np.maximum(shares.sum(1, keepdims=True), 1))


def _tweeteval(corpora: Corpora) -> pd.DataFrame:
    """The two small tasks are given twice."""
    offence, emotion, sentiment = (
        corpora.tweeteval(task, held_out=False) for task in ("offensive", "emotion", "sentiment")
    )
    emotion = emotion.assign(
        tweet_anger=emotion["label"] == 0,
        tweet_joy=emotion["label"].map({1: 1, 2: 0.5}).fillna(0),
        tweet_sadness=emotion["label"] == 3,
    )
    sentiment = sentiment.assign(
        tweet_positive=sentiment["label"] == 2, tweet_negative=sentiment["label"] == 0
    )
    return pd.concat([offence.assign(offensive=offence["label"]), *[emotion, sentiment] * 2])


def _sentiment140(corpora: Corpora) -> pd.DataFrame:
    posts = corpora.sentiment140("training.subset").groupby("label").sample(frac=1, random_state=0)
    posts = posts.groupby("label").head(3500)
    return posts.assign(smiley=posts["label"] == 4, frown=posts["label"] == 0)


def _dynasent(corpora: Corpora) -> pd.DataFrame:
    posts = corpora.parquet("post_labels/dynasent").query("sentiment != 'mixed'")
    return posts.assign(
        review_positive=posts["sentiment"] == "positive",
        review_negative=posts["sentiment"] == "negative",
    )


def _brighter(corpora: Corpora) -> pd.DataFrame:
    posts = corpora.parquet("post_labels/brighter_english")
    strength = np.array([0, 0.7, 0.9, 1])
    answers = posts.assign(
        story_anger=strength[posts["anger"]],
        story_joy=strength[posts["joy"]],
        story_distress=strength[posts[["fear", "sadness"]].max(axis=1)],
    )
    return pd.concat([answers] * 2)


def _toxic_spans(corpora: Corpora) -> pd.DataFrame:
    """Sentences in which two raters marked something. All are toxic, so a third will do."""
    posts = corpora.parquet("post_labels/toxic_spans")
    marked = [
        sentence[0].strip()
        for text, spans in zip(posts["text"], posts["spans"].map(json.loads), strict=True)
        for sentence in re.finditer(r"[^.!?\n]+[.!?]*", text)
        if sum(sentence.start() <= start < sentence.end() for start, _ in spans) >= 2
    ]
    return pd.DataFrame({"text": marked[::3], "toxic": 0.9})


# Each gives `text`, and a column for each question that it answers.
LABELLED: dict[str, Callable[[Corpora], pd.DataFrame]] = {
    "goemotions": _goemotions,
    "tweeteval": _tweeteval,
    "sentiment140": _sentiment140,
    "dynasent": _dynasent,
    "brighter": _brighter,
    "toxic_spans": _toxic_spans,
}
