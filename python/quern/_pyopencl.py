"""Arrays and queues to and from PyOpenCL, without copies.

Both libraries then put their commands on one queue, which keeps them in order.
"""

from __future__ import annotations

import threading
import weakref
from typing import Any

import numpy as np

from . import _core, _dtypes
from ._devices import Device
from ._records import RecordArray, struct_for, vector_parts
from ._table import table

# By the address of their queue, which each of them keeps alive.
_devices: weakref.WeakValueDictionary[int, Device] = weakref.WeakValueDictionary()
_queues: weakref.WeakKeyDictionary[Device, Any] = weakref.WeakKeyDictionary()
# These stay open, as the devices from Device() do, so that they compile each kernel once.
_adopted: list[Device] = []
_lock = threading.Lock()


def _device_on(queue: Any) -> Device:
    import pyopencl as cl

    with _lock:
        device = _devices.get(queue.int_ptr)
        if device is None:
            if queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
                raise ValueError("an out-of-order queue would not keep the two libraries in order")
            device = _devices[queue.int_ptr] = _core.open_queue(Device, queue.int_ptr)
            _queues[device] = queue
            _adopted.append(device)
        return device


def _queue_of(device: Device) -> Any:
    import pyopencl as cl

    with _lock:
        if device not in _queues:
            queue = _queues[device] = cl.CommandQueue.from_int_ptr(_core.queue_of(device))
            _devices[queue.int_ptr] = device
        return _queues[device]


def _import(a: Any) -> Any:
    import pyopencl as cl

    if a.queue is None:
        raise ValueError("the PyOpenCL array has no queue; give it one with with_queue")
    if not isinstance(a.base_data, cl.MemoryObjectHolder | None):
        raise TypeError("the PyOpenCL array lies in shared virtual memory, and not in a buffer")
    device = _device_on(a.queue)
    dtype, shape, strides = a.dtype, a.shape, a.strides
    struct = None
    if vector := vector_parts(dtype):
        dtype, shape, strides = vector[0], (*shape, vector[1]), (*strides, vector[0].itemsize)
    elif dtype.names:
        struct = struct_for(dtype)
        if struct.dtype != dtype:
            raise TypeError(f"{dtype} is not laid out as on the device; use Struct(...).dtype")
        dtype, shape, strides = np.dtype(np.uint8), (*shape, dtype.itemsize), (*strides, 1)
    if not dtype.isnative or any(place % dtype.itemsize for place in (a.offset, *strides)):
        raise ValueError("the elements must be aligned, and in the host's byte order")
    if a.events:
        cl.enqueue_barrier(a.queue, wait_for=a.events)
    result = _core.import_memory(
        device,
        a.base_data,
        0 if a.base_data is None else a.base_data.int_ptr,
        _dtypes.name_of(dtype),
        tuple(map(int, shape)),
        int(a.offset) // dtype.itemsize,
        tuple(int(stride) // dtype.itemsize for stride in strides),
    )
    return result if struct is None else RecordArray.from_bytes(result, struct)


def _export(a: Any, dtype: Any, shape: tuple[int, ...]) -> Any:
    import pyopencl as cl
    import pyopencl.array

    queue = _queue_of(a.device)
    if a.size == 0:
        return pyopencl.array.Array(queue, shape, dtype)
    memory, offset, strides = _core.export_memory(table.astype(a, dtype) if a._is_weak else a)
    return pyopencl.array.Array(
        queue,
        shape,
        dtype,
        data=cl.Buffer.from_int_ptr(memory),
        offset=offset * a.itemsize,
        strides=tuple(stride * a.itemsize for stride in strides[: len(shape)]),
        events=[cl.enqueue_marker(queue)],
    )


def from_pyopencl(x: Any, /) -> Any:
    """A pyopencl.array.Array as an Array over the same memory, or a CommandQueue as a Device.

    The array is on the device of its queue, and either library sees what the other writes on that
    queue. Vector types get a last axis, and structs give a RecordArray.
    """
    import pyopencl.array

    if isinstance(x, pyopencl.CommandQueue):
        return _device_on(x)
    if isinstance(x, pyopencl.array.Array):
        return _import(x)
    raise TypeError(f"from_pyopencl takes a PyOpenCL array or queue, not {type(x).__name__}")


def to_pyopencl(x: Any, /) -> Any:
    """An Array or a RecordArray as a pyopencl.array.Array over the same memory, or a Device's
    CommandQueue.

    From then on, an operation on the array starts at once and does not fuse with later ones, since
    PyOpenCL may write to the array at any time.
    """
    if isinstance(x, Device):
        return _queue_of(x)
    if isinstance(x, RecordArray):
        return _export(x.bytes, x.dtype, x.shape)
    if isinstance(x, _core.Array):
        return _export(x, x.dtype, x.shape)
    raise TypeError(f"to_pyopencl takes a Quern array or device, not {type(x).__name__}")
