"""What researchers ask of a run's results. It reads them through Arrow, and needs no Spark."""
