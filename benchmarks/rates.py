"""Whether own seeds give rates that still rank posts, and whether users' intervals cover."""

import argparse
import json
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pen_labels import DATA
from sklearn.metrics import roc_auc_score
from subjects import corpora, fitted

import traitscope
from traitscope.pipeline.scoring import Scoring
from traitscope.scorers.topics.scorer import Topics

# Five seeds for each topic, and a pattern for the hashtags that mark a tweet as being on it.
TOPICS = {
    "covid": ("virus pandemic vaccine mask testing", "covid|coronavirus|wearamask|vaccin"),
    "climate": (
        "climate energy pollution environment emissions",
        "climate|earthday|cleanenergy|environment",
    ),
    "border": ("border immigration migrants asylum wall", "border|immigra|daca|dream"),
    "veterans": ("veterans military troops soldiers army", "veteran|memorialday|ndaa"),
    "vote": ("vote election ballot democracy voters", "vot|election|forthepeople|^hr1$|democracy"),
    "business": ("business loan restaurant economy owners", "smallbiz|smallbus|^ppp|shopsmall"),
    "court": ("court judge justice nominee supreme", "scotus|barrett|acb|supremecourt"),
    "guns": ("gun shooting firearm violence weapons", "gun|^2a$|backgroundcheck"),
}
HASHTAG = r"#(\w+)"
JOINED, DRAWS, FEWEST_POSTS = 5, 10, 100


def shift_when_joined(topics: Topics, posts: pd.DataFrame) -> float:
    """The largest move of the users' mean share, in standard deviations of users."""
    texts = list(posts.groupby("user_id").text.agg(list))
    joined = [
        [" ".join(own[at : at + JOINED]) for at in range(0, len(own), JOINED)] for own in texts
    ]
    before, after = (
        Scoring([topics]).users_here(each)[topics.post_scores] for each in (texts, joined)
    )
    return float(((after.mean() - before.mean()).abs() / before.std()).max())


def ranking(topics: Topics, tweets: pd.DataFrame) -> float:
    """The mean AUC among tweets with hashtags, which the model never sees."""
    tags = tweets.text.str.lower().str.findall(HASHTAG)
    texts, tags = (
        tweets.text[tags.str.len() > 0].str.replace(HASHTAG, "", regex=True),
        tags[tags.str.len() > 0],
    )
    shares = Scoring([topics]).posts_here(list(texts)).fillna(0)
    areas = [
        roc_auc_score(
            [any(re.search(marks, tag) for tag in own) for own in tags], shares[f"topic_{name}"]
        )
        for name, (_, marks) in TOPICS.items()
    ]
    return float(np.mean(areas))


def coverage(topics: Topics, posts: pd.DataFrame, n_posts: int) -> pd.Series:
    """How often the interval from posts drawn at random holds the mean of all the user's posts."""
    scoring = Scoring([topics])

    def users(rows: pd.DataFrame) -> pd.DataFrame:
        states = scoring.states_of(pa.RecordBatch.from_pandas(rows)).to_arrow().to_pandas()
        return scoring.finish(states).set_index(states.user_id)

    posts = posts[posts.groupby("user_id").text.transform("size") >= FEWEST_POSTS]
    truth, hits = users(posts), []
    for draw in range(DRAWS):
        found = users(posts.groupby("user_id").sample(n_posts, replace=True, random_state=draw))
        found = found[found.status == "ok"]
        hits.append(
            {
                name: truth[name][found.index]
                .between(found[f"{name}_low"], found[f"{name}_high"])
                .mean()
                for name in topics.post_scores
            }
        )
    return pd.DataFrame(hits).mean()


def print_coverage(topics: Topics, posts: pd.DataFrame) -> None:
    print(pd.DataFrame({n: coverage(topics, posts, n) for n in (1, 5, 20, 100)}).round(3))


def own_seeds(tweets: pd.DataFrame, folder: Path) -> None:
    seeds = folder / "seeds.json"
    seeds.write_text(json.dumps({topic: words.split() for topic, (words, _) in TOPICS.items()}))
    bare = tweets.assign(text=tweets.text.str.replace(HASHTAG, "", regex=True))
    topics, scored = fitted(bare, folder, seeds=str(seeds))
    print(f"Joined: {shift_when_joined(topics, scored):.4f} SD")
    print(f"Mean AUC: {ranking(topics, tweets):.3f}")
    print_coverage(topics, scored)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["seeds", "coverage"])
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    found, _ = corpora(options.data), traitscope.session()
    with tempfile.TemporaryDirectory() as scratch:
        if options.what == "seeds":
            own_seeds(found["Congress"], Path(scratch))
        else:
            print_coverage(*fitted(found["Reddit"], Path(scratch), unseeded_topics=1, max_rounds=1))
