"""Programs in OpenCL C, and their kernels."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypedDict, Unpack

from . import _arguments, _core
from ._arguments import Parameter
from ._devices import Device, DeviceLike, default_device, device_for
from ._per_device import PerDevice
from ._records import Struct

Path = str | bytes | os.PathLike[Any]
Sizes = int | Sequence[int]


class BuildOptions(TypedDict, total=False):
    """The keywords that programs, kernels and templates share. Program describes them."""

    options: str | Iterable[str]
    defines: Mapping[str, object]
    include_dirs: Iterable[Path]
    structs: Iterable[Struct]


def _define(name: str, value: object) -> bytes:
    text = int(value) if isinstance(value, bool) else value
    return (name if value is None else f"{name}={text}").encode()


class Build:
    """How a program is to be built."""

    def __init__(
        self,
        name: str | None,
        *,
        options: str | Iterable[str] = "",
        defines: Mapping[str, object] | None = None,
        include_dirs: Iterable[Path] = (),
        structs: Iterable[Struct] = (),
    ) -> None:
        if isinstance(include_dirs, str | bytes):
            raise TypeError("include_dirs is a list of folders")
        self.texts = (
            name,
            options if isinstance(options, str) else " ".join(options),
            tuple(_define(*item) for item in (defines or {}).items()),
            tuple(map(os.fsencode, include_dirs)),
        )
        self.structs = list(structs)
        if not all(isinstance(struct, Struct) for struct in self.structs):
            raise TypeError("structs is a list of quern.Struct")

    def on(self, device: Device) -> tuple[Any, ...]:
        """The options as the extension module takes them."""
        return *self.texts, tuple(struct._on(device)[0] for struct in self.structs)


class Program(PerDevice):
    """A program in OpenCL C. Its kernels are its attributes, as in `program.scale`.

    It is built at once for `device`, and for any other when a kernel first gets arrays from there.
    BuildError holds the compiler's log, which calls the source `name`. The keywords are `options`
    for the compiler, a dictionary of `defines`, `include_dirs`, and `structs` to declare first.
    """

    kernel_names: list[str]
    log: str
    source: str

    def __init__(
        self,
        source: str,
        *,
        name: str | None = None,
        device: DeviceLike = None,
        **build: Unpack[BuildOptions],
    ) -> None:
        self._begin(str.encode(source), False, Build(name, **build), device)

    @classmethod
    def from_file(
        cls, path: Path, *, device: DeviceLike = None, **build: Unpack[BuildOptions]
    ) -> Self:
        """The program in a file, whose includes are looked for beside it first."""
        self = cls.__new__(cls)
        self._begin(os.fsencode(os.path.abspath(path)), True, Build(None, **build), device)
        return self

    def _begin(self, text: bytes, is_path: bool, build: Build, device: DeviceLike) -> None:
        self._text, self._is_path, self._options = text, is_path, build
        self.device = device_for(device)
        _, self.kernel_names, self.log, self.source = self._on(self.device)

    def _build(self, device: Device) -> tuple[Any, ...]:
        return _core.build_program(device, self._text, self._is_path, self._options.on(device))

    def kernel(self, name: str | None = None, *, parameters: str | None = None) -> Kernel:
        """The kernel of that name, or the only one.

        Give its `parameters`, such as "global float *v, int n", only if a call asks for them.
        """
        kernel = Kernel.__new__(Kernel)
        kernel._begin(self, name, parameters)
        return kernel

    def __getattr__(self, name: str) -> Kernel:
        names = vars(self).get("kernel_names", ())
        if name not in names:
            raise AttributeError(f"the program has no kernel {name!r}, only {', '.join(names)}")
        kernel = vars(self)[name] = self.kernel(name)
        return kernel


class KernelInfo(NamedTuple):
    """A kernel on one device. The fields are those of qn_kernel_info in quern/kernel.h."""

    name: str
    parameters: tuple[Parameter, ...]
    log: str
    max_group_size: int
    preferred_group_multiple: int
    required_group: tuple[int, int, int]
    local_memory_bytes: int


class KernelBase(PerDevice):
    """What kernels and the elementwise and reduction templates share."""

    def _create(self, device: Device) -> _core.Handle:
        raise NotImplementedError

    def _home(self) -> Device:
        return default_device()

    def _build(self, device: Device) -> tuple[_core.Handle, KernelInfo]:
        handle = self._create(device)
        name, rows, *others = _core.describe_kernel(handle)
        kinds = list(_arguments.CONVERTERS)
        parameters = tuple(Parameter._make((*row[:2], kinds[row[2]], *row[3:])) for row in rows)
        return handle, KernelInfo(name, parameters, *others)

    def info(self, device: DeviceLike = None) -> KernelInfo:
        """Its name, parameters, warnings and limits on a device."""
        return self._on(self._home() if device is None else Device(device))[1]

    def _bind(self, args: tuple[Any, ...]) -> tuple[_core.Handle, tuple[Any, ...]]:
        device = _arguments.device_among(args) or self._home()
        handle, info = self._on(device)
        return handle, _arguments.converted(args, info.name, info.parameters, device)


def _sizes(sizes: Sizes | None) -> tuple[int, ...]:
    return () if sizes is None else tuple(sizes) if isinstance(sizes, Sequence) else (sizes,)


class Kernel(KernelBase):
    """A kernel of a Program, or one straight from source, with Program's keywords."""

    def __init__(
        self,
        source: str,
        name: str | None = None,
        *,
        device: DeviceLike = None,
        **build: Unpack[BuildOptions],
    ) -> None:
        self._begin(Program(source, device=device, **build), name, None)

    def _begin(self, program: Program, name: str | None, parameters: str | None) -> None:
        self.program, self._name, self._parameters = program, name, parameters
        self._on(program.device)

    def _home(self) -> Device:
        return self.program.device

    def _create(self, device: Device) -> _core.Handle:
        return _core.program_kernel(self.program._on(device)[0], self._name, self._parameters)

    def __call__(
        self,
        global_size: Sizes,
        local_size: Sizes | None,
        *args: Any,
        global_offset: Sizes | None = None,
        round_up: bool = False,
    ) -> None:
        """Checks the arguments against the kernel's parameters, and queues it on their device.

        Sizes count x first, and a `local_size` of None is chosen. With `round_up`, work-items are
        added to fill the last groups, and the kernel must skip them. A pointer without `const`
        counts as a write: results built earlier still see the old contents.
        """
        items, group, offset = _sizes(global_size), _sizes(local_size), _sizes(global_offset)
        if {len(group), len(offset)} - {0, len(items)}:
            raise ValueError(
                f"local_size and global_offset need {len(items)} sizes, as {items} has"
            )
        _core.launch(*self._bind(args), len(items), bool(round_up), items, group, offset)

    def __repr__(self) -> str:
        info = self.info()
        return f"<Kernel {info.name}({', '.join(p.declaration for p in info.parameters)})>"
