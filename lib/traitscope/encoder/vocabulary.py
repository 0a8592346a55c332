"""One interface to the tokenizers library, whose version 1 shares little with version 0."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import tokenizers

from traitscope.chunks import Chunks
from traitscope.encoder.files import TOKENIZER
from traitscope.errors import TraitscopeError, brief
from traitscope.lists import Lists
from traitscope.strings import Remembered

# Untyped, since each version lacks what the other is called with.
_LIBRARY: Any = tokenizers


class Vocabulary:
    """Nothing is padded or truncated, and a post that spells out [SEP] means those characters."""

    def __init__(self, folder: Path) -> None:
        self._json = _read(folder)
        try:
            described = _LIBRARY.Tokenizer.from_str(self._json.decode())
            self._tokenizer, self._options = _ready(described)
        except Exception as error:  # Version 0 raises nothing narrower.
            raise TraitscopeError(
                f"tokenizers {tokenizers.__version__} cannot read {folder / TOKENIZER}: "
                f"{brief(error)}\nFetch the file again or, if a newer version wrote it, upgrade."
            ) from None
        # WordPiece marks the tokens that continue a word. The others mark the space before one.
        is_wordpiece = isinstance(described.model, tokenizers.models.WordPiece)
        stored = json.loads(self._json) if is_wordpiece else {}
        wordpiece = stored.get("model", {})
        steps = [(stored.get(step) or {}).get("type") for step in ("normalizer", "pre_tokenizer")]
        # With BERT's steps, what lies between two spaces has the same tokens wherever it stands.
        self._is_by_word = steps == ["BertNormalizer", "BertPreTokenizer"] and not any(
            " " in added["content"] for added in stored["added_tokens"]
        )
        self._of_words = Remembered(self._encode)
        self.continuation: str = wordpiece.get("continuing_subword_prefix", "")
        self.unknown: str = wordpiece.get("unk_token", "<unk>")
        self.special_ids: list[int] = self._tokenizer.encode("").ids

    def save(self, folder: Path) -> None:
        """As it was read, since version 0 cannot open what version 1 writes."""
        (folder / TOKENIZER).write_bytes(self._json)

    def tokens(self) -> dict[str, int]:
        return self._tokenizer.get_vocab()

    def encode(self, texts: Sequence[str]) -> Lists:
        """Without the special tokens."""
        strings = pa.array(texts, pa.large_string())
        if not self._is_by_word:
            return Lists.from_arrow(self._encode(strings))
        # To look a word up is many times faster than to encode it.
        chunks = Chunks.of(strings, b" ")
        return Lists(*chunks.spread(self._of_words(chunks.distinct)))

    def _encode(self, texts: pa.Array) -> pa.ListArray:
        encode = getattr(self._tokenizer, "encode_batch_fast", self._tokenizer.encode_batch)
        found = encode(texts.to_pylist(), add_special_tokens=False, **self._options)
        return pa.array([each.ids for each in found], pa.list_(pa.int32()))


def _read(folder: Path) -> bytes:
    if (folder / TOKENIZER).exists():
        return (folder / TOKENIZER).read_bytes()
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder).backend_tokenizer.to_str().encode()


def _ready(tokenizer: Any) -> tuple[Any, dict[str, bool]]:
    """What encodes, and the options of each call."""
    if not hasattr(tokenizer, "compile"):
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        return tokenizer, {}
    # Version 0 reads this itself. It holds a Spark task to its own cores.
    if (threads := os.environ.get("RAYON_NUM_THREADS", "")).isdecimal():
        _LIBRARY.set_max_threads(int(threads) or None)
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile(), {"encode_special_tokens": True}
