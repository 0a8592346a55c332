"""The sampler's inner loop, with all topics in one vector. `sampler.py` has its equations."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy import float32, uint64

from traitscope.performance import compiled
from traitscope.simd import (
    first_past,
    floats,
    last,
    load,
    one_at,
    prefetch,
    resized,
    running_sums,
)

# The rows of a sweep's `constants`. The counts are the corpus's when the round began.
ALPHA, HAS_SEEDS, REGULAR, SEEDED, REGULAR_MASS, SEED_MASS = range(6)
_AHEAD = uint64(3)


def padded_width(topics: int) -> int:
    """LLVM makes slow code of a vector whose width is no power of two."""
    return max(4, 1 << (topics - 1).bit_length())


def aligned(shape: tuple[int, int], dtype: type) -> np.ndarray:
    """An empty matrix of four-byte numbers that starts on a cache line, as NumPy's do not."""
    room: np.ndarray = np.empty(shape[0] * shape[1] + 16, dtype)
    return room[-room.ctypes.data % 64 // 4 :][: shape[0] * shape[1]].reshape(shape)


@cache
def sweeper(width: int, head: int) -> Callable[..., None]:
    """For matrices of that many columns. Those beyond `topics` have an alpha of zero.

    Only the first `head` topics may have seeds, so the others are spared the coin's arithmetic.
    `uses` holds counts and priors together, since with many topics its rows are most of the cost.
    """

    def sweep(
        terms: np.ndarray,
        offsets: np.ndarray,
        states: np.ndarray,
        uses: np.ndarray,
        constants: np.ndarray,
        seed_row: np.ndarray,
        topics: int,
        sweeps: int,
        random: uint64,
    ) -> None:
        alpha = load(constants, ALPHA, width)
        has_seeds = resized(load(constants, HAS_SEEDS, width), head)
        # What the topics' totals have gained stays whole: a float32 sum would stop moving.
        regular, seeded = one_at(-1, width), one_at(-1, head)
        last_token = uint64(len(terms) - 1)
        for _ in range(sweeps):
            for post in range(len(offsets) - 1):
                in_post = one_at(-1, width)
                for i in range(offsets[post], offsets[post + 1]):
                    in_post = in_post + one_at(states[i] - topics * (states[i] >= topics), width)
                for i in range(offsets[post], offsets[post + 1]):
                    prefetch(uses, terms[min(i + _AHEAD, last_token)], width)
                    term, state = terms[i], np.int64(states[i])
                    of_word, row = load(uses, term, width), seed_row[term]
                    if state < topics:
                        token = one_at(state, width)
                        regular, of_word = regular - token, of_word - floats(token)
                        uses[term, uint64(state)] -= float32(1)
                    else:
                        token = one_at(state - topics, width)
                        seeded = seeded - resized(token, head)
                        uses[row, state - topics] -= float32(1)
                    in_post = in_post - token

                    r = floats(regular) + load(constants, REGULAR, width)
                    s = floats(seeded) + resized(load(constants, SEEDED, width), head)
                    coins = has_seeds * (resized(r, head) + (s + 1)) + 1
                    regular_coins = resized(has_seeds * resized(r, head) + 1, width)
                    of_post, mass = (
                        floats(in_post) + alpha,
                        r + load(constants, REGULAR_MASS, width),
                    )
                    chances = of_post * of_word * regular_coins / (resized(coins, width) * mass)
                    sums = running_sums(chances)
                    # Knuth's 64-bit congruential generator, of which the best 23 bits are used.
                    random = random * uint64(6364136223846793005) + uint64(1442695040888963407)
                    uniform = float32(np.int32(random >> uint64(41))) * float32(2.0**-23)
                    # Rounding may leave no place past the point, and then the token stays.
                    if row < 0:
                        k = first_past(sums, uniform * last(sums), chances)
                        state = k if k < width else state
                    else:
                        seed_mass = s + resized(load(constants, SEED_MASS, width), head)
                        of_both = resized(of_post * load(uses, row, width), head)
                        as_seed = of_both * (s + 1) / (coins * seed_mass)
                        seed_sums = running_sums(as_seed) + last(sums)
                        point = uniform * last(seed_sums)
                        k, seed_k = (
                            first_past(sums, point, chances),
                            first_past(seed_sums, point, as_seed),
                        )
                        state = k if k < width else topics + seed_k if seed_k < head else state

                    states[i] = state
                    if row < 0 or state < topics:
                        token = one_at(state, width)
                        regular = regular + token
                        uses[term, uint64(state)] += float32(1)
                    else:
                        token = one_at(state - topics, width)
                        seeded = seeded + resized(token, head)
                        uses[row, state - topics] += float32(1)
                    in_post = in_post + token

    # Files of its own in numba's cache, whose entries are numbered without a lock.
    sweep.__qualname__ += f"{width}_{head}"
    return compiled(sweep)
