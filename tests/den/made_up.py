"""Made-up users whose words follow their labels, and models trained on them without Spark."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from traitscope.den.builder import GraphBuilder
from traitscope.den.corpus import Corpus, read_with_arrow
from traitscope.den.domain import MEASURES
from traitscope.den.model import DenModel
from traitscope.den.sample import samples_of_posts
from traitscope.store.location import Location

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"

_TOPICS = {
    "mbti_e": ("book library garden silence tea poem", "party crowd dance friends concert club"),
    "mbti_t": ("love heart tears hug kindness hope", "logic system proof engine data theory"),
}
_FILLER = "house road water table morning window market river chair paper train music"
_FRAMES = [
    "I think the {} and the {} were better than that {} with our {}",
    "we have been talking about the {} because your {} is not like my {} or {}",
    "what would you do with a {} when the {} has more {} than {}",
]


def posts_of(rng, labels, count=12):
    def word():
        trait = rng.choice(list(_TOPICS))
        side = labels[trait] if rng.random() < 0.8 else 1 - labels[trait]
        return rng.choice((_TOPICS[trait][side] if rng.random() < 0.5 else _FILLER).split())

    return [rng.choice(_FRAMES).format(*(word() for _ in range(4))) for _ in range(count)]


def labelled_posts(users, seed=0):
    """A row for each post. `big5_e_score` is a noisy copy of `mbti_e`."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(users):
        labels = {"mbti_e": int(rng.random() < 0.35), "mbti_t": int(rng.random() < 0.5)}
        score = round(40 + 20 * labels["mbti_e"] + rng.normal(0, 3), 1)
        user = {"user_id": f"user{seed}x{number}", **labels, "big5_e_score": score}
        rows += [{**user, "text": text} for text in posts_of(rng, labels)]
    return pd.DataFrame(rows)


def write_corpus(folder, recipe, posts, traits, users_in_a_file=25):
    users = posts.groupby("user_id", sort=False)
    samples = samples_of_posts([list(own["text"]) for _, own in users], recipe.den.max_posts)
    builder = GraphBuilder(recipe.den, recipe.dictionary, recipe.encoder)
    groups = builder.build(samples, embed=not recipe.train.fine_tune)
    graphs = [graph.to_bytes() for group in groups for _, graph in group]
    keys = np.arange(len(graphs))
    table, files = pa.table({"key": keys, "graph": graphs}), []
    for start in range(0, len(graphs), users_in_a_file):
        files.append(Location.of(folder / f"{start}.parquet"))
        pq.write_table(table.slice(start, users_in_a_file), files[-1].address)
    labels = users[traits].first().to_numpy(float)
    platforms = users["platform"].first() if "platform" in posts else [""] * len(keys)
    return Corpus(files, read_with_arrow, keys, keys, traits, labels, np.array(platforms, str))


def tiny(*settings):
    """Arguments that set these, and the smallest encoder."""
    return [part for one in (f"encoder.name={TINY_BERT}", *settings) for part in ("--set", one)]


def model_of(result):
    return DenModel.load(result.folder / result.manifest["models"]["den"]["folder"])


def score_users(model, posts):
    """A row for each user's posts: `status`, and the description's `columns`."""
    samples = samples_of_posts(posts, model.description.den.max_posts)
    return model.score_samples(samples).drop(columns=list(MEASURES))
