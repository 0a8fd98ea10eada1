"""Everything that OpenCL tells about a device and its platform, under OpenCL's own names."""

from typing import Any

from . import _core
from ._devices import DeviceInfo, DeviceLike, device_for
from ._errors import DeviceError


def _properties(device: DeviceLike, of_platform: bool) -> dict[str, Any]:
    info = device if isinstance(device, DeviceInfo) else device_for(device).info
    pairs = _core.properties(info.index, of_platform)
    if pairs is None:
        raise DeviceError(f"{info.name} is not among the devices that the platforms list")
    return dict(pairs)


def device_properties(device: DeviceLike = None) -> dict[str, Any]:
    """A device's properties by name, such as "CL_DEVICE_LOCAL_MEM_SIZE".

    Flags and extensions are lists of words, and a query that the driver fails gives None.
    """
    return _properties(device, False)


def platform_properties(device: DeviceLike = None) -> dict[str, Any]:
    """The same for the platform that the device belongs to."""
    return _properties(device, True)
