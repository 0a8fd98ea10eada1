"""Hard matrices, and LAPACK's residual ratios for judging their factors.

A ratio is an error in units of what rounding alone would explain: the size of the matrix, its norm
and the type's epsilon. LAPACK's own tests accept ratios below 30."""

from ctypes import byref

import numpy as np
from binding import Array, lib

THRESHOLD = 30
FULL = 16  # QN_MATRIX_FULL
KINDS = ("random", "graded", "deficient", "clustered", "tiny", "huge")


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def random(rng, shape, dtype):
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values


def spectrum(rng, kind, count, dtype):
    info = np.finfo(dtype)
    plain = rng.uniform(0.1, 1, count)
    return {
        "random": plain,
        "graded": np.geomspace(1, 200 * count * info.eps, count),
        "deficient": np.where(np.arange(count) < count // 2, plain, 0),
        "clustered": np.where(np.arange(count) % 3, 1, 0.5) + 4 * info.eps * plain,
        "tiny": plain * (float(info.tiny) / float(info.eps) * 1e3),
        "huge": plain * (float(info.max) * float(info.eps)),
    }[kind]


def matrices(rng, rows, columns, dtype, kinds=KINDS, form="general"):
    """One matrix of each kind. The form is "general", "hermitian" or "definite"."""
    count, found = min(rows, columns), []
    for kind in kinds:
        left = np.linalg.qr(random(rng, (rows, count), dtype)).Q
        right = np.linalg.qr(random(rng, (columns, count), dtype)).Q if form == "general" else left
        signs = rng.choice([-1, 1], count) if form == "hermitian" else 1
        found.append((left * (signs * spectrum(rng, kind, count, dtype))) @ adjoint(right))
    a = np.array(found)
    return (a if form == "general" else (a + adjoint(a)) / 2).astype(dtype)


def wide(a):
    return a.astype(np.result_type(a.dtype, np.float64))


def norm(a):
    return np.abs(wide(a)).sum(-2).max(-1, initial=0)


def assert_small(error, scale, like, what):
    allowed = THRESHOLD * max(like.shape[-2:]) * float(np.finfo(like.dtype).eps) * scale
    assert np.all(norm(error) <= allowed), f"{what}: {THRESHOLD * norm(error) / allowed}"


def assert_product(a, *factors):
    product = wide(factors[0])
    for factor in factors[1:]:
        product = product @ factor
    assert_small(product - a, norm(a), a, "the factors' product")


def assert_orthonormal(q):
    assert_small(adjoint(wide(q)) @ q - np.eye(q.shape[-1]), 1, q, "orthogonality")


def assert_solves(a, x, b):
    assert (x.shape, x.dtype) == (b.shape, b.dtype)
    assert_small(wide(a) @ x - b, norm(a) * norm(x), a, "the residual")


def results(q, function, count, a, *flags):
    """All that a C function gives, from one evaluation."""
    scope, handles = lib.qn_scope_begin(q.pointer), [Array() for _ in range(count)]
    try:
        q.check(getattr(lib, function)(q.upload(a), *flags, *map(byref, handles)))
        return [q.download(handle) for handle in handles]
    finally:
        lib.qn_scope_end(scope)


def check_lu(q, a):
    p, lower, upper = results(q, "qn_lu", 3, a)
    assert np.array_equal(lower, np.tril(lower)) and np.array_equal(upper, np.triu(upper))
    assert np.abs(lower).max() <= (1.5 if a.dtype.kind == "c" else 1)
    assert_orthonormal(p)
    assert_product(a, p, lower, upper)


def check_solve(q, a, sides):
    b = (a @ random(np.random.default_rng(0), (a.shape[-1], sides), a.dtype)).astype(a.dtype)
    assert_solves(a, q("solve(a, b)", a=a, b=b), b)


def check_cholesky(q, a):
    lower = q("cholesky(a)", a=a + np.triu(np.full_like(a, np.nan), 1))
    assert np.array_equal(lower, np.tril(lower)) and lower.dtype == a.dtype
    assert_product(a, lower, adjoint(lower))


def check_qr(q, a, mode="reduced"):
    basis, r = results(q, "qn_qr", 2, a, FULL * (mode == "complete"))
    assert [basis.shape, r.shape] == [part.shape for part in np.linalg.qr(np.ones_like(a), mode)]
    assert np.array_equal(r, np.triu(r))
    assert_orthonormal(basis)
    assert_product(a, basis, r)
    return r


def check_svd(q, a, full=False):
    u, s, vh = results(q, "qn_svd", 3, a, FULL * full)
    count = s.shape[-1]
    assert (u.shape[-1], vh.shape[-2]) == (a.shape[-2:] if full else (count, count))
    assert np.all(np.diff(s) <= 0) and np.all(s >= 0) and s.dtype == a.real.dtype
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))
    assert_product(a, u[..., :count] * s[..., None, :], vh[..., :count, :])


def check_eigh(q, a):
    values, vectors = results(q, "qn_eigh", 2, a + np.triu(np.full_like(a, np.nan), 1), 0)
    assert np.all(np.diff(values) >= 0) and values.dtype == a.real.dtype
    assert_orthonormal(vectors)
    assert_product(a, vectors * values[..., None, :], adjoint(vectors))
