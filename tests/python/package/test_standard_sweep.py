"""The array API standard. Its reference, array-api-strict, is the oracle, and NumPy is where the
standard leaves a result open."""

import inspect
from operator import attrgetter

import array_api_strict as strict
import numpy as np
import pytest
import quern
from checks import same
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

DTYPES = list(strict.__array_namespace_info__().dtypes())


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


def standard_functions():
    for prefix in "", "linalg.", "fft.":
        module = attrgetter(prefix[:-1])(strict) if prefix else strict
        for name in module.__all__:
            if inspect.isfunction(getattr(module, name)) and "strict" not in name:
                yield prefix + name


def test_every_function_takes_the_standards_keywords():
    names = list(standard_functions())
    assert len(names) > 170
    for name in names:
        ours = inspect.signature(attrgetter(name)(quern)).parameters
        for parameter in inspect.signature(attrgetter(name)(strict)).parameters.values():
            if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                assert parameter.name in ours, name
                assert ours[parameter.name].kind != parameter.VAR_POSITIONAL, name


def elementwise_calls():
    for name in standard_functions():
        function = attrgetter(name)(strict)
        if function.__module__.endswith("_elementwise_functions"):
            is_binary = "x2" in inspect.signature(function).parameters
            yield f"xp.{name}(x, y)" if is_binary else f"xp.{name}(x)"


# x has at least two axes, none of them empty, and y broadcasts with it. `at` indexes the axis.
CALLS = {
    "elementwise": [
        *elementwise_calls(),
        *("xp.clip(x, 1, 3)", "xp.where(x != 2, x, y)", "xp.where(y != 2, 1, x)"),
        *("2 - x", "x * 0.5", "x + 1j", "x & True", "xp.maximum(2, x)"),
    ],
    "rearranging": """
        xp.concat([x, xp.flip(x, axis=axis)], axis=axis)
        xp.stack([x, x], axis=axis)
        xp.unstack(x, axis=axis)[-1]
        xp.broadcast_arrays(x, y)
        xp.expand_dims(x, axis=(0, -1))
        xp.moveaxis(x, axis, 0)
        xp.permute_dims(x, axes=tuple(range(x.ndim))[::-1])
        xp.reshape(x.mT, (-1,), copy=True)
        xp.repeat(x, 2, axis=axis)
        xp.roll(x, -1, axis=axis)
        xp.tile(x, (2, 1))
        xp.tril(x, k=-1)
        xp.take(x, at, axis=axis)
        xp.full_like(x, 1, device=x.device)
        x[..., None, ::-2]
        x[x != 2]
    """,
    "reducing": """
        xp.sum(x, axis=axis, keepdims=keepdims)
        xp.prod(x, axis=axis, keepdims=keepdims)
        xp.mean(x, axis=(0, -1), keepdims=keepdims)
        xp.var(x, axis=axis, correction=0.5)
        xp.max(x, axis=axis, keepdims=keepdims)
        xp.argmin(x, axis=axis, keepdims=keepdims)
        xp.all(x, axis=axis)
        xp.count_nonzero(x, axis=axis, keepdims=keepdims)
        xp.cumulative_sum(x, axis=axis, include_initial=keepdims)
        xp.diff(x, axis=axis, prepend=x)
    """,
    "sorting": """
        xp.sort(x, axis=axis, stable=True)
        xp.argsort(x, axis=axis, stable=True)
        xp.searchsorted(xp.sort(xp.reshape(x, (-1,))), y, side="right")
        xp.isin(x, y)
        xp.unique_all(x)
        xp.nonzero(x)
    """,
    "products and transforms": """
        x @ x.mT
        xp.vecdot(x, x, axis=-1)
        xp.tensordot(x, x, axes=((0,), (0,)))
        xp.linalg.trace(x, offset=1)
        xp.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=1)
        xp.linalg.svdvals(x)
        xp.fft.fft(x, n=4, axis=axis, norm="ortho")
        xp.fft.fftshift(x, axes=axis)
    """,
}
CALLS = {
    group: calls if isinstance(calls, list) else [line.strip() for line in calls.split("\n")[1:-1]]
    for group, calls in CALLS.items()
}


def operands(shape, other_shape, dtype, other_dtype, axis=-1, keepdims=True, seed=0):
    """The values are small and exact, so that ties are common and nothing overflows."""
    rng = np.random.default_rng(seed)

    def values(shape, dtype):
        kind = np.dtype(dtype).kind
        whole = rng.integers(0 if kind in "bu" else -2, 5, shape)
        if kind == "c":
            return np.asarray(whole + 0.5j * rng.choice([-1, 1, 3], shape), dtype)
        return np.asarray(whole / 2 if kind == "f" else whole, dtype)

    x, y = values(shape, dtype), values(other_shape, other_dtype)
    y = np.asarray(abs(y)) if y.dtype.kind == "i" else y  # exponents and shifts
    at = rng.integers(-shape[axis], shape[axis], 3)
    return {"x": x, "y": y, "at": at, "axis": axis, "keepdims": keepdims}


@st.composite
def any_operands(draw):
    shape = draw(hnp.array_shapes(min_dims=2, max_dims=4, max_side=3))
    return operands(
        shape,
        draw(hnp.broadcastable_shapes(shape, max_dims=4, max_side=3)),
        draw(st.sampled_from(DTYPES)),
        draw(st.sampled_from(DTYPES)),
        draw(st.integers(-len(shape), len(shape) - 1)),
        draw(st.booleans()),
        draw(st.integers(0, 1000)),
    )


def namespace(xp, names):
    converted = {k: xp.asarray(v) for k, v in names.items() if isinstance(v, np.ndarray)}
    return names | converted | {"xp": xp}


def as_tuple(result):
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def results(calls, names):
    """Triples of a call, one of Quern's results and the oracle's. Where both oracles refuse the
    types, Quern is free to take them."""
    oracles, ours = [namespace(xp, names) for xp in (strict, np)], namespace(quern, names)
    for call in calls:
        if call == "xp.round(x)" and names["x"].dtype == bool:
            continue  # NumPy makes it float16, though it leaves integers as they are
        if call == "xp.reciprocal(x)" and names["x"].dtype.kind in "biu":
            # NumPy's result for an integer 0 depends on the host.
            call = "xp.where(x == 0, x, xp.reciprocal(x))"
        for oracle in oracles:
            try:
                with np.errstate(all="ignore"):
                    expected = eval(call, oracle)
            except (TypeError, ValueError):
                continue
            for found, value in zip(as_tuple(eval(call, ours)), as_tuple(expected), strict=True):
                yield call, found, np.from_dlpack(value) if oracle["xp"] is strict else value
            break


@pytest.mark.parametrize("group", [group for group in CALLS if group != "sorting"])
@examples(40)
@given(any_operands())
def test_shapes_and_types(group, names):
    """These are known at the call, so many examples cost no kernels."""
    lazy = [call for call in CALLS[group] if "svd" not in call and "x[x" not in call]
    for call, found, expected in results(lazy, names):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype), call


@pytest.mark.parametrize("group", CALLS)
@examples(4)
@given(any_operands())
@example(operands((2, 3), (3,), "float32", "float64"))
@example(operands((3, 2), (3, 1), "int16", "uint8", axis=0))
def test_values(group, names):
    triples = list(results(CALLS[group], names))
    assert triples
    quern.eval([found for _, found, _ in triples])
    for call, found, expected in triples:
        try:
            same(found, expected, rtol=2e-3 if expected.dtype == np.float16 else 2e-5)
        except AssertionError as error:
            raise AssertionError(f"{call}: {error}") from None


@st.composite
def shapes_and_keys(draw):
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4))
    return shape, draw(hnp.basic_indices(shape, allow_newaxis=True))


@examples(60)
@given(shapes_and_keys())
def test_basic_indices_read_and_write(shape_and_key):
    shape, key = shape_and_key
    host = np.arange(np.prod(shape, dtype=int), dtype=np.int32).reshape(shape)
    a = quern.asarray(host)
    same(a[key], host[key])
    a[key] = host[key] = -1
    same(a, host)


def test_each_nan_is_distinct():
    host = np.array([np.nan, 1, np.nan, 1, 2])
    a = quern.asarray(host)
    same(quern.unique_values(a), np.array([1, 2, np.nan, np.nan]))
    for name in "unique_counts", "unique_inverse", "unique_all":
        for found, expected in zip(getattr(quern, name)(a), getattr(np, name)(host), strict=True):
            same(found, expected)


def test_each_matrix_may_have_its_own_tolerance():
    host = np.stack([np.diag([4.0, 2.0, 1.0])] * 3)
    a, rtol = quern.asarray(host), np.array([0.1, 0.3, 0.6])
    same(quern.linalg.matrix_rank(a, rtol=quern.asarray(rtol)), np.array([3, 2, 1]))
    same(quern.linalg.pinv(a, rtol=quern.asarray(rtol)), np.linalg.pinv(host, rtol=rtol))


def test_inspection_agrees_with_what_arrays_get():
    info = quern.__array_namespace_info__()
    assert set(info.dtypes()) == set(DTYPES)
    defaults = info.default_dtypes()
    assert quern.asarray(1.0).dtype == defaults["real floating"]
    assert quern.argmax(quern.ones(2)).dtype == defaults["indexing"]
    most = info.capabilities()["max dimensions"]
    assert quern.ones((1,) * most).device in info.devices()
    with pytest.raises(ValueError, match="at most 16 axes"):
        quern.ones((1,) * (most + 1))


def probe(x):
    """How SciPy and scikit-learn find out whether an array's values can be read."""
    return bool(quern.any(quern.reshape(x, (-1,))[0]))


@pytest.mark.parametrize(
    "expression",
    ["a", "a.T", "quern.sin(a) + 1", "(quern.sin(a) + 1).T", "quern.exp(a.T)[1:, ::2]", "huge.T"],
)
def test_the_probe_computes_one_element(expression):
    a = quern.asarray(np.ones((500, 400), np.float32))
    huge = quern.cos(quern.arange(1e5)[:, None] * quern.arange(1e5))
    x = eval(expression, {"quern": quern, "a": a, "huge": huge})
    quern.reset_stats()
    before = quern.stats()
    assert probe(x)
    after = quern.stats()
    assert (after.launches, after.copied_bytes, after.downloaded_bytes) == (1, 0, 1)
    # A device's smallest buffer may take hundreds of bytes, and one row of `a` takes 1600.
    assert after.peak_bytes - before.live_bytes <= 1024


def test_the_probe_raises_under_jit():
    with pytest.raises(quern.TraceError):
        quern.jit(lambda x: x * probe(x.T))(quern.ones((3, 2)))
