"""Made-up nightly dumps, and the comparison of two outputs."""

import json
import os

import numpy as np
import pandas as pd

from den.made_up import posts_of

SAMPLE_SIZE = 12


def comments(users, first_id, each=10, seed=0):
    rng = np.random.default_rng([seed, first_id])
    texts = [
        (user, f"{text}, and {rng.choice(['I love it', 'I am so worried', 'that is all'])}")
        for user in users
        for text in posts_of(rng, {"mbti_e": len(user) % 2, "mbti_t": 1}, each)
    ]
    return [
        {"id": f"c{n}", "author": user, "body": text, "created_utc": 1.7e9 + n, "subreddit": "a"}
        for n, (user, text) in enumerate(texts, first_id)
    ]


def deleting(records):
    return [{**record, "author": "[deleted]", "body": "[deleted]"} for record in records]


def deliver(file, records):
    """Write a dump that has settled."""
    file.parent.mkdir(exist_ok=True)
    is_raw = isinstance(records, bytes)
    file.write_bytes(records if is_raw else "\n".join(map(json.dumps, records)).encode())
    written = file.stat().st_mtime_ns - 60 * 10**9
    os.utime(file, ns=(written, written))


def assert_same(tables, expected_tables):
    """No row lost or doubled, and DEN's scores within 1e-3. Both give a table by its name."""
    for name, key in [("posts", "post_id"), ("users", "user_id")]:
        ours, expected = (
            of(name).sort_values(key, ignore_index=True) for of in (tables, expected_tables)
        )
        scores = [column for column in expected if column.startswith(("mbti_", "big5_"))]
        exact = [c for c in expected if c not in scores and not c.endswith("_version")]
        pd.testing.assert_frame_equal(ours[exact], expected[exact], check_exact=True)
        scores = [column for column in scores if not column.endswith("_percentile")]
        np.testing.assert_allclose(ours[scores], expected[scores], atol=1e-3)
