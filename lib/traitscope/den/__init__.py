"""The Dual Enhanced Network: graphs, network and training."""
