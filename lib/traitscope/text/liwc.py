"""Reads a user's LIWC dictionary: `.dic` of 2007 and 2015, and `.dicx` of LIWC-22."""

import csv
import logging
import re
from pathlib import Path

from traitscope.errors import TraitscopeError
from traitscope.text.dictionary import Dictionary, open_dictionary

log = logging.getLogger(__name__)

_DICX_HEADER = re.compile(r'\s*"?(?:entry|dicterm)"?\s*([,;\t])', re.IGNORECASE)
# `<of>131/125` and `(02 134)125/464` among the ids (2007); `(i) like*` as a term (2015).
_RULE_AMONG_IDS = re.compile(r"(?<=\s)(?:<[^>]*>|\([\d\s]+\))\d+(?:/\d+)?")
_RULE_IN_TERM = re.compile(r"\([\w' ]+\)")


def load_dictionary(path: str, encoding: str) -> Dictionary:
    """The user's, or without a path the open one."""
    return read_liwc(Path(path).expanduser(), encoding) if path else open_dictionary()


def read_liwc(path: Path, encoding: str = "utf-8") -> Dictionary:
    lines = _read_lines(path, encoding)
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    header = _DICX_HEADER.match(filled[0][1]) if filled else None
    members = _read_dicx(path, lines, header[1]) if header else _read_dic(path, filled)
    plain = {
        category: [term for term in terms if not _RULE_IN_TERM.search(term)]
        for category, terms in members.items()
    }
    rules = len(set().union(*members.values()) - set().union(*plain.values()))
    rules += 0 if header else sum(len(_RULE_AMONG_IDS.findall(line)) for line in lines)
    if rules:
        log.warning("Skipped %d rules of %s that depend on a word's context.", rules, path.name)
    dictionary = Dictionary(plain)
    if not dictionary.terms:
        raise TraitscopeError(f"The dictionary {path} has no term with a category.")
    return dictionary


def _read_lines(path: Path, encoding: str) -> list[str]:
    try:
        return path.read_text(encoding).removeprefix("\ufeff").split("\n")
    except OSError as error:
        raise TraitscopeError(f"Cannot read the dictionary {path}: {error.strerror}.") from None
    except (UnicodeError, LookupError):
        raise TraitscopeError(
            f"The dictionary {path} is not {encoding} text. Name its encoding, as in "
            "--set den.dictionary_encoding=cp1252."
        ) from None


def _read_dic(path: Path, lines: list[tuple[int, str]]) -> dict[str, list[str]]:
    marks = [index for index, (_, line) in enumerate(lines) if line.strip() == "%"]
    if len(marks) < 2:
        raise TraitscopeError(
            f"{path} is not a LIWC dictionary. A .dic lists its categories between two lines of "
            "`%`, and a .dicx is CSV whose first column is headed Entry or DicTerm."
        )
    names: dict[int, str] = {}
    for number, line in lines[marks[0] + 1 : marks[1]]:
        category, *name = line.split()
        if not category.isdecimal():
            raise TraitscopeError(f"{path}, line {number}: a category starts with its number.")
        names[int(category)] = " ".join(name) or category
    members: dict[str, list[str]] = {name: [] for name in names.values()}
    for number, line in lines[marks[1] + 1 :]:
        fields = _RULE_AMONG_IDS.sub("", line).split()
        categories = []
        while len(fields) > 1 and fields[-1].isdecimal():
            categories.append(int(fields.pop()))
        for known_as in categories:
            if known_as not in names:
                raise TraitscopeError(
                    f"{path}, line {number}: category {known_as} is not in the header."
                )
            members[names[known_as]].append(" ".join(fields))
    return members


def _read_dicx(path: Path, lines: list[str], delimiter: str) -> dict[str, list[str]]:
    reader = csv.reader(lines, delimiter=delimiter)
    rows = (cells for row in reader if any(cells := [cell.strip() for cell in row]))
    categories = next(rows)[1:]
    members: dict[str, list[str]] = {category: [] for category in categories if category}
    for term, *cells in rows:
        for category, cell in zip(categories, cells, strict=False):
            try:
                is_member = cell.upper() == "X" or float(cell.replace(",", ".") or 0) != 0
            except ValueError:
                raise TraitscopeError(
                    f"{path}, line {reader.line_num}: a cell is blank, X or a number, not {cell!r}."
                ) from None
            if is_member and term and category:
                members[category].append(term)
    return members
