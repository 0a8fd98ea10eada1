"""Images and samplers, for kernels of your own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from . import _core, _dtypes
from ._conversion import asarray
from ._devices import Device, DeviceLike, device_for
from ._errors import chosen
from ._per_device import PerDevice

if TYPE_CHECKING:
    from ._array import Array

# The values of qn_pixel_type and qn_sampler_flags.
_TYPES = {
    name: value
    for value, name in enumerate(
        [None, "unorm8", "unorm16", "snorm8", "snorm16", "float16", "float32"]
        + ["uint8", "uint16", "uint32", "int8", "int16", "int32"]
    )
}
_FILTER_MODES = {"nearest": 0, "linear": 1}
_NORMALIZED = 2
_ADDRESSING_MODES = {"clamp_to_edge": 0, "clamp": 4, "repeat": 8, "mirrored_repeat": 16}


class Image:
    """An image2d_t or image3d_t, from an array of shape ([depth,] height, width[, channels]).

    `type` says how a channel is stored: "unorm8", "unorm16", "snorm8" or "snorm16", which kernels
    see as floats, or a type of 32 bits or less such as "float32". The default is normalised for
    bool, uint8 and uint16. `multiple` pads the width and height, and `rank=3` takes three axes as a
    volume. `size` counts x first, and `global_size` includes the padding.
    """

    size: tuple[int, ...]
    global_size: tuple[int, ...]
    channels: int
    type: str

    def __init__(
        self,
        values: Any,
        *,
        type: str | None = None,
        channels: int = 0,
        multiple: int = 0,
        rank: int = 0,
        device: DeviceLike = None,
    ) -> None:
        a = asarray(values, device=device)
        self._create(a.device, a, chosen(_TYPES, type, "type"), channels, multiple, rank)

    def _create(self, device: Device, source: object, *options: int) -> Self:
        made = _core.create_image(device, source, *options)
        self._handle, self.size, self.global_size, self.channels, self.type = made
        return self

    @classmethod
    def empty(
        cls,
        size: Sequence[int],
        *,
        type: str = "float32",
        channels: int = 4,
        multiple: int = 0,
        device: DeviceLike = None,
    ) -> Self:
        """An image of (width, height) or (width, height, depth), with unspecified contents."""
        options = chosen(_TYPES, type, "type"), channels, multiple
        return cls.__new__(cls)._create(device_for(device), tuple(size), *options)

    def empty_like(self) -> Image:
        """A new image with the same size, format and padding."""
        return Image.__new__(Image)._create(self.device, self._handle)

    @staticmethod
    def formats(rank: int = 2, device: DeviceLike = None) -> list[tuple[int, str]]:
        """The pairs of channels and type that the device has; none if it has no images."""
        return _core.image_formats(device_for(device), rank)

    @property
    def device(self) -> Device:
        """The device that holds it."""
        return self._handle.device

    def to_array(self, dtype: Any = None) -> Array:
        """The pixels, by default in the type in which they are stored."""
        return _core.read_image(self._handle, "" if dtype is None else _dtypes.name_of(dtype))

    def assign(self, values: Any) -> None:
        """Sets all pixels from an array."""
        _core.assign_image(self._handle, asarray(values, device=self.device))

    def __repr__(self) -> str:
        return f"<Image of size {self.size} with {self.channels} channels of {self.type}>"


class Sampler(PerDevice):
    """A sampler_t: how a kernel reads an image.

    `addressing_mode` is "clamp_to_edge", "clamp" for zeros outside, or with normalised coordinates
    "repeat" or "mirrored_repeat". `filter_mode` is "nearest" or "linear".
    """

    def __init__(
        self,
        normalized_coords: bool = False,
        addressing_mode: str = "clamp_to_edge",
        filter_mode: str = "nearest",
    ) -> None:
        self._flags = _NORMALIZED * bool(normalized_coords)
        self._flags |= chosen(_ADDRESSING_MODES, addressing_mode, "addressing_mode")
        self._flags |= chosen(_FILTER_MODES, filter_mode, "filter_mode")

    def _build(self, device: Device) -> _core.Handle:
        return _core.create_sampler(device, self._flags)
