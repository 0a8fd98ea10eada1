"""Compares lists of formulas, whose results may be tuples, with NumPy and SciPy."""

import ctypes as c
import re
import warnings

import numpy as np
import scipy.special
from binding import Arg, Array, declare, lib
from oracle import NAMES, assert_same

declare("qn_formula_all", c.c_size_t, *[c.c_void_p] * 4, c.c_size_t, c.c_void_p, c.c_size_t)
SPECIAL = {name: getattr(scipy.special, name) for name in scipy.special.__all__}


def at(ufunc, a, indices, values):
    a = a.copy()
    ufunc.at(a, indices, values)
    return a


def listed(text):
    """Formulas are parted by new lines and by two semicolons."""
    return [formula.strip() for formula in text.strip().replace("\n", ";;").split(";;")]


def all_results(q, formula, values):
    used = {name: value for name, value in values.items() if re.search(rf"\b{name}\b", formula)}
    scope = lib.qn_scope_begin(q.pointer)
    try:
        names = (c.c_char_p * len(used))(*(name.encode() for name in used))
        args = (Arg * len(used))(*map(q.argument, used.values()))
        results = (Array * 32)()
        count = lib.qn_formula_all(q.pointer, formula.encode(), names, args, len(used), results, 32)
        return [q.download(result) for result in results[: q.check(count)]]
    finally:
        lib.qn_scope_end(scope)


def compare(q, case, values, tolerance=2e-6):
    """A case is a formula, or `formula => NumPy's way to write it`."""
    formula, _, theirs = case.partition("=>")
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        wanted = eval((theirs or formula).strip(), {**SPECIAL, **NAMES, "at": at, **values})
    wanted = wanted if isinstance(wanted, (tuple, list)) else [wanted]
    found = all_results(q, formula.strip(), values)
    assert len(found) == len(wanted)
    for ours, expected in zip(found, map(np.asarray, wanted)):
        if not q.has(expected.dtype):
            expected = expected.astype(f"{expected.dtype.kind}{expected.dtype.itemsize // 2}")
        assert_same(ours, expected, 2e-3 if expected.dtype == np.float16 else tolerance, floor=1)
