"""Metrics, baselines and the papers' studies."""
