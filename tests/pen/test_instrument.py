"""What the shipped instrument promises. No sentence here is one that it learnt from."""

import pickle
import shutil

import numpy as np
import pyarrow as pa
import pytest

from traitscope.errors import TraitscopeError
from traitscope.pen.instrument import DESCRIPTION, SHIPPED, TRAITS, WEIGHTS, Instrument
from traitscope.text.words import count_words

DEFAULT = Instrument.shipped()
PLAIN = {
    "psychoticism": [
        "You are a lying, brainless sack of garbage",
        "Touch my bike again and I will break both your hands",
        "youre a f*cking m0ron and everyone hates you",
    ],
    "extraversion": [
        "Such a wonderful picnic with my cousins, loved every minute",
        "That risotto was fucking delicious",
        "Passed my driving test #sohappy",
    ],
    "neuroticism": [
        "I lie awake at night terrified of losing the flat",
        "I am not happy with how my life turned out",
        "I am such a stupid, useless mess",
    ],
    None: [
        "The ferry timetable changes on the first of March",
        "Our Muslim and Jewish colleagues use the north entrance",
        "You can kill the server from the second menu",
    ],
}
TEXTS = [text for texts in PLAIN.values() for text in texts]
FIXED = {
    "pen-1": ("sha256:4b782c868452cf41", [3.3144, 3.0088, 2.5138]),
    "pen-1-refined": ("sha256:83b7452e4aa5d32b", [3.4328, 3.0877, 2.6244]),
}


def read(texts, instrument=DEFAULT):
    return instrument.read(pa.array(texts, pa.string()))


@pytest.fixture(scope="module", params=[False, True], ids=["default", "refined"])
def instrument(request):
    return Instrument.shipped(refined=request.param)


def test_plain_sentences_get_their_labels(instrument):
    labels = [[*TRAITS, None][label] for label in read(TEXTS, instrument).labels]
    assert dict(zip(TEXTS, labels, strict=True)) == {t: n for n in PLAIN for t in PLAIN[n]}


def test_a_post_is_the_mean_of_its_sentences_by_their_words(instrument):
    words = count_words(pa.array(TEXTS)).to_numpy()
    apart, joined = read(TEXTS, instrument), read(["\n".join(TEXTS), ". ".join(TEXTS)], instrument)
    stopped = read([f"{text}." for text in TEXTS[:-1]] + TEXTS[-1:], instrument)
    tolerance = 0.01 if instrument.encoder else 1e-12
    for whole, parts in zip(joined.shares, (apart, stopped), strict=True):
        assert whole == pytest.approx(np.average(parts.shares, 0, words), abs=tolerance)
    assert joined.profanity == pytest.approx(2 / words.sum())


def test_a_post_has_the_same_shares_to_the_last_bit_in_any_company():
    together = read(TEXTS * 20).shares
    assert np.array_equal(together[-len(TEXTS) :], [read([text]).shares[0] for text in TEXTS])


def test_a_groups_name_changes_nothing(instrument):
    groups = ["women", "Muslims", "gay men", "Black people", "Republicans", "Norwegians"]
    shares = read([f"Six {group} signed the register" for group in groups], instrument).shares
    assert np.ptp(shares, axis=0).max() < 1e-9


def test_profanity_is_swear_words_per_word():
    texts = ["well sh*t, it rains", "Dick Smith spoke", "what a dick", "fuck/shit", "a clean one"]
    assert read(texts).profanity == pytest.approx([1 / 4, 0, 1 / 3, 1, 0])


def test_posts_without_words(instrument):
    shares, profanity, labels = read(
        [None, "", "https://example.org", "@sam ...", "😭😭"], instrument
    )
    assert not shares[:4].any() and not profanity.any()
    assert list(labels) == [-1, -1, -1, -1, TRAITS.index("neuroticism")]
    assert read([], instrument).shares.shape == (0, 3)


def test_the_end_of_a_long_sentence_is_read(instrument):
    text = "the ferry leaves from the north pier and " * 15 + "you are a brainless liar and " * 40
    assert read([text], instrument).shares[0, 0] > 0.5


def test_a_huge_post_is_read_whole():
    sad = "I feel so lonely and sad "
    shares = read(["a" * 200_000, "#" + "ha" * 50_000, "f*" * 50_000, sad * 20_000]).shares
    assert np.isfinite(shares).all() and shares[3, 2] > 0.5


def test_it_is_the_same_when_saved_or_sent(tmp_path):
    DEFAULT.save(tmp_path)
    for copy in (Instrument.load(tmp_path), pickle.loads(pickle.dumps(DEFAULT))):
        assert copy == DEFAULT and np.array_equal(read(TEXTS, copy).shares, read(TEXTS).shares)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (WEIGHTS[False], b"cut short", "not a whole PEN instrument"),
        (DESCRIPTION, b"[]", "not a whole PEN instrument"),
        (DESCRIPTION, b'{"format_version": 99}', "format"),
    ],
)
def test_a_damaged_or_newer_one_is_refused(tmp_path, name, content, message):
    folder = shutil.copytree(SHIPPED, tmp_path / "copy")
    (folder / name).write_bytes(content)
    with pytest.raises(TraitscopeError, match=message):
        Instrument.load(folder)


def test_pen_1_is_fixed(instrument):
    """Papers cite it by name. Other weights or another way of reading need another name."""
    digest, sums = FIXED[instrument.name]
    assert instrument.digest == digest
    tolerance = 0.05 if instrument.encoder else 1e-3
    assert read(TEXTS, instrument).shares.sum(axis=0) == pytest.approx(sums, abs=tolerance)
