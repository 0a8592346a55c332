"""The PEN instrument: a fixed reading of each post, which depends on nothing but that post."""
