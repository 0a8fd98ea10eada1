"""Programs written for NumPy give the same results with the import changed."""

import copy
import inspect
import pickle

import numpy as np
import pytest
import quern
from checks import as_numpy_does, same


def matrix(xp, dtype=float):
    return xp.arange(12, dtype=dtype).reshape(3, 4)


STATEMENTS = [
    "a[1] = 7",
    "a[:, ::-2] += a[:, :2]",
    "a[a > 4] *= 2",
    "a[a > 4] = a[a > 4] ** 2",
    "t = a[a > 4]; v = t[:2]; t += 1; a[0, :2] = v",
    "a[[0, 2], [1, 3]] = [-1, -2]",
    "a[np.array([True, False, True]), 1:] = 0",
    "a[xp.array([2, 0]), None, ::2] -= 1",
    "a[[], :] = 5",
    "a[..., np.int32(1)] = range(3)",
    "a[True] = 3",
    "t = a[0, 0]; a[0, 0] = a[1, 1]; a[1, 1] = t",
    "t = a[0, 1]; u = t; t += 1; a[2, 2] = u",
    "t = a[0, 1, ...]; t += 5",
    "t = xp.zeros(()); u = t; t += 1; a[0] = u",
    "t = a[xp.argmax(a[:, 0])]; t[:] = 0",
    "a[xp.argmax(a[:, 0]), xp.argmin(a[0])] = -5",
    "a[[0, 1]] = a[[1, 0]]",
    "a[1:] = a[:-1]",
    "a[-(2**70) : 2**70 : 2**62] = 1",
    "a @= xp.eye(4)[::-1]",
    "a **= 2; a //= 3; a %= 7; a /= 2",
    "t = a.T; t += np.arange(3)",
    "t = a.reshape(-1); t[5] = 50",
    "t = a.flatten(); t[5] = 50",
    "t = a.astype(float); t[0] = 9",
    "t = xp.array(a); t[0] = 9",
    "t = xp.asarray(a); t[0] = 9",
    "t = +a; t[0] = 9",
    "t = copy.copy(a); t[0] = 9",
    "a.flat[::5] = [1, 2]",
    "a[0] = a.flat[2:6]",
    "a *= -1; a.sort(axis=0)",
    "a.fill(3)",
    "xp.put(a, [0, 5], [9, 8])",
    "xp.fill_diagonal(a, -1)",
    "xp.putmask(a, a > 4, [1, 2, 3, 4, 5])",
    "xp.place(a, a > 4, [1, 2])",
    "a[xp.triu_indices_from(a, 1)] = 0; a[xp.tril_indices_from(a)] += 1",
    "a[xp.diag_indices_from(a[:, :3])] = 0",
    "counts = {2: 5}; a[0] = counts[a[0, 2]] + len(set(a[1] // 2))",
    "xp.copyto(a, 0, where=a > 5)",
    "xp.add(a, 1, out=a)",
    "xp.multiply(a[0], a[1], a[2])",
    "xp.sqrt(a - 4, out=a, where=a > 4)",
    "xp.sum(a, axis=0, out=a[0])",
    "xp.matmul(a[:, :3], a, out=a)",
    "xp.add.at(a, ([0, 0, 1], [1, 1, 2]), 1)",
    "xp.maximum.at(a, [0, 0], xp.array([[2.0], [1.0]]))",
    "xp.multiply.at(a, (slice(None), [1, 1]), 2)",
    "t = a.max().copy(); u = t; t += 1; a[0] = u",
    "t = a[0, 1].astype(int); u = t; t /= 2; a[0, :2] = t, u",
    "t = copy.deepcopy(a.argmax()); t /= 2; a[0] = t",
    "t = pickle.loads(pickle.dumps(a.argmax())); t /= 2; a[0] = t",
    "t = xp.array(a.max()); u = t; t += 1; a[0] = u",
    "t = xp.zeros(()).astype(int); u = t; t += 1; a[0] = u",
    "t = a[:1, :1].squeeze(); t += 1",
    "t = xp.zeros(2, int); t[:] = [2**62 + 1, 0.5]; a[0, :2] = t % 2",
    "a.flat = [1, 2]",
    "a.flat[a.flat > 4] = 0; a.flat[a.flat == a.T.flat] = 9",
    "for x in a.flat: a[2] += x",
    "a[0] = 1 / a[0]; xp.nan_to_num(a, copy=False, posinf=4)",
]


@pytest.mark.parametrize("statement", STATEMENTS)
def test_writes(statement):
    def program(xp):
        a = matrix(xp)
        with np.errstate(all="ignore"):
            exec(statement, {"a": a, "xp": xp, "np": np, "copy": copy, "pickle": pickle})
        return a

    as_numpy_does(program)


EXPRESSIONS = [
    "a.astype(xp.float32) * 0.5 + 1",
    "a.astype('f4') * np.float64(2)",
    "np.arange(4) - a",
    "[1, 2, 3, 4] * i",
    "2 ** i, i // 2, -i % 3, i << 1, ~i, divmod(i, 5)",
    "a / 10**30",
    "xp.angle(z=a), xp.sinc(x=a), xp.imag(val=a), xp.isposinf(x=a), xp.flip(m=a), xp.unique(ar=a)",
    "xp.broadcast_to(array=a, shape=(1, 3, 4)), xp.hstack(tup=[a, a]), xp.linalg.norm(x=a)",
    "xp.extract(condition=a > 3, arr=a), xp.asarray(xp.array_equal(a1=a, a2=i))",
    "xp.array([7] * i[0, 2] + i[0, 1] * [8]), [1, 2] * xp.array(2)",
    "(a > 3) & (a != 5)",
    "a.sum(0), a.mean(axis=(0, 1), keepdims=True), a.std(ddof=1), a.argmax()",
    "a.reshape(2, -1), a.reshape((4, 3), order='F'), a.ravel('F'), a.transpose(1, 0)",
    "xp.zeros(np.int64(3), int), xp.ones((2,), dtype=bool), xp.full(2, 1j), xp.eye(2, order='F')",
    "xp.array([a[0, 0], 2]), xp.array([a[0], a[1]], dtype=xp.int8), xp.array(3, ndmin=2)",
    "xp.concatenate([a, i], dtype=xp.float32), xp.vstack([a[0], np.ones(4)])",
    "xp.stack([row * 2 for row in a])",
    "xp.where(a > 8), xp.where(a > 8, a, 0)",
    "xp.add.outer(a[0], a[:, 0]), xp.multiply.reduce(i + 1, 1), xp.maximum.accumulate(-a, 1)",
    "xp.logical_or.accumulate(i[0]), xp.bitwise_or.reduce(i, axis=None)",
    "xp.add(i, 1, dtype=xp.float32)",
    "xp.mgrid[0:2, 1:2:3j], xp.ogrid[:2, :3], xp.mgrid[1:4]",
    "xp.r_[0, a[0], 1:3], xp.c_[a[0], a[1]]",
    "xp.split(a, 2, axis=1), xp.digitize(a, [2, 5]), xp.unravel_index(a.argmax(), a.shape)",
    "xp.sum(a, 0, None, None, True), a.max(1, None, True), a.std(0, None, None, 1)",
    "xp.frombuffer(b'abcd', xp.uint8), xp.fromiter(range(3), int), xp.diagflat(a[:1], 1)",
    "xp.array([y + x * v for (y, x), v in xp.ndenumerate(a)])",
    "xp.vectorize(lambda x, y: x if x > y else -y)(a, 3)",
    "xp.matvec(a, a[:2]), xp.vecmat(a[:, 0] * 1j, a)",
    "xp.real_if_close(a + 1e-16j), xp.real_if_close(a + 1e-3j)",
    "a.view(xp.int64), xp.hanning(5)",
    "xp.apply_along_axis(lambda line: line[::-1].cumsum(), 0, a)",
    "xp.fromfunction(lambda y, x: y * x, (2, 3))",
    "np.sum(a), np.sin(a), np.add.reduce(a), np.concatenate([a, a]), np.linalg.norm(a)",
    "np.fft.rfft(a), np.where(a > 2, a, -a), np.ones(4) * a",
    "xp.maximum(100, 3) * i.astype('u1'), xp.clip(300, 0, 255) + i.astype('u1')",
    "xp.r_[0, a[0].astype('f4'), 0.1], xp.r_[i[0], 0.5], a.astype(dtype=int, subok=False)",
    "a.T.ravel('K'), a.T.flatten('A'), a.T.reshape(-1, order='A'), a[:, :2].ravel('K')",
    "xp.unravel_index(i, (3, 4), 'F'), xp.ravel_multi_index((i % 3, i % 4), (3, 4), order='F')",
    "xp.delete(a, np.s_[::2], 1), xp.insert(a[0], slice(1, 3), 9), xp.asarray(xp.size(a, (0, 1)))",
    "xp.add(i.astype('u1'), 300, dtype='i4'), xp.power(i + 1, -1, dtype=float)",
    "xp.abs(a * 1j, dtype=float), xp.subtract(a > 1, a > 5, dtype='i1')",
    "xp.less(i, 0.5, dtype=bool), xp.negative(i.astype('u1'), dtype='i2')",
    "xp.matmul(i.astype('u1'), i.T.astype('u1'), dtype='i4'), xp.einsum('ij->', i, dtype='f8')",
    "xp.gcd.reduce(i * 6, None), xp.lcm.reduce(i + 1, 1), xp.hypot.reduce(i[:0])",
    "xp.subtract.reduce(a, 1, initial=2), xp.fmax.reduce(a, (0, 1), None, None, True)",
    "xp.fmin.accumulate(xp.where(i % 3, -a, xp.nan).ravel()), xp.subtract.accumulate(a, 1)",
    "xp.add.reduceat(a, [0, 3, 1, 2, 2], 1), xp.logical_and.reduceat(i, [0, 1])",
    "xp.piecewise(a, [a < 3, a > 8], [lambda x: -x, 5, xp.sqrt]), xp.piecewise(i, [i > 4], [1.5])",
    "xp.sort(xp.roots([0, 1, -3, 2, 0])), xp.sort(xp.roots([1, 0, 4]).imag), xp.roots([2])",
    "xp.vectorize(lambda x, by: x * by)(i, by=a)",
    "xp.linalg.solve(a[:, :3] + xp.eye(3), a[:, 3])",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expressions(expression):
    as_numpy_does(
        lambda xp: eval(expression, {"a": matrix(xp), "i": matrix(xp, int), "xp": xp, "np": np})
    )


ERRORS = [
    "a + xp.ones(3)",
    "a[3]",
    "a[[0, 3]]",
    "a[..., [4]] = 1",
    "a[0, 0, 0]",
    "a[1.0]",
    "a[a]",
    "a['x']",
    "a[::0]",
    "a[0] = xp.ones(3)",
    "a[0] += a",
    "i += 0.5",
    "i /= 2",
    "i[i > 2] += 0.5",
    "xp.add(a, 1, out=i)",
    "i.astype(xp.int8) + 300",
    "i.astype(xp.uint8)[0] = -1",
    "i.astype(xp.uint8)[0] = [1, 2, 3, 300]",
    "xp.add(i, 1.5, dtype=int)",
    "xp.divide(i, 2, dtype=int)",
    "xp.add(i, a, casting='no')",
    "xp.add.reduceat(a, [3])",
    "xp.subtract.reduce(a, None)",
    "xp.fmax.reduce(a[:0])",
    "xp.piecewise(a, [a > 0], [1, 2, 3])",
    "xp.vstack([])",
    "xp.linalg.inv(a)",
    "xp.random.default_rng(-1)",
    "i + 2**70",
    "a.sum(axis=2)",
    "a.sum(axes=1)",
    "a.reshape(5)",
    "a + 'x'",
    "a + None",
    "a & a",
    "bool(a)",
    "float(a)",
    "len(a.sum())",
    "range(a.sum())",
    "hash(a)",
    "del a[0]",
    "xp.zeros(-1)",
    "xp.zeros(2, dtype='nonsense')",
    "xp.array([[1], [2, 3]])",
    "xp.broadcast_to(a, (2, 3, 4))[0] = 1",
    "xp.linalg.inv(xp.zeros((2, 2)))",
    "xp.linalg.cholesky(-xp.eye(2))",
]


@pytest.mark.parametrize("statement", ERRORS)
def test_errors_have_numpys_classes_and_do_not_stick(statement):
    with pytest.raises(Exception) as theirs:  # noqa: B017
        exec(statement, {"a": matrix(np), "i": matrix(np, int), "xp": np})
    public = next(kind for kind in theirs.type.__mro__ if "_core" not in kind.__module__)
    a, i = matrix(quern), matrix(quern, int)
    with pytest.raises(public):
        exec(statement, {"a": a, "i": i, "xp": quern})
    same((a + 1, i), (matrix(np) + 1, matrix(np, int)))


def test_an_index_that_only_the_device_knows_is_an_error_at_the_read():
    picked = matrix(quern)[quern.asarray([0, 3])]
    with pytest.raises(IndexError):
        np.asarray(picked)
    same(matrix(quern)[quern.asarray([0, 2])], matrix(np)[[0, 2]])


def test_python_values():
    a = matrix(quern)
    assert (len(a), a.shape, a.ndim, a.size, a.nbytes) == (3, (3, 4), 2, 12, 96)
    assert (int(a[1, 1]), float(a.max()), complex(a[0, 1] * 1j), a.item(5)) == (5, 11.0, 1j, 5.0)
    assert [0, 1, 2][quern.asarray(1)] == 1 and f"{a.mean():.2f}" == "5.50"
    assert a.tolist() == matrix(np).tolist() and 7 in a and 70 not in a
    assert None not in a and (a == object()) is False


@pytest.mark.parametrize("shape", [(), (3,), (40, 50), (2, 2000)])
def test_text_is_numpys_and_reads_only_what_it_shows(shape):
    host = np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape) / 4
    a = quern.asarray(host)
    quern.reset_stats()
    assert str(a) == str(host)
    assert repr(a) == repr(np.asarray(host)).replace("array", "Array")
    assert quern.stats().downloaded_bytes < 500


@pytest.mark.parametrize("other", [None, "text", b"bytes"])
def test_each_element_differs_from_what_is_no_number(other):
    for host in np.arange(6.0).reshape(2, 3), np.array(1):
        a = quern.asarray(host)
        same((a == other, other != a), (host == other, other != host))
        with pytest.raises(TypeError):
            _ = a < other


def test_einsum_takes_lists_of_labels():
    host = np.arange(12, dtype=np.int32).reshape(2, 2, 3)
    for rest in ([..., 1], host[0].T, [1, 2], [2, ...]), ([0, 0, np.int64(1)],):
        same(quern.einsum(host, *rest), np.einsum(host, *rest))
        same(
            np.einsum(quern.asarray(host), *rest, dtype=float), np.einsum(host, *rest, dtype=float)
        )


def test_raw_qr_is_a_plain_pair():
    host = np.array([[1, 2], [3, 5], [4, 4]])
    found = quern.linalg.qr(host, mode="raw")
    assert type(found) is tuple
    same(found, np.linalg.qr(host, mode="raw"))


def test_a_mask_is_not_dropped():
    with pytest.raises(TypeError, match="masked"):
        matrix(quern) + np.ma.masked_less(np.arange(4), 2)


def test_numpy_arrays_can_be_the_out():
    host = np.ones((3, 4))
    host += matrix(quern)
    assert isinstance(host, np.ndarray) and np.array_equal(host, matrix(np) + 1)


def test_a_function_that_only_numpy_has_is_refused_and_not_run_on_the_host():
    with pytest.raises(TypeError, match="no implementation"):
        np.histogramdd(matrix(quern))


def test_every_function_of_the_table_is_there_with_its_signature():
    assert str(inspect.signature(quern.std)).startswith("(a, axis=None, dtype=None, *, ddof=0")
    for name, function in vars(quern._table.table).items():
        assert name in ("len", "item") or hasattr(quern, name)
        assert inspect.signature(function) and function.__doc__
    assert pickle.loads(pickle.dumps(quern.sin)) is quern.sin


def test_only_views_share_storage():
    """A function that gave its argument back where NumPy copies would let a write reach it."""
    calls = "round(i) clip(i,None,None) conj(a) positive(a) abs(i) floor(i) roll(a,0) tile(a,1)"
    calls += " pad(a,0) concatenate([a]) stack([a]) sum(a,()) max(a[:1],0) sort(a[:,:1]) triu(a,-5)"
    calls += " repeat(a,1,0) cumsum(a[:1],0) nan_to_num(i) delete(a,[],0) resize(a,(3,4)) real(a)"
    calls += " transpose(a) squeeze(a) ravel(a) flip(a) atleast_2d(a) expand_dims(a,0) copy(a)"
    for call in calls.split():
        shared = []
        for xp in np, quern:
            names = {"a": matrix(xp), "i": matrix(xp, int)}
            result = eval("xp." + call, names | {"xp": xp})
            shared.append(any(xp.may_share_memory(result, x) for x in names.values()))
        assert shared[1] <= shared[0] and (shared[1] or "(i" in call or not shared[0]), call


def test_a_masked_update_does_not_wait():
    a = quern.asarray(np.arange(100.0))
    quern.reset_stats()
    a[a > 50] += 1
    quern.eval(a)
    assert (quern.stats().downloaded_bytes, quern.stats().launches) == (0, 1)


def test_new_numbers_compile_nothing():
    a = quern.asarray(np.arange(1, 9))
    for step in range(5, 10):
        if step == 6:
            quern.reset_stats()
        same(
            (a // step + a**step) * np.float64(step),
            (np.arange(1, 9) // step + np.arange(1, 9) ** step) * float(step),
        )
    assert quern.stats().compiles == 0


def test_a_device_without_wide_types_narrows_them_but_loses_no_integer():
    with quern.Device.open(float64=False, int64=False):
        assert quern.asarray([1.5]).dtype == quern.zeros(2, float).dtype == np.float32
        assert quern.asarray(np.arange(3)).dtype == np.int32
        with pytest.raises(OverflowError):
            quern.asarray([2**40])
        with pytest.raises(quern.UnsupportedError, match="float64"):
            quern.asarray([1.5], dtype=quern.float64)


def test_arrays_of_two_devices_do_not_mix_until_one_is_moved():
    other = quern.Device.open()
    a, b = matrix(quern), quern.ones(4, device=other)
    for mix in lambda: a + b, lambda: quern.dot(a, b), lambda: a.__setitem__(0, b):
        with pytest.raises(ValueError, match="to_device"):
            mix()
    same(a.to_device(other) + b, matrix(np) + 1)
    assert quern.zeros_like(a, device=other).device is other


@pytest.mark.parametrize("part", [lambda x: x[1], lambda x: x[x < 9].sum()])
def test_a_loop_that_reads_a_part_of_each_state_stops_compiling(part):
    def spring(xp):
        x, v = xp.linspace(0, 1, 9), xp.zeros(9)
        while True:
            v = v - 0.1 * x
            x = (x + 0.1 * v)[::-1]
            yield float(part(x))

    ours, theirs = spring(quern), spring(np)
    for step in range(20):
        if step == 6:
            quern.reset_stats()
        assert next(ours) == pytest.approx(next(theirs))
    assert quern.stats().compiles == 0


def test_generators_give_numpys_types_and_take_its_seeds():
    ours, theirs = quern.random.default_rng([1, 2**70]), np.random.default_rng()
    for name in "uniform", "normal", "lognormal", "exponential", "random":
        assert getattr(ours, name)(size=2).dtype == getattr(theirs, name)(size=2).dtype
    assert ours.integers(255, np.uint8(255), endpoint=True) == 255
    assert ours.choice(["heads", "tails"], p=[0, 1]) == "tails"
    same(copy.deepcopy(ours).random(2), ours.random(2).get())


def test_generators_take_arrays_and_lists():
    rng = quern.random.RandomState(1)
    drawn = np.asarray(rng.uniform([0, 10], quern.asarray([1, 12]), (50, 2)))
    assert (drawn >= [0, 10]).all() and (drawn < [1, 12]).all() and np.ptp(drawn[:, 1]) > 1
    names = list("abcdefgh")
    rng.shuffle(names)
    assert sorted(names) == list("abcdefgh") != names
    assert rng.poisson([0, 1000], (3, 2)).shape == (3, 2) and rng.binomial(5, 1) == 5
    assert rng.binomial([0, 7], 0).tolist() == [0, 0] and rng.standard_gamma(0) == 0
    for bad in (
        lambda: rng.poisson(-1),
        lambda: rng.poisson([1, 2], 3),
        lambda: rng.binomial(3, quern.asarray([0.5, 2])).tolist(),
        lambda: rng.gamma(1, -1),
        lambda: rng.beta(0, 1),
        lambda: rng.multivariate_normal([0, 0], [[1, 2], [2, 1]]),
    ):
        with pytest.raises(ValueError):
            bad()


@pytest.mark.parametrize("part", [np.s_[1:], np.s_[:, 1], np.s_[::-1], np.s_[:, :2], np.s_[0, ::2]])
def test_only_contiguous_elements_are_raveled_to_a_view(part):
    def program(xp):
        a, b = xp.zeros((3, 4)), xp.zeros((3, 4))
        a[part].ravel()[:] = 1
        xp.ascontiguousarray(b[part])[...] = 1
        return a, b, a[a > 0].ravel()

    as_numpy_does(program)


def test_out_by_position_and_of_the_wrong_shape():
    def program(xp):
        a, m = xp.arange(4.0), xp.ones((2, 2))
        xp.clip(a, 1, 2, a)
        xp.cumsum(a, 0, None, a)
        xp.dot(m, m, m)
        with pytest.raises(ValueError):
            xp.sum(m, out=a)
        xp.testing.assert_allclose(a, [1, 2, 4, 6])
        with pytest.raises(AssertionError):
            xp.testing.assert_array_equal(a, desired=m[0, 0])
        return a, m, xp.lib.stride_tricks.sliding_window_view(a, 2)

    as_numpy_does(program)


def test_generators_repeat_with_their_seed_and_move_on():
    first, second = quern.random.default_rng(3), quern.random.default_rng(3)
    draws = [np.asarray(rng.normal(2, 3, 2000)) for rng in (first, second, first)]
    assert np.array_equal(draws[0], draws[1]) and not np.array_equal(draws[0], draws[2])
    assert abs(draws[0].mean() - 2) < 0.3 and abs(draws[0].std() - 3) < 0.3
    assert set(first.integers(1, 3, 99, endpoint=True).tolist()) == {1, 2, 3}
    order = quern.arange(20)
    first.shuffle(order)
    assert sorted(order.tolist()) == list(range(20)) != order.tolist()
    quern.random.seed(1)
    once = quern.random.rand(2, 3)
    quern.random.seed(1)
    same(quern.random.rand(2, 3), np.asarray(once))
