from itertools import product

import pyarrow as pa
import pytest

from traitscope.text.masking import clean_for_den

CODES = ["".join(letters) for letters in product("EI", "NS", "TF", "JP")]


def cleaned(text, masking="strict"):
    return clean_for_den(pa.array([text]), masking)[0].as_py()


@pytest.mark.parametrize("masking", ["paper", "strict"])
def test_all_codes_go_in_any_case(masking):
    spellings = [spell(code) for code in CODES for spell in (str.upper, str.lower, str.title)]
    assert cleaned(f"from {' '.join(spellings)} to", masking) == "from to"


@pytest.mark.parametrize(
    "jargon",
    [
        "INFJs",
        "intp's",
        "ENFP’s",
        "xNTP",
        "ENxP",
        "ixxj",
        "E_TJ",
        "INFP-ish",
        "myINTJlife",
        "NTP",
        "SFJs",
        "NT",
        "NFs",
        "sj",
        "Ni",
        "Fe",
        "ti",
        "Se's",
        "Fe-dom",
        "ni-aux",
        "NiTe",
    ],
)
def test_only_strict_masking_takes_the_variants(jargon):
    assert cleaned(f"so {jargon} here") == "so here"
    assert cleaned(f"so {jargon} here", "paper") != "so here"


@pytest.mark.parametrize(
    "text",
    [
        "A fine day in Santa Fe",
        "sci-fi over wi-fi, not bad per se",
        "my sis sent ten nice ties into the next nest",
        "I did'nt see the teñida estate or the guestpass",
        "It is 1st in the Test",
    ],
)
def test_ordinary_words_stay(text):
    assert cleaned(text) == text


def test_links_and_names_go_whatever_the_masking():
    assert cleaned("Hi @ann, see https://x.test/a?b\n INFJ!", "none") == "Hi , see INFJ!"
