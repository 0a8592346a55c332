"""The comparison of a table with the one that it must equal."""

import numpy as np
import pandas as pd

KEYS = {
    "posts": ["post_id"],
    "users": ["user_id"],
    "periods": ["user_id", "period"],
    "categories": ["user_id"],
}
# The precision of the stored scores, which another processor would not choose by itself.
FP32 = ["--set", "encoder.precision=fp32"]


def assert_same(table, found, expected):
    """The same rows, in all of the expected columns. Later releases may add others."""
    found, expected = (
        rows.sort_values(KEYS[table], ignore_index=True) for rows in (found, expected)
    )
    assert len(expected)
    of_den = [name for name in expected if name.startswith("mbti_")]
    others = [name for name in expected if name not in of_den]
    pd.testing.assert_frame_equal(found[others], expected[others], rtol=0, atol=1e-9)
    for name in of_den:
        # A percentile runs to 100, and rises steeply among so few validation users.
        tolerance = 0.5 if name.endswith("_percentile") else 1e-3
        np.testing.assert_allclose(found[name], expected[name], atol=tolerance, err_msg=name)
