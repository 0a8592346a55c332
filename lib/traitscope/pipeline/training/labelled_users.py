"""The users of a dump who have labels, with their posts."""

import hashlib
from dataclasses import dataclass, replace

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from traitscope.errors import TraitscopeError
from traitscope.pipeline.reading import note_conflicting_labels, read_dump
from traitscope.pipeline.run import Run
from traitscope.pipeline.training.marks import post_mark, user_key, without_shared_posts
from traitscope.sources.plan import Plan
from traitscope.spark.tables import quoted
from traitscope.store.manifest import Facts
from traitscope.store.schema import USER_KEY

FEWEST_USERS = 10


@dataclass(frozen=True)
class LabelledUsers:
    """`labels` is indexed by the users' keys, in the order of their ids."""

    all_posts: DataFrame
    # Those of labelled users, with each text left to one of them.
    posts: DataFrame
    labels: pd.DataFrame
    # For each user, the mark of their longest post.
    marks: pd.Series
    platforms: pd.Series
    # Changes with any post.
    digest: str
    # Of the dump that they were read from.
    facts: Facts


def read_labelled_users(run: Run, plan: Plan) -> LabelledUsers:
    dump = read_dump(run, plan)
    if dump.labels is None:
        raise TraitscopeError(
            f"`{run.command}` needs labelled users, and the input has no labels. "
            "docs/inputs.md lists the label columns and corpora that are recognised."
        )
    with run.stage("labels", "Collecting the labels"):
        note_conflicting_labels(run, dump)
        return replace(collect_labels(dump.posts.rows, dump.labels), facts=dump.facts)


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
        .select(user_key().alias("key"), "mark", "content", "labels", "platform")
        .toPandas()
    )
    users = users.set_index("key")
    values = pd.DataFrame(list(users["labels"]), users.index, names, dtype=float)
    content = hashlib.sha256(users["content"].reset_index().to_numpy().tobytes()).hexdigest()
    return LabelledUsers(
        all_posts, posts, values, users["mark"], users["platform"], content, Facts()
    )
