"""The seed-guided topic model, on NumPy and numba."""
