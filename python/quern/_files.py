"""Arrays in files: NumPy's formats, tables, Matrix Market and pictures."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

import numpy as np

from . import _core, _dtypes
from ._conversion import asarray, asnumpy
from ._devices import Device, DeviceLike, device_for
from ._errors import UnsupportedError

if TYPE_CHECKING:
    from ._array import Array

Path = str | bytes | os.PathLike[Any]

# The values of qn_load_flags.
_NARROW, _NO_FOOTER, _UPRIGHT = 1, 8, 16
_HEADER = {None: 0, True: 2, False: 4}
# The library's messages name the command's flags. These are the keywords that stand for them.
_KEYWORDS = {
    **{name: name for name in "bits comment decimal delimiter encoding format missing".split()},
    **{f"skip-{name}": f"skip_{name}" for name in ("footer", "lines", "units")},
    "header": "header=True",
    "no-header": "header=False",
    "no-footer": "footer=False",
    "upright": "upright=True",
    "table-dtype": "dtype",
    "output-format": "format",
    "range": "levels",
}


class FileWarning(UserWarning):
    """Something about a file is no error, but should be known: lines that were passed over, a
    guessed encoding, or values that were clipped."""


class LoadOptions(TypedDict, total=False):
    """The keywords of load, which describes them."""

    format: str | None
    upright: bool
    dtype: Any
    header: bool | None
    footer: bool
    delimiter: str | None
    decimal: str | None
    comment: str | None
    missing: str | None
    encoding: str | None
    skip_lines: int
    skip_footer: int
    skip_units: int


def _reworded(message: str) -> str:
    return re.sub(r"(?<= )--([a-z-]+)", lambda flag: _KEYWORDS.get(flag[1], flag[0]), message)


def _call(function: Callable[..., Any], *args: Any, stacklevel: int) -> Any:
    notices: list[str] = []
    try:
        result = function(notices, *args)
    except (ValueError, TypeError, UnsupportedError) as error:
        if len(error.args) == 1:
            error.args = (_reworded(str(error)),)
        raise
    for notice in notices:
        warnings.warn(_reworded(notice), FileWarning, stacklevel=stacklevel + 1)
    return result


def _settings(part: str | None, device: Device, options: LoadOptions) -> tuple[Any, ...]:
    if unknown := options.keys() - LoadOptions.__optional_keys__:
        raise TypeError(f"there is no option {unknown.pop()!r} for reading a file")
    get = options.get
    flags = _NARROW | _UPRIGHT * bool(get("upright")) | _NO_FOOTER * (not get("footer", True))
    return (
        flags | _HEADER[None if get("header") is None else bool(get("header"))],
        part,
        *map(get, ("format", "delimiter", "decimal", "comment", "missing", "encoding")),
        "" if get("dtype") is None else _dtypes.resolved(get("dtype"), device).name,
        *(get(name, 0) for name in ("skip_lines", "skip_footer", "skip_units")),
    )


def read(file: Path, part: str | None, device: Device, options: LoadOptions) -> Array:
    """The one array that a file, or a part of it, holds."""
    settings = _settings(part, device, options)
    return _call(_core.load, device, os.fsencode(file), settings, stacklevel=3)


def file_parts(file: Path, **options: Unpack[LoadOptions]) -> list[str]:
    """The names of an archive's members, of a table's columns or of a TIFF's pages."""
    device = device_for(None)
    settings = _settings(None, device, options)
    return _call(_core.file_parts, device, os.fsencode(file), settings, stacklevel=2)


class Archive(Mapping[str, "Array"]):
    """The members of a .npz file, by the names in `files`. Each is read when it is asked for."""

    def __init__(self, file: Path, device: Device) -> None:
        self._path, self._device = os.path.abspath(file), device
        with device:
            self.files = file_parts(file, format="npz")

    def __getitem__(self, name: str) -> Array:
        if name not in self.files:
            raise KeyError(f"{name!r} is not in the archive, which has {self.files}")
        return read(self._path, name, self._device, {"format": "npz"})

    def __contains__(self, name: object) -> bool:
        return name in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def close(self) -> None:
        """NumPy's programs call this. No file stays open here, so it has nothing to do."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Archive {os.fsdecode(self._path)} with {', '.join(self.files)}>"


def load(
    file: Path,
    *,
    part: str | None = None,
    device: DeviceLike = None,
    allow_pickle: bool = False,
    **options: Unpack[LoadOptions],
) -> Any:
    """The array in a .npy file, a table, a Matrix Market file or a picture. As in NumPy, a .npz
    file gives a mapping of its members. Pickled objects are refused, whatever `allow_pickle` is.

    The extension picks the format, unless `format` names one, such as "csv". `part` chooses a
    member, columns or a page. `upright` turns a picture as its EXIF orientation says.

    A table is float64 unless `dtype` names another type. Its form is worked out from the file, and
    where that could be read in two ways, the error names the cure: `delimiter`, `decimal`,
    `comment`, `missing`, `encoding`, `header`, `footer=False`, `skip_lines`, `skip_footer` or
    `skip_units`.
    """
    extension = options.get("format") or os.path.splitext(os.fsdecode(file))[1]
    if part is None and extension.lower().lstrip(".") == "npz":
        return Archive(file, device_for(device))
    return read(file, part, device_for(device), options)


def with_suffix(file: Path, suffix: str) -> str:
    name = os.fsdecode(file)
    return name if name.endswith(suffix) else name + suffix


def save(
    file: Path,
    arr: Any,
    allow_pickle: bool = False,
    *,
    format: str | None = None,
    compressed: bool = False,
    delimiter: str | None = None,
    decimal: str | None = None,
    levels: tuple[float, float] = (0, 0),
    bits: int = 0,
    quality: int = 90,
) -> None:
    """Writes an array to a file, whole or not at all. A dictionary of arrays becomes the members of
    an archive or the columns of a table. Nothing is pickled, whatever `allow_pickle` is.

    The extension picks the format, unless `format` names one. A name without any gets .npy. Tables
    take a `delimiter` and a `decimal` mark. Pictures take the `levels` of black and white, which
    are 0 and 1 for floats by default, the `bits` of a sample, and a JPEG's `quality`.
    """
    if format is None and not os.path.splitext(file)[1]:
        file = with_suffix(file, ".npy")
    members = dict(arr) if isinstance(arr, Mapping) else None
    if members == {}:
        raise ValueError("there is no array to save")
    device = device_for(None, arr if members is None else members)
    arrays = tuple(
        asarray(a, device=device) for a in ([arr] if members is None else members.values())
    )
    names = tuple(map(str.encode, members or ()))
    low, high = levels
    settings = bool(compressed), format, delimiter, decimal, low, high, bits, quality
    content = arrays[0] if members is None else arrays
    _call(_core.save, device, os.fsencode(file), content, names, settings, stacklevel=2)


def _members(args: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    numbered = {f"arr_{i}": a for i, a in enumerate(args)}
    if clashes := numbered.keys() & named.keys():
        raise ValueError(f"{clashes.pop()} is the name of an array that is given without a name")
    return named | numbered


def savez(file: Path, *args: Any, allow_pickle: bool = False, **arrays: Any) -> None:
    """Writes arrays to a .npz file, under their keywords or as arr_0, arr_1 and so on."""
    save(with_suffix(file, ".npz"), _members(args, arrays))


def savez_compressed(file: Path, *args: Any, allow_pickle: bool = False, **arrays: Any) -> None:
    """Like savez, with deflated members."""
    save(with_suffix(file, ".npz"), _members(args, arrays), compressed=True)


def loadtxt(fname: Any, *args: Any, device: DeviceLike = None, **keywords: Any) -> Array:
    """Uploads what numpy.loadtxt reads with these arguments. `load` finds a table's form itself."""
    return asarray(np.loadtxt(fname, *args, **keywords), device=device)


def savetxt(fname: Any, X: Any, *args: Any, **keywords: Any) -> None:
    """Downloads the array, and has numpy.savetxt write it with these arguments."""
    np.savetxt(fname, asnumpy(X if isinstance(X, np.ndarray) else asarray(X)), *args, **keywords)
