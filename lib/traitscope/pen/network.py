"""The default reading: a small two-way GRU gives each word shares, in the light of its sentence.

`building/student.py` trains it with torch's layers, which the tests compare it with. Here each
sentence is computed alone, so its shares are the same to the last bit in any batch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from traitscope.pen.sentences import Sentences
from traitscope.pen.spelling import GROUP, KINDS, UNKNOWN
from traitscope.performance import vectorised

Floats = NDArray[np.float32]
# A token is in lower case, capitalised or shouted.
CASES = 3
# Signs and emoji speak through the words around them, unless there are none.
_WEIGHT_OF_A_SIGN = 0.001
# One direction's weights stay in the cache for this many tokens.
_TOKENS_AT_ONCE = 512
_ZERO, _HALF = np.float32(0), np.float32(0.5)
_WAYS = ("", "_reverse")


@dataclass(frozen=True)
class TokenTable:
    """What the network is told of each distinct token."""

    rows: NDArray[np.int64]
    cases: NDArray[np.int64]
    weights: Floats

    @classmethod
    def of(cls, tokens: Sequence[str], row_of: Mapping[str, int]) -> "TokenTable":
        rows = [row_of.get(token.lower(), row_of[UNKNOWN]) for token in tokens]
        cases = [token[0].isupper() + token[1:].isupper() for token in tokens]
        is_word = np.array([token[0].isalpha() or token == GROUP for token in tokens], bool)
        weights = np.where(is_word, 1, _WEIGHT_OF_A_SIGN).astype(np.float32)
        return cls(np.array(rows, np.int64), np.array(cases, np.int64), weights)


def rows_of(vocabulary: Sequence[str]) -> dict[str, int]:
    return {token: row for row, token in enumerate([*KINDS, *vocabulary])}


@dataclass(frozen=True)
class Network:
    """`arrays` are torch's parameters by name, with the words' vectors in int8."""

    vocabulary: Sequence[str]
    arrays: Mapping[str, NDArray]

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return rows_of(self.vocabulary)

    def shares(self, sentences: Sentences) -> NDArray[np.float64]:
        """For each sentence: those of the traits, then the neutral rest."""
        table, arrays = TokenTable.of(sentences.tokens, self._row_of), self.arrays
        # Unknown words are many, and all read alike.
        distinct, places = np.unique(table.rows * CASES + table.cases, return_inverse=True)
        rows, cases = np.divmod(distinct, CASES)
        vectors = arrays["words"][rows] * arrays["scales"][rows, None] + arrays["cases"][cases]
        gates = [_affine_rows(vectors, *self._layer("gru", f"_ih_l0{way}")) for way in _WAYS]
        recurrences = tuple(self._layer("gru", f"_hh_l0{way}") for way in _WAYS)
        return _read(
            places.astype(np.int32)[sentences.ids],
            table.weights[sentences.ids],
            sentences.offsets,
            tuple(gates),
            recurrences,
            (self._layer("hidden"), self._layer("output")),
        )

    def _layer(self, name: str, part: str = "") -> tuple[Floats, Floats]:
        weight, bias = (self.arrays[f"{name}.{kind}{part}"] for kind in ("weight", "bias"))
        return np.ascontiguousarray(weight.T), np.array(bias)


@vectorised
def _affine(inputs: Floats, weight: Floats, bias: Floats, out: Floats) -> None:
    """The inputs come in eights, which saves seven of eight writes."""
    for j in range(len(out)):
        out[j] = bias[j]
    for i in range(0, len(inputs), 8):
        a, b, c, d = inputs[i], inputs[i + 1], inputs[i + 2], inputs[i + 3]
        e, f, g, h = inputs[i + 4], inputs[i + 5], inputs[i + 6], inputs[i + 7]
        for j in range(len(out)):
            out[j] += (
                a * weight[i, j]
                + b * weight[i + 1, j]
                + c * weight[i + 2, j]
                + d * weight[i + 3, j]
            ) + (
                e * weight[i + 4, j]
                + f * weight[i + 5, j]
                + g * weight[i + 6, j]
                + h * weight[i + 7, j]
            )


@vectorised
def _affine_rows(rows: Floats, weight: Floats, bias: Floats) -> Floats:
    out = np.empty((len(rows), len(bias)), np.float32)
    for row in range(len(rows)):
        _affine(rows[row], weight, bias, out[row])
    return out


@vectorised
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, to 0.0001. Unlike the library's, it runs in SIMD."""
    x = min(max(x, np.float32(-4.97)), np.float32(4.97))
    square = x * x
    above = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    below = np.float32(62370) + square * (np.float32(3150) + square * np.float32(28))
    return x * above / (np.float32(135135) + square * below)


@vectorised
def _recur(
    ids: NDArray[np.int32], gates: Floats, weight: Floats, bias: Floats, way: int, states: Floats
) -> None:
    """Fills one direction's half of a sentence's states."""
    width = len(weight)
    state, mixed = np.zeros(width, np.float32), np.empty(3 * width, np.float32)
    for step in range(len(ids)):
        at = len(ids) - 1 - step if way else step
        _affine(state, weight, bias, mixed)
        given = gates[ids[at]]
        for j in range(2 * width):
            mixed[j] = _HALF + _HALF * _tanh(_HALF * (given[j] + mixed[j]))
        kept, proposed, new = mixed[width:], mixed[2 * width :], given[2 * width :]
        out = states[at, way * width :]
        for j in range(width):
            candidate = _tanh(new[j] + mixed[j] * proposed[j])
            state[j] = candidate + kept[j] * (state[j] - candidate)
        for j in range(width):
            out[j] = state[j]


@vectorised
def _mean_shares(states: Floats, weights: Floats, head: tuple, out: NDArray[np.float64]) -> None:
    (inner, inner_bias), (outer, outer_bias) = head
    hidden, odds = np.empty_like(inner_bias), np.empty_like(outer_bias)
    total = 0.0
    for at in range(len(states)):
        _affine(states[at], inner, inner_bias, hidden)
        for j in range(len(hidden)):
            hidden[j] = max(hidden[j], _ZERO)
        _affine(hidden, outer, outer_bias, odds)
        all_odds = _ZERO
        for k in range(len(odds)):
            odds[k] = np.exp(odds[k])
            all_odds += odds[k]
        for k in range(len(odds)):
            out[k] += weights[at] * odds[k] / all_odds
        total += weights[at]
    for k in range(len(out) if total else 0):
        out[k] /= total


@vectorised
def _read(
    ids: NDArray[np.int32],
    weights: Floats,
    offsets: NDArray[np.int64],
    gates: tuple[Floats, ...],
    recurrences: tuple,
    head: tuple,
) -> NDArray[np.float64]:
    shares = np.zeros((len(offsets) - 1, len(head[1][1])))
    first = 0
    while first < len(shares):
        start, last = offsets[first], first + 1
        while last < len(shares) and offsets[last + 1] - start <= _TOKENS_AT_ONCE:
            last += 1
        states = np.empty((offsets[last] - start, len(head[0][0])), np.float32)
        for way in range(2):
            weight, bias = recurrences[way]
            for s in range(first, last):
                a, b = offsets[s], offsets[s + 1]
                _recur(ids[a:b], gates[way], weight, bias, way, states[a - start : b - start])
        for s in range(first, last):
            a, b = offsets[s], offsets[s + 1]
            _mean_shares(states[a - start : b - start], weights[a:b], head, shares[s])
        first = last
    return shares
