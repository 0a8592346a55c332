"""Settings of a Spark session that traitscope starts itself."""

from traitscope.section import Section, setting


class SparkSettings(Section):
    """The Spark session. What `spark-submit` was given always wins."""

    master: str = setting("local[*]", "Where Spark runs; `local[2]` uses two cores.")
    driver_memory: str = setting(
        "4g", "The JVM's heap, which in local mode serves every task.", pattern=r"^\d+[mgMG]$"
    )
    conf: dict[str, str] = setting({}, "Any other Spark properties, by their full names.")
