"""A table of the night before. Its files never change: those that lose a row are replaced."""

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from traitscope.spark.tables import FILE, quoted, read_table, write_table
from traitscope.store.location import Location
from traitscope.store.output import Output


class StoredTable:
    """`files` lie in the table's folder or, if they were upgraded tonight, in the work folder."""

    def __init__(
        self, spark: SparkSession, output: Output, name: str, files: list[Location]
    ) -> None:
        self._spark, self._output, self._name, self.files = spark, output, name, files

    def rows(self, schema: pa.Schema | StructType) -> DataFrame:
        """Those columns, and `FILE`."""
        return read_table(self._spark, self.files, schema, naming_files=True)

    def replace(self, gone: DataFrame, key: list[str], added: DataFrame) -> DataFrame:
        """Without the rows whose `key` is in `gone`, and with `added`."""
        rows = self.rows(added.schema)
        gone = gone.select(*key)
        return self.revise(
            rows.join(gone, key, "left_semi"), rows.join(gone, key, "left_anti"), added
        )

    def revise(self, gone: DataFrame, staying: DataFrame, added: DataFrame) -> DataFrame:
        """Stage the new table and return it. `gone` and `staying` part the stored rows."""
        stale = (
            {name for (name,) in gone.select(FILE).distinct().collect()} if self.files else set()
        )
        if stale:
            moved = staying.where(F.col(FILE).isin(stale)).select(*map(quoted, added.columns))
            added = moved.unionByName(added)
        kept = [file for file in self.files if file.name not in stale]
        written = write_table(added, self._output.work / self._name)
        # Spark writes a file even for no rows, which is of use only to a table without others.
        written = [file for file in written if not kept or _has_rows(file)]
        upgraded = [file for file in kept if file.is_within(self._output.work)]
        self._output.keep(file for file in kept if not file.is_within(self._output.work))
        self._output.add_table(self._name, [*upgraded, *written])
        return read_table(self._spark, [*kept, *written], added.schema)


def _has_rows(file: Location) -> bool:
    with file.open() as source:
        return bool(pq.read_metadata(source).num_rows)
