"""DEN's settings."""

from traitscope.section import Section


class DenSettings(Section):
    """DEN's settings."""


class TrainSettings(Section):
    """DEN's settings."""
