"""The study of SLDA's paper. Its modules work on bounded samples, and need no Spark."""
