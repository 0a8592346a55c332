"""Files that list users."""

import re
import unicodedata

from traitscope.errors import TraitscopeError
from traitscope.sources.pseudonyms import Pseudonyms
from traitscope.store.location import Location

_PREFIX = re.compile(r"^(?:@|/?[ur]/)")


def bare_name(name: str) -> str:
    """A user or community as lists match it: in lower case, without `@`, `u/` or `r/`."""
    return _PREFIX.sub("", name.strip().lower())


def listed_as(name: str, pseudonyms: Pseudonyms | None) -> str:
    """What is stored of a name, so that a later list of opt-outs can find it."""
    return pseudonyms.of(bare_name(name)) if pseudonyms else bare_name(name)


def read_names(path: str) -> frozenset[str]:
    """Every spelling that the file's lines, or their cells, may mean. No path, no names."""
    if not path:
        return frozenset()
    file = Location.of(path)
    if not file.exists() or file.is_folder():
        # What was given may be a user's name, so it is not repeated.
        raise TraitscopeError("A list of users is missing: give a file with one user a line.")
    text = file.read_bytes().decode("utf-8-sig", "replace")
    if "\ufffd" in text or "\0" in text:
        raise TraitscopeError(f"The list of users {file} is not UTF-8; save it as that.")
    lines = unicodedata.normalize("NFC", text).splitlines()
    cells = {cell.strip(' "') for line in lines for cell in (line, *re.split("[,;\t]", line))}
    return frozenset({name for cell in cells for name in (cell.lower(), bare_name(cell))} - {""})
