"""NumPy's structured types as OpenCL's structs and vectors, and arrays of them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from . import _core, _dtypes
from ._conversion import asarray, asnumpy
from ._devices import Device, DeviceLike, device_for
from ._dtypes import DType
from ._per_device import PerDevice
from ._table import table

if TYPE_CHECKING:
    from ._array import Array

_C_NAMES = "uchar char short int long uchar ushort uint ulong half float double float2 double2"
_SCALARS = dict(zip(_dtypes.NAMES, _C_NAMES.split(), strict=True))
_WIDTHS = (2, 3, 4, 8, 16)
# The key in a type's metadata for the name of its struct, by which another struct holds it.
_NAME = "quern_struct"


def vector_dtype(dtype: Any, width: int) -> DType:
    """The structured type of an OpenCL vector, such as float4. It equals PyOpenCL's in cltypes.

    Its fields are s0, s1 and so on, and the first four also go by x, y, z and w.
    """
    component = np.dtype(_dtypes.name_of(dtype))
    if width not in _WIDTHS or component.kind not in "iuf":
        raise ValueError(f"a vector has 2, 3, 4, 8 or 16 real numbers, not {width} of {component}")
    names: list[Any] = [("xyzw"[i], f"s{i}") if i < 4 else f"s{i}" for i in range(width)]
    return np.dtype([(name, component) for name in names + ["padding0"] * (width == 3)])


def vector_parts(dtype: DType) -> tuple[DType, int] | None:
    """The type and number of a vector's components; None for a type that is no vector."""
    names = dtype.names or ()
    width = len(names) - ("padding0" in names)
    if width not in _WIDTHS or names[0] != "s0" or dtype[0].kind not in "iuf":
        return None
    return (dtype[0], width) if dtype == vector_dtype(dtype[0], width) else None


def type_name(dtype: DType) -> str:
    """OpenCL's name for a number or a vector."""
    component, width = vector_parts(dtype) or (dtype, "")
    return f"{_SCALARS[_dtypes.name_of(component)]}{width}"


def is_struct(dtype: DType) -> bool:
    return dtype.names is not None and vector_parts(dtype) is None


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


class Struct(PerDevice):
    """A record type that kernels know as `name`, from anything that numpy.dtype takes.

    Fields are numbers, vector_dtypes, other Structs, or arrays of those. `dtype` has the same
    fields, at the offsets that OpenCL gives them; each device confirms those when it first meets
    the struct.
    """

    dtype: DType

    def __init__(self, name: str, fields: Any) -> None:
        given = np.dtype(fields)
        if not given.names:
            raise TypeError(f"a struct needs a type with fields, not {given}")
        self.name = name
        self._nested: dict[str, Struct] = {}
        self._alignment = 1
        formats, offsets, size = [], [], 0
        for field in given.names:
            element, alignment = self._element(field, given[field].base)
            formats.append(np.dtype((element, given[field].shape)))
            offsets.append(_round_up(size, alignment))
            size = offsets[-1] + formats[-1].itemsize
            self._alignment = max(self._alignment, alignment)
        layout: Any = {"names": given.names, "formats": formats, "offsets": offsets}
        layout["itemsize"] = _round_up(size, self._alignment)
        self.dtype = np.dtype(layout, metadata={_NAME: name})

    def _element(self, field: str, given: DType) -> tuple[DType, int]:
        """The type of a field's elements on the device, and their alignment."""
        if is_struct(given):
            nested = self._nested[field] = struct_for(given, f"{self.name}_{field}")
            return nested.dtype, nested._alignment
        return given if given.names else np.dtype(_dtypes.name_of(given)), given.itemsize

    def _build(self, device: Device) -> tuple[_core.Handle, str]:
        fields = []
        for name, (dtype, offset, *_) in (self.dtype.fields or {}).items():
            nested = self._nested.get(name)
            kind = (None, nested._on(device)[0]) if nested else (type_name(dtype.base), None)
            fields.append((name, offset, dtype.itemsize, *kind))
        return _core.create_struct(device, self.name, self.dtype.itemsize, tuple(fields))

    def declaration(self, device: DeviceLike = None) -> str:
        """Its typedef in OpenCL C, after those of the structs inside it."""
        return self._on(device_for(device))[1]

    def __repr__(self) -> str:
        return f"Struct({self.name!r}, {self.dtype})"


def struct_for(dtype: DType, name: str = "record") -> Struct:
    """The struct whose type this is, or else a new one of that name."""
    return Struct(dtype.metadata.get(_NAME, name) if dtype.metadata else name, dtype)


def in_layout(values: Any, struct: Struct) -> np.ndarray[Any, Any]:
    """The records in row order, laid out as on the device, with zeros between their fields."""
    given = np.asarray(values, None if hasattr(values, "dtype") else struct.dtype)
    if given.dtype.names != struct.dtype.names:
        raise TypeError(f"'{struct.name}' has the fields {struct.dtype.names}, not {given.dtype}")
    host = np.zeros(given.shape, struct.dtype)
    host[...] = given
    return host


class RecordArray:
    """An array of structs on a device, for kernels of your own.

    `values` is a NumPy array with fields, or with a `struct` also a list of tuples. A field's name
    reads it as an Array, or assigns to it; any other index chooses records, as for an Array.
    `bytes` is the memory, as an Array of uint8 with one more axis.
    """

    bytes: Array
    struct: Struct

    def __init__(
        self, values: Any, struct: Struct | None = None, *, device: DeviceLike = None
    ) -> None:
        self.struct = struct or struct_for(np.asarray(values).dtype)
        host = in_layout(values, self.struct)
        self.bytes = asarray(host[..., None].view(np.uint8), device=device)

    @classmethod
    def from_bytes(cls, data: Array, struct: Struct) -> Self:
        """The records over an array of uint8 whose last axis holds one, without a copy."""
        if not isinstance(data, _core.Array) or data.dtype != np.uint8:
            raise TypeError("records lie in a Quern array of uint8")
        if data.shape[-1:] != (struct.dtype.itemsize,):
            raise ValueError(f"shape {data.shape} does not end in {struct.dtype.itemsize} bytes")
        self = cls.__new__(cls)
        self.bytes, self.struct = data, struct
        return self

    @classmethod
    def zeros(cls, shape: Any, struct: Struct, *, device: DeviceLike = None) -> Self:
        """Records whose fields are all zero."""
        shape = (*np.broadcast_shapes(shape), struct.dtype.itemsize)
        return cls.from_bytes(table.zeros(shape, "uint8", device=device_for(device)), struct)

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of the axes."""
        return self.bytes.shape[:-1]

    @property
    def size(self) -> int:
        """The number of records."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> DType:
        """The struct's type."""
        return self.struct.dtype

    @property
    def device(self) -> Device:
        """The device that holds it."""
        return self.bytes.device

    def get(self) -> np.ndarray[Any, Any]:
        """A NumPy array with the records, for which this waits."""
        return asnumpy(self.bytes).view(self.dtype)[..., 0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("the values must be copied from the device, and copy is False")
        return np.asarray(self.get(), dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<RecordArray of shape {self.shape} and struct {self.struct.name}>"

    def _field(self, name: str) -> tuple[Array, DType, Struct | None]:
        """A view of a field's bytes, whose last axis runs through one element; and its type."""
        fields: Any = self.dtype.fields
        dtype, offset, *_ = fields[name]
        data = self.bytes[..., offset : offset + dtype.itemsize]
        data = table.reshape(data, (*self.shape, *dtype.shape, dtype.base.itemsize))
        if vector := vector_parts(dtype.base):
            component, width = vector
            shape = (*data.shape[:-1], width, component.itemsize)
            return table.reshape(data[..., : width * component.itemsize], shape), component, None
        return data, dtype.base, self.struct._nested.get(name)

    def _part(self, key: Any) -> tuple[Any, ...]:
        return *(key if isinstance(key, tuple) else (key,)), slice(None)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self.from_bytes(self.bytes[self._part(key)], self.struct)
        data, dtype, nested = self._field(key)
        return self.from_bytes(data, nested) if nested else table.view(data, dtype)[..., 0]

    def __setitem__(self, key: Any, value: Any) -> None:
        if not isinstance(key, str):
            self.bytes[self._part(key)] = self._bytes_of(value, self.struct)
            return
        data, dtype, nested = self._field(key)
        if nested:
            data[...] = self._bytes_of(value, nested)
        else:
            numbers = asarray(value, dtype, device=self.device)
            data[...] = table.view(numbers[..., None], "uint8")

    def _bytes_of(self, value: Any, struct: Struct) -> Array:
        if isinstance(value, RecordArray) and value.dtype == struct.dtype:
            return value.bytes
        return RecordArray(value, struct, device=self.device).bytes
