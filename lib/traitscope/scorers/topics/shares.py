"""From posts' shares and subjects to a user's: means with intervals, and the mix of subjects."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack

from traitscope.scorers.base import Scorer, scores_matrix
from traitscope.slda.norms import Norm, estimate_norm
from traitscope.slda.subjects import mix_columns
from traitscope.store.exact_sums import UNITS, in_units
from traitscope.store.schema import SUBJECT

# What is known of a column before any post is read, as it is stored.
Prior = dict[str, Any]
Columns = dict[str, pd.Series]

_Z_95 = 1.96
_METADATA = "traitscope.share"
# Squares of lengths are summed in this unit, which leaves room for a user who writes books.
_SQUARED_WORDS = 1000
# The prior variance counts as this many posts.
_PRIOR_POSTS = 4
# Keeps an interval from closing on a corpus whose posts are all alike.
_LEAST_VARIANCE = 0.05**2
# Below this rate, the rounding of the sums would pass for variance.
_LEAST_RATE = 1e-4


@dataclass(frozen=True)
class Means(ABC):
    """Turns some `columns` of posts into columns of users. Each has one of the `priors`."""

    columns: Sequence[str]
    priors: Sequence[Prior]

    kind: ClassVar[str]

    @property
    def user_columns(self) -> list[str]:
        ends = [f"{name}_{end}" for name in self.columns for end in ("low", "high")]
        return [*self.columns, *ends]

    @property
    @abstractmethod
    def sums(self) -> list[str]: ...

    @abstractmethod
    def count(self, posts: pa.RecordBatch) -> Any: ...

    @abstractmethod
    def finish(self, users: pd.DataFrame) -> Columns: ...

    def scores(self, users: pd.DataFrame) -> Columns:
        """For `explain`, which also asks about a user without any post."""
        return self.finish(users)

    def parts(self, name: str, score: float) -> dict[str, float]:
        """For `explain`: what adds up to a user's score."""
        return {"posts": score}

    def corpus_sums(self, users: pd.DataFrame) -> list[int]:
        return []

    def priors_of(self, corpus_sums: list[int]) -> list[Prior]:
        return []

    def metadata(self, version: str) -> dict[str, dict[str, str]]:
        """For each Spark column of posts, so that a later stage can make users' columns of it."""
        return {
            name: {_METADATA: json.dumps({"kind": self.kind, "norm": prior, "version": version})}
            for name, prior in zip(self.columns, self.priors, strict=True)
        }


class Rates(Means):
    """The mean over a user's words, which depends neither on the dump nor on where posts end.

    Its variance is that of a ratio of sums over posts, pooled with the prior `variance` of a word.
    As in Wilson's interval, a rate nearer a half is allowed to vary more, so it leans that way.
    """

    kind = "rates"

    @property
    def sums(self) -> list[str]:
        parts = (f"{part}_{name}" for part in ("wx", "wwx", "wwxx") for name in self.columns)
        return ["w", "ww", *parts]

    def count(self, posts: pa.RecordBatch) -> np.ndarray:
        x = scores_matrix(posts, self.columns)
        w = posts["n_words"].to_numpy()[:, None].astype(float) * ~np.isnan(x[:, :1])
        x, ww = np.nan_to_num(x), w * w / _SQUARED_WORDS
        return np.hstack([w, ww, w * x, ww * x, ww * x * x])

    def finish(self, users: pd.DataFrame) -> Columns:
        words, columns = users["w"].where(users["w"] > 0), {}
        # As many posts of one length would tell as much.
        posts = words * words / _SQUARED_WORDS / users["ww"]
        for name, prior in zip(self.columns, self.priors, strict=True):
            mean = (users[f"wx_{name}"] / words).clip(0, 1)
            pooled = posts - 1 + _PRIOR_POSTS
            own = posts * _scatter(users, name, mean).clip(lower=0) / (words * words) / pooled
            variance = own + _PRIOR_POSTS * prior["variance"] / words / pooled
            slope = own * (1 - 2 * mean) / (mean * (1 - mean)).clip(lower=_LEAST_RATE)
            lean = _Z_95**2 * slope / 2
            margin = np.sqrt(_Z_95**2 * variance + lean * lean)
            columns[name] = mean
            columns[f"{name}_low"] = (mean + lean - margin).clip(lower=0)
            columns[f"{name}_high"] = (mean + lean + margin).clip(upper=1)
        return columns

    def corpus_sums(self, users: pd.DataFrame) -> list[int]:
        return [sum(in_units(users[name].to_numpy()).tolist()) for name in self.sums]

    def priors_of(self, corpus_sums: list[int]) -> list[Prior]:
        totals = {name: total / UNITS for name, total in zip(self.sums, corpus_sums, strict=True)}
        words = max(totals["w"], 1)
        return [
            {"mean": mean, "variance": max(_scatter(totals, name, mean) / words, _LEAST_VARIANCE)}
            for name in self.columns
            for mean in [totals[f"wx_{name}"] / words]
        ]


def _scatter(sums: Any, name: str, mean: Any) -> Any:
    """The sum over posts of (words * (rate - mean)) squared."""
    squares = sums[f"wwxx_{name}"] - 2 * mean * sums[f"wwx_{name}"] + mean * mean * sums["ww"]
    return squares * _SQUARED_WORDS


class ShrunkShares(Means):
    """The mean over a user's posts, shrunk towards the corpus's. A prior is a `Norm`."""

    kind = "shrunk"

    @property
    def _norms(self) -> dict[str, Norm]:
        return {name: Norm(**prior) for name, prior in zip(self.columns, self.priors, strict=True)}

    @property
    def sums(self) -> list[str]:
        return ["n_scored", *(f"{part}_{n}" for part in ("sum", "squares") for n in self.columns)]

    def count(self, posts: pa.RecordBatch) -> np.ndarray:
        shares = scores_matrix(posts, self.columns)
        is_scored, shares = ~np.isnan(shares[:, :1]), np.nan_to_num(shares)
        return np.hstack([is_scored, shares, shares * shares])

    def finish(self, users: pd.DataFrame) -> Columns:
        n = users["n_scored"].where(users["n_scored"] > 0)
        columns = {name: mean.where(n > 0) for name, mean in self.scores(users).items()}
        for name, norm in self._norms.items():
            total, squares = users[f"sum_{name}"], users[f"squares_{name}"]
            spread = squares - total * total / n + norm.weight * norm.variance
            margin = _Z_95 * np.sqrt(spread / (n - 1 + norm.weight) / (n + norm.weight))
            columns[f"{name}_low"] = (columns[name] - margin).clip(lower=0)
            columns[f"{name}_high"] = (columns[name] + margin).clip(upper=1)
        return columns

    def scores(self, users: pd.DataFrame) -> Columns:
        """The corpus's mean counts as some posts of each user's."""
        return {
            name: (users[f"sum_{name}"] + norm.weight * norm.mean)
            / (users["n_scored"] + norm.weight)
            for name, norm in self._norms.items()
        }

    def parts(self, name: str, score: float) -> dict[str, float]:
        mean = self._norms[name].mean
        return {"corpus_mean": mean, "posts": score - mean}

    def corpus_sums(self, users: pd.DataFrame) -> list[int]:
        users = users[users["n_scored"] > 0]
        n = users["n_scored"].to_numpy(np.int64)
        of_shares = [
            in_units(values.to_numpy()).sum()
            for name in self.columns
            for total in [users[f"sum_{name}"]]
            for values in (total, users[f"squares_{name}"], total * total / n)
        ]
        return list(map(int, [len(n), n.sum(), (n * n).sum(), *of_shares]))

    def priors_of(self, corpus_sums: list[int]) -> list[Prior]:
        users, posts, squared_posts, *of_shares = corpus_sums
        sums = np.reshape(of_shares, (-1, 3)) / UNITS
        return [asdict(estimate_norm(users, posts, squared_posts, *each)) for each in sums.tolist()]


class SubjectMix(Means):
    """For each subject, the share of a user's English words that are in posts on it."""

    kind = "subjects"

    @classmethod
    def of(cls, names: Sequence[str]) -> Self:
        return cls([SUBJECT], [{"names": list(names)}])

    @property
    def user_columns(self) -> list[str]:
        return mix_columns(len(self.priors[0]["names"]))

    @property
    def sums(self) -> list[str]:
        return self.user_columns

    def count(self, posts: pa.RecordBatch) -> csr_array:
        places = pc.index_in(posts[SUBJECT], pa.array(self.priors[0]["names"]))
        has_one = np.asarray(places.is_valid(), bool)
        entries = posts["n_words"].to_numpy()[has_one], places.drop_null().to_numpy()
        return csr_array((*entries, np.append(0, has_one.cumsum())), (len(posts), len(self.sums)))

    def finish(self, users: pd.DataFrame) -> Columns:
        words = users["english_words"].where(users["english_words"] > 0)
        return {name: users[name] / words for name in self.sums}


class SharesScorer(Scorer):
    """A scorer whose users' columns are those of its `means`."""

    name = "slda"

    @property
    def means(self) -> Sequence[Means]:
        raise NotImplementedError

    @property
    def weighs_by_words(self) -> bool:
        return any(isinstance(each, Rates) for each in self.means)

    @property
    def user_schema(self) -> pa.Schema:
        return pa.schema((name, pa.float64()) for each in self.means for name in each.user_columns)

    @property
    def sums(self) -> list[str]:
        return [name for each in self.means for name in each.sums]

    def count(self, posts: pa.RecordBatch) -> Any:
        counts = [each.count(posts) for each in self.means]
        return counts[0] if len(counts) == 1 else hstack(list(map(csr_array, counts)), "csr")

    def finish(self, users: pd.DataFrame) -> Columns:
        return {name: column for each in self.means for name, column in each.finish(users).items()}


@dataclass
class GivenShares(SharesScorer):
    """For posts that have their shares already, as after `SLDAModel.transform`."""

    given: list[Means]
    given_by: str

    title = "Topics"

    @classmethod
    def found_in(cls, metadata: Mapping[str, Mapping[str, str]]) -> Self | None:
        """From that of each column."""
        priors: dict[str, dict[str, Prior]] = defaultdict(dict)
        versions = []
        for name, own in metadata.items():
            if _METADATA in own:
                found = json.loads(own[_METADATA])
                # Parquet files keep the metadata of format 1, which names no kind.
                priors[found.get("kind", ShrunkShares.kind)][name] = found["norm"]
                versions.append(found["version"])
        # Under another name, the subjects are just a column of the caller's.
        mix = priors.pop(SubjectMix.kind, {}).get(SUBJECT)
        given: list[Means] = [
            kind(list(of_kind), list(of_kind.values()))
            for kind in (Rates, ShrunkShares)
            if (of_kind := priors.get(kind.kind))
        ]
        given += [SubjectMix([SUBJECT], [mix])] if mix else []
        return cls(given, ", ".join(dict.fromkeys(versions))) if given else None

    @property
    def means(self) -> list[Means]:
        return self.given

    @property
    def columns(self) -> list[str]:
        """Those of the posts that it reads."""
        return [name for each in self.given for name in each.columns]

    @property
    def version(self) -> str:
        return self.given_by
