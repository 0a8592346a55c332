"""DEN as a scorer: the traits of users, from their posts."""
