"""SLDA's settings."""

from traitscope.section import Section


class SldaSettings(Section):
    """SLDA's settings."""
