"""SLDA's share columns carry their norms, so that a later stage can make users' shares of them."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from pyspark.sql import DataFrame

from traitscope.slda.norms import Norm

_KEY = "traitscope.share"


def share_metadata(norm: Norm, version: str) -> dict[str, Any]:
    return {_KEY: json.dumps({"norm": asdict(norm), "version": version})}


@dataclass(frozen=True)
class Shares:
    """As much of a topic model as the users table needs."""

    share_columns: list[str]
    norms: list[Norm]
    version: str

    @classmethod
    def found_in(cls, posts: DataFrame) -> Self | None:
        found = {f.name: json.loads(f.metadata[_KEY]) for f in posts.schema if _KEY in f.metadata}
        norms = [Norm(**each["norm"]) for each in found.values()]
        version = ", ".join(dict.fromkeys(each["version"] for each in found.values()))
        return cls(list(found), norms, version) if found else None
