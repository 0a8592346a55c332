"""From a labelled dump to the corpus that `train`, `evaluate` and `ablate` stream."""

import hashlib
import math
from collections import Counter
from dataclasses import dataclass

import pandas as pd
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from traitscope.den.corpus import Corpus
from traitscope.den.readers import choose_reader
from traitscope.encoder.files import fetch_encoder
from traitscope.errors import TraitscopeError
from traitscope.settings.den import DenSettings
from traitscope.settings.encoder import EncoderSettings
from traitscope.spark.den_udfs import graph_column
from traitscope.spark.samples import post_mark, user_key, user_samples, without_shared_posts
from traitscope.spark.tables import quoted, write_once
from traitscope.store.checkpoints import digest_of
from traitscope.store.location import Location
from traitscope.store.saved_models import fingerprint
from traitscope.store.schema import USER_KEY
from traitscope.text.dictionary import Dictionary
from traitscope.workflows.den_stages import ship_encoder
from traitscope.workflows.ingest import note_conflicting_labels, read_dump
from traitscope.workflows.run import Run
from traitscope.workflows.workspace import Workspace

FEWEST_USERS = 10
# Training holds one file of graphs at a time.
_USERS_IN_A_FILE = 256
_READING = {"masking", "min_words", "max_posts", "long_posts"}


@dataclass(frozen=True)
class LabelledUsers:
    """`labels` is indexed by the users' keys, in the order of their ids."""

    all_posts: DataFrame
    # Those of labelled users, with each text left to one of them.
    posts: DataFrame
    labels: pd.DataFrame
    # For each user, the mark of their longest post.
    marks: pd.Series
    # Changes with any post.
    digest: str


def read_labelled_users(run: Run) -> LabelledUsers:
    dump = read_dump(run)
    if dump.labels is None:
        raise TraitscopeError(
            f"`{run.request.command}` needs labelled users, and the input has no labels. "
            "docs/inputs.md lists the label columns and corpora that are recognised."
        )
    with run.stage("labels", "Collecting the labels"):
        note_conflicting_labels(run, dump)
        return collect_labels(dump.posts, dump.labels)


def collect_labels(all_posts: DataFrame, labels: DataFrame) -> LabelledUsers:
    """`labels` has a row for each user: their key, and a double for each label."""
    posts = without_shared_posts(all_posts.join(labels, USER_KEY, "left_semi"))
    summaries = posts.groupBy(*USER_KEY).agg(
        F.max(F.struct("n_words", post_mark().alias("mark")))["mark"].alias("mark"),
        F.bit_xor(F.xxhash64("post_id", "is_english", "text")).alias("content"),
    )
    in_order = [F.col("platform"), F.length("user_id"), F.col("user_id")]
    names = [name for name in labels.columns if name not in USER_KEY]
    together = F.array(*(labels[quoted(name)] for name in names))
    users: pd.DataFrame = (
        labels.select(*USER_KEY, together.alias("labels"))
        .join(summaries, USER_KEY, "inner")
        .orderBy(*in_order)
        .select(user_key().alias("key"), "mark", "content", "labels")
        .toPandas()
    )
    users = users.set_index("key")
    values = pd.DataFrame(list(users["labels"]), users.index, names, dtype=float)
    content = hashlib.sha256(users["content"].reset_index().to_numpy().tobytes()).hexdigest()
    return LabelledUsers(all_posts, posts, values, users["mark"], content)


def build_corpus(
    space: Workspace,
    users: LabelledUsers,
    traits: list[str],
    den: DenSettings,
    dictionary: Dictionary,
    encoder: EncoderSettings,
    *,
    embed: bool,
) -> Corpus:
    """The users with enough text and a label. Graphs that an earlier run built are used again."""
    reader, cache = choose_reader(space.settings.train.reader), space.settings.train.graph_cache
    with space.stage(
        "graphs", "Building the graphs" + (" and encoding the posts" if embed else "")
    ):
        folder = fetch_encoder(encoder.name, encoder.revision)
        shipped = ship_encoder(space, folder, encoder)
        reading = den.model_dump(include=_READING), dictionary.members, embed
        encoding = fingerprint(folder), shipped.settings.model_dump(exclude={"name", "revision"})
        table = Location.of(cache) if cache else space.checkpoints
        table /= f"graphs-{digest_of(users.digest, reading, encoding)}"
        graphs = graph_column(den, dictionary, shipped, embed=embed)
        files = max(2, math.ceil(len(users.labels) / _USERS_IN_A_FILE))
        samples = user_samples(users.posts, den.max_posts).withColumn("key", user_key())
        built = samples.repartition(files, "key").select("key", graphs.alias("built"))
        built = built.select("key", "built.*")
        written = write_once(table, lambda: shipped.hardware.stage_with_gpus(built))
    statuses = {file: _statuses(file) for file in written}
    status = pd.concat(statuses.values()).reindex(users.labels.index)
    status[(status == "ok") & users.labels[traits].isna().all(axis=1)] = "no_label"
    space.facts["labelled_users"] = dict(sorted(Counter(status).items()))
    keys = status.index[status == "ok"]
    if left_out := [
        f"{n:,} {why}" for why, n in space.facts["labelled_users"].items() if why != "ok"
    ]:
        space.notes.append(f"Labelled users left out: {', '.join(left_out)}.")
    return Corpus(
        [file for file, held in statuses.items() if len(held)],
        reader,
        keys.to_numpy(),
        users.marks[keys].to_numpy(),
        traits,
        users.labels.loc[keys, traits].to_numpy(),
    )


def _statuses(file: Location) -> pd.Series:
    with file.open() as source:
        return (
            pq.read_table(source, columns=["key", "status"]).to_pandas().set_index("key")["status"]
        )
