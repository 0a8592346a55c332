"""DEN as a scorer: the traits of users, from a sample of their posts."""
