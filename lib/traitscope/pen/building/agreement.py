"""Posts that people labelled and no instrument learnt from, as tests of the shares."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
from sklearn.metrics import roc_auc_score

from traitscope.pen.building.corpora import Corpora
from traitscope.pen.instrument import TRAITS

# Gives a column for each trait, `profanity`, and `label`.
Score = Callable[[Sequence[str]], pd.DataFrame]
_P, _E, _N = ([trait] for trait in TRAITS)


@dataclass(frozen=True)
class Task:
    name: str
    # The columns whose sum should be higher for the positive posts.
    columns: Sequence[str]
    texts: Sequence[str]
    is_positive: pd.Series

    def area(self, score: Score) -> float:
        """Under the ROC curve."""
        return float(roc_auc_score(self.is_positive, score(self.texts)[self.columns].sum(axis=1)))


def held_out_tasks(corpora: Corpora) -> Iterator[Task]:
    """Other parts of corpora that it learnt from."""
    offence, emotion, sentiment = (
        corpora.tweeteval(task, held_out=True) for task in ("offensive", "emotion", "sentiment")
    )
    yield _task("TweetEval: offence", _P, offence, [1])
    yield _task("TweetEval: anger", _P, emotion, [0])
    yield _task("TweetEval: joy", _E, emotion, [1])
    yield _task("TweetEval: positive", _E, sentiment, [2])
    yield _task("TweetEval: sadness", _N, emotion, [3])
    yield _task("TweetEval: negative", _P + _N, sentiment, [0])
    comments = corpora.goemotions(held_out=True)
    for name, columns, emotions in [
        ("anger", _P, "anger annoyance disgust"),
        ("positive feeling", _E, "joy love excitement amusement gratitude admiration optimism"),
        ("distress", _N, "sadness grief fear nervousness disappointment remorse"),
    ]:
        is_positive = ~comments["emotions"].map(set(emotions.split()).isdisjoint)
        yield Task(f"GoEmotions: {name}", columns, list(comments["text"]), is_positive)


def unseen_tasks(corpora: Corpora, left_out: Collection[str]) -> Iterator[Task]:
    """Corpora of which it saw nothing: two always, and those that were `left_out`."""
    davidson = corpora.davidson()[1::2]
    yield _task("Davidson: hateful or offensive", _P, davidson, [0, 1])
    yield _task("Davidson: hateful", _P, davidson, [0])
    tweets = corpora.sentiment140("testdata.manual.2009.06.14")
    yield _task("Sentiment140's test set: positive", _E, tweets, [4])
    yield _task("Sentiment140's test set: negative", _P + _N, tweets, [0])
    if "dynasent" in left_out:
        reviews = corpora.parquet("post_labels/dynasent").rename(columns={"sentiment": "label"})
        yield _task("DynaSent: positive", _E, reviews, ["positive"])
        yield _task("DynaSent: negative", _P + _N, reviews, ["negative"])
    if "brighter" in left_out:
        stories = corpora.parquet("post_labels/brighter_english")
        for columns, emotions in [(_P, ["anger"]), (_E, ["joy"]), (_N, ["sadness", "fear"])]:
            name = f"BRIGHTER: {' or '.join(emotions)}"
            yield Task(name, columns, list(stories["text"]), stories[emotions].any(axis=1))


def _task(name: str, columns: Sequence[str], posts: pd.DataFrame, positive: list) -> Task:
    return Task(name, columns, list(posts["text"]), posts["label"].isin(positive))
