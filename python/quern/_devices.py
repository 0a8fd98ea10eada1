"""Listing and choosing devices, waiting for them, and their counters."""

from __future__ import annotations

import contextvars
import enum
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from . import _core


class Feature(enum.IntFlag):
    """What a device has."""

    FLOAT64 = 1
    INT64 = 2
    HALF_ARITHMETIC = 4
    IMAGES = 8
    HOST_MEMORY = 16
    INF_NAN = 32


@dataclass(frozen=True)
class DeviceInfo:
    """The facts about a device that most programs need."""

    index: int
    kind: str
    features: Feature
    compute_units: int
    clock_mhz: int
    memory_bytes: int
    max_buffer_bytes: int
    local_memory_bytes: int
    max_group_size: int
    name: str
    vendor: str
    platform: str
    version: str
    driver_version: str


def _info(facts: tuple[Any, ...]) -> DeviceInfo:
    index, kind, features, *others = facts
    kinds = ("other", "cpu", "gpu", "accelerator")
    return DeviceInfo(index, kinds[kind], Feature(features), *others)


class Stats(NamedTuple):
    """A device's counters. They are those of qn_stats in quern/context.h."""

    launches: int
    compiles: int
    disk_hits: int
    live_handles: int
    live_bytes: int
    pooled_bytes: int
    peak_bytes: int
    allocations: int
    pool_hits: int
    uploaded_bytes: int
    downloaded_bytes: int
    copies: int
    copied_bytes: int
    schedules: int
    traces: int


_shared: dict[int | str | None, Device] = {}
_opening = threading.Lock()
_entered: contextvars.ContextVar[tuple[Device, ...]] = contextvars.ContextVar("devices", default=())


class Device(_core.Device):
    """An OpenCL device, with the queue and the memory pool of the arrays that live on it.

    `selector` is an index into devices(), "gpu", "cpu", "accelerator" or part of a name. Without
    one it is $QUERN_DEVICE, or else the most capable device. The same device gives the same object.
    Inside `with device:`, new arrays go to it.
    """

    def __new__(cls, selector: DeviceLike = None) -> Device:  # noqa: PYI034
        if isinstance(selector, Device):
            return selector
        text = _selector_text(selector)
        with _opening:
            if text not in _shared:
                index = _core.find_device(text)
                if index not in _shared:
                    _shared[index] = cls._open(text, 0, 0, 0, 0)
                _shared[text] = _shared[index]
            return _shared[text]

    @classmethod
    def open(
        cls,
        selector: DeviceInfo | int | str | None = None,
        *,
        contract: bool = False,
        repeatable: bool = False,
        portable: bool = False,
        coarse_products: bool = False,
        float64: bool = True,
        int64: bool = True,
        memory_limit: int = 0,
        pool_limit: int = 0,
    ) -> Self:
        """The device once more, with options, a queue and a pool of its own.

        The options are those of qn_context_options in quern/context.h. With `float64` or `int64`
        false, it works as if the device lacked that type.
        """
        flags = 4 * contract | 8 * repeatable | 16 * portable | 128 * coarse_products
        without = Feature.FLOAT64 * (not float64) | Feature.INT64 * (not int64)
        return cls._open(_selector_text(selector), flags, without, memory_limit, pool_limit)

    @property
    def info(self) -> DeviceInfo:
        """The device's name, limits and features."""
        if "_info" not in self.__dict__:
            self._info = _info(self._facts())
        return self._info

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    def __repr__(self) -> str:
        own = "" if self in _shared.values() else f", opened apart at {id(self):#x}"
        return f"Device({self.info.index}: {self.info.name}{own})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine has other devices, so the default one stays the default."""
        return Device, (None if self is _shared.get(None) else self.info.index,)

    def __deepcopy__(self, memo: object) -> Self:
        return self


DeviceLike = Device | DeviceInfo | int | str | None


def _selector_text(selector: DeviceInfo | int | str | None) -> str | None:
    if isinstance(selector, DeviceInfo):
        return str(selector.index)
    if not isinstance(selector, int | str | None):
        raise ValueError(f"a device is a Device, an index or a name, not {selector!r}")
    return None if selector is None else str(selector)


def devices() -> tuple[DeviceInfo, ...]:
    """The devices of all OpenCL platforms. It opens none of them."""
    return tuple(map(_info, _core.list_devices()))


def default_device() -> Device:
    """Where new arrays go: the device of the innermost `with`, or else Device()."""
    entered = _entered.get()
    return entered[-1] if entered else _shared.get(None) or Device()


def device_for(device: DeviceLike, *values: object) -> Device:
    """The device that is named, or else that of the first array among the values."""
    if device is not None:
        return Device(device)
    return _core.device_in(values) or default_device()


def finish(device: DeviceLike = None) -> None:
    """Waits for all work that has been started on the device. It starts none: see eval."""
    device_for(device).finish()


def stats(device: DeviceLike = None) -> Stats:
    """The device's counters of launches, compiles, memory and transfers."""
    return Stats(*memoryview(device_for(device)._counters(False)).cast("Q"))


def reset_stats(device: DeviceLike = None) -> None:
    """Sets the counts of events to zero, and the peak to the bytes now in use."""
    device_for(device)._counters(True)
