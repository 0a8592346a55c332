"""A vector for each term of the dictionary, from GloVe or from the encoder."""

from pathlib import Path

import numpy as np

from traitscope.encoder.model import Encoder
from traitscope.errors import TraitscopeError
from traitscope.settings.den import DenSettings
from traitscope.text.dictionary import WILDCARD, Dictionary

# GloVe lists words by frequency, and its long tail is mostly misspellings.
_WORDS_FOR_A_WILDCARD = 5


def word_vectors(settings: DenSettings, dictionary: Dictionary, encoder: Encoder) -> np.ndarray:
    if settings.glove:
        vectors = read_glove(Path(settings.glove).expanduser(), dictionary)
    else:
        vectors = encoder.embed([term.removesuffix(WILDCARD) for term in dictionary.terms])
        vectors = encoder.last_layer(vectors)
    if settings.word_width:
        vectors = _principal_components(vectors, settings.word_width)
    return vectors.astype(np.float16)


def read_glove(path: Path, dictionary: Dictionary) -> np.ndarray:
    """A wildcard gets the mean of its commonest words, and a term that GloVe lacks gets zeros."""
    found: dict[int, list[np.ndarray]] = {}
    width = 0
    try:
        with path.open(encoding="utf-8-sig", newline="\n") as lines:
            for line in lines:
                word, _, numbers = line.strip().partition(" ")
                # A word2vec header, which has one number after the first, sets no width.
                width = width if width > 1 else len(numbers.split())
                term = dictionary.term_of(word) if word == word.lower() else None
                if term is None or width < 2 or len(numbers.split()) != width:
                    continue
                if len(found.setdefault(term, [])) < _WORDS_FOR_A_WILDCARD:
                    found[term].append(np.array(numbers.split(), np.float32))
    except OSError as error:
        raise TraitscopeError(f"Cannot read the GloVe file {path}: {error.strerror}.") from None
    except ValueError:
        found = {}
    if not found:
        raise TraitscopeError(
            f"{path} gives no vector for the dictionary's words. A GloVe file is unzipped UTF-8 "
            "text, with a word and its numbers on each line."
        )
    vectors = np.zeros((len(dictionary.terms), width), np.float32)
    for term, rows in found.items():
        vectors[term] = np.mean(rows, axis=0)
    return vectors


def _principal_components(vectors: np.ndarray, width: int) -> np.ndarray:
    """The leading components, with a mean variance of one."""
    centred = vectors - vectors.mean(0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    reduced = centred @ axes[:, ::-1][:, :width]
    return reduced / max(reduced.std(), 1e-6)
