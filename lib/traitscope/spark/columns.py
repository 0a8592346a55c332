"""Columns whose names come from users, and may hold a dot or any other sign."""

from pyspark.sql import Column
from pyspark.sql import functions as F


def quoted(name: str) -> str:
    """For SQL, and wherever Spark parses a name."""
    return "`{}`".format(name.replace("`", "``"))


def column(name: str) -> Column:
    return F.col(quoted(name))
