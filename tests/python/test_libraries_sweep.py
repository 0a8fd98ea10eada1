"""The paths through VkFFT and CLBlast, which tuning picks here even for small arrays."""

import ctypes as c

import numpy as np
import pytest
from binding import Context, declare, lib
from oracle import check, sample
from signals import check_signal, needs, noise

declare("qn_explain_begin", None, c.c_void_p)
declare("qn_explain_end", c.c_char_p, c.c_void_p)


@pytest.fixture(scope="module")
def forced():
    context = Context("libraries=2")
    yield context
    context.close()


def explained(q, work):
    lib.qn_explain_begin(q.pointer)
    work()
    return lib.qn_explain_end(q.pointer).decode()


@pytest.mark.parametrize(
    ("formula", "dtype", "shape"),
    [
        ("ifft(z)", "complex64", (3, 60)),
        ("fft2(z, norm='ortho')", "complex64", (2, 8, 5)),
        ("fft(z)", "complex128", (2, 16)),
        ("fft(z)", "complex64", (8192,)),
        ("irfft(z)", "complex64", (1, 18)),
    ],
)
def test_vkfft(forced, formula, dtype, shape):
    needs(forced, dtype)
    z = noise(dtype, *shape)
    if "VkFFT" not in explained(forced, lambda: check_signal(forced, formula, z=z)):
        pytest.skip("VkFFT is not in this build, or cannot run on this device")
    compiles = forced.stats().compiles
    check_signal(forced, formula, z=2 * z)
    assert forced.stats().compiles == compiles


def test_clblast(forced):
    rng = np.random.default_rng(5)
    a, b = sample(rng, "float32", (2, 9, 8)), sample(rng, "float32", (2, 7, 8))
    # The result's buffer comes from the pool, and holds NaN.
    forced("a * nan", a=np.ones((2, 8, 7), np.float32))
    formula = "a[:, 1:] @ swapaxes(b, 1, 2)"
    if "CLBlast" not in explained(forced, lambda: check(forced, formula, floor=1, a=a, b=b)):
        pytest.skip("CLBlast is not installed, or cannot run on this device")
