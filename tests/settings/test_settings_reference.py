from conftest import ROOT
from traitscope.settings_reference import reference


def test_the_default_settings_file_is_the_schemas():
    """If not: python -m traitscope.settings_reference > conf/default.toml"""
    assert (ROOT / "conf" / "default.toml").read_text("utf-8") == reference()
