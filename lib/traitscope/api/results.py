"""A command's output as a notebook wants it: pandas and Spark tables, and the report."""

import html
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from traitscope.api.arguments import PathLike
from traitscope.errors import TraitscopeError
from traitscope.report.page import REPORT
from traitscope.store.results import StoredResults

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


@dataclass(frozen=True, repr=False)
class Page:
    """A notebook shows it in a frame of its own."""

    html: str

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 800px; border: 0"
        page = html.escape(self.html)
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


class Results:
    """The run that was last committed to a folder. It can stand for the folder's path."""

    def __init__(self, folder: PathLike) -> None:
        self._stored = StoredResults.at(folder)
        self._folder = self._stored.folder
        self.manifest: dict[str, Any] = self._stored.manifest

    @cached_property
    def users(self) -> pd.DataFrame:
        return self.to_pandas("users")

    @cached_property
    def posts(self) -> pd.DataFrame:
        return self.to_pandas("posts")

    @cached_property
    def periods(self) -> pd.DataFrame:
        return self.to_pandas("periods")

    @cached_property
    def categories(self) -> pd.DataFrame:
        return self.to_pandas("categories")

    @property
    def report(self) -> Page:
        if REPORT not in self.manifest["files"]:
            raise TraitscopeError(f"{self._folder} holds no {REPORT}.")
        return Page(self._stored.read_bytes(REPORT).decode())

    def to_pandas(self, table: str, columns: list[str] | None = None) -> pd.DataFrame:
        """A whole table in memory, with no JVM."""
        return self._stored.table(table).to_table(columns).to_pandas()

    def to_spark(self, table: str, spark: "SparkSession") -> "DataFrame":
        from traitscope.api.sessions import with_this_python
        from traitscope.spark.tables import read_table

        files, schema = self._stored.files(table), self._stored.table(table).schema
        return read_table(with_this_python(spark), files, schema)

    def __fspath__(self) -> str:
        return self._folder.address

    def __repr__(self) -> str:
        return f"Results({str(self._folder)!r})"
