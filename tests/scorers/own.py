"""Scorers as a user would write them: each uses another part of the protocol."""

import json

import numpy as np
import pandas as pd
import pyarrow.compute as pc

import traitscope


class Stops(traitscope.Scorer):
    name, title = "stops", "Full stops"
    post_scores = ("stops",)

    def score_posts(self, posts):
        return {"stops": pc.count_substring(posts["text"], ".")}


class Letters(traitscope.Scorer):
    """Counts from the text, with no column for posts."""

    name, title = "letters", "Letters"
    traits, sums, counts_text = ("e_rate",), ("e", "letters"), True

    def count(self, posts):
        texts = posts["text"].to_pylist()
        return np.reshape([(text.count("e"), len(text)) for text in texts], (-1, 2))

    def finish(self, users):
        return {"e_rate": users["e"] / users["letters"]}


class Variety(traitscope.Scorer):
    """Reads a sample of each user's texts."""

    name, title = "variety", "Variety"
    traits, sample_size = ("distinct_words",), 3

    def finish(self, users):
        return {"distinct_words": [len(set(" ".join(own).split())) for own in users["texts"]]}


class Surplus(traitscope.Scorer):
    """Is fitted: a post's words beyond the mean of the dump."""

    name, title = "surplus", "Surplus"
    post_scores = ("surplus",)

    def __init__(self, mean=None):
        self.mean, self.needs_fit = mean, mean is None

    def fit(self, posts, space):
        return traitscope.Fitted(type(self)(posts.rows.toPandas()["n_words"].mean()))

    def score_posts(self, posts):
        return {"surplus": pd.Series(posts["n_words"]) - self.mean}

    def save(self, folder):
        super().save(folder)
        (folder / "mean.json").write_text(json.dumps(self.mean))

    @classmethod
    def load(cls, saved):
        scorer = cls(json.loads((saved.folder / "mean.json").read_text()))
        scorer.saved = saved
        return scorer
