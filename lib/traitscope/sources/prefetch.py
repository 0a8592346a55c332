"""Decompresses the next block while the last one is parsed."""

import sys
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor

_BLOCKS_AHEAD = 8
# Decompression needs the interpreter for an instant, often. By default it waits 5 ms each time.
_SWITCH_SECONDS = 0.00005


def prefetched(read_block: Callable[[], bytes]) -> Generator[bytes, None, None]:
    """The blocks up to the first empty one."""
    usual = sys.getswitchinterval()
    reader = ThreadPoolExecutor(1)
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        coming = deque(reader.submit(read_block) for _ in range(_BLOCKS_AHEAD))
        while block := coming.popleft().result():
            coming.append(reader.submit(read_block))
            yield block
    finally:
        reader.shutdown(cancel_futures=True)
        sys.setswitchinterval(usual)
