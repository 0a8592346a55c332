"""The models that come with traitscope. Run as a module, it fetches their encoders."""

from pathlib import Path

from traitscope.den.description import DenDescription
from traitscope.errors import TraitscopeError

PREFIX = "starter:"
DEFAULT_STARTER = f"{PREFIX}fast"
STARTERS = {
    f"{PREFIX}{name}": Path(__file__).with_name("starters") / name
    for name in ("fast", "contextual", "big5", "forum")
}
STARTER_MODEL = STARTERS[DEFAULT_STARTER]


def starter_folder(reference: str) -> Path:
    if reference not in STARTERS:
        raise TraitscopeError(f"There is no model {reference}. Choose: {', '.join(STARTERS)}.")
    return STARTERS[reference]


if __name__ == "__main__":
    for name, folder in STARTERS.items():
        print(name, DenDescription.load(folder).encoder_folder(folder))
