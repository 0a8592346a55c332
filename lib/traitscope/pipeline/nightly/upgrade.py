"""Carries on a nightly folder of format 1, which remembered no opt-outs and sealed no paths."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from traitscope.errors import TraitscopeError
from traitscope.settings.input import InputSettings
from traitscope.sources.erasure import Erasures, closed
from traitscope.sources.pseudonyms import Pseudonyms
from traitscope.store.arrow_tables import each_distinct, write_parquet
from traitscope.store.location import Location
from traitscope.store.manifest import live_files
from traitscope.store.results import StoredResults, dataset_of
from traitscope.store.schema import USER_KEY


def erasures_of_format_1(last: StoredResults, settings: InputSettings) -> Erasures:
    """Closed accounts were claims of their own kind. Of opt-outs, only the list's path is known."""
    claims = dataset_of(live_files(last.folder, last.manifest, "state/claims"))
    is_account = (pc.field("kind") == "account") & pc.field("length").is_null()
    erasures = Erasures().with_accounts(closed(claims.to_table(USER_KEY, filter=is_account)))
    path = last.manifest.settings["input"]["exclude_users"]
    if path and Location.of(path).exists():
        pseudonyms = Pseudonyms.from_environment() if settings.pseudonymise else None
        return erasures | Erasures.listed_in(path, pseudonyms)
    if path and not settings.exclude_users:
        raise TraitscopeError(
            f"{last.folder} was scored with --exclude-users {path}, which is no longer there. "
            "Give the list once more, and the folder will remember it from then on."
        )
    return erasures


def hide_names(file: Location, target: Location, pseudonyms: Pseudonyms) -> None:
    """Copy a file of posts or claims, without the names in dumps' paths and in communities."""
    with file.open() as source:
        rows = pq.read_table(source)
    if "community" in rows.column_names:
        rows = pseudonyms.hide_profiles(rows)
    sealed = each_distinct(rows["source"], pseudonyms.seal, pa.string())
    write_parquet(target, rows.set_column(rows.column_names.index("source"), "source", sealed))
