"""`.ci/run` runs these under both tokenizers 0 and 1, so they need no more than a plain install."""

import hashlib
import os
import random
import subprocess
import sys
from itertools import compress

import pytest
import tokenizers
from huggingface_hub import hf_hub_download

from traitscope.encoder.files import TOKENIZER, fetch_encoder
from traitscope.encoder.tokens import PostTokenizer
from traitscope.errors import TraitscopeError
from traitscope.settings.den import MINILM

IS_VERSION_0 = tokenizers.__version__.startswith("0.")
# Characters that BERT drops, splits, joins or does not know, and words too long for it.
PARTS = [
    *"a  é😀中İßﬁ≠!Σ\n\t\x00\xa0\u200d\ufe0f",
    *["unbelievableness", "e\u0301", "한국", "का", "'s", "[SEP]", "##", "x" * 60],
]
ODD_TEXTS = ["".join(random.Random(n).choices(PARTS, k=n)) for n in range(150)]


@pytest.fixture(scope="module")
def minilm():
    return fetch_encoder(MINILM)


def written(pieces):
    return [(text, ids.tolist()) for text, ids in zip(pieces.texts, pieces.ids, strict=True)]


def test_a_post_is_neither_padded_nor_truncated_nor_read_for_special_tokens(minilm):
    short, long = PostTokenizer(minilm, 512).ids(["Hello [SEP]", "a " * 300])
    assert short.tolist() == [101, 7592, 1031, 19802, 1033, 102]
    assert len(long) == 302


def test_cuts_fall_between_words_and_truncation_anywhere(minilm):
    tokenizer, text = PostTokenizer(minilm, 8), "Café au😀lait, 中文 unbelievableness isn't here"
    assert tokenizer.cut([text]).texts == ["Café au😀lait, 中文", "unbelievableness isn't here"]
    assert tokenizer.truncate([text]).texts == ["Café au😀lait, 中文 unbelievable"]


def test_pieces_are_those_that_saved_models_were_trained_on(minilm):
    tokenizer = PostTokenizer(minilm, 20)
    cut = tokenizer.cut(ODD_TEXTS)
    by_text = [list(compress(written(cut), cut.owners == n)) for n in range(len(ODD_TEXTS))]
    pieces = [*by_text, written(tokenizer.truncate(ODD_TEXTS))]
    assert hashlib.sha256(ascii(pieces).encode()).hexdigest()[:16] == "51b81c2988390c3a"


@pytest.mark.skipif(not IS_VERSION_0, reason="only tokenizers 0 tells where a token lies")
@pytest.mark.parametrize("max_tokens", [8, 21, 70])
def test_a_piece_ends_where_the_library_says(minilm, max_tokens):
    library = tokenizers.Tokenizer.from_file(str(minilm / TOKENIZER))
    library.no_padding()
    library.no_truncation()
    library.encode_special_tokens = True
    pieces = PostTokenizer(minilm, max_tokens).truncate(ODD_TEXTS)
    for text, piece in zip(ODD_TEXTS, pieces.texts, strict=True):
        rest = library.encode(text, add_special_tokens=False).offsets[max_tokens - 2 :]
        assert piece == text[: rest[0][0] if rest else None].strip()


def test_byte_level_pieces_hold_the_text_of_their_tokens(tmp_path):
    hf_hub_download("FacebookAI/roberta-base", TOKENIZER, local_dir=tmp_path)
    tokenizer = PostTokenizer(tmp_path, 12)
    text = "A naïve café 😀 isn't 中文, and unbelievableness is no word of mine at all."
    pieces = tokenizer.cut([text])
    assert len(pieces.texts) > 2
    spaced = [pieces.texts[0], *(f" {piece}" for piece in pieces.texts[1:])]
    assert "".join(spaced) == text
    assert [ids.tolist() for ids in tokenizer.ids(spaced)] == [ids.tolist() for ids in pieces.ids]


def test_a_tokenizer_is_saved_in_the_format_that_it_came_in(minilm, tmp_path):
    PostTokenizer(minilm, 70).save(tmp_path)
    assert (tmp_path / TOKENIZER).read_bytes() == (minilm / TOKENIZER).read_bytes()


def test_a_tokenizer_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / TOKENIZER).write_text('{"version": "9.0"')
    with pytest.raises(TraitscopeError, match=r"cannot read .*tokenizer\.json"):
        PostTokenizer(tmp_path, 70)


@pytest.mark.skipif(IS_VERSION_0, reason="tokenizers 0 reads the variable itself")
def test_a_task_keeps_to_its_cores(minilm):
    script = (
        "import pathlib, sys, tokenizers; from traitscope.encoder.tokens import PostTokenizer\n"
        "PostTokenizer(pathlib.Path(sys.argv[1]), 70); print(tokenizers.get_max_threads())"
    )
    one_core = os.environ | {"RAYON_NUM_THREADS": "1"}
    assert subprocess.check_output([sys.executable, "-c", script, minilm], env=one_core) == b"1\n"
