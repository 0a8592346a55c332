"""Files that cannot be read, where one of them must not hold up the others."""

from collections.abc import Iterator
from contextlib import contextmanager

from traitscope.errors import TraitscopeError
from traitscope.store.location import Location


class Failures:
    """Unless it `is_lenient`, the first failure is raised. Files are known by identity."""

    def __init__(self, *, is_lenient: bool = False) -> None:
        self.is_lenient = is_lenient
        self.broken: dict[str, str] = {}
        # Files that are still being written.
        self.waiting: set[str] = set()

    def __contains__(self, file: Location) -> bool:
        return file.identity in self.broken or file.identity in self.waiting

    @contextmanager
    def of(self, file: Location) -> Iterator[None]:
        try:
            yield
        except TraitscopeError as error:
            if not self.is_lenient:
                raise
            self.add(file, str(error))

    def add(self, file: Location, reason: str) -> None:
        """A file's first reason is the one that is told."""
        self.broken.setdefault(file.identity, reason)

    def wait_for(self, file: Location) -> None:
        """Whatever seems broken in it may just not be written yet."""
        self.waiting.add(file.identity)
        self.broken.pop(file.identity, None)
