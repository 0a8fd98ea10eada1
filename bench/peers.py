"""Quern and the libraries that it is measured against, behind one interface."""

from __future__ import annotations

import ctypes as c
import importlib
import os
import sys
from pathlib import Path
from typing import Any, Callable

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "python"))
binding: Any = importlib.import_module("binding")


class Peer:
    """NumPy, and the base of the others. `xp` is the library's NumPy-like namespace."""

    name = "NumPy"
    xp: Any = np

    def upload(self, values: Any) -> Any:
        return values

    def download(self, result: Any) -> Any:
        return np.asarray(result)

    def finish(self, result: Any) -> None:
        """Waits until the result is computed."""

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def reset(self) -> None:
        """Frees the last run's results. It is timed, as Python's own freeing is for the others."""

    def release(self) -> None:
        """Gives pooled memory back, after a workload."""


class Quern(Peer):
    """`context` is the tests' binding, and `native` the library built from native/*.c."""

    name = "Quern"

    def __init__(self) -> None:
        self.binding = binding
        self.context = binding.Context()
        self.native = c.CDLL(str(binding.BUILD / "lib" / "libquern_bench.so"))
        info = self.context.device()
        self.device = info.name.decode(errors="replace")
        self.kind = "cpu" if info.kind == 1 else "gpu"
        self.reset_scope = binding.declare("qn_scope_reset", None, binding.Array)
        self.inputs = binding.lib.qn_scope_begin(self.context.pointer)
        self.results: Any = None

    def function(self, name: str, result: Any, *parameters: Any) -> Any:
        function = getattr(self.native, name)
        function.restype, function.argtypes = result, parameters
        return function

    def formula(
        self, text: str, arrays: dict[str, Any], to_host: bool = False
    ) -> Callable[[], Any]:
        """A function that computes the formula and waits for it."""
        run = self.function(
            "bench_formula",
            binding.Array,
            c.c_void_p,
            c.c_char_p,
            c.c_void_p,
            c.c_void_p,
            c.c_size_t,
            c.c_void_p,
        )
        names = (c.c_char_p * len(arrays))(*(name.encode() for name in arrays))
        args = (binding.Arg * len(arrays))(*map(self.context.argument, arrays.values()))
        arguments = (
            self.context.pointer,
            text.encode(),
            names,
            args,
            len(arrays),
            c.pointer(c.c_double()) if to_host else None,
        )
        return lambda: run(*arguments)

    def repeated(self, routine: Any, count: int, inputs: list[Any]) -> Callable[[], Any]:
        """A function that repeats one of the tests' routines, waits, and gives its last output."""
        run = self.function(
            "bench_repeat", binding.Array, binding.Array, c.c_int64, *[c.c_void_p] * 2, c.c_size_t
        )
        given = (binding.Array * len(inputs))(*inputs)
        outputs = (binding.Array * routine.output_count)()
        return lambda: run(routine.handle, count, given, outputs, len(outputs))

    def upload(self, values: Any) -> Any:
        return self.context.upload(values)

    def download(self, result: Any) -> Any:
        self.context.check()
        return (
            self.context.download(result)
            if isinstance(result, binding.Array)
            else np.asarray(result)
        )

    def reset(self) -> None:
        if self.results is None:
            self.results = binding.lib.qn_scope_begin(self.context.pointer)
        self.reset_scope(self.results)

    def release(self) -> None:
        self.reset_scope(self.inputs)
        self.results = None
        binding.declare("qn_pool_trim", None, c.c_void_p, c.c_uint64)(self.context.pointer, 0)


class Package(Peer):
    """Quern's Python package, from the same build."""

    name = "Python"

    def __init__(self) -> None:
        sys.path.insert(0, str(binding.BUILD / "python"))
        self.xp = importlib.import_module("quern")

    def upload(self, values: Any) -> Any:
        return self.xp.asarray(values)

    def finish(self, result: Any) -> None:
        self.xp.eval(result)
        self.xp.finish()

    def release(self) -> None:
        self.xp.default_device().trim_pool()


class PyOpenCL(Peer):
    name = "PyOpenCL"

    def __init__(self, device: str) -> None:
        self.cl: Any = importlib.import_module("pyopencl")
        self.xp = importlib.import_module("pyopencl.array")
        self.math: Any = importlib.import_module("pyopencl.clmath")
        tools = importlib.import_module("pyopencl.tools")
        found = [
            d for p in self.cl.get_platforms() for d in p.get_devices() if d.name.strip() == device
        ]
        self.queue = self.cl.CommandQueue(self.cl.Context(found[:1]))
        self.pool = tools.MemoryPool(tools.ImmediateAllocator(self.queue))

    def upload(self, values: Any) -> Any:
        return self.xp.to_device(self.queue, values, allocator=self.pool)

    def download(self, result: Any) -> Any:
        return result.get() if hasattr(result, "get") else np.asarray(result)

    def finish(self, result: Any) -> None:
        self.queue.finish()

    def release(self) -> None:
        self.pool.free_held()


class CuPy(Peer):
    name = "CuPy"

    def __init__(self) -> None:
        self.xp = importlib.import_module("cupy")

    def upload(self, values: Any) -> Any:
        return self.xp.asarray(values)

    def download(self, result: Any) -> Any:
        return self.xp.asnumpy(result)

    def finish(self, result: Any) -> None:
        self.xp.cuda.runtime.deviceSynchronize()

    def release(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()


class PyTorch(Peer):
    name = "PyTorch"

    def __init__(self) -> None:
        self.xp = importlib.import_module("torch")
        self.xp.cuda.init()

    def upload(self, values: Any) -> Any:
        return self.xp.from_numpy(values).cuda()

    def download(self, result: Any) -> Any:
        return result.cpu().numpy() if hasattr(result, "cpu") else np.asarray(result)

    def finish(self, result: Any) -> None:
        self.xp.cuda.synchronize()

    def release(self) -> None:
        self.xp.cuda.empty_cache()


class CompiledPyTorch(PyTorch):
    name = "compiled"

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.xp.compiler.reset()
        compiled: Callable[..., Any] = self.xp.compile(function)
        return compiled


class PyTorchOnCpu(Peer):
    name = "PyTorch on the CPU"

    def __init__(self) -> None:
        self.xp = importlib.import_module("torch")

    def upload(self, values: Any) -> Any:
        return self.xp.from_numpy(values)


class Jax(Peer):
    name = "JAX"
    kind = "gpu"

    def __init__(self) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.jax: Any = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.xp = importlib.import_module("jax.numpy")
        self.device = self.jax.devices(self.kind)[0]

    def upload(self, values: Any) -> Any:
        return self.jax.device_put(values, self.device).block_until_ready()

    def finish(self, result: Any) -> None:
        if hasattr(result, "block_until_ready"):
            result.block_until_ready()

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: Callable[..., Any] = self.jax.jit(function)
        return compiled


class JaxOnCpu(Jax):
    name = "JAX on the CPU"
    kind = "cpu"


def open_peers(quern: Quern, names: list[str] | None) -> list[Peer]:
    """The peers that are installed and run on Quern's kind of device."""
    makers: dict[str, Callable[[], Peer]] = {"Python": Package}
    makers.update(PyOpenCL=lambda: PyOpenCL(quern.device))
    if quern.kind == "cpu":
        makers.update(NumPy=Peer, JAX=JaxOnCpu, PyTorch=PyTorchOnCpu)
    else:
        makers.update(CuPy=CuPy, PyTorch=PyTorch, compiled=CompiledPyTorch, JAX=Jax)
    peers = []
    for name, make in makers.items():
        if names is None or name.lower() in [*names, "python"]:
            try:
                peers.append(make())
            except Exception as error:
                print(f"{name} is left out: {error}", file=sys.stderr)
    return peers
