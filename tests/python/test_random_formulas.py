"""Random formulas against NumPy. QUERN_FORMULAS=first:count tries other seeds."""

import os

import pytest
from binding import DTYPES
from formulas import Generator
from oracle import check

FIRST, COUNT = map(int, os.environ.get("QUERN_FORMULAS", "0:16").split(":"))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_formula(q, strided, seed):
    generator = Generator(seed, [dtype for dtype in DTYPES if q.has(dtype)])
    formula = generator.formula(operations=8)
    check(strided if seed % 2 else q, formula, floor=1, **generator.values)
