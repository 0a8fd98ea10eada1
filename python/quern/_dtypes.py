"""Element types. They are NumPy's own objects, so the two libraries' types compare equal."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._devices import Device, Feature

DType = np.dtype[Any]

# In the order of qn_dtype.
NAMES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
)
_NAME_OF = {np.dtype(name): name for name in NAMES}
_NARROWER = {
    "int64": (Feature.INT64, "int32"),
    "uint64": (Feature.INT64, "uint32"),
    "float64": (Feature.FLOAT64, "float32"),
    "complex128": (Feature.FLOAT64, "complex64"),
}


def name_of(dtype: Any) -> str:
    """The library's name for anything that NumPy takes as a type."""
    found = _NAME_OF.get(np.dtype(dtype).newbyteorder("="))
    if found is None:
        raise TypeError(f"Quern's arrays hold numbers and bools, and not {np.dtype(dtype)}")
    return found


def fitted(dtype: Any, device: Device) -> DType:
    """The type, or its stand-in of 32 bits on a device that lacks it."""
    name = name_of(dtype)
    feature, narrower = _NARROWER.get(name, (0, name))
    return np.dtype(name if device.info.features & feature else narrower)


def resolved(dtype: Any, device: Device) -> DType:
    """A type that a caller asks for. Python's int, float and complex are the device's widest."""
    is_python = dtype is int or dtype is float or dtype is complex
    return fitted(dtype, device) if is_python else np.dtype(name_of(dtype))


def _type_of(value: Any) -> Any:
    return value.dtype if isinstance(value, _core.Array) else value


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The type that NumPy's promotion gives. Python's numbers are weak."""
    return np.result_type(*map(_weak_or_type, arrays_and_dtypes))


def _weak_or_type(value: Any) -> Any:
    if isinstance(value, _core.Array) and value._is_weak:
        return value.dtype.type(0).item()
    return _type_of(value)


def can_cast(from_: Any, to: Any, /, casting: Any = "safe") -> bool:
    """Whether the rule allows a conversion; by default, whether it keeps every value."""
    return bool(np.can_cast(_type_of(from_), to, casting))


class FloatInfo(NamedTuple):
    """The limits of a float type, as Python's numbers."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    smallest_subnormal: float
    tiny: float
    epsneg: float
    resolution: float
    precision: int
    nmant: int
    minexp: int
    maxexp: int
    dtype: DType


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float or complex type, or of an array's."""
    limits = np.finfo(_type_of(type))
    values = (getattr(limits, name) for name in FloatInfo._fields)
    return FloatInfo(*(v.item() if isinstance(v, np.generic) else v for v in values))


def iinfo(type: Any, /) -> np.iinfo[Any]:
    """The limits of an integer type, or of an array's."""
    return np.iinfo(_type_of(type))


def iscomplexobj(x: Any) -> bool:
    """Whether the type is complex, whatever the values."""
    return x.dtype.kind == "c" if isinstance(x, _core.Array) else bool(np.iscomplexobj(x))


def isrealobj(x: Any) -> bool:
    """Whether the type is not complex."""
    return not iscomplexobj(x)
