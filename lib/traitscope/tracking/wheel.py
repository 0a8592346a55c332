"""The installed traitscope as a wheel, which travels with each MLflow model.

It is on no package index, where its name would find nothing, or somebody else's code.
"""

import zipfile
from importlib.metadata import distribution
from pathlib import Path

from traitscope import __version__

_PACKAGE = Path(__file__).parents[1]
_TAGS = "Wheel-Version: 1.0\nGenerator: traitscope\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> Path:
    wheel = folder / f"traitscope-{__version__}-py3-none-any.whl"
    info, installed = f"traitscope-{__version__}.dist-info", distribution("traitscope")
    # In a checkout `conf` is a link, which `rglob` does not follow.
    files = {*_PACKAGE.rglob("*"), *(_PACKAGE / "conf").rglob("*")}
    with zipfile.ZipFile(wheel, "w", strict_timestamps=False) as packed:
        for file in sorted(files):
            if file.is_file() and "__pycache__" not in file.parts:
                packed.write(file, file.relative_to(_PACKAGE.parent))
        metadata = installed.read_text("METADATA") or installed.read_text("PKG-INFO") or ""
        packed.writestr(f"{info}/METADATA", metadata)
        packed.writestr(f"{info}/WHEEL", _TAGS)
        names = [*packed.namelist(), f"{info}/RECORD"]
        packed.writestr(f"{info}/RECORD", "".join(f"{name},,\n" for name in names))
    return wheel
