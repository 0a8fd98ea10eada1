"""Products, transforms and convolutions on the real device, at sizes that take every route."""

import numpy as np
import pytest
from binding import Context, lib
from oracle import check, sample
from signals import check_signal, noise


@pytest.mark.parametrize(("rows", "depth", "columns"), [(401, 530, 601), (8, 70000, 8)])
def test_product(q, rows, depth, columns):
    rng = np.random.default_rng(0)
    a, b = sample(rng, "float32", (rows, depth)), sample(rng, "float32", (columns, depth))
    check(q, "a @ b.T", tolerance=0, a=a, b=b)


def test_a_long_product_stays_accurate(q):
    """One float32 accumulator would be off by a hundredth."""
    a, b = np.float32([0.1]), np.float32([1])
    found = q("broadcast_to(a, (6, n)) @ broadcast_to(b, (n, 6))", a=a, b=b, n=2**20)
    np.testing.assert_allclose(found, np.full((6, 6), 0.1 * 2**20), rtol=1e-3)


def test_a_product_may_replace_its_factor(q):
    a = sample(np.random.default_rng(1), "float32", (8, 8))
    target = q.upload(a)
    lib.qn_assign(target, q.lazy("a @ a", a=target))
    np.testing.assert_array_equal(q.download(target), a @ a)


def test_a_product_ignores_what_its_buffer_held(q):
    q("a", a=np.full((9, 9), np.nan, np.float32))
    check(q, "a @ b", a=np.ones((9, 200), np.float32), b=np.ones((200, 9), np.float32))


@pytest.mark.parametrize("shape", [(2**18,), (3 * 5 * 7 * 11 * 31,), (300, 256)])
def test_transform(q, shape):
    check_signal(q, "fftn(z)", z=noise("complex64", *shape))


@pytest.mark.parametrize("length", [2018, 4099, 8198, 20014])
def test_real_inverse_with_a_large_prime_factor(q, length):
    check_signal(q, "irfft(z, n)", z=noise("complex64", 17, length // 2 + 1), n=length)


def test_a_large_convolution_keeps_a_nan_in_its_place(q):
    a, v = noise("float32", 60000), noise("float32", 16000, seed=1)
    launches = q.stats().launches
    found = q("convolve(a, v)", a=a, v=v)
    assert q.stats().launches > launches + 3, "it should have gone through transforms"
    np.testing.assert_allclose(found, np.convolve(a, v), atol=1e-3)
    a[-1] = np.nan
    assert np.isnan(q("convolve(a, v)", a=a, v=v)).sum() == v.size


def test_small_results_of_a_convolution_are_not_drowned(q):
    p = np.float32(0.998) ** np.arange(20000, dtype=np.float32)
    expected = np.convolve(p.astype(float), p.astype(float))[:20000]
    np.testing.assert_allclose(q("convolve(p, p)", p=p)[:20000], expected, rtol=2e-3)
    gap = np.ones(60000, np.float32)
    gap[20000:40000] = 0
    assert not q("convolve(a, a[:16000], 'valid')", a=gap)[20000:24000].any()


def test_the_ends_of_a_transformed_convolution_are_accurate(q):
    rng = np.random.default_rng(5)
    a, v = rng.random(60000, np.float32), rng.random(16000, np.float32)
    launches = q.stats().launches
    found = q("correlate(a, v, 'full')", a=a, v=v)
    assert q.stats().launches > launches + 6, "it should have gone through transforms"
    np.testing.assert_allclose(found, np.correlate(a.astype(float), v, "full"), rtol=2e-5)


@pytest.mark.parametrize(("taps", "mode"), [(2501, "full"), (66001, "valid")])
@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_a_filter_too_long_for_one_sum(q, name, taps, mode):
    rng = np.random.default_rng(2)
    a, v = sample(rng, "float32", taps + 1100), sample(rng, "float32", taps)
    check_signal(q, f"{name}(a, v, '{mode}', method='direct')", a=a, v=v)


@pytest.mark.parametrize("varying", [0, 0xFF00, 0xFF0000FF, 0x00FFFFFF])
def test_a_long_sort_leaves_out_digits_that_are_all_alike(shaped, varying):
    """The device picks each pass's buffers, differently for an input that may be overwritten."""
    a = np.random.default_rng(0).integers(0, 2**32, 2**18 + 5, np.uint32) & np.uint32(varying)
    for keys in ("a", "a | 0"):
        found = shaped(f"argsort({keys})", a=a)
        np.testing.assert_array_equal(found, np.argsort(a, kind="stable"))


@pytest.mark.parametrize("tuning", ["chunks=1", "chunks=0,vector_bytes=16,group_size=256"])
def test_products_of_many_blocks_slices_and_parts(tuning):
    q = Context(tuning)
    rng = np.random.default_rng(8)
    for rows, depth, columns in [(401, 530, 301), (5, 70001, 131)]:
        a = rng.integers(-3, 4, (rows, depth)).astype(np.float32)
        b = rng.integers(-3, 4, (depth, columns)).astype(np.float32)
        np.testing.assert_array_equal(q("a @ b + 1", a=a, b=b), a @ b + 1)
    q.close()


@pytest.mark.parametrize("formula", ["v @ m + 1", "m.T @ v + 1", "v[None] @ m + 1"])
def test_vector_against_long_rows(q, formula):
    rng = np.random.default_rng(9)
    v, m = sample(rng, "float32", (515,)), sample(rng, "float32", (515, 601))
    check(q, formula, tolerance=0, v=v, m=m)


@pytest.mark.parametrize(
    ("image", "taps"), [((70, 301), (3, 5)), ((20, 9, 700), (2, 9)), ((30, 40), (150, 27))]
)
def test_a_filter_spans_tiles_and_blocks_of_taps(shaped, image, taps):
    a, v = noise("float32", *image), noise("float32", *taps, seed=1)
    check_signal(shaped, "convolve2d(2 * a, v, 'same', 'wrap', method='direct') + a", a=a, v=v)
