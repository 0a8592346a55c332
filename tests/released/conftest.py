import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """A fresh copy of what 838d797 wrote. `make_archive.py` says what each folder is."""
    with tarfile.open(Path(__file__).with_name("838d797.tar.xz")) as archive:
        archive.extractall(tmp_path / "released", filter="data")
    return tmp_path / "released"
