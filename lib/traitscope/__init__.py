"""Scores the personality language of every user in a social-media dump."""

__version__ = "0.1.0"
