"""Flat lists and near words, against the same done with Python's own lists and strings."""

from string import ascii_lowercase

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from traitscope.lists import Lists
from traitscope.text.near_words import NearWords

LISTS = st.lists(st.lists(st.integers(-2, 2), max_size=3), max_size=8)
WORDS = st.text("abzé", max_size=5)


def flat(lists):
    return Lists.of([np.array(each, np.int32) for each in lists])


def nested(lists):
    return [each.tolist() for each in lists]


@given(LISTS, LISTS, st.integers(0, 8))
def test_lists_are_joined_cut_and_chosen_as_pythons_are(first, second, end):
    both, expected = Lists.together([flat(first), flat(second)]), first + second
    assert nested(both) == expected
    assert nested(both.between(len(first), len(first) + end)) == second[:end]
    assert nested(both.take(np.arange(len(both))[::-2])) == expected[::-2]
    assert nested(both.keeping(both.values > 0)) == [[n for n in own if n > 0] for own in expected]


@given(LISTS)
def test_repeated_lists_are_kept_once_in_their_order(lists):
    distinct, places = flat(lists).distinct()
    assert list(map(tuple, distinct)) == list(dict.fromkeys(map(tuple, lists)))
    assert nested(distinct.take(places)) == lists


@given(st.lists(WORDS, max_size=30, unique=True), WORDS)
def test_the_nearest_word_is_the_first_of_all_edits(words, typed):
    edits = set()
    for head, tail in ((typed[:at], typed[at:]) for at in range(len(typed) + 1)):
        edits |= {head + new + rest for new in ascii_lowercase for rest in (tail, tail[1:])}
        edits |= {head + tail[1:]} if tail else set()
        edits |= {head + tail[1::-1] + tail[2:]} if len(tail) > 1 else set()
    assert NearWords(words).first(typed) == next(filter(edits.__contains__, words), None)
