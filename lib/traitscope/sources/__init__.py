"""Dump formats: from a record to a post or a reason to drop it."""
