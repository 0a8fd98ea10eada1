"""DLPack, with NumPy and a consumer written from the specification on the other side."""

import ctypes as c
import gc

import numpy as np
import pytest
import quern
from checks import same


class Tensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    ]


class Versioned(c.Structure):
    _fields_ = [
        ("version", c.c_uint32 * 2),
        ("manager", c.c_void_p),
        ("deleter", c.CFUNCTYPE(None, c.c_void_p)),
        ("flags", c.c_uint64),
        ("tensor", Tensor),
    ]


def contents(capsule, name=b"dltensor_versioned", kind=Versioned):
    pointer_of = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)
    return kind.from_address(pointer_of(("PyCapsule_GetPointer", c.pythonapi))(capsule, name))


class Wrapper:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "float16", "float64", "complex64"])
def test_to_and_from_numpy(dtype):
    host = np.arange(12).reshape(3, 4).astype(dtype)[::-1, 1::2]
    ours = quern.from_dlpack(host)
    same(ours, host)
    np.testing.assert_array_equal(np.from_dlpack(ours, device="cpu"), host, strict=True)
    capsule = ours.__dlpack__()
    found = contents(capsule, b"dltensor", Tensor)
    theirs = host.__dlpack__()
    expected = contents(theirs, b"dltensor", Tensor)
    assert (found.code, found.bits, found.lanes) == (expected.code, expected.bits, 1)


def test_a_capsule_describes_a_view():
    a = quern.asarray(np.arange(24, dtype="f4").reshape(4, 6))
    whole, part = (x.__dlpack__(max_version=(1, 3)) for x in (a, a[1:, ::-2]))
    found = contents(part)
    assert (found.version[:], found.flags) == ([1, 0], 0)
    assert tuple(found.tensor.device) == a.__dlpack_device__() == (4, a.device.info.index)
    assert (found.tensor.shape[:2], found.tensor.strides[:2]) == ([3, 3], [6, -2])
    assert (found.tensor.data, found.tensor.byte_offset) == (contents(whole).tensor.data, 44)


def test_copies_are_flagged_or_refused():
    a = quern.asarray(np.arange(3, dtype="f4"))
    wide = quern.broadcast_to(a, (2, 3))
    for capsule in (
        a.__dlpack__(max_version=(1, 0), copy=True),
        wide.__dlpack__(max_version=(1, 0)),
    ):
        assert contents(capsule).flags == 2
    for refused in (
        lambda: wide.__dlpack__(copy=False),
        lambda: a.__dlpack__(dl_device=(1, 0), copy=False),
        lambda: a.__dlpack__(dl_device=(2, 0)),
    ):
        pytest.raises(BufferError, refused)
    pytest.raises(ValueError, a.__dlpack__, stream=1)
    pytest.raises(ValueError, quern.from_dlpack, np.ones(2), copy=False)
    pytest.raises(AttributeError, quern.from_dlpack, [1, 2])


@pytest.mark.parametrize("wrap", [lambda a: a, Wrapper])
def test_from_quern_is_a_view_unless_copied(wrap):
    a = quern.asarray(np.arange(3, dtype="f4"))
    view, copy = quern.from_dlpack(wrap(a), copy=False), quern.from_dlpack(wrap(a), copy=True)
    a[0] = 7
    same((view, copy), (np.float32([7, 1, 2]), np.float32([0, 1, 2])))
    for shape in (), (0, 2):
        same(quern.from_dlpack(wrap(quern.ones(shape))), np.ones(shape))


def test_the_capsule_or_its_consumer_holds_the_memory():
    def live():
        gc.collect()
        quern.finish()
        return quern.stats().live_bytes

    before = live()
    unused, used = (quern.asarray(np.ones(1000)).__dlpack__(max_version=(1, 0)) for _ in range(2))
    both = live()
    managed, name = contents(used), b"used_dltensor_versioned"
    c.PYFUNCTYPE(c.c_int, c.py_object, c.c_char_p)(("PyCapsule_SetName", c.pythonapi))(used, name)
    del unused, used
    assert before < live() < both
    managed.deleter(c.addressof(managed))
    assert live() == before
