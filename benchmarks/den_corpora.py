"""The public corpora that the starter models learn from, as users with posts and labels."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

DATA = Path(os.environ.get("DATA", Path(__file__).parents[2] / "shared" / "data"))
MBTI = ["mbti_e", "mbti_n", "mbti_t", "mbti_j"]
BIG_FIVE = [f"big5_{letter}" for letter in "ocean"]
WITH_TYPES = ["reddit", "forum"]
WITH_SCORES = ["pan15", "persuasion", "casino", "youtube"]
WITH_BIG_FIVE = ["essays", *WITH_SCORES]


@cache
def users() -> pd.DataFrame:
    """A row for each: `platform`, `posts`, the labels, and each Big Five `_score` as given.

    A Big Five class is a score above the corpus's median. Types stand in for four of them
    (McCrae and Costa, 1989). A text that several users wrote stays with the first.
    """
    corpora = {"reddit": _reddit(), "forum": _forum(), "essays": _essays()}
    corpora |= {name: pd.read_parquet(DATA / "big5" / f"{name}.parquet") for name in WITH_SCORES}
    corpora["congress"] = _congress()
    posts = pd.concat(rows.assign(platform=name) for name, rows in corpora.items())
    posts = posts.dropna(subset="text").drop_duplicates("text")
    groups = posts.groupby(["platform", "user_id"], sort=False)
    table = groups.first().drop(columns="text").assign(posts=groups["text"].agg(list)).reset_index()
    for place, name in enumerate(MBTI):
        table[name] = (table.mbti.str[place] == name[-1].upper()).where(table.mbti.notna())
    table[MBTI] = table[MBTI].astype(float)
    by_type = [table.mbti_n, table.mbti_j, table.mbti_e, 1 - table.mbti_t, np.nan]
    for name, stand_in in zip(BIG_FIVE, by_type, strict=True):
        rank = table.groupby("platform")[f"{name}_score"].rank(pct=True)
        table[name] = (rank > 0.5).astype(float).where(rank.notna(), stand_in)
    return table


def _reddit() -> pd.DataFrame:
    return pd.read_parquet(DATA / "reddit_mbti" / "posts.parquet")


def _forum() -> pd.DataFrame:
    rows = pd.read_csv(DATA / "mbti" / "users.csv")
    texts = rows.posts.str.removeprefix("'").str.removesuffix("'").str.split("|||", regex=False)
    columns = {"user_id": rows.index.astype(str), "mbti": rows["type"], "text": texts}
    return pd.DataFrame(columns).explode("text")


def _essays() -> pd.DataFrame:
    rows = pd.read_csv(DATA / "essays" / "essays.csv")
    given = zip(BIG_FIVE, ["cOPN", "cCON", "cEXT", "cAGR", "cNEU"], strict=True)
    labels = {f"{name}_score": (rows[column] == "y").astype(float) for name, column in given}
    return pd.DataFrame({"user_id": rows["#AUTHID"], "text": rows.TEXT, **labels})


def _congress() -> pd.DataFrame:
    with pa.input_stream(DATA / "congress" / "tweets.csv.zst") as file:
        rows = pd.read_csv(file, dtype=str)
    return pd.DataFrame({"user_id": rows.user, "text": rows.text})[
        ~rows.text.str.startswith("RT @")
    ]
