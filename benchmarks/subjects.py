"""The subjects that `fit-topics` finds in public corpora, and how coherent their words are."""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pen_labels import DATA, SENTIMENT140

import traitscope
from traitscope.scorers.topics.scorer import Topics
from traitscope.slda.coherence import coherences
from traitscope.slda.shards import Shards, write_shard
from traitscope.store.location import Location
from traitscope.tracking.registry import resolve_model

TOP_WORDS = 10


def corpora(data: Path) -> dict[str, pd.DataFrame]:
    """Of Reddit, every eighth user."""
    congress = pd.read_csv(pa.input_stream(data / "congress" / "tweets.csv.zst"), dtype=str)
    reddit = pd.read_parquet(data / "reddit_mbti" / "posts.parquet")
    tweets = pd.read_csv(data / SENTIMENT140, encoding="latin-1", header=None)
    found = {
        "Congress": congress.rename(columns={"user": "user_id"}),
        "Reddit": reddit[reddit.user_id.isin(sorted(set(reddit.user_id))[::8])],
        "Sentiment140": tweets.rename(columns={4: "user_id", 5: "text"}),
    }
    return {name: posts[["user_id", "text"]].dropna() for name, posts in found.items()}


def fitted(posts: pd.DataFrame, folder: Path, **settings: Any) -> tuple[Topics, pd.DataFrame]:
    """The model, and the English posts with their scores and text."""
    posts.to_parquet(folder / "posts.parquet", index=False)
    chosen = {"slda": settings, "output.text": True}
    with contextlib.redirect_stdout(io.StringIO()):
        results = traitscope.fit_topics(folder / "posts.parquet", folder / "out", settings=chosen)
    model = resolve_model(str(folder / "out"), Topics.name, folder)
    return Topics.load(model), results.posts.query("is_english")


def measure(posts: pd.DataFrame, folder: Path) -> dict[str, float]:
    topics, scored = fitted(posts, folder)
    model, place = topics.model, Location.of(folder)
    digest = write_shard(place, 0, model.vocabulary.encode(pa.array(scored.text)))
    top_terms = np.array([model.top_terms(k, TOP_WORDS) for k in model.subjects.values()])
    shards = Shards(place, {0: digest}, lambda task, _: task(0))
    print(*model.subjects, sep=" | ")
    return {
        "posts": len(scored),
        "subjects": len(model.subjects),
        "NPMI": float(np.mean([c.npmi for c in coherences(shards, top_terms, len(model.words))])),
        "posts with a subject": scored.subject.notna().mean(),
        "their words": np.average(scored.subject.notna(), weights=scored.n_words),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    rows, _ = {}, traitscope.session()
    for name, posts in corpora(parser.parse_args().data).items():
        with tempfile.TemporaryDirectory() as folder:
            rows[name] = measure(posts, Path(folder))
    print(pd.DataFrame(rows).T.round(3).to_string())
