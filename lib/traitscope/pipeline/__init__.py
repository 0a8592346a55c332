"""The order of the stages, resuming after a failure, and what a night must redo.

`score.py` has the one pipeline. It asks each Scorer, and knows none by name.
"""
