"""What is only about Spark: the session, devices, tasks, tables, and the report's aggregates."""
