"""Operations with their own kernels are nodes: unused ones never run, and equal ones run once."""

import ctypes as c

import numpy as np
import pytest
from binding import Array, QuernError, declare, lib
from routines import Routine
from signals import check_signal, noise

RUN = declare("qn_routine_run", c.c_int, Array, c.c_void_p, c.c_void_p)
OPERATIONS = [
    "fft(a)",
    "rfft(a[:37])",
    "convolve(a, a[:5])",
    "convolve(a, a[:5], method='fft')",
    "cumsum(a)",
    "sort(a)",
    "argsort(a)",
    "median(a)",
    "quantile(a, a[:2] * 0)",
    "top_k(a, 3)[0]",
    "searchsorted(a, a)",
    "stable_partition(a, a > 0)",
    "put(a, i, a)",
    "scatter_add(a, i, a, repeatable=True)",
    "histogram(a, 4, (-1, 1))[0]",
    "histogram(a, 4)[0]",
    "histogram(a, arange(3))[0]",
    "S @ a",
    "todense(S)",
]


@pytest.fixture
def values(strided):
    scope = lib.qn_scope_begin(strided.pointer)
    a, i = noise("float32", 40), np.arange(40, dtype=np.int32) % 7
    matrix = strided.lazy("csr_array(m)", m=np.eye(40, k=1, dtype=np.float32))
    yield {"a": strided.upload(a), "i": strided.upload(i), "S": matrix}
    lib.qn_scope_end(scope)


def launches_of(q, action):
    before = q.stats().launches
    action()
    return q.stats().launches - before


@pytest.mark.parametrize("operation", OPERATIONS)
def test_unused_ones_never_run_and_equal_ones_run_once(strided, values, operation):
    assert launches_of(strided, lambda: strided.lazy(operation, **values)) == 0
    shared = launches_of(strided, lambda: strided(f"x = {operation}; x * x", **values))
    repeated = launches_of(strided, lambda: strided(f"({operation}) * ({operation})", **values))
    assert repeated == shared > 0


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_routine_replays_them_on_new_values(strided, values, operation):
    routine = Routine(
        strided, lambda a, i: [strided.lazy(operation, a=a, i=i, S=values["S"])], 2, 1
    )
    for a in (values["a"], strided.upload(noise("float32", 40, seed=1))):
        output = (Array * 1)()
        RUN(routine.handle, (Array * 2)(a, values["i"]), output)
        found = strided.download(routine.checked(output)[0])
        np.testing.assert_array_equal(found, strided(operation, **{**values, "a": a}))


@pytest.mark.parametrize(
    ("formula", "kernels"),
    [
        ("abs(fft(z * x + 1)) * x", 1),
        ("ifft2(fft2(z * x) * z).real + x", 4),
        ("irfft(rfft(x * x) * 2) - x", 4),
        ("maximum(convolve2d(exp(x), x[:2], 'same') + x, 0)", 1),
    ],
)
def test_elementwise_work_runs_inside(shaped, formula, kernels):
    values = {"z": noise("complex64", 6, 16), "x": noise("float32", 6, 16, seed=1)}
    assert launches_of(shaped, lambda: check_signal(shaped, formula, **values)) == kernels


@pytest.mark.parametrize(
    ("formula", "words"),
    [("quantile(a, [0.5, 2])", "from 0 to 1"), ("histogram(a / 0, 4)[0]", "must be finite")],
)
def test_the_read_reports_what_only_the_values_show(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula, a=noise("float32", 5))
