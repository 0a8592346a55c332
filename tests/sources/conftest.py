import pytest

from sources.dumps import read, save
from traitscope.errors import TraitscopeError


@pytest.fixture
def reading(tmp_path):
    """Reads content from a file whose name gives nothing away."""
    return lambda content, **settings: read(save(tmp_path / "dump", content), **settings)


@pytest.fixture
def refused(reading):
    """The message with which content is refused."""

    def message(content, **settings):
        with pytest.raises(TraitscopeError) as caught:
            reading(content, **settings)
        return str(caught.value)

    return message
