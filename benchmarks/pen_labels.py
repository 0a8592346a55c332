"""Public posts that people labelled, as six tests of the PEN shares.

Each source has a part that was used to design the default settings, and a held-out part.
"""

import html
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from traitscope.pen.building.corpora import Corpora

DATA = Path(__file__).parents[2] / "shared" / "data"
SENTIMENT140 = "sentiment140/training.subset.csv"


@dataclass(frozen=True)
class Task:
    name: str
    trait: str
    texts: list[str]
    is_positive: np.ndarray


def tasks(data: Path, *, held_out: bool = True) -> list[Task]:
    corpora = Corpora(data)
    offensive, emotion, sentiment = (
        corpora.tweeteval(name, held_out=held_out) for name in ("offensive", "emotion", "sentiment")
    )
    davidson = corpora.davidson()[int(held_out) :: 2]
    davidson = davidson.assign(text=davidson.text.map(html.unescape))
    return [
        Task(name, trait, list(posts.text), posts.label.isin(positive).to_numpy())
        for name, trait, posts, positive in [
            ("OffensEval", "psychoticism", offensive, [1]),
            ("Davidson", "psychoticism", davidson, [0, 1]),
            ("positive", "extraversion", sentiment, [2]),
            ("joy", "extraversion", emotion, [1]),
            ("sadness", "neuroticism", emotion, [3]),
            ("negative", "neuroticism", sentiment, [0]),
        ]
    ]


def areas(score: Callable[[list[str]], pd.DataFrame], tests: list[Task]) -> dict[str, float]:
    """The area under the ROC curve for each task. A post without shares counts as 0."""
    by_task = {
        task.name: roc_auc_score(task.is_positive, score(task.texts)[f"pen_{task.trait}"].fillna(0))
        for task in tests
    }
    return {"mean": float(np.mean(list(by_task.values()))), **by_task}
