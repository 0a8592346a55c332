"""Passes stretches from the task that decompresses a stream to others on the same machine.

That task never waits for the others, and parses what they leave. So it does not matter whether
they run at the same time, as long as none starts before it.
"""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

from traitscope.performance import prefetched
from traitscope.sources.records import Refused
from traitscope.sources.stretches import Stretch

_BLOCK_BYTES = 2**18
_WRITTEN_AT_ONCE = 8
_POLL_SECONDS = 0.01
_OPEN = "open"


class Lost(Refused):
    """The task that took a stretch has failed, so the file has to be read again."""


@dataclass(frozen=True)
class Handover:
    """Each stretch that waits is a file in `folder`, and belongs to whoever renames it first."""

    folder: Path
    most_waiting: int

    @classmethod
    def opened(cls, folder: Path, most_waiting: int) -> Self:
        folder.mkdir(parents=True)
        (folder / _OPEN).touch()
        return cls(folder, most_waiting)

    def close(self) -> None:
        """No more will be offered. Deleting the folder says the same."""
        (self.folder / _OPEN).unlink(missing_ok=True)

    def offer(self, stretch: Stretch) -> bool:
        """Whether there was room for it. If not, it is still unread."""
        if len(self._waiting()) >= self.most_waiting:
            return False
        draft = self.folder / "draft"
        coming = prefetched(lambda: list(islice(stretch.blocks, _WRITTEN_AT_ONCE)), 2)
        with closing(coming), draft.open("wb") as file:
            for blocks in coming:
                file.writelines(blocks)
        draft.rename(self.folder / f"{stretch.number:09}-{stretch.is_last():d}.waiting")
        return True

    def taken(self) -> Iterator[Stretch]:
        """Those that no other task takes first, until it is closed."""
        while True:
            is_open = (self.folder / _OPEN).exists()
            if stretch := self._take():
                yield stretch
            elif not is_open:
                return
            else:
                time.sleep(_POLL_SECONDS)

    def _take(self) -> Stretch | None:
        for file in self._waiting():
            with suppress(FileNotFoundError):
                number, is_last = map(int, file.stem.split("-"))
                own = file.rename(file.with_suffix(".taken"))
                return Stretch(number, _used_up(own), partial(bool, is_last))
        return None

    def _waiting(self) -> list[Path]:
        return sorted(self.folder.glob("*.waiting"))


def _used_up(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        path.unlink()
        yield from iter(partial(file.read, _BLOCK_BYTES), b"")
