import pytest

from traitscope.report.display import community_label, masked


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("not bullshit, Fucking", "not b*******, F******"),
        ("fuuuuck asssss", "f****** a*****"),
        ("FuckCars", "F***Cars"),
        ("coontown", "c***town"),
        ("the_N1GGER_sub", "the_N*****_sub"),
        ("darkies", "d******"),
    ],
)
def test_slurs_are_masked_in_any_case_and_inside_names(text, shown):
    assert masked(text) == shown


def test_ordinary_words_are_left_alone():
    text = (
        "classicalmusic cocktails raccoons documentaries shoes spicy japan pakistan "
        "tonight mustard assessment 455 a55f İstanbul spices spiced 😀"
    )
    assert masked(text) == text


def test_a_community_is_short_printable_and_names_no_user():
    assert community_label("a\x00b\u202ec") == "abc"
    assert len(community_label("x" * 10_000)) == 40
    assert "ann" not in community_label("u_ann")
