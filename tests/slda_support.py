"""Made-up corpora, and SLDA's fit without Spark."""

import random
from functools import reduce

import numpy as np
import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema

from traitscope.pipeline.scoring import Scoring
from traitscope.scorers.topics.scorer import Topics
from traitscope.slda.design import Designer
from traitscope.slda.documents import Documents
from traitscope.slda.fit import fit
from traitscope.slda.shards import Shards, write_shard
from traitscope.slda.word_counts import words_of
from traitscope.spark.tables import Table
from traitscope.store.location import Location
from traitscope.tracking.registry import ResolvedModel

PLANTED = {
    "food": ["pizza", "soup", "bread", "noodle", "butter", "garlic", "oven", "recipe"],
    "sport": [
        "football",
        "tennis",
        "referee",
        "stadium",
        "goalkeeper",
        "league",
        "coach",
        "racket",
    ],
    "space": ["planet", "rocket", "orbit", "comet", "galaxy", "telescope", "asteroid", "lunar"],
}
FILLER = ["monday", "table", "window", "street", "paper", "morning", "corner", "station"]


def planted_posts(number, seed=0):
    """Posts of six words from one topic and three fillers, with that topic."""
    rng = random.Random(seed)
    topics = rng.choices(list(PLANTED), k=number)
    texts = [" ".join(rng.choices(PLANTED[t], k=6) + rng.choices(FILLER, k=3)) for t in topics]
    return texts, topics


def write_planted_seeds(folder):
    """A seed file that names two words of each topic."""
    path = folder / "seeds.toml"
    path.write_text("".join(f"{topic} = {words[:2]}\n" for topic, words in PLANTED.items()))
    return str(path)


def documents_of(lists):
    return Documents.from_arrow(pa.array(lists, pa.list_(pa.int32())))


def run_here(task, number):
    return reduce(np.add, map(task, range(number)))


def posts_of(texts, users=None):
    """Without `users`, each text has its own."""
    users = list(map(str, users or range(len(texts))))
    columns = {"platform": ["test"] * len(texts), "user_id": users, "text": texts}
    return pa.record_batch({name: pa.array(v, pa.string()) for name, v in columns.items()})


def table_of(rows, folder):
    """A Spark DataFrame as the files that a fit reads, one for each partition."""
    return Table.written(rows, to_arrow_schema(rows.schema), Location.of(folder / "posts"))


def design_and_shards(texts, settings, folder, runner=run_here, users=None):
    designer = Designer(settings)
    design = designer.design(words_of(posts_of(texts, users), designer.rules, settings.min_count))
    place, number = Location.of(folder / "shards"), settings.shards or 1
    parts = (design.vocabulary.encode(pa.array(texts[shard::number])) for shard in range(number))
    digests = {n: write_shard(place, n, design.for_sampler(part)) for n, part in enumerate(parts)}
    return design, Shards(place, digests, runner)


def fit_texts(texts, settings, folder, runner=run_here, users=None):
    design, shards = design_and_shards(texts, settings, folder, runner, users)
    return fit(design, shards, settings, Location.of(folder / "checkpoints"))


def load_topics(folder):
    return Topics.load(ResolvedModel.of_folder(folder, str(folder)))


def score_texts(model, texts):
    """A row of shares, a label and a subject for each text."""
    return Scoring([Topics.of(model)]).posts_here(texts)
