"""Has the JVM load Spark SQL beside a job's first stages.

The first query keeps one core busy for seconds, whatever the data, and those stages need no SQL.
"""

import contextlib
import threading

from pyspark.sql import SparkSession

from traitscope.storage import Location


def warm_up_sql(spark: SparkSession, folder: Location) -> None:
    def query() -> None:
        # The job may end first, and stop Spark.
        with contextlib.suppress(Exception):
            spark.range(1).selectExpr("id", "string(id) AS name").write.parquet(folder.spark_path)
            rows = spark.read.schema("id long, name string").parquet(folder.spark_glob)
            rows.groupBy("name").avg("id").join(rows, "name", "left").collect()

    threading.Thread(target=query, daemon=True).start()
