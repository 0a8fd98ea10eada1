"""The options of qn_load and qn_save, through ctypes."""

import ctypes as c
import math
import os

import numpy as np
from binding import Array, code_of, declare

NARROW, HEADER, NO_HEADER, NO_FOOTER, UPRIGHT = 1, 2, 4, 8, 16
Notice = c.CFUNCTYPE(None, c.c_char_p, c.c_void_p)
LAST_FIELDS = [("format", c.c_char_p), ("notice", Notice), ("notice_user", c.c_void_p)]


class LoadOptions(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("flags", c.c_uint32),
        ("stored_dtype", c.c_void_p),
        *((name, c.c_char_p) for name in "part delimiter decimal comment missing".split()),
        ("table_dtype", c.c_int),
        ("skip_lines", c.c_int64),
        ("skip_footer", c.c_int64),
        ("skip_units", c.c_int64),
        ("encoding", c.c_char_p),
        *LAST_FIELDS,
    ]


class SaveOptions(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("flags", c.c_uint32),
        ("delimiter", c.c_char_p),
        ("decimal", c.c_char_p),
        ("low", c.c_double),
        ("high", c.c_double),
        ("bits", c.c_int32),
        ("quality", c.c_int32),
        *LAST_FIELDS,
    ]


load_with = declare("qn_load_with", Array, c.c_void_p, c.c_char_p, c.c_void_p)
file_parts = declare("qn_file_parts", c.POINTER(c.c_char_p), c.c_void_p, c.c_char_p, c.c_void_p)
save_all = declare(
    "qn_save_all", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_char_p, c.c_void_p
)


def filled(kind, fields):
    """The field `notices` is a list, to which the notices are added."""
    if (heard := fields.pop("notices", None)) is not None:
        fields["notice"] = Notice(lambda text, _: heard.append(text.decode(errors="replace")))
    fields = {name: x.encode() if isinstance(x, str) else x for name, x in fields.items()}
    return c.byref(kind(size=c.sizeof(kind), **fields))


def load(q, path, dtype=None, **fields):
    options = filled(LoadOptions, {**fields, "table_dtype": code_of(dtype) if dtype else 0})
    return q.download(q.check(load_with(q.pointer, os.fsencode(path), options)))


def parts(q, path):
    names, found = q.check(file_parts(q.pointer, os.fsencode(path), None)), []
    while names[len(found)] is not None:
        found.append(names[len(found)].decode())
    return found


def save(q, path, arrays, names=None, **fields):
    handles = (Array * len(arrays))(*map(q.upload, arrays))
    names = names and (c.c_char_p * len(names))(*(name.encode() for name in names))
    q.check(save_all(handles, names, len(arrays), os.fsencode(path), filled(SaveOptions, fields)))


def assert_bits(found, expected):
    expected = np.asarray(expected)
    expected = expected.astype(expected.dtype.newbyteorder("="))
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


def assert_facts(found, facts):
    """Compares an array with its entry in the sample data's expected.json."""
    assert (list(found.shape), found.dtype.name) == (facts["shape"], facts["dtype"])
    flat = found.ravel()
    weights = 1 + np.arange(flat.size) % 7
    if flat.dtype.kind in "biu":
        assert sum(int(x) * int(w) for x, w in zip(flat, weights)) == facts["checksum"]
        return
    finite = np.isfinite(flat)
    assert np.isnan(flat).sum() == facts.get("nan_count", 0)
    expected = facts.get("finite_only", facts)["checksum"]
    expected = complex(expected["re"], expected["im"]) if isinstance(expected, dict) else expected
    terms = flat[finite].astype(complex) * weights[finite]
    checksum = complex(math.fsum(terms.real), math.fsum(terms.imag))
    assert abs(checksum - expected) <= 1e-14 * abs(terms).sum()
