"""The seed-guided topic model as a scorer: the PEN shares, or the user's own topics."""
