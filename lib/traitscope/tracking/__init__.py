"""MLflow runs, model packaging and the registry.

What every command needs imports MLflow late, so that those seconds pass while Java starts.
"""
