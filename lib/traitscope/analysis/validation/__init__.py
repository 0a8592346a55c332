"""How good a model is on data that it has not seen."""
