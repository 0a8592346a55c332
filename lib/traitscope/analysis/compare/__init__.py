"""How two groups of users, two periods or two runs differ."""
