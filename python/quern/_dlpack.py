"""DLPack: arrays to and from other libraries."""

from __future__ import annotations

import enum
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._conversion import asarray, asnumpy
from ._devices import DeviceLike
from ._table import table

if TYPE_CHECKING:
    from ._array import Array


class DeviceType(enum.IntEnum):
    """Those of DLPack's kinds of device that Quern meets."""

    CPU = 1
    OPENCL = 4


def dlpack_device(a: Array, /) -> tuple[DeviceType, int]:
    """DLPack's code for OpenCL, and the device's index in devices()."""
    return DeviceType.OPENCL, a.device.info.index


def to_dlpack(
    a: Array,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A DLPack capsule with the array's cl_mem, or with a copy on the CPU if `dl_device` is that.

    It waits until the values are there. A view that cannot be written is copied.
    """
    if stream is not None:
        raise ValueError("DLPack has no streams on OpenCL devices, so stream must be None")
    if a._is_sparse:
        raise BufferError("DLPack holds no sparse matrix; use todense")
    is_versioned = max_version is not None and max_version[0] >= 1
    if dl_device is None or tuple(dl_device) == dlpack_device(a):
        capsule = _capsule(a, is_versioned, copy)
        a.device.finish()
        return capsule
    if tuple(dl_device) != (DeviceType.CPU, 0):
        raise BufferError(f"an array goes to its own device or to the CPU, not to {dl_device}")
    if copy is False:
        raise BufferError("the values must be copied to the CPU, and copy is False")
    if not is_versioned:
        return asnumpy(a).__dlpack__()
    return asnumpy(a).__dlpack__(max_version=max_version, copy=copy)


def _capsule(a: Array, is_versioned: bool, copy: bool | None) -> Any:
    index = a.device.info.index
    if not copy and not a._is_weak:
        try:
            return _core.to_capsule(a, index, is_versioned, False)
        except ValueError as error:
            if copy is False:
                raise BufferError(f"the array needs a copy, and copy is False: {error}") from None
    return _core.to_capsule(table.astype(a, a.dtype), index, is_versioned, True)


def _own_array(x: Any) -> Array | None:
    """The array behind x, if it is one of Quern's or an object that passes on its capsules."""
    if isinstance(x, _core.Array):
        return table.reshape(x, x.shape)
    if x.__dlpack_device__()[0] != DeviceType.OPENCL:
        return None
    return _core.from_capsule(x.__dlpack__())


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An array with the values of any object that has __dlpack__.

    One of Quern's own arrays gives a view, unless it must move or `copy` is true. Any other is
    copied by way of the CPU, which copy=False refuses.
    """
    own = _own_array(x)
    if own is not None:
        return asarray(own, device=device, copy=copy)
    if x.__dlpack_device__()[0] == DeviceType.CPU:
        return asarray(np.from_dlpack(x), device=device, copy=copy)
    return asarray(np.from_dlpack(x, device="cpu"), device=device, copy=copy)
