"""How dumps are read."""

from traitscope.section import Section


class InputSettings(Section):
    """How dumps are read."""
