"""The model that `score` uses when it is given none. Run as a module, it fetches its encoder."""

from pathlib import Path

from traitscope.den.description import DenDescription

STARTER_MODEL = Path(__file__).parent / "starter_model"

if __name__ == "__main__":
    print(DenDescription.load(STARTER_MODEL).encoder_folder(STARTER_MODEL))
