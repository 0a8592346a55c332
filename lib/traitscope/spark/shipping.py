"""Gets a folder of the driver's to every executor."""

import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from pyspark import SparkFiles
from pyspark.sql import SparkSession

from traitscope.spark.session import is_local
from traitscope.store.saved_models import fingerprint


@dataclass(frozen=True)
class Shipped:
    """Can be sent to a task, and is equal to another only if the content is."""

    name: str
    is_archive: bool

    def folder(self) -> Path:
        """Where the files are, in a task."""
        return Path(SparkFiles.get(self.name) if self.is_archive else self.name)


def ship(spark: SparkSession, folder: Path) -> Shipped:
    """Spark fetches and unpacks it once for each executor. In local mode nothing is copied."""
    if is_local(spark.sparkContext):
        return Shipped(str(folder.absolute()), is_archive=False)
    name = f"traitscope-{fingerprint(folder).partition(':')[2]}.zip"
    if not any(added.endswith(name) for added in spark.sparkContext.listArchives):
        # An executor that starts late fetches it too, so it lives as long as the session.
        archive = Path(tempfile.mkdtemp(dir=SparkFiles.getRootDirectory())) / name
        with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
            for file in sorted(folder.rglob("*")):
                packed.write(file, file.relative_to(folder))
        spark.sparkContext.addArchive(archive.as_uri())
    return Shipped(name, is_archive=True)
