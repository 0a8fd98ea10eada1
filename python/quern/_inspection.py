"""The array API's inspection functions."""

from typing import Any

import numpy as np

from . import _dtypes
from ._devices import Device, DeviceLike, default_device, device_for, devices

MOST_AXES = 16


class Info:
    """What Quern and its devices can do, as the array API standard asks."""

    def capabilities(self) -> dict[str, Any]:
        """The optional behaviour that Quern has, outside jit."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": MOST_AXES,
        }

    def default_device(self) -> Device:
        """Where new arrays go."""
        return default_device()

    def devices(self) -> tuple[Device, ...]:
        """Every device, opened."""
        return tuple(map(Device, devices()))

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, _dtypes.DType]:
        """The widest type of each kind that the device has."""
        kinds = {"real floating": float, "complex floating": complex}
        kinds |= {"integral": int, "indexing": int}
        return {kind: _dtypes.fitted(dtype, device_for(device)) for kind, dtype in kinds.items()}

    def dtypes(self, *, device: DeviceLike = None, kind: Any = None) -> dict[str, _dtypes.DType]:
        """The standard's types that the device has; it does not list float16."""
        return {
            name: np.dtype(name)
            for name in _dtypes.NAMES
            if name != "float16"
            and _dtypes.fitted(name, device_for(device)) == name
            and (kind is None or np.isdtype(np.dtype(name), kind))
        }


def __array_namespace_info__() -> Info:
    """The array API's inspection functions."""
    return Info()
