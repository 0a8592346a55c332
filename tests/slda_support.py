"""Made-up corpora, and SLDA's fit without Spark."""

import random
from functools import reduce

import numpy as np
import pyarrow as pa

from traitscope.slda import vocabulary
from traitscope.slda.design import Designer
from traitscope.slda.documents import Documents
from traitscope.slda.fit import fit
from traitscope.slda.shards import Shards, write_shard
from traitscope.store.location import Location
from traitscope.text.tokens import tokenise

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


def design_and_shards(texts, settings, folder, runner=run_here):
    designer = Designer(settings)
    counts = vocabulary.count_tokens(tokenise(pa.array(texts, pa.string())))
    terms = vocabulary.with_terms(counts, designer.rules, settings.min_count)
    design = designer.design(pa.Table.from_batches([terms]))
    place, number = Location.of(folder / "shards"), settings.shards or 1
    digests = {
        shard: write_shard(place, shard, design.vocabulary.encode(pa.array(texts[shard::number])))
        for shard in range(number)
    }
    return design, Shards(place, digests, runner)


def fit_texts(texts, settings, folder, runner=run_here):
    design, shards = design_and_shards(texts, settings, folder, runner)
    return fit(design, shards, settings, Location.of(folder / "checkpoints"))
