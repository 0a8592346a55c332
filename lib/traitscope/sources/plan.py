"""What a run will read, settled before any of it is read."""

import os
import re
from dataclasses import dataclass, replace

from traitscope.checkpoints import digest_of, lasting_digest
from traitscope.errors import TraitscopeError
from traitscope.sources.columns import normal
from traitscope.sources.corpora import KaggleMbti
from traitscope.sources.discovery import find_files
from traitscope.sources.failures import Failures
from traitscope.sources.files import InputFile
from traitscope.sources.filters import Filters
from traitscope.sources.named_rows import NumberedRows
from traitscope.sources.pseudonyms import Pseudonyms
from traitscope.sources.recognition import Empty, Source, Unrecognised, recognise
from traitscope.sources.settings import InputSettings
from traitscope.sources.table import LabelTable
from traitscope.sources.user_lists import read_names

# Documentation and code may show a few records as an example.
_NO_DUMP = re.compile(
    r"(?i)readme.*|.*sums?(?:\.txt)?"
    r"|.*\.(?:md|rst|html?|pdf|py|r|rmd|sh|ipynb|md5|sha\d+|crc|done|torrent)"
)


class NoDump(Unrecognised):
    """By its name."""


@dataclass(frozen=True)
class Plan:
    sources: list[Source]
    # Files found in a folder, zip or glob that hold neither posts nor labels, and why.
    skipped: dict[str, str]
    filters: Filters
    pseudonyms: Pseudonyms | None
    settings: InputSettings
    failures: Failures
    stamps: dict[str, str]

    @property
    def is_apart(self) -> bool:
        """Whether each file stands alone: it may fail, and is compared with the others later."""
        return self.failures.is_lenient

    @property
    def label_names(self) -> list[str]:
        return list(dict.fromkeys(n for source in self.sources for n in source.format.label_names))

    @property
    def fingerprint(self) -> str:
        settings = self.settings
        lists = [settings.users, settings.exclude_users, settings.bots]
        names = [sorted(read_names(path)) for path in lists]
        key = self.pseudonyms and self.pseudonyms.fingerprint
        return digest_of(self.stamps, settings, names, key, self.is_apart)


def plan_reading(inputs: list[str], settings: InputSettings) -> Plan:
    """Find and recognise the inputs, and raise whatever can be known without reading them."""
    failures = Failures()
    plan = plan_files(find_files(inputs, failures), settings, failures)
    with_posts = [source for source in plan.sources if not isinstance(source.format, LabelTable)]
    if not with_posts:
        raise TraitscopeError(_why_no_posts(plan.sources, list(plan.skipped.values())))
    _require_named_columns(plan.sources, settings)
    _give_labels_a_platform(plan.sources, with_posts)
    return plan


def plan_files(files: dict[InputFile, bool], settings: InputSettings, failures: Failures) -> Plan:
    """`files` says of each whether the user named it."""
    filters = Filters(settings)
    pseudonyms = Pseudonyms.from_environment() if settings.pseudonymise else None
    sources: list[Source] = []
    skipped: dict[InputFile, Unrecognised] = {}
    for file, is_named in files.items():
        if not is_named and _NO_DUMP.fullmatch(file.name):
            skipped[file] = NoDump(file, "it is documentation, code or a checksum")
        elif file.location not in failures:
            with failures.of(file.location):
                try:
                    sources.append(recognise(file, settings))
                except Unrecognised as error:
                    if is_named and not isinstance(error, Empty):
                        raise
                    skipped[file] = error
    places = {source.file.location for source in sources}
    if failures.is_lenient:
        # Nobody reads a scheduled run's notes, so there a file of no use has to be a failure.
        for file, reason in skipped.items():
            if file.location not in places and not isinstance(reason, Empty | NoDump):
                failures.broken.setdefault(str(file.location), str(reason))
        # A dump that was emptied has to withdraw its posts.
        places |= {file.location for file, why in skipped.items() if isinstance(why, Empty)}
        tables = [source for source in sources if source.header]
        for table in tables:
            with failures.of(table.file.location):
                _require_named_columns(tables, settings)
    sources = [source for source in sources if source.file.location not in failures]
    sources = _numbering_kaggle_users(sources, may_have_others=failures.is_lenient)
    stamps = {str(place): place.stamp() for place in sorted(places) if place not in failures}
    reasons = {
        str(file): str(why) for file, why in skipped.items() if file.location not in failures
    }
    return Plan(sources, reasons, filters, pseudonyms, settings, failures, stamps)


def _why_no_posts(label_tables: list[Source], refusals: list[str]) -> str:
    if label_tables:
        return (
            f"{label_tables[0].file} has users but no column of text. "
            "Give their posts too, or name the column as in --column text=NAME."
        )
    if len(refusals) == 1:
        return refusals[0]
    return "\n".join(["The input holds no file of posts.", *refusals[:1]])


def _require_named_columns(sources: list[Source], settings: InputSettings) -> None:
    present = {normal(name) for source in sources for name in source.header}
    for name in (*settings.mapped_columns.values(), *settings.labels):
        if name and normal(name) not in present:
            raise TraitscopeError(f"No table of the input has a column called {name}.")


def _numbering_kaggle_users(sources: list[Source], *, may_have_others: bool) -> list[Source]:
    files = {str(s.file): s.format for s in sources if isinstance(s.format, KaggleMbti)}
    if len(files) > 1 or (files and may_have_others):
        are_names_unique = len(set(map(os.path.basename, files))) == len(files)
        shared = os.path.commonpath([os.path.abspath(path) for path in files])
        for path, kaggle in files.items():
            name = os.path.basename(path) if are_names_unique else os.path.relpath(path, shared)
            if may_have_others:
                name = f"{os.path.basename(path)}-{lasting_digest(path)[:8]}"
            kaggle.prefix = f"{name}:"
    return [
        replace(source, container=NumberedRows(source.container))
        if str(source.file) in files
        else source
        for source in sources
    ]


def _give_labels_a_platform(sources: list[Source], with_posts: list[Source]) -> None:
    platforms = {name for s in with_posts for name in s.platforms or [s.format.platform]}
    for source in sources:
        table = source.format
        if not isinstance(table, LabelTable) or (source.platforms - {table.platform}):
            continue
        if len(platforms) == 1:
            table.platform = next(iter(platforms))
        elif table.platform not in platforms:
            raise TraitscopeError(
                f"The posts come from {' and '.join(sorted(platforms))}, and {source.file} does "
                "not say whose users it labels. Give it a column called platform."
            )
