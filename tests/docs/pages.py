"""The manual's pages, and the code that they show."""

import re
import shlex
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from conftest import ROOT

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
_BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
# A block that starts with a file's name in a comment is that file.
_FILE_NAME = re.compile(r"# ([\w/-]+\.\w+)\n")


@dataclass(frozen=True)
class Line:
    """A line of a shell block."""

    words: list[str]

    @property
    def program(self):
        return self.words[0].removeprefix(".venv/bin/")

    @property
    def arguments(self):
        """Those of traitscope's command or of its twin for spark-submit, else None."""
        if self.program == "traitscope":
            return self.words[1:]
        if self.program == "spark-submit":
            job, *rest = dropwhile(lambda word: not word.startswith("jobs/"), self.words)
            return [Path(job).stem.replace("_", "-"), *rest]
        return None


def blocks(page, language=None):
    found = _BLOCK.findall(page.read_text("utf-8"))
    return [(kind, code) for kind, code in found if language in (None, kind)]


def file_name(code):
    return (match := _FILE_NAME.match(code)) and match[1]


def files_of(page):
    return {name: code for _, code in blocks(page) if (name := file_name(code))}


def prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))


def lines_of(code):
    lines = map(shlex.split, re.sub(r"(?m)\\\n|(?:^| )#.*", " ", code).splitlines())
    commands = (list(dropwhile(lambda word: re.match(r"[A-Z_]+=", word), line)) for line in lines)
    return [Line(words) for words in commands if words]
