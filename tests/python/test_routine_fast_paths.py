"""The kernels whose groups wait for each other, or pass values in a warp, against their twins."""

import numpy as np
import pytest
from algorithms import another_process
from binding import lib
from routines import compile_step

REPEATS = 1000
# Sums of small integers are exact in any order, so the twins agree to the bit.
STEP = """r = sum(u, axis=1, keepdims=True); c = sum(u * v, axis=0)
v = (v + roll(u, 5, 0).T + c) % 7; u = (u + r + sum(v) + max(v, axis=1, keepdims=True)) % 11"""
UNTIL = STEP + "; n = n + 1; done = max(n) >= goal"


def fields(side):
    rng = np.random.default_rng(side)
    return [rng.integers(0, 7, (side, side), np.int32) for _ in range(2)]


def runs(q, side, count):
    routine = compile_step(q, STEP, ["u", "v"], ["u", "v"])
    handles = [q.upload(field) for field in fields(side)]
    for _ in range(count):
        scope = lib.qn_scope_begin(q.pointer)
        lib.qn_explain_begin(q.pointer)
        outputs = routine.repeat(20, handles)
        looped = "launch 'repeat'" in q.explained()
        yield looped, [q.download(output) for output in outputs]
        lib.qn_scope_end(scope)


def compare(twins, side):
    ((looped, expected),) = runs(twins[1], side, 1)
    assert not looped
    for looped, found in runs(twins[0], side, REPEATS):
        assert looped and np.array_equal(found, expected)


@pytest.mark.parametrize("side", [100, 300])
def test_looping_kernel(twins, side):
    compare(twins, side)


def test_looping_kernel_beside_another_process(twins):
    with another_process():
        compare(twins, 100)


def test_device_ends_the_steps(twins):
    results = []
    for q in twins:
        routine = compile_step(q, UNTIL, ["u", "v", "n", "goal"], ["u", "v", "n", "done"])
        handles = [q.upload(x) for x in (*fields(100), np.zeros(1, np.int32))]
        for goal in list(range(1, 41)) * (1 if q is twins[1] else REPEATS // 40):
            outputs, steps = routine.until(100, [*handles, q.lazy("n", n=goal)])
            assert steps == goal
            results.append(q.download(outputs[0]))
    assert all(np.array_equal(x, results[-40 + i % 40]) for i, x in enumerate(results))


@pytest.mark.parametrize("length", [5, 33, 100, 1024, 5000, 20000])
@pytest.mark.parametrize("dtype", ["int8", "int64", "complex128"])
def test_shuffles(twins, length, dtype):
    a = np.random.default_rng(length).integers(0, 100, (600, length)).astype(dtype)
    for formula in ["a - max(a, axis=1)[:, None] + sum(a, axis=1)[:, None]", "argmax(a, axis=1)"]:
        assert np.array_equal(twins[0](formula, a=a), twins[1](formula, a=a))
