import csv
import html
import itertools
import re

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitscope.text import language
from traitscope.text.language import is_english
from traitscope.text.words import count_words, remove_links_and_mentions, words_in_bare

ENGLISH = ["lol", "omg yes", "idk man", "no?", "me too", "ugh mondays", "@jose_garcia nice pic"]
WORDLESS = ["", None, "😀😀", "https://a.example/hola-que-tal", "@bob", "123 !!!"]
FOREIGN = [
    *("buenos dias", "no me gusta", "das ist gut", "trop bien mdr", "che bello", "bom dia gente"),
    *("aku cinta kamu", "dank je wel", "привет", "おはよう", "شكرا", "안녕하세요"),
    "Ich habe gestern The Lord of the Rings gesehen und fand den Film viel zu lang, aber schön",
]


def flags(texts):
    return is_english(pa.array(texts, pa.string())).to_pylist()


@pytest.mark.parametrize("text", [*ENGLISH, *WORDLESS, *FOREIGN])
def test_short_posts(text):
    assert flags([text]) == [text not in FOREIGN]


def test_a_flag_does_not_depend_on_the_other_posts():
    texts = [*ENGLISH, *WORDLESS, *FOREIGN]
    assert flags(texts) == [flags([text])[0] for text in texts]
    assert flags([]) == []


def test_few_real_tweets_are_flagged(data):
    with (data / "sentiment140" / "training.subset.csv").open(encoding="latin-1") as file:
        found = flags([html.unescape(row[5]) for row in csv.reader(file)])
    assert 0.002 < found.count(False) / len(found) < 0.02


@given(
    st.lists(st.text("ab é1.@/:\n😀\xa0") | st.sampled_from(["www.a.b c", "r/tea is", "a@b.cd"]))
)
def test_words_are_counted_as_one_pattern_over_the_whole_text_would(texts):
    array = pa.array(["", *texts], pa.string()).slice(1)
    bare = remove_links_and_mentions(array).to_pylist()
    assert count_words(array).to_pylist() == [len(re.findall(r"[^\W\d_]\S*", t)) for t in bare]


def test_a_chunks_signs_are_those_that_plain_patterns_give():
    parts = [*"'’.“1é日K😀\xa0\x00@", "", "s", "t", "ll", "The", "don", "dog", "www."]
    chunks = pa.array(map("".join, itertools.product(parts, repeat=3)))
    bare = remove_links_and_mentions(chunks)
    lowered, telltales = pc.utf8_lower(bare), "|".join(language._TELLTALES.split())
    words = pc.replace_substring_regex(lowered, r"^\PL+|['’](?:s|d|ll|re|ve)\PL*$|\PL+$", "")
    assert language._signs(chunks).flatten() == [
        words_in_bare(bare),
        pc.match_substring_regex(lowered, rf"^\PL*(?:{telltales})\PL*$".replace("'", "['’]?")),
        pc.is_in(words, language._common_words()),
    ]
