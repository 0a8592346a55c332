"""Public posts that people labelled, as six tests of the PEN shares.

Each source has a part that was used to design the default settings, and a held-out part.
"""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

DATA = Path(__file__).parents[2] / "shared" / "data"
SENTIMENT140 = "sentiment140/training.subset.csv"


@dataclass(frozen=True)
class Task:
    name: str
    trait: str
    texts: list[str]
    is_positive: np.ndarray


def tasks(data: Path, *, held_out: bool = True) -> list[Task]:
    split, half = ("val", slice(1, None, 2)) if held_out else ("train", slice(0, None, 2))
    offensive, emotion = (_tweeteval(data, name, split) for name in ("offensive", "emotion"))
    sentiment = _tweeteval(data, "sentiment", "val")[half]
    davidson = pd.read_csv(data / "davidson" / "labeled_data.csv")[half]
    davidson = pd.DataFrame({"text": davidson.tweet.map(html.unescape), "label": davidson["class"]})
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


def _tweeteval(data: Path, task: str, split: str) -> pd.DataFrame:
    folder = data / "tweeteval" / task
    lines = (folder / f"{split}_text.txt").read_text("utf-8").removesuffix("\n").split("\n")
    labels = np.loadtxt(folder / f"{split}_labels.txt", dtype=int)
    return pd.DataFrame({"text": map(_unescape, lines), "label": labels})


def _unescape(line: str) -> str:
    text = re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), line)
    return text.replace("\\n", " ").encode(errors="ignore").decode()
