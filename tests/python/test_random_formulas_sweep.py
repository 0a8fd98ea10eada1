"""More random formulas, over smaller arrays."""

import pytest
from binding import DTYPES
from formulas import Generator
from oracle import check


@pytest.mark.parametrize("seed", range(1000, 1160))
def test_formula(q, strided, seed):
    generator = Generator(seed, [dtype for dtype in DTYPES if q.has(dtype)], largest=3000)
    formula = generator.formula(operations=8)
    check(strided if seed % 2 else q, formula, floor=1, **generator.values)
