"""What whole programs fuse into, and that every way of stepping gives the bits of plain steps."""

import ctypes as c

import numpy as np
import pytest
from binding import Context, declare, lib
from oracle import check
from routines import Routine, compile_step, step_function

RNG = np.random.default_rng(5)
GPU, CPU = "chunks=0,vector_bytes=16,group_size=64", "chunks=1,vector_bytes=64"
LAPLACIAN = "roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u"
SOFTMAX = "p = exp(a - max(a, axis={0}, keepdims=True)); p / sum(p, axis={0}, keepdims=True)"


def floats(*shape):
    return RNG.random(shape, np.float32)


@pytest.fixture(scope="module", params=[CPU, GPU], ids=["chunks", "groups"])
def each(request):
    context = Context(request.param)
    yield context
    context.close()


def launches(q, formula, **values):
    before = q.stats().launches
    check(q, formula, floor=1, **values)
    return q.stats().launches - before


@pytest.mark.parametrize("shape", [(5, 10), (3, 64), (2, 1028), (20, 37)])
@pytest.mark.parametrize(
    "formula",
    [
        SOFTMAX.format(1),
        "d = a - mean(a, axis=1, keepdims=True); d / sqrt(mean(d * d, axis=1)[:, None] + 1) * a[0]",
        "a - (max(a, axis=1) + log(sum(exp(a), axis=1)))[:, None]",
        "std(a, axis=1) + float32(argmax(a, axis=1))",
    ],
)
def test_reductions_over_the_same_rows_are_one_kernel(each, formula, shape):
    assert launches(each, formula, a=floats(*shape)) == 1


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64", "int32"])
def test_passes_in_any_type_and_direction(each, dtype):
    if not each.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
    a = (floats(3, 9, 19) * 8).astype(dtype)
    for axes in (0, 1, 2, (1, 2), (0, 2)):
        assert launches(each, f"a * max(a, axis={axes}, keepdims=True)", a=a) == 1


@pytest.mark.parametrize("dimensions", [3, 8, 21, 70])
def test_nested_reductions_store_nothing_large(each, dimensions):
    x, k = floats(37, dimensions), floats(18, dimensions)
    distances = "d = x[:, None] - k[None]; s = sum(d * d, axis=2); "
    formulas = ["int32(argmin(s, axis=1))", "sum(exp(-s), axis=1)"]
    formulas += ["sum(d / (s * sqrt(s))[:, :, None], axis=1)"] if dimensions < 16 else []
    for formula in formulas:
        lib.qn_explain_begin(each.pointer)
        check(each, distances + formula, floor=1, x=x, k=k)
        assert each.explained().count("    stores ") == 1


@pytest.mark.parametrize(
    "formula",
    [
        "concatenate((a * 2, a[::-1] + 1, a[:1]), axis=0) * 3",
        "max(stack((a, a + 1), axis=2), axis=2) - 1",
        "pad(a * 2, 2)[1:, 3:] + 1",
        "pad(a, 3, mode='symmetric')[:20, :37] - a",
    ],
)
def test_work_fuses_through_joins_and_pads(each, formula):
    assert launches(each, formula, a=floats(20, 37)) == 1


@pytest.mark.parametrize(
    ("formula", "columns"),
    [("X.T @ tanh(X @ w / 9)", 32), ("w - sum(X / sum(X, axis=1, keepdims=True), axis=0)", 48)],
)
def test_a_sum_over_rows_shares_their_pass(each, formula, columns):
    rows = max(64 * each.device().facts[1], 2**16 // columns) + 3
    lib.qn_explain_begin(each.pointer)
    check(each, formula, floor=1, X=floats(rows, columns), w=floats(columns))
    assert ("sum over its rows" in each.explained()) != (b"llvmpipe" in each.device().name)


def test_equal_work_is_done_once(each):
    lib.qn_explain_begin(each.pointer)
    check(each, "tanh(a * 2) + tanh(a * 2) * tanh(a * 3)", a=floats(9))
    assert each.explained().split("/* ----")[0].count("tanh") == 2


def test_explanation_names_each_cut(each):
    lib.qn_explain_begin(each.pointer)
    check(each, "a - sqrt(sum(a, axis=0))", floor=1, a=floats(2000, 2))
    text = each.explained()
    assert "fuses sum, sqrt\n    reads 16 kB, writes 8 bytes\n" in text
    assert "stores sqrt, float32 (2,): each element of the reduction is used many times" in text
    graph = declare("qn_explain_graph", c.c_char_p, c.c_void_p)(each.pointer).decode()
    assert graph.startswith("digraph") and '[label="8 bytes"]' in graph


def assert_tiled(q, text):
    if q.device().max_group_size < 64 or b"llvmpipe" in q.device().name:
        pytest.skip("the bits agree, but the device may have no room for tiles")
    if b"GC7000" in q.device().name and "in groups of 64" in text:
        pytest.skip("the bits agree, but groups take no tiles where local memory is slow")
    assert "steps of a stencil" in text


def stepped(q, routine, count, inputs):
    """The bits of `count` single runs, which a repeat must give too, and its explanation."""
    handles = [q.lazy("x", x=value) for value in inputs]
    lib.qn_explain_begin(q.pointer)
    together = routine.repeat(count, handles)
    text = q.explained()
    for _ in range(count):
        outputs = routine.repeat(1, handles)
        handles[: len(outputs)] = outputs
    for ours, plain in zip(together, outputs):
        np.testing.assert_array_equal(q.download(ours), q.download(plain))
    return text


@pytest.mark.parametrize(
    ("step", "shape", "carried"),
    [
        (f"u = u + w * ({LAPLACIAN})", (37, 40), "u"),
        (f"u = u + w * v * ({LAPLACIAN})", (3, 8), "u"),
        (f"n = 2 * u - v + w * ({LAPLACIAN}); v = u; u = n", (12, 20), "uv"),
        ("p = pad(u, 2); u = w * (p[4:, 2:-2] + p[2:-2, :-4] + u) + v", (21, 12), "u"),
        ("u = w * roll(u, 3) + roll(v * u, -1)", (1100,), "u"),
    ],
)
def test_stencils_take_several_steps_a_tile(each, step, shape, carried):
    routine = compile_step(each, step, ["u", "v", "w"], list(carried))
    text = stepped(each, routine, 7, [floats(*shape), floats(*shape), 0.2])
    assert_tiled(each, text)


def test_stencil_of_slices(each):
    def step(u):
        new = each.lazy("copy(u)", u=u)
        inside = each.lazy("(u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4", u=u)
        lib.qn_assign(each.lazy("a[1:-1, 1:-1]", a=new), inside)
        lib.qn_assign(each.lazy("a[0]", a=new), each.lazy("1.5"))
        return [new]

    text = stepped(each, Routine(each, step, 1, 1), 5, [floats(19, 24)])
    assert_tiled(each, text)


@pytest.mark.parametrize("count", [16, 17])
def test_small_steps_loop_in_one_kernel(each, count):
    step = "v = v - w * sum(u * v, axis=1) @ u / 9; u = tanh(u - mean(u, axis=0) + v)"
    routine = Routine(each, step_function(each, step, ["u", "v", "w"], ["u", "v"]), 3, 2)
    text = stepped(each, routine, count, [floats(6, 9), floats(9), 0.1])
    assert (text.count("launch 'repeat'") == 1) != ("llvmpipe" in each.device().name.decode())


def test_complex_vectors_give_the_bits_of_single_elements(each):
    parts = [0, -0.0, 1, -2.5, 3e30, 1e-30, np.inf, np.nan]
    values = np.array([complex(x, y) for x in parts for y in parts], np.complex64)
    a, b = (np.ascontiguousarray(x).ravel() for x in np.meshgrid(values, values))
    single = Context("chunks=1,vector_bytes=4")
    for formula in ("a * b", "a / b", "conj(a)", "complex64(a.real) + b"):
        found, expected = (q.download(q.lazy(formula, a=a, b=b)) for q in (each, single))
        np.testing.assert_array_equal(found.view("f4"), expected.view("f4"))
    single.close()


@pytest.mark.parametrize("shape", [(5, 32), (3, 176), (4, 37)])
def test_small_stencil_for_many_steps(each, shape):
    routine = compile_step(each, f"u = u + w * ({LAPLACIAN})", ["u", "w"], ["u"])
    stepped(each, routine, 17, [floats(*shape), 0.2])
