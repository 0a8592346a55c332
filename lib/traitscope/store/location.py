"""Paths on any file system that Arrow reads, spelt so that Spark reads them too."""

from __future__ import annotations

import contextlib
import locale
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa
from pyarrow import fs

from traitscope.errors import (
    SECRET_PARAMETER,
    TraitscopeError,
    brief,
    require_extra,
    without_credentials,
)
from traitscope.store.local_paths import as_bytes, as_text, from_text

_REMOTE = re.compile(r"(?P<scheme>[a-z][a-z0-9]+)://(?P<authority>[^/]*)")

_S3 = ("s3", "s3a", "s3n")
# There the name before the @ is a login. On Azure it is the container.
_HADOOP = ("hdfs", "viewfs")
_PASSWORD = re.compile(r"^(\w+://[^/:@?\[]*):(?!\d+/)[^@]*(?:@[^/@]*)*(?=@)")


@lru_cache
def _remote(scheme: str, authority: str) -> tuple[fs.FileSystem, str]:
    arrow_scheme = "s3" if scheme in _S3 else scheme
    filesystem, root = fs.FileSystem.from_uri(f"{arrow_scheme}://{authority}")
    return filesystem, root.rstrip("/")


@dataclass(frozen=True, order=True)
class Location:
    """A file or folder: an absolute local path, or a URI such as `s3a://bucket/key`."""

    address: str

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> Location:
        """From a path as a user gives it, or from an `identity`."""
        text = os.fspath(path)
        if _REMOTE.match(text) and not text.startswith("file://"):
            if text.partition("://")[0] in _S3 and re.match(r"\w+://[^/]*[:@]", text):
                raise TraitscopeError(
                    f"{without_credentials(text)} was given with a key in it, which Spark and the "
                    "shell would log. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead."
                )
            return cls(text.rstrip("/"))
        return cls(os.path.abspath(os.path.expanduser(from_text(text))))

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.address.rstrip('/')}/{name}")

    def __str__(self) -> str:
        """For people to read. Two files may read the same, so a key is the `identity`."""
        if self.is_local:
            return as_bytes(self.address).decode(errors="backslashreplace")
        return without_credentials(self.address)

    @property
    def identity(self) -> str:
        """What is stored of the place: valid text that tells it from others, with no password."""
        if self.is_local:
            return as_text(self.address)
        scheme, _, rest = _PASSWORD.sub(r"\1", self.address).partition("://")
        authority, slash, path = rest.partition("/")
        if scheme in _HADOOP:
            authority = authority.rpartition("@")[2]
        return f"{scheme}://{SECRET_PARAMETER.sub('', authority)}{slash}{path}"

    @property
    def is_local(self) -> bool:
        return not _REMOTE.match(self.address)

    @property
    def is_on_object_store(self) -> bool:
        return self.address.partition("://")[0] in (*_S3, "gs", "gcs", "abfs", "abfss")

    @property
    def suits_hadoop(self) -> bool:
        """Whether Spark's own readers and writers can take the path. Arrow takes any."""
        if not self.is_local:
            return not self.is_on_object_store
        # Where it expands a pattern, Hadoop takes a name's colon for the end of a scheme.
        if ":" in self.address and self.spark_glob != self.spark_path:
            return False
        return self.address.isascii() or (_arrow_spells(self.address) and _java_spells_utf8())

    @property
    def name(self) -> str:
        return self.address.rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location(self.address.rpartition("/")[0] or "/")

    @property
    def spark_path(self) -> str:
        """For Spark's writers. A bare path would mean the cluster's default file system."""
        return f"file://{self.address}" if self.is_local else self.address

    @property
    def spark_glob(self) -> str:
        """For Spark's readers, which take brackets and the like in a name for a pattern."""
        return re.sub(r"([\\*?\[\]{}])", r"\\\1", self.spark_path)

    @property
    def arrow(self) -> tuple[fs.FileSystem, str | bytes]:
        """Arrow's file system, and the path within it: text, unless the name itself is none."""
        if not self.is_local or _arrow_spells(self.address) or not _arrow_spells(self.name):
            return self._native
        top = self.parent
        while _arrow_spells(top.name):
            top = top.parent
        below = self.address.removeprefix(f"{top.address}/")
        return fs.SubTreeFileSystem(as_bytes(top.address), fs.LocalFileSystem()), below

    @property
    def _native(self) -> tuple[fs.FileSystem, Any]:
        remote = _REMOTE.match(self.address)
        if not remote:
            is_text = _arrow_spells(self.address)
            return fs.LocalFileSystem(), self.address if is_text else as_bytes(self.address)
        filesystem, root = _remote(remote["scheme"], remote["authority"])
        return filesystem, root + self.address[remote.end() :]

    def real(self) -> Location:
        """The same place with symbolic links followed."""
        return Location(os.path.realpath(self.address)) if self.is_local else self

    def is_within(self, folder: Location) -> bool:
        return f"{self.address}/".startswith((folder / "").address)

    def info(self) -> fs.FileInfo:
        filesystem, path = self._native
        return filesystem.get_file_info(path)

    def stamp(self) -> str:
        """Changes when the file does."""
        info = self.info()
        return f"{info.size} bytes, {info.mtime_ns} ns"

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def children(self) -> list[Location]:
        """What the folder holds, in order of name; nothing if it does not exist."""
        if self.is_local:
            return sorted(self / entry.name for entry in _entries(self.address))
        filesystem, path = self._native
        entries = filesystem.get_file_info(fs.FileSelector(path, allow_not_found=True))
        return sorted(self / entry.base_name for entry in entries)

    def files_below(self) -> list[str]:
        """The paths of the files in the folder and its subfolders, relative to it."""
        if self.is_local:
            return sorted(_files_below(self.address))
        filesystem, path = self._native
        entries = filesystem.get_file_info(fs.FileSelector(path, True, recursive=True))
        return sorted(entry.path.removeprefix(f"{path}/") for entry in entries if entry.is_file)

    def open(self) -> pa.NativeFile:
        """The file's bytes as stored, seekable."""
        filesystem, path = self._native
        return filesystem.open_input_file(path)

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def write_bytes(self, data: bytes) -> None:
        """Replace the file, so that a reader sees the old content or all of the new."""
        self.parent.make_folder()
        # An object store shows an object only once it is whole; a disk needs the rename.
        if self.is_on_object_store:
            self._write(data)
            return
        draft = self.parent / f".draft-{uuid.uuid4().hex}"
        try:
            draft._write(data)
            draft.move_to(self)
        finally:
            draft.delete()

    def _write(self, data: bytes) -> None:
        filesystem, path = self._native
        with filesystem.open_output_stream(path, compression=None) as file:
            file.write(data)

    def create(self, data: bytes) -> bool:
        """Write the file unless it exists, and say whether this call wrote it."""
        self.parent.make_folder()
        if self.is_local:
            with contextlib.suppress(FileExistsError), open(self.address, "xb") as file:
                file.write(data)
                return True
            return False
        if self.address.partition("://")[0] in _S3:
            return _create_on_s3(*self._native[1].split("/", 1), data=data)
        # Arrow has no conditional write, so two writers at the same instant can both succeed.
        if self.exists():
            return False
        self.write_bytes(data)
        return True

    def make_folder(self) -> None:
        if not self.is_on_object_store:
            filesystem, path = self._native
            filesystem.create_dir(path, recursive=True)

    def move_to(self, target: Location) -> None:
        """Move a file within its file system."""
        filesystem, path = self._native
        filesystem.move(path, target._native[1])

    def copy_to(self, target: Location) -> None:
        """Copy a file, or a folder with all that it holds, to any file system."""
        if self.is_folder():
            for child in self.children():
                child.copy_to(target / child.name)
            return
        target.parent.make_folder()
        (source_filesystem, source), (filesystem, path) = self._native, target._native
        if isinstance(source, bytes) or isinstance(path, bytes):
            with self.open() as content, filesystem.open_output_stream(path, None) as copy:
                shutil.copyfileobj(content, copy)
            return
        fs.copy_files(
            source, path, source_filesystem=source_filesystem, destination_filesystem=filesystem
        )

    def delete(self) -> None:
        """Remove the file or folder, if it exists."""
        filesystem, path = self._native
        with contextlib.suppress(FileNotFoundError):
            (filesystem.delete_dir if self.is_folder() else filesystem.delete_file)(path)


def _arrow_spells(path: str) -> bool:
    """Arrow writes a path's text as UTF-8, whatever the locale."""
    return path.isascii() or path.encode(errors="ignore") == as_bytes(path)


def _java_spells_utf8() -> bool:
    # Python sets LC_CTYPE so in place of the C locale, too late for the JVM of `spark-submit`.
    is_coerced = os.environ.get("LC_CTYPE", "").startswith("C.")
    return locale.getencoding() == "UTF-8" and not is_coerced


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """Arrow's own listing fails on a name that is not UTF-8. Links to nowhere are left out."""
    try:
        with os.scandir(os.fsdecode(as_bytes(folder))) as entries:
            return [each for each in entries if not each.is_symlink() or os.path.exists(each)]
    except FileNotFoundError:
        return []


def _files_below(folder: str) -> Iterator[str]:
    for entry in _entries(folder):
        if entry.is_dir():
            yield from (f"{entry.name}/{path}" for path in _files_below(entry.path))
        elif entry.is_file():
            yield entry.name


def _create_on_s3(bucket: str, key: str, *, data: bytes) -> bool:
    require_extra("s3", "Writing to S3")
    import boto3

    client = boto3.Session().client("s3")
    try:
        client.put_object(Bucket=bucket, Key=key, Body=data, IfNoneMatch="*")
    except client.exceptions.ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] in (409, 412):
            return False
        raise TraitscopeError(f"Cannot write to the bucket {bucket}: {brief(error)}") from None
    return True
