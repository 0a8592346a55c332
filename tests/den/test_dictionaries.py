import logging

import pytest

from traitscope.den.word_vectors import read_glove
from traitscope.errors import TraitscopeError
from traitscope.text.dictionary import Dictionary, open_dictionary
from traitscope.text.liwc import read_liwc

HEADER = "%\n1\tself\n2\tjoy\n3\thedge\n%\n"
PLAIN = HEADER + "i\t1\nglad*\t2\nsort of\t3\nproud\t1\t2\n"
MEMBERS = {"self": ["i", "proud"], "joy": ["glad*", "proud"], "hedge": ["sort of"]}


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **how):
        (tmp_path / "own.dic").write_bytes(text.encode(saved_as))
        return read_liwc(tmp_path / "own.dic", **how)

    return read


def found(dictionary, text):
    return [dictionary.terms[number] for number in dictionary.find(text)]


SPELLINGS = {
    "plain": PLAIN,
    "ids with zeros": HEADER + "i\t01\nglad*\t002\nsort of\t03\nproud\t01\t2\n",
    "odd spacing": "\n%\t\n1 self\n\t2\t\tjoy\n\n3  hedge \n% \ni 1\n\nglad*\t\t2\t\n"
    "sort of 3\nproud \t1 2",
    "a term on two lines": HEADER + "I\t1\nglad*\t2\nsort of\t3\nproud\t1\nproud\t2\nproud\t2\n",
    "CRLF and a mark": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "lone CR": PLAIN.replace("\n", "\r"),
    "dicx": "DicTerm,self,joy,hedge\ni,X,,\nglad*,,x,\nsort of,,,X\nproud,X,X,\n",
    "dicx, weights": '"Entry",self,joy,hedge\n\ni,1,0,\nglad*,,-0.5\n"sort of",,,2\nproud,1,1,0',
    "dicx, semicolons": "entry;self;joy;hedge\ni;1;;\nglad*;;0,5;\nsort of;;;X\n;;;\nproud;X;X;",
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_dictionary(read, text):
    assert read(text).members == MEMBERS


def test_context_rules_are_skipped_and_counted(read, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("traitscope"), "propagate", True)
    rules = "kind\t<of>3/2\t2\nlike\t(01 02)2/3\n(i) like*\t2\n(:\t2\n"
    assert read(HEADER + rules).members == {"self": [], "joy": ["( :", "kind"], "hedge": []}
    assert "Skipped 3 rules" in caplog.text


def test_a_number_can_be_a_term(read):
    assert read(HEADER + "2\t3\n").members["hedge"] == ["2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("i\t1\n", "two lines of `%`"),
        ("", "not a LIWC dictionary"),
        (HEADER, "no term"),
        (HEADER + "\ni\t1\nwe\t9\n", "line 8: category 9"),
        ("%\nself\t1\n%\n", "line 2"),
        ("Entry,self\ni,maybe\n", "line 2"),
    ],
)
def test_a_broken_file_is_explained(read, text, message):
    with pytest.raises(TraitscopeError, match=message):
        read(text)


def test_another_encoding_is_named_and_can_be_set(read):
    with pytest.raises(TraitscopeError, match="dictionary_encoding"):
        read(HEADER + "fröh*\t2\n", "cp1252")
    assert found(read(HEADER + "fröh*\t2\n", "cp1252", encoding="cp1252"), "Fröhlich") == ["fröh*"]


def test_an_exact_match_wins_then_the_longest_wildcard():
    dictionary = Dictionary({"a": ["car*"], "b": ["care", "careful*"]})
    assert found(dictionary, "cars care carefully cares ca") == ["car*", "care", "careful*", "car*"]


def test_a_token_counts_once_even_within_a_phrase():
    dictionary = Dictionary({"a": ["sort", "sort of", "of", "sort out*", "so*", ":)"]})
    text = "Sort of sort outside, sort offers :) of"
    assert found(dictionary, text) == ["sort of", "sort out*", "sort", ": )", "of"]


def test_the_open_dictionary_has_function_words_with_either_apostrophe():
    assert found(open_dictionary(), "I don’t trust") == ["i", "don't", "trust"]


@pytest.mark.parametrize("header", ["", "6 2\n"])
def test_glove_gives_a_wildcard_the_mean_of_its_words(tmp_path, header):
    rows = "glad 1 2\nother 9 9\nI 7 7\ngladly 3 4\ni . i 8 8\ni 5 6\n"
    (tmp_path / "glove.txt").write_text(header + rows)
    vectors = read_glove(tmp_path / "glove.txt", Dictionary(MEMBERS))
    assert vectors.tolist() == [[2, 3], [5, 6], [0, 0], [0, 0]]


def test_a_file_that_is_not_glove_is_refused(tmp_path):
    (tmp_path / "glove.zip").write_bytes(b"PK\x03\x04\xff\xfe")
    with pytest.raises(TraitscopeError, match="unzipped"):
        read_glove(tmp_path / "glove.zip", Dictionary(MEMBERS))
