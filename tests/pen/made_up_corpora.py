"""A folder in the layout of the public corpora, with a few made-up posts in each."""

import json
from random import Random

import pandas as pd
import pyarrow as pa

# Words that no list knows, so that only the labels can say what they mean.
MARKS = {"anger": "parsnip", "joy": "turnip", "sadness": "radish", "neutral": "carrot"}
_PLAIN = "we saw the van near a shop on that road by two old mills after lunch today"


def write_corpora(folder):
    random = Random(0)

    def posts(number):
        feelings = [list(MARKS)[row % len(MARKS)] for row in range(number)]
        texts = [
            " ".join([*random.sample(_PLAIN.split(), 6), MARKS[feeling]]) for feeling in feelings
        ]
        return pd.DataFrame({"text": texts, "emotions": feelings})

    def path(name):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    def labelled(*labels):
        """With a label for each of the `MARKS`, in their order."""
        table = posts(40)
        return table.assign(label=table["emotions"].map(dict(zip(MARKS, labels, strict=True))))

    def users(number, each):
        return posts(number * each).assign(user_id=[f"u{n // each}" for n in range(number * each)])

    tasks = {"offensive": (1, 0, 0, 0), "emotion": (0, 1, 3, 2), "sentiment": (0, 2, 0, 1)}
    for task, labels in tasks.items():
        for part in ("train", "val"):
            table = labelled(*labels).sort_values("emotions")
            for name, column in [("text", "text"), ("labels", "label")]:
                lines = "".join(f"{value}\n" for value in table[column])
                path(f"tweeteval/{task}/{part}_{name}.txt").write_text(lines)
    for name in ("training.subset", "testdata.manual.2009.06.14"):
        columns = ["label", *["emotions"] * 4, "text"]
        labelled(0, 4, 0, 4)[columns].to_csv(
            path(f"sentiment140/{name}.csv"), header=False, index=False
        )
    tweets = labelled(0, 2, 1, 2).sort_values("emotions")
    tweets.rename(columns={"text": "tweet", "label": "class"}).to_csv(
        path("davidson/labeled_data.csv")
    )
    with pa.output_stream(path("congress/tweets.csv.zst")) as file:
        file.write(users(6, 10).rename(columns={"user_id": "user"}).to_csv().encode())
    forum = users(6, 10).groupby("user_id")["text"].agg("|||".join)
    forum.rename("posts").to_csv(path("mbti/users.csv"))

    stories, people = posts(40), users(8, 5)
    people = people.assign(**{f"big5_{letter}_score": people.index // 5 for letter in "aen"})
    kinds = ["threat_dir_h", "ident_pos_nh", "ident_neutral_nh", "profanity_nh"]
    tables = {
        "post_labels/goemotions_train": posts(1200),
        "post_labels/goemotions_dev": posts(80),
        "post_labels/dynasent": labelled("negative", "positive", "negative", "neutral").rename(
            columns={"label": "sentiment"}
        ),
        "post_labels/brighter_english": stories.assign(
            fear=0, **{name: 3 * (stories["emotions"] == name) for name in MARKS}
        ),
        "post_labels/toxic_spans": posts(40)[::4].assign(spans=json.dumps([[0, 2], [3, 5]])),
        "reddit_mbti/posts": users(6, 30),
        "fairness/hatecheck": labelled(*kinds)
        .rename(columns={"label": "functionality"})
        .assign(label_gold=["hateful", *["non-hateful"] * 3] * 10),
        "fairness/dialect_pairs": pd.DataFrame(
            {name: posts(8)["text"] for name in ("aave", "sae")}
        ),
        **{f"big5/{name}": people for name in ("pan15", "persuasion", "casino", "youtube")},
    }
    for name, table in tables.items():
        table.to_parquet(path(f"{name}.parquet"))
    return folder
