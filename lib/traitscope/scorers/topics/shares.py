"""From posts' shares to a user's: their mean, shrunk towards the corpus's, with an interval."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from traitscope.scorers.base import Scorer, scores_matrix
from traitscope.slda.norms import Norm, estimate_norm
from traitscope.store.exact_sums import UNITS, in_units

_Z_95 = 1.96
_METADATA = "traitscope.share"


class ShrunkShares(Scorer):
    name = "slda"

    @property
    def norms(self) -> Sequence[Norm]:
        """One for each of the `post_scores`."""
        raise NotImplementedError

    @property
    def user_schema(self) -> pa.Schema:
        ends = [f"{name}_{end}" for name in self.post_scores for end in ("low", "high")]
        return pa.schema((name, pa.float64()) for name in (*self.post_scores, *ends))

    @property
    def sums(self) -> list[str]:
        return [
            "n_scored",
            *(f"{part}_{n}" for part in ("sum", "squares") for n in self.post_scores),
        ]

    def count(self, posts: pa.RecordBatch) -> np.ndarray:
        shares = scores_matrix(posts, self.post_scores)
        is_scored, shares = ~np.isnan(shares[:, :1]), np.nan_to_num(shares)
        return np.hstack([is_scored, shares, shares * shares])

    def finish(self, users: pd.DataFrame) -> dict[str, pd.Series]:
        n = users["n_scored"].where(users["n_scored"] > 0)
        columns = {name: mean.where(n > 0) for name, mean in self.shrunk_means(users).items()}
        for name, norm in zip(self.post_scores, self.norms, strict=True):
            total, squares = users[f"sum_{name}"], users[f"squares_{name}"]
            spread = squares - total * total / n + norm.weight * norm.variance
            margin = _Z_95 * np.sqrt(spread / (n - 1 + norm.weight) / (n + norm.weight))
            columns[f"{name}_low"] = (columns[name] - margin).clip(lower=0)
            columns[f"{name}_high"] = (columns[name] + margin).clip(upper=1)
        return columns

    def shrunk_means(self, users: pd.DataFrame) -> dict[str, pd.Series]:
        """The corpus's mean counts as some posts of each user's."""
        return {
            name: (users[f"sum_{name}"] + norm.weight * norm.mean)
            / (users["n_scored"] + norm.weight)
            for name, norm in zip(self.post_scores, self.norms, strict=True)
        }

    def corpus_sums(self, users: pd.DataFrame) -> list[int]:
        users = users[users["n_scored"] > 0]
        n = users["n_scored"].to_numpy(np.int64)
        of_shares = [
            in_units(values.to_numpy()).sum()
            for name in self.post_scores
            for total in [users[f"sum_{name}"]]
            for values in (total, users[f"squares_{name}"], total * total / n)
        ]
        return list(map(int, [len(n), n.sum(), (n * n).sum(), *of_shares]))

    def norms_of(self, corpus_sums: list[int]) -> list[Norm]:
        users, posts, squared_posts, *of_shares = corpus_sums
        sums = np.reshape(of_shares, (-1, 3)) / UNITS
        return [estimate_norm(users, posts, squared_posts, *each) for each in sums.tolist()]


@dataclass
class GivenShares(ShrunkShares):
    """For posts that have their shares already, as after `SLDAModel.transform`."""

    norm_of: dict[str, Norm]
    given_by: str

    title = "Topics"

    @staticmethod
    def metadata(norm: Norm, version: str) -> dict[str, str]:
        """For a Spark column of shares, so that a later stage can make users' shares of it."""
        return {_METADATA: json.dumps({"norm": asdict(norm), "version": version})}

    @classmethod
    def found_in(cls, metadata: Mapping[str, Mapping[str, str]]) -> Self | None:
        """From that of each column."""
        found = {
            name: json.loads(own[_METADATA]) for name, own in metadata.items() if _METADATA in own
        }
        version = ", ".join(dict.fromkeys(each["version"] for each in found.values()))
        return (
            cls({name: Norm(**each["norm"]) for name, each in found.items()}, version)
            if found
            else None
        )

    @property
    def post_scores(self) -> list[str]:
        return list(self.norm_of)

    @property
    def norms(self) -> list[Norm]:
        return list(self.norm_of.values())

    @property
    def version(self) -> str:
        return self.given_by
