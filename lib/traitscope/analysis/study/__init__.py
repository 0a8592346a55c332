"""The evaluation of the SLDA paper, on any dump."""
