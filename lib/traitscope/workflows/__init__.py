"""One module for each command: the order of its stages."""
