"""The encoder's settings."""

from traitscope.section import Section


class EncoderSettings(Section):
    """The encoder's settings."""
