"""Formulas that write and loop, against the same statements run by Python and NumPy."""

import numpy as np
import pytest
from binding import QuernError
from oracle import NAMES, assert_same, sample
from test_indexing_sweep import random_subscript

rng = np.random.default_rng(0)
VALUES = {
    "a": sample(rng, "float32", (4, 5)),
    "b": sample(rng, "float32", (4, 5)),
    "v": np.arange(6, dtype=np.int32) - 2,
    "z": sample(rng, "complex64", 6),
    "m": sample(rng, "bool", (4, 5)),
    "r": np.array([True, False, True, True]),
}


def check(q, statements, result, **values):
    values = {name: value for name, value in VALUES.items() if name not in values} | values
    names = NAMES | {name: np.copy(value) for name, value in values.items()}
    exec(statements, names)
    formula = f"{statements}\n{result}"
    assert_same(q(formula, **values), np.asarray(eval(result, names)), floor=1, note=formula)


@pytest.mark.parametrize(
    "statements, result",
    [
        ("t = a[1]; a.sort(axis=0)", "t"),
        ("for i in range(2): a[i, ::-1].sort()", "a"),
        ("put(a.T, [1, 2], -1); fill_diagonal(a, 9)", "a"),
        ("a[m] = a[m]**2 + b[m]", "a"),
        ("a[a > 0] = -a[a > 0]", "a"),
        ("a[m] += 1; a[~m] = 2.5", "a"),
        ("a[m] = b[::-1][m[::-1]]", "a"),
        ("a[m] = arange(sum(m))", "a"),
        ("a[m] = a[m] - mean(a[m])", "a"),
        ("a[r] = b[r] * a[0]; a[r] -= b[1]", "a"),
        ("a[r] = b[:, :1][r]", "a"),
        ("a[:, m[0]] = 7; a[1, m[1]] *= 2", "a"),
        ("a.T[:, r] = b[0, :, None]", "a"),
        ("x = a[m]; y = x; m[:] = False; a[:] = 0; x[0] = 9", "y"),
        ("x = a[m]; m[:] = m[::-1]; a[m] = x", "a"),
        ("k = v > 0; v[k] = 2**v[k]", "v"),
        ("k = v > 0; v[k] = (z[k] * 1j).real", "v"),
        ("v[v > 9] = v[v > 9] + 1", "v"),
        ("v[[0, 0, 3]] += 5; v[1:] += v[:-1]; v[:2] = [7.5, 8]", "v"),
        ("v //= 2; v **= 2; v <<= 3; v >>= 1; v |= 1; v &= 14; v ^= 5; v %= 7; v -= 1", "v"),
        ("a /= 2; a *= float64(b); a @= eye(5, dtype=float32) * 2", "a"),
        ("z.real = v; z.imag += 1; z.imag[z.real > 0] = 0", "z"),
        ("c = a; d = a[1:]; d += 1; c[0][1] = 5", "a"),
        ("t = v[0]; v[0] = v[1]; v[1] = t; t += 9", "v"),
        ("s = sum(v); t = s; s += 0.5; n = 1; n += 2; l = [1]; l += [2]", "s * n + t + array(l)"),
        ("f = a.flatten(); g = array(a); a[:] = 0", "f + g.ravel()"),
        ("a[argmax(a[:, 0])] = 0; a[1, argmax(v) - 1] += 3", "a"),
        ("x = a + 1; t = (x, b); x = x * 2; y, x = x, t[0]", "x - y"),
    ],
)
def test_writes(q, statements, result):
    check(q, statements, result)


def test_random_subscripts(q):
    block = np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5)
    done = 0
    while done < 25:
        subscript, values = random_subscript(rng, block.shape)
        try:
            shape = eval(f"a{subscript}", values | {"a": block}).shape
        except IndexError:
            continue
        value = sample(rng, "float32", shape[int(rng.integers(len(shape) + 1)) :])
        operator = rng.choice(["=", "+="])
        check(q, f"a{subscript} {operator} w", "a", a=block, w=value, **values)
        done += 1


@pytest.mark.parametrize(
    "statements, result, is_routine",
    [
        ("for _ in range(20): a = a / 2 + b", "a", True),
        ("for _ in range(4):\n  t = a + b\n\n  a, b = b, t / 2", "a + b + t", True),
        ("for _ in range(5): a[1:-1] += (a[2:] - a[:-2]) / 4", "a", True),
        ("for _ in range(3):\n\tk = abs(a) < 2\n\ta[k] = a[k]**2 + b[k]", "a", True),
        ("s = 0\nfor i in range(1, 6, 2): s += v[i] * i", "s + i", True),
        ("for i in range(3, 0, -1): a[i] += a[i - 1]", "a", True),
        ("for i in range(3):\n for j in range(4): a = a + i * j\n a = a / 2", "a", True),
        ("n = 0\nwhile max(abs(a)) > 0.1: a = a / 2; n += 1", "a + n", True),
        ("for _ in range(3): v = concatenate([v, v[:2] + 1])", "v", True),
        ("while sum(v) > 99: v = v + 1\nfor _ in range(0): v = v + 1", "v", False),
        ("for i in range(1, 4): a[i:] += a[i - 1]", "a", False),
        ("for i in range(3): a[i][1] = 7", "a", False),
        ("for i in range(3): w = a[i]; a[i] = 1; b[i] = w", "b", False),
        ("w = a[1:]\nfor _ in range(3): w += a[:-1]", "a", False),
        ("t = (a, b)\nfor _ in range(3): a += 1", "t[0]", False),
        ("for _ in range(3): v = v[v > min(v)]", "v", False),
    ],
)
def test_loops(q, statements, result, is_routine):
    before = q.stats().traces
    check(q, statements, result)
    if is_routine:
        assert q.stats().traces > before


@pytest.mark.parametrize(
    "formula",
    [
        "for _ in range(n): a[1:-1] += (a[2:] - a[:-2]) / 400",
        "for _ in range(n): k = abs(a) < 2; a[k] = a[k]**2 + b[k] / 9",
        "for i in range(n): a[i % 4] += a[(i + 1) % 4] / 100",
    ],
)
def test_routines_trace_once_and_read_nothing(q, formula):
    before = q.stats()
    q(formula, n=40, **VALUES)
    after = q.stats()
    assert after.traces == before.traces + 1
    assert after.downloaded_bytes - before.downloaded_bytes == VALUES["a"].nbytes


@pytest.mark.parametrize(
    "formula, expected",
    [
        ("v[0] = 7", [7, -1, 0, 1, 2, 3]),
        ("x = 1; for _ in range(3): x *= 2", 8),
        ("x = v; for _ in range(3): x = x * 2; sum(x)", 24),
        ("x = 0; for i in range(3): for j in range(2): x += i; x + 1", 7),
    ],
)
def test_value_of_the_last_statement(q, formula, expected):
    assert q(formula, **VALUES).tolist() == expected


@pytest.mark.parametrize(
    "formula, words",
    [
        ("v += 0.5", "cannot be cast in place to int32"),
        ("v[1:] /= 2", "cannot be cast in place to int32"),
        ("a[m] += 1j", "cannot be cast in place to float32"),
        ("u = uint8(v > 0); u += v", "cannot be cast in place to uint8"),
        ("v += v[None]", "2 axes"),
        ("a[m] = [1, 2]", "does not fit"),
        ("a[m] + b[r]", "do not broadcast"),
        ("a[m.T] = 0", "a mask of shape"),
        ("v[v < 0] = 2**v[v < 0]", "negative"),
        ("l = [1, 2]; l[0] = 3", "a list cannot be written"),
        ("a[argmax(v) - 4][0] = 1", "read-only"),
        ("a.T = 1", "can be written to"),
        ("for i in v: i", "range"),
        ("for i in range(1, 2, 0): i", "step cannot be 0"),
        ("for i in range(2):\ni", "indented"),
        ("for i in range(2):\n  v += 1\n v += 1", "indentation"),
        ("for i in range(2): v = v + w", "unknown name 'w'"),
        ("while v: v = v + 1", "single value"),
    ],
)
def test_refusals(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula, **VALUES)
