"""Cleaning, tokens, label masking and dictionaries."""
