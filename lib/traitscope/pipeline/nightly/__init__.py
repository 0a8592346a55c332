"""`score --incremental`: each run adds the new dumps of an inbox to one folder."""
