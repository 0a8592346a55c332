import pytest

import traitscope as api
from conftest import DEMO

# Spark's own defaults for what traitscope's sessions set otherwise, and a zone that is not UTC.
_PLAIN = {
    "spark.sql.session.timeZone": "America/Los_Angeles",
    "spark.sql.parquet.outputTimestampType": "INT96",
    "spark.sql.parquet.datetimeRebaseModeInRead": "EXCEPTION",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "EXCEPTION",
    "spark.sql.execution.arrow.pyspark.enabled": "false",
}


@pytest.fixture(scope="session")
def plain(spark):
    session = spark.newSession()
    for key, value in _PLAIN.items():
        session.conf.set(key, value)
    return session


@pytest.fixture(scope="session")
def posts(plain):
    return api.read(plain, DEMO)


@pytest.fixture
def watch(plain):
    """Gives the same rows, and an accumulator of how many of them Spark has read."""

    def watched(rows):
        read = plain.sparkContext.accumulator(0)
        counted = rows.rdd.map(lambda row: read.add(1) or row)
        return plain.createDataFrame(counted, rows.schema), read

    return watched
