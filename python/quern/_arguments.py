"""From Python's values to the arguments of users' kernels."""

from __future__ import annotations

import functools
import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._conversion import NUMBERS, asarray
from ._devices import Device
from ._dtypes import DType
from ._images import Image, Sampler
from ._records import RecordArray, Struct, in_layout, struct_for, vector_parts

# The values of qn_arg_kind by which the extension module reads a tuple.
_ARRAY, _BYTES, _VECTOR, _STRUCT, _LOCAL, _IMAGE, _SAMPLER = 1, 9, 10, 11, 12, 14, 15
_EXACT_IN_DOUBLE = 2**53


class Parameter(NamedTuple):
    """A kernel's parameter. `element_bytes` is 0 where that is unknown."""

    name: str
    declaration: str
    kind: str
    element_bytes: int
    is_struct: bool
    is_written: bool


@dataclass(frozen=True)
class LocalMemory:
    """The argument for a `local` pointer: room for `size` bytes in each group."""

    size: int


class Refusal(Exception):
    """An argument is of the wrong kind. The text says what to pass."""


@functools.lru_cache(maxsize=64)
def _struct(dtype: DType) -> Struct:
    return struct_for(dtype)


def _value(value: Any, parameter: Parameter, device: Device) -> Any:
    if isinstance(value, (*NUMBERS, _core.Array)):
        return value
    if isinstance(value, bytes):
        return _BYTES, None, value
    is_host = isinstance(value, np.generic | np.ndarray | RecordArray | tuple | list)
    host = np.asarray(value if is_host else None)
    if host.dtype.names and host.ndim == 0:
        if vector := vector_parts(host.dtype):
            return _numbers(host[None].view(vector[0])[: vector[1]], device)
        struct = _struct(host.dtype)
        return _STRUCT, struct._on(device)[0], in_layout(host, struct).tobytes()
    if host.dtype.kind in "biufc" and host.ndim == 0:
        return host.item()
    if host.dtype.kind not in "biuf":
        raise Refusal("a number, a tuple of a vector's components, or a NumPy record")
    return _numbers(host, device)


def _numbers(host: np.ndarray[Any, Any], device: Device) -> Any:
    """Integers that a double would round go by way of the device."""
    doubles = host.astype(float)
    if host.dtype.kind in "iu" and np.any(abs(doubles) >= _EXACT_IN_DOUBLE):
        return asarray(host, device=device)
    return _VECTOR, None, doubles.tobytes()


def _pointer(value: Any, parameter: Parameter, device: Device) -> Any:
    if isinstance(value, _core.Array | None):
        return value
    if isinstance(value, np.ndarray):
        if parameter.is_written:
            raise Refusal("a Quern array, since a write would be lost, or declare it const")
        if vector := vector_parts(value.dtype):
            value = np.ascontiguousarray(value).view(vector[0])
        if not value.dtype.names:
            return asarray(value, device=device)
        value = RecordArray(value, _struct(value.dtype), device=device)
    if not isinstance(value, RecordArray):
        raise Refusal("an array")
    return _ARRAY, value.struct._on(device)[0], value.bytes


def _local(value: Any, parameter: Parameter, device: Device) -> Any:
    if not isinstance(value, LocalMemory):
        raise Refusal("LocalMemory(bytes)")
    return _LOCAL, None, -(-operator.index(value.size) // (parameter.element_bytes or 1))


def _image(value: Any, parameter: Parameter, device: Device) -> Any:
    if not isinstance(value, Image):
        raise Refusal("an Image")
    return _IMAGE, value._handle, None


def _sampler(value: Any, parameter: Parameter, device: Device) -> Any:
    if not isinstance(value, Sampler):
        raise Refusal("a Sampler")
    return _SAMPLER, value._on(device), None


# In the order of qn_parameter_kind.
CONVERTERS = {
    "value": _value,
    "global": _pointer,
    "constant": _pointer,
    "local": _local,
    "image2d": _image,
    "image3d": _image,
    "sampler": _sampler,
}


def device_among(args: tuple[Any, ...]) -> Device | None:
    """The device of the first argument that lives on one."""
    for value in args:
        if isinstance(value, _core.Array | Image | RecordArray):
            return value.device
    return None


def converted(
    args: tuple[Any, ...], kernel: str, parameters: tuple[Parameter, ...], device: Device
) -> tuple[Any, ...]:
    """The arguments as the extension module takes them. The library checks their types."""
    if len(args) != len(parameters):
        signature = ", ".join(parameter.declaration for parameter in parameters)
        raise TypeError(f"'{kernel}' takes ({signature}), but got {len(args)} arguments")
    results: list[Any] = []
    for value, parameter in zip(args, parameters, strict=True):
        try:
            results.append(CONVERTERS[parameter.kind](value, parameter, device))
        except Refusal as wanted:
            raise TypeError(
                f"argument {len(results) + 1} of '{kernel}' is '{parameter.declaration}', but got"
                f" {type(value).__module__}.{type(value).__name__}; pass {wanted}"
            ) from None
    return tuple(results)
