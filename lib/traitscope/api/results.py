"""A command's output folder, read through its manifest."""

import html
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from traitscope.api.arguments import PathLike
from traitscope.errors import TraitscopeError
from traitscope.manifest import live_files, read_manifest
from traitscope.storage import Location

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_REPORT = "report.html"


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
        self._folder = Location.of(folder)
        manifest = read_manifest(self._folder)
        if manifest is None:
            raise TraitscopeError(f"{self._folder} holds no results. Give a command's --out.")
        self.manifest: dict[str, Any] = manifest

    @cached_property
    def users(self) -> pd.DataFrame:
        return self.to_pandas("users")

    @cached_property
    def posts(self) -> pd.DataFrame:
        return self.to_pandas("posts")

    @property
    def report(self) -> Page:
        if _REPORT not in self.manifest["files"]:
            raise TraitscopeError(f"{self._folder} holds no {_REPORT}.")
        return Page((self._folder / _REPORT).read_bytes().decode())

    def to_pandas(self, table: str, columns: list[str] | None = None) -> pd.DataFrame:
        """A whole table in memory, with no JVM."""
        parts = []
        for file in self._files(table):
            with file.open() as source:
                parts.append(pq.read_table(source, columns=columns))
        return pa.concat_tables(parts, promote_options="default").to_pandas()

    def to_spark(self, table: str, spark: "SparkSession") -> "DataFrame":
        from traitscope.api.sessions import with_this_python
        from traitscope.spark.tables import read_table

        files = self._files(table)
        with files[0].open() as source:
            return read_table(with_this_python(spark), files, pq.read_schema(source))

    def _files(self, table: str) -> list[Location]:
        if files := live_files(self._folder, self.manifest, table):
            return files
        paths = self.manifest["files"]
        tables = sorted({path.partition("/")[0] for path in paths if path.endswith(".parquet")})
        raise TraitscopeError(
            f"{self._folder} holds no table {table}. It holds: {', '.join(tables) or 'none'}."
        )

    def __fspath__(self) -> str:
        return self._folder.address

    def __repr__(self) -> str:
        return f"Results({str(self._folder)!r})"
