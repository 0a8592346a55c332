"""The model that `score` uses when it is given none."""

from pathlib import Path

STARTER_MODEL = Path(__file__).parent / "starter_model"
