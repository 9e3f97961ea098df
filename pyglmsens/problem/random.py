"""R's random stream: what ``sample`` draws after ``set.seed``, with R's default generators (R 3.6 and later)."""

import secrets
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.checks import whole_number
from pyglmsens.base.errors import InputError
from pyglmsens.runtime.jit import kernel

LARGEST_SEED = 2**31 - 1

# set.seed fills the twister's state with terms 52 to 675 of z -> 69069 z + 1, which is linear in the seed.
_POWERS = np.cumprod(np.full(675, 69069, np.uint32), dtype=np.uint32)
_SEED_FACTORS = _POWERS[51:]
_SEED_OFFSETS = np.cumsum(_POWERS, dtype=np.uint32)[50:-1] + np.uint32(1)


def checked_seed(seed: int | None) -> int:
    """Return the seed, or a fresh one that is short enough to retype."""
    if seed is None:
        return secrets.randbelow(1_000_000)
    seed = whole_number(seed, "seed")
    if abs(seed) > LARGEST_SEED:
        raise InputError(f"seed must lie within ±{LARGEST_SEED}, as R's set.seed requires; got {seed}.")
    return seed


@kernel
def _draw(words: Ints, pool: Ints, replace: bool, out: Ints) -> int:
    """Fill ``out`` from ``pool`` by R's rejection sampling. Return the words used, or -1 if they ran out."""
    used = 0
    left = len(pool)
    bits = 0
    while 1 << bits < left:
        bits += 1
    for i in range(len(out)):
        if bits > 0 and 1 << (bits - 1) >= left:
            bits -= 1
        position = left
        while position >= left:
            position = 0
            for _ in range(bits // 16 + 1):
                if used == len(words):
                    return -1
                position = position << 16 | words[used] >> 16
                used += 1
            position &= (1 << bits) - 1
        out[i] = pool[position]
        if not replace:
            left -= 1
            pool[position] = pool[left]
    return used


class _NoSeed(ISeedSequence):
    """For a generator whose state is about to be replaced. NumPy's own seeding takes longer than drawing the folds."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return [0] * n_words


class RRandom:
    """The stream that follows ``set.seed(seed)``. Draws are 0-based."""

    def __init__(self, seed: int) -> None:
        key = _SEED_FACTORS * np.uint32(seed % 2**32) + _SEED_OFFSETS
        self._twister = np.random.MT19937(_NoSeed())  # type: ignore[arg-type]
        self._twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
        self._unused_words = np.empty(0, np.int64)

    def permutation(self, n: int) -> Ints:
        """Return ``sample(n) - 1``."""
        return self._sample(n, replace=False)

    def resample(self, n: int) -> Ints:
        """Return ``sample(n, replace = TRUE) - 1``."""
        return self._sample(n, replace=True)

    def uniform(self, n: int) -> Floats:
        """Return ``runif(n)``."""
        self._draw_words(n - len(self._unused_words))
        words, self._unused_words = np.split(self._unused_words, [n])
        return words / 2**32

    def _draw_words(self, count: int) -> None:
        fresh = self._twister.random_raw(max(count, 0)).astype(np.int64)
        self._unused_words = np.concatenate([self._unused_words, fresh])

    def _sample(self, n: int, replace: bool) -> Ints:
        out = np.empty(n, np.int64)
        while (used := _draw(self._unused_words, np.arange(n), replace, out)) < 0:
            self._draw_words(3 * n + 64)
        self._unused_words = self._unused_words[used:]
        return out
