"""One run at a time in an output folder."""

import json
import os
import socket
import threading
import time

import psutil

from traitscope.errors import TraitscopeError
from traitscope.storage import Location

_RENEW_SECONDS = 60
_EXPIRY_SECONDS = 600


class Lease:
    """A file that is created if absent and renewed while the run lives.

    It lapses when its process is gone or, seen from another host, when it is not renewed.
    """

    def __init__(self, file: Location, run_id: str) -> None:
        self._file = file
        holder = {"run_id": run_id, "host": socket.gethostname(), "pid": os.getpid()}
        self._content = json.dumps(holder).encode()
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def acquire(self) -> None:
        if self._has_lapsed():
            self._file.delete()
        if not self._file.create(self._content):
            raise TraitscopeError(
                f"Another run is writing to {self._file.parent.parent}. "
                "Wait for it, or choose another --out."
            )
        self._renewer.start()

    def is_held(self) -> bool:
        return self._file.exists() and self._file.read_bytes() == self._content

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        if self.is_held():
            self._file.delete()

    def _renew(self) -> None:
        while not self._released.wait(_RENEW_SECONDS) and self.is_held():
            self._file.write_bytes(self._content)

    def _has_lapsed(self) -> bool:
        renewed = self._file.info().mtime
        if renewed is None:
            return False
        holder = json.loads(self._file.read_bytes() or b"{}")
        is_gone = holder.get("host") == socket.gethostname() and not psutil.pid_exists(
            holder["pid"]
        )
        return is_gone or time.time() - renewed.timestamp() > _EXPIRY_SECONDS
