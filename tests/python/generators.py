"""The random functions as the manual defines them, in NumPy."""

import numpy as np
import scipy.special

UNIFORM, NORMAL, INTEGERS, PERMUTATION, EXPONENTIAL = (number << 24 for number in range(5))
MASK = 0xFFFFFFFF
ROTATIONS = [(10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20)]


def philox(counter, key):
    (a, b, c, d), (low, high) = counter, key[:2]
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = second >> 32 ^ b ^ low, second & MASK, first >> 32 ^ d ^ high, first & MASK
        low, high = low + 0x9E3779B9 & MASK, high + 0xBB67AE85 & MASK
    return [a, b, c, d]


def threefry(counter, key):
    keys = [*key, 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3]]
    x = [word + keys[i] & MASK for i, word in enumerate(counter)]
    for turn in range(20):
        pairs = [(0, 3), (2, 1)] if turn % 2 else [(0, 1), (2, 3)]
        for (i, j), by in zip(pairs, ROTATIONS[turn % 8]):
            x[i] = x[i] + x[j] & MASK
            x[j] = (x[j] << by | x[j] >> 32 - by) & MASK ^ x[i]
        if turn % 4 == 3:
            step = turn // 4 + 1
            x = [word + keys[(step + i) % 5] + step * (i == 3) & MASK for i, word in enumerate(x)]
    return x


def words(at, seed, purpose=UNIFORM, stream=0, generator=philox):
    """The words at these positions, held in uint64."""
    at = np.asarray(at, np.uint64)
    counter = [at >> 2 & MASK, at >> 34, at * 0 + stream, at * 0 + purpose]
    return np.choose((at & 3).astype(int), generator(counter, [seed & MASK, seed >> 32, 0, 0]))


def wide_words(at, seed, purpose=UNIFORM, **rest):
    return words(at, seed, purpose, **rest) << 32 | words(at, seed, purpose + 1, **rest)


def uniform(at, seed, dtype="float32", **rest):
    bits = np.finfo(dtype).nmant + 1
    return ((wide_words(at, seed, **rest) >> 64 - bits) / 2.0**bits).astype(dtype)


def normal(at, seed, dtype="float32", **rest):
    bits = 64 if dtype == "float64" else 32
    word = wide_words(at, seed, NORMAL, **rest) >> 64 - bits
    other = 2**bits - 1 - word
    chance = (np.minimum(word, other).astype(np.longdouble) + 0.5) / 2.0**bits
    middle = np.sqrt(2) * scipy.special.erfinv((1 - 2 * chance).astype(float))
    size = np.where(chance > 0.25, middle, -scipy.special.ndtri(chance.astype(float)))
    return np.where(word < other, -size, size).astype(dtype)


def integers(at, seed, low, high, **rest):
    span = high - low
    bits, draw = (32, words) if span <= 2**32 else (64, wide_words)
    result, left, purpose = np.zeros(len(at), object), np.ones(len(at), bool), INTEGERS
    while left.any():
        product = draw(at, seed, purpose, **rest).astype(object) * span
        result[left] = (product >> bits)[left]
        left &= product % 2**bits < 2**bits % span
        purpose += bits // 32
    return (result + low).astype(np.int64)
