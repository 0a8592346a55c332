"""One interface to the tokenizers library, whose version 1 shares little with version 0."""

import json
import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import tokenizers

from traitscope.encoder.files import TOKENIZER
from traitscope.errors import TraitscopeError, brief

# Untyped, since each version lacks what the other is called with.
_LIBRARY: Any = tokenizers
_MOST_KNOWN_WORDS = 300_000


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
        self._known: dict[str, list[int]] = {}
        self.continuation: str = wordpiece.get("continuing_subword_prefix", "")
        self.unknown: str = wordpiece.get("unk_token", "<unk>")
        self.special_ids: list[int] = self._tokenizer.encode("").ids

    def save(self, folder: Path) -> None:
        """As it was read, since version 0 cannot open what version 1 writes."""
        (folder / TOKENIZER).write_bytes(self._json)

    def tokens(self) -> dict[str, int]:
        return self._tokenizer.get_vocab()

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Without the special tokens. To look a word up is many times faster than to encode it."""
        if not self._is_by_word:
            return self._encode(texts)
        if len(self._known) > _MOST_KNOWN_WORDS:
            self._known = {}
        known, split = self._known, [text.split(" ") for text in texts]
        new = list(set(chain.from_iterable(split)).difference(known))
        known.update(zip(new, self._encode(new), strict=True))
        return [list(chain.from_iterable(map(known.__getitem__, words))) for words in split]

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        encode = getattr(self._tokenizer, "encode_batch_fast", self._tokenizer.encode_batch)
        return [each.ids for each in encode(list(texts), add_special_tokens=False, **self._options)]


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
