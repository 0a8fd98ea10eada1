"""Matrix products in every type, layout and kernel shape, at the edges of their tiles."""

import numpy as np
import pytest
from binding import DTYPES, Context, QuernError
from oracle import check, sample

TUNINGS = {
    "blocks": "chunks=1",
    "tiles": "chunks=0,group_size=16",
}


@pytest.fixture(scope="module", params=TUNINGS)
def shaped(request):
    context = Context(TUNINGS[request.param])
    yield context
    context.close()


def check_product(q, formula, left, right, dtype="float32"):
    rng = np.random.default_rng(1)
    check(q, formula, floor=1, a=sample(rng, dtype, left), b=sample(rng, dtype, right))


@pytest.mark.parametrize("dtype", DTYPES)
def test_types(shaped, dtype):
    if not shaped.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
    check_product(shaped, "a @ b", (13, 11), (11, 19), dtype)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(
    ("formula", "left", "right"),
    [
        ("a @ b", (32, 16), (16, 32)),
        ("a.T @ b.T", (20, 36), (17, 20)),
        ("a[::-1, ::2] @ b[1:, ::-3]", (9, 10), (6, 20)),
        ("a[1:, 1:] @ (b + 1).T", (17, 17), (16, 16)),
        ("a.real @ broadcast_to(b, (5, 9))", (7, 5), (9,)),
    ],
)
def test_layouts(shaped, dtype, formula, left, right):
    check_product(shaped, formula, left, right, dtype)


@pytest.mark.parametrize(
    ("formula", "left", "right"),
    [
        ("a @ b", (3, 7, 5), (3, 5, 6)),
        ("a @ b", (3, 7, 5), (5, 6)),
        ("a @ b", (7, 5), (2, 3, 5, 6)),
        ("a @ b", (2, 1, 7, 5), (3, 5, 6)),
        ("a @ b", (2, 1, 2, 7, 3), (1, 3, 1, 3, 6)),
        ("a[::-1] @ b", (2, 7, 5), (2, 5, 6)),
        ("a @ b", (1,) * 13 + (2, 2, 3), (3, 2)),
        ("a @ b", (5, 2, 3), (5, 3, 2)),
        ("a @ b", (0, 7, 5), (1, 5, 6)),
        ("a @ b", (7, 0), (0, 6)),
        ("dot(a, b)", (2, 4, 5), (3, 5, 2)),
        ("a @ b", (6, 601), (601, 8)),
        ("a @ b", (200, 2), (2, 20)),
    ],
)
def test_shapes(shaped, formula, left, right):
    check_product(shaped, formula, left, right)


@pytest.mark.parametrize(("group_size", "side"), [(1, 9), (4, 19), (64, 40), (256, 70)])
def test_any_group_size(group_size, side):
    q = Context(f"chunks=0,group_size={group_size}")
    check_product(q, "a @ b", (side, 9), (9, side + 2))
    q.close()


def test_tiles_in_registers():
    q = Context("chunks=0,group_size=2")
    check_product(q, "swapaxes(a, 1, 2) @ b", (3, 8, 7), (3, 8, 6), "complex64")
    check_product(q, "a @ b.T", (6, 600), (8, 600))
    q.close()


def test_integers_wrap_and_types_mix(shaped):
    a = np.random.default_rng(2).integers(-(2**31), 2**31, (8, 8), np.int32)
    check(shaped, "a @ a", a=a)
    check(shaped, "a @ b", a=a.astype(np.int8), b=a.astype(np.uint8))
    check(shaped, "a @ a.T", a=np.ones((8, 256), bool))


def test_infinity_stays_in_its_row(shaped):
    a = np.ones((7, 5), np.float32)
    a[6, 4] = np.inf
    check(shaped, "a @ b", a=a, b=np.ones((5, 9), np.float32))


def test_batches_must_broadcast(q):
    with pytest.raises(QuernError, match=r"\(2, 8, 8\) and \(3, 8, 8\) do not fit"):
        q("ones((2, 8, 8)) @ ones((3, 8, 8))")


def launches(q, formula, **shapes):
    """Checks a formula, and counts its launches."""
    rng = np.random.default_rng(3)
    values = {name: sample(rng, "float32", shape) for name, shape in shapes.items()}
    before = q.stats().launches
    check(q, formula, floor=1, **values)
    return q.stats().launches - before


@pytest.mark.parametrize(
    "formula",
    [
        "a @ b + a @ b",
        "unused = a @ a.mT; a @ b",
        "tanh(a @ b / 8 + bias)",
        "astype(a @ b > bias, int8)",
        "exp(a / 4) @ b",
        "(a + 1) @ (b * 2) - bias",
        "(a.mT * 2).mT @ b",
    ],
)
def test_one_launch(shaped, formula):
    columns = 16 if "exp" not in formula else 4
    # Fewer matrices would be cut into tiles to fill the device, and each tile reads the factors.
    count = shaped.device().facts[1]
    assert (
        launches(shaped, formula, a=(count, 16, 16), b=(count, 16, columns), bias=(columns,)) == 1
    )


def test_softmax_is_finished_before_a_product_reads_it(shaped):
    formula = "p = exp(a - amax(a, axis=1, keepdims=True)); p / sum(p, axis=1, keepdims=True) @ b"
    assert launches(shaped, formula, a=(8, 18), b=(18, 6)) == 2


def test_costly_factor_is_stored_where_it_is_read_often():
    q = Context(TUNINGS["tiles"])
    assert launches(q, "exp(a / 4) @ b", a=(8, 8), b=(8, 70)) == 2
    q.close()


@pytest.mark.parametrize("dtype", ["int8", "int64", "float16", "complex64"])
def test_fused_in_other_types(shaped, dtype):
    if not shaped.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
    check_product(shaped, "(a + a).T @ (b - a) * 2", (16, 16), (16, 16), dtype)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(
    ("formula", "left", "right"),
    [
        ("a @ b + 1", (3, 35), (35, 70)),
        ("a.T @ b.T", (19, 53), (18, 19)),
        ("(a * 2).T @ b", (4, 208), (4, 5)),
    ],
)
def test_packing_and_streaming(shaped, dtype, formula, left, right):
    check_product(shaped, formula, left, right, dtype)
