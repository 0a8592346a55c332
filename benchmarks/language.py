"""How often the language flag is wrong, in both directions.

    python benchmarks/language.py SENTIMENT140_CSV [LOCALE_FOLDER]

The foreign texts are people's translations of program messages, from the system's gettext files.
"""

import csv
import gettext
import html
import random
import re
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from traitscope.text.language import is_english

LANGUAGES = "da de es fi fr id it ja nl pl pt ro ru sv tl tr"
LENGTHS = {"2 to 3": range(2, 4), "4 to 7": range(4, 8), "8 or more": range(8, 100)}
PER_LANGUAGE = 150


def translations(folder: Path) -> list[str]:
    messages = set()
    for path in folder.glob("LC_MESSAGES/*.mo"):
        # The iso_ catalogues hold names of places and languages.
        if "iso" not in path.name:
            with path.open("rb") as file, suppress(ValueError, IndexError):
                catalogue = gettext.GNUTranslations(file)._catalog
                messages |= {text for english, text in catalogue.items() if text != english}
    return sorted(text for text in messages if re.fullmatch(r"[\w ,.'?!]+", text))


def report(name: str, texts: list[str]) -> None:
    flagged = is_english(pa.array(texts)).false_count
    print(f"{name}: {flagged / len(texts):.1%} of {len(texts):,} flagged")


def main(tweets: str, locales: str = "/usr/share/locale") -> None:
    with open(tweets, encoding="latin-1", newline="") as file:
        report("Sentiment140", [html.unescape(row[5]) for row in csv.reader(file)])
    draw = random.Random(1)
    languages = [translations(Path(locales) / code) for code in LANGUAGES.split()]
    for name, words in LENGTHS.items():
        fitting = [[text for text in texts if len(text.split()) in words] for texts in languages]
        samples = [draw.sample(texts, min(PER_LANGUAGE, len(texts))) for texts in fitting]
        report(f"Foreign, {name} words", [text for sample in samples for text in sample])


if __name__ == "__main__":
    main(*sys.argv[1:])
