"""Cuts up a stream that can be read only from its start, such as a compressed file.

The cuts follow from the content alone, so it changes no result who parses which stretch.
"""

import io
import math
import re
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

StartsRecord = Callable[[bytes], bool]
# Each block of the content, with how far the file has been read as it is stored.
Blocks = Generator[tuple[bytes, int], None, None]

_BLOCK_BYTES = 2**18
_LINES_TRIED_FOR_A_CUT = 1000


def first_cut(ahead: bytes, starts_record: StartsRecord) -> int | None:
    """The start of the first line that begins a record, unless none is found soon."""
    ends = (found.end() for found in islice(re.finditer(b"\n", ahead), _LINES_TRIED_FOR_A_CUT))
    return next((end for end in ends if starts_record(ahead[end:])), None)


class Stretch(io.RawIOBase):
    """Whole records, to be read once: as a file, or in `blocks`. Only then is `is_last` known."""

    def __init__(self, number: int, blocks: Iterator[bytes], is_last: Callable[[], bool]) -> None:
        self.number, self.blocks, self.is_last = number, blocks, is_last
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(self.blocks, b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size


@dataclass(frozen=True)
class Stream:
    """Its stretches have between a quarter of `step` bytes and eight times as many."""

    blocks_of_size: Callable[[int], Blocks]
    step: int
    starts_record: StartsRecord

    def stretches(self, passed: Callable[[int, int], None]) -> Generator[Stretch, None, None]:
        """`passed` is told each one's number, and about how much of the stored file it took."""
        with closing(self.blocks_of_size(min(self.step, _BLOCK_BYTES))) as blocks:
            cutter = _Cutter(blocks, self.starts_record)
            for number in count():
                # They grow slowly, so that the readers end close together and few bytes wait.
                steps = min(max(math.sqrt(cutter.bytes_read / self.step) / 3, 1 / 4), 8)
                start, own = cutter.position, cutter.up_to_a_cut(steps * self.step)
                yield Stretch(number, own, lambda: cutter.has_ended)
                deque(own, 0)
                passed(number, cutter.position - start)
                if cutter.has_ended:
                    return


class _Cutter:
    def __init__(self, blocks: Blocks, starts_record: StartsRecord) -> None:
        self.bytes_read, self.position, self.has_ended = 0, 0, False
        self._blocks, self._starts_record = blocks, starts_record
        self._after_cut = b""

    def up_to_a_cut(self, size: float) -> Iterator[bytes]:
        """None is empty."""
        end = self.bytes_read + size
        yield from filter(None, [self._after_cut])
        for block, position in self._blocks:
            is_due, self.bytes_read = self.bytes_read >= end, self.bytes_read + len(block)
            self.position = position
            if is_due and (cut := first_cut(block, self._starts_record)):
                self._after_cut = block[cut:]
                yield block[:cut]
                return
            yield block
        self.has_ended = True
