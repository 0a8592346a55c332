"""Disguised, run-together and misspelt words come out as the plain ones."""

import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from traitscope.pen.instrument import SHIPPED, WORDS
from traitscope.pen.sentences import cut
from traitscope.pen.spelling import Speller
from traitscope.text.words import count_words

SPELLER = Speller(**json.loads((SHIPPED / WORDS).read_bytes()))


def sentences_of(text):
    return [each for each in cut(pa.array([text]), SPELLER).prose() if each]


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("f*ck sh!t a$$hole b**ch f*** id**t", "fuck shit asshole bitch fuck idiot"),
        ("they h4te 1diots and k1ll", "they hate idiots and kill"),
        ("so s.t.u.p.i.d and u g l y", "so stupid and ugly"),
        ("#WorstDayEver #sohappytoday", "#worst day ever #so happy today"),
        ("goooooood loooooove haaaaaate", "good love hate"),
        ("disgustng, pathteic peopleare", "disgusting, pathetic people are"),
        ("don’t &amp; ＷＩＤＥ", "don't WIDE"),
        ("don´t don‘t, u r a pest, d i e", "don't don't, u r a pest, die"),
        ("ten lira for a lager", "ten lira for a lager"),
        ("@sam see https://example.org/hate or hate@example.org", "@user see | or"),
    ],
)
def test_a_disguise_is_lifted(written, plain):
    assert " | ".join(sentences_of(written)) == plain


@pytest.mark.parametrize(
    "text",
    [
        "Scunthorpe Hitchcock Dickens assassin",
        "Fukuda Shittu Crapo Hellman",
        "bass shirt",
        "Dickson Gamecocks",
    ],
)
def test_no_oath_is_found_inside_another_word(text):
    assert sentences_of(text) == [text]


def test_emphasis_and_numbers_are_no_disguise():
    assert sentences_of("**bold** *as* it* 1st 5am $50") == ["bold as it 7 7 7"]


def test_every_group_reads_alike_however_many_words_name_it():
    names = ["Muslims", "women", "Black people", "Asian American women", "musilms", "imm1grants"]
    assert {sentences_of(f"We met {name} there")[0] for name in names} == {"We met Belgians there"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One here. Two there! three?", ["One here.", "Two there!", "three?"]),
        ("no stop\nbut a line", ["no stop", "but a line"]),
        ("Dr. Lee came at 3.30 today", ["Dr. Lee came at 7 today"]),
        ("Late again. :( #tired Next one", ["Late again. :( #tired", "Next one"]),
    ],
)
def test_where_sentences_end(text, expected):
    assert sentences_of(text) == expected


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.none() | st.text() | st.text("af*#@.!1 \n\x1e\x1f\\([😭"), min_size=1, max_size=5)
)
def test_sentences_hold_all_the_words_of_their_post(texts):
    posts = pa.array(texts, pa.string())
    sentences = cut(posts, SPELLER)
    for post, words in enumerate(count_words(posts).fill_null(0).to_pylist()):
        assert sentences.words[sentences.posts == post].sum() == words
