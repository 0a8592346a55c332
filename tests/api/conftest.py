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
