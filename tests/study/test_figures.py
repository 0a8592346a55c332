import csv
import io

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import cosine_similarity

from traitscope.analysis.study.correlations import cross_check, reliability
from traitscope.analysis.study.similarity import mean_cosines
from traitscope.analysis.study.tables import Table, TooLittleData, page


def test_mean_cosines_are_those_of_all_pairs():
    vectors = np.random.default_rng(0).random((12, 5))
    pairs = cosine_similarity(vectors)
    np.fill_diagonal(pairs, np.nan)
    members = np.array([np.arange(12) < 5, np.arange(12) >= 5])

    expected = [[np.nanmean(pairs[a][:, b]) for b in members] for a in members]

    np.testing.assert_allclose(mean_cosines(csr_array(vectors), members), expected)


def test_the_cross_check_has_fishers_interval_over_the_labelled_users():
    rng = np.random.default_rng(0)
    share = rng.normal(size=120)
    trait = share + rng.normal(size=120)
    trait[100:] = np.nan
    users = {"share.neuroticism": share, "big5_n_score": trait, "big5_e": 1.0, "big5_o": np.nan}

    (table,) = cross_check({"all": pd.DataFrame(users)})

    (row,) = table.rows.itertuples()
    r = np.corrcoef(share[:100], trait[:100])[0, 1]
    bounds = np.tanh(np.arctanh(r) + np.array([-1.96, 1.96]) / np.sqrt(97))
    assert (row.trait, row.expected, row.users) == ("big5_n_score", "positive", 100)
    assert [row.r, row.r_low, row.r_high] == pytest.approx([r, *bounds], abs=1e-4)


def test_reliability_recovers_the_true_share_of_the_variance():
    truth, first, second = np.random.default_rng(0).normal(size=(3, 20_000))
    users = {"first.a": truth + first, "second.a": truth + second, "first.b": truth}

    (table,) = reliability({"all": pd.DataFrame(users | {"second.b": -truth})}, 100)

    # The mean of the halves has variance 1 from the truth and 1/2 from noise.
    assert table.rows.reliability.tolist() == pytest.approx([2 / 3, 0], abs=0.01)


def test_a_handful_of_users_give_no_correlation():
    with pytest.raises(TooLittleData, match="Fewer than 10 users"):
        cross_check({"all": pd.DataFrame({"share.a": range(9), "big5_e": range(9)})})


def test_words_stay_text_in_a_spreadsheet_and_on_the_page():
    words = ["=1+1", "-_-", "@x", " +1", "a|b <i> f***\n[x](y)", "plain_name"]
    table = Table("words", "Words", "", pd.DataFrame({"words": words, "figure": -0.5}))

    _, *rows = csv.reader(io.StringIO(table.csv()))

    assert [row[0] for row in rows] == [*(f"'{word}" for word in words[:4]), *words[4:]]
    assert {row[1] for row in rows} == {"-0.5"}
    assert r"| a\|b \<i\> f\*\*\* \[x\](y) | -0.500 |" in page([table], [])
    assert "| plain_name |" in page([table], [])
