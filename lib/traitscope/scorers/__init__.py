"""The measures that a run can take. `base.py` says what a Scorer is; `registry.py` lists them."""
