"""Every gradient rule against central differences in float64, and what is refused."""

import ctypes as c
import re

import numpy as np
import pytest
from binding import ROOT, Array, Context, QuernError, declare, lib
from routines import Routine, compile_step

for name in ("qn_watch", "qn_stop_gradient"):
    declare(name, Array, Array)
declare("qn_grad", Array, Array, Array)
declare("qn_minimize", c.c_int, Array, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
RULE = c.CFUNCTYPE(None, c.c_void_p, *[c.POINTER(Array)] * 4, c.c_void_p)
declare("qn_with_gradient", c.c_int, *[c.c_void_p, c.c_size_t] * 2, RULE, c.c_void_p, c.c_void_p)

# Each is a function of x, of shape (4, 4), with elements between 0.2 and 0.8.
BOTH = """\
x * x.T - x[0] / x[:, :1] + x**x[::-1] + 1 / x + x**-1 + x**3 + sqrt(x) + (+x)
exp(x) + 2 * exp2(x) + 3 * expm1(x) + log(x) + 2 * log2(x) + 3 * log10(x) + log1p(x)
sin(x) + 2 * cos(x) + 3 * tan(x) + 4 * sinh(x) + 5 * cosh(x) + 6 * tanh(x)
arcsin(x) + 2 * arccos(x) + 3 * arctan(x) + 4 * arcsinh(x) + 5 * arccosh(x + 1) + arctanh(x)
abs(x - 0.5) + sign(x) + angle(x) + conj(x) * x.real + complex(x.imag, x.real) + norm(x)
x[1:, ::-2].sum() * diagonal(x) + x.ravel()[1::5][:3].sum() + x[:, ::3].mean() + var(x, axis=0)
pad(x, 2, mode='reflect') + 2 * pad(x, 2, mode='symmetric') + 3 * pad(x, 2, mode='wrap')
pad(x, 1, mode='edge') + pad(roll(x, 1, 0), 1) + concatenate((x, x[:2]))[:, :1]
x[[0, 0, 3]] + prod(x, axis=0) + x[:0].sum()
cumsum(x, axis=1) + cumprod(x, axis=0)
concatenate((x, x * x)) @ concatenate((x.T, x), axis=1) + x[0] @ x[1]
fft(x) + ifft(x, axis=0) + fft2(x) / (3 - 4j) + ifftn(x.reshape(2, 4, 2)).reshape(4, 4)
convolve2d(x, x[:2, :3], mode='same') + correlate2d(x, x[:3, :2], mode='same', boundary='wrap')
solve(x + 3 * eye(4), x.T) + det(x + eye(4))
vjp(det(x), x, x[0, 1]) + slogdet(x)[0] + slogdet(x)[1]
qr(x[:, :3])[0] + qr(x[:, :3])[1][0]
solve_triangular(x + eye(4), x, trans=2) + solve_triangular(x, x, unit_diagonal=True)
qr(x[:3])[0][:, :1] + qr(x[:3])[1] + qr(x[:2], 'r')[1]
qr(x[:, :2], 'complete')[0] + qr(x[:, :2], 'complete')[1][:, 1:]
lu_factor(x[:2])[0] + lu_factor(x[:, :2])[0].T + lu_factor(x)[0][1:3]
abs(svd(x[:, :3])[0]) + norm(svd(x[:2])[2][2:] @ x[3]) + abs(svd(x)[2])
lstsq(x[:, :2], x)[0][0] + lstsq(x[:2], x[:2, 0])[0] + pinv(x, rtol=0.5)
pinv(x[:, :3]) + pinv(x[:3]).T
cholesky(x + 4 * eye(4)) + eigvalsh(x)
csr_array(eye(4) + eye(4, k=1)) @ x
csr_array(triu(x)[:3]) @ x[0] + csr_array(x.T).data[:3] + csr_array(0 * x[1:]) @ x[1]
vjp(csr_array(tril(x)).data**3, x, x.ravel()[:10])
todense(kron(csr_array(eye(2)), x[:3].T))
(csr_array((x[0], ([0, 1, 0, 2], [1, 0, 1, 0]))) @ csr_array((x[1, 1:], [2, 0, 1], [0, 2, 3]))).data
todense(diags([x[0], x[1, 0], 2], [0, 1, -1]) - diags(x[2, 1:], 1).T)""".splitlines()
REAL = """\
cbrt(x) + hypot(x, x.T) + logaddexp(x, x[0]) + arctan2(x, x[1]) + deg2rad(x) + rad2deg(x) / 50
erf(x) + 2 * erfc(x) + gamma(x) + gammaln(x - 2) + erfinv(x) + digamma(x)
(x[0] + 1) % x + fmod(x[1] + 2, x) + floor(9 * x) + copysign(x, -1)
fabs(x) + frexp(x)[0] + modf(x)[0]
j0(x) + 2 * j1(x) + y0(x) + y1(x) + jn(3, x)
maximum(x, x.T) + 2 * fmin(x, 0.5) + max(x, axis=0) + nanmin(x) + clip(x, 0.3, 0.6)
where(x > 0.5, sqrt(x - 0.5), x) + where(x > 0.5, log(x - 0.5), 0)
sort(x) + cummax(x, axis=1) + median(x)
rfft(x, 5) + irfft(x)[:, :3]
interp(x[0], [0.0, 0.5, 1.0], x[1, :3]) + x[x > 0.5].sum()
conv2d(x.reshape(2, 2, 4), x.reshape(2, 2, 2, 2), padding='same', groups=2)
gaussian_filter(x, 0.5) + gaussian_filter(x, 0.5, mode='mirror', order=1)
minimum_filter(x, 3) + 2 * maximum_filter(x, (2, 5), mode='constant', cval=0.7)
median_filter(x, 3) + 2 * median_filter(x, (1, 2), mode='wrap')
median_filter(x, None, [[1, 1, 0], [0, 1, 1]]) + maximum_filter(x, None, [1, 0, 0, 1], axes=1)
uniform_filter(x, (2, 3)) + resize_image(x, (7, 3))[2:6, :1]
map_coordinates(x, 4 * x[:2], order=1) + map_coordinates(x, 3 * x[2:], mode='mirror')
affine_transform(x, x[:2, :2], x[3, :2], order=1, mode='nearest')
svdvals(x) + abs(eigh(x)[1])
cg(x @ x.T + eye(4), x[0], rtol=1e-13)
bincount([0, 2, 2, 1], x[0]) + histogram([0.1, 0.5, 0.6, 2], 3, (0, 1), weights=x[1])[0]
histogram([1, 5, 6, 9], 2, density=True, weights=x[0])[0]
histogram([1, 5, 6, 9], [0, 2, 7], weights=x[0])[0]
put(x, [1, 6, 1], x[2, :3]**2) + put_along_axis(x, [[0], [2], [1], [1]], x[:, :1]**2, 1)
scan(x[0], 'sum', starts=x[1] > 0.5) + scan(x, 'sum', 0, exclusive=True, reverse=True)
scan(x[0], 'prod', starts=x[1] > 0.5) + scan(x.ravel(), 'max', starts=x.ravel() > 0.6)[4:8]
top_k(x, 2)[0] + top_k(x, 2, 0, mode='smallest')[0].T + partition(x, 1)[:, 1:2]
hankel1(0, x) + 2 * hankel2(1, x) + hankel1(2, x + 1)
grad(sum(sin(x) * max(x, axis=0) * roll(x, 1, 0)), x)""".splitlines()


def sample(rng, shape, is_complex):
    values = rng.uniform(0.2, 0.8, shape)
    return values + 1j * rng.uniform(0.2, 0.8, shape) if is_complex else values


def assert_slope(loss, gradient, x, rng):
    direction = sample(rng, x.shape, np.iscomplexobj(x)) - x.mean()
    expected = (loss(x + 1e-6 * direction) - loss(x - 1e-6 * direction)) / 2e-6
    assert gradient.dtype == x.dtype
    assert np.vdot(gradient, direction).real == pytest.approx(expected, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize(
    ("formula", "is_complex"), [(f, False) for f in BOTH + REAL] + [(f, True) for f in BOTH]
)
def test_rule(q, formula, is_complex):
    rng = np.random.default_rng(3)
    x = sample(rng, (4, 4), is_complex)
    y = q(formula, x=x)
    w = sample(rng, y.shape, np.iscomplexobj(y))
    gradient = q(f"vjp({formula}, x, w)", x=x, w=w)
    assert_slope(lambda at: np.vdot(w, q(formula, x=at)).real, gradient, x, rng)


@pytest.mark.parametrize("is_complex", [False, True])
def test_general_eigenproblem(q, is_complex):
    try:
        q("eigvals(eye(2))")
    except QuernError as error:
        if "need LAPACK" in str(error):
            pytest.skip("LAPACKE is not installed")
        raise
    for formula in ["eigvals(x - x.T * x)", "eig(x - x.T * x)[1] + eig(x)[0]"]:
        test_rule(q, formula, is_complex)


@pytest.mark.parametrize(
    ("formula", "x"),
    [
        ("lstsq(x, [1.0, 2, 3])[0]", np.eye(3, 2)),
        ("pinv(x)", np.eye(3)),
        ("eigh(x)[1][:, 2]**2", np.diag([1.0, 1, 2])),
        ("svd(x, False)[0][:, 0]**2", np.diag([2.0, 0, 0])[:, :2]),
        ("qr(x, 'complete')[0][:, :2]**2", np.eye(3, 2)),
    ],
)
def test_repeated_and_vanishing_values(q, formula, x):
    rng = np.random.default_rng(0)
    w = rng.random(q(formula, x=x).shape)
    gradient = q(f"vjp({formula}, x, w)", x=x, w=w)
    assert_slope(lambda at: np.vdot(w, q(formula, x=at)), gradient, x, rng)


@pytest.mark.parametrize(
    ("formula", "is_complex"),
    [
        ("abs(fft(x * w))", False),
        ("cumprod(x * w, axis=0) + cumprod(x * w, axis=1)", False),
        ("(x @ w)[:, None] + solve(diag(w) + 1, x.T).T + solve_triangular(diag(w), x.T).T", False),
        ("convolve2d(x, w[None], mode='same')", False),
        ("with_data(eye_array(3), w) @ x + with_data(eye_array(3), x[:, 2]) @ outer(w, w)", True),
    ],
)
def test_a_branch_not_taken_adds_no_nan(q, formula, is_complex):
    rng = np.random.default_rng(0)
    x, w = sample(rng, (3, 3), is_complex), sample(rng, 3, is_complex)
    text = f"g, h = grad(sum(where(c, {formula}, 0)).real, (x, w)); vstack((g, h))"
    taken = np.array([[True], [True], [False]])
    expected = q(text, x=x, w=w, c=taken)
    x[2, 2] = np.nan
    assert q(text, x=x, w=w, c=taken) == pytest.approx(expected)
    assert np.isnan(q(text, x=x, w=w, c=~taken)[3]).any()


def test_mixed_types_and_empty_arrays(q):
    a, b, z = np.float32([[1], [2]]), np.array([3.0, 4, 5]), np.complex64([1 + 2j])
    loss = "sum(a * b * z * arange(3)).real + sum(e @ (a * b)) + sum(cumprod(e, axis=0) + sort(e))"
    values = {"a": a, "b": b, "z": z, "e": np.zeros((0, 2), np.float32)}
    for name, expected in {"a": 14, "b": [0, 3, 6], "z": 42, "e": 0}.items():
        found = q(f"grad({loss}, {name})", **values)
        assert (found.dtype, found.shape) == (values[name].dtype, values[name].shape)
        assert np.all(found == expected)


def cofactors(a):
    sides = range(len(a))
    minors = [[np.delete(np.delete(a, i, 0), j, 1) for j in sides] for i in sides]
    return np.linalg.det(minors) * (-1) ** np.add.outer(sides, sides)


@pytest.mark.parametrize(("libraries", "is_complex"), [(0, False), (0, True), (2, True)])
def test_det_of_any_rank(monkeypatch, libraries, is_complex):
    monkeypatch.setenv("QUERN_TUNE", f"libraries={libraries}")
    q, rng = Context(), np.random.default_rng(0)
    x = sample(rng, (9, 4, 4), is_complex)
    x[1, :, 0] = x[2, :, 2] = x[3, 1] = x[4, :, 1:3] = x[5] = 0
    x[6] = np.triu(x[6], 1)  # of rank 3, though every pivot is 0
    x[7] = np.triu(x[7]) * (1 - np.diag([1, 0, 1, 0]))
    x[8, 3] = x[8, 0] / 3 + x[8, 1]  # singular but for rounding
    w = sample(rng, 9, is_complex)
    found = q("vjp(det(x), x, w)", x=x, w=w)
    q.close()
    assert found == pytest.approx(w[:, None, None] * np.conj([cofactors(a) for a in x]), abs=1e-14)
    assert_slope(lambda at: np.vdot(w, np.linalg.det(at)).real, found, x, rng)


def test_det_at_its_edges(q):
    tiny = np.diag([1e-200, 1e-200])
    assert q("grad(det(x), x)", x=tiny) == pytest.approx(tiny, rel=1e-12, abs=0)
    assert q("grad(det(x), x)", x=np.zeros((1, 1))) == 1
    assert q("grad(det(x), x)", x=np.zeros((0, 0))).shape == (0, 0)
    step = compile_step(q, "g = grad(det(x), x)", ["x"], ["g"])
    for x in np.array([[[1.0, 2], [3, 4]], [[1, 2], [2, 4]]]):
        assert q.download(step.repeat(1, [q.upload(x)])[0]) == pytest.approx(cofactors(x))


def random_program(rng, depth):
    forms = (
        "sin({})", "tanh({} / 4)", "conj({})", "abs({} + 3)", "({}).T", "({})[::-1]",
        "roll({}, 1, 1)",
        "cumsum({}, axis=0)", "({} * {})", "({} - {})", "({} @ {} / 4)", "({} + mean({}, axis=0))",
        "({} * ({})[1:2])", "where(real({}) > 0.5, {}, 0.25)",
    )  # fmt: skip
    if depth == 0:
        return rng.choice(["x", "z"])
    form = rng.choice(forms)
    return form.format(*(random_program(rng, depth - 1) for _ in range(form.count("{}"))))


def random_case(rng):
    loss = f"sum(real({random_program(rng, 4)} * z + x))"
    return loss, sample(rng, (3, 3), False), sample(rng, (3, 3), True)


@pytest.mark.parametrize("seed", range(6, 9))
def test_random_programs_against_differences(q, seed):
    rng = np.random.default_rng(seed)
    loss, x, z = random_case(rng)
    function = eval(f"lambda x, z: {loss}", vars(np).copy())
    assert_slope(lambda at: function(at, z), q(f"grad({loss}, x)", x=x, z=z), x, rng)
    assert_slope(lambda at: function(x, at), q(f"grad({loss}, z)", x=x, z=z), z, rng)


@pytest.mark.parametrize("seed", range(6))
def test_random_programs_against_jax(q, seed):
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", "cpu")  # on a GPU it would take most of the memory
    loss, x, z = random_case(np.random.default_rng(seed))
    function = eval(f"lambda x, z: {loss}", vars(jax.numpy).copy())
    for name, expected in zip("xz", jax.jit(jax.grad(function, (0, 1)))(x, z)):
        assert q(f"grad({loss}, {name})", x=x, z=z) == pytest.approx(np.conj(expected))


def test_conventions(q):
    assert q("grad(abs(z)**2, z)", z=3 + 4j) == pytest.approx(6 + 8j)
    assert q("grad(grad(x**3, x), x)", x=2.0) == 12
    assert q("grad(max(x), x)", x=np.float32([1, 2, 2])).tolist() == [0, 0.5, 0.5]
    ties = np.float32([1, 2, 2, 0])
    assert q("grad(maximum_filter(x, 3)[1], x)", x=ties).tolist() == [0, 0.5, 0.5, 0]
    assert q("grad(median_filter(x, 3)[2], x)", x=ties).tolist() == [0, 0.5, 0.5, 0]
    assert q("grad(sum(diags(x, 0) @ (x + 1)), x)", x=np.zeros(2)).tolist() == [1, 1]
    assert q("grad(sum(csr_array(x) @ [2, 3]), x)", x=np.eye(2)).tolist() == [[2, 0], [0, 3]]
    assert q("grad(sum(kron(eye_array(3), x)), x)", x=np.eye(2)).tolist() == [[3, 3], [3, 3]]
    assert q("grad(sum(x * stop_gradient(x)), x)", x=np.float16([3])) == 3
    assert q("y = x; grad(sum(x * y * y), y)", x=np.array([3.0])) == 18
    assert q("grad(sum(x), x)", x=np.zeros((0, 3))).shape == (0, 3)
    assert q("grad(grad(where(x > 0, (x - 1)**2, 0), x), x)", x=1.0) == 2


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("grad(x, x)", "real scalar"),
        ("grad(sum(x) * 1j, x)", "real scalar"),
        ("n = arange(3); grad(sum(x * n), n)", "int64"),
        ("grad(sum(x) * x.item(1), x)", "has no gradient"),
        ("grad(sum(x) * float(x[1]), x)", "has no gradient"),
        ("grad(sum(x), ones(3))", "qn_watch"),
        ("grad(sum(svd(x[:, None] + 1)[0]), x)", "svd has no gradient"),
        ("a = outer(x, x); grad(sum(grad(det(a), a)), a)", "singular"),
        ("grad(sum(histogram(x, weights=x)[0]), x)", "histogram has no gradient for its values"),
        ("grad(sum(grad(sum(lsqr(x[None], [1.0], damp=1)), x)), x)", "second gradients"),
    ],
)
def test_refusals(q, formula, message):
    with pytest.raises(QuernError, match=message):
        q(formula, x=np.arange(3.0))


def test_every_primitive_has_a_rule_or_a_reason():
    found = [
        definition
        for path in (ROOT / "src").rglob("*.c")
        for definition in re.findall(r"qi_primitive \w+(?:\[\])? =.*?[})];", path.read_text(), re.S)
    ]
    assert len(found) > 20
    assert [text for text in found if not re.search(r"\.(no_)?vjp =", text)] == []


def test_transforms_go_back_in_the_order_that_they_went(q):
    """The work that follows then fuses into a pass along rows. Rounding shows the order."""
    x = sample(np.random.default_rng(0), (16, 8), True)
    found = q("vjp(fft2(x), x, g)", x=x, g=x)
    assert np.array_equal(found, q("ifft2(x) * 128", x=x))
    assert not np.array_equal(found, q("ifft(ifft(x), axis=0) * 128", x=x))


def test_writes_and_reads(q):
    x = lib.qn_watch(q.upload(np.arange(4.0)))
    y = q.lazy("x * x", x=x)
    lib.qn_assign(q.lazy("y[1:3]", y=y), q.lazy("3 * x[:2]", x=x))
    loss = q.lazy("sum(y)", y=y)
    assert q.download(loss) == 12
    assert q.download(lib.qn_grad(loss, x)).tolist() == [3, 3, 0, 6]
    lib.qn_assign(x, y)
    with pytest.raises(QuernError, match="after the loss"):
        q.check(lib.qn_grad(loss, x))


def test_through_a_formulas_loop(q):
    x = lib.qn_watch(q.upload(np.ones(3)))
    steps = "y = x; for _ in range(3): y = y * x; "
    assert q(steps + "grad(sum(y), x)", x=x).tolist() == [4, 4, 4]
    with pytest.raises(QuernError, match="qn_grad: .* only within that formula"):
        q.check(lib.qn_grad(q.lazy(steps + "sum(y)", x=x), x))


def test_a_training_loop_holds_flat_memory(q):
    w, sizes = lib.qn_watch(q.upload(np.ones(4))), []
    for _ in range(300):
        scope = lib.qn_scope_begin(q.pointer)
        lib.qn_assign(w, q.lazy("w - 0.01 * grad(sum(w * w), w)", w=w))
        lib.qn_scope_end(scope)
        sizes.append(q.stats().live_bytes)
    assert sizes[-1] == sizes[2]
    assert q.download(w) == pytest.approx(0.98**300)


def test_a_given_rule(q):
    @RULE
    def rule(_context, _inputs, outputs, cotangents, gradients, _user):
        gradients[0] = q.lazy("g * y", g=cotangents[0], y=outputs[0])

    x, y = lib.qn_watch(q.upload(np.ones(1))), q.upload(np.exp([1.0]))
    lib.qn_with_gradient(c.byref(y), 1, c.byref(x), 1, rule, None, c.byref(y))
    assert q.download(lib.qn_grad(lib.qn_grad(y, x), x)) == pytest.approx(np.e)


def test_through_repeat(q):
    outside = lib.qn_watch(q.upload(np.float64(0.9)))
    step = Routine(q, lambda u, k: [q.lazy("a * u + k * sin(u)", u=u, k=k, a=outside)], 2, 1)

    def plain(u, k, a):
        for _ in range(7):
            u = a * u + k * np.sin(u)
        return u

    u, k = lib.qn_watch(q.upload(np.array([0.5]))), lib.qn_watch(q.upload(np.float64(0.2)))
    (loss,) = step.repeat(7, [u, k])
    for x, move in zip((u, k, outside), np.eye(3) * 1e-20j):
        expected = plain(*(np.array([0.5, 0.2, 0.9]) + move)).imag * 1e20
        assert q.download(lib.qn_grad(loss, x)) == pytest.approx(expected)
    ends = [plain(0.5 + h, 0.2 + 1e-20j, 0.9).imag * 1e20 for h in (1e-6, -1e-6)]
    second = q.download(lib.qn_grad(lib.qn_grad(loss, k), u))
    assert second == pytest.approx((ends[0] - ends[1]) / 2e-6)


@pytest.mark.parametrize(("steps", "is_complex"), [(1, False), (5, True)])
def test_sparse_matrices_through_a_routine(q, steps, is_complex):
    """The same values come as an input, as its transpose, and from outside."""
    rng = np.random.default_rng(0)
    pattern = np.triu(np.ones((3, 3)))
    start, w = sample(rng, 6, is_complex), sample(rng, 6, is_complex)

    def plain(values):
        a, u = np.zeros((3, 3), values.dtype), np.ones(3)
        a[pattern != 0] = values
        for _ in range(steps):
            u = np.tanh(a @ u + a.T @ (u * u) + (2 * a) @ u[::-1]) / 4
        return np.sum(u).real

    def gradient_at(values):
        v = lib.qn_watch(q.upload(values))
        a = q.lazy("with_data(csr_array(p), v)", p=q.upload(pattern), v=v)
        c = q.lazy("2 * a", a=a)
        text = "tanh(a @ u + b @ (u * u) + c @ u[::-1]) / 4"
        step = Routine(q, lambda u, a, b: [q.lazy(text, u=u, a=a, b=b, c=c)], 3, 1)
        (u,) = step.repeat(steps, [q.upload(np.ones(3, values.dtype)), a, q.lazy("a.T", a=a)])
        lib.qn_free(a)
        return lib.qn_grad(q.lazy("sum(u).real", u=u), v), v, step

    gradient, v, _step = gradient_at(start)
    assert_slope(plain, q.download(gradient), start, rng)
    second = lib.qn_grad(q.lazy("vdot(w, g).real", w=q.upload(w), g=gradient), v)
    slope = lambda at: np.vdot(w, q.download(gradient_at(at)[0])).real  # noqa: E731
    assert_slope(slope, q.download(second), start, rng)


def test_through_until(q):
    text = "u = u * k; done = max(u) > 10"
    u, k = lib.qn_watch(q.upload(np.array([1.0]))), lib.qn_watch(q.upload(np.float64(2)))
    (last, _), steps = compile_step(q, text, ["u", "k"], ["u", "done"]).until(100, [u, k])
    assert steps == 4
    assert q.download(lib.qn_grad(last, u)) == 16
    assert q.download(lib.qn_grad(last, k)) == 4 * 2**3


def test_checkpoints_bound_memory():
    q = Context()
    u = lib.qn_watch(q.upload(np.ones(256, np.float32)))
    step = compile_step(q, "u = u * u", ["u"], ["u"])
    (last,) = step.repeat(100, [u])
    assert q.download(lib.qn_grad(q.lazy("sum(y)", y=last), u))[0] == 2.0**100
    assert q.stats().peak_bytes < 35 * 1024
    q.close()


@pytest.mark.parametrize(
    ("text", "start"), [("exp(x - 3) - x", 20), ("1e-12 * (x - 3)**2", 9), ("1e12 * (x - 3)**4", 9)]
)
def test_the_scale_of_a_loss_does_not_stop_the_minimiser_early(q, text, start):
    loss = compile_step(q, f"y = {text}", ["x"], ["y"])
    values = (Array * 1)(q.upload(np.float32(start)))
    q.check(lib.qn_minimize(loss.handle, values, 1, values, None, None))
    assert q.download(values[0]) == pytest.approx(3, abs=1e-2)


@pytest.mark.parametrize("method", [0, 1])
def test_minimize(q, method):
    class Options(c.Structure):
        _fields_ = [("size", c.c_size_t), ("method", c.c_int), ("history", c.c_int)]
        _fields_ += [("most", c.c_int64), ("tolerances", c.c_double * 2), ("rate", c.c_double)]

    text = "y = (1 - x[0])**2 + 10 * (x[1] - x[0]**2)**2 + abs(z - 2j)**2"
    loss = compile_step(q, text, ["x", "z"], ["y"])
    values = (Array * 2)(q.upload(np.zeros(2)), q.upload(np.complex128(1)))
    options = Options(c.sizeof(Options), method, most=300, rate=0.1)
    q.check(lib.qn_minimize(loss.handle, values, 2, values, c.byref(options), None))
    assert q.download(values[0]) == pytest.approx([1, 1], abs=1e-3 if method else 1e-6)
    assert q.download(values[1]) == pytest.approx(2j, abs=1e-3)
