"""What a user asks of a command."""

from dataclasses import dataclass, field
from typing import Literal

from traitscope.settings.loading import Settings


@dataclass(frozen=True)
class Request:
    command: str
    inputs: list[str] = field(default_factory=list)
    out: str = ""
    settings: Settings = field(default_factory=Settings)
    model: str | None = None
    topics: str | None = None
    only: Literal["pen", "den"] | None = None
    register: str | None = None
    incremental: bool = False
    backfill: bool = False
    # A registered model, for `promote` and `rollback`.
    name: str = ""
    version: int = 0
    # The output folder that `explain`, `compare` and `export` read, and what they ask of it.
    results: str = ""
    other_results: str | None = None
    user: str = field(default="", repr=False)
    platform: str | None = None
    a: list[str] = field(default_factory=list)
    b: list[str] = field(default_factory=list)
    csv: str = ""
    json: bool = False
