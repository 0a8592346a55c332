"""What a run will read, settled before any of it is read."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

from traitscope.errors import TraitscopeError
from traitscope.settings.input import InputSettings
from traitscope.sources.broken_files import Failures
from traitscope.sources.columns import named_columns, normal
from traitscope.sources.corpora import KaggleMbti
from traitscope.sources.discovery import find_files, stamps_of
from traitscope.sources.duplicates import ID_CONFLICT
from traitscope.sources.erasure import Erasures
from traitscope.sources.filters import Filters
from traitscope.sources.findings import Findings, examine
from traitscope.sources.kept import require_kept_columns
from traitscope.sources.layouts import layout_file
from traitscope.sources.named_rows import NumberedRows
from traitscope.sources.pseudonyms import Pseudonyms
from traitscope.sources.refusals import Empty, list_columns
from traitscope.sources.source import Source
from traitscope.sources.table import LabelTable, Table
from traitscope.sources.user_lists import read_names
from traitscope.store.arrow_tables import RESULT_CODEC
from traitscope.store.checkpoints import digest_of, lasting_digest
from traitscope.store.manifest import Kind

_STRAY_CONFLICTS = 0.01


@dataclass(frozen=True)
class Plan:
    sources: list[Source]
    # Files found in a folder, zip or glob that hold neither posts nor labels, and why.
    skipped: dict[str, str]
    filters: Filters
    erasures: Erasures
    pseudonyms: Pseudonyms | None
    settings: InputSettings
    failures: Failures
    stamps: dict[str, str]
    # The dumps of an inbox are read one by one: each may fail, and they are compared later.
    is_inbox: bool
    # What the columns of `--keep` have held in earlier nights.
    earlier_kinds: dict[str, Kind] = field(default_factory=dict)
    # Without this the posts lack `is_english` and `n_words`, which spares a quick look a second.
    describes_texts: bool = True
    # Of the files that the posts are written to.
    codec: str = RESULT_CODEC

    @classmethod
    def of(
        cls,
        found: Findings,
        stamps: Mapping[str, str],
        settings: InputSettings,
        failures: Failures,
        *,
        is_inbox: bool = False,
    ) -> "Plan":
        """Without the files that have failed."""
        sources = [source for source in found.sources if source.file.location not in failures]
        skipped = {
            file: why
            for file, why in found.skipped.items()
            if file.location not in failures and not (file.sheet and isinstance(why, Empty))
        }
        # In an inbox, a dump that was emptied has to withdraw its posts.
        places = found.places | (found.empty_places if is_inbox else set())
        pseudonyms = Pseudonyms.from_environment() if settings.pseudonymise else None
        return cls(
            _numbering_kaggle_users(sources, may_have_others=is_inbox),
            {file.identity: str(why) for file, why in skipped.items()},
            Filters(settings),
            Erasures.listed_in(settings.exclude_users, pseudonyms),
            pseudonyms,
            settings,
            failures,
            {at.identity: stamps[at.identity] for at in sorted(places) if at not in failures},
            is_inbox,
        )

    def without_false_ids(self, fates: Mapping[int, Counter[str]]) -> "Plan | None":
        """Another, if a column that was only taken for the id has cost posts of some source."""
        losing = {i for i, own in fates.items() if _has_false_id(self.sources[i], own)}
        # The parts of one table have to be read alike, or their copies would not meet.
        headers = set() if self.is_inbox else {tuple(self.sources[i].header) for i in losing}
        sources = list(self.sources)
        for index, source in enumerate(sources):
            table = source.format
            is_of_them = index in losing or tuple(source.header) in headers
            if is_of_them and isinstance(table, Table) and table.roles.has_unproven_id:
                anew = type(table)(table.roles.without_id(), table.labels, self.settings)
                sources[index] = replace(source, format=anew)
        return replace(self, sources=sources) if losing else None

    @property
    def likely_size(self) -> int:
        """Of the text, in bytes: it is only for tuning."""
        return sum(source.file.likely_size() for source in self.sources)

    @property
    def label_names(self) -> list[str]:
        return list(dict.fromkeys(n for source in self.sources for n in source.format.label_names))

    @property
    def fingerprint(self) -> str:
        settings = self.settings
        names = [sorted(read_names(path)) for path in (settings.users, settings.bots)]
        names.append([layout_file(settings).hex()])
        erased = sorted(self.erasures.listings), sorted(self.erasures.accounts)
        key = self.pseudonyms and self.pseudonyms.fingerprint
        shape = self.is_inbox, self.earlier_kinds, self.codec
        return digest_of(self.stamps, settings, names, erased, key, *shape)


def plan_reading(inputs: list[str], settings: InputSettings) -> Plan:
    """Find and recognise the inputs, and raise whatever can be known without reading them."""
    failures = Failures()
    files = find_files(inputs, failures)
    stamps = stamps_of(files)
    plan = Plan.of(examine(files, settings, failures), stamps, settings, failures)
    with_posts = [source for source in plan.sources if not isinstance(source.format, LabelTable)]
    if not with_posts:
        raise TraitscopeError(_why_no_posts(plan.sources, list(plan.skipped.values())))
    if missing := missing_column(plan.sources, settings):
        raise TraitscopeError(missing)
    require_kept_columns(with_posts, settings)
    _give_labels_a_platform(plan.sources, with_posts)
    return plan


def missing_column(sources: list[Source], settings: InputSettings) -> str:
    """The complaint, if no table has a column that the user named."""
    tables = [source.format for source in sources if isinstance(source.format, Table)]
    found = (column.name for table in tables for column in table.roles.columns.values())
    names = (part for name in found for part in re.split(r"[+|]", name))
    present = set(map(normal, chain(names, *(source.header for source in sources))))
    missing = [name for name in named_columns(settings) if normal(name) not in present]
    header = next((source.header for source in sources if source.header), None)
    columns = f"\n{list_columns(header)}" if header and len(tables) == 1 else ""
    return f"No table of the input has a column called {missing[0]}.{columns}" if missing else ""


def _has_false_id(source: Source, fates: Counter[str]) -> bool:
    """A platform's ids also join its deletions to their posts, so a few conflicts are borne."""
    table = source.format
    if not (isinstance(table, Table) and table.roles.has_unproven_id):
        return False
    return fates[ID_CONFLICT] > (
        _STRAY_CONFLICTS * fates.total() if table.roles.layout.platform else 0
    )


def _why_no_posts(label_tables: list[Source], refusals: list[str]) -> str:
    if label_tables:
        return (
            f"{label_tables[0].file} has users but no column of text. "
            "Give their posts too, or name the column as in --column text=NAME.\n"
            + list_columns(label_tables[0].header)
        )
    if len(refusals) == 1:
        return refusals[0]
    return "\n".join(["The input holds no file of posts.", *sorted(refusals, key=_says_less)[:1]])


def _says_less(refusal: str) -> int:
    return -refusal.count("\n")


def _numbering_kaggle_users(sources: list[Source], *, may_have_others: bool) -> list[Source]:
    files = {s.file.identity: s.format for s in sources if isinstance(s.format, KaggleMbti)}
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
        if source.file.identity in files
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
