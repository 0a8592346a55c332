"""The session, and each stage as Spark runs it."""
