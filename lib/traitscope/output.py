"""An output folder: results are staged out of sight, then committed by the manifest."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from traitscope.errors import TraitscopeError
from traitscope.lease import Lease
from traitscope.manifest import read_manifest, write_manifest
from traitscope.storage import Location

WORK = "_traitscope"
_MAKERS_OF_MODELS = ("train", "fit-topics")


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
        self._lease = Lease(folder / WORK / "lease.json", self.run_id)
        self._staged = self.work / "staged"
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
        self._lease.release()
        _delete_if_empty(self.folder / WORK)
        if not self._was_there:
            _delete_if_empty(self.folder)

    def table(self, name: str) -> Location:
        """Where to write the Parquet files that the commit publishes as `name/`."""
        return self._staged / "tables" / name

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
        write_manifest(self.folder, {**run, **fields, "files": list(moves)})
        self._is_committed = True

    def _moves(self) -> dict[str, Location]:
        """Staged files by their final paths. Those that replace a live file come last."""
        moves = {}
        for table in (self._staged / "tables").children():
            parts = [part for part in table.children() if part.name.endswith(".parquet")]
            for number, part in enumerate(parts):
                moves[f"{table.name}/{self.run_id}-{number:05}.parquet"] = part
        for group in (self._staged / "models", self._staged / "files"):
            for file in _files_under(group):
                moves[file.address.removeprefix(f"{group.address}/")] = file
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
            for path in set(json.loads((run / "journal.json").read_bytes())) - set(
                manifest["files"]
            ):
                (self.folder / path).delete()
                for parent in list(Path(path).parents)[:-1]:
                    _delete_if_empty(self.folder / parent.as_posix())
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
        if maker in _MAKERS_OF_MODELS and maker != self._command:
            raise TraitscopeError(
                f"{self.folder} holds a model from `{maker}`, which `{self._command}` would "
                "delete. Choose another --out."
            )


def _files_under(folder: Location) -> list[Location]:
    return [
        file
        for child in folder.children()
        for file in (_files_under(child) if child.is_folder() else [child])
    ]


def _delete_if_empty(folder: Location) -> None:
    if not folder.children():
        folder.delete()
