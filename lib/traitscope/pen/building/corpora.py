"""Reads the public corpora from their folder, whose layout `docs/pen.md` gives."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from traitscope.errors import TraitscopeError

# How much of Psychoticism, Extraversion and Neuroticism each of GoEmotions' names stands for.
EMOTIONS = [
    {"anger": 1, "annoyance": 0.75, "disgust": 0.7, "disapproval": 0.25},
    {
        **dict.fromkeys(("joy", "love", "excitement", "amusement"), 1),
        **dict.fromkeys(("gratitude", "admiration", "pride", "relief"), 0.9),
        "optimism": 0.7,
        "caring": 0.35,
        "approval": 0.2,
        "desire": 0.15,
    },
    {
        **dict.fromkeys(("sadness", "grief", "fear", "nervousness"), 1),
        "disappointment": 0.8,
        "remorse": 0.7,
        "embarrassment": 0.7,
    },
]


class Corpora:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        if not (path := self.folder / name).is_file():
            raise TraitscopeError(
                f"{self.folder} lacks {name}. docs/pen.md lists the corpora that the folder needs."
            )
        return path

    def parquet(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.path(f"{name}.parquet"))

    def tweeteval(self, task: str, *, held_out: bool) -> pd.DataFrame:
        """`text` and `label`. Sentiment has only a validation file, whose odd rows are held out."""
        stem = f"tweeteval/{task}/{'val' if held_out or task == 'sentiment' else 'train'}"
        lines = self.path(f"{stem}_text.txt").read_text("utf-8").removesuffix("\n").split("\n")
        labels = np.loadtxt(self.path(f"{stem}_labels.txt"), dtype=int)
        posts = pd.DataFrame({"text": map(_unescaped, lines), "label": labels})
        return posts[int(held_out) :: 2] if task == "sentiment" else posts

    def goemotions(self, *, held_out: bool) -> pd.DataFrame:
        """`text`, and `emotions` as sets."""
        posts = self.parquet(f"post_labels/goemotions_{'dev' if held_out else 'train'}")
        return posts.assign(emotions=posts["emotions"].str.split().map(set))

    def sentiment140(self, name: str) -> pd.DataFrame:
        """`text`, and `label`: 0 for negative, 2 for neutral and 4 for positive."""
        path = self.path(f"sentiment140/{name}.csv")
        return pd.read_csv(path, names=["label", "text"], usecols=[0, 5], encoding="latin-1")

    def davidson(self) -> pd.DataFrame:
        posts = pd.read_csv(self.path("davidson/labeled_data.csv"))
        return posts.rename(columns={"tweet": "text", "class": "label"})

    def reddit(self) -> pd.DataFrame:
        return self.parquet("reddit_mbti/posts")[["user_id", "text"]]

    def congress(self) -> pd.DataFrame:
        with pa.input_stream(self.path("congress/tweets.csv.zst")) as file:
            posts = pd.read_csv(file, usecols=["user", "text"], dtype=str).dropna()
        return posts.rename(columns={"user": "user_id"})

    def forum(self) -> pd.DataFrame:
        posts = pd.read_csv(self.path("mbti/users.csv"))["posts"].str.strip("'")
        texts = posts.str.split("|||", regex=False).explode()
        return pd.DataFrame({"user_id": texts.index.astype(str), "text": texts.to_numpy()})


def _unescaped(line: str) -> str:
    text = re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), line)
    return text.replace("\\n", " ").encode(errors="ignore").decode()
