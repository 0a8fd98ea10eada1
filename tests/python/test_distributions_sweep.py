"""The distribution functions and their gradients against SciPy."""

import numpy as np
import pytest
import scipy.special as sp
from algorithms import need, need_nan
from binding import QuernError
from distribution_errors import DIRECT, EXPONENTIALS, arguments, error
from oracle import assert_same

NAMES = f"{DIRECT} {EXPONENTIALS}".split()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", NAMES)
def test_accuracy(q, name, dtype):
    need(q, dtype)
    # In float64 the bound leaves room for SciPy's own error.
    bound = 2000 if dtype == "float64" or name.startswith(("betainc", "fdtr")) else 64
    assert error(q, name, dtype, 100) < bound


@pytest.mark.parametrize("name", NAMES)
def test_edges_of_the_domain(q, name):
    need_nan(q)
    count = len(arguments(name, 1))
    last = [-1.5, 0, 0.25, 1, 2, np.nan] + ([] if name in ("i0", "i1") else [np.inf])
    grids = np.meshgrid(*[np.float32([-0.25, 0, 2, np.nan])] * (count - 1), np.float32(last))
    if name in ("beta", "betaln"):
        grids = np.meshgrid(np.float32([-2.5, 0, 1, 12]), np.float32([-0.25, 0, 2, 30]))
    values = dict(zip("abc", grids))
    found = q(f"{name}({', '.join(values)})", **values)
    assert_same(found, getattr(sp, name)(*grids), 1e-5, floor=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_gradients(q, name):
    count = len(arguments(name, 1))
    points = [np.float32([1.5, 4]), np.float32([3, 0.75])][: count - 1] + [np.float32([0.25, 0.6])]
    values = dict(zip("abc", points))
    has_all = name not in EXPONENTIALS.split()[2:]
    for index, wanted in enumerate(values):
        formula = f"grad(sum({name}({', '.join(values)})), {wanted})"
        if not has_all and index < count - 1:
            with pytest.raises(QuernError, match=name):
                q(formula, **values)
            continue
        ends = [
            getattr(sp, name)(
                *(x.astype(float) + step * (i == index) for i, x in enumerate(points))
            )
            for step in (-1e-6, 1e-6)
        ]
        assert_same(q(formula, **values), np.float32((ends[1] - ends[0]) / 2e-6), 2e-5, floor=0.1)
