"""The Python API, whose names `traitscope` itself exports."""
