"""What the fusing compiler makes of a graph, counted in launches, compiles and bytes."""

import ctypes as c

import numpy as np
import pytest
from binding import Array, Context, declare, lib
from oracle import check, sample

X = np.random.default_rng(6).random(3000, np.float32)
declare("qn_explain_begin", None, c.c_void_p)
declare("qn_explain_end", c.c_char_p, c.c_void_p)


def cost(q, counter, formula, **values):
    before = getattr(q.stats(), counter)
    check(q, formula, floor=1, **values)
    return getattr(q.stats(), counter) - before


def explain(q, *arrays):
    lib.qn_explain_begin(q.pointer)
    lib.qn_eval_all((Array * len(arrays))(*arrays), len(arrays))
    return q.check(lib.qn_explain_end(q.pointer)).decode()


@pytest.mark.parametrize(
    ("formula", "most"),
    [
        ("2*a + sin(a[::-1])*a", 1),
        ("(a.reshape(50, 60).T * arange(50, dtype=float32)).ravel()[::3]", 1),
        ("sum((a - a[::-1])**2)", 2),
        ("sqrt(sum(a) * max(a))", 2),
        ("a - mean(a)", 3),
        ("m = a.reshape(50, 60); a[:50] - m @ a[:60]", 2),
    ],
)
def test_launches(q, strided, formula, most):
    assert 1 <= cost(q, "launches", formula, a=X) <= most
    assert 1 <= cost(strided, "launches", formula, a=X) <= most


def test_reduction_makes_no_temporary():
    q = Context()
    a = q.upload(np.tile(X, 10))
    before = q.stats().peak_bytes
    assert q("sum((a - a[::-1])**2)", a=a) > 0
    assert q.stats().peak_bytes - before < 80_000
    q.close()


def test_new_scalars_and_sizes_compile_nothing(q):
    # A view starts at 0, inside a vector of the device's width, or at the start of a later one.
    for k in (0, 4, 16):
        check(q, "w * a[k:] + 1", a=X, w=0.5, k=k)
    for n in range(1, 60):
        assert cost(q, "compiles", "w * a[k:] + 1", a=X[: 40 * n + 40], w=n / 7, k=4 * (n % 5)) == 0


def test_plans_that_nearly_repeat(q, strided):
    """Each differs from the one before in one thing that a remembered plan must notice."""
    formulas = [
        "i[:40] * 3",
        "i[:40] * 5",
        "i[:40] + 5",
        "i[1:41] + 5",
        "i[1:81:2] + 5",
        "i[1:107:2] + 5",
        "i[:40] + w",
        "sum(i.reshape(50, 60), axis=0)",
        "max(i.reshape(50, 60), axis=0)",
        "max(i.reshape(50, 60), axis=1)",
        "max(i)",
    ]
    for formula in formulas * 2:
        for context, w in ((q, 1), (q, 2), (strided, 1), (strided, 2)):
            check(context, f"astype({formula}, int32)", i=(X * 100 * w).astype(np.int32), w=w)


def test_arrays_evaluated_together_share_a_kernel(q):
    a = q.upload(X)
    r = q.lazy("a * 2", a=a)
    results = [r, q.lazy("r + 1", r=r), q.lazy("max(r)", r=r), q.lazy("sum(a)", a=a)]
    assert explain(q, *results).count("---- program") == 1
    before = q.stats().launches
    for result, expected in zip(results, [2 * X, 2 * X + 1, 2 * X.max(), X.sum()]):
        np.testing.assert_allclose(q.download(result), expected, rtol=1e-5)
    assert q.stats().launches == before


def test_costly_value_is_computed_once(q):
    s = q.lazy("tanh(a)", a=X)
    first, second = q.lazy("s + 1", s=s), q.lazy("s * 3", s=s)
    assert "tanh" in explain(q, first)
    assert "tanh" not in explain(q, second)


def test_thousand_arrays(q):
    values = {f"a{i}": np.full(1, i, np.float32) for i in range(1000)}
    assert q(" + ".join(values), **values) == 499500


@pytest.mark.parametrize("formula", ["sum(m * sum(v), axis=1)", "max(m / max(v), axis=1) + 1"])
def test_long_reduction_of_a_short_one(shaped, formula):
    """The short one is the same for every result, and the long one cannot be an inner loop."""
    check(shaped, formula, m=X[:2400].reshape(4, 150, 4), v=X[:20])


def test_deep_and_branching_graph(q):
    check(q, "x = a; " + "x = (x + x[::-1]) * 0.5 + 1; " * 40 + "x", a=X[:20])


@pytest.mark.parametrize(
    "tuning",
    [
        "argument_bytes=256",
        "chunks=0,group_size=12",
        "chunks=0,group_size=1,vector_bytes=4",
        "chunks=0,tile=8",
    ],
)
def test_small_limits(tuning):
    q = Context(tuning)
    assert q("sum(arange(1000, dtype=float32))") == 499500
    m = X.reshape(50, 60)
    check(q, " + ".join(f"m[{i}:{i + 20}, {i}::2][:, :17].T * {i}.5" for i in range(20)), m=m)
    check(q, "m.T - mean(m, axis=0)[:, None]", m=m, floor=1)
    q.close()


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "float32", "complex64"])
def test_tiles_move_vectors(strided, dtype):
    """Lengths that vectors fill and that they do not, from aligned starts and from others."""
    m = sample(np.random.default_rng(7), dtype, (2, 72, 72))
    for formula in ["copy(m[0, :68, :20].T)", "m[1, 1:21, 3:71].T * m[0, 2:70, 1:21]"]:
        check(strided, formula, m=m)
    check(strided, "m[:, :22, :20].mT + m[:, :40:2, 21::-1]", m=m)
