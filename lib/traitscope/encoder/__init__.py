"""From posts to vectors, on torch."""
