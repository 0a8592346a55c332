"""An output folder: results are staged out of sight, then committed by the manifest."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from traitscope.errors import TraitscopeError
from traitscope.store.lease import Lease
from traitscope.store.location import Location
from traitscope.store.manifest import read_manifest, write_manifest

WORK = "_traitscope"
INCREMENTAL = "score --incremental"
# What cannot simply be made again, by the command that makes it.
_PRECIOUS = {"train": "a model", "fit-topics": "a model", INCREMENTAL: "earlier dumps' results"}


class Output:
    """Holds the folder's lease from `with` to its end.

    Only files that a manifest or a run's journal lists are ever replaced or deleted.
    """

    def __init__(self, folder: Location, command: str) -> None:
        self.folder = folder
        self.run_id = f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:6]}"
        # For files that executors share during this run.
        self.work = folder / WORK / "runs" / self.run_id
        # Outlives a failed run, so that the next can resume.
        self.checkpoints = folder / WORK / "checkpoints"
        self._command = command
        self._lease = Lease(folder / WORK, self.run_id)
        self._staged = self.work / "staged"
        self._tables: dict[str, list[Location]] = {}
        self._kept: list[str] = []
        self._is_committed = False

    def __enter__(self) -> Self:
        self._refuse_foreign_folder()
        self._was_there = self.folder.exists()
        self._lease.acquire()
        self._tidy()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._lease.is_held():
            return
        self._tidy()
        if self._is_committed:
            self.checkpoints.delete()
        _delete_if_empty(self.checkpoints)
        self._lease.release()
        # Only a disk can remove a folder without the lease that the next run is taking in it.
        if self.folder.is_local:
            _delete_if_empty(self.folder / WORK)
            if not self._was_there:
                _delete_if_empty(self.folder)

    def finish_tidying(self) -> None:
        """For a run with nothing to write: the last one may have been killed after its commit."""
        if self.work.parent.files_below():
            # A run that holds the lease tidies up itself.
            with contextlib.suppress(TraitscopeError), self:
                self.checkpoints.delete()

    def add_table(self, name: str, files: Iterable[Location]) -> None:
        """The commit moves these Parquet files, which lie in the work folders, into `name/`."""
        self._tables.setdefault(name, []).extend(files)

    def keep(self, files: Iterable[Location]) -> None:
        """Carry live files of the last run over into this one."""
        self._kept += [file.address.removeprefix(f"{self.folder.address}/") for file in files]

    def add_file(self, name: str, content: str | bytes) -> None:
        """Stage a file, such as `report.html`, under a name that every run reuses."""
        data = content.encode() if isinstance(content, str) else content
        (self._staged / "files" / name).write_bytes(data)

    def add_model(self, kind: str, saved: Path) -> str:
        """Stage a saved model, and return the folder that it will have."""
        name = f"{kind}-{self.run_id}"
        Location.of(saved).copy_to(self._staged / "models" / name)
        return name

    def commit(self, fields: dict[str, Any]) -> None:
        moves = self._moves()
        previous = self._live()
        for path in moves:
            if path not in previous and (self.folder / path).exists():
                raise TraitscopeError(f"{self.folder / path} is not traitscope's; move it away.")
        if not self._lease.is_held():
            raise TraitscopeError(f"Another run has taken over {self.folder}; nothing was changed.")
        for path in previous & set(moves):
            if (self.folder / path).exists():
                (self.folder / path).copy_to(self.work / "replaced" / path)
        # Whichever manifest survives a crash from here on, the journal names what to tidy.
        (self.work / "journal.json").write_bytes(json.dumps([*previous, *moves]).encode())
        for path, staged in moves.items():
            (self.folder / path).parent.make_folder()
            staged.move_to(self.folder / path)
        run = {"command": self._command, "run_id": self.run_id}
        write_manifest(self.folder, {**run, **fields, "files": [*self._kept, *moves]})
        self._is_committed = True

    def _moves(self) -> dict[str, Location]:
        """Staged files by their final paths. Those that replace a live file come last."""
        moves = {}
        for table, parts in self._tables.items():
            for number, part in enumerate(parts):
                moves[f"{table}/{self.run_id}-{number:05}.parquet"] = part
        for group in (self._staged / "models", self._staged / "files"):
            moves |= {path: group / path for path in group.files_below()}
        return moves

    def _live(self) -> set[str]:
        manifest = read_manifest(self.folder)
        return set(manifest["files"]) if manifest else set()

    def _tidy(self) -> None:
        """Undo any commit that did not reach its manifest, and remove what is not live."""
        manifest = read_manifest(self.folder) or {"run_id": None, "files": []}
        for run in self.work.parent.children():
            if not (run / "journal.json").exists():
                continue
            if run.name != manifest["run_id"] and (run / "replaced").exists():
                (run / "replaced").copy_to(self.folder)
            dead = set(json.loads((run / "journal.json").read_bytes())) - set(manifest["files"])
            for path in dead:
                (self.folder / path).delete()
            folders = {parent.as_posix() for path in dead for parent in Path(path).parents[:-1]}
            for folder in sorted(folders, reverse=True):
                _delete_if_empty(self.folder / folder)
        self.work.parent.delete()

    def _refuse_foreign_folder(self) -> None:
        if self.folder.exists() and not self.folder.is_folder():
            raise TraitscopeError(f"--out {self.folder} is a file; give a folder.")
        manifest = read_manifest(self.folder)
        if manifest is None and self.folder.children() and not (self.folder / WORK).exists():
            raise TraitscopeError(
                f"{self.folder} holds files that traitscope did not write. "
                "Give --out a new or empty folder."
            )
        maker = manifest["command"] if manifest else None
        if maker in _PRECIOUS and maker != self._command:
            raise TraitscopeError(
                f"{self.folder} holds {_PRECIOUS[maker]} from `{maker}`, which `{self._command}` "
                "would delete. Choose another --out."
            )


def _delete_if_empty(folder: Location) -> None:
    if folder.is_local:
        with contextlib.suppress(OSError):
            os.rmdir(folder.address)
    elif not folder.children():
        folder.delete()
