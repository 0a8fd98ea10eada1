"""The panels of LU and QR whose groups wait for each other, against their portable twins."""

import os
import subprocess
import sys

import factoring as f
import numpy as np
import pytest
from algorithms import another_process, explained
from binding import Context, lib
from routines import compile_step

REPEATS = 1000
FORMULAS = {"lu_slabs": "lu_factor(a)[0]", "qr_slabs": "qr(a, 'r')"}
THREADS = 4
NOT_TAKEN = 77


def takes_path(q, kernel, a):
    return f"launch '{kernel}'" in explained(q, FORMULAS[kernel], a=a)


def pair_of(shape, dtype):
    rng = np.random.default_rng(0)
    return [f.random(rng, shape, dtype).astype(dtype) for _ in range(2)]


def compare(twins, kernel, matrices, repeats):
    """Two matrices take turns in one routine, so a message left from the last run would show."""
    fast, portable = twins
    formula = FORMULAS[kernel]
    assert takes_path(fast, kernel, matrices[0]) and not takes_path(portable, kernel, matrices[0])
    first = [fast(formula, a=a) for a in matrices]
    for a, found in zip(matrices, first):
        expected = portable(formula, a=a)
        f.assert_small(found - expected, f.norm(expected), a, "the difference from the twin")
    routine = compile_step(fast, f"y = {formula}", ["a"], ["y"])
    handles = [fast.upload(a) for a in matrices]
    for turn in range(repeats):
        scope = lib.qn_scope_begin(fast.pointer)
        (found,) = routine.repeat(1, [handles[turn % 2]])
        assert np.array_equal(fast.download(found), first[turn % 2])
        lib.qn_scope_end(scope)


@pytest.mark.parametrize("kernel", FORMULAS)
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((1000, 70), "float64"), ((3, 257, 100), "float32"), ((500, 70), "complex128")],
)
def test_slabs(twins, kernel, shape, dtype):
    compare(twins, kernel, pair_of(shape, dtype), REPEATS)


@pytest.mark.parametrize("kernel", FORMULAS)
def test_slabs_beside_another_process(twins, kernel):
    with another_process():
        compare(twins, kernel, pair_of((1000, 70), "float64"), REPEATS)


def test_slabs_on_threads(q):
    """PoCL gives each group a thread of its own if it has more threads than groups. It reads their
    number as it loads, so this takes a new process."""
    if not q.device().name.startswith((b"pthread", b"cpu-")):
        pytest.skip("the device is not PoCL's")
    threads = dict.fromkeys(["POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"], str(THREADS))
    done = subprocess.run([sys.executable, "-B", __file__], env=os.environ | threads, timeout=600)
    if done.returncode == NOT_TAKEN:
        pytest.skip("PoCL has too few threads")
    assert done.returncode == 0


def compare_on_threads():
    twins = Context("chunks=0,group_size=256,fast_paths=2"), Context("fast_paths=0")
    matrices = pair_of((300, 32), "float32")
    if twins[0].device().facts[1] < THREADS:  # its compute units
        return NOT_TAKEN
    for kernel in FORMULAS:
        compare(twins, kernel, matrices, 2)
    return 0


if __name__ == "__main__":
    sys.exit(compare_on_threads())
