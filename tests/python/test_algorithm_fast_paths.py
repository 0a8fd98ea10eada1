"""The scans and sorts that pass results between running groups, against their portable twins."""

import numpy as np
import pytest
from algorithms import around, explained, has_fast_paths, keys, same
from binding import Context, lib

REPEATS = 1000


@pytest.fixture(scope="module")
def fast(q):
    if not has_fast_paths(q):
        pytest.skip("the device has no fast paths")
    return q


@pytest.fixture(scope="module")
def portable(fast):
    context = Context("fast_paths=0")
    yield context
    context.close()


def inputs(size):
    """The sums of `ones` are exact in any order."""
    rng = np.random.default_rng(size)
    return {
        "a": keys(rng, np.float32, size),
        "wide": keys(rng, np.int64, size),
        "ones": rng.integers(-1, 3, size).astype(np.float32),
        "starts": rng.random(size) < 1e-5,
    }


@pytest.mark.parametrize(
    ("formula", "mark"),
    [
        ("cumsum(ones)", "scan_look_back"),
        ("cumsum(rint(exp(ones) * 0.2))", "scan_look_back"),
        ("cumsum(wide)", "scan_look_back"),
        ("cumsum(wide, exclusive=True, starts=starts)", "scan_look_back"),
        ("flatnonzero(a > 0)", "scan_look_back"),
        ("nan_to_num(sort(a))", "LOOKS_BACK 1"),
        ("argsort(a, descending=True)", "LOOKS_BACK 1"),
        ("argsort(reshape(wide, (3, -1)))", "LOOKS_BACK 1"),
        ("argsort(reshape(a, (300, -1)))", "VOTES 1"),
    ],
)
def test_repeats_match_the_portable_path(fast, portable, formula, mark):
    values = inputs(3_000_300)
    assert mark in explained(fast, formula, **values)
    assert mark not in explained(portable, formula, **values)
    outer = lib.qn_scope_begin(fast.pointer)
    values["twin"] = portable(formula, **values)
    handles = {name: fast.upload(value) for name, value in values.items()}
    wrong = [int(fast(f"count_nonzero({formula} != twin)", **handles)) for _ in range(REPEATS)]
    lib.qn_scope_end(outer)
    assert not any(wrong)


@pytest.mark.parametrize(
    ("formula", "tolerance"),
    [
        ("scatter_add(zeros(1000, float32), wide % 1000, ones)", 0),
        ("bincount(wide % 1000, weights=ones)", 0),
        ("normal(a.shape, seed=1)", 1e-4),
    ],
)
def test_atomics_and_normals_match_the_portable_path(fast, portable, formula, tolerance):
    values = inputs(3_000_300)
    outer = lib.qn_scope_begin(fast.pointer)
    values["twin"] = portable(formula, **values)
    handles = {name: fast.upload(value) for name, value in values.items()}
    worst = [float(fast(f"max(abs({formula} - twin))", **handles)) for _ in range(REPEATS)]
    lib.qn_scope_end(outer)
    assert np.max(worst) <= tolerance


def test_tile_edges(fast):
    rng = np.random.default_rng(1)
    for size in around(1920, 2048, 3072, 4096, 6144, 7680, 15360, 33 * 15360):
        a, ones = keys(rng, np.float32, size), rng.integers(0, 3, size)
        places = np.argsort(a, kind="stable")
        assert fast("sort(a)", a=a).tobytes() == a[places].tobytes()
        same(fast, "argsort(a)", places, a=a)
        same(fast, "sort(a)", a=keys(rng, np.int64, size))
        same(fast, "cumsum(a)", a=ones)
        same(fast, "cumsum(a)", a=ones.astype(np.float32))


def test_every_nan_goes_last_and_denormals_keep_their_order(fast):
    a = np.random.default_rng(2).integers(0, 2**32, 10**6, np.uint32).view(np.float32)
    assert fast("sort(a)", a=a).tobytes() == a[np.argsort(a, kind="stable")].tobytes()
